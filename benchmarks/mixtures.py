"""Does `fit mixture` find simulated clusters at any scale? And does LDA's relabelling undo a known shuffle?

    uv run python benchmarks/mixtures.py [DATA SETS FOR EACH ROW]

Each fit uses the defaults and the true number of components. Nothing here is timed.
"""

import logging
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

import bayes_gallery as bg
from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.topics import lda

SLACK = 0.05  # the share of a cluster's rows that a fit may misplace, beyond what the true mixture does
THEIR_STARTS = 10  # of each of two kinds


class Mixture(NamedTuple):
    weight: np.ndarray
    mean: np.ndarray
    cov: np.ndarray


class Design(NamedTuple):
    """A pair is a range, from which each data set draws on a log scale."""

    rows: tuple[int, int] = (200, 1_000)
    features: tuple[int, int] = (1, 3)
    components: tuple[int, int] = (2, 5)
    separation: tuple[float, float] = (5, 10)
    """From a cluster to its neighbour, in their average sd along the line between them."""
    widths: float = 1.5
    """The widest cluster over the narrowest."""
    sizes: float = 2
    """The largest cluster over the smallest."""
    nested: bool = False
    """Whether the narrowest lies inside the widest."""
    step: float = 0
    """What the rows are rounded to."""


DESIGNS = {
    "alike, and apart": Design(),
    "touching (3 to 4 sds apart)": Design(rows=(500, 2_000), components=(2, 3), separation=(3, 4)),
    "5 to 10,000 sds apart": Design(components=(3, 6), separation=(5, 10_000)),
    "widths 100-fold": Design(components=(3, 5), widths=100),
    "widths 10,000-fold": Design(components=(3, 5), widths=10_000, separation=(5, 100)),
    "narrow inside wide": Design(components=(2, 4), widths=100, nested=True),
    "sizes 30-fold": Design(rows=(1_000, 2_000), sizes=30, widths=10),
    "30 to 60 rows": Design(rows=(30, 60), features=(1, 2), components=(2, 3), widths=10, separation=(6, 30)),
    "10,000 rows, sizes 300-fold": Design(rows=(10_000, 10_000), components=(3, 4), sizes=300, separation=(7, 50)),
    "8 to 12 components": Design(rows=(800, 1_500), components=(8, 12), widths=30, separation=(6, 50)),
    "5 to 10 columns": Design(rows=(500, 1_000), features=(5, 10), widths=30, separation=(6, 30)),
    "20 columns": Design(rows=(1_000, 1_000), features=(20, 20), components=(2, 4), widths=10, separation=(7, 30)),
    "rounded to half an sd": Design(step=0.5),
}


class Corpus(NamedTuple):
    topics: int
    words: int
    documents: int
    length: int
    sizes: float
    """The commonest topic over the rarest."""
    alike: float
    """The share of each topic that is the same for all."""
    eta: float


CORPORA = {
    "distinct topics": Corpus(4, 100, 40, 50, 1, 0.0, 1.0),
    "sparse topics, sizes 30-fold": Corpus(6, 1_000, 30, 20, 30, 0.5, 0.1),
    "topics 80% alike, sizes 100-fold": Corpus(6, 300, 30, 20, 100, 0.8, 1.0),
    "the same words, in other documents": Corpus(4, 10, 30, 100, 10, 1.0, 1.0),
    "more words than tokens": Corpus(8, 2_000, 20, 20, 30, 0.8, 1.0),
}


