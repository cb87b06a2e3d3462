"""The sum of log(1 + e^η) over many η, with one exponential each and almost no logarithms."""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel
from bayes_gallery.inference.numerics import exp

BLOCK = 1_000  # factors of at most 2 each, so that their product stays below 1e308


@in_place_kernel
def sum_softplus(predictor: np.ndarray) -> float:
    """Σ log(1 + e^η) = Σ max(η, 0) + log Π (1 + e^−|η|), which cannot overflow and takes one log a block.

    Each η is replaced by its probability, 1 / (1 + e^−η).
    """
    total = 0.0
    for start in range(0, predictor.size, BLOCK):
        block, product = predictor[start : start + BLOCK], 1.0
        for i in range(block.size):
            eta = block[i]
            odds = exp(-abs(eta))  # of the less likely outcome
            total += 0.5 * (eta + abs(eta))
            product *= 1.0 + odds
            block[i] = (1.0 if eta > 0.0 else odds) / (1.0 + odds)
        total += np.log(product)
    return total
