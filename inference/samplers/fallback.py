"""NUTS, with slice sampling to fall back on.

Separation gives a posterior a long tail that ends at a wall. Steps that suit the tail diverge at the wall, however they
are tuned. Slice sampling has no step to tune, but its cost grows faster with the dimension.
"""

from dataclasses import replace

from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.samplers.slice import slice_sampling
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

FEW_DIMENSIONS = 10
STRAY = 0.02  # the share of divergent draws that smaller steps may cure


def nuts_or_slice(target: Target, sampling: Sampling) -> Estimate:
    """For a target whose one variable is its position.

    In many dimensions a few divergences are returned, once, for the runner to try smaller steps.
    """
    estimate = nuts(target, sampling)
    may_be_cured = target.centre.size > FEW_DIMENSIONS and sampling.target_acceptance < 0.9
    if estimate.stats["diverging"].mean() <= STRAY * may_be_cured:
        return estimate
    (draws,) = estimate.values.values()  # from an untypical start, a slice can reach far down the tail
    typical = replace(target, starts=draws.reshape(-1, target.centre.size))
    return replace(slice_sampling(typical, sampling), remark="NUTS diverged, so slice sampling was used.")