def simulate(design: Design, rng: Generator) -> tuple[np.ndarray, np.ndarray, Mixture]:
    """Rows, each row's cluster, and the true mixture. Its clusters are tilted, and the narrowest has sds near 1."""

    def within(ends: tuple[float, float]) -> float:
        return float(np.exp(rng.uniform(*np.log(ends))))

    def spanning(ratio: float) -> np.ndarray:
        return np.asarray(ratio ** np.append([1, 0], rng.random(components - 2)))

    rows, features, components = (round(within(ends)) for ends in design[:3])
    tilts = np.eye(features) + 0.4 * np.tril(rng.standard_normal((components, features, features)), -1) / features**0.5
    chol, weight = spanning(design.widths)[:, None, None] * tilts, rng.permutation(spanning(design.sizes))
    mean = np.zeros((components, features))

    def separation(a: int, b: int) -> float:
        return 2 / sum(1 / np.linalg.norm(np.linalg.solve(chol[k], mean[a] - mean[b])) for k in (a, b))

    for k in range(1, components):
        mean[k] = chol[0] @ rng.uniform(-1, 1, features)
        while not (design.nested and k == 1):
            neighbour = rng.integers(k)
            mean[k] = mean[neighbour] + rng.standard_normal(features)
            mean[k] += (mean[k] - mean[neighbour]) * (within(design.separation) / separation(k, neighbour) - 1)
            if min(separation(k, other) for other in range(k)) > 0.999 * design.separation[0]:
                break
    cluster = np.repeat(np.arange(components), np.round(rows * weight / weight.sum()).astype(int))
    x = mean[cluster] + np.einsum("iab,ib->ia", chol[cluster], rng.standard_normal((cluster.size, features)))
    x = design.step * np.round(x / design.step) if design.step else x
    return x, cluster, Mixture(weight / weight.sum(), mean, chol @ chol.mT)


def log_joint(x: np.ndarray, mixture: Mixture) -> np.ndarray:
    normals = (stats.Covariance.from_cholesky(np.linalg.cholesky(cov)) for cov in mixture.cov)
    parts = zip(mixture.weight, mixture.mean, normals, strict=True)
    return np.array([np.log(weight) + stats.multivariate_normal(mean, cov).logpdf(x) for weight, mean, cov in parts])


def match(x: np.ndarray, cluster: np.ndarray, truth: Mixture, fitted: Mixture) -> tuple[np.ndarray, bool]:
    """Which component stands for each cluster; and whether each places its rows about as well as the truth does."""

    def placed(mixture: Mixture) -> np.ndarray:
        chosen, size = log_joint(x, mixture).argmax(axis=0), truth.weight.size
        return np.array([np.bincount(chosen[cluster == k], minlength=size) for k in range(size)])

    ours, best = placed(fitted), np.diag(placed(truth))
    order = linear_sum_assignment(ours, maximize=True)[1]
    allowed = 1 + SLACK * np.bincount(cluster) + (np.bincount(cluster) - best)
    return order, bool((best - ours[np.arange(order.size), order] <= allowed).all())


def scikit_learn(x: np.ndarray, components: int) -> Mixture:
    """The likeliest of its fits from k-means and from random rows."""
    fits = [
        GaussianMixture(components, n_init=THEIR_STARTS, init_params=kind, tol=1e-4, random_state=0).fit(x)
        for kind in ("kmeans", "random_from_data")
    ]
    best = max(fits, key=lambda fit: fit.score(x))
    return Mixture(best.weights_, best.means_, best.covariances_)


