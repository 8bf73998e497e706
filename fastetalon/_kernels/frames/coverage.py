"""From contrast to coverage, object by object, and from coverage to crops."""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames.planes import LANES, Planes, clear, quantile, width_of
from fastetalon._kernels.frames.runs import (
    AREA,
    BOTTOM,
    FIRST,
    LEFT,
    NEXT,
    PIECE,
    RIGHT,
    ROW,
    START,
    STOP,
    TOP,
    Table,
)
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector

# Coverage above this is an object's own. A stroke that falls between two pixels gives each 127.
SOLID = 110
FRINGE = 2  # how far an object's grey edge may reach beyond that
SPILL = LANES  # spare bytes that crops need at their end

# The columns of a table of tones: an object's contrast, the levels between which its coverage
# rises, the plane that they refer to, and the steepest step on it.
LEVEL, LOW, HIGH, SOURCE, EDGE = range(5)
TONE_COLUMNS = 5

_SAMPLES = 600


@helper
def _within(count: int) -> Vector:
    return simd.iota(np.int16, LANES) < min(count, LANES)


@helper
def _run_pixels(planes: Planes, plane: int, y: int, x: int, stop: int) -> Vector:
    return simd.select(_within(stop - x), simd.load(planes, (plane, y, x + 1), LANES), 0)


@helper
def _extremes(contrast: Planes, runs: Table, run: int) -> tuple[int, int]:
    """Return a piece's peak contrast, smoothed and as it is."""
    smooth = sharp = simd.zeros(np.uint8, LANES)
    while run >= 0:
        y, stop = runs[run, ROW], runs[run, STOP]
        for x in range(runs[run, START], stop, LANES):
            smooth = simd.maximum(smooth, _run_pixels(contrast, 0, y, x, stop))
            sharp = simd.maximum(sharp, _run_pixels(contrast, 1, y, x, stop))
        run = runs[run, NEXT]
    return simd.largest(smooth), simd.largest(sharp)


@kernel
def measure_tones(
    contrast: Planes, runs: Table, pieces: Table, noise: float, tones: NDArray[np.float64]
) -> None:
    """Put each piece's edge at half its contrast, or lower if parts of it are dimmer than that."""
    height, width = contrast.shape[1], width_of(contrast)
    histogram = simd.scratch(np.int32, 256)
    for piece in range(len(pieces)):
        peak, sharp_peak = _extremes(contrast, runs, pieces[piece, FIRST])
        source = 1 if peak > 14 * noise else 0
        floor = 0.2 * peak
        clear(histogram)
        inner = outer = edge = x = 0
        stride = 1 + pieces[piece, AREA] // _SAMPLES
        run = pieces[piece, FIRST]
        while run >= 0:
            y = runs[run, ROW]
            x += runs[run, START]
            while x < runs[run, STOP]:
                a = contrast[source, max(y - 2, 0), x + 1]
                b = contrast[source, min(y + 2, height - 1), x + 1]
                c = contrast[source, y, max(x - 2, 0) + 1]
                d = contrast[source, y, min(x + 2, width - 1) + 1]
                here = contrast[source, y, x + 1]
                least = min(a, b, c, d, here)
                edge = max(edge, np.int64(max(a, b, c, d, here)) - least)
                histogram[here] += least > floor
                inner += least > floor
                outer += here > floor
                x += stride
            x -= runs[run, STOP]
            run = runs[run, NEXT]
        spread = noise if source else 0.4 * noise
        level = dim = (sharp_peak if source else peak) - spread
        if inner * 8 > outer:
            level = np.int64(quantile(histogram, inner, 0.6) + 0.5)
            dim = np.int64(quantile(histogram, inner, 0.1) + 0.5)
        middle = min(0.5 * level, 0.65 * dim)
        reach = max(min(middle - 2 * spread, dim - middle), 0.3 * middle, 0.5)
        tones[piece, LEVEL], tones[piece, SOURCE], tones[piece, EDGE] = level, source, edge
        tones[piece, LOW], tones[piece, HIGH] = middle - reach, middle + reach


@kernel
def paint(
    contrast: Planes, runs: Table, tones: NDArray[np.float64], least: float, out: Planes
) -> None:
    """Write the coverage of the pieces whose level is `least` or more; `out` must be zero."""
    for run in range(len(runs)):
        y, stop, piece = runs[run, ROW], runs[run, STOP], runs[run, PIECE]
        if tones[piece, LEVEL] < least:
            continue
        source, low = np.int64(tones[piece, SOURCE]), tones[piece, LOW]
        gain = 255 / (tones[piece, HIGH] - low)
        for x in range(runs[run, START], stop, LANES):
            levels = simd.convert(_run_pixels(contrast, source, y, x, stop), np.float32)
            cover = simd.minimum(simd.maximum((levels - low) * gain + 0.5, 0), 255)
            # The zeros past the run's end fall where later runs are still to be written.
            simd.store(out, (0, y, x + 1), simd.convert(simd.convert(cover, np.int32), np.uint8))


@kernel
def lay_out(
    pieces: Table, width: int, height: int, boxes: NDArray[np.int64], cut: NDArray[np.bool_]
) -> int:
    """Give each piece a box with room for its fringe, end to end; return their total size."""
    size = 0
    for piece in range(len(pieces)):
        left, top = pieces[piece, LEFT], pieces[piece, TOP]
        right, bottom = pieces[piece, RIGHT], pieces[piece, BOTTOM]
        cut[piece] = min(left, top, width - right, height - bottom) == 0
        boxes[piece, 0] = size
        boxes[piece, 1], boxes[piece, 2] = max(left - FRINGE, 0), max(top - FRINGE, 0)
        boxes[piece, 3] = min(right + FRINGE, width) - boxes[piece, 1]
        boxes[piece, 4] = min(bottom + FRINGE, height) - boxes[piece, 2]
        size += boxes[piece, 3] * boxes[piece, 4]
    return size


@kernel
def crop(
    cover: Planes, runs: Table, pieces: Table, boxes: NDArray[np.int64], out: NDArray[np.uint8]
) -> None:
    """Copy each piece's runs and the grey pixels near them into its box; `out` must be zero."""
    for piece in range(len(pieces)):
        left, top, width, height = (
            boxes[piece, 1],
            boxes[piece, 2],
            boxes[piece, 3],
            boxes[piece, 4],
        )
        run = pieces[piece, FIRST]
        while run >= 0:
            row, start, stop = runs[run, ROW], runs[run, START], runs[run, STOP]
            end = min(stop + FRINGE, left + width)
            for y in range(max(row - FRINGE, top), min(row + FRINGE + 1, top + height)):
                origin = boxes[piece, 0] + (y - top) * width - left
                for x in range(max(start - FRINGE, left), end, LANES):
                    pixels = _run_pixels(cover, 0, y, x, end)
                    wanted = pixels <= SOLID
                    if y == row:
                        wanted |= _within(stop - x) ^ _within(start - x)
                    old = simd.load(out, origin + x, LANES)
                    simd.store(out, origin + x, old | simd.select(wanted, pixels, 0))
            run = runs[run, NEXT]
