"""Zernike moments in O(order) steps a pixel, with no resampling and no loss at high orders.

A column of pixels at x crosses the unit disc in a chord of half-length h = sqrt(1 - x^2). With
Legendre's P and Gegenbauer's C, the polynomials

    K_nk(x, y) = C_(n-k)^(k+1)(x) h^k P_k(y / h),    k = 0 .. n,

are orthogonal on the disc, and span the same space as the Zernike polynomials of degree n. So:

1. Down each column, sum f T_k(y / h), with Chebyshev's T: one multiply-add a degree and pixel.
2. Across the columns, turn those sums into the moments of K_nk.
3. Within each degree, rotate them into Zernike's basis.

Every argument lies in [-1, 1] and every change of basis is well conditioned, whereas polynomials
that are separable in x and y cancel catastrophically from order 20 on.
"""

import math
from collections.abc import Callable

import numpy as np

from fastetalon._kernels.discs import (
    LANES,
    Box,
    Disc,
    Floats,
    Located,
    Pixels,
    clip,
    columns,
    load_weights,
    over_images,
    span,
)
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd.prefetch import prefetch

MAX_ORDER = 100
# The planes of the table: [k, l] for steps 1 to 2, [k, n - k] for C, and [k, m] for each degree.
LEGENDRE, GEGENBAUER, ROTATIONS = range(3)
# A pixel whose centre is on the circle is inside, whichever way the squares round.
RIM = 1 + 2.0**-48

_ROWS = cpu.REGISTERS // 8  # the recurrence keeps five tiles in the registers
_TILE = _ROWS * LANES
_PANEL = 96  # columns that step 1 takes at once
_WIDE, _MIDDLING = 2 * _TILE, _TILE  # and step 2
# What is kept of each column: the largest dy^2 inside, 1 / the half-length in pixels, h and 2 x.
_LIMIT, _SCALE, _H, _TWICE_X, _CHORDS = range(0, 5 * _PANEL, _PANEL)
_PANEL_SUMS = (MAX_ORDER + 2) * _PANEL
_POLYNOMIALS = (MAX_ORDER + 1) * (MAX_ORDER + 2) // 2
_SHORTEST_CHORD = 2.0**-52


