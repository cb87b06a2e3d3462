"""Character models that learn as they read: one for each order, and the Bayesian average over all trees of contexts.

The average is context-tree weighting (Willems, Shtarkov and Tjalkens, 1995). A context either predicts for itself, or
splits into the longer contexts that end in it. There are vastly many such trees, but one symbol touches only the
contexts on one path, so the exact average costs no more than its longest model.
"""

import math
from typing import NamedTuple

import numpy as np

from bayes_gallery.data.problems.characters import Characters
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.sampling import Estimate, Sampling

SYMBOL, COUNT, TOTAL, CHILD, SIBLING = range(5)
"""A node is a string. It holds its last symbol, its count, how often anything followed it, and two links."""
GUESSED = 2_000  # the whole predictive distribution is kept for this many of the last symbols


class Tree(NamedTuple):
    nodes: np.ndarray
    used: np.ndarray
    log_odds: np.ndarray
    """For each node, the posterior log odds that it predicts for itself and does not split."""
    path: np.ndarray
    """The nodes of the present contexts, from the empty one to the longest."""
    smoothing: float
    letters: int


@kernel
def extension(nodes: np.ndarray, used: np.ndarray, node: int, symbol: int, create: bool) -> int:
    """The node of a string with one more symbol. If there is none it is made, or else 0 is returned."""
    child, previous = nodes[node, CHILD], 0
    while child and nodes[child, SYMBOL] != symbol:
        child, previous = nodes[child, SIBLING], child
    if create and (previous or not child):  # it goes to the front of the list, where common symbols gather
        if child:
            nodes[previous, SIBLING] = nodes[child, SIBLING]
        else:
            used[0] += 1
            child = used[0]
        nodes[child, SYMBOL], nodes[child, SIBLING], nodes[node, CHILD] = symbol, nodes[node, CHILD], child
    return child


@kernel
def predict_symbol(tree: Tree, symbol: int, learn: bool, by_order: np.ndarray) -> float:
    """The averaged probability that `symbol` comes next. Fills `by_order` with each order's own.

    `path` holds the node of each context that ends here, and a node's child by a symbol counts that symbol after it.
    From the longest context back, each blends its `own` prediction with the `longer` ones' by its posterior odds of not
    splitting, which start at 1. To learn, Bayes' rule multiplies those odds by the ratio of the two predictions.
    """
    nodes, used, log_odds, path, smoothing, letters = tree
    longest, averaged = path.size - 1, 0.0
    for order in range(longest, -1, -1):
        node = path[order]
        child = extension(nodes, used, node, symbol, learn)
        count = nodes[child, COUNT] if child else 0
        by_order[order] = own = (count + smoothing) / (nodes[node, TOTAL] + letters * smoothing)
        longer = averaged if order < longest else own
        averaged = longer + (own - longer) / (1 + math.exp(-log_odds[node]))
        if learn:
            log_odds[node] += math.log(own / longer)
            nodes[node, TOTAL] += 1
            nodes[child, COUNT] += 1
            if order < longest:
                path[order + 1] = child
    return averaged


@kernel
def read_symbols(
    tree: Tree, symbols: np.ndarray, start: int, stop: int, given: np.ndarray, guesses: np.ndarray
) -> None:
    """Predict and then learn each symbol. A row of `given` gets its probability at each order, and then on average."""
    for at in range(start, stop):
        row = at - symbols.size + len(guesses)
        if row >= 0:
            for symbol in range(tree.letters):
                guesses[row, symbol] = predict_symbol(tree, symbol, False, given[at])
        given[at, -1] = predict_symbol(tree, int(symbols[at]), True, given[at])


def read(problem: Characters, sampling: Sampling) -> tuple[np.ndarray, np.ndarray]:
    """The bits that each symbol cost, shaped (symbol, order + 2), and the predictions for the last few.

    The text is taken to follow a run of the alphabet's first symbol, so that it starts with contexts of every length.
    """
    symbols, orders, letters = problem.symbols, problem.order + 1, problem.alphabet.size
    room = orders * (symbols.size + 1)  # pages of memory that are never touched cost nothing
    nodes, used, path = np.zeros((room, 5), np.int32), np.zeros(1, np.int32), np.zeros(orders, np.int32)
    path[:], used[0], nodes[: orders - 1, CHILD] = np.arange(orders), orders - 1, np.arange(1, orders)
    tree = Tree(nodes, used, np.zeros(room), path, problem.smoothing, letters)
    given, guesses = np.empty((symbols.size, orders + 1)), np.empty((min(GUESSED, symbols.size), letters))
    for batch in sampling.batches(symbols.size):
        read_symbols(tree, symbols, batch.start, batch.stop, given, guesses)
    return np.negative(np.log2(given, out=given), out=given), guesses


def fixed_order(problem: Characters, sampling: Sampling) -> Estimate:
    bits = read(problem, sampling)[0][:, :-1]
    rates = bits.sum(axis=0) / len(problem.text)
    return Estimate.point({"bits_at_order": rates}, bits=bits[:, rates.argmin()].copy())


def context_tree(problem: Characters, sampling: Sampling) -> Estimate:
    bits, guesses = read(problem, sampling)
    rate = bits[:, -1].sum() / len(problem.text)
    return Estimate.point({"bits_per_character": rate}, bits=bits[:, -1].copy(), guesses=guesses)
