"""Turning rows of values into rows of words, and checking the size of floats."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances.metrics import BYTE_TAGS, EACH_BYTE, TOP_BITS, Helper
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.bytes import dot_bytes

BYTES = cpu.VECTOR_BYTES
WORDS = cpu.lanes(np.int32)
DOUBLES = 2 * cpu.lanes(np.float64)
_SMALLEST_NORMAL = float(np.finfo(np.float64).tiny)


@helper
def _no_peak(table: NDArray[Any], start: int, stop: int, peak: float) -> float:
    return peak


@cache
def peak_finder(word: Any) -> Helper:
    """Make `find(table, start, stop, peak)`, which raises `peak` to the rows' largest magnitude.

    A NaN counts as infinite. Integers need no check, and leave `peak` as it is.
    """
    if not issubclass(word, np.floating):
        return _no_peak
    lanes, integer = cpu.lanes(word), np.int32 if word is np.float32 else np.int64
    two = 2 * lanes
    infinity = int(np.array(np.inf, word).view(integer))

    @helper
    def magnitudes(x: Vector) -> Vector:
        """Return the bits, which sort as the magnitudes do, with NaN last."""
        return simd.reinterpret(simd.absolute(x), integer)

    @helper
    def find(table: NDArray[Any], start: int, stop: int, peak: float) -> float:
        at, end = start * table.shape[1], stop * table.shape[1]
        top = simd.zeros(integer, lanes)
        while at + two < end:
            pair = magnitudes(simd.load(table, at, two))
            top = simd.maximum(top, simd.maximum(simd.first_half(pair), simd.second_half(pair)))
            at += two
        while at < end:
            top = simd.maximum(top, magnitudes(simd.load_first(table, at, lanes, end - at)))
            at += lanes
        found = simd.largest(simd.reinterpret(simd.minimum(top, infinity), word))
        return found if found > peak else peak

    return find


@kernel
def encode_bits(table: NDArray[np.uint8], words: NDArray[np.int32]) -> None:
    """Pack each 32 values into a word, with a bit set for each that is not zero."""
    depth = table.shape[1]
    for row in range(len(table)):
        for word in range(depth // 64):
            bits = simd.bits(simd.load(table, (row, 64 * word), 64) != 0)
            simd.store(words, (row, 2 * word), simd.reinterpret(simd.splat(bits, 1), np.int32))
        for word in range(depth // 64 * 2, words.shape[1]):
            values = simd.load_first(table, (row, 32 * word), 32, depth - 32 * word)
            words[row, word] = simd.bits(values != 0)


@helper
def append_bytes(values: Vector, tags: Vector, words: NDArray[np.int32], row: int, at: int) -> Any:
    """Store a register of bytes from word `at` of a row on, and return the updated tags."""
    packed = simd.reinterpret(values, np.int32)
    simd.store_first(words, (row, at), packed, words.shape[1] - BYTE_TAGS - at)
    return dot_bytes(tags[0], packed, packed ^ TOP_BITS), dot_bytes(tags[1], packed, EACH_BYTE)


@helper
def append_tags(tags: Vector, words: NDArray[np.int32], row: int) -> None:
    """End a row of bytes with the sum of its squares and its sum."""
    words[row, -2] = simd.total(tags[0] + (tags[1] << 7))
    words[row, -1] = simd.total(tags[1])


@kernel
def encode_bytes(table: NDArray[np.uint8], words: NDArray[np.int32]) -> None:
    """Pack each four bytes into a word, and end each row with its tags."""
    depth = table.shape[1]
    for row in range(len(table)):
        tags = simd.zeros(np.int32, WORDS), simd.zeros(np.int32, WORDS)
        for at in range(0, depth, BYTES):
            values = simd.load_first(table, (row, at), BYTES, depth - at)
            tags = append_bytes(values, tags, words, row, at >> 2)
        append_tags(tags, words, row)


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