def _row_adder(rows: int) -> Callable[[simd.Vector], simd.Vector]:
    """Make a helper that adds up the `rows` rows of a tile."""
    add_rest = _row_adder(rows // 2) if rows > 2 else helper(lambda row: row)

    @helper
    def add_rows(tile: simd.Vector) -> simd.Vector:
        return add_rest(simd.first_half(tile) + simd.second_half(tile))

    return add_rows


_add_rows = _row_adder(_ROWS)
_by_row = simd.shuffler(tuple(lane // LANES for lane in range(_TILE)))
_by_column = simd.shuffler(tuple(lane % LANES for lane in range(_TILE)))


@helper
def _add_degree(terms: simd.Vector, sums: Floats, at: int) -> None:
    simd.store(sums, at, simd.load(sums, at, LANES) + _add_rows(terms))


@helper
def _add_chebyshev(
    even: simd.Vector, odd: simd.Vector, t: simd.Vector, order: int, sums: Floats, at: int
) -> None:
    """Add to its columns' sums a tile's `even` times T_0(t), T_2(t).. and `odd` times T_1(t).."""
    odd *= t
    t2 = (t + t) * t - 1.0
    twice, other_even, other_odd = t2 + t2, even * t2, odd
    last = at + order * _PANEL
    _add_degree(even, sums, at)
    while at < last:  # T_(k+2) = 2 T_2 T_k - T_(k-2); taking turns saves moving the tiles
        other_even = twice * even - other_even
        _add_degree(odd, sums, at + _PANEL)
        _add_degree(other_even, sums, at + 2 * _PANEL)
        if at + 2 * _PANEL >= last:
            break
        other_odd, even = twice * odd - other_odd, twice * other_even - even
        _add_degree(other_odd, sums, at + 3 * _PANEL)
        _add_degree(even, sums, at + 4 * _PANEL)
        odd, at = twice * other_odd - odd, at + 4 * _PANEL


@helper
def _load_rows(
    image: Pixels, x: int, top: int, step: int, limits: simd.Vector, rises: simd.Vector
) -> simd.Vector:
    """Load a tile from row `top` on, with zeros wherever a row's rise exceeds a column's limit."""
    tile = simd.scratch(np.float64, _TILE)
    for row in range(_ROWS):
        pixels = load_weights(image, x, top + step * row)
        simd.store(tile, row * LANES, simd.select(limits >= simd.lane(rises, row), pixels, 0.0))
    return simd.load(tile, 0, _TILE)


@helper
def _start_columns(panel: Box, disc: Disc, order: int, chords: Floats, sums: Floats) -> None:
    """Fill `chords`, and clear the sums."""
    squared_radius = disc.radius * disc.radius
    for at in range(0, panel.right - panel.left, _MIDDLING):
        place = simd.iota(np.float64, _MIDDLING) + (panel.left + at)
        across = (place - disc.x) * (place - disc.x)
        half = simd.sqrt(simd.maximum(squared_radius - across, _SHORTEST_CHORD * squared_radius))
        limits = simd.select(place < panel.right, RIM * squared_radius - across, -1.0)
        simd.store(chords, _LIMIT + at, limits)
        simd.store(chords, _SCALE + at, 1.0 / half)
        simd.store(chords, _H + at, half * (1 / disc.radius))
        simd.store(chords, _TWICE_X + at, (place - disc.x) * (2 / disc.radius))
        for k in range(order + 1 + order % 2):  # step 1 ends on an even degree
            simd.store(sums, k * _PANEL + at, simd.zeros(np.float64, _MIDDLING))


@helper
def _sum_columns(
    shape: Located, panel: Box, order: int, times_rho: bool, chords: Floats, sums: Floats
) -> None:
    """Do step 1 for a panel of columns.

    If the centre lies on a row or halfway between two, each row above it shares its T_k, up to
    sign, with one below, and the two are taken as one.
    """
    image, extents, _, disc = shape
    mirror = math.floor(2 * disc.y)  # a row plus its partner
    is_paired = mirror == 2 * disc.y and panel.top < disc.y < panel.bottom - 1
    first, last, ahead = panel.top, panel.bottom, image.size
    if is_paired:
        first, last = min(first, mirror + 1 - last), mirror // 2 + 1
    for top in range(first, last, _ROWS):
        bottom, y = min(top + _ROWS, last), simd.iota(np.float64, _ROWS) + top
        left, right = span(extents, max(top, panel.top), bottom)
        if is_paired:
            below = span(extents, mirror + 1 - bottom, min(mirror + 1 - top, panel.bottom))
            left, right = min(left, below[0]), max(right, below[1])
        up, partner = disc.y - y, mirror - y
        rises = simd.select((y >= panel.top) & (y < bottom), up * up, math.inf)
        partner_rises = simd.select((y < partner) & (partner < panel.bottom), up * up, math.inf)
        lowest = simd.smallest(up * up)
        start = max(left - panel.left, 0) // LANES * LANES
        for at in range(start, min(right, panel.right) - panel.left, LANES):
            x, limits = panel.left + at, simd.load(chords, _LIMIT + at, LANES)
            for _ in range(_ROWS):  # meanwhile, fetch the next image of a stack
                prefetch(image, ahead)
                ahead += 2 * LANES
            if not simd.bits(limits >= lowest):
                continue
            even = odd = _load_rows(image, x, top, 1, limits, rises)
            if is_paired:
                partners = _load_rows(image, x, mirror - top, -1, limits, partner_rises)
                even, odd = even + partners, odd - partners
            scales, dy = simd.load(chords, _SCALE + at, LANES), _by_row(up, up)
            if times_rho:
                dx = _by_column(columns(x) - disc.x, scales)
                rho = simd.sqrt(dx * dx + dy * dy) * (1 / disc.radius)
                even, odd = even * rho, odd * rho
            _add_chebyshev(even, odd, dy * _by_column(scales, scales), order, sums, at)


def _column_adder(lanes: int) -> Callable[[Floats, Floats, int, int, Floats, Floats], int]:
    """Make step 2 for so many columns. A wider one shares each sum across lanes among more."""

    @helper
    def add_columns(
        sums: Floats, chords: Floats, start: int, order: int, table: Floats, totals: Floats
    ) -> int:
        """Add to totals[n (n + 1) / 2 + k] the moment of K_nk, and return the next column."""
        power = simd.splat(1.0, lanes)
        for k in range(order + 1):
            previous = current = simd.zeros(np.float64, lanes)
            for term in range(k & 1, k + 1, 2):
                share = simd.item(table, (LEGENDRE, k, term))
                current += simd.load(sums, term * _PANEL + start, lanes) * share
            current *= power
            twice_x, at = simd.load(chords, _TWICE_X + start, lanes), k * (k + 3) // 2
            for n in range(k, order + 1):
                totals[np.uint64(at)] += simd.total(current)
                damping = simd.item(table, (GEGENBAUER, k, n - k))
                previous, current = current, simd.fma(twice_x, current, previous * damping)
                at += n + 1
            power *= simd.load(chords, _H + start, lanes)
        return start + lanes

    return add_columns


_add_wide, _add_middling, _add_narrow = map(_column_adder, (_WIDE, _MIDDLING, LANES))


@helper
def _rotate(totals: Floats, order: int, table: Floats, out: Floats) -> None:
    """Do step 3: fill `out` with the real and imaginary part of each moment."""
    start = 0
    for n in range(order + 1):
        parts = n // 2 * 2 + 2
        for at in range(0, parts, LANES):
            moments = simd.zeros(np.float64, LANES)
            for k in range(n + 1):
                total = simd.item(totals, n * (n + 1) // 2 + k)
                moments += simd.load(table, (ROTATIONS + n, k, at), LANES) * total
            simd.store_first(out, start + at, moments, len(out) - start - at)  # later n overwrite
        start += parts


@kernel
def zernike_sums(shape: Located, order: int, times_rho: bool, table: Floats, out: Floats) -> None:
    """Fill `out` with (n + 1) / pi * sum(f R_nm exp(-i m theta)), or the same for rho f."""
    disc = shape.disc
    sums, totals = simd.scratch(np.float64, _PANEL_SUMS), simd.scratch(np.float64, _POLYNOMIALS)
    chords = simd.scratch(np.float64, _CHORDS)
    for at in range((order + 1) * (order + 2) // 2):
        totals[at] = 0
    box = clip(shape.box, disc.x, disc.y, disc.radius)
    for left in range(box.left, box.right, _PANEL):
        panel = Box(left, box.top, min(left + _PANEL, box.right), box.bottom)
        _start_columns(panel, disc, order, chords, sums)
        _sum_columns(shape, panel, order, times_rho, chords, sums)
        at, width = 0, panel.right - left
        while at < width:
            if width - at > _MIDDLING:
                at = _add_wide(sums, chords, at, order, table, totals)
            elif width - at > LANES:
                at = _add_middling(sums, chords, at, order, table, totals)
            else:
                at = _add_narrow(sums, chords, at, order, table, totals)
    _rotate(totals, order, table, out)


@helper
def rescale(out: Floats, radius: float, normalize: int) -> bool:
    """Divide the sums by the weight in the disc, or else multiply them by a pixel's area."""
    divisor = math.pi * out[0] if normalize else radius * radius
    factor = 1 / divisor
    for at in range(len(out)):
        out[at] *= factor
    return bool(divisor > 0)


@helper
def moments_of(shape: Located, table: Floats, normalize: int, out: Floats) -> bool:
    """Fill `out` with the Zernike moments of one located image."""
    zernike_sums(shape, table.shape[1] - 1, False, table, out)
    return rescale(out, shape.disc.radius, normalize)


zernike_moments = over_images(moments_of)
