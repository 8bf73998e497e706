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

from fastetalon._kernels.shapes.plane import Bytes
from fastetalon._kernels.shapes.resample import GRID, MIDDLE, Floats, resample
from fastetalon._kernels.shapes.silhouette import LANES, moments
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.packing import compress

RINGS, SECTORS, CHANNELS, HARMONICS = 6, 64, 8, LANES
ROWS = RINGS * CHANNELS  # a descriptor is (ROWS, 2, HARMONICS): real parts, then imaginary ones

STEPS_PER_RADIUS = 9.6
INNER_RING, OUTER_RING = 0.3, 1.8  # in radii of gyration
STRETCH = 0.4  # 0 keeps the proportions, 1 evens them out fully
FAINT_EDGE = 0.04  # of the brightest sample
DIRECTIONS = 256
RIM = MIDDLE - 1  # edges fade out toward this circle, so the grid's corners never count

_TURNS = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
_ORDERS = np.array([0, 1, 1, 2, 2, 3, 3, 4])
IS_SINE = np.array([0, 1, 0, 1, 0, 1, 0, 0])  # a reflection negates these channels
_ORDER_WEIGHTS = np.array([1.2, 1.0, 1.3, 1.5, 1.1])
_CHANNELS = _ORDER_WEIGHTS[_ORDERS] * np.cos(np.outer(_TURNS, _ORDERS) - IS_SINE * np.pi / 2)
CHANNEL_TABLE = _CHANNELS.astype(np.float32)


