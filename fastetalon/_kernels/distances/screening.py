"""Exact nearest neighbours of floats, with most pairs ruled out in bytes.

Both tables are rounded to one grid of bytes, which moves a row x by some length e(x). By the
triangle inequality, |x - y| is at least the distance on the grid less e(x) and e(y). A query's
nearest rows on the grid are computed in floats first. After them, only the *close calls* are: the
rows whose bound does not exceed the k-th distance so far.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances import heaps, reductions
from fastetalon._kernels.distances.encodings import (
    BYTES,
    BYTES_AHEAD,
    WORDS,
    append_tags,
    append_values,
    gauge,
    tally,
)
from fastetalon._kernels.distances.integers import GRID_CENTER, ON_GRID
from fastetalon._kernels.distances.metrics import Helper, Metric
from fastetalon._kernels.distances.sweep import first_aligned, sweep_kernel
from fastetalon._kernels.distances.tiles import (
    TILE_LINES,
    Layout,
    Place,
    deep_layout,
    packed_layout,
    tile,
)
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.prefetch import prefetch

TOP_LEVEL = 2 * GRID_CENTER
SCAN = 64  # squares on the grid are read this many at a time
_TURNS, _NO_KEY = 64, 0x7F800000  # the bits of infinity
LONGEST_SLAB = SCAN * _TURNS
_MARGIN = 1 + 2**-20  # covers the rounding of those squares and of their bounds to float32


class Rounded(NamedTuple):
    """Rows of floats, their bytes on the grid, and how far that moved each, in grid steps."""

    rows: NDArray[Any]
    words: NDArray[np.int32]
    errors: NDArray[np.float32]


class Grid(NamedTuple):
    """Where the grid lies, and Y's bytes packed for a sweep."""

    origin: NDArray[Any]
    scale: float
    widest_error: float
    panels: NDArray[np.int32]
    chunk: int


class Scratch(NamedTuple):
    """One thread's room for a batch of queries, and for a queue of pairs to compute."""

    words: NDArray[np.int32]
    errors: NDArray[np.float32]
    squares: NDArray[np.float32]  # (queries, rows of Y), padded with NaN to a multiple of SCAN
    lowest: NDArray[np.float32]  # at most each query's smallest square
    pairs: NDArray[np.int64]
    gaps: NDArray[Any]  # padded with zeros to whole vectors
    zero: NDArray[Any]
    panel: NDArray[Any]


