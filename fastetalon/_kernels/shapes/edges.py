"""The default features: edge directions pooled on a circular grid, as angular harmonics.

A shape is first stretched part of the way toward equal spread in all directions, which makes a
slant or a change of proportion matter less without hiding it. Each edge point then adds its
direction psi, measured from the radius, to its cell as 1, sin psi, cos psi, ... cos 4 psi.
Cells are divided by the root of their mass, so that a long edge does not drown a short one.
A turn by t multiplies harmonic m of every ring and channel by exp(-i m t). The next 16
harmonics are kept for one channel and as magnitudes only: this detail counts a gear's teeth.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.plane import FLOATS, Bytes
from fastetalon._kernels.shapes.resample import GRID, MIDDLE, Floats, resample
from fastetalon._kernels.shapes.silhouette import LANES, moments
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.packing import compress

RINGS, SECTORS, CHANNELS, HARMONICS = 6, 64, 8, LANES
ROWS = RINGS * CHANNELS  # a descriptor is (ROWS, 2, HARMONICS): real parts, then imaginary ones
QUARTER = SECTORS // 4 + 1  # the sectors of a quarter turn, with both its ends

STEPS_PER_RADIUS = 9.6
INNER_RING, OUTER_RING = 0.3, 1.8  # in radii of gyration
STRETCH = 0.4  # 0 keeps the proportions, 1 evens them out fully
FAINT_EDGE = 0.04  # of the brightest sample
DIRECTIONS = 256
RIM = MIDDLE - 1  # edges fade out toward this circle, so the grid's corners never count

_SQUARES = (np.arange(GRID) - MIDDLE) ** 2
WITHIN_RIM = (_SQUARES[:, None] + _SQUARES < RIM**2) @ (1 << np.arange(GRID))  # bits, by row

_TURNS = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
_ORDERS = np.array([0, 1, 1, 2, 2, 3, 3, 4])
IS_SINE = np.array([0, 1, 0, 1, 0, 1, 0, 0])  # a reflection negates these channels
_ORDER_WEIGHTS = np.array([1.2, 1.0, 1.3, 1.5, 1.1])
_CHANNELS = _ORDER_WEIGHTS[_ORDERS] * np.cos(np.outer(_TURNS, _ORDERS) - IS_SINE * np.pi / 2)
CHANNEL_TABLE = _CHANNELS.astype(np.float32)


def _wave_table(orders: NDArray[Any], weights: NDArray[Any]) -> Floats:
    """Return weights * exp(-i m theta) as (..., sector, wave), for the sums of `_fold`.

    The waves are the real parts of two orders, their imaginary parts, and so on.
    """
    waves = weights * np.exp(-2j * np.pi * np.outer(np.arange(QUARTER), orders) / SECTORS)
    waves[..., (0, -1), :] /= 2  # these sectors are folded onto themselves
    pairs = waves.reshape(*waves.shape[:-1], -1, 2)
    table = np.concatenate([pairs.real, pairs.imag], axis=-1).astype(np.float32)
    return table.reshape(*waves.shape[:-1], -1)


# Low harmonics are the steadiest, but harmonic 0 is much alike in all shapes, and an inner ring
# is too short to carry high ones.
_M, _RADII = np.arange(HARMONICS), np.linspace(INNER_RING, OUTER_RING, RINGS)[:, None, None]
_WEIGHTS = np.where(_M, 0.35 + 0.65 * np.exp(-0.5 * (_M / 5) ** 2), 0.37)
WAVE_TABLE = _wave_table(_M, _WEIGHTS * np.exp(-0.5 * (_M / (12 * _RADII)) ** 2))
# The detail's weights rise to make up for the smoothing.
DETAIL_TABLE = _wave_table(_M + HARMONICS, 0.35 * (1 + _M / HARMONICS) ** 1.5)
DETAIL_CHANNEL, FIRST_DETAIL_RING = 3, 2

POINTS = GRID * GRID
POINTS_SIZE = 4 * POINTS
CELLS_SIZE = (SECTORS + 1) * ROWS
GAINS_SIZE, MASSES_SIZE = SECTORS * RINGS, (SECTORS + 2) * RINGS
FOLDED_SIZE = 4 * QUARTER * ROWS
PAIR, WIDTH = 2 * CHANNELS, 2 * HARMONICS
SPAN = 2 * FLOATS  # the waves that are summed at once: four rows of them fit in the registers

_interleave = simd.shuffler(tuple(n % 4 * PAIR + (n & 12) + n // PAIR for n in range(4 * PAIR)))
_repeat = simd.shuffler(tuple(n % 4 for n in range(SPAN)))
_apart = simd.shuffler(tuple(n for part in (0, 2) for n in range(SPAN) if n & 2 == part))


@kernel
def describe(silhouettes: Bytes, shapes: NDArray[Any], out: Floats, norms: Floats) -> None:
    """Fill each silhouette's harmonics, and their norms by ring with the detail as a last row.

    The harmonics and the detail together have unit length.
    """
    grid = simd.scratch(np.float32, POINTS)
    points = simd.scratch(np.float32, POINTS_SIZE)
    cells = simd.scratch(np.float32, CELLS_SIZE)
    gains, folded = simd.scratch(np.float32, GAINS_SIZE), simd.scratch(np.float32, FOLDED_SIZE)
    for i in range(len(shapes)):
        shape = shapes[i]
        pixels, width, height = silhouettes[shape["offset"] :], shape["width"], shape["height"]
        x, y, xx, xy, yy = moments(pixels, width, width, height)
        step = math.sqrt(xx + yy) / STEPS_PER_RADIUS
        top, bottom = resample(pixels, width, height, x, y, step, grid)
        count = _edge_points(grid, max(top - 1, 2), min(bottom + 1, GRID - 2), points)
        _locate(points, count, _stretch(xx, -xy, yy))  # y points up from here on
        _pool(points, count, cells)
        _balance(cells, gains)
        _fold(cells, gains, folded)
        _harmonics(folded, out[i], norms[i])
        normalise(out[i], norms[i])


@helper
def _edge_points(grid: Floats, top: int, bottom: int, points: Floats) -> int:
    """List x, y and Scharr's gradient, which favours no direction, for the points on an edge."""
    peak = simd.zeros(np.float32, FLOATS)
    for at in range(top * GRID, bottom * GRID, FLOATS):
        peak = simd.maximum(peak, simd.load(grid, at, FLOATS))
    gain = np.float32(1 / (16 * max(simd.largest(peak), 1e-6)))
    on_edge = simd.scratch(np.int64, GRID)  # a bit for each point
    for row in range(top, bottom):
        chosen = 0
        for left in range(0, GRID, FLOATS):
            at = row * GRID + left
            rising = simd.load(grid, at - GRID + 1, FLOATS) - simd.load(grid, at + GRID - 1, FLOATS)
            falling = simd.load(grid, at + GRID + 1, FLOATS)
            falling -= simd.load(grid, at - GRID - 1, FLOATS)
            across = simd.load(grid, at + 1, FLOATS) - simd.load(grid, at - 1, FLOATS)
            up = simd.load(grid, at - GRID, FLOATS) - simd.load(grid, at + GRID, FLOATS)
            gx = (across * 10 + (rising + falling) * 3) * gain
            gy = (up * 10 + (rising - falling) * 3) * gain
            simd.store(points, 2 * POINTS + at, gx)
            simd.store(points, 3 * POINTS + at, gy)
            chosen |= simd.bits(gx * gx + gy * gy > FAINT_EDGE**2) << left
        on_edge[row] = chosen & WITHIN_RIM[row]

    # A pass of its own, as loads may wait for an earlier store whose address is slow to come.
    count = 0
    for row in range(top, bottom):
        y, in_row = simd.splat(np.float32(MIDDLE - row), FLOATS), on_edge[row]
        for left in range(0, GRID, FLOATS):
            at, chosen = row * GRID + left, in_row >> left & (1 << FLOATS) - 1
            x = compress(simd.iota(np.float32, FLOATS) + (left - MIDDLE), chosen)
            gx = compress(simd.load(points, 2 * POINTS + at, FLOATS), chosen)
            gy = compress(simd.load(points, 3 * POINTS + at, FLOATS), chosen)
            for field, values in enumerate((x, y, gx, gy)):
                simd.store(points, field * POINTS + count, values)
            count += simd.count_bits(chosen)
    return count


