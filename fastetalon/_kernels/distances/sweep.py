"""The one loop nest: every row against every item, a cache-sized chunk of items at a time."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances.encodings import WORDS, gauge
from fastetalon._kernels.distances.metrics import Helper, Metric
from fastetalon._kernels.distances.reductions import LONGEST_RANKING, Job
from fastetalon._kernels.distances.tiles import TILE_LINES, Layout, Place, sideways, tile
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel

_TINY, _HUGE = 1e-20, 1e30  # scores far from where float32 underflows or overflows


@helper
def first_aligned(panels: NDArray[Any]) -> Any:
    """Return the index at which the first panel starts."""
    return (-np.int64(panels.ctypes.data) & (cpu.VECTOR_BYTES - 1)) // panels.itemsize


def panels_size(layout: Layout, items: int, depth: int) -> int:
    """Return the words that `items` packed rows take, with slack for alignment and overhang."""
    width = layout.width
    return 0 if layout.stride > 1 else width * (-(-items // width) * depth + WORDS)


def new_panels(metric: Metric, layout: Layout, items: int, depth: int) -> NDArray[Any]:
    """Return room to pack `items` rows of `depth` words."""
    return np.empty(panels_size(layout, items, depth), metric.word)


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
            pack(Place(items, first, panels, at))
        return peak

    return pack_all


@cache
def sweep_kernel(metric: Metric, layout: Layout, reduction: Helper, across: bool) -> Helper:
    """Make the kernel that feeds all scores of two tables of words to a reduction.

    It works on `chunk` items at a time, a whole number of panels; if `is_packed`, `panels` holds
    all the items already, and their peak is known. It returns the peak of the rest.
    """
    score, width, pack = metric.score, layout.width, layout.pack
    take, begin, end, take_tile = reduction(score, width, across)
    fill_one, fill_tall = tile(metric, layout), tile(metric, layout, width)
    fill_narrow = tile(metric, layout.narrow, width)
    fill_broad = fill_one if across else tile(metric, layout, width, sideways(width))
    find_peak, is_telling = gauge(metric.word).find, metric.is_telling
    tile_size, ranking_size = TILE_LINES * width, (LONGEST_RANKING + 1) * width

    @helper
    def check(job: Job, table: NDArray[Any], start: int, stop: int, peak: float) -> float:
        """Raise `peak` for a table's rows in the latest tile, or to 1 if they are plainly safe.

        All are, if the first row is, and all scores with the first row or item are ordinary.
        """
        if is_telling and _TINY < simd.total(simd.load(job.scores, 0, tile_size)) < _HUGE:
            return max(peak, 1.0)
        return find_peak(table, start, stop, peak)  # type: ignore[no-any-return]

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
        peak: float = find_peak(rows, 0, 1, 0.0)
        start = 0
        while start < count:
            stop = min(start + chunk, count)
            origin = first_aligned(panels)
            if not is_packed:
                origin -= start * depth
                for first in range(start, stop, width):
                    pack(Place(items, first, panels, origin + first * depth))
            begin(job, start, stop, count)
            row = 0
            while row < len(rows):
                height = TILE_LINES if row + TILE_LINES <= len(rows) else 1
                first = start
                while first < stop:
                    place = Place(items, first, panels, origin + first * depth)
                    used = min(width, stop - first)
                    if height > 1:
                        if 2 * used <= width:
                            fill_narrow(place, rows, row, scores)
                        else:
                            fill_tall(place, rows, row, scores)
                    elif not across and first + tile_size <= stop:
                        fill_broad(place, rows, row, scores)
                        used = tile_size
                    else:
                        fill_one(place, rows, row, scores)
                    if first == 0:
                        peak = check(job, rows, row, row + height, peak)
                    if row == 0 and not is_packed:
                        peak = check(job, items, first, first + used, peak)
                    if height == 1:
                        for at in range(0, used, width):
                            take(job, at, row, first + at, min(used, width))
                    elif not take_tile(job, row):
                        for line in range(TILE_LINES):
                            take(job, line * width, row + line, first, used)
                    first += used
                row += height
            end(job, start, stop, count)
            start = stop
        return peak

    return sweep
