"""Centre and scale an image, sharing each pixel by area among the output pixels that it covers."""

import math

import numpy as np

from fastetalon._kernels.discs import (
    LANES,
    Box,
    Disc,
    Extents,
    Floats,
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
_PANEL = 1024


@helper
def _overlap(start: simd.Vector, stop: simd.Vector, pixel: int) -> simd.Vector:
    """Return how much of the ranges falls in [pixel, pixel + 1]."""
    return simd.maximum(simd.minimum(stop, pixel + 1) - simd.maximum(start, pixel), 0.0)


@helper
def _covered(start: float, stop: float, low: int, high: int) -> tuple[int, int]:
    """Return the pixels from `low` to `high` that the range touches."""
    return math.floor(min(max(start, low), high)), math.ceil(max(min(stop, high), low))


@helper
def _add_panel(
    image: Pixels,
    extents: Extents,
    panel: Box,
    corner: tuple[float, float],
    step: float,
    gain: float,
    size: int,
    out: Floats,
) -> None:
    """Add some columns to `out`, whose pixels are `step` wide and begin at `corner`."""
    line = simd.scratch(np.float64, _PANEL)
    x0, y0 = corner
    first_row, last_row = _covered((panel.top - y0) / step, (panel.bottom - y0) / step, 0, size)
    for row in range(first_row, last_row):
        start, stop = y0 + row * step, y0 + (row + 1) * step
        top, bottom = _covered(start, stop, panel.top, panel.bottom)
        if top >= bottom:
            continue
        left, right = span(extents, top, bottom)
        left, right = max(left, panel.left), min(right, panel.right)
        for x in range(left, right, LANES):
            sums = simd.zeros(np.float64, LANES)
            for y in range(top, bottom):
                sums += load_weights(image, x, y) * (min(stop, y + 1) - max(start, y))
            simd.store(line, x - left, sums * gain)

        first, last = _covered((left - x0) / step, (right - x0) / step, 0, size)
        for column in range(first, last, LANES):
            starts, stops = columns(column) * step + x0, columns(column + 1) * step + x0
            low, high = _covered(simd.lane(starts, 0), simd.lane(stops, LANES - 1), left, right)
            at = row * size + column
            sums = simd.load_first(out, at, LANES, size - column)
            for x in range(low, high):
                sums += _overlap(starts, stops, x) * simd.item(line, x - left)
            simd.store_first(out, at, sums, size - column)


@helper
def _normalized(
    image: Pixels, extents: Extents, box: Box, disc: Disc, table: Floats, by_mass: int, out: Floats
) -> bool:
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
    corner = disc.x + 0.5 - step * size / 2, disc.y + 0.5 - step * size / 2
    for left in range(box.left, box.right, _PANEL):
        panel = Box(left, box.top, min(left + _PANEL, box.right), box.bottom)
        _add_panel(image, extents, panel, corner, step, gain, size, out)
    return True


normalize = over_images(_normalized, with_mass=True)
