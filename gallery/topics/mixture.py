"""A mixture says that each point came from one of a few Gaussians, without saying which. If we knew the assignments,
the Gaussians would be easy to fit; if we knew the Gaussians, the assignments would be easy to guess. EM and Gibbs
sampling both take turns between the two, EM with best guesses and Gibbs with random draws. PyMC sums the assignments
out.

The components' numbers mean nothing: swap two and the fit is the same. So chains can agree on everything but the
labels, and an average over them is nonsense until each draw has been relabelled, so that a number
always goes to the component that explains the same points.

Clusters can differ a hundredfold in width, so no one width is built into the prior. Each component learns its own, w,
along each column. That makes each standard deviation half-t: every size below its scale A is about as likely.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.agreement.promises import optimum
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points, read_points
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.features import new_features
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import joined
from bayes_gallery.engine.saved_fits import arranged
from bayes_gallery.inference.mixture import conditionals, e_step, em, gibbs, starts, variational
from bayes_gallery.inference.mixture.factors import HalfT
from bayes_gallery.report import model_checks
from bayes_gallery.topic import After, Method, Promise, Ranged, Topic, affordable_length, from_models
from bayes_gallery.topics.judges import mixture as judges
from bayes_gallery.topics.pages import mixture as page
from bayes_gallery.topics.shared import mixture_checks, mixture_labels
from bayes_gallery.topics.shared.mixture_generative import GENERATIVE


def load(
    data: Any = None,
    columns: Any = None,
    components: int | str = 2,
    decimal: str | None = None,
    sheet: str | None = None,
    prior: Any = None,
) -> Points:
    """
    data: a table; the default is Old Faithful
    columns: the columns to cluster, such as 'height,weight'; the default is every numeric one
    components: how many, or a range such as 1-6 to rank by leave-one-out likelihood
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    prior: your own, for every column or for one, as in 'mean=normal(0, 10); sd[height]=half-t(5); weight=dirichlet(4)'
    """
    problem = read_points("faithful" if data is None else data, columns, components, Reading(decimal, sheet), prior)
    question = f"What groups are there in {joined(problem.coords['feature'], 4)}?"
    return problem.as_featured() if data is None and components == 2 else replace(problem, question=question)


def read_again(fit: xr.DataTree, options: dict[str, Any], recipe: Recipe, data: Any, reading: Reading) -> Points:
    return load(data, recipe["columns"], options["components"], reading.decimal, reading.sheet, options["prior"])


def compared(problem: Points, values: Values) -> Values:
    """Each free number once: a lone weight is always 1, and a covariance is symmetric."""
    reported, names = problem.in_user_units(values), problem.coords["feature"]
    cov = reported.pop("cov")
    if problem.components == 1:
        del reported["weight"]
    pairs = zip(*np.tril_indices(len(names)), strict=True)
    return reported | {
        f"cov[{k}, {names[a]}, {names[b]}]": cov[:, :, k, a, b] for a, b in pairs for k in range(problem.components)
    }


def predict(posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading) -> pd.DataFrame:
    """Each component's responsibility for each row, averaged over 200 draws."""
    table, frame = new_features(data, recipe["columns"], reading)
    posterior = arranged(posterior, component=None, feature=recipe["columns"], other_feature=recipe["columns"])
    complete = frame.dropna()
    draws = model_checks.some_draws({name: posterior[name].values for name in ("weight", "mean", "cov")}, 200)
    names = [f"component_{k}" for k in posterior["component"].values]
    results = pd.DataFrame(e_step.responsibilities(complete.to_numpy(), draws), complete.index, names).reindex(
        frame.index
    )
    reason = (frame.isna().idxmax(axis=1) + " is missing").where(frame.isna().any(axis=1), "")
    return observations.labelled(table, results.assign(not_scored=reason))


def leave_one_out(problem: Points, sample: Callable[[Points], Values]) -> tuple[np.ndarray, np.ndarray]:
    elpd, _ = model_checks.leave_one_out(page.pointwise(problem, sample(problem)))
    return elpd, np.ones(elpd.size)


