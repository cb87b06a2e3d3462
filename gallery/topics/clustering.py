"""k-means gives each point to its nearest mean, moves each mean to the middle of its points, and repeats. Soft k-means
shares each point among the means, the more sharply the greater its stiffness. Version 2 also learns a weight and a
radius for each cluster, and version 3 a width along each axis (MacKay, chapters 20 and 22). All four are EM for a
mixture of Gaussians with more or less held fixed, so here they are one loop.

They climb to the nearest peak, so the start matters. They find only the shapes that they assume. And once widths are
learned, a cluster can shrink onto one point, where the likelihood is infinite. A Bayesian mixture is not drawn there,
because that peak, however tall, holds almost no probability.

Spectral clustering assumes no shape. It links each point to its near neighbours, and cuts the graph where the links
are weakest.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems import clusters
from bayes_gallery.data.problems.clusters import Clusters, read_clusters
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.wording import joined
from bayes_gallery.inference.mixture import clustering, gibbs
from bayes_gallery.topic import Example, Length, Method, Promise, Topic
from bayes_gallery.topics import mixture
from bayes_gallery.topics.judges import clustering as judges
from bayes_gallery.topics.pages import clustering as page

MOST_CHECKED = 2_000_000  # rows × components × columns
MOST_PARAMETERS = 1_000  # components × columns
LEARNS = {1: "with one fixed stiffness", 2: "learning weights and radii", 3: "learning a width along each axis"}
MEANS = r"R_k = \sum_n r_{kn} \qquad \mathbf{m}_k = \frac{1}{R_k} \sum_n r_{kn}\, \mathbf{x}_n"
K_MEANS = Algorithm(
    "EM and k-means",
    [clustering.steps, clustering.assign_hard, clustering.update],
    [
        r"r_{kn} = 1 \text{ if } \mathbf{m}_k \text{ is nearest to } \mathbf{x}_n \qquad \text{and } 0 \text{ if not}",
        MEANS,
    ],
)
SOFT_MATHEMATICS = {
    1: [r"r_{kn} \propto \exp\left(-\frac{\beta}{2} \sum_i (x_{ni} - m_{ki})^2\right)", MEANS],
    2: [
        r"r_{kn} \propto \pi_k \prod_i \frac{1}{\sigma_k} \exp\left(-\frac{(x_{ni} - m_{ki})^2}{2 \sigma_k^2}\right)",
        MEANS,
        r"\sigma_k^2 = \frac{1}{I R_k} \sum_n r_{kn} \sum_i (x_{ni} - m_{ki})^2 \qquad \pi_k = \frac{R_k}{N}",
    ],
    3: [
        r"r_{kn} \propto \pi_k \prod_i \frac{1}{\sigma_{ki}}"
        r" \exp\left(-\frac{(x_{ni} - m_{ki})^2}{2 \sigma_{ki}^2}\right)",
        MEANS,
        r"\sigma_{ki}^2 = \frac{1}{R_k} \sum_n r_{kn} (x_{ni} - m_{ki})^2 \qquad \pi_k = \frac{R_k}{N}",
    ],
}
SOFT = {
    version: Algorithm("EM and k-means", [clustering.steps, clustering.assign_soft, clustering.update], mathematics)
    for version, mathematics in SOFT_MATHEMATICS.items()
}
SPECTRAL = Algorithm(
    "EM and k-means",
    [clustering.spectral, clustering.embedding],
    [
        r"A_{nl} = \exp\left(-\frac{\sum_i (x_{ni} - x_{li})^2}{s_n s_l}\right) \qquad A_{nn} = 0 \qquad"
        r" D = \mathrm{diag}\left(\sum_l A_{nl}\right)",
        r"U = \text{the top } K \text{ eigenvectors} \qquad \text{of } D^{-1/2} A D^{-1/2}",
        r"y_{nk} = \frac{U_{nk}}{\sqrt{\sum_j U_{nj}^2}} \qquad \text{then k-means on the } \mathbf{y}_n",
    ],
)
METHODS = {
    "k-means": Method(clustering.k_means, "hard k-means", Promise("optimum", judges.judge_k_means), algorithm=K_MEANS),
    **{
        f"soft-{version}": Method(
            partial(clustering.k_means, version=version),
            f"soft k-means, {about}",
            judges.soft_optimum(version),
            algorithm=SOFT[version],
        )
        for version, about in LEARNS.items()
    },
    "spectral": Method(
        clustering.spectral, "spectral clustering", Promise("known", judges.judge_spectral), algorithm=SPECTRAL
    ),
}


def load(
    data: Any = None,
    columns: Any = None,
    components: int = 2,
    stiffness: float | None = None,
    neighbours: int = 7,
    scaling: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Clusters:
    """
    data: a table; the default is made-up points in two squares
    columns: the columns to cluster, such as 'height,weight'; the default is every numeric one
    components: how many clusters; the default is 2
    stiffness: of soft-1, which is 1 / variance; the default comes from a typical cluster's
    neighbours: for spectral, which nearest neighbour sets a point's reach; the default is 7
    scaling: 'standard' (the default for a table) divides each column by its sd, and 'none' does not
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    scaling = scaling or ("none" if data is None else "standard")
    problem = read_clusters(
        clusters.squares() if data is None else data,
        columns,
        components,
        stiffness,
        neighbours,
        scaling,
        Reading(decimal, sheet),
    )
    if data is None:
        notes = (f"{len(problem.points)} made-up points, uniform in two squares.", *problem.notes[1:])
        return replace(problem.as_featured(), notes=notes)
    return replace(problem, question=f"How do the rows cluster by {joined(problem.coords['feature'], 4)}?")


