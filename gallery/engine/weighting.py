"""Turn a method's weighted draws into plain ones, so that every summary, plot, rank and saved file can take them."""

from dataclasses import replace

import numpy as np

from bayes_gallery.agreement.gates import Fault
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.repeats import without_weights
from bayes_gallery.inference.sampling import Estimate


def resampled(estimate: Estimate, side: str) -> tuple[Estimate, list[Fault]]:
    """If its stats have `log_weight`: the draws resampled as `compare` does it, and the gates that the weights fail."""
    stats = dict(estimate.stats)
    if (log_weight := stats.pop("log_weight", None)) is None:
        return estimate, []
    numbers = np.arange(log_weight.size).reshape(1, *log_weight.shape)
    rows, faults = without_weights(Quantities(side, ["row"], numbers, log_weight=log_weight))
    chosen = np.unravel_index(rows.draws[0], log_weight.shape)
    values = {name: array[chosen] for name, array in estimate.values.items()}
    remark = f"{estimate.remark} The draws were resampled by their weights.".strip()
    return replace(estimate, values=values, stats=stats, remark=remark), faults