def too_large(problem: Points) -> str:
    if problem.work <= 300_000:
        return ""
    rows = int(300_000 / problem.work * len(problem.points))
    return (
        "this mixture is too large for PyMC to check in reasonable time; use `fit` for the answer, and `run` on a"
        f" sample of up to {rows:,} rows for a verdict"
    )


MODEL = [
    r"z_i \sim \mathrm{Categorical}(\pi) \qquad \mathbf{x}_i \sim \mathrm{Normal}(\mu_{z_i},\ \Sigma_{z_i})",
    r"\pi \sim \mathrm{Dirichlet}(\alpha) \qquad \mu_{kj} \sim \mathrm{Normal}(m_j,\ \mathrm{sd} = s_j)",
    r"w_{kj} \sim \mathrm{Normal}(0,\ \mathrm{sd} = A_j) \qquad w_{kj} > \mathrm{floor}_j",
    r"\Sigma_k \sim \mathrm{InverseWishart}(\nu_0,\ \nu\, \mathrm{diag}(w_k^2)) \qquad \nu_0 = \nu + d - 1",
    r"\pi = \text{weight} \qquad \mu = \text{mean} \qquad w = \text{width} \qquad \Sigma = \text{cov}",
    r"\text{row } i \text{ of } N \qquad \text{column } j \text{ of } d \qquad \text{component } k",
]
RESPONSIBILITY = r"r_{ik} \propto \pi_k\, \mathrm{Normal}(\mathbf{x}_i;\ \mu_k,\ \Sigma_k)"
MOMENTS = r"n_k = \sum_i r_{ik} \qquad \bar{\mathbf{x}}_k = \frac{1}{n_k} \sum_i r_{ik}\, \mathbf{x}_i"
M_STEP = [
    r"n_k = \sum_i r_{ik} \qquad \pi_k = \frac{n_k}{N} \qquad \mu_k = \frac{1}{n_k} \sum_i r_{ik}\, \mathbf{x}_i",
    r"\Sigma_k = \frac{1}{n_k} \sum_i r_{ik} (\mathbf{x}_i - \mu_k)(\mathbf{x}_i - \mu_k)^\top",
]
CONDITIONALS = (conditionals.mean_conditional, conditionals.width_conditional, conditionals.cov_conditional)
GIBBS = Algorithm(
    "Gibbs sampling",
    [gibbs.gibbs_sweep, e_step.expectation, gibbs.draw_parameters, *CONDITIONALS],
    [
        RESPONSIBILITY + r" \qquad z_i \sim \mathrm{Categorical}(r_i)",
        r"n_k = \sum_{z_i = k} 1 \qquad \bar{\mathbf{x}}_k = \frac{1}{n_k} \sum_{z_i = k} \mathbf{x}_i \qquad"
        r" \pi \sim \mathrm{Dirichlet}(\alpha + n)",
        r"P = \mathrm{diag}(1 / s_j^2) \qquad V = (P + n_k \Sigma_k^{-1})^{-1} \qquad"
        r" \mu_k \sim \mathrm{Normal}(\bar{\mathbf{x}}_k + V P (m - \bar{\mathbf{x}}_k),\ V)",
        r"b_{kj} = (A_j^{-2} + \nu (\Sigma_k^{-1})_{jj}) / 2 \qquad"
        r" w_{kj}^2 \sim \mathrm{Gamma}\left(\frac{\nu + d}{2},\ \mathrm{rate} = b_{kj}\right) \qquad"
        r" w_{kj} > \mathrm{floor}_j",
        r"S_k = \sum_{z_i = k} (\mathbf{x}_i - \mu_k)(\mathbf{x}_i - \mu_k)^\top \qquad"
        r" \Psi_k = \nu\, \mathrm{diag}(w_k^2) + S_k \qquad"
        r" \Sigma_k \sim \mathrm{InverseWishart}(\nu_0 + n_k,\ \Psi_k)",
        rf"\text{{if }} n_k \le {gibbs.FEW_POINTS} \text{{, draw }} \mu_k, w_k, \Sigma_k \qquad"
        rf" \text{{{gibbs.REPEATS} times over}}",
    ],
)
EM = Algorithm("EM and k-means", [em.em_steps, e_step.expectation, em.maximisation], [RESPONSIBILITY, *M_STEP])
Q_ASSIGNMENTS = [
    r"\mathrm{E}[\log \pi_k] = \psi(\alpha_k) - \psi\left(\sum_l \alpha_l\right) \qquad \psi = \text{digamma}",
    r"g_k = \sum_{j=0}^{d-1} \psi\left(\frac{\nu_k - j}{2}\right) - d \log \frac{\nu_k}{2}",
    r"u_k = \mathrm{E}[\log \pi_k] + \frac{g_k - \mathrm{tr}(\Lambda_k V_k)}{2}",
    r"\rho_{ik} = e^{u_k}\, \mathrm{Normal}(\mathbf{x}_i;\ c_k,\ \Lambda_k^{-1}) \qquad"
    r" q(z_i = k) = r_{ik} \propto \rho_{ik}",
    r"L = \sum_i \log \sum_k \rho_{ik} - \mathrm{KL}(q \parallel \text{prior})",
]
Q_WEIGHTS = r"q(\pi) = \mathrm{Dirichlet}(\alpha_1, \alpha_2, \ldots) \qquad \alpha_k = \alpha + n_k"
Q_COV = (
    r"q(\Sigma_k) = \mathrm{InverseWishart}(\nu_k,\ \Psi_k) \qquad \nu_k = \nu_0 + n_k \qquad"
    r" \Lambda_k = \mathrm{E}[\Sigma_k^{-1}] = \nu_k \Psi_k^{-1}"
)
CAVI = Algorithm(
    "Variational inference",
    [variational.cavi_steps, HalfT.update, *CONDITIONALS, variational.update_responsibilities, HalfT.draw],
    [
        MOMENTS,
        Q_WEIGHTS,
        r"q(\mu_k) = \mathrm{Normal}(c_k,\ V_k) \qquad P = \mathrm{diag}(1 / s_j^2) \qquad"
        r" V_k = (P + n_k \Lambda_k)^{-1} \qquad c_k = \bar{\mathbf{x}}_k + V_k P (m - \bar{\mathbf{x}}_k)",
        r"q(w_{kj}^2) = \mathrm{Gamma}((\nu + d) / 2,\ b_{kj}) \qquad w_{kj} > \mathrm{floor}_j \qquad"
        r" \text{rate } b_{kj} = (A_j^{-2} + \nu (\Lambda_k)_{jj}) / 2",
        r"S_k = \sum_i r_{ik} (\mathbf{x}_i - c_k)(\mathbf{x}_i - c_k)^\top \qquad"
        r" \Psi_k = \nu\, \mathrm{diag}(\mathrm{E}[w_k^2]) + S_k + n_k V_k",
        Q_COV,
        *Q_ASSIGNMENTS,
    ],
)


