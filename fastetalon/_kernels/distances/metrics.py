"""What each metric does to one word of a pair of rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.bytes import BIAS, TOP_BITS, dot_biased, dot_bytes

Helper = Callable[..., Any]

EACH_BYTE = 0x01010101
# A row of bytes ends with two more words: the sum of its squares, and its sum.
BYTE_TAGS = 2


@helper
def _add(a: Vector, b: Vector) -> Vector:
    return a + b


class Metric(NamedTuple):
    """A metric on one kind of word.

    `step(sums, a, b)` takes in one word of each pair, and `merge` joins two partial sums. For
    bytes, `close(sums, squares_a, total_a, squares_b)` then makes the scores.
    """

    word: Any
    accumulator: Any
    score: Any
    step: Helper
    merge: Helper = _add
    close: Helper | None = None


@helper
def _squares(sums: Vector, a: Vector, b: Vector) -> Vector:
    gap = a - b
    return simd.fma(gap, gap, sums)


@helper
def _magnitudes(sums: Vector, a: Vector, b: Vector) -> Vector:
    return sums + simd.absolute(a - b)


@helper
def _largest(sums: Vector, a: Vector, b: Vector) -> Vector:
    return simd.maximum(sums, simd.absolute(a - b))


@helper
def _mismatches(sums: Vector, a: Vector, b: Vector) -> Vector:
    return simd.select(a != b, sums + 1, sums)


# Each sum over floats, with what merges its partial sums.
_FLOAT_STEPS: dict[str, tuple[Helper, Helper]] = {
    "squares": (_squares, _add),
    "magnitudes": (_magnitudes, _add),
    "largest": (_largest, simd.maximum),
    "mismatches": (_mismatches, _add),
}


def _on_long_integers(step: Helper) -> Helper:
    """Subtract before converting, since float64 cannot tell large integers apart."""

    @helper
    def long_step(sums: Vector, a: Vector, b: Vector) -> Vector:
        gap = simd.reinterpret(simd.maximum(a, b) - simd.minimum(a, b), np.uint64)
        return step(sums, simd.convert(gap, np.float64), 0.0)

    return long_step


@helper
def _byte_gaps(a: Vector, b: Vector) -> Vector:
    left, right = simd.reinterpret(a, np.uint8), simd.reinterpret(b, np.uint8)
    return simd.maximum(left, right) - simd.minimum(left, right)


@helper
def _byte_squares(sums: Vector, a: Vector, b: Vector) -> Vector:
    """Sum the square of the gap g, with no tags; or its negative, g * (127 - g) - 127 * g."""
    gaps = simd.reinterpret(_byte_gaps(a, b), np.int32)
    if not BIAS:
        return dot_biased(sums, gaps, gaps)
    return dot_bytes(dot_bytes(sums, gaps, gaps ^ ~TOP_BITS), gaps, TOP_BITS | EACH_BYTE)


@helper
def _byte_magnitudes(sums: Vector, a: Vector, b: Vector) -> Vector:
    return dot_bytes(sums, simd.reinterpret(_byte_gaps(a, b), np.int32), EACH_BYTE)


@helper
def _byte_largest(sums: Vector, a: Vector, b: Vector) -> Vector:
    largest = simd.maximum(simd.reinterpret(sums, np.uint8), _byte_gaps(a, b))
    return simd.reinterpret(largest, np.int32)


@helper
def _byte_mismatches(sums: Vector, a: Vector, b: Vector) -> Vector:
    differs = simd.minimum(simd.reinterpret(a ^ b, np.uint8), 1)
    return dot_bytes(sums, simd.reinterpret(differs, np.int32), EACH_BYTE)


def _squares_closer(score: Any) -> Helper:
    @helper
    def close(sums: Vector, squares_a: Vector, total_a: Vector, squares_b: Vector) -> Vector:
        return simd.convert(squares_a - total_a * (2 * BIAS) + squares_b - (sums << 1), score)

    return close


@helper
def _close_angles(sums: Vector, squares_a: Vector, total_a: Vector, squares_b: Vector) -> Vector:
    products = simd.convert(sums + total_a * BIAS, np.float64)
    squares = simd.convert(squares_a, np.float64) * simd.convert(squares_b, np.float64)
    return simd.maximum(1.0 - products / simd.sqrt(squares), 0.0)


@helper
def _close_largest(sums: Vector, squares_a: Vector, total_a: Vector, squares_b: Vector) -> Vector:
    low = simd.maximum(sums & 255, (sums >> 8) & 255)
    high = simd.maximum((sums >> 16) & 255, (sums >> 24) & 255)
    return simd.convert(simd.maximum(low, high), np.float64)


@helper
def _close_plain(sums: Vector, squares_a: Vector, total_a: Vector, squares_b: Vector) -> Vector:
    return simd.convert(sums, np.float64)


_BYTE_STEPS: dict[str, tuple[Helper, Helper]] = {
    "squares": (dot_biased, _squares_closer(np.float64)),
    "angles": (dot_biased, _close_angles),
    "magnitudes": (_byte_magnitudes, _close_plain),
    "largest": (_byte_largest, _close_largest),
    "mismatches": (_byte_mismatches, _close_plain),
}


@helper
def _bit_mismatches(sums: Vector, a: Vector, b: Vector) -> Vector:
    return sums + simd.popcount(a ^ b)


ON_FLOATS = {
    dtype: {name: Metric(dtype, dtype, dtype, *steps) for name, steps in _FLOAT_STEPS.items()}
    for dtype in (np.float32, np.float64)
}
ON_LONG_INTEGERS = {
    name: Metric(np.int64, np.float64, np.float64, _on_long_integers(step), merge)
    for name, (step, merge) in _FLOAT_STEPS.items()
}
ON_BYTES = {
    name: Metric(np.int32, np.int32, np.float64, step, close=close)
    for name, (step, close) in _BYTE_STEPS.items()
}
# For deep tiles, which read bytes where they lie.
ON_RAW_BYTES = {
    "squares": Metric(np.uint8, np.int32, np.float64, _byte_squares),
    "magnitudes": Metric(np.uint8, np.int32, np.float64, _byte_magnitudes),
    "mismatches": Metric(np.uint8, np.int32, np.float64, _byte_mismatches),
}
ON_GRID = Metric(np.int32, np.int32, np.float32, dot_biased, close=_squares_closer(np.float32))
ON_BITS = Metric(np.int64, np.int64, np.float64, _bit_mismatches)
