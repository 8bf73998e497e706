"""A silhouette: a shape's coverage, cropped and reduced by a whole factor to at most SIDE pixels.

Features see nothing else, so a model that stores its silhouettes can derive the rest again.
"""

import math
from typing import Any

import numpy as np

from fastetalon._kernels.shapes.plane import BYTES, MARGIN, Bytes, first_lanes
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper

SIDE = 128
LANES = 16
STRAY = 5  # what lies more radii of gyration than this from the centroid is dust

# A silhouette's offset in its buffer and its size; then the shape's place, in its image's pixels.
SHAPE = np.dtype(
    [
        ("offset", np.int64),
        ("width", np.int64),
        ("height", np.int64),
        ("x", np.float64),
        ("y", np.float64),
        ("radius", np.float64),  # of gyration
        ("left", np.int64),
        ("top", np.int64),
        ("right", np.int64),  # exclusive, like bottom
        ("bottom", np.int64),
        ("noise", np.float64),
        ("status", np.int32),
        ("touches_border", np.bool_),
    ],
    align=True,
)


@helper
def cut_out(plane: Bytes, width: int, height: int, spare: Bytes, out: Bytes, shape: Any) -> bool:
    """Write a plane's silhouette to `out` and its place to `shape`; False if the plane is empty."""
    stride = width + MARGIN
    pixels, left, top, right, bottom = plane[MARGIN * stride :], 0, 0, width, height
    for _ in range(3):
        left, top, right, bottom = _bounds(pixels, stride, left, top, right, bottom)
        if right <= left:
            return False
        crop, columns, rows = pixels[top * stride + left :], right - left, bottom - top
        x, y, xx, _xy, yy = moments(crop, stride, columns, rows)
        shape["x"], shape["y"], shape["radius"] = left + x, top + y, math.sqrt(xx + yy)
        shape["left"], shape["top"], shape["right"], shape["bottom"] = left, top, right, bottom
        shape["touches_border"] = left == 0 or top == 0 or right == width or bottom == height
        reach = STRAY * shape["radius"] + 1
        if max(max(x, columns - x), max(y, rows - y)) <= reach:
            break
        left, right = left + max(int(x - reach), 0), left + min(int(x + reach), columns)
        top, bottom = top + max(int(y - reach), 0), top + min(int(y + reach), rows)

    factor = (max(columns, rows) - 1) // SIDE + 1
    shape["width"], shape["height"] = (columns - 1) // factor + 1, (rows - 1) // factor + 1
    if factor == 1:
        for row in range(rows):
            for column in range(0, columns, BYTES):
                pixels = simd.load(crop, row * stride + column, BYTES)
                simd.store(out, row * columns + column, pixels)
    else:
        _reduce(crop, stride, columns, rows, factor, spare, out)
    return True


@helper
def _bounds(
    pixels: Bytes, stride: int, x0: int, y0: int, x1: int, y1: int
) -> tuple[int, int, int, int]:
    """Return the box of the nonzero pixels within a window."""
    left, top, right, bottom = x1, y1, 0, 0
    for y in range(y0, y1):
        for x in range(x0, x1, BYTES):
            found = first_lanes(x1 - x) & (simd.load(pixels, y * stride + x, BYTES) > 0)
            if simd.bits(found):
                left = min(left, x + simd.lowest_bit(simd.bits(found)))
                right = max(right, x + simd.bit_length(simd.bits(found)))
                top, bottom = min(top, y), y + 1
    return left, top, right, bottom


@helper
def moments(
    pixels: Bytes, stride: int, width: int, height: int
) -> tuple[float, float, float, float, float]:
    """Return the centroid (x, y) and the covariance (xx, xy, yy) of pixels as unit squares."""
    mass = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    middle_x, middle_y = width // 2, height // 2  # small coordinates keep float32 sums precise
    for left in range(0, width, LANES):
        column = column_y = column_yy = simd.zeros(np.float32, LANES)
        y = column - middle_y
        for row in range(height):
            weight = simd.convert(simd.load(pixels, row * stride + left, LANES), np.float32)
            column, column_y = column + weight, column_y + weight * y
            column_yy += weight * y * y
            y += 1
        lane = simd.iota(np.float32, LANES)
        inside, x = lane < width - left, lane + (left - middle_x)
        column, column_y = simd.select(inside, column, 0), simd.select(inside, column_y, 0)
        mass += simd.total(column)
        sum_x += simd.total(column * x)
        sum_y += simd.total(column_y)
        sum_xx += simd.total(column * x * x)
        sum_xy += simd.total(column_y * x)
        sum_yy += simd.total(simd.select(inside, column_yy, 0))
    mean_x, mean_y = sum_x / mass, sum_y / mass
    return (
        middle_x + mean_x,
        middle_y + mean_y,
        sum_xx / mass - mean_x * mean_x + 1 / 12,
        sum_xy / mass - mean_x * mean_y,
        sum_yy / mass - mean_y * mean_y + 1 / 12,
    )


@helper
def _reduce(
    pixels: Bytes, stride: int, width: int, height: int, factor: int, spare: Bytes, out: Bytes
) -> None:
    """Average squares of `factor` pixels; one that holds anything stays above zero."""
    columns, sums = (width - 1) // factor + 1, spare.view(np.float32)
    means = spare[4 * (width + factor + 2 * BYTES) :]
    for row in range((height - 1) // factor + 1):
        for left in range(0, width, BYTES):
            stacked = simd.zeros(np.float32, BYTES)
            for y in range(row * factor, min((row + 1) * factor, height)):
                stacked += simd.convert(simd.load(pixels, y * stride + left, BYTES), np.float32)
            inside = simd.iota(np.int32, BYTES) < width - left
            simd.store(sums, left, simd.select(inside, stacked, 0))
        for left in range(width, width + factor + BYTES, BYTES):
            simd.store(sums, left, simd.zeros(np.float32, BYTES))
        # Summing the square at every column, not only at those that are kept, needs no shuffles.
        for left in range(0, width, BYTES):
            total = simd.zeros(np.float32, BYTES)
            for shift in range(factor):
                total += simd.load(sums, left + shift, BYTES)
            mean = simd.maximum(total * (1 / factor**2) + 0.5, simd.minimum(total, 1))
            simd.store(means, left, simd.convert(simd.convert(mean, np.int32), np.uint8))
        for column in range(columns):
            out[row * columns + column] = simd.item(means, column * factor)