def with_model(algorithm: Algorithm) -> Algorithm:
    """For the page of another topic, which does not state this model."""
    return algorithm._replace(mathematics=[*MODEL, *algorithm.mathematics])


topic = Topic(
    name="mixture",
    title="Gaussian mixture",
    question="Does Old Faithful have two kinds of eruption?",
    order=3,
    story=__doc__,
    mathematics=MODEL,
    load=load,
    model=from_models("mixture"),
    restart=starts.restart,
    methods={
        "gibbs": Method(gibbs.gibbs, "Gibbs sampling with full covariances", algorithm=GIBBS),
        "em": Method(em.em, "expectation maximisation", optimum(e_step.log_likelihood), algorithm=EM),
        "variational": Method(
            variational.cavi,
            "variational Bayes",
            Promise("approximate", judges.judge_mixture_beside_pymc),
            on_request=True,
            algorithm=CAVI,
        ),
    },
    log_likelihood=e_step.log_likelihood,
    steps=[mixture_labels.divergence],
    labels=mixture_labels.LABELS,
    compared=compared,
    length=affordable_length(1e9),
    too_large=too_large,
    answer=page.answer,
    figures=page.figures,
    checks=page.checks,
    notices=mixture_checks.notices,
    rival_modes=mixture_checks.rival_modes,
    predict=predict,
    after=After(read_again, page.answer, page.clusters_by_columns, GENERATIVE),
    ranged=Ranged("components", leave_one_out, "leave-one-out likelihood"),
    for_calibration=lambda: replace(whole := load(), points=whole.points[:12]),
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
