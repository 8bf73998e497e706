"""The changes of basis that the moments' kernels read; `_kernels.zernike` has the method."""

from fractions import Fraction
from math import comb, factorial

import numpy as np

from fastetalon._kernels.discs import LANES, Floats
from fastetalon._kernels.zernike import GEGENBAUER, LEGENDRE, ROTATIONS


def zernike_table(order: int) -> Floats:
    """Return the planes LEGENDRE, GEGENBAUER, and ROTATIONS + n for each degree n."""
    size = order + 1
    table = np.zeros((ROTATIONS + size, size, (size // LANES + 1) * LANES))
    for k in range(size):
        for i in range(k + 1):  # P_k(cos t) is a sum of cos((k - 2 i) t)
            table[LEGENDRE, k, abs(k - 2 * i)] += comb(2 * i, i) * comb(2 * (k - i), k - i) / 4**k

    # Gegenbauer's polynomials, scaled so that C_(j+1) = 2 x C_j + damping C_(j-1).
    index, j = np.mgrid[1 : size + 1, 1:size]
    table[GEGENBAUER, :, 1:size] = -j * (j + 2 * index - 1) / ((j + index) * (j + index - 1))

    # Orthogonal polynomials of one degree are fixed by their values on the unit circle, where
    # the K_nk are orthogonal too and Zernike's are exp(-i m theta). So project there.
    theta = np.pi * (np.arange(size) + 0.5) / size
    basis = np.zeros((size + 1, size, size))  # [n, k, theta], with a last plane of zeros for n = -1
    for n in range(size):
        damping = table[GEGENBAUER, np.arange(n), np.arange(n)[::-1], None]
        basis[n, :n] = 2 * np.cos(theta) * basis[n - 1, :n] + damping * basis[n - 2, :n]
        basis[n, n] = np.sin(theta) ** n
        duals = basis[n, : n + 1] / np.square(basis[n, : n + 1]).sum(axis=1, keepdims=True)
        angles = np.outer(theta, np.arange(n % 2, n + 1, 2))
        rotation = table[ROTATIONS + n, : n + 1, : 2 * angles.shape[1]]
        rotation[0::2, 0::2] = (n + 1) / np.pi * duals[0::2] @ np.cos(angles)
        rotation[1::2, 1::2] = -(n + 1) / np.pi * duals[1::2] @ np.sin(angles)
    return table


def splitting_table(order: int) -> Floats:
    """Return `zernike_table`, followed by planes [n, m, d] that give pseudo-Zernike moments.

    Entry d multiplies Zernike moment (d, m) of f if d - m is even, and else (d - 1, m) of rho f.
    """
    table = zernike_table(order)
    mixing = np.zeros_like(table[ROTATIONS:])
    for n in range(order + 1):
        for m in range(n + 1):
            for d in range(m, n + 1):
                terms = (
                    _pseudo_coefficient(n, m, power) * _zernike_share(m, power, d)
                    for power in range(d, n + 1, 2)
                )
                mixing[n, m, d] = (n + 1) * sum(terms)
    return np.concatenate([table, mixing])


def _pseudo_coefficient(n: int, m: int, power: int) -> int:
    """Return the coefficient of rho^power in the pseudo-Zernike R_nm."""
    sign = -1 if (n - power) % 2 else 1
    return sign * comb(n + 1 + power, n - m) * comb(n - m, n - power)


def _zernike_share(m: int, power: int, degree: int) -> Fraction:
    """Return the coefficient of R_(degree, m) in rho^power, divided by degree + 1.

    Both `power` and `degree` are first lowered to the parity of m.
    """
    i, s = (power - m) // 2, (degree - m) // 2
    return Fraction(factorial(i) * factorial(m + i), factorial(i - s) * factorial(m + i + s + 1))