def trial(design: Design, rng: Generator) -> dict[str, np.ndarray]:
    x, cluster, truth = simulate(design, rng)
    components = truth.weight.size
    fit = bg.fit("mixture", x, components=components, threads=1)
    draws = Mixture(*(np.concatenate(fit.posterior[name].values) for name in Mixture._fields))
    order, found = match(x, cluster, truth, Mixture(*(part.mean(axis=0) for part in draws)))
    converged, theirs = fit.attrs["status"] == "converged", scikit_learn(x, components)
    try:
        peak = bg.fit("mixture", x, components=components, method="em").posterior
        ours = Mixture(*(peak[name].values[0, 0] for name in Mixture._fields))
        gap = logsumexp(log_joint(x, ours), axis=0).sum() - logsumexp(log_joint(x, theirs), axis=0).sum()
    except bg.InputError:
        gap = -np.inf

    def covered(drawn: np.ndarray, true: np.ndarray) -> np.ndarray:
        low, high = np.quantile(drawn[:, order], [0.025, 0.975], axis=0)
        return np.ravel((low <= true) & (true <= high))

    return {
        "found, and converged": np.array([found and converged]),
        "wrong, and converged": np.array([converged and not found]),
        "scikit-learn found": np.array([match(x, cluster, truth, theirs)[1]]),
        "`em` as likely as scikit-learn": np.array([gap > -0.1]),
        "with a notice": np.array([bool(fit.attrs["notices"])]),
        "means covered": covered(draws.mean, truth.mean),
        "sds covered": covered(*(np.einsum("...aa->...a", cov) for cov in (draws.cov, truth.cov))),
    }


def mixture_rows(count: int) -> Iterator[dict[str, str]]:
    totals = []
    for number, (name, design) in enumerate(DESIGNS.items()):
        trials = [trial(design, np.random.default_rng([number, seed])) for seed in range(count)]
        totals += trials
        yield {"clusters": name} | tally(trials)
    yield {"clusters": "all"} | tally(totals)


def tally(trials: list[dict[str, np.ndarray]]) -> dict[str, str]:
    joined = {name: np.concatenate([each[name] for each in trials]) for name in trials[0]}
    shown = {name: f"{hits.mean():.0%}" if "covered" in name else str(hits.sum()) for name, hits in joined.items()}
    return {"data sets": str(len(trials))} | shown


def mislabelled(corpus: Corpus, labels: Labels, rng: Generator) -> float:
    """The share of draws in which a topic of ten tokens or more ends with a wrong label.

    The draws are from the posterior given the true assignments, so their true labels are known. They are then shuffled.
    """
    topics, shape, common = corpus.topics, (2, 100, corpus.topics), 1 / np.arange(1, corpus.words + 1)
    own, usage = rng.dirichlet(np.full(corpus.words, 0.1), topics), corpus.sizes ** np.linspace(0, -1, topics)
    by_document = rng.multinomial(corpus.length, rng.dirichlet(0.3 * usage / usage.mean(), corpus.documents))
    tokens = by_document.sum(axis=0)
    by_word = rng.multinomial(tokens, corpus.alike * common / common.sum() + (1 - corpus.alike) * own)
    order = rng.permuted(np.broadcast_to(np.arange(topics), shape), axis=2)
    masses = {
        "topic_word": rng.gamma(by_word[order] + corpus.eta),
        "doc_topic": rng.gamma(by_document.T[order].mT + 0.3),
    }
    values = {name: mass / mass.sum(axis=-1, keepdims=True) for name, mass in masses.items()}
    dims = {"topic_word": ("topic", "word"), "doc_topic": ("document", "topic"), "true": ("topic",)}
    true = labels.align([values | {"true": order}], dims)[0]["true"].reshape(-1, topics)
    return float(((true != stats.mode(true).mode) & (tokens[true] >= 10)).any(axis=1).mean())


def lda_rows(count: int) -> Iterator[dict[str, str]]:
    ways = {
        "mislabelled draws": lda.topic.labels,
        "by words alone": Labels("topic", lambda v: np.sqrt(v["topic_word"])),
    }
    for name, corpus in CORPORA.items():
        yield {"corpus": name} | {
            way: f"{np.mean([mislabelled(corpus, labels, np.random.default_rng(seed)) for seed in range(count)]):.1%}"
            for way, labels in ways.items()
        }


def print_table(rows: Iterator[dict[str, str]]) -> None:
    for number, row in enumerate(rows):
        if number == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
    print()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    data_sets = int(sys.argv[1]) if sys.argv[1:] else 20
    with one_blas_thread():
        print_table(mixture_rows(data_sets))
        print_table(lda_rows(data_sets))