@cache
def rounding_kernel(word: Any) -> Helper:
    """Make the kernel that rounds (rows - origin) * scale to bytes, and returns the rows' peak.

    It stores each byte less `bias`, but tags the row as it was.
    """
    (watch, peak_of, _), epsilon = gauge(word), float(np.finfo(word).eps)
    line_values = 64 // np.dtype(word).itemsize

    @kernel
    def round_to_grid(table: Rounded, origin: NDArray[Any], scale: float, bias: int) -> Any:
        rows, words, errors = table
        depth, tops = rows.shape[1], simd.zeros(word, BYTES)
        for row in range(len(rows)):
            tags = simd.zeros(np.int32, WORDS), simd.zeros(np.int32, WORDS)
            squares = simd.zeros(word, BYTES)
            for at in range(0, depth, BYTES):
                for line in range(0, BYTES, line_values):
                    prefetch(rows, row * depth + at + line + BYTES_AHEAD // rows.itemsize)
                values = simd.load_first(rows, (row, at), BYTES, depth - at)
                tops = watch(tops, values)
                exact = (values - simd.load_first(origin, at, BYTES, depth - at)) * scale
                clipped = simd.minimum(simd.maximum(exact + 0.5, 0), TOP_LEVEL)
                levels = simd.convert(clipped, np.int32)
                moved = exact - simd.convert(levels, word)
                squares = simd.fma(moved, moved, squares)
                levels = simd.convert(levels, np.uint8)
                append_values(levels - bias, words, row, at >> 2)
                tags = tally(tags, levels)
            append_tags(tags, words, row)
            # The second term covers the rounding of that sum, and the third that of `exact`.
            error = np.sqrt(np.float64(simd.total(squares)))
            errors[row] = error + epsilon * (error * depth + 2 * TOP_LEVEL * np.sqrt(depth))
        return peak_of(tops, 0.0)

    return round_to_grid


@helper
def _lowest_keys(squares: NDArray[np.float32], row: int) -> Vector:
    """Return the bits of each lane's smallest square, with its turn in the scan as the last six."""
    keys = simd.splat(np.int32(_NO_KEY), SCAN)
    for turn in range(squares.shape[1] // SCAN):
        bits = simd.reinterpret(simd.load(squares, (row, turn * SCAN), SCAN), np.int32)
        keys = simd.minimum(keys, (bits & -_TURNS) | turn)
    return keys


@helper
def _list_seeds(keys: Vector, k: int, items: NDArray[np.int32]) -> int:
    """List the items of the k lowest keys, which are about the k nearest on the grid."""
    for count in range(k):
        key = simd.smallest(keys)
        if key == _NO_KEY:
            return count
        lane = simd.lowest_bit(simd.bits(keys == key))
        items[count] = (key & (_TURNS - 1)) * SCAN + lane
        keys = simd.select(simd.iota(np.int32, SCAN) == lane, _NO_KEY, keys)
    return k


@helper
def _list_close_calls(
    squares: NDArray[Any], row: int, errors: NDArray[Any], reach: float, items: NDArray[np.int32]
) -> int:
    """List the items that are within `reach` on the grid, give or take their errors."""
    count = 0
    for first in range(0, squares.shape[1], SCAN):
        bounds = simd.fma(simd.load(errors, first, SCAN), _MARGIN, reach * _MARGIN)
        close = simd.bits(simd.load(squares, (row, first), SCAN) <= bounds * bounds)
        # The first is listed without a branch, since nobody can predict where it will be.
        items[count] = first + simd.lowest_bit(close)
        count += close != 0
        close &= close - 1
        while close:
            items[count] = first + simd.lowest_bit(close)
            count += 1
            close &= close - 1
    return count


@helper
def _queued(place: Place, row: int, line: int) -> tuple[Place, int]:
    """Locate the lines of a tile in a queue of `place.at` pairs, which stands in for the panels."""
    Y, _, pairs, count = place
    at = min(line, count - 1)
    return Place(Y, pairs[at, 1], pairs, count), pairs[at, 0]


def queue_length(layout: Layout) -> int:
    """Return how many pairs are computed at a time."""
    return TILE_LINES if layout.stride > 1 else layout.width


def _pair_computer(metric: Metric, layout: Layout) -> Helper:
    """Make `compute(X, Y, scratch, count, found)`, which scores the first `count` queued pairs."""
    is_deep, pack = layout.stride > 1, layout.pack
    fill = tile(metric, deep_layout(metric, 1), 1, _queued) if is_deep else tile(metric, layout)

    @helper
    def in_place(X: NDArray[Any], Y: Any, scratch: Scratch, count: int, found: Any) -> None:
        fill(Place(Y, 0, scratch.pairs, count), X, 0, found)

    @helper
    def side_by_side(X: NDArray[Any], Y: Any, scratch: Scratch, count: int, found: Any) -> None:
        """Pack each pair's x - y, which is as far from zero as x from y, to the last bit."""
        whole, rest = X.shape[1] & -WORDS, X.shape[1] % WORDS
        for at in range(count):
            query, item = scratch.pairs[at, 0], scratch.pairs[at, 1]
            for word in range(0, whole, WORDS):
                x, y = simd.load(X, (query, word), WORDS), simd.load(Y, (item, word), WORDS)
                simd.store(scratch.gaps, (at, word), x - y)
            if rest:
                x = simd.load_first(X, (query, whole), WORDS, rest)
                y = simd.load_first(Y, (item, whole), WORDS, rest)
                simd.store(scratch.gaps, (at, whole), x - y)
        place = Place(scratch.gaps, 0, scratch.panel, first_aligned(scratch.panel))
        pack(place)
        fill(place, scratch.zero, 0, found)

    return in_place if is_deep else side_by_side


@cache
def screening_kernel(metric: Metric, layout: Layout) -> Helper:
    """Make the kernel that does the work of `reductions.smallest` for squares of floats.

    It returns how many queries it answered, and their peak. It stops, spoiling the outputs of the
    others, once the queries have had more than `patience` close calls each.
    """
    round_to_grid, width = rounding_kernel(metric.word), queue_length(layout)
    sweep_grid = sweep_kernel(ON_GRID, packed_layout(ON_GRID), reductions.store, False)
    score, compute = metric.score, _pair_computer(metric, layout)
    epsilon, tiny = float(np.finfo(score).eps), float(np.finfo(score).tiny)

    @helper
    def reach_of(distance: float, divisor: float, depth: int) -> Any:
        """Return the longest true length that can be computed as `distance` or less."""
        square = reductions.scores_of(np.float64(distance), divisor)
        return np.sqrt(square * (1 + (depth + 8) * epsilon) + depth * tiny)

    @helper
    def flush(X: NDArray[Any], Y: Rounded, scratch: Scratch, count: int, results: Any) -> None:
        out, indices, offset, divisor = results
        found = simd.scratch(score, width)
        simd.store(found, 0, simd.zeros(score, width))
        compute(X, Y.rows, scratch, count, found)
        simd.store(found, 0, reductions.distances_of(simd.load(found, 0, width), divisor))
        for at in range(count):
            query, item = scratch.pairs[at, 0], scratch.pairs[at, 1]
            heaps.offer(out, indices, query, found[at], offset + item)

    @helper
    def refine(
        X: NDArray[Any], Y: Rounded, grid: Grid, scratch: Scratch, results: Any, budget: float
    ) -> float:
        """Compute each query's seeds, then its close calls, while the `budget` of pairs lasts."""
        out, _, _, divisor = results
        squares, queued = scratch.squares, 0
        keys, items = simd.zeros(np.int32, SCAN), simd.scratch(np.int32, LONGEST_SLAB)
        for is_seeding in (True, False):
            for query in range(len(X)):
                reach = reach_of(out[query, 0], divisor, X.shape[1]) * grid.scale
                reach += scratch.errors[query]
                if is_seeding:
                    keys = _lowest_keys(squares, query)
                    lowest = simd.smallest(simd.reinterpret(keys & -_TURNS, np.float32))
                    scratch.lowest[query] = lowest
                if scratch.lowest[query] > ((reach + grid.widest_error) * _MARGIN) ** 2:
                    continue
                if is_seeding:
                    count = _list_seeds(keys, out.shape[1], items)
                else:
                    count = _list_close_calls(squares, query, Y.errors, reach, items)
                budget -= count
                if budget < 0:
                    return budget
                for at in range(count):
                    scratch.pairs[queued, 0], scratch.pairs[queued, 1] = query, items[at]
                    squares[query, items[at]] = np.nan  # so that no bound lets it in again
                    queued += 1
                    if queued == width:
                        flush(X, Y, scratch, queued, results)
                        queued = 0
            if queued:
                flush(X, Y, scratch, queued, results)
                queued = 0
        return budget

    @kernel
    def screen(
        X: NDArray[Any],
        Y: Rounded,
        grid: Grid,
        patience: float,
        scratch: Scratch,
        out: NDArray[Any],
        indices: NDArray[np.int64],
        offset: int,
        divisor: float,
    ) -> tuple[int, float]:
        origin, scale, _, panels, chunk = grid
        peak, budget, batch = 0.0, 0.0, len(scratch.words)
        for start in range(0, len(X), batch):
            stop = min(start + batch, len(X))
            queries = Rounded(X[start:stop], scratch.words[: stop - start], scratch.errors)
            peak = max(peak, round_to_grid(queries, origin, scale, GRID_CENTER))
            sweep_grid(Y.words, queries.words, panels, chunk, True, scratch.squares, origin, 0, 1.0)
            for query in range(start, stop):
                heaps.begin(out, indices, query, offset > 0)
            results = out[start:stop], indices[start:stop], offset, divisor
            budget += patience * batch
            budget = refine(queries.rows, Y, grid, scratch, results, budget)
            if budget < 0:
                return start, peak
            for query in range(start, stop):
                heaps.sort(out, indices, query)
        return len(X), peak

    return screen
