"""Our LDA and mixture algorithms against the libraries that do only that."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from measuring import Row, against, blobs, cpu_time, regression, wall_time
from scipy import sparse

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.passages import passages
from bayes_gallery.data.problems.corpus import Corpus
from bayes_gallery.data.problems.variational import ConjugatePoints
from bayes_gallery.data.wording import plural
from bayes_gallery.inference import naive_bayes
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda import variational as lda_variational
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.inference.mixture import variational as mixture_variational
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics import lda as lda_topic

SWEEPS = 100
PRIOR = {"alpha": 0.1, "eta": 0.01}


def corpus(tokens: int) -> sparse.csr_array:
    """Passages of the State of the Union: an even sample of them, or all of them with their stop words."""
    texts = list(passages()["text"])
    whole = tokens > 1_000_000
    return lda_topic.load(
        texts if whole else texts[:: round(900_000 / tokens)], stop_words="none" if whole else "english"
    ).counts


def tomotopy_run(problem: Corpus, workers: int) -> tuple[float, float]:
    """Seconds for the sweeps, and log p a token of the assignments that they reach, scored as ours are."""
    import tomotopy

    model = tomotopy.LDAModel(k=problem.topics, seed=1, **PRIOR)
    model.optim_interval = 0
    start = collapsed.random_start(problem, Sampling.seeded(0).rng)[0]
    for words in np.split(start.word.astype(str), start.starts[1:-1].astype(int)):
        model.add_doc(words.tolist())
    model.train(0, workers=workers)
    seconds, _ = wall_time(lambda: model.train(SWEEPS, workers=workers))
    tokens = start._replace(topic=np.concatenate([document.topics for document in model.docs]).astype(np.uint16))
    counts = collapsed.count_tokens(tokens, problem.counts.shape[1], problem.topics)
    return seconds, collapsed.log_joint(problem, tokens, counts) / tokens.word.size


def _our_sweeps(problem: Corpus, cores: int) -> float:
    """Seconds for each chain, with one chain a core."""
    options = {"tune": SWEEPS - 1, "draws": 1, "thin": 1, "chains": cores, "threads": cores, **PRIOR}
    seconds, _ = wall_time(lambda: bg.fit("lda", problem.counts, topics=problem.topics, method="gibbs", **options))
    return seconds / cores


def sweeps() -> Iterator[Row]:
    bg.fit("lda", method="gibbs", draws=1)
    for counts, topics in itertools.product(map(corpus, (100_000, 2_000_000)), (20, 100, 500)):
        problem, rng = lda_topic.load(counts, topics, **PRIOR), Sampling.seeded(1).rng
        alone, their_score = tomotopy_run(problem, 1)
        score = collapsed.run_sweeps(problem, *collapsed.random_start(problem, rng), rng, Sampling.seeded(1), SWEEPS)[
            -1
        ]
        for cores in (1, 2):  # its best use of two: two workers on one model, or, taken as perfect, two models
            theirs = alone if cores == 1 else min(alone / 2, tomotopy_run(problem, 2)[0])
            ours, millions = _our_sweeps(problem, cores), counts.sum() * SWEEPS / 1e6
            yield {
                "problem": f"LDA sweeps, {counts.sum():,} tokens, {topics} topics, {plural(cores, 'core')}",
                "ours": f"{millions / ours:.1f}",
                "tomotopy": f"{millions / theirs:.1f}",
                **against(theirs / ours, 2),
                "log p a token, ours − theirs": f"{score - their_score:+.3f}" * (cores == 1),
            }


def _row(problem: str, peer: str, ours: float, theirs: float, gap: float) -> Row:
    times = {"ours (s)": f"{ours:.3f}", "peer (s)": f"{theirs:.3f} ({peer})"}
    return {"problem": problem, **times, **against(theirs / ours, 2), "objective, ours − theirs": f"{gap:+.2g}"}


def _em(rows: int, features: int, components: int) -> Row:
    from sklearn.mixture import GaussianMixture

    options = blobs(rows, features, components)
    x = options["data"].to_numpy()
    ours, fit = cpu_time(lambda: bg.fit("mixture", method="em", threads=1, **options), repeats=3)
    theirs, model = cpu_time(
        lambda: GaussianMixture(components, tol=1e-10, reg_covar=0, max_iter=5_000, random_state=0).fit(x), repeats=2
    )
    their_score, point = model.score(x), fit.posterior.isel(chain=0, draw=0)
    model.weights_, model.means_ = point["weight"].values, point["mean"].values
    model.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(point["cov"].values)).swapaxes(1, 2)
    return _row(
        f"EM, {rows:,} × {features}, {components} components",
        "scikit-learn",
        ours,
        theirs,
        model.score(x) - their_score,
    )


def _variational_lda() -> Iterator[Row]:
    """The peer makes ten batch passes. We are timed to the bound that its topics reach, scored by our code."""
    from sklearn.decomposition import LatentDirichletAllocation

    problem = lda_topic.load(corpus(100_000), 20, **PRIOR)
    counts = problem.counts
    runs = {
        "scikit-learn": lambda: (
            LatentDirichletAllocation(20, doc_topic_prior=0.1, topic_word_prior=0.01, random_state=0)
            .fit(counts)
            .components_
        ),
    }
    for peer, run in runs.items():
        theirs, lambda_ = cpu_time(run)
        lambda_ = lambda_.astype(float)
        phi = np.exp(lda_variational.expected_log(lambda_))
        gamma = lda_variational.update_documents(counts, np.ones((counts.shape[0], 20)), phi, problem.alpha, 100)
        goal = lda_variational.em_step(problem, gamma, lambda_)[2]
        bounds = lda_variational.variational_em(problem, Sampling.seeded(1, draws=1)).details["objective"]
        steps = min(int(np.searchsorted(bounds, goal)) + 1, bounds.size)
        ours, _ = cpu_time(
            lambda n=steps: bg.fit("lda", counts, topics=20, method="variational", tune=n, draws=1, chains=1, **PRIOR)
        )
        yield _row(
            f"variational LDA, {counts.sum():,} tokens, 20 topics",
            peer,
            ours,
            theirs,
            (bounds[steps - 1] - goal) / counts.sum(),
        )


def _variational_mixture(rows: int, features: int, components: int) -> Row:
    """Both have the conjugate prior and stop at the same gain. The objective is our bound, on each one's solution."""
    from sklearn.mixture import BayesianGaussianMixture

    options = blobs(rows, features, components)

    def load(data: Any, components: int) -> ConjugatePoints:
        prior = {"concentration": 1.0, "degrees": features + 5, "scatter": np.eye(features), "strength": 0.05}
        return ConjugatePoints(**vars(find("mixture").load(data, components=components)), **prior)

    problem, topic = load(**options), replace(find("mixture"), load=load)
    ours, _ = cpu_time(lambda: bg.fit(topic, method="variational", draws=1, chains=1, **options), repeats=3)
    model = BayesianGaussianMixture(
        n_components=components,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=problem.concentration,
        mean_prior=np.zeros(features),
        mean_precision_prior=problem.strength,
        degrees_of_freedom_prior=problem.degrees,
        covariance_prior=problem.scatter,
        reg_covar=0,
        tol=1e-12 * rows,
        max_iter=5_000,
        random_state=0,
    )
    theirs, _ = cpu_time(lambda: model.fit(problem.points), repeats=2)
    solution = e_step.Mixture(model.weights_, model.means_, np.linalg.cholesky(model.covariances_))
    bound = mixture_variational.cavi(problem, Sampling.seeded(0, 1, draws=1)).details["objective"][-1]
    gap = (bound - next(mixture_variational.cavi_steps(problem, solution, 0))[0]) / rows
    return _row(
        f"variational mixture, {rows:,} × {features}, {components} components", "scikit-learn", ours, theirs, gap
    )


