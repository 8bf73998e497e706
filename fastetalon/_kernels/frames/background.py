"""The background's level at a lattice of knots, and each pixel's contrast with it.

A polarity is 1 for bright objects, -1 for dark ones and 0 for either.
"""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames.planes import (
    LANES,
    Planes,
    across,
    clear,
    quantile,
    rows_around,
    widened,
    width_of,
)
from fastetalon._kernels.frames.runs import AREA, FIRST, NEXT, PIECE, ROW, START, STOP, Table
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector

# (rows, columns, 4): up to three channels, and a weight that divides them.
Knots = NDArray[np.float32]
WEIGHT = 3

_FRACTION_BITS = 4  # those of a sum over 3 x 3 pixels weighted 1, 2, 1
_MAX_ROUNDS = 32
_LEAST_SHEET, _LEAST_TABLE = 0.15, 0.12  # shares of the picture and of its border


@kernel
def border_level(planes: Planes, share: float, knots: Knots) -> None:
    """Set every knot to a quantile of the outermost pixels."""
    channels, height, _ = planes.shape
    width = width_of(planes)
    histogram = simd.scratch(np.int32, 256)
    level = simd.scratch(np.float32, 4)
    simd.store(level, 0, simd.splat(np.float32(1), 4))
    for channel in range(channels):
        clear(histogram)
        for y in range(height):
            histogram[planes[channel, y, 1]] += 1
            histogram[planes[channel, y, width]] += 1
        for x in range(width):
            histogram[planes[channel, 0, x + 1]] += 1
            histogram[planes[channel, height - 1, x + 1]] += 1
        level[channel] = np.int64(quantile(histogram, 2 * (width + height), share) + 0.5)
    for at in range(0, knots.size, 4):
        simd.store(knots, at, simd.load(level, 0, 4))


