"""Pixel sums of the cells of a circular grid, with each pixel shared by area.

The image is cut into quadrants at the centre, so that within one both the radius and the angle
are monotonic in the coordinates (u, v), and a pixel is a rectangle. A square tile of pixels then
meets only a few rings and rays, and each of those cuts all its pixels at once.
"""

import math
from typing import NamedTuple

import numpy as np

from fastetalon._kernels.discs import (
    LANES,
    Floats,
    Located,
    Pixels,
    clip,
    columns,
    over_images,
    span,
)
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper

_SIDE = 4
_TILE = _SIDE * _SIDE
_MIDDLE = (_SIDE - 1) / 2
_BOUNDS = 4 * LANES
_SLIVER = 1e-30  # stands for a width of zero, so that nothing divides by it
_ANGLE_ERROR = 1.2e-4  # of `_turns`


class _Side(NamedTuple):
    """The part of each square's width or height that lies in the quadrant."""

    near: simd.Vector
    far: simd.Vector


@helper
def _side(middle: simd.Vector, half: float) -> _Side:
    return _Side(simd.maximum(middle - half, 0.0), simd.maximum(middle + half, _SLIVER))


@helper
def _clamp(x: simd.Vector, low: simd.Vector, high: simd.Vector) -> simd.Vector:
    return simd.minimum(simd.maximum(x, low), high)


@helper
def _share_in_circle(u: _Side, v: _Side, radius: float) -> simd.Vector:
    """Return the fraction of each pixel that lies within `radius` of the centre.

    The squared radius is taken as linear between the pixel's corners, which makes the arc a
    chord; the last term puts its bulge back.
    """
    a, b = (u.far - u.near) * (u.far + u.near), (v.far - v.near) * (v.far + v.near)
    room, by_ab = radius * radius - (u.near * u.near + v.near * v.near), 1.0 / (a * b)
    enters, leaves = (
        _clamp((room - b) * (b * by_ab), 0.0, 1.0),
        _clamp(room * (b * by_ab), 0.0, 1.0),
    )
    share = enters + (leaves - enters) * ((room - 0.5 * a * (enters + leaves)) * (a * by_ab))
    return share + share * (1.0 - share) * (1 / max(radius, 1.0))


@helper
def _area_below_ray(u: _Side, v: _Side, tan: float, cot: float) -> simd.Vector:
    enters, leaves = _clamp(v.near * cot, u.near, u.far), _clamp(v.far * cot, u.near, u.far)
    whole = (u.far - leaves) * (v.far - v.near)
    return whole + (leaves - enters) * ((enters + leaves) * (0.5 * tan) - v.near)


@helper
def _turns(u: simd.Vector, v: simd.Vector) -> simd.Vector:
    """Return roughly the angles of points of the first quadrant, in whole turns."""
    z = (v - u) / (v + u)  # the tangent of the angle from the diagonal
    return 0.125 + z * (0.158416 + z * z * (-0.045945 + z * z * 0.012626))


@helper
def _bound_tiles(
    u: _Side, v: _Side, quadrant: int, rings: int, radius: float, bounds: Floats
) -> None:
    """Store the least and greatest radius, in rings, and angle, in turns, of a row of tiles."""
    nearest, farthest = u.near * u.near + v.near * v.near, u.far * u.far + v.far * v.far
    simd.store(bounds, 0, simd.minimum(simd.sqrt(nearest) * (rings / radius), rings))
    simd.store(bounds, LANES, simd.minimum(simd.sqrt(farthest) * (rings / radius), rings))
    low, high = _turns(u.far, v.near) - _ANGLE_ERROR, _turns(u.near, v.far) + _ANGLE_ERROR
    simd.store(bounds, 2 * LANES, simd.maximum(low, 0.0) + quadrant / 4)
    simd.store(bounds, 3 * LANES, simd.minimum(high, 0.25) + quadrant / 4)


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
    bounds: Floats,
    ring_width: float,
    table: Floats,
    rings: int,
    out: Floats,
) -> None:
    """Share out one tile, whose `bounds` lie a vector apart."""
    first_ring, last_ring = int(bounds[0]), int(bounds[LANES])
    low, high = bounds[2 * LANES], bounds[3 * LANES]
    areas = (u.far - u.near) * (v.far - v.near)
    inner = zeros = simd.zeros(np.float64, _TILE)
    for ring in range(first_ring, min(last_ring + 1, rings)):
        outer = zeros + 1.0
        if ring < last_ring:
            outer = _share_in_circle(u, v, (ring + 1) * ring_width)
        in_ring, inner = weights * simd.maximum(outer - inner, 0.0), outer

        start, cells = simd.item(table, (ring, 0)), simd.item(table, (ring, 1))
        last_cell = np.uint64(math.ceil(start + high * cells) - 1)
        behind = zeros
        for cell in range(np.uint64(start + low * cells), last_cell):
            ray = rings + np.int64(cell)
            below = _area_below_ray(u, v, simd.item(table, (ray, 0)), simd.item(table, (ray, 1)))
            out[cell] += simd.total(in_ring * simd.maximum(below - behind, 0.0))
            behind = below
        out[last_cell] += simd.total(in_ring * simd.maximum(areas - behind, 0.0))


@helper
def _cell_sums(shape: Located, table: Floats, rings: int, out: Floats) -> bool:
    """Fill `out`. `table` has each ring's first cell and count, then each last ray's tan, cot."""
    image, extents, box, disc = shape
    for cell in range(len(out)):
        out[cell] = 0
    box = clip(box, disc.x, disc.y, disc.radius)
    x_axis, y_axis = math.floor(disc.x + 0.5), math.floor(disc.y + 0.5)
    column, row = _places()
    middles, bounds = columns(0) * _SIDE + _MIDDLE, simd.scratch(np.float64, _BOUNDS)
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
        u_middles, v_middles = middles * cos - _MIDDLE * sin, middles * -sin - _MIDDLE * cos
        for y in range(box.top if above else max(box.top, y_axis), bottom, _SIDE):
            left, right = span(extents, y, min(y + _SIDE, bottom))
            left, right = max(left, start), min(right, stop)
            for tile, x in enumerate(range(left, right, _SIDE)):
                dx, dy = x - disc.x, disc.y - y
                u, v = dx * cos + dy * sin, dy * cos - dx * sin
                if tile % LANES == 0:
                    tiles = _side(u_middles + u, _SIDE / 2), _side(v_middles + v, _SIDE / 2)
                    _bound_tiles(tiles[0], tiles[1], quadrant, rings, disc.radius, bounds)
                weights = _load_tile(image, x, y, stop, bottom)
                if simd.bits(weights != 0.0):
                    sides = _side(u_steps + u, 0.5), _side(v_steps + v, 0.5)
                    own, width = bounds[tile % LANES :], disc.radius / rings
                    _add_tile(weights, sides[0], sides[1], own, width, table, rings, out)
    return True


circular_grid = over_images(_cell_sums)