@helper
def _stretch(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """Return the symmetric matrix, covariance^(-STRETCH / 2), scaled from grid steps to radii."""
    half_difference, mixed = (xx - yy) / (2 * (xx + yy)), xy / (xx + yy)
    excess = math.sqrt(half_difference**2 + mixed**2) + 1e-12
    major, minor = 0.5 + excess, 0.5 - excess
    ratio = ((major + 0.02) / (minor + 0.02)) ** (STRETCH / 2)  # bounded, for a straight line
    along = 1 / (STEPS_PER_RADIUS * math.sqrt(major + ratio * ratio * minor))
    mean, skew = along * (1 + ratio) / 2, along * (1 - ratio) / (2 * excess)
    return mean + skew * half_difference, skew * mixed, mean - skew * half_difference


@helper
def _locate(points: Floats, count: int, matrix: tuple[float, float, float]) -> None:
    """Rewrite each point as its place in the tables, its sector's share, and two ring weights."""
    xx, xy, yy = matrix
    for at in range(0, count, LANES):
        x, y = simd.load(points, at, LANES), simd.load(points, POINTS + at, LANES)
        gx, gy = (
            simd.load(points, 2 * POINTS + at, LANES),
            simd.load(points, 3 * POINTS + at, LANES),
        )
        rim_fade = simd.minimum((RIM**2 - (x * x + y * y)) * (1 / 80), 1)
        above_faint = 1 - FAINT_EDGE / simd.sqrt(gx * gx + gy * gy)
        x, y = x * xx + y * xy, x * xy + y * yy
        gx, gy = gx * yy - gy * xy, gy * xx - gx * xy
        radius = simd.sqrt(x * x + y * y)
        centre_fade = simd.minimum(radius * (1 / 0.4), 1)
        strength = simd.sqrt(gx * gx + gy * gy) * STEPS_PER_RADIUS
        weight = strength * above_faint * rim_fade * centre_fade

        theta = _turns(x, y)
        direction = simd.convert((_turns(gx, gy) - theta + 2) * DIRECTIONS + 0.5, np.int32)
        sector = (theta + 1) * SECTORS
        ring = (radius - INNER_RING) * ((RINGS - 1) / (OUTER_RING - INNER_RING))
        ring = simd.minimum(simd.maximum(ring, 0), RINGS - 1.0001)
        whole_sector, whole_ring = simd.convert(sector, np.int32), simd.convert(ring, np.int32)
        cell = (whole_sector & (SECTORS - 1)) * RINGS + whole_ring
        place = ((cell * CHANNELS) << 16) | ((direction & (DIRECTIONS - 1)) * CHANNELS)
        outer = weight * (ring - simd.convert(whole_ring, np.float32))
        simd.store(points, at, simd.reinterpret(place, np.float32))
        simd.store(points, POINTS + at, sector - simd.convert(whole_sector, np.float32))
        simd.store(points, 2 * POINTS + at, weight - outer)
        simd.store(points, 3 * POINTS + at, outer)


@helper
def _turns(x: Vector, y: Vector) -> Vector:
    """Return atan2(y, x) in turns, to about 2e-6."""
    ax, ay = simd.absolute(x), simd.absolute(y)
    t = (ay - ax) / (ay + ax)  # the tangent of the angle from the diagonal
    s = t * t
    arctan = t * ((((s * 0.0208351 - 0.085133) * s + 0.180141) * s - 0.3302995) * s + 0.999866)
    turns = arctan * (0.5 / math.pi) + 0.125
    turns = simd.select(x < 0, 0.5 - turns, turns)
    return simd.select(y < 0, 0 - turns, turns)


@helper
def _pool(points: Floats, count: int, cells: Floats) -> None:
    """Share each point among the four cells round it. A last sector stands in for the first."""
    for at in range(0, CELLS_SIZE, PAIR):
        simd.store(cells, at, simd.zeros(np.float32, PAIR))
    places = points.view(np.int32)
    place = places[0]
    for i in range(count):
        channels, cell = simd.load(CHANNEL_TABLE, place & 0xFFFF, CHANNELS), place >> 16
        place = simd.item(places, i + 1)  # ahead of the stores, which it might have to wait for
        passed = channels * simd.item(points, POINTS + i)
        inner, outer = simd.item(points, 2 * POINTS + i), simd.item(points, 3 * POINTS + i)
        _add(cells, cell, (channels - passed) * inner)
        _add(cells, cell + CHANNELS, (channels - passed) * outer)
        _add(cells, cell + ROWS, passed * inner)
        _add(cells, cell + ROWS + CHANNELS, passed * outer)
    for at in range(0, ROWS, CHANNELS):
        _add(cells, at, simd.load(cells, SECTORS * ROWS + at, CHANNELS))


@helper
def _add(cells: Floats, at: int, channels: Vector) -> None:
    simd.store(cells, at, simd.load(cells, at, CHANNELS) + channels)


@helper
def _balance(cells: Floats, gains: Floats) -> None:
    """Give each cell the gain that divides it by the root of the mass in and beside it."""
    masses = simd.scratch(np.float32, MASSES_SIZE)
    for sector in range(SECTORS + 2):
        first = ((sector - 1) & (SECTORS - 1)) * ROWS
        for ring in range(RINGS):
            masses[sector * RINGS + ring] = simd.item(cells, first + ring * CHANNELS)
    for at in range(0, GAINS_SIZE, FLOATS):
        sides = simd.load(masses, at, FLOATS) + simd.load(masses, at + 2 * RINGS, FLOATS)
        nearby = sides * 0.25 + simd.load(masses, at + RINGS, FLOATS) * 0.5
        simd.store(gains, at, 1 / simd.sqrt(nearby + 0.025))


@helper
def _two_rings(cells: Floats, gains: Floats, sector: int, ring: int) -> Vector:
    """Return a sector's balanced channels in two rings."""
    at = (sector & (SECTORS - 1)) * RINGS + ring
    inner, outer = simd.item(gains, at), simd.item(gains, at + 1)
    both = simd.concat(simd.splat(inner, CHANNELS), simd.splat(outer, CHANNELS))
    return simd.load(cells, at * CHANNELS, PAIR) * both


@helper
def _fold(cells: Floats, gains: Floats, folded: Floats) -> None:
    """Fold each ring onto a quarter, as every wave is alike in all four but for its sign.

    That leaves four sums a row: for the even and odd cosines, and for the even and odd sines.
    """
    for sector in range(QUARTER):
        for ring in range(0, RINGS, 2):
            a = _two_rings(cells, gains, sector, ring)
            b = _two_rings(cells, gains, sector + SECTORS // 2, ring)
            c = _two_rings(cells, gains, SECTORS // 2 - sector, ring)
            d = _two_rings(cells, gains, -sector, ring)
            cosines = simd.concat((a + b) + (c + d), (a - b) - (c - d))
            sines = simd.concat((a + b) - (c + d), (a - b) + (c - d))
            simd.store(folded, _sums_at(sector, ring * CHANNELS), _interleave(cosines, sines))


@helper
def _sums_at(sector: int, row: int) -> int:
    """Return where a row's sums are. Of 16 rows, every fourth comes first: the cheapest shuffle."""
    return 4 * (sector * ROWS + (row & -16)) + (row & 3) * 16 + (row & 12)


@helper
def _harmonics(folded: Floats, out: Floats, norms: Floats) -> None:
    """Take each row's Fourier series round the ring, and the detail."""
    for m in range(0, HARMONICS, FLOATS):
        detail = simd.zeros(np.float32, SPAN)
        for sector in range(QUARTER):
            sums = simd.zeros(np.float32, 4)
            for ring in range(FIRST_DETAIL_RING, RINGS):
                sums += simd.load(folded, _sums_at(sector, ring * CHANNELS + DETAIL_CHANNEL), 4)
            detail += simd.load(DETAIL_TABLE, sector * WIDTH + 2 * m, SPAN) * _repeat(sums, sums)
        squares = detail * detail
        simd.store(norms, (RINGS, m), simd.sqrt(squared_magnitude(_apart(squares, squares))))

        for row in range(0, ROWS, 4):
            a = b = c = d = simd.zeros(np.float32, SPAN)
            for sector in range(QUARTER):
                waves = simd.load(WAVE_TABLE, (row // CHANNELS, sector, 2 * m), SPAN)
                at = _sums_at(sector, row)
                a, b = a + waves * _spread(folded, at), b + waves * _spread(folded, at + 16)
                c, d = c + waves * _spread(folded, at + 32), d + waves * _spread(folded, at + 48)
            for below, mixed in enumerate((a, b, c, d)):
                parts, at = _apart(mixed, mixed), (row + below) * WIDTH + m
                simd.store(out, at, simd.first_half(parts))
                simd.store(out, at + HARMONICS, simd.second_half(parts))


@helper
def normalise(harmonics: Floats, norms: Floats) -> None:
    """Scale harmonics and their detail to unit length, and fill in the rings' norms."""
    detail = simd.load(norms, (RINGS, 0), HARMONICS)
    energy = detail * detail
    for ring in range(RINGS):
        power = simd.zeros(np.float32, WIDTH)
        for row in range(ring * CHANNELS, (ring + 1) * CHANNELS):
            values = simd.load(harmonics, row * WIDTH, WIDTH)
            power += values * values
        simd.store(norms, (ring, 0), simd.sqrt(squared_magnitude(power)))
        energy += squared_magnitude(power)
    gain = np.float32(1 / math.sqrt(simd.total(energy) + 1e-30))
    for at in range(0, ROWS * WIDTH, LANES):
        simd.store(harmonics, at, simd.load(harmonics, at, LANES) * gain)
    for at in range(0, (RINGS + 1) * HARMONICS, LANES):
        simd.store(norms, at, simd.load(norms, at, LANES) * gain)


@helper
def _spread(folded: Floats, at: int) -> Vector:
    """Return a row's four sums, each in the lanes of its waves."""
    sums = simd.load(folded, at, 4)
    return _repeat(sums, sums)


@helper
def squared_magnitude(squared_parts: Vector) -> Vector:
    """Add the imaginary half to the real one."""
    return simd.first_half(squared_parts) + simd.second_half(squared_parts)


@kernel
def magnitudes(descriptors: Floats, out: Floats) -> None:
    """Fill `out` with the magnitude of every harmonic."""
    for at in range(0, out.size, HARMONICS):
        real = simd.load(descriptors, 2 * at, HARMONICS)
        imaginary = simd.load(descriptors, 2 * at + HARMONICS, HARMONICS)
        simd.store(out, at, simd.sqrt(real * real + imaginary * imaginary))
