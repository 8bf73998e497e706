"""The one loop nest: every row against every item, a cache-sized chunk of items at a time."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances.encodings import WORDS, gauge
from fastetalon._kernels.distances.metrics import Helper, Metric
from fastetalon._kernels.distances.reductions import LONGEST_RANKING, Job
from fastetalon._kernels.distances.tiles import TILE_ROWS, Layout, Place, tile
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel


@helper
def first_aligned(panels: NDArray[Any]) -> Any:
    """Return the index at which the first panel starts."""
    return (-np.int64(panels.ctypes.data) & (cpu.VECTOR_BYTES - 1)) // panels.itemsize


def new_panels(metric: Metric, layout: Layout, items: int, depth: int) -> NDArray[Any]:
    """Return room to pack `items` rows of `depth` words, with slack for alignment and overhang."""
    width = layout.width
    size = 0 if layout.stride > 1 else width * (-(-items // width) * depth + WORDS)
    return np.empty(size, metric.word)


@cache
def pack_kernel(metric: Metric, layout: Layout) -> Helper:
    """Make `pack_all(items, panels)`, which spares later sweeps the packing and the peak."""
    width, pack, find_peak = layout.width, layout.pack, gauge(metric.word).find

    @kernel
    def pack_all(items: NDArray[Any], panels: NDArray[Any]) -> float:
        peak = 0.0
        for first in range(0, len(items), width):
            peak = find_peak(items, first, min(first + width, len(items)), peak)
            at = first_aligned(panels) + first * items.shape[1]
            pack(Place(items, first, first + width, panels, at))
        return peak

    return pack_all


@cache
def sweep_kernel(metric: Metric, layout: Layout, reduction: Helper, across: bool) -> Helper:
    """Make the kernel that feeds all scores of two tables of words to a reduction.

    It works on `chunk` items at a time, a whole number of panels; if `is_packed`, `panels` holds
    all the items already. It returns the largest magnitude among the floats that it had to check,
    which are read just before use, while the cache still has them.
    """
    score, width, pack = metric.score, layout.width, layout.pack
    take, begin, end = reduction(score, width, across)
    fill_one, fill_many = tile(metric, layout, 1), tile(metric, layout, TILE_ROWS)
    fill_narrow = tile(metric, layout.narrow, TILE_ROWS)
    _, peak_of, find_peak = gauge(metric.word)
    checked_rows = TILE_ROWS if layout.stride > 1 else 8 * TILE_ROWS
    tile_size, ranking_size = TILE_ROWS * width, (LONGEST_RANKING + 1) * width

    @kernel
    def sweep(
        items: NDArray[Any],
        rows: NDArray[Any],
        panels: NDArray[Any],
        chunk: int,
        is_packed: bool,
        out: NDArray[Any],
        extra: NDArray[Any],
        offset: int,
        divisor: float,
    ) -> float:
        scores = simd.scratch(score, tile_size)
        simd.store(scores, 0, simd.zeros(score, tile_size))
        ranking = simd.scratch(score, ranking_size), simd.scratch(np.int32, ranking_size)
        job = Job(out, extra, offset, divisor, scores, *ranking)
        count, depth = items.shape
        peak, start = 0.0, 0
        while start < count:
            stop = min(start + chunk, count)
            origin = first_aligned(panels)
            if not is_packed:
                origin -= start * depth
                if len(rows) % TILE_ROWS == 0:  # otherwise `fill_one` watches them
                    peak = find_peak(items, start, stop, peak)
                for first in range(start, stop, width):
                    pack(Place(items, first, first + width, panels, origin + first * depth))
            begin(job, start, stop, count)
            row = 0
            while row < len(rows):
                if start == 0 and row & (checked_rows - 1) == 0:
                    peak = find_peak(rows, row, min(row + checked_rows, len(rows)), peak)
                height = TILE_ROWS if row + TILE_ROWS <= len(rows) else 1
                first = start
                while first < stop:
                    place = Place(items, first, first + width, panels, origin + first * depth)
                    used = min(width, stop - first)
                    if height == 1:
                        peak = peak_of(fill_one(place, rows, row, scores), peak)
                        take(job, 0, row, first, used)
                    else:
                        if 2 * used <= width:
                            fill_narrow(place, rows, row, scores)
                        else:
                            fill_many(place, rows, row, scores)
                        for line in range(TILE_ROWS):
                            take(job, line * width, row + line, first, used)
                    first += width
                row += height
            end(job, start, stop, count)
            start = stop
        return peak

    return sweep