def _naive_bayes() -> Row:
    from sklearn.naive_bayes import MultinomialNB

    counts = corpus(2_000_000)
    label = np.arange(counts.shape[0]) * 4 // counts.shape[0]  # the era
    ours, classifier = cpu_time(lambda: naive_bayes.fit_counts(counts, label), repeats=5)
    theirs, model = cpu_time(lambda: MultinomialNB().fit(counts, label), repeats=5)
    gap = np.abs(naive_bayes.probabilities(classifier, counts) - model.predict_proba(counts)).max()
    return _row(f"naive Bayes, {counts.sum():,} tokens", "scikit-learn", ours, theirs, gap)


def optimisers() -> Iterator[Row]:
    yield _em(2_000, 2, 3)
    yield _em(100_000, 10, 8)
    yield _variational_mixture(20_000, 5, 5)
    yield from _variational_lda()
    yield _naive_bayes()


def cores() -> Iterator[Row]:
    for name, label, options in [
        ("logistic", "20,000 × 10", regression("logistic", 20_000, 10) | {"draws": 8_000}),
        ("logistic", "the same by NUTS", regression("logistic", 20_000, 10) | {"draws": 1_000, "method": "nuts"}),
        ("mixture", "5,000 × 4", blobs(5_000, 4, 4) | {"draws": 3_000}),
        ("lda", "100,000 tokens", {"data": corpus(100_000), "topics": 20, "tune": 200, "draws": 2}),
    ]:
        _, two, one = (
            wall_time(lambda n=name, t=threads, o=options: bg.fit(n, chains=4, threads=t, **o))[0]
            for threads in (2, 2, 1)
        )
        yield {
            "problem": f"four chains on two cores, {name}, {label}",
            "one core (s)": f"{one:.2f}",
            "two (s)": f"{two:.2f}",
            **against(one / two, 1.8),
        }
