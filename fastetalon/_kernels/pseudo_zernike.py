"""Pseudo-Zernike moments: from Zernike moments at low orders, from the recurrence above them."""

import numpy as np

from fastetalon._kernels.discs import (
    LANES,
    Box,
    Floats,
    Located,
    clip,
    columns,
    load_weights,
    over_images,
    span,
)
from fastetalon._kernels.radial import next_jacobi, pair_index
from fastetalon._kernels.zernike import RIM, ROTATIONS, rescale, zernike_sums
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper

# Splitting a polynomial into its even and odd parts loses 0.77 digits an order.
MAX_SPLIT_ORDER = 9
# It magnifies the rounding of long sums as much, so each block is mixed before it is added.
_BLOCK_HEIGHT, _BLOCK_WIDTH = 160, 960
_PARTS = (MAX_SPLIT_ORDER + 2) ** 2 // 4 * 2
_ROWS = 4
_TILE = _ROWS * LANES


@helper
def _add_mixed(even: Floats, odd: Floats, table: Floats, out: Floats) -> None:
    """Mix the Zernike moments of f and of rho f. The last planes of `table` are [n, m, degree]."""
    order = table.shape[1] - 1
    for n in range(order + 1):
        plane = ROTATIONS + order + 1 + n
        for m in range(n + 1):
            moment = simd.load(out, 2 * pair_index(n, m, True), 2)
            for degree in range(m, n + 1, 2):
                at = 2 * pair_index(degree, m, False)
                moment += simd.load(even, at, 2) * simd.item(table, (plane, m, degree))
                if degree < n:
                    moment += simd.load(odd, at, 2) * simd.item(table, (plane, m, degree + 1))
            simd.store(out, 2 * pair_index(n, m, True), moment)


@helper
def _by_splitting(shape: Located, table: Floats, normalize: int, out: Floats) -> bool:
    image, extents, box, disc = shape
    for at in range(len(out)):
        out[at] = 0
    order, box = table.shape[1] - 1, clip(box, disc.x, disc.y, disc.radius)
    even, odd = simd.scratch(np.float64, _PARTS), simd.scratch(np.float64, _PARTS)
    for top in range(box.top, box.bottom, _BLOCK_HEIGHT):
        bottom = min(top + _BLOCK_HEIGHT, box.bottom)
        left, right = span(extents, top, bottom)
        for x in range(left, right, _BLOCK_WIDTH):
            block = Located(image, extents, Box(x, top, min(x + _BLOCK_WIDTH, right), bottom), disc)
            zernike_sums(block, order, False, table, even)
            zernike_sums(block, max(order - 1, 0), True, table, odd)
            _add_mixed(even, odd, table, out)
    return rescale(out, disc.radius, normalize)


@helper
def _add_tile(
    real: simd.Vector, x: simd.Vector, y: simd.Vector, table: Floats, out: Floats
) -> None:
    """Add the sums of f (x + i y)^m P_(n-m)(2 rho - 1); `real` comes in as f."""
    argument = 2.0 * simd.sqrt(x * x + y * y) - 1.0
    imaginary = zeros = simd.zeros(np.float64, _TILE)
    for m in range(len(table)):
        previous, current = zeros, zeros + 1.0
        for n in range(m, len(table)):
            at = np.uint64(2 * pair_index(n, m, True))
            out[at] += simd.total(current * real)
            out[at + np.uint64(1)] += simd.total(current * imaginary)
            previous, current = current, next_jacobi(table, m, n - m, argument, current, previous)
        real, imaginary = real * x - imaginary * y, real * y + imaginary * x


@helper
def _by_recurrence(shape: Located, table: Floats, normalize: int, out: Floats) -> bool:
    image, extents, box, disc = shape
    for at in range(len(out)):
        out[at] = 0
    weights = simd.scratch(np.float64, _TILE)
    across, down = simd.scratch(np.float64, _TILE), simd.scratch(np.float64, _TILE)
    box = clip(box, disc.x, disc.y, disc.radius)
    for top in range(box.top, box.bottom, _ROWS):
        left, right = span(extents, top, min(top + _ROWS, box.bottom))
        for x in range(max(left, box.left), min(right, box.right), LANES):
            for row in range(_ROWS):
                dx, dy = columns(x) - disc.x, simd.splat(top + row - disc.y, LANES)
                inside = dx * dx + dy * dy <= RIM * disc.radius * disc.radius
                inside &= columns(x) < (right if top + row < box.bottom else 0)
                pixels = load_weights(image, x, top + row)
                simd.store(weights, row * LANES, simd.select(inside, pixels, 0.0))
                simd.store(across, row * LANES, simd.select(inside, dx / disc.radius, 0.0))
                simd.store(down, row * LANES, simd.select(inside, dy / disc.radius, 0.0))
            tile = simd.load(weights, 0, _TILE)
            if simd.bits(tile != 0.0):
                _add_tile(tile, simd.load(across, 0, _TILE), simd.load(down, 0, _TILE), table, out)
    for n in range(len(table)):
        for at in range(n * (n + 1), (n + 1) * (n + 2)):
            out[at] *= (n + 1) / np.pi
    return rescale(out, disc.radius, normalize)


moments_by_splitting = over_images(_by_splitting)
moments_by_recurrence = over_images(_by_recurrence)
