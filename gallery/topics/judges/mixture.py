"""The judge of the variational mixture."""

from typing import Any

import numpy as np

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import at_a_peak, distance_from_posterior
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.study import Fit
from bayes_gallery.topic import from_models


def judge_mixture(fit: Fit, case: Case) -> Verdict:
    """Its q is a peak of the same bound, written apart in PyTensor and climbed by SciPy."""
    import pytensor.tensor as pt

    from bayes_gallery.engine.ppl.graphs import graph_in_logs

    q = fit.estimate.details
    precision, size = q["degrees"][:, None, None] * np.linalg.inv(q["scatter"]), q["degrees"] ** -0.5
    lower, mean_error = np.tri(q["centre"].shape[1]), _conditional_sds(q["mean_cov"])
    ours = [q["concentration"], q["degrees"], q["centre"], *map(np.linalg.cholesky, (precision, q["mean_cov"]))]
    root_error = size[:, None] * _conditional_sds(precision)
    units = [*ours[:2], mean_error, root_error[..., None] * lower, mean_error[..., None] * lower]

    def bound(*factors: Any) -> Any:
        """SciPy moves the logs of the factors, each in units of its own error, so a narrow component is no harder."""
        counts = [at * factor for at, factor in zip(ours[:2], factors, strict=False)]
        rest = [at + unit * pt.log(factor) for at, unit, factor in zip(ours, units, factors, strict=True)][2:]
        return from_models("variational", "mixture_bound")(fit.problem, *counts, *rest)

    density, start = graph_in_logs(bound, [part.shape for part in ours]), np.zeros(sum(part.size for part in ours))
    return at_a_peak("Its bound", density, start, np.eye(start.size), [q["objective"][-1], density(start)[0]], fit.seed)


def _conditional_sds(cov: np.ndarray) -> np.ndarray:
    return np.asarray(np.diagonal(np.linalg.inv(cov), axis1=1, axis2=2) ** -0.5)


def judge_mixture_beside_pymc(fit: Fit, case: Case) -> Verdict:
    return distance_from_posterior(judge_mixture(fit, case), fit, case)
