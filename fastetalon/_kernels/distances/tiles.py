"""Register tiles: the scores of a few items against four rows, or of more against one.

Shallow tables are *packed*: a panel holds its items transposed, and each lane sums one pair from
first word to last. *Deep* tables are read where they lie: each item takes a register,
whose lanes sum every so-manyth word and are merged at the end.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances.metrics import BYTE_TAGS, Helper, Metric
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.loops import keep_rolled
from fastetalon._runtime.simd.prefetch import prefetch
from fastetalon._runtime.simd.transpose import copy_transposed

TILE_LINES = 4
TILE_REGISTERS = cpu.REGISTERS // (2 * TILE_LINES)  # for each line: half of them all hold sums


class Place(NamedTuple):
    """Where a tile's items are: from row `first` of `table`, and packed from `panels[at]` on."""

    table: NDArray[Any]
    first: int
    panels: NDArray[Any]
    at: int


class Layout(NamedTuple):
    """How a tile of `width` items reads `stride` words a step, and turns its sums into scores.

    `narrow` reads only the first half of the items, for a last tile that has no more.
    """

    width: int
    stride: int
    read_items: Helper
    read_row: Helper
    close: Helper
    pack: Helper
    narrow: Any = None


@cache
def packed_layout(metric: Metric, registers: int = TILE_REGISTERS) -> Layout:
    """Return the layout with an item in each lane."""
    lanes, score, close_bytes = cpu.lanes(metric.word), metric.score, metric.close
    width, pitch = registers * lanes, TILE_REGISTERS * lanes
    line = 64 // np.dtype(metric.word).itemsize
    total = np.int32 if metric.accumulator is np.int64 else score  # AVX2 cannot convert an int64

    @helper
    def read_items(place: Place, word: int, count: int) -> Vector:
        return simd.load(place.panels, place.at + word * pitch, width)

    @helper
    def read_row(rows: NDArray[Any], row: int, word: int, count: int) -> Vector:
        return simd.splat(simd.item(rows, (row, word)), width)

    @helper
    def close(sums: Vector, rows: NDArray[Any], place: Place, row: int) -> Vector:
        return simd.convert(simd.convert(sums, total), score)

    @helper
    def close_tagged(sums: Vector, rows: NDArray[Any], place: Place, row: int) -> Vector:
        tag = rows.shape[1] - BYTE_TAGS
        squares, totals = read_items(place, tag, 1), read_items(place, tag + 1, 1)
        return close_bytes(sums, squares, totals, read_row(rows, row, tag, 1))  # type: ignore[misc]

    @helper
    def pack(place: Place) -> None:
        table, first, panels, at = place
        for lane in range(0, width, lanes):  # spare lanes too: stray denormals would slow all
            for word in range(0, table.shape[1], lanes):
                ahead = (first + width + lane) * table.shape[1] + word * lanes
                for at_line in range(0, lanes * lanes, line):
                    prefetch(table, ahead + at_line)
                copy_transposed(table, first + lane, word, panels, at + word * width + lane, width)

    narrow = packed_layout(metric, registers // 2) if width == pitch else None
    return Layout(
        width, 1, read_items, read_row, close_tagged if close_bytes else close, pack, narrow
    )


def _side_by_side(read: Helper, count: int) -> Helper:
    """Make a reader of `count` items from a reader of one."""
    if count == 1:
        return read
    half = count // 2
    read_half = _side_by_side(read, half)

    @helper
    def read_both(table: NDArray[Any], row: int, step: int, word: int, count: int) -> Vector:
        first = read_half(table, row, step, word, count)
        return simd.concat(first, read_half(table, row + half * step, step, word, count))

    return read_both


def _merger(merge: Helper, lanes: int, width: int) -> Helper:
    """Make a function that merges neighbouring lanes, from `lanes` down to `width`."""
    evens, odds = (simd.shuffler(tuple(range(first, lanes, 2))) for first in (0, 1))

    @helper
    def halve(sums: Vector) -> Vector:
        return merge(evens(sums, sums), odds(sums, sums))

    if lanes == 2 * width:
        return halve
    merge_rest = _merger(merge, lanes // 2, width)

    @helper
    def merge_all(sums: Vector) -> Vector:
        return merge_rest(halve(sums))

    return merge_all


@helper
def _pack_nothing(place: Place) -> None:
    pass


@cache
def deep_layout(metric: Metric, width: int = TILE_REGISTERS) -> Layout:
    """Return the layout with an item in each of `width` registers, which changes no sum."""
    lanes, score = cpu.lanes(metric.word), metric.score
    operand = np.int32 if metric.word is np.uint8 else metric.word

    @helper
    def read_one(table: NDArray[Any], row: int, step: int, word: int, count: int) -> Vector:
        words = simd.load_first(table, (min(row, len(table) - 1), word), lanes, count)
        return simd.reinterpret(words, operand)

    read = _side_by_side(read_one, width)
    merge = _merger(metric.merge, width * cpu.lanes(operand), width)

    @helper
    def read_items(place: Place, word: int, count: int) -> Vector:
        return read(place.table, place.first, 1, word, count)

    @helper
    def read_row(rows: NDArray[Any], row: int, word: int, count: int) -> Vector:
        return read(rows, row, 0, word, count)

    @helper
    def close(sums: Vector, rows: NDArray[Any], place: Place, row: int) -> Vector:
        return simd.convert(simd.absolute(merge(sums)), score)

    narrow = deep_layout(metric, width // 2) if width == TILE_REGISTERS else None
    return Layout(width, lanes, read_items, read_row, close, _pack_nothing, narrow)


@helper
def downward(place: Place, row: int, line: int) -> tuple[Place, int]:
    """Locate the lines of a tile of one panel and several rows."""
    return place, row + line


@cache
def sideways(width: int) -> Helper:
    """Make what locates the lines of a tile of several panels and one row."""

    @helper
    def locate(place: Place, row: int, line: int) -> tuple[Place, int]:
        table, first, panels, at = place
        return Place(table, first + line * width, panels, at + line * width * table.shape[1]), row

    return locate


@cache
def tile(metric: Metric, layout: Layout, pitch: int = 0, locate: Helper = downward) -> Helper:
    """Make `fill(place, rows, row, scores)`, for TILE_LINES that lie `pitch` apart, or else one.

    A *line* is the scores of the panel and the row that `locate(place, row, line)` returns.
    """
    width, stride, read_items, read_row, close, _, _ = layout
    step, accumulator, lanes = metric.step, metric.accumulator, width
    if stride > 1:
        lanes *= cpu.lanes(accumulator)
    tags, run, carry = metric.tags, metric.run, metric.carry
    is_single = pitch == 0

    @helper
    def advance_line(sums: Vector, line: Any, rows: NDArray[Any], at: int, count: int) -> Vector:
        return step(sums, read_items(line[0], at, count), read_row(rows, line[1], at, count))

    @helper
    def advance(sums: Any, place: Place, rows: NDArray[Any], row: int, at: int, count: int) -> Any:
        first = advance_line(sums[0], locate(place, row, 0), rows, at, count)
        if is_single:
            return first, first, first, first
        return (
            first,
            advance_line(sums[1], locate(place, row, 1), rows, at, count),
            advance_line(sums[2], locate(place, row, 2), rows, at, count),
            advance_line(sums[3], locate(place, row, 3), rows, at, count),
        )

    @helper
    def sum_words(place: Place, rows: NDArray[Any], row: int, at: int, count: int) -> Any:
        zero = simd.zeros(accumulator, lanes)
        sums, done = (zero, zero, zero, zero), 0
        while done + stride <= count:
            sums = advance(sums, place, rows, row, at + done, stride)
            done += stride
            if stride > 1:
                keep_rolled()
        if stride > 1 and done < count:
            sums = advance(sums, place, rows, row, at + done, count - done)
        return sums

    @helper
    def carry_all(sums: Any, more: Any) -> Any:
        a, b, c, d = sums
        return carry(a, more[0]), carry(b, more[1]), carry(c, more[2]), carry(d, more[3])

    @helper
    def sum_runs(place: Place, rows: NDArray[Any], row: int, at: int, count: int) -> Any:
        sums = sum_words(place, rows, row, at, 0)
        while at + run <= count:
            sums = carry_all(sums, sum_words(place, rows, row, at, run))
            at += run
        if at < count:
            sums = carry_all(sums, sum_words(place, rows, row, at, count - at))
        return sums

    sum_all = sum_runs if run else sum_words

    @helper
    def fill(place: Place, rows: NDArray[Any], row: int, scores: NDArray[Any]) -> None:
        sums = sum_all(place, rows, row, 0, rows.shape[1] - tags)
        simd.store(scores, 0, close(sums[0], rows, *locate(place, row, 0)))
        if not is_single:
            simd.store(scores, pitch, close(sums[1], rows, *locate(place, row, 1)))
            simd.store(scores, 2 * pitch, close(sums[2], rows, *locate(place, row, 2)))
            simd.store(scores, 3 * pitch, close(sums[3], rows, *locate(place, row, 3)))

    return fill
