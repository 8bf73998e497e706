"""Pixel sums of the cells of a circular grid, with each pixel shared by area.

The image is cut into quadrants at the centre, each mirrored into the first, so that both the radius
and the angle are monotonic in (u, v) = (|dx|, |dy|), and a pixel is a rectangle. A square tile of
pixels then meets only a few rings and rays, and each of those cuts all its pixels at once.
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
_BOUNDS = 4 * LANES
_SLIVER = 1e-30  # stands for a width of zero, so that nothing divides by it
_ANGLE_ERROR = 1.2e-4  # of `_turns`

_by_row = simd.shuffler(tuple(lane // _SIDE for lane in range(_TILE)))
_by_column = simd.shuffler(tuple(lane % _SIDE for lane in range(_TILE)))
_rows_before = simd.shuffler((*range(_SIDE), *range(_TILE, 2 * _TILE - _SIDE)))


class _Side(NamedTuple):
    """The part of each square's width or height that lies in the quadrant."""

    near: simd.Vector
    far: simd.Vector


@helper
def _side(middle: simd.Vector, half: simd.Vector) -> _Side:
    return _Side(simd.maximum(middle - half, 0.0), simd.maximum(middle + half, _SLIVER))


@helper
def _widths(middle: simd.Vector) -> _Side:
    near, far = _side(middle, 0.5)
    return _Side(_by_column(near, near), _by_column(far, far))


@helper
def _heights(middle: simd.Vector) -> _Side:
    near, far = _side(middle, 0.5)
    return _Side(_by_row(near, near), _by_row(far, far))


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
    room, by_a = radius * radius - (u.near * u.near + v.near * v.near), 1.0 / a
    enters, leaves = _clamp((room - b) * by_a, 0.0, 1.0), _clamp(room * by_a, 0.0, 1.0)
    share = enters + (leaves - enters) * ((room - 0.5 * a * (enters + leaves)) * (1.0 / b))
    return share + share * (1.0 - share) * (1 / max(radius, 1.0))


@helper
def _area_below_ray(u: _Side, v: _Side, tan: float, cot: float) -> simd.Vector:
    leaves = _clamp(v.far * cot, u.near, u.far)
    # The ray enters each row but the first where it left the one before.
    enters = _rows_before(_clamp(v.near * cot, u.near, u.far), leaves)
    height = simd.fma(leaves, 0.5 * tan, simd.fma(enters, 0.5 * tan, 0.0 - v.near))
    return simd.fma(leaves - enters, height, (u.far - leaves) * (v.far - v.near))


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
    if quadrant & 1:
        u, v = v, u
    nearest, farthest = u.near * u.near + v.near * v.near, u.far * u.far + v.far * v.far
    simd.store(bounds, 0, simd.minimum(simd.sqrt(nearest) * (rings / radius), rings))
    simd.store(bounds, LANES, simd.minimum(simd.sqrt(farthest) * (rings / radius), rings))
    low, high = _turns(u.far, v.near) - _ANGLE_ERROR, _turns(u.near, v.far) + _ANGLE_ERROR
    simd.store(bounds, 2 * LANES, simd.maximum(low, 0.0) + quadrant / 4)
    simd.store(bounds, 3 * LANES, simd.minimum(high, 0.25) + quadrant / 4)


@helper
def _load_tile(image: Pixels, x: int, y: int, step: int, width: int, height: int) -> simd.Vector:
    """Load the rows y, y + step and so on, with zeros beyond `width` and `height`."""
    tile = simd.scratch(np.float64, _TILE)
    for row in range(_SIDE):
        at = (y + step * min(row, height - 1)) * image.shape[1] + x
        if at + _SIDE <= image.size:
            pixels = simd.load(image, at, _SIDE)
        else:
            pixels = simd.load_first(image, at, _SIDE, image.size - at)
        simd.store(tile, row * _SIDE, simd.convert(pixels, np.float64))
    places = simd.iota(np.float64, _SIDE)
    inside = (_by_column(places, places) < width) & (_by_row(places, places) < height)
    return simd.select(inside, simd.load(tile, 0, _TILE), 0.0)


@helper
def _add_tile(
    weights: simd.Vector,
    u: _Side,
    v: _Side,
    bounds: Floats,
    ring_width: float,
    backwards: int,
    table: Floats,
    rings: int,
    out: Floats,
) -> None:
    """Share out one tile, whose `bounds` lie a vector apart; mirrored cells run `backwards`."""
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
        first, last = int(start + low * cells), math.ceil(start + high * cells) - 1
        cell, behind = last if backwards else first, zeros
        for _ in range(last - first):
            ray = 2 * (rings + cell - backwards)
            tan, cot = simd.item(table, ray + backwards), simd.item(table, ray + 1 - backwards)
            below = simd.maximum(_area_below_ray(u, v, tan, cot), behind)
            out[np.uint64(cell)] += simd.total(in_ring * (below - behind))
            cell, behind = cell + 1 - 2 * backwards, below
        out[np.uint64(cell)] += simd.total(in_ring * simd.maximum(areas - behind, 0.0))


@helper
def _cell_sums(shape: Located, table: Floats, rings: int, out: Floats) -> bool:
    """Fill `out`. `table` has each ring's first cell and count, then each last ray's tan, cot."""
    image, extents, box, disc = shape
    for cell in range(len(out)):
        out[cell] = 0
    box = clip(box, disc.x, disc.y, disc.radius)
    x_axis, y_axis = math.floor(disc.x + 0.5), math.floor(disc.y + 0.5)
    places, bounds = simd.iota(np.float64, _SIDE), simd.scratch(np.float64, _BOUNDS)
    for quadrant in range(4):
        if quadrant == 0 or quadrant == 3:
            sign, start, stop = 1.0, max(box.left, x_axis), box.right
        else:
            sign, start, stop = -1.0, box.left, min(box.right, x_axis + 1)
        if quadrant < 2:  # rows are taken from the axis outwards
            step, first, end = -1, min(box.bottom - 1, y_axis), box.top - 1
        else:
            step, first, end = 1, max(box.top, y_axis), box.bottom
        for y in range(first, end, step * _SIDE):
            height, rise = min((end - y) * step, _SIDE), (y - disc.y) * step
            top = min(y, y + step * (height - 1))
            left, right = span(extents, top, top + height)
            left, right, v = max(left, start), min(right, stop), _heights(places + rise)
            tiles_v = _side(simd.splat(rise + (height - 1) / 2, LANES), height / 2)
            for tile, x in enumerate(range(left, right, _SIDE)):
                if tile % LANES == 0:
                    lefts = columns(0) * _SIDE + x
                    halves = simd.minimum(right - lefts, _SIDE) * 0.5  # the last may be narrower
                    tiles_u = _side((lefts + halves - (0.5 + disc.x)) * sign, halves)
                    _bound_tiles(tiles_u, tiles_v, quadrant, rings, disc.radius, bounds)
                weights = _load_tile(image, x, y, step, right - x, height)
                if simd.bits(weights != 0.0):
                    u, own = _widths((places + (x - disc.x)) * sign), bounds[tile % LANES :]
                    width = disc.radius / rings
                    _add_tile(weights, u, v, own, width, quadrant & 1, table, rings, out)
    return True


circular_grid = over_images(_cell_sums)
