"""LDA's tables of counts for many replicas of a chain. Each function serves the same token in all of them.

The replica is the last axis of every array, so that one vector instruction serves eight.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel


class Replicas(NamedTuple):
    """Each token's topic, n_dk, n_wk and n_k. Counts are single-precision floats, which hold them exactly."""

    topic: np.ndarray
    in_document: np.ndarray
    of_word: np.ndarray
    total: np.ndarray


@in_place_kernel
def count_token(n: Replicas, d: int, w: int, topic: np.ndarray, change: int) -> None:
    """Add `change` to n_dk, n_wk and n_k, at each replica's own k."""
    for k in range(len(n.total)):
        for r in range(topic.size):
            step = np.float32(change) if topic[r] == np.int32(k) else np.float32(0)
            n.in_document[d, k, r] += step
            n.of_word[w, k, r] += step
            n.total[k, r] += step


@in_place_kernel
def stack_weights(tower: np.ndarray, n: Replicas, d: int, w: int, alpha: float, eta: float) -> None:
    """tower[k + 1] = tower[k] + (n_dk + alpha) (n_wk + eta) / (n_k + V eta)."""
    a, e, smoothing = np.float32(alpha), np.float32(eta), np.float32(len(n.of_word) * eta)
    for k in range(len(n.total)):
        below, above = tower[k], tower[k + 1]
        for r in range(below.size):
            above[r] = below[r] + (n.in_document[d, k, r] + a) * (n.of_word[w, k, r] + e) / (n.total[k, r] + smoothing)


@in_place_kernel
def draw_height(height: np.ndarray, tower: np.ndarray, topic: np.ndarray, bits: np.ndarray, finer: float) -> None:
    """height ~ Uniform(tower[topic], tower[topic + 1]), from 8 bits a replica and one uniform for the finer digits."""
    for r in range(topic.size):
        height[r] = 0
    for k in range(len(tower) - 1):
        for r in range(topic.size):
            uniform = (np.float32(bits[r]) + finer) * np.float32(2.0**-8)
            height[r] += np.float32(topic[r] == np.int32(k)) * (tower[k, r] + uniform * (tower[k + 1, r] - tower[k, r]))


@in_place_kernel
def shift_height(height: np.ndarray, tower: np.ndarray, share: float) -> None:
    """height ← (height + share · top) modulo top, where top is the height of the whole tower."""
    top = tower[len(tower) - 1]
    for r in range(height.size):
        raised = height[r] + np.float32(share) * top[r]
        height[r] = raised - top[r] * np.float32(raised >= top[r])


@in_place_kernel
def find_topic(topic: np.ndarray, tower: np.ndarray, height: np.ndarray) -> None:
    """topic ← the k for which tower[k] ≤ height < tower[k + 1]."""
    for r in range(topic.size):
        topic[r] = tower[1, r] <= height[r]
    for k in range(2, len(tower) - 1):
        for r in range(topic.size):
            topic[r] += np.int32(tower[k, r] <= height[r])
