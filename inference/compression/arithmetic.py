"""A binary arithmetic coder (MacKay, chapter 6): any predictor of bits becomes a compressor.

The message so far is an interval, and each bit keeps the part of it that its probability earns. Naming a point of the
last interval takes −log₂ of its width, which is the message's information content. Leading bytes that both ends share
are written out as they settle, so 48 bits of precision serve a message of any length.
"""

import numpy as np

from bayes_gallery.inference.compiled import kernel

REGISTER = 6  # bytes
TOP, FULL = 8 * (REGISTER - 1), 2 ** (8 * REGISTER) - 1
LOW, HIGH, POINT, POSITION = range(4)


def start(bits: int, coded: bytes = b"") -> tuple[np.ndarray, np.ndarray]:
    """A coder's state, and a stream with room for `bits` bits however badly they are predicted."""
    stream = np.zeros(max(REGISTER * (bits + 1), len(coded)), np.uint8)
    stream[: len(coded)] = np.frombuffer(coded, np.uint8)
    return np.array([0, FULL, int.from_bytes(stream[:REGISTER].tobytes()), 0]), stream


@kernel
def code_bit(coder: np.ndarray, stream: np.ndarray, probability: float, bit: int, decoding: bool) -> int:
    """Write `bit`, or else read it, given the probability of a 1. The two directions narrow the interval alike."""
    low, high = coder[LOW], coder[HIGH]
    cut = min(low + int((high - low) * probability), high - 1)
    if decoding:
        bit = int(coder[POINT] <= cut)
    low, high = (low, cut) if bit else (cut + 1, high)
    while low >> TOP == high >> TOP:
        if decoding:
            coder[POINT] = (coder[POINT] << 8) & FULL | stream[coder[POSITION] + REGISTER]
        else:
            stream[coder[POSITION]] = low >> TOP
        coder[POSITION] += 1
        low, high = (low << 8) & FULL, (high << 8) & FULL | 255
    coder[LOW], coder[HIGH] = low, high
    return bit


def finish(coder: np.ndarray, stream: np.ndarray) -> bytes:
    """All that was written, and one byte more. The ends differ in it, so with zeros after it, it lies between them."""
    return stream[: coder[POSITION]].tobytes() + bytes([coder[HIGH] >> TOP])
