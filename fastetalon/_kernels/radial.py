"""Radial polynomials of both families, R_nm = rho^m P_k, from one Jacobi recurrence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd.prefetch import prefetch

_PIXELS = cpu.REGISTERS // 8 * cpu.lanes(np.float64)
_RADII = 2 * _PIXELS  # the recurrence alone keeps only three tiles in the registers
_AHEAD = 256  # columns; the CPU does not foresee stores to so many rows by itself
_LINE = 8


@helper
def pair_index(n: int, m: int, pseudo: bool) -> int:
    """Return the place of (n, m) among a family's pairs."""
    return n * (n + 1) // 2 + m if pseudo else (n + 1) * (n + 1) // 4 + m // 2


@helper
def next_jacobi(
    table: NDArray[np.float64],
    m: int,
    k: int,
    x: simd.Vector,
    current: simd.Vector,
    previous: simd.Vector,
) -> simd.Vector:
    """Return P_(k+1)(x) from P_k and P_(k-1)."""
    factor = simd.fma(x, simd.item(table, (m, k, 0)), simd.item(table, (m, k, 1)))
    return simd.fma(factor, current, previous * simd.item(table, (m, k, 2)))


@helper
def _power(base: simd.Vector, exponent: int) -> simd.Vector:
    power = simd.splat(1.0, _RADII)
    while exponent:
        if exponent & 1:
            power *= base
        base, exponent = base * base, exponent >> 1
    return power


@kernel
def radial_polynomials(
    rho: NDArray[Any],
    start: int,
    stop: int,
    pseudo: bool,
    table: NDArray[np.float64],
    out: NDArray[Any],
) -> None:
    """Fill part of `out`, which has a row for each pair (n, m).

    `start` and `stop` count the radii once for each m. So few rows are written at a time, while
    their fresh pages are still cached, and threads do not wait for the same page.
    """
    for m in range(start // len(rho), (stop - 1) // len(rho) + 1):
        end = min(stop - m * len(rho), len(rho))
        for at in range(max(start - m * len(rho), 0), end, _RADII):
            r = simd.convert(simd.load_first(rho, at, _RADII, end - at), np.float64)
            x = 2.0 * (r if pseudo else r * r) - 1.0
            previous, current = simd.zeros(np.float64, _RADII), _power(r, m)
            for k, n in enumerate(range(m, len(table), 1 if pseudo else 2)):
                place = pair_index(n, m, pseudo) * len(rho) + at
                for line in range(0, _RADII, _LINE):
                    prefetch(out, place + _AHEAD + line)
                if at + _RADII <= end:
                    simd.store(out, place, simd.convert(current, out.dtype))
                else:
                    simd.store_first(out, place, simd.convert(current, out.dtype), end - at)
                previous, current = current, next_jacobi(table, m, k, x, current, previous)


@kernel
def sum_series(
    parts: NDArray[np.float64],
    start: int,
    stop: int,
    pseudo: bool,
    table: NDArray[np.float64],
    out: NDArray[Any],
) -> None:
    """Fill some rows of `out`, square images one below another, from their moments' `parts`."""
    size, zeros = out.shape[1], simd.zeros(np.float64, _PIXELS)
    for row in range(start, stop):
        moments, y = parts[row // size], (size - 1 - 2 * (row % size)) / size
        for at in range(0, size, _PIXELS):
            x = (2.0 * simd.iota(np.float64, _PIXELS) + (2 * at + 1 - size)) / size
            squared = x * x + y * y
            argument = 2.0 * (simd.sqrt(squared) if pseudo else squared) - 1.0
            levels, real, imaginary = zeros, zeros + 1.0, zeros  # (x + i y)^m
            for m in range(len(table)):
                previous, current = zeros, zeros + (2.0 if m else 1.0)  # -m adds the conjugate
                for k, n in enumerate(range(m, len(table), 1 if pseudo else 2)):
                    part = 2 * pair_index(n, m, pseudo)
                    levels += current * (real * moments[part] - imaginary * moments[part + 1])
                    previous, current = (
                        current,
                        next_jacobi(table, m, k, argument, current, previous),
                    )
                real, imaginary = real * x - imaginary * y, real * y + imaginary * x
            levels = simd.select(squared <= 1.0, levels, 0.0)
            simd.store_first(out, (row, at), simd.convert(levels, out.dtype), size - at)
