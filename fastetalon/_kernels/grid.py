"""Pixel sums of the cells of a circular grid, with each pixel shared by area.

The image is cut into quadrants at the centre, so that within one both the radius and the angle
are monotonic in the coordinates (u, v), and a pixel is a rectangle. A square tile of pixels then
meets only a few rings and rays, and each of those cuts all its pixels at once.
"""

import math
from typing import NamedTuple

import numpy as np

from fastetalon._kernels.discs import (
    Box,
    Disc,
    Extents,
    Floats,
    Pixels,
    clip,
    over_images,
    span,
)
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper

_SIDE = 4
_TILE = _SIDE * _SIDE
_SLIVER = 1e-30  # stands for a width of zero, so that nothing divides by it
_ANGLE_ERROR = 1.2e-4  # of `_turns`


class _Side(NamedTuple):
    """The part of each pixel's width or height that lies in the quadrant."""

    near: simd.Vector
    far: simd.Vector
    length: simd.Vector


@helper
def _side(centre: simd.Vector) -> _Side:
    near, far = simd.maximum(centre - 0.5, 0.0), simd.maximum(centre + 0.5, _SLIVER)
    return _Side(near, far, far - near)


@helper
def _share_below(
    limit: simd.Vector, a: simd.Vector, b: simd.Vector, by_a: simd.Vector, by_b: simd.Vector
) -> simd.Vector:
    """Return the area of the unit square where a s + b t <= limit, given 1 / a and 1 / b."""
    enters = simd.minimum(simd.maximum((limit - b) * by_a, 0.0), 1.0)
    leaves = simd.minimum(simd.maximum(limit * by_a, 0.0), 1.0)
    return enters + (leaves - enters) * ((limit - 0.5 * a * (enters + leaves)) * by_b)


@helper
def _turns(u: float, v: float) -> float:
    """Return roughly the angle of a point of the first quadrant, in whole turns."""
    z = (v - u) / (v + u)  # the tangent of the angle from the diagonal
    return 0.125 + z * (0.158416 + z * z * (-0.045945 + z * z * 0.012626))


@helper
def _load_tile(image: Pixels, x: int, y: int, right: int, bottom: int) -> simd.Vector:
    tile = simd.scratch(np.float64, _TILE)
    for row in range(_SIDE):
        at = min(y + row, bottom - 1) * image.shape[1] + x
        if at + _SIDE <= image.size:
            pixels = simd.load(image, at, _SIDE)
        else:
            pixels = simd.load_first(image, at, _SIDE, image.size - at)
        simd.store(tile, row * _SIDE, simd.convert(pixels, np.float64))
    column, row = _places()
    return simd.select((column < right - x) & (row < bottom - y), simd.load(tile, 0, _TILE), 0.0)


@helper
def _places() -> tuple[simd.Vector, simd.Vector]:
    """Return each lane's column and row within a tile."""
    lane = simd.iota(np.float64, _TILE)
    row = simd.floor(lane / _SIDE)
    return lane - row * _SIDE, row


@helper
def _add_tile(
    weights: simd.Vector,
    u: _Side,
    v: _Side,
    middle: tuple[float, float],
    quadrant: int,
    ring_width: float,
    table: Floats,
    rings: int,
    out: Floats,
) -> None:
    """Share out a tile whose middle lies at `middle` in (u, v)."""
    u_near, u_far = max(middle[0] - _SIDE / 2, 0.0), max(middle[0] + _SIDE / 2, _SLIVER)
    v_near, v_far = max(middle[1] - _SIDE / 2, 0.0), max(middle[1] + _SIDE / 2, _SLIVER)
    first_ring = int(min(math.sqrt(u_near * u_near + v_near * v_near) / ring_width, rings))
    last_ring = int(min(math.sqrt(u_far * u_far + v_far * v_far) / ring_width, rings))
    low = quadrant / 4 + max(_turns(u_far, v_near) - _ANGLE_ERROR, 0.0)
    high = quadrant / 4 + min(_turns(u_near, v_far) + _ANGLE_ERROR, 0.25)

    # Between a pixel's corners, the squared radius is taken as linear: nearest + a s + b t.
    a, b = u.length * (u.near + u.far), v.length * (v.near + v.far)
    nearest, by_ab = u.near * u.near + v.near * v.near, 1.0 / (a * b)
    by_a, by_b = b * by_ab, a * by_ab
    by_width, by_height = by_a * (u.near + u.far), by_b * (v.near + v.far)
    weights *= u.length * v.length

    inner = zeros = simd.zeros(np.float64, _TILE)
    for ring in range(first_ring, min(last_ring + 1, rings)):
        outer = zeros + 1.0
        if ring < last_ring:
            radius = (ring + 1) * ring_width
            outer = _share_below(radius * radius - nearest, a, b, by_a, by_b)
            outer += outer * (1.0 - outer) * (1 / max(radius, 1.0))  # the arc's bulge
        in_ring, inner = weights * simd.maximum(outer - inner, 0.0), outer

        start, cells = simd.item(table, (ring, 0)), simd.item(table, (ring, 1))
        last_cell = np.uint64(start + math.ceil(high * cells) - 1)
        behind = zeros
        for cell in range(np.uint64(start + math.floor(low * cells)), last_cell):
            ray = rings + np.int64(cell)
            sin, cos = simd.item(table, (ray, 0)), simd.item(table, (ray, 1))
            by_sin, by_cos = simd.item(table, (ray, 2)), simd.item(table, (ray, 3))
            limit = u.far * sin - v.near * cos
            share = _share_below(
                limit, u.length * sin, v.length * cos, by_width * by_sin, by_height * by_cos
            )
            out[cell] += simd.total(in_ring * simd.maximum(share - behind, 0.0))
            behind = share
        out[last_cell] += simd.total(in_ring * simd.maximum(1.0 - behind, 0.0))


@helper
def _cell_sums(
    image: Pixels, extents: Extents, box: Box, disc: Disc, table: Floats, rings: int, out: Floats
) -> bool:
    """Fill `out`. `table` has each ring's first cell and count, then each cell's last ray."""
    for cell in range(len(out)):
        out[cell] = 0
    box = clip(box, disc.x, disc.y, disc.radius)
    x_axis, y_axis = math.floor(disc.x + 0.5), math.floor(disc.y + 0.5)
    column, row = _places()
    for quadrant in range(4):
        cos, sin = (
            float((quadrant == 0) - (quadrant == 2)),
            float((quadrant == 1) - (quadrant == 3)),
        )
        on_right, above = cos - sin > 0, cos + sin > 0
        start = max(box.left, x_axis) if on_right else box.left
        stop = box.right if on_right else min(box.right, x_axis + 1)
        bottom = min(box.bottom, y_axis + 1) if above else box.bottom
        u_steps, v_steps = column * cos - row * sin, column * -sin - row * cos
        for y in range(box.top if above else max(box.top, y_axis), bottom, _SIDE):
            left, right = span(extents, y, min(y + _SIDE, bottom))
            for x in range(max(left, start), min(right, stop), _SIDE):
                weights = _load_tile(image, x, y, stop, bottom)
                if not simd.bits(weights != 0.0):
                    continue
                dx, dy = x - disc.x, disc.y - y
                u, v = dx * cos + dy * sin, dy * cos - dx * sin
                middle = u + (_SIDE - 1) / 2 * (cos - sin), v - (_SIDE - 1) / 2 * (cos + sin)
                sides = _side(u_steps + u), _side(v_steps + v)
                width = disc.radius / rings
                _add_tile(weights, sides[0], sides[1], middle, quadrant, width, table, rings, out)
    return True


circular_grid = over_images(_cell_sums)
