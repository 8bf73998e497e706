"""Turning rows of values into rows of words, and checking the size of floats."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances.integers import BIAS, add_bytes, dot_biased
from fastetalon._kernels.distances.metrics import BYTE_TAGS, Helper
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.prefetch import prefetch

BYTES = cpu.VECTOR_BYTES
WORDS = cpu.lanes(np.int32)
DOUBLES = 2 * cpu.lanes(np.float64)
BYTES_AHEAD = 4096  # how far a pass over a table prefetches
_LOW_NIBBLES = 0x0F0F0F0F0F0F0F0F
_SMALLEST_NORMAL = float(np.finfo(np.float64).tiny)


class Gauge(NamedTuple):
    """How to find a *peak*, the largest magnitude among floats. A NaN counts as infinite.

    `watch(tops, values)` raises each lane of `tops`, `peak_of(tops, peak)` raises `peak` to them,
    and `find(table, start, stop, peak)` does both for some rows. Integers leave `peak` as it is.
    """

    watch: Helper
    peak_of: Helper
    find: Helper


@cache
def gauge(word: Any) -> Gauge:
    """Return the gauge for one kind of word."""
    if not issubclass(word, np.floating):
        return Gauge(
            helper(lambda tops, values: tops),
            helper(lambda tops, peak: peak),
            helper(lambda table, start, stop, peak: peak),
        )
    lanes, integer = 2 * cpu.lanes(word), np.int32 if word is np.float32 else np.int64
    infinity = int(np.array(np.inf, word).view(integer))

    @helper
    def watch(tops: Vector, values: Vector) -> Vector:
        """Compare the bits, which sort as the magnitudes do, with NaN last."""
        bits = simd.reinterpret(simd.absolute(values), integer)
        return simd.reinterpret(simd.maximum(simd.reinterpret(tops, integer), bits), word)

    @helper
    def peak_of(tops: Vector, peak: float) -> float:
        top = simd.largest(simd.reinterpret(tops, integer))
        found = simd.lane(simd.reinterpret(simd.splat(integer(min(top, infinity)), 1), word), 0)
        return found if found > peak else peak

    @helper
    def find(table: NDArray[Any], start: int, stop: int, peak: float) -> float:
        at, end = start * table.shape[1], stop * table.shape[1]
        tops = simd.zeros(word, lanes)
        while at + lanes < end:
            tops = watch(tops, simd.load(table, at, lanes))
            at += lanes
        return peak_of(watch(tops, simd.load_first(table, at, lanes, end - at)), peak)

    return Gauge(watch, peak_of, find)


@cache
def peak_kernel(dtype: Any) -> Helper:
    """Make the kernel that returns the peak of a table of floats."""
    find = gauge(dtype.type).find

    @kernel
    def find_peak(table: NDArray[Any]) -> Any:
        return find(table, 0, len(table), 0.0)

    return find_peak


@helper
def _store_bits(values: Vector, words: NDArray[Any], row: int, group: int) -> None:
    bits = simd.bits(values != 0)
    if words.itemsize == 8:
        words[row, group] = bits
    else:
        nibbles = simd.concat(simd.splat(bits, 1), simd.splat(bits >> 4, 1)) & _LOW_NIBBLES
        simd.store(
            words, (row, 4 * group), simd.convert(simd.reinterpret(nibbles, np.int32), words.dtype)
        )


@kernel
def encode_bits(table: NDArray[np.uint8], words: NDArray[Any]) -> None:
    """Set a bit for each value that is not zero: 64 to an int64, or four to an int32's byte."""
    groups, rest = divmod(table.shape[1], 64)
    for row in range(len(table)):
        for group in range(groups):
            prefetch(table, row * table.shape[1] + 64 * group + BYTES_AHEAD)
            _store_bits(simd.load(table, (row, 64 * group), 64), words, row, group)
        if rest:
            _store_bits(simd.load_first(table, (row, 64 * groups), 64, rest), words, row, groups)


@helper
def tally(tags: Any, values: Vector) -> Any:
    """Return a row's tags, with a register of its bytes taken in."""
    packed = simd.reinterpret(values, np.int32)
    return dot_biased(tags[0], packed, packed), add_bytes(tags[1], packed)


@helper
def append_values(values: Vector, words: NDArray[np.int32], row: int, at: int) -> None:
    """Store bytes or shorts from word `at` of a row on, as far as its tags."""
    packed = simd.reinterpret(values, np.int32)
    simd.store_first(words, (row, at), packed, words.shape[1] - BYTE_TAGS - at)


@helper
def append_tags(tags: Any, words: NDArray[np.int32], row: int) -> None:
    """End a row of bytes with the sum of its squares and its sum."""
    words[row, -2] = simd.total(tags[0] + tags[1] * BIAS)
    words[row, -1] = simd.total(tags[1])


@cache
def bytes_kernel(stored: Any) -> Helper:
    """Make the kernel that packs bytes into words as the dtype `stored`, and tags each row."""
    per_word = 4 // np.dtype(stored).itemsize

    @kernel
    def encode_bytes(table: NDArray[np.uint8], words: NDArray[np.int32]) -> None:
        depth = table.shape[1]
        for row in range(len(table)):
            tags = simd.zeros(np.int32, WORDS), simd.zeros(np.int32, WORDS)
            for at in range(0, depth, BYTES):
                prefetch(table, row * depth + at + BYTES_AHEAD)
                values = simd.load_first(table, (row, at), BYTES, depth - at)
                append_values(simd.convert(values, stored), words, row, at // per_word)
                tags = tally(tags, values)
            append_tags(tags, words, row)

    return encode_bytes


@helper
def _doubles(table: NDArray[Any], row: int, at: int) -> Vector:
    return simd.convert(simd.load_first(table, (row, at), DOUBLES, table.shape[1] - at), np.float64)


@kernel
def encode_directions(table: NDArray[Any], words: NDArray[Any]) -> bool:
    """Scale each row to unit length; return False on meeting one that is zero or not finite."""
    depth = table.shape[1]
    for row in range(len(table)):
        top = simd.zeros(np.float64, DOUBLES)
        for at in range(0, depth, DOUBLES):
            top = simd.maximum(top, simd.absolute(_doubles(table, row, at)))
        # Scaled first, so that no square overflows or vanishes.
        shrink = 1.0 / max(simd.largest(top), _SMALLEST_NORMAL)
        squares = simd.zeros(np.float64, DOUBLES)
        for at in range(0, depth, DOUBLES):
            values = _doubles(table, row, at) * shrink
            squares = simd.fma(values, values, squares)
        length = np.sqrt(simd.total(squares))
        if not length > 0:
            return False
        for at in range(0, depth, DOUBLES):
            values = _doubles(table, row, at) * shrink * (1.0 / length)
            simd.store_first(words, (row, at), simd.convert(values, words.dtype), depth - at)
    return True
