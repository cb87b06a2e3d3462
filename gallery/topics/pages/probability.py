"""The page of `probability`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.probability import FRUITS, tally
from bayes_gallery.inference import probability
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.estimates import digits
from bayes_gallery.report.exhibits import DRAWS_GREY, GREY, INK, PALETTE, Exhibit, canvas, exhibit, legend, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.judges import probability as judges

TRIALS = 100_000
TALLIES = ((0, 0), (1, 0), (2, 3), (20, 80))
SAMPLED = PALETTE[0]


def answer(study: Study) -> str:
    posterior, evidence = judges.count_cases(study.problem)
    best, fit = int(np.argmax(np.array(posterior, dtype=float))), study.default
    found = fit.pooled("chosen")[:, best].mean()

    def shown(fraction: Any) -> str:
        return f"{fraction} = {float(fraction):.3f}" if fraction.denominator < 1_000 else f"{float(fraction):.3f}"

    return (
        f"The chance of an {FRUITS[study.problem.fruit]} is {shown(evidence)}, and given one, the chance of barrel"
        f" {best + 1} is {shown(posterior[best])}; {fit.name} gives {found:.3f}."
    )


def paired_bars(axes: Any, labels: Any, exact: np.ndarray, sampled: np.ndarray) -> None:
    at = np.arange(len(exact))
    axes.bar(at - 0.2, exact, 0.4, color=GREY, label="exact")
    axes.bar(at + 0.2, sampled, 0.4, color=SAMPLED, label="sampled")
    axes.set_xticks(at, labels)


def barrels(study: Study) -> Iterator[Exhibit]:
    problem, seen = study.problem, FRUITS[study.problem.fruit]
    prior, conditional = probability.tables(problem)
    joint = probability.product_rule(prior, conditional)
    figure, (left, right) = canvas(1, 2, height=3.4, width_ratios=(1.15, 1))
    for f, shade in enumerate((PALETTE[2], PALETTE[4])):
        style = {"color": shade, "alpha": 0.85 if f == problem.fruit else 0.3, "edgecolor": "white", "linewidth": 2}
        bars = left.bar(problem.coords["barrel"], conditional[:, f], 1, conditional[:, :f].sum(axis=1), **style)
        text = [f"{FRUITS[f]}\n{p:.3f}" if p > 0.05 and len(joint) < 6 else "" for p in joint[:, f]]
        left.bar_label(bars, text, label_type="center")
    left.set(xlabel="barrel", ylabel="P(fruit | barrel)", xticks=problem.coords["barrel"])
    left.set(title="areas are joint probabilities", ylim=(0, 1), xmargin=0)
    barrel, fruit = probability.play(problem, TRIALS, np.random.default_rng(study.default.seed))
    posterior = probability.bayes_rule(prior, conditional, problem.fruit)
    kept = barrel[fruit == problem.fruit]
    paired_bars(right, problem.coords["barrel"], posterior, np.bincount(kept, minlength=prior.size) / kept.size)
    right.set(xlabel="barrel", ylabel=f"P(barrel | {seen})", title=f"given an {seen}")
    right.legend()
    caption = (
        f"Seeing an {seen} rules out the pale areas, and Bayes' rule scales up the rest to total 1. Of {TRIALS:,}"
        f" trials played out, {kept.size:,} gave an {seen}, and the sampled bars show how those divide."
    )
    yield exhibit("Bayes' rule, exact and sampled", figure, caption)

    def share(happened: np.ndarray) -> str:
        return digits(happened.mean(), happened.std() / happened.size**0.5)

    rows = [(f"P({name})", "sum", probability.sum_rule(joint)[f], share(fruit == f)) for f, name in enumerate(FRUITS)]
    for k in range(prior.size):
        both = share((barrel == k) & (fruit == problem.fruit))
        rows.append((f"P(barrel {k + 1}, {seen})", "product", joint[k, problem.fruit], both))
    rows += [(f"P(barrel {k + 1} | {seen})", "Bayes'", p, share(kept == k)) for k, p in enumerate(posterior)]
    table = pd.DataFrame(rows, columns=["probability", "rule", "exact", "sampled"]).round(4)
    yield exhibit("The three rules", table, "Each rule's answer, beside a count of the same trials.")


def four_point(study: Study) -> Exhibit:
    problem, y = study.problem, study.fits["sample"].pooled("y")
    sizes = np.unique(np.geomspace(min(4, y.size), y.size, 80).astype(int))
    shares = np.cumsum(y[:, None] == problem.outcomes, axis=0)[sizes - 1] / sizes[:, None]
    exact, sampled = (probability.expectations(problem.outcomes, p) for p in (problem.probabilities, shares))
    figure, (left, right) = canvas(1, 2, height=3.1, width_ratios=(1, 1.5))
    paired_bars(left, problem.outcomes, problem.probabilities, shares[-1])
    left.set(xlabel="y", ylabel="probability", ymargin=0.2)
    left.legend(loc="upper left")
    for name, shade in zip(exact, PALETTE[1:], strict=False):
        right.axhline(float(exact[name]), color=shade, linestyle="--", linewidth=1)
        right.plot(sizes, sampled[name], color=shade, label=name)
    right.set(xscale="log", xlabel="draws", ylabel="estimate (entropy in nats)")
    legend(right)
    pairs = ", ".join(f"{name} {exact[name]:.3f} and {sampled[name][-1]:.3f}" for name in exact)
    caption = f"A sample's averages settle on the expectations (dashed). Exact, and from {y.size:,} draws: {pairs}."
    return exhibit("Expectations and their estimates", figure, caption)


def heights(study: Study) -> Iterator[Exhibit]:
    from scipy import stats

    problem, rng = study.problem, np.random.default_rng(study.default.seed)
    size, found = problem.heights.size, probability.sample_estimates(problem.heights)
    repeats = probability.sample_estimates(rng.normal(problem.prior_mean, problem.sd, (20_000, size)))
    laws = {
        "mean": (stats.norm(problem.prior_mean, problem.sd / size**0.5), problem.prior_mean, "m"),
        "variance": (stats.chi2(size - 1, scale=problem.sd**2 / size), problem.sd**2, "m²"),
    }
    figure, pair = canvas(1, 2, height=3.1)
    for axes, (name, (law, truth, unit)) in zip(pair, laws.items(), strict=True):
        x = np.linspace(law.ppf(1e-4), law.ppf(0.999), 201)
        axes.hist(repeats[name], x[::5], density=True, color=SAMPLED, alpha=0.45, label="sampled")
        axes.plot(x, law.pdf(x), color=INK, label="exact")
        axes.axvline(truth, color=INK, linestyle="--", linewidth=1, label="the population's")
        axes.axvline(found[name], color=PALETTE[1], label="our six heights'")
        axes.set(xlabel=f"{name} of six heights ({unit})", yticks=[])
    pair[0].set_ylabel("density")
    legend(pair[0])
    caption = (
        f"Our six heights have mean {found['mean']:.2f} m, variance {found['variance']:.5f} m² and sd {found['sd']:.4f}"
        f" m, from a population with mean {problem.prior_mean:g} m and sd {problem.sd:g} m. Other sets of six scatter"
        f" as shown. Their variance averages {repeats['variance'].mean() / problem.sd**2:.2f} of the population's, and"
        f" only {laws['variance'][0].cdf(found['variance']):.1%} of them are as tightly bunched as ours."
    )
    yield exhibit("A small sample can mislead", figure, caption)

    prior, likelihood = probability.height_factors(problem)
    posterior, _ = probability.multiply(prior, likelihood)
    figure, axes = canvas(height=3.1)
    x = prior.mean + prior.variance**0.5 * np.linspace(-3, 3.5, 241)
    axes.hist(study.fits["pymc"].pooled("mean"), x[::4], density=True, color=DRAWS_GREY, label="PyMC's draws")
    axes.plot(x, prior.density(x), "--", color=PALETTE[2], label="prior")
    axes.plot(x, likelihood.density(x), ":", color=PALETTE[1], linewidth=2, label="likelihood, scaled")
    axes.plot(x, posterior.density(x), color=INK, label="their product, scaled")
    axes.set(xlabel="the population's mean height (m)", ylabel="density (per m)")
    axes.legend()
    caption = (
        f"Now suppose that the mean is unknown. The precisions add: {1 / prior.variance:.0f} from the prior and"
        f" {1 / likelihood.variance:.0f} from the heights. The posterior is {posterior.mean:.3f} ±"
        f" {posterior.variance**0.5:.3f} m, between the two and narrower than either."
    )
    yield exhibit("The product of two Gaussians", figure, caption)


def succession(study: Study) -> Exhibit:
    from scipy import stats

    def frame(successes: int, failures: int) -> Any:
        sampling = Sampling.seeded(study.default.seed, chains=1, draws=20_000)
        chance = probability.draw_chance(tally(successes, failures), sampling).values["chance"][0]
        (on, against), x = probability.succession(successes, failures), np.linspace(0, 1, 201)
        figure, axes = canvas(height=2.9)
        axes.hist(chance, x[::4], density=True, color=SAMPLED, alpha=0.45, label="sampled")
        axes.plot(x, stats.beta(on, against).pdf(x), color=INK, label="exact")
        axes.axvline(on / (on + against), color=INK, linestyle="--", linewidth=1, label="mean")
        title = f"odds of {on}:{against} on it next time, or {on / (on + against):.3f}; sampled, {chance.mean():.3f}"
        axes.set(xlabel="chance of the event", ylabel="posterior density", title=title)
        figure.legend(loc="outside right center")
        return figure

    caption = (
        "From a uniform prior, the odds on an event are its count plus one, against its absences plus one. So an event"
        " that has never been seen is still not impossible."
    )
    frames = ((f"{successes} with, {failures} without", frame(successes, failures)) for successes, failures in TALLIES)
    return slider("Laplace's rule of succession", "Trials so far", frames, caption, start=2)


def figures(study: Study) -> Iterator[Exhibit]:
    yield from barrels(study)
    if study.examples:
        yield four_point(study.examples["four-points"])
        yield from heights(study.examples["heights"])
        yield succession(study.examples["succession"])