def _wave_table(orders: NDArray[Any], weights: NDArray[Any]) -> Floats:
    """Return weights * exp(-i m theta) for half the sectors, as (..., sector, 2, m)."""
    waves = weights * np.exp(-2j * np.pi * np.outer(np.arange(SECTORS // 2), orders) / SECTORS)
    return np.stack([waves.real, waves.imag], axis=-2).astype(np.float32)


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
CELLS_SIZE = SECTORS * RINGS * 2 * CHANNELS
PROFILE_SIZE = SECTORS * ROWS
PAIR = 2 * CHANNELS

_each_mass = simd.shuffler(tuple(lane // CHANNELS * CHANNELS for lane in range(LANES)))


@kernel
def describe(silhouettes: Bytes, shapes: NDArray[Any], out: Floats, norms: Floats) -> None:
    """Fill each silhouette's harmonics, and their norms by ring with the detail as a last row.

    The harmonics and the detail together have unit length.
    """
    grid = simd.scratch(np.float32, POINTS)
    points = simd.scratch(np.float32, POINTS_SIZE)
    cells = simd.scratch(np.float32, CELLS_SIZE)
    profile = simd.scratch(np.float32, PROFILE_SIZE)
    for i in range(len(shapes)):
        shape = shapes[i]
        pixels, width, height = silhouettes[shape["offset"] :], shape["width"], shape["height"]
        x, y, xx, xy, yy = moments(pixels, width, width, height)
        step = math.sqrt(xx + yy) / STEPS_PER_RADIUS
        top, bottom = resample(pixels, width, height, x, y, step, grid)
        count = _edge_points(grid, max(top - 1, 2), min(bottom + 1, GRID - 2), points)
        _locate(points, count, _stretch(xx, -xy, yy))  # y points up from here on
        _pool(points, count, cells)
        _balance(cells, profile)
        _harmonics(profile, out[i], norms[i])
        normalise(out[i], norms[i])


@helper
def _edge_points(grid: Floats, top: int, bottom: int, points: Floats) -> int:
    """List x, y and Scharr's gradient, which favours no direction, for the points on an edge."""
    peak = simd.zeros(np.float32, LANES)
    for at in range(top * GRID, bottom * GRID, LANES):
        peak = simd.maximum(peak, simd.load(grid, at, LANES))
    gain = np.float32(1 / (16 * max(simd.largest(peak), 1e-6)))
    count = 0
    for row in range(top, bottom):
        for left in range(0, GRID, LANES):
            at = row * GRID + left
            rising = simd.load(grid, at - GRID + 1, LANES) - simd.load(grid, at + GRID - 1, LANES)
            falling = simd.load(grid, at + GRID + 1, LANES) - simd.load(grid, at - GRID - 1, LANES)
            across = simd.load(grid, at + 1, LANES) - simd.load(grid, at - 1, LANES)
            up = simd.load(grid, at - GRID, LANES) - simd.load(grid, at + GRID, LANES)
            gx = (across * 10 + (rising + falling) * 3) * gain
            gy = (up * 10 + (rising - falling) * 3) * gain
            x = simd.iota(np.float32, LANES) + (left - MIDDLE)
            y = simd.splat(np.float32(MIDDLE - row), LANES)
            chosen = (gx * gx + gy * gy > FAINT_EDGE**2) & (x * x + y * y < RIM**2)
            simd.store(points, count, compress(x, chosen))
            simd.store(points, POINTS + count, compress(y, chosen))
            simd.store(points, 2 * POINTS + count, compress(gx, chosen))
            simd.store(points, 3 * POINTS + count, compress(gy, chosen))
            count += simd.count_bits(simd.bits(chosen))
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
        place = ((cell * PAIR) << 16) | ((direction & (DIRECTIONS - 1)) * CHANNELS)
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
    """Sum the points in `cells`: each holds its own channels and the next sector's share."""
    for at in range(0, CELLS_SIZE, PAIR):
        simd.store(cells, at, simd.zeros(np.float32, PAIR))
    is_own = simd.convert(simd.iota(np.int32, PAIR) < CHANNELS, np.float32)
    for i in range(count):
        place = np.float32(simd.item(points, i)).view(np.int32)
        channels, cell = simd.load(CHANNEL_TABLE, place & 0xFFFF, CHANNELS), place >> 16
        shares = is_own + (1 - 2 * is_own) * simd.item(points, POINTS + i)
        shared = simd.concat(channels, channels) * shares
        inner, outer = simd.item(points, 2 * POINTS + i), simd.item(points, 3 * POINTS + i)
        simd.store(cells, cell, simd.load(cells, cell, PAIR) + shared * inner)
        simd.store(cells, cell + PAIR, simd.load(cells, cell + PAIR, PAIR) + shared * outer)


@helper
def _balance(cells: Floats, profile: Floats) -> None:
    """Divide each cell by the root of the mass in and beside it."""
    for row in range(0, ROWS, LANES):
        before, here = _two_rings(cells, SECTORS - 1, row), _two_rings(cells, 0, row)
        for sector in range(SECTORS):
            after = _two_rings(cells, sector + 1, row)
            nearby = (before + after) * 0.25 + here * 0.5
            mass = _each_mass(nearby, nearby)
            simd.store(profile, sector * ROWS + row, here / simd.sqrt(mass + 0.025))
            before, here = here, after


@helper
def _two_rings(cells: Floats, sector: int, row: int) -> Vector:
    """Return a sector's channels in two rings, with the share that the sector before it holds."""
    own = 2 * ((sector & (SECTORS - 1)) * ROWS + row)
    passed = 2 * (((sector - 1) & (SECTORS - 1)) * ROWS + row) + CHANNELS
    inner = simd.load(cells, own, CHANNELS) + simd.load(cells, passed, CHANNELS)
    outer = simd.load(cells, own + PAIR, CHANNELS) + simd.load(cells, passed + PAIR, CHANNELS)
    return simd.concat(inner, outer)


_interleave = simd.shuffler(tuple(n // 2 + n % 2 * LANES for n in range(2 * LANES)))
_alternate = simd.shuffler((0, 1) * HARMONICS)
HALF_TURN = SECTORS // 2 * ROWS
WIDTH = 2 * HARMONICS


@helper
def _harmonics(profile: Floats, out: Floats, norms: Floats) -> None:
    """Take each row's Fourier series round the ring, and the detail."""
    # Even harmonics need only the sum of two opposite sectors, and odd ones their difference.
    folded = simd.scratch(np.float32, PROFILE_SIZE)
    for at in range(0, HALF_TURN, LANES):
        here, opposite = simd.load(profile, at, LANES), simd.load(profile, HALF_TURN + at, LANES)
        simd.store(folded, 2 * at, _interleave(here + opposite, here - opposite))

    detail = simd.zeros(np.float32, WIDTH)
    for sector in range(SECTORS // 2):
        pair = simd.zeros(np.float32, 2)
        for ring in range(FIRST_DETAIL_RING, RINGS):
            pair += simd.load(folded, 2 * (sector * ROWS + ring * CHANNELS + DETAIL_CHANNEL), 2)
        detail += simd.load(DETAIL_TABLE, sector * WIDTH, WIDTH) * _alternate(pair, pair)
    simd.store(norms, (RINGS, 0), simd.sqrt(_squared_magnitude(detail * detail)))

    for ring in range(RINGS):
        for row in range(ring * CHANNELS, (ring + 1) * CHANNELS, 4):
            a = b = c = d = simd.zeros(np.float32, WIDTH)
            for sector in range(SECTORS // 2):
                waves = simd.load(WAVE_TABLE, (ring, sector, 0, 0), WIDTH)
                at = 2 * (sector * ROWS + row)
                a, b = a + waves * _spread(folded, at), b + waves * _spread(folded, at + 2)
                c, d = c + waves * _spread(folded, at + 4), d + waves * _spread(folded, at + 6)
            simd.store(out, row * WIDTH, simd.concat(simd.concat(a, b), simd.concat(c, d)))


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
        simd.store(norms, (ring, 0), simd.sqrt(_squared_magnitude(power)))
        energy += _squared_magnitude(power)
    gain = np.float32(1 / math.sqrt(simd.total(energy) + 1e-30))
    for at in range(0, ROWS * WIDTH, LANES):
        simd.store(harmonics, at, simd.load(harmonics, at, LANES) * gain)
    for at in range(0, (RINGS + 1) * HARMONICS, LANES):
        simd.store(norms, at, simd.load(norms, at, LANES) * gain)


@helper
def _spread(folded: Floats, at: int) -> Vector:
    """Return a sum in the lanes of the even harmonics, and a difference in those of the odd."""
    pair = simd.load(folded, at, 2)
    return _alternate(pair, pair)


@helper
def _squared_magnitude(squared_parts: Vector) -> Vector:
    return simd.first_half(squared_parts) + simd.second_half(squared_parts)


@kernel
def magnitudes(descriptors: Floats, out: Floats) -> None:
    """Fill `out` with the magnitude of every harmonic."""
    for at in range(0, out.size, HARMONICS):
        real = simd.load(descriptors, 2 * at, HARMONICS)
        imaginary = simd.load(descriptors, 2 * at + HARMONICS, HARMONICS)
        simd.store(out, at, simd.sqrt(real * real + imaginary * imaginary))
