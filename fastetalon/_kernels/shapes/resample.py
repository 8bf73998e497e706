"""Smooth a silhouette and sample it on a square grid about its centroid, in one filter."""

import math

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.plane import Bytes
from fastetalon._kernels.shapes.silhouette import LANES, SIDE
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector

Floats = NDArray[np.float32]
Tile = tuple[Vector, Vector, Vector, Vector]

GRID = 48
MIDDLE = (GRID - 1) / 2
BLUR = 0.55  # the standard deviation of the smoothing, in grid steps
TILE = 4  # rows that share each load
WEIGHTS_SIZE = SIDE * GRID


@helper
def resample(
    pixels: Bytes, width: int, height: int, x: float, y: float, step: float, grid: Floats
) -> tuple[int, int]:
    """Fill the GRID x GRID `grid`, `step` pixels apart about (x, y); return its rows in use."""
    # Pixels are already blurred by their own area; the floor keeps their corners from showing.
    reach = 3 * math.sqrt(max((BLUR * step) ** 2 - 1 / 6, 0.2))
    weights, rows = simd.scratch(np.float32, WEIGHTS_SIZE), simd.scratch(np.float32, WEIGHTS_SIZE)
    top = max(int(MIDDLE - (y + reach) / step), 0) // TILE * TILE
    bottom = (min(int(MIDDLE + (height - 1 - y + reach) / step) + 1, GRID - 1) // TILE + 1) * TILE

    _weigh(height, y, step, reach, weights)
    for row in range(top, bottom, TILE):
        first, last = _span(row, row + TILE - 1, y, step, reach, height)
        for left in range(0, width, LANES):
            a = b = c = d = simd.zeros(np.float32, LANES)
            for source in range(first, last):
                values = simd.convert(simd.load(pixels, source * width + left, LANES), np.float32)
                a, b, c, d = _add_to_tile((a, b, c, d), values, weights, source * GRID + row, 1)
            for below, total in enumerate((a, b, c, d)):
                simd.store(rows, (row + below) * SIDE + left, total)

    _weigh(width, x, step, reach, weights)
    for at in range(0, GRID * GRID, LANES):
        simd.store(grid, at, simd.zeros(np.float32, LANES))
    for left in range(0, GRID, LANES):
        first, last = _span(left, left + LANES - 1, x, step, reach, width)
        for row in range(top, bottom, TILE):
            a = b = c = d = simd.zeros(np.float32, LANES)
            for source in range(first, last):
                weight, at = simd.load(weights, source * GRID + left, LANES), row * SIDE + source
                a, b, c, d = _add_to_tile((a, b, c, d), weight, rows, at, SIDE)
            for below, total in enumerate((a, b, c, d)):
                simd.store(grid, (row + below) * GRID + left, total)
    return top, bottom


@helper
def _add_to_tile(tile: Tile, shared: Vector, factors: Floats, at: int, stride: int) -> Tile:
    """Add to each row of a tile its own multiple of `shared`."""
    a, b, c, d = tile
    return (
        a + shared * simd.item(factors, at),
        b + shared * simd.item(factors, at + stride),
        c + shared * simd.item(factors, at + 2 * stride),
        d + shared * simd.item(factors, at + 3 * stride),
    )


@helper
def _span(
    low: int, high: int, centre: float, step: float, reach: float, size: int
) -> tuple[int, int]:
    """Return the range of pixels that reach the grid lines from `low` to `high`."""
    first, last = centre + (low - MIDDLE) * step - reach, centre + (high - MIDDLE) * step + reach
    return max(int(first + 0.5), 0), min(int(last + 1.5), size)


@helper
def _weigh(size: int, centre: float, step: float, reach: float, weights: Floats) -> None:
    """Set weights[pixel, line] to the share of the line's filter that falls on the pixel."""
    for left in range(0, GRID, LANES):
        first, last = _span(left, left + LANES - 1, centre, step, reach, size)
        lines = (simd.iota(np.float32, LANES) + (left - MIDDLE)) * step + centre
        edge = (first - 0.5 - lines) / reach
        below = _filter_below(edge)
        for pixel in range(first, last):
            above = _filter_below(edge + (pixel + 1 - first) * (1 / reach))
            simd.store(weights, pixel * GRID + left, above - below)
            below = above


@helper
def _filter_below(t: Vector) -> Vector:
    """Integrate from 0 the filter 35/32 (1 - t^2)^3, which is close to a Gaussian."""
    t = simd.minimum(simd.maximum(t, -1), 1)
    square = t * t
    return t * (((square * (-5 / 32) + 21 / 32) * square - 35 / 32) * square + 35 / 32)
