"""Context mixing, after Mahoney's PAQ: compress by a logistic regression that learns as it goes.

Bayes' rule averages models in the belief that one is right. Here none is, and each knows something that the others do
not, so their log odds are added with weights that follow the gradient of the code's length. Bytes are predicted a bit
at a time. The decoder learns from what it has decoded, and so needs to be sent nothing but the text's length.

Both ends must round alike, so a file is certain to decode only on the kind of machine that wrote it.
"""

import math
from typing import NamedTuple

import numpy as np

from bayes_gallery.data.problems.characters import Characters
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.compression import arithmetic
from bayes_gallery.inference.compression.arithmetic import code_bit
from bayes_gallery.inference.numerics import exp
from bayes_gallery.inference.sampling import Estimate, Sampling

CONTEXTS = 10
CONFIDENCE = 5  # counts from 0 to 4 or more have weights of their own
HEADER = 4  # bytes, for the length
SCRAMBLE = 0x2545F4914F6CDD1D
LOG_COUNT = np.log(np.arange(256) + 0.3)
RECENT, WORD, LAST_WORD, COLUMN = range(4)


class Mixer(NamedTuple):
    counts: np.ndarray
    """A hash table. A row is a check, and then the zeros and ones seen at each of a half-byte's 15 decisions."""
    weight: np.ndarray
    """By how many contexts have been seen before, by context, and by that context's counts."""
    history: np.ndarray


@kernel
def fill_contexts(history: np.ndarray, out: np.ndarray) -> None:
    """The last 0 to 6 bytes; this word; this word with the last; and the column, which tells where a line ends."""
    for order in range(7):
        out[order] = history[RECENT] & ((1 << 8 * order) - 1)
    last = history[RECENT] & 255
    out[7] = history[WORD] + last
    out[8] = (history[WORD] + last) * SCRAMBLE + history[LAST_WORD]
    out[9] = 2 * history[COLUMN] + (history[WORD] == 0)


@kernel
def remember(history: np.ndarray, byte: int) -> None:
    """A line break is remembered as a space, for in running prose that is all it is. Words are hashed without case."""
    history[RECENT] = history[RECENT] << 8 | (32 if byte == 10 else byte)
    history[COLUMN] = 0 if byte == 10 else min(history[COLUMN] + 1, 255)
    if 97 <= byte | 32 <= 122 or byte >= 128:
        history[WORD] = (history[WORD] + (byte | 32 if byte < 128 else byte)) * SCRAMBLE
    elif history[WORD]:
        history[LAST_WORD], history[WORD] = history[WORD], 0


@kernel
def find_row(counts: np.ndarray, key: int) -> int:
    """A context's row of the table. It may be in either of two; if in neither, it takes over the less used."""
    key = (key ^ key >> 29) * SCRAMBLE
    first, check, second_check = key >> 40 & (len(counts) - 1), key >> 32 & 255, key >> 24 & 255
    for row in (first, first ^ 1):
        if counts[row, 0, 0] == check and counts[row, 0, 1] == second_check:
            return row
    row = first ^ (
        max(counts[first ^ 1, 1, 0], counts[first ^ 1, 1, 1]) < max(counts[first, 1, 0], counts[first, 1, 1])
    )
    for node in range(1, 16):
        counts[row, node, 0] = counts[row, node, 1] = 0
    counts[row, 0, 0], counts[row, 0, 1] = check, second_check
    return row


@kernel
def code_bytes(
    mixer: Mixer,
    coder: np.ndarray,
    stream: np.ndarray,
    text: np.ndarray,
    start: int,
    stop: int,
    decoding: bool,
    given: np.ndarray,
) -> None:
    """For each bit: add up the contexts' weighted log odds, code the bit, and step the weights down the gradient.

    Decoding fills `text`. Either way, `given` gets the probability that each byte had.
    """
    counts, weight, history = mixer
    contexts, rows, chosen = np.empty(CONTEXTS, np.int64), np.empty(CONTEXTS, np.int64), np.empty(CONTEXTS, np.int64)
    log_odds = np.empty(CONTEXTS)
    for at in range(start, stop):
        fill_contexts(history, contexts)
        byte, node, given[at], rate = 1, 1, 1.0, 0.002 + 0.02 / (1 + at / 20_000)
        for place in range(7, -1, -1):
            if place % 4 == 3:
                node = 1
                for i in range(CONTEXTS):
                    rows[i] = find_row(counts, (contexts[i] * SCRAMBLE + 32 * i + byte) * SCRAMBLE)
            seen, score = 0, 0.0
            for i in range(CONTEXTS):
                zeros, ones = counts[rows[i], node, 0], counts[rows[i], node, 1]
                log_odds[i] = LOG_COUNT[ones] - LOG_COUNT[zeros]
                chosen[i] = CONFIDENCE * min(zeros, CONFIDENCE - 1) + min(ones, CONFIDENCE - 1)
                seen += chosen[i] > 0
            for i in range(CONTEXTS):
                score += weight[seen, i, chosen[i]] * log_odds[i]
            probability = 1 / (1 + exp(-min(max(score, -14.0), 14.0)))
            bit = code_bit(coder, stream, probability, text[at] >> place & 1, decoding)
            given[at] *= probability if bit else 1 - probability
            for i in range(CONTEXTS):
                weight[seen, i, chosen[i]] += rate * (bit - probability) * log_odds[i]
                if counts[rows[i], node, bit] == 255:  # halving keeps the odds, and lets old evidence fade
                    counts[rows[i], node, 0] >>= 1
                    counts[rows[i], node, 1] >>= 1
                counts[rows[i], node, bit] += 1
            byte, node = 2 * byte + bit, 2 * node + bit
        text[at] = byte & 255
        remember(history, byte & 255)


def _run(text: np.ndarray, coded: bytes | None, sampling: Sampling) -> tuple[bytes, np.ndarray]:
    rows = 2 ** min(math.ceil(math.log2(3 * text.size + 2**16)), 23)
    weight = np.full((CONTEXTS + 1, CONTEXTS, CONFIDENCE**2), 2 / CONTEXTS)
    mixer, given = Mixer(np.zeros((rows, 16, 2), np.uint8), weight, np.zeros(4, np.int64)), np.empty(text.size)
    coder, stream = arithmetic.start(8 * text.size, coded or b"")
    for batch in sampling.batches(text.size):
        code_bytes(mixer, coder, stream, text, batch.start, batch.stop, coded is not None, given)
    return arithmetic.finish(coder, stream), -np.log2(given)


def compress(text: bytes, sampling: Sampling) -> tuple[bytes, np.ndarray]:
    """The compressed file, and the bits that the model says each byte should cost."""
    coded, bits = _run(np.frombuffer(text, np.uint8).copy(), None, sampling)
    return len(text).to_bytes(HEADER) + coded, bits


def decompress(coded: bytes, sampling: Sampling) -> bytes:
    text = np.zeros(int.from_bytes(coded[:HEADER]), np.uint8)
    _run(text, coded[HEADER:], sampling)
    return text.tobytes()


def mixing(problem: Characters, sampling: Sampling) -> Estimate:
    coded, bits = compress(problem.raw, sampling)
    values = {"bits_per_character": 8 * len(coded) / len(problem.text), "compressed_bytes": float(len(coded))}
    return Estimate.point(values, bits=bits, coded=np.frombuffer(coded, np.uint8))
