"""The page of `poisson`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.inference.regression import poisson
from bayes_gallery.inference.regression.glm import Posterior
from bayes_gallery.inference.regression.poisson import POISSON
from bayes_gallery.report.estimates import interval
from bayes_gallery.report.exhibits import DRAWS_GREY, INK, PALETTE, Exhibit, canvas, colour, exhibit, legend
from bayes_gallery.study import Study
from bayes_gallery.topics.pages.regression import band
from bayes_gallery.topics.shared import regression
from bayes_gallery.topics.shared.outcomes import COUNT

COUNTS = (2, 10, 50)
AGE_CODES = "In the model and the tables, age counts decades: 1 is 40 years and 5 is 80."


def one_count(count: int) -> Regression:
    return regression.asking(
        read_regression("poisson", {"count": [count]}, "count ~ 1", "flat"), f"On a single count of {count}"
    )


def answer(study: Study) -> str:
    if "rate" in study.default.values:
        return f"The rate of {study.problem.outcome_name} is {interval(study.default.pooled('rate'))}."
    coef = dict(zip(study.problem.terms, study.default.pooled("coef").T, strict=True))
    young, old = (interval(np.exp(coef["smoke"] + group * coef["smoke:age"])) for group in (1, 5))
    return f"It multiplied the rate by {young} at age 40, and by {old} at 80. {AGE_CODES}"


def rate_panel(axes: Any, study: Study, label: str) -> None:
    from scipy import stats

    shape, exposure = poisson.rate_posterior(study.problem)
    exact = stats.gamma(shape, scale=1 / exposure)
    rate = np.linspace(exact.mean() - 3.2 * exact.std(), exact.ppf(0.999), 250)
    if "pymc" in study.fits:
        axes.hist(study.fits["pymc"].pooled("rate"), rate[::6], density=True, color=DRAWS_GREY, label="PyMC's draws")
    axes.plot(rate, exact.pdf(rate), color=INK, label="exact Gamma")
    for name, style, where in (("laplace-rate", "--", "the rate"), ("laplace", ":", "the log rate")):
        if fit := study.fits.get(name):
            mode, sd = fit.estimate.details["mode"].item(), np.sqrt(fit.estimate.details["covariance"].item())
            curve = stats.lognorm(sd, scale=np.exp(mode)) if name == "laplace" else stats.norm(mode, sd)
            axes.plot(rate, curve.pdf(rate), style, color=colour(fit), linewidth=2, label=f"Laplace in {where}")
    axes.set(xlabel=label, yticks=[])


def evidence_ratios(count: int) -> dict[str, float]:
    """Each approximation's estimate of ∫ rate^(count − 1) e^−rate, over its true value Γ(count)."""
    fits = {
        "in the rate": poisson.rate_laplace(count, 1.0),
        "in the log rate": Posterior(POISSON, one_count(count)).laplace,
    }
    return {name: float(np.exp(fit.log_evidence - gammaln(count))) for name, fit in fits.items()}


def evidence_table() -> Exhibit:
    errors = pd.DataFrame([evidence_ratios(count) for count in COUNTS], pd.Index(COUNTS, name="count")) - 1
    closer = errors.abs().idxmin(axis=1)
    table = (100 * errors).round(3).assign(closer=closer).reset_index()
    caption = "Against the exact evidence, Γ(count). In the log rate, Laplace's method is Stirling's formula."
    return exhibit("The error in Laplace's evidence (%)", table, caption)


def death_rates(study: Study) -> Exhibit:
    figure, axes = canvas()
    group = np.linspace(0.8, 5.2, 50)
    for smoke, shade, marker, label in ((1, PALETTE[1], "D", "smokers"), (0, PALETTE[0], "o", "non-smokers")):
        curve = COUNT.curve(study.default, pd.DataFrame({"age": group, "smoke": smoke, "person_years": 1_000}))
        rates = curve[["mean", "mean_lower", "mean_upper"]].set_axis(["mean", "lower", "upper"], axis=1)
        band(axes, 30 + 10 * group, rates, shade, label)
        rows = study.problem.rows.query(f"smoke == {smoke}")
        axes.scatter(
            30 + 10 * rows["age"], 1_000 * rows["deaths"] / rows["person_years"], 26, shade, marker=marker, zorder=3
        )
    axes.set(xlabel="age in years (and as coded)", ylabel="deaths per 1,000 person-years", yscale="log")
    axes.set_xticks(range(40, 90, 10), [f"{30 + 10 * code} ({code})" for code in range(1, 6)])
    axes.legend()
    return exhibit("Coronary deaths by age", figure, f"Observed rates, and fitted ones with 95% bands. {AGE_CODES}")


def figures(study: Study) -> Iterator[Exhibit]:
    if "gamma" in study.fits:
        figure, axes = canvas()
        rate_panel(axes, study, f"rate of {study.problem.outcome_name}")
        axes.set_ylabel("posterior density")
        axes.legend()
        yield exhibit("The rate", figure, "The exact posterior, with both of Laplace's approximations to it.")
    elif study.problem.featured:
        yield death_rates(study)
    if study.examples:
        figure, grid = canvas(2, 2, height=5.0)
        for axes, count in zip(grid.flat, COUNTS, strict=False):
            rate_panel(axes, study.examples[f"count-{count}"], f"rate, after a count of {count}")
        kicks = study.examples["horse-kicks"]
        rate_panel(grid[1, 1], kicks, f"deaths per corps-year, after {kicks.problem.outcome.sum():.0f} horse kicks")
        figure.supylabel("posterior density", size="medium")
        legend(grid[0, 0])
        caption = "A Gamma tends to a Gaussian as the count grows, so the basis matters most at small counts."
        yield exhibit("Laplace's method as the count grows", figure, caption)
        yield evidence_table()