@kernel
def rate_patches(
    grid: Planes, runs: Table, patches: Table, rim: int, out: NDArray[np.float64]
) -> int:
    """Add up, for each patch, its share of the border `rim` cells deep, and its brightness.

    Return the brightest large patch if it could be a sheet on a table, or else -1.
    """
    channels, height, _ = grid.shape
    width = width_of(grid)
    border = height * width - max(height - 2 * rim, 0) * max(width - 2 * rim, 0)
    for run in range(len(runs)):
        y, start, stop = runs[run, ROW], runs[run, START], runs[run, STOP]
        inner = max(min(stop, width - rim) - max(start, rim), 0) * (rim <= y < height - rim)
        out[0, runs[run, PIECE]] += (stop - start - inner) / border
        out[1, runs[run, PIECE]] += (stop - start) * grid[channels // 2, y, (start + stop + 1) // 2]
    sheet, brightest = -1, 0.0
    for patch in range(len(patches)):
        area = patches[patch, AREA]
        if area > _LEAST_SHEET * height * width and out[1, patch] > brightest * area:
            sheet, brightest = patch, out[1, patch] / area
    return sheet if sheet >= 0 and out[0, sheet] < 1 - _LEAST_TABLE else -1


@helper
def _add_patch(grid: Planes, runs: Table, run: int, shift: int, sums: Knots) -> None:
    while run >= 0:
        y, start, stop = runs[run, ROW], np.int64(runs[run, START]), runs[run, STOP]
        while start < stop:
            column = start >> shift
            count = min(stop, (column + 1) << shift, start + 8) - start
            wanted = simd.iota(np.int16, 8) < count
            for channel in range(len(grid)):
                cells = simd.convert(simd.load(grid, (channel, y, start + 1), 8), np.int16)
                sums[y >> shift, column, channel] += simd.total(simd.select(wanted, cells, 0))
            sums[y >> shift, column, WEIGHT] += count
            start += count
        run = runs[run, NEXT]


@helper
def _mean(knots: Knots, at: int) -> Vector:
    knot = simd.load(knots, 4 * at, 4)
    return knot / simd.lane(knot, WEIGHT)


@helper
def _carry(known: Knots, first: int, step: int, count: int, knots: Knots) -> None:
    """Give the unknown knots of a line the last known level, weighted by its nearness."""
    last = -1
    for index in range(count):
        at = first + index * step
        if simd.item(known, 4 * at + WEIGHT) > 0:
            last = index
        elif last >= 0:
            share = _mean(known, first + last * step) / (index - last)
            simd.store(knots, 4 * at, simd.load(knots, 4 * at, 4) + share)


@helper
def _interpolate(sums: Knots, spare: Knots, knots: Knots) -> None:
    """Fill the knots that have no samples along rows and columns; twice reaches them all."""
    rows, columns, _ = knots.shape
    for known, filled in ((sums, spare), (spare, knots)):
        for at in range(0, knots.size, 4):
            simd.store(filled, at, simd.load(known, at, 4))
        for line in range(2 * (rows + columns)):
            index = line >> 1
            first, step, count = index * columns, 1, columns
            if index >= rows:
                first, step, count = index - rows, columns, rows
            if line & 1:
                first, step = first + (count - 1) * step, -step
            _carry(known, first, step, count, filled)
    for at in range(rows * columns):
        simd.store(knots, 4 * at, _mean(knots, at))


@helper
def _agrees(grid: Planes, runs: Table, run: int, shift: int, knots: Knots, limit: float) -> bool:
    """Tell whether a fair part of a patch lies within `limit` of the background."""
    balance = 0
    while run >= 0:
        y = runs[run, ROW]
        for x in range(runs[run, START], runs[run, STOP], 8):
            error = 0.0
            for channel in range(len(grid)):
                level = knots[y >> shift, x >> shift, channel]
                error = max(error, abs(grid[channel, y, x + 1] - level))
            balance += 7 if error <= limit else -1
        run = runs[run, NEXT]
    return balance > 0


@kernel
def grow_background(
    grid: Planes,
    runs: Table,
    patches: Table,
    limits: NDArray[np.float64],
    shift: int,
    work: NDArray[np.float32],
    taken: NDArray[np.bool_],
) -> None:
    """Take in the patches that agree with the knots `work[0]`, refit those, and repeat.

    A knot stands for 2**shift cells each way. `work[1:]` and `taken` must be zero.
    """
    knots, sums, spare = work[0], work[1], work[2]
    for _ in range(_MAX_ROUNDS):
        gained = 0
        for patch in range(len(patches)):
            first = patches[patch, FIRST]
            if taken[patch] or limits[patch] < 0:
                continue
            if limits[patch] > 255 or _agrees(grid, runs, first, shift, knots, limits[patch]):
                taken[patch] = True
                gained += patches[patch, AREA]
                _add_patch(grid, runs, first, shift, sums)
        if not gained:
            return
        _interpolate(sums, spare, knots)


@helper
def _between(position: int, shift: int, count: int) -> tuple[int, int, np.float32]:
    """Return the two knots for a pixel and the second's weight; past the ends, extrapolate."""
    offset = 2 * position + 1 - (1 << shift)
    first = max(min(offset >> (shift + 1), count - 2), 0)
    weight = np.float32((offset - (first << (shift + 1))) / (2 << shift))
    return first, min(first + 1, count - 1), weight


@helper
def _spread_row(knots: Knots, row: int, shift: int, lines: NDArray[np.float32]) -> None:
    """Interpolate a row of knots to every pixel, in fixed point. Rows take the lines in turn."""
    ramp = simd.iota(np.float32, 4) / (1 << shift)
    for x in range(0, lines.shape[2] - 3, 4):
        left, right, weight = _between(x, shift, knots.shape[1])
        for channel in range(lines.shape[1]):
            a, b = knots[row, left, channel], knots[row, right, channel]
            levels = ((ramp + weight) * (b - a) + a) * (1 << _FRACTION_BITS) + 0.5
            simd.store(lines, (row & 1, channel, x), levels)


@helper
def _signed(difference: Vector, polarity: int) -> Vector:
    return difference * polarity if polarity else simd.absolute(difference)


@helper
def _store_level(out: Planes, index: tuple[int, int, int], fixed: Vector) -> None:
    level = simd.minimum((fixed + (1 << _FRACTION_BITS - 1)) >> _FRACTION_BITS, 255)
    simd.store(out, index, simd.convert(level, np.uint8))


@kernel
def contrast(
    planes: Planes,
    knots: Knots,
    shift: int,
    polarity: int,
    lines: NDArray[np.float32],
    out: Planes,
    start: int,
    stop: int,
) -> None:
    """Write the largest difference from the background in any channel: smoothed, and as it is.

    A knot stands for 2**shift pixels each way, 8 or more. `lines` is (2, channels, padded width).
    """
    held = -1
    for y in range(start, stop):
        upper, lower, weight = _between(y, shift, len(knots))
        if upper != held:
            for row in range(upper if held < 0 else lower, lower + 1):
                _spread_row(knots, row, shift, lines)
            held = upper
        for x in range(0, width_of(planes), LANES):
            smooth = sharp = simd.zeros(np.int16, LANES)
            for channel in range(len(planes)):
                a = simd.load(lines, (upper & 1, channel, x), LANES)
                b = simd.load(lines, (lower & 1, channel, x), LANES)
                level = simd.convert(simd.convert(simd.fma(b - a, weight, a), np.int32), np.int16)
                above, here, below = rows_around(planes, channel, y)
                blurred = across(planes, above + x) + across(planes, below + x)
                blurred += across(planes, here + x) << 1
                pixel = widened(planes, here + x) << _FRACTION_BITS
                smooth = simd.maximum(smooth, _signed(blurred - level, polarity))
                sharp = simd.maximum(sharp, _signed(pixel - level, polarity))
            _store_level(out, (0, y, x + 1), smooth)
            _store_level(out, (1, y, x + 1), sharp)


@kernel
def clutter(plane: Planes, runs: Table, taken: NDArray[np.bool_], shift: int) -> float:
    """Return the 90th percentile of `plane` on the patches taken, whose cells are 2**shift wide."""
    histogram = simd.scratch(np.int32, 256)
    clear(histogram)
    count = 0
    stride = 1 + (plane.size >> 2 * shift + 11)
    x = 0
    for run in range(len(runs)):
        if taken[runs[run, PIECE]]:
            x += runs[run, START]
            while x < runs[run, STOP]:
                histogram[plane[0, runs[run, ROW] << shift, (x << shift) + 1]] += 1
                count += 1
                x += stride
            x -= runs[run, STOP]
    return quantile(histogram, count, 0.9)
