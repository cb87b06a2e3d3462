"""The sum of log(1 + e^η) over many η, with one exponential each and almost no logarithms."""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel
from bayes_gallery.inference.kernels.special import softplus
from bayes_gallery.inference.numerics import exp

BLOCK = 1_000  # factors of at most 2 each, so that their product stays below 1e308


@in_place_kernel
def sum_softplus(predictor: np.ndarray, count: np.ndarray) -> float:
    """Σ count · log(1 + e^η). Each η is replaced by its probability, 1 / (1 + e^−η).

    Where every count is 1 that is Σ max(η, 0) + log Π (1 + e^−|η|), which cannot overflow and takes one log a block.
    """
    total = excess = 0.0
    for i in range(count.size):
        excess += abs(count[i] - 1.0)
    if excess:
        for i in range(predictor.size):
            value, predictor[i] = softplus(predictor[i])
            total += count[i] * value
        return total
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
