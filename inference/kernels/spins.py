"""Random numbers and rows of a lattice, for moves in which a call to the Generator would cost more than an update."""

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import in_place_kernel, kernel

CERTAIN = 2**32  # probabilities are held as whole numbers out of this
STRIDE = np.uint64(0x9E3779B97F4A7C15)  # from one state of a stream to the next


@kernel
def new_stream(rng: Generator) -> np.uint64:
    """The Generator only starts a stream for each move."""
    return np.uint64(rng.random() * 2.0**53) << np.uint64(11)


@kernel
def random_bits(stream: np.uint64) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood, 2014): 64 bits from one state of a stream."""
    bits = (stream ^ (stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def draw_chances(count: int, rng: Generator) -> np.ndarray:
    """At least `count` whole numbers, each uniform below CERTAIN."""
    stream, pairs = new_stream(rng), np.empty((count + 1) // 2, np.uint64)
    for i in range(pairs.size):
        stream += STRIDE
        pairs[i] = random_bits(stream)
    return pairs.view(np.uint32)


@kernel
def next_chance(stream: np.uint64) -> tuple[np.uint64, int]:
    """The stream's next state, and a whole number that is uniform below CERTAIN."""
    stream += STRIDE
    return stream, int(np.int64(random_bits(stream) >> np.uint64(32)))


@in_place_kernel
def find_cases(spins: np.ndarray, i: int, case: np.ndarray) -> None:
    """For each spin of row i: 9 (spin + 1) + the sum of its four neighbours + 4, on a torus."""
    last = len(spins) - 1
    above, below = np.uint64(i - 1 if i else last), np.uint64(i + 1 if i < last else 0)
    for j in range(last - 1):
        beside = spins[i, j] + spins[i, j + 2]
        case[j + 1] = 13 + 9 * spins[i, j + 1] + spins[above, j + 1] + spins[below, j + 1] + beside
    for j, beside in ((0, spins[i, last] + spins[i, 1]), (last, spins[i, last - 1] + spins[i, 0])):
        case[j] = 13 + 9 * spins[i, j] + spins[above, j] + spins[below, j] + beside


@in_place_kernel
def flip_if_below(spins: np.ndarray, i: int, j: np.uint64, chance: int, threshold: int) -> None:
    """Without a branch, which could not be predicted."""
    spins[i, j] *= (np.int64(chance) - threshold) >> 63 | 1
