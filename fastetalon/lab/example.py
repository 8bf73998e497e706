"""The built-in example: the digits 1 to 4, drawn as pen strokes with numpy alone."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastetalon.lab.pictures import WHITE, Picture
from fastetalon.lab.state import Lab, Sample

_SHAPE = 16, 12
# The pen's path, as x + iy in pixels from the centre.
_PATHS = {
    "1": (-2.5 - 3j, 0.5 - 5.5j, 0.5 + 5.5j),
    "2": (-3 - 3.5j, -1.5 - 5.5j, 1.5 - 5.5j, 3 - 3.5j, 2 - 0.5j, -3 + 5.5j, 3 + 5.5j),
    "3": (-3 - 4j, -1.5 - 5.5j, 1.5 - 5.5j, 3 - 3j, -0.5j, 3 + 2j, 2 + 5.5j, -1.5 + 5.5j, -3 + 4j),
    "4": (2 + 5.5j, 2 - 5.5j, -3.5 + 2.5j, 4 + 2.5j),
}


class _Hand(NamedTuple):
    """How a digit is written."""

    shift: float
    slant: float
    pen: float  # half the stroke's width


_TRAINING = {
    "1": (_Hand(-0.3, 0.05, 0.6), _Hand(0.6, 0.05, 0.9), _Hand(0.3, 0.15, 1.4), _Hand(0, 0, 0.9)),
    "2": (
        _Hand(-0.3, 0.05, 0.7),
        _Hand(-0.3, 0.05, 1.4),
        _Hand(0.6, 0.1, 0.9),
        _Hand(-0.6, -0.1, 1.2),
    ),
    "3": (_Hand(0, 0, 0.6), _Hand(-0.3, 0.1, 0.6), _Hand(-0.6, 0.05, 1.4), _Hand(0.6, 0, 0.6)),
    "4": (
        _Hand(-0.6, -0.05, 0.6),
        _Hand(-0.6, 0, 0.9),
        _Hand(0.3, 0.05, 0.6),
        _Hand(0.6, 0.1, 1.2),
    ),
}
_TESTS = ("4", _Hand(0.3, -0.05, 0.6)), ("2", _Hand(0, 0, 0.7))


def example_lab() -> Lab:
    """Return a lab with four classes of four digits, and two test digits.

    Only object 5 lies in an overlap, that of classes 2 and 3. The test digit 4 is settled at
    step 1. The test digit 2 falls in the overlap, misses the sphere of level 2 and needs the
    fallback.
    """
    samples = [
        Sample(_draw(digit, hand, f"digit {digit}{letter}"), digit)
        for digit, hands in _TRAINING.items()
        for letter, hand in zip("abcd", hands, strict=True)
    ]
    return Lab(samples, [_draw(digit, hand, f"Test digit {digit}") for digit, hand in _TESTS])


def _draw(digit: str, hand: _Hand, name: str) -> Picture:
    y, x = np.indices(_SHAPE) - (np.array(_SHAPE)[:, None, None] - 1) / 2
    pixels = x - hand.shift + hand.slant * y + 1j * y
    gaps = []
    for start, end in pairwise(_PATHS[digit]):
        along = ((pixels - start) / (end - start)).real.clip(0, 1)
        gaps.append(abs(pixels - start - along * (end - start)))
    ink = (hand.pen + 0.5 - np.min(gaps, axis=0)).clip(0, 1)
    return Picture(name, np.rint(WHITE * (1 - ink)).astype(np.float32), _SHAPE)