def made_up(points: Callable[[], pd.DataFrame], question: str) -> Clusters:
    return replace(load(points(), scaling="none"), question=question)


def promising(misses: list[str], recovers: list[str]) -> dict[str, Method]:
    """Methods judged on whether they find the groups that a made-up set was drawn from."""
    promises = {name: judges.misses(METHODS[name].promise) for name in misses}
    promises |= dict.fromkeys(recovers, Promise("known", judges.judge_recovers))
    return {name: replace(METHODS[name], promise=promise) for name, promise in promises.items()}


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """A row for each cluster. The saved fit's `cluster` says which one each row of the data is in."""
    found = fit.posterior.to_dataset().isel(chain=0, draw=0)
    rows = np.bincount(found["cluster"].values, minlength=found.sizes["component"])
    table = pd.DataFrame({"rows": rows, "weight": found["weight"].values}).rename_axis("component")
    return table.join([found[name].to_pandas().add_prefix(f"{name} ") for name in ("mean", "sd")])


def too_large(problem: Clusters) -> str:
    parameters = problem.components * problem.points.shape[1]
    if parameters > MOST_PARAMETERS:
        return f"components times columns is past {MOST_PARAMETERS:,}, too many for SciPy to check; use `fit`"
    if len(problem.points) * parameters > MOST_CHECKED:
        return f"this is too large for SciPy to check; use `fit`, or `run` on up to {MOST_CHECKED // parameters:,} rows"
    return ""


topic = Topic(
    name="clustering",
    title="k-means and its relatives",
    question="When does k-means find the groups, and when does it not?",
    order=16,
    story=__doc__,
    mathematics=[
        r"p(\mathbf{x}_n) = \sum_k \pi_k\, p(\mathbf{x}_n \mid k) \qquad"
        r" x_{ni} \mid k \sim \mathrm{Normal}(m_{ki},\ \mathrm{sd} = \sigma_{ki})",
        r"\pi = \text{weight} \qquad m = \text{mean} \qquad \sigma = \text{sd} \qquad \beta = \text{stiffness} \qquad"
        r" r = \text{responsibility}",
        r"\text{point } n \text{ of } N \qquad \text{axis } i \text{ of } I \qquad \text{cluster } k \text{ of } K",
    ],
    load=load,
    methods=METHODS,
    too_large=too_large,
    examples={
        "cigars": Example(
            partial(made_up, clusters.cigars, "On two long clusters, side by side"),
            promising(["k-means", "soft-2"], ["soft-3"]),
        ),
        "rings": Example(
            partial(made_up, clusters.rings, "On one ring inside another"),
            promising(["k-means", "soft-3"], ["spectral"]),
        ),
        "stray": Example(
            partial(made_up, clusters.stray, "On one cluster and a stray point"),
            {
                "soft-2": Method(
                    clustering.collapsing,
                    "soft k-means, with one mean started on the stray",
                    Promise("cautionary", judges.judge_collapses),
                    algorithm=SOFT[2],
                ),
                "gibbs": Method(
                    gibbs.gibbs,
                    "the Bayesian mixture, by Gibbs sampling",
                    Promise("exact", judges.judge_bayesian),
                    algorithm=mixture.with_model(mixture.GIBBS),
                ),
            },
            {
                "compared": lambda problem, values: judges.label_free(values),
                "length": lambda problem: Length(2_000, thin=20),
            },
        ),
    },
    answer=page.answer,
    figures=page.figures,
    summary=summary,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
