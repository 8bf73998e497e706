"""Centre and scale an image, sharing each pixel by area among the output pixels that it covers."""

import math

import numpy as np

from fastetalon._kernels.discs import (
    LANES,
    Box,
    Floats,
    Located,
    Pixels,
    columns,
    load_weights,
    over_images,
    span,
)
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper

# The part of the output that a shape covers: small, so that a bar 15 times its width still fits.
COVERAGE = 1 / 16
_PANEL = 512
_ROWS = 8  # of the output, which share the overlaps of their columns
_LINES, _TILE = _ROWS * _PANEL, _ROWS * LANES


@helper
def _overlap(start: simd.Vector, stop: simd.Vector, pixel: int) -> simd.Vector:
    """Return how much of the ranges falls in [pixel, pixel + 1]."""
    return simd.maximum(simd.minimum(stop, pixel + 1) - simd.maximum(start, pixel), 0.0)


@helper
def _covered(start: float, stop: float, low: int, high: int) -> tuple[int, int]:
    """Return the pixels from `low` to `high` that the range touches."""
    return math.floor(min(max(start, low), high)), math.ceil(max(min(stop, high), low))


@helper
def _sum_rows(image: Pixels, band: Box, start: float, stop: float, line: Floats) -> None:
    """Fill `line` with the sums of the band's columns between two heights."""
    top, bottom = _covered(start, stop, band.top, band.bottom)
    for x in range(band.left, band.right, LANES):
        simd.store(line, x - band.left, simd.zeros(np.float64, LANES))
    for y in range(top, bottom):
        share = min(stop, y + 1) - max(start, y)
        for x in range(band.left, band.right, LANES):
            at = x - band.left
            simd.store(line, at, simd.load(line, at, LANES) + load_weights(image, x, y) * share)


@helper
def _add_panel(
    shape: Located, panel: Box, step: float, gain: float, size: int, out: Floats
) -> None:
    """Add some columns to `out`, whose pixels are `step` wide and centred on the disc."""
    lines, tile = simd.scratch(np.float64, _LINES), simd.scratch(np.float64, _TILE)
    image, extents, _, disc = shape
    x0, y0 = disc.x + 0.5 - step * size / 2, disc.y + 0.5 - step * size / 2
    first_row, last_row = _covered((panel.top - y0) / step, (panel.bottom - y0) / step, 0, size)
    for row in range(first_row, last_row, _ROWS):
        top, bottom = _covered(y0 + row * step, y0 + (row + _ROWS) * step, panel.top, panel.bottom)
        left, right = span(extents, top, bottom)
        left, right = max(left, panel.left), min(right, panel.right)
        if left >= right:
            continue
        for line in range(_ROWS):
            start, stop = y0 + (row + line) * step, y0 + (row + line + 1) * step
            _sum_rows(image, Box(left, top, right, bottom), start, stop, lines[line * _PANEL :])

        first, last = _covered((left - x0) / step, (right - x0) / step, 0, size)
        for column in range(first, last, LANES):
            starts, stops = columns(column) * step + x0, columns(column + 1) * step + x0
            low, high = _covered(simd.lane(starts, 0), simd.lane(stops, LANES - 1), left, right)
            simd.store(tile, 0, simd.zeros(np.float64, _TILE))
            for x in range(low, high):
                shares = _overlap(starts, stops, x) * gain
                for line in range(_ROWS):
                    added = shares * simd.item(lines, line * _PANEL + x - left)
                    simd.store(tile, line * LANES, simd.load(tile, line * LANES, LANES) + added)
            for line in range(_ROWS):
                at, count = (row + line) * size + column, size - column if row + line < size else 0
                sums = simd.load_first(out, at, LANES, count) + simd.load(tile, line * LANES, LANES)
                simd.store_first(out, at, sums, count)


@helper
def _normalized(shape: Located, table: Floats, by_mass: int, out: Floats) -> bool:
    box, disc = shape.box, shape.disc
    size = round(math.sqrt(len(out)))
    for at in range(len(out)):
        out[at] = 0
    if by_mass:
        mass = COVERAGE * len(out)
        step = max(math.sqrt(disc.mass / disc.peak / mass), disc.radius / (size / 2 - 1))
        gain = mass / disc.mass
    else:
        step = disc.radius / (size / 2)
        gain = 1 / (step * step * disc.peak)
    if not 0 < gain < math.inf:
        return False
    for left in range(box.left, box.right, _PANEL):
        panel = Box(left, box.top, min(left + _PANEL, box.right), box.bottom)
        _add_panel(shape, panel, step, gain, size, out)
    return True


normalize = over_images(_normalized, with_mass=True)
