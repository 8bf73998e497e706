"""Exact nearest neighbours of floats, with most pairs ruled out in bytes.

Both tables are rounded to one grid of 256 levels, which moves a row x by some length e(x). By the
triangle inequality, |x - y| is at least the distance on the grid less e(x) and e(y). Only a pair
for which that bound does not exceed the k-th distance so far is computed in floats.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances import heaps
from fastetalon._kernels.distances.encodings import (
    BYTES,
    WORDS,
    append_bytes,
    append_tags,
    peak_finder,
)
from fastetalon._kernels.distances.metrics import Helper, Metric
from fastetalon._kernels.distances.reductions import distances_of, scores_of
from fastetalon._kernels.distances.tiles import Place, deep_layout, tile
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel

TOP_LEVEL = 255


@cache
def rounding_kernel(word: Any) -> Helper:
    """Make the kernel that encodes (table - origin) * scale as bytes, and returns the table's peak.

    `errors` receives, in grid steps, a bound on how far each row has moved.
    """
    find_peak, epsilon = peak_finder(word), float(np.finfo(word).eps)

    @kernel
    def round_to_grid(
        table: NDArray[Any],
        origin: NDArray[Any],
        scale: float,
        words: NDArray[np.int32],
        errors: NDArray[np.float64],
    ) -> float:
        depth, peak = table.shape[1], 0.0
        for row in range(len(table)):
            tags = simd.zeros(np.int32, WORDS), simd.zeros(np.int32, WORDS)
            squares = simd.zeros(word, BYTES)
            for at in range(0, depth, BYTES):
                values = simd.load_first(table, (row, at), BYTES, depth - at)
                exact = (values - simd.load_first(origin, at, BYTES, depth - at)) * scale
                levels = simd.floor(simd.minimum(simd.maximum(exact + 0.5, 0), TOP_LEVEL))
                squares = simd.fma(exact - levels, exact - levels, squares)
                rounded = simd.convert(simd.convert(levels, np.int32), np.uint8)
                tags = append_bytes(rounded, tags, words, row, at >> 2)
            append_tags(tags, words, row)
            # The second term covers the rounding of that sum, and the third that of `exact`.
            error = np.sqrt(np.float64(simd.total(squares)))
            errors[row] = error + epsilon * (error * depth + 2 * TOP_LEVEL * np.sqrt(depth))
            peak = find_peak(table, row, row + 1, peak)
        return peak

    return round_to_grid


@cache
def refining_kernel(metric: Metric) -> Helper:
    """Make the kernel that does the work of `reductions.smallest`, given squares on the grid.

    It returns the number of pairs that it had to compute. `seeds` and `seed_rows` are scratch.
    """
    score, fill = metric.score, tile(metric, deep_layout(metric, 1), 1)
    epsilon, tiny = float(np.finfo(score).eps), float(np.finfo(score).tiny)
    lanes = cpu.lanes(np.float64) * 4

    @helper
    def reach_of(distance: float, divisor: float, depth: int) -> float:
        """Return the longest true length that can round to `distance` or less."""
        square = simd.lane(scores_of(simd.splat(np.float64(distance), 1), divisor), 0)
        return np.sqrt(square * (1 + depth * epsilon) + depth * tiny)  # type: ignore[no-any-return]

    @helper
    def find_seeds(grid: NDArray[Any], row: int, seeds: NDArray[Any], rows: NDArray[Any]) -> None:
        """Find the k nearest on the grid, which make the bound tight from the start."""
        count = grid.shape[1]
        for first in range(0, count, lanes):
            squares = simd.load_first(grid, (row, first), lanes, count - first)
            hopeful = simd.bits(squares < simd.item(seeds, 0))
            while simd.lowest_bit(hopeful) < min(lanes, count - first):
                item = first + simd.lowest_bit(hopeful)
                heaps.offer(seeds, rows, 0, simd.item(grid, (row, item)), item)
                hopeful &= hopeful - 1

    @kernel
    def refine(
        items: NDArray[Any],
        item_errors: NDArray[np.float64],
        rows: NDArray[Any],
        row_errors: NDArray[np.float64],
        grid: NDArray[np.float64],
        scale: float,
        seeds: NDArray[np.float64],
        seed_rows: NDArray[np.int64],
        out: NDArray[Any],
        indices: NDArray[np.int64],
        offset: int,
        divisor: float,
    ) -> int:
        (count, depth), computed = items.shape, 0
        scores = simd.scratch(score, 1)

        def compute(row: int, item: int) -> float:
            fill(Place(items, item, items, 0), rows, row, scores)
            distance = simd.lane(distances_of(simd.load(scores, 0, 1), divisor), 0)
            heaps.offer(out, indices, row, distance, offset + item)
            grid[row, item] = np.nan  # so that no bound lets it in again
            return reach_of(out[row, 0], divisor, depth) * scale + row_errors[row]  # type: ignore[no-any-return]

        for row in range(len(rows)):
            heaps.begin(out, indices, row, offset > 0)
            reach = reach_of(out[row, 0], divisor, depth) * scale + row_errors[row]
            heaps.clear(seeds, seed_rows, 0, reach * reach)
            find_seeds(grid, row, seeds, seed_rows)
            for seed in range(seeds.shape[1]):
                if seed_rows[0, seed] >= 0:
                    reach = compute(row, seed_rows[0, seed])
                    computed += 1
            for first in range(0, count, lanes):
                bounds = simd.load_first(item_errors, first, lanes, count - first) + reach
                squares = simd.load_first(grid, (row, first), lanes, count - first)
                hopeful = simd.bits(squares <= bounds * bounds)
                while simd.lowest_bit(hopeful) < min(lanes, count - first):
                    reach = compute(row, first + simd.lowest_bit(hopeful))
                    computed += 1
                    hopeful &= hopeful - 1
            heaps.sort(out, indices, row)
        return computed

    return refine
