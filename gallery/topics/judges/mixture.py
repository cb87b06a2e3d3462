"""The judge of the variational mixture."""

from typing import Any

import numpy as np

from bayes_gallery.agreement.promises import at_a_peak, distance_from_posterior
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.drawing import Fit
from bayes_gallery.topic import from_models
from bayes_gallery.trial import Trial


def judge_mixture(fit: Fit, trial: Trial) -> Verdict:
    """Its q is a peak of the same bound, written apart in PyTensor and climbed by SciPy."""
    import pytensor.tensor as pt

    from bayes_gallery.graphs import graph_in_logs

    q = fit.estimate.details
    root = np.linalg.cholesky(q["degrees"][:, None, None] * np.linalg.inv(q["scatter"]))
    parts = [*(np.log(q[name]) for name in ("concentration", "strength", "degrees")), q["centre"], root]
    sizes = q["degrees"] ** -0.5
    scales = [np.ones(sizes.size)] * 3 + [0.3 * q["strength"][:, None] ** -0.5, 2 * sizes[:, None, None]]

    def bound(concentration: Any, strength: Any, degrees: Any, centre: Any, root: Any) -> Any:
        signed = pt.log(centre), pt.log(root) * np.tri(q["centre"].shape[1])
        return from_models("variational", "mixture_bound")(fit.problem, concentration, strength, degrees, *signed)

    density, ours = graph_in_logs(bound, [part.shape for part in parts]), np.concatenate(parts, axis=None)
    scale = np.concatenate([np.broadcast_to(s, part.shape) for s, part in zip(scales, parts, strict=True)], axis=None)
    return at_a_peak("Its bound", density, ours, np.diag(scale), [q["objective"][-1], density(ours)[0]], fit.seed)


def judge_mixture_beside_pymc(fit: Fit, trial: Trial) -> Verdict:
    return distance_from_posterior(judge_mixture(fit, trial), fit, trial)
