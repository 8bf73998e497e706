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
    Extents,
    Floats,
    Pixels,
    clip,
    columns,
    load_weights,
    over_images,
    span,
)
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel

MAX_ORDER = 100
# The planes of the table: [k, l] for steps 1 to 2, [k, n - k] for C, and [k, m] for each degree.
LEGENDRE, GEGENBAUER, ROTATIONS = range(3)
# A pixel whose centre is on the circle is inside, whichever way the squares round.
RIM = 1 + 2.0**-48

_ROWS = cpu.REGISTERS // 4  # a tile and the two terms of its recurrence fill the registers
_TILE = _ROWS * LANES
_PANEL = 4 * LANES  # columns that step 2 takes at once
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


@helper
def _add_chebyshev(weights: simd.Vector, t: simd.Vector, order: int, sums: Floats, at: int) -> None:
    """Add the tile's sums of f T_k(t) to those of its columns, two degrees a turn."""
    twice, even, odd = t + t, weights, weights * t
    for k in range(0, order + 1, 2):
        here = k * _PANEL + at
        simd.store(sums, here, simd.load(sums, here, LANES) + _add_rows(even))
        if k == order:
            break
        simd.store(sums, here + _PANEL, simd.load(sums, here + _PANEL, LANES) + _add_rows(odd))
        even = twice * odd - even
        odd = twice * even - odd


@helper
def _sum_columns(
    image: Pixels,
    extents: Extents,
    panel: Box,
    disc: Disc,
    order: int,
    times_rho: bool,
    sums: Floats,
) -> simd.Vector:
    """Do step 1 for a panel of columns, and return their h."""
    place = simd.iota(np.float64, _PANEL) + panel.left
    across = (place - disc.x) * (place - disc.x)
    squared_radius = disc.radius * disc.radius
    chords = simd.sqrt(simd.maximum(squared_radius - across, _SHORTEST_CHORD * squared_radius))
    limits, scales = simd.scratch(np.float64, _PANEL), simd.scratch(np.float64, _PANEL)
    simd.store(limits, 0, simd.select(place < panel.right, RIM * squared_radius - across, -1.0))
    simd.store(scales, 0, 1.0 / chords)
    for k in range(order + 2):
        simd.store(sums, k * _PANEL, simd.zeros(np.float64, _PANEL))

    weights, heights = simd.scratch(np.float64, _TILE), simd.scratch(np.float64, _TILE)
    for top in range(panel.top, panel.bottom, _ROWS):
        left, right = span(extents, top, min(top + _ROWS, panel.bottom))
        first = max(left - panel.left, 0) // LANES * LANES
        for at in range(first, min(right, panel.right) - panel.left, LANES):
            for row in range(_ROWS):
                up = disc.y - (top + row)
                rise = up * up if top + row < panel.bottom else math.inf
                pixels = load_weights(image, panel.left + at, min(top + row, panel.bottom - 1))
                pixels = simd.select(simd.load(limits, at, LANES) >= rise, pixels, 0.0)
                if times_rho:
                    dx = columns(panel.left + at) - disc.x
                    pixels *= simd.sqrt(dx * dx + up * up) * (1 / disc.radius)
                simd.store(weights, row * LANES, pixels)
                simd.store(heights, row * LANES, simd.load(scales, at, LANES) * up)
            tile, t = simd.load(weights, 0, _TILE), simd.load(heights, 0, _TILE)
            _add_chebyshev(tile, t, order, sums, at)
    return chords / disc.radius


@helper
def _add_columns(
    sums: Floats, x: simd.Vector, h: simd.Vector, order: int, table: Floats, totals: Floats
) -> None:
    """Do step 2 for a panel: add to totals[n (n + 1) / 2 + k] the moment of K_nk."""
    twice, power = x + x, simd.splat(1.0, _PANEL)
    for k in range(order + 1):
        previous = current = simd.zeros(np.float64, _PANEL)
        for term in range(k & 1, k + 1, 2):
            share = simd.item(table, (LEGENDRE, k, term))
            current += simd.load(sums, term * _PANEL, _PANEL) * share
        current *= power
        at = k * (k + 3) // 2
        for n in range(k, order + 1):
            totals[np.uint64(at)] += simd.total(current)
            damping = simd.item(table, (GEGENBAUER, k, n - k))
            previous, current = current, simd.fma(twice, current, previous * damping)
            at += n + 1
        power *= h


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
            simd.store_first(out, start + at, moments, parts - at)
        start += parts


@kernel
def zernike_sums(
    image: Pixels,
    extents: Extents,
    box: Box,
    disc: Disc,
    order: int,
    times_rho: bool,
    table: Floats,
    out: Floats,
) -> None:
    """Fill `out` with (n + 1) / pi * sum(f R_nm exp(-i m theta)), or the same for rho f."""
    sums, totals = simd.scratch(np.float64, _PANEL_SUMS), simd.scratch(np.float64, _POLYNOMIALS)
    for at in range((order + 1) * (order + 2) // 2):
        totals[at] = 0
    box = clip(box, disc.x, disc.y, disc.radius)
    for left in range(box.left, box.right, _PANEL):
        panel = Box(left, box.top, min(left + _PANEL, box.right), box.bottom)
        h = _sum_columns(image, extents, panel, disc, order, times_rho, sums)
        x = (simd.iota(np.float64, _PANEL) + left - disc.x) * (1 / disc.radius)
        _add_columns(sums, x, h, order, table, totals)
    _rotate(totals, order, table, out)


@helper
def rescale(out: Floats, radius: float, normalize: int) -> bool:
    """Divide the sums by the weight in the disc, or else multiply them by a pixel's area."""
    divisor = math.pi * out[0] if normalize else radius * radius
    for at in range(len(out)):
        out[at] /= divisor
    return bool(divisor > 0)


@helper
def moments_of(
    image: Pixels,
    extents: Extents,
    box: Box,
    disc: Disc,
    table: Floats,
    normalize: int,
    out: Floats,
) -> bool:
    """Fill `out` with the Zernike moments of one located image."""
    zernike_sums(image, extents, box, disc, table.shape[1] - 1, False, table, out)
    return rescale(out, disc.radius, normalize)


zernike_moments = over_images(moments_of)
