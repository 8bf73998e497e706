"""What each metric does to one word of bytes or bits.

With VNNI, one instruction multiplies four bytes by four and adds the products. Other CPUs multiply
two shorts by two, or two bytes by two into a short, which soon overflows.
"""

from typing import Any

import numpy as np

from fastetalon._kernels.distances.metrics import Helper, Metric
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.bytes import (
    HAS_VNNI,
    count_nibbles,
    dot_bytes,
    dot_into_shorts,
    dot_shorts,
)

_EACH_BYTE, _EACH_SHORT, _LOW_BYTES = 0x01010101, 0x00010001, 0x00FF00FF
_TOP_BITS = -0x7F7F7F80  # 0x80808080 as an int32
BIAS = 128 if HAS_VNNI else 0  # its instruction wants one side signed

# A grid's levels run from 0 to twice its centre, and queries hold theirs less the centre. Without
# VNNI it is so coarse that a run of words fits a short: 2 * 2 * 126 * 63 < 2**15.
GRID_CENTER, _GRID_RUN = (127, 0) if HAS_VNNI else (63, 2)


@helper
def _add_shorts(sums: Vector, shorts: Vector) -> Vector:
    return dot_shorts(sums, shorts, _EACH_SHORT)


@helper
def _add_bytes_by_pairs(sums: Vector, a: Vector) -> Vector:
    return _add_shorts(sums, dot_into_shorts(0, a, _EACH_BYTE))


@helper
def _add_bytes_at_once(sums: Vector, a: Vector) -> Vector:
    return dot_bytes(sums, a, _EACH_BYTE)


@helper
def _dot_by_halves(sums: Vector, a: Vector, b: Vector) -> Vector:
    high = simd.reinterpret(a, np.uint16) >> 8, simd.reinterpret(b, np.uint16) >> 8
    sums = dot_shorts(
        sums, simd.reinterpret(high[0], np.int32), simd.reinterpret(high[1], np.int32)
    )
    return dot_shorts(sums, a & _LOW_BYTES, b & _LOW_BYTES)


@helper
def _dot_at_once(sums: Vector, a: Vector, b: Vector) -> Vector:
    return dot_bytes(sums, a, b ^ _TOP_BITS)


# These add to each lane the sum of four unsigned bytes, and that of a * (b - BIAS).
add_bytes, dot_biased = (
    (_add_bytes_at_once, _dot_at_once) if HAS_VNNI else (_add_bytes_by_pairs, _dot_by_halves)
)


@helper
def _gaps(a: Vector, b: Vector) -> Vector:
    left, right = simd.reinterpret(a, np.uint8), simd.reinterpret(b, np.uint8)
    return simd.reinterpret(simd.maximum(left, right) - simd.minimum(left, right), np.int32)


@helper
def _squares_by_halves(sums: Vector, a: Vector, b: Vector) -> Vector:
    return _dot_by_halves(sums, _gaps(a, b), _gaps(a, b))


@helper
def _squares_at_once(sums: Vector, a: Vector, b: Vector) -> Vector:
    """Sum the negative of the square of the gap g, as g * (127 - g) - 127 * g."""
    gaps = _gaps(a, b)
    return dot_bytes(dot_bytes(sums, gaps, gaps ^ ~_TOP_BITS), gaps, _TOP_BITS | _EACH_BYTE)


@helper
def _magnitudes(sums: Vector, a: Vector, b: Vector) -> Vector:
    return add_bytes(sums, _gaps(a, b))


@helper
def _largest(sums: Vector, a: Vector, b: Vector) -> Vector:
    gaps = simd.reinterpret(_gaps(a, b), np.uint8)
    return simd.reinterpret(simd.maximum(simd.reinterpret(sums, np.uint8), gaps), np.int32)


@helper
def _mismatches(sums: Vector, a: Vector, b: Vector) -> Vector:
    differs = simd.minimum(simd.reinterpret(a ^ b, np.uint8), 1)
    return add_bytes(sums, simd.reinterpret(differs, np.int32))


def _squares_closer(score: Any, bias: int) -> Helper:
    @helper
    def close(sums: Vector, squares_a: Vector, total_a: Vector, squares_b: Vector) -> Vector:
        return simd.convert(squares_a - total_a * (2 * bias) + squares_b - (sums << 1), score)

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


@helper
def _bit_mismatches(sums: Vector, a: Vector, b: Vector) -> Vector:
    return sums + simd.popcount(a ^ b)


@helper
def _nibble_mismatches(counts: Vector, a: Vector, b: Vector) -> Vector:
    return counts + count_nibbles(a ^ b)


def _metric(word: Any, step: Helper, **more: Any) -> Metric:
    return Metric(word, np.int32, np.float64, step, **more)


_PRODUCTS = dot_biased if HAS_VNNI else dot_shorts
_FACTOR = np.uint8 if HAS_VNNI else np.uint16
# Each comes with the dtype that its words hold the values in.
ON_BYTES = {
    "squares": (_metric(np.int32, _PRODUCTS, close=_squares_closer(np.float64, BIAS)), _FACTOR),
    "angles": (_metric(np.int32, _PRODUCTS, close=_close_angles), _FACTOR),
    "magnitudes": (_metric(np.int32, _magnitudes, close=_close_plain), np.uint8),
    "largest": (_metric(np.int32, _largest, close=_close_largest), np.uint8),
    "mismatches": (_metric(np.int32, _mismatches, close=_close_plain), np.uint8),
}
ON_GRID = Metric(
    *(np.int32, np.int32, np.float32, dot_bytes if HAS_VNNI else dot_into_shorts),
    close=_squares_closer(np.float32, GRID_CENTER),
    run=_GRID_RUN,
    carry=_add_shorts,
)
ON_BITS = Metric(np.int64, np.int64, np.float64, _bit_mismatches)
ON_NIBBLES = _metric(np.int32, _nibble_mismatches, run=255 // 4, carry=add_bytes)
# For deep tiles, which read bytes where they lie.
ON_RAW_BYTES = {
    "squares": _metric(np.uint8, _squares_at_once if HAS_VNNI else _squares_by_halves),
    "magnitudes": _metric(np.uint8, _magnitudes),
    "mismatches": _metric(np.uint8, _mismatches),
}
