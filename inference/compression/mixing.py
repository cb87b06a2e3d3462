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
    """A row of choices for each context."""
    history: np.ndarray
    rows: np.ndarray
    """For the present bit: each context's row of `counts`, its log odds, and which of its weights was chosen."""
    log_odds: np.ndarray
    chosen: np.ndarray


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
    """A line break is remembered as a space, because in running prose that is all it is. Words ignore case."""
    history[RECENT] = history[RECENT] << 8 | (32 if byte == 10 else byte)
    history[COLUMN] = 0 if byte == 10 else min(history[COLUMN] + 1, 255)
    if 97 <= byte | 32 <= 122 or byte >= 128:
        history[WORD] = (history[WORD] + (byte | 32 if byte < 128 else byte)) * SCRAMBLE
    elif history[WORD]:
        history[LAST_WORD], history[WORD] = history[WORD], 0


@kernel
def find_row(counts: np.ndarray, context: int, number: int, byte: int) -> int:
    """A context's row of the table. It may be in either of two; if in neither, it takes over the less used."""
    key = (context * SCRAMBLE + 32 * number + byte) * SCRAMBLE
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
def predict_bit(mixer: Mixer, node: int) -> float:
    """p(1) = sigmoid(Σ weight · log odds), over the contexts. Each one's log odds are log (ones + 0.3) / (zeros + 0.3).

    Its weight is chosen by those two counts, each capped at 4, and by how many of the contexts have been seen before.
    """
    counts, weight, _, rows, log_odds, chosen = mixer
    seen, score = 0, 0.0
    for c in range(CONTEXTS):
        zeros, ones = counts[rows[c], node, 0], counts[rows[c], node, 1]
        log_odds[c] = LOG_COUNT[ones] - LOG_COUNT[zeros]
        chosen[c] = CONFIDENCE * min(zeros, CONFIDENCE - 1) + min(ones, CONFIDENCE - 1)
        seen += zeros + ones > 0
    for c in range(CONTEXTS):
        chosen[c] += seen * CONFIDENCE**2
        score += weight[c, chosen[c]] * log_odds[c]
    return 1 / (1 + exp(-min(max(score, -14.0), 14.0)))


@kernel
def learn_bit(mixer: Mixer, node: int, bit: int, probability: float, rate: float) -> None:
    """Step the chosen weights down the gradient of the code's length, and count the bit in each context."""
    counts, weight, _, rows, log_odds, chosen = mixer
    for c in range(CONTEXTS):
        weight[c, chosen[c]] += rate * (bit - probability) * log_odds[c]
        if counts[rows[c], node, bit] == 255:  # halving keeps the odds, and lets old evidence fade
            counts[rows[c], node, 0] >>= 1
            counts[rows[c], node, 1] >>= 1
        counts[rows[c], node, bit] += 1


@kernel
def code_bytes(
    mixer: Mixer, coder: np.ndarray, stream: np.ndarray, text: np.ndarray, decoding: bool, start: int, given: np.ndarray
) -> None:
    """Predict, code and learn each bit from byte `start`. `given` gets each byte's probability; decoding fills `text`.

    A bit's context includes the earlier bits of its byte. After a leading 1, `byte` holds them, and `node` holds those
    of this half of it, because each half has its own row of counts.
    """
    contexts = np.empty(CONTEXTS, np.int64)
    for at in range(start, start + given.size):
        fill_contexts(mixer.history, contexts)
        rate = 0.002 + 0.02 / (1 + at / 20_000)
        byte, node, byte_probability = 1, 1, 1.0
        for place in range(7, -1, -1):
            if place % 4 == 3:
                node = 1
                for c in range(CONTEXTS):
                    mixer.rows[c] = find_row(mixer.counts, contexts[c], c, byte)
            probability = predict_bit(mixer, node)
            bit = code_bit(coder, stream, probability, text[at] >> place & 1, decoding)
            learn_bit(mixer, node, bit, probability, rate)
            byte, node = 2 * byte + bit, 2 * node + bit
            byte_probability *= probability if bit else 1 - probability
        text[at], given[at - start] = byte & 255, byte_probability
        remember(mixer.history, byte & 255)


def _run(text: np.ndarray, coded: bytes | None, sampling: Sampling) -> tuple[bytes, np.ndarray]:
    rows = 2 ** min(math.ceil(math.log2(3 * text.size + 2**16)), 23)
    counts, given = np.zeros((rows, 16, 2), np.uint8), np.empty(text.size)
    weight = np.full((CONTEXTS, (CONTEXTS + 1) * CONFIDENCE**2), 2 / CONTEXTS)
    present, chosen = np.zeros((2, CONTEXTS), np.uint64)
    mixer = Mixer(counts, weight, np.zeros(4, np.int64), present, np.zeros(CONTEXTS), chosen)
    coder, stream = arithmetic.start(8 * text.size, coded or b"")
    for batch in sampling.batches(text.size):
        code_bytes(mixer, coder, stream, text, coded is not None, batch.start, given[batch])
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
