"""Indices and radial polynomials of the Zernike and pseudo-Zernike families."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels.radial import radial_polynomials
from fastetalon._kernels.zernike import MAX_ORDER
from fastetalon._options import whole_number
from fastetalon._runtime.threads import run_blocks
from fastetalon._weights import finite_numbers, is_single

_HUGE_PAGE = 2 << 20
_ALWAYS_FRESH = 32 << 20  # bytes from which malloc no longer reuses freed memory


def zernike_indices(order: int) -> NDArray[np.int64]:
    """Return the pairs (n, m) with 0 <= m <= n <= order and n - m even, sorted by n, then m.

    Parameters
    ----------
    order : int
        From 0 to 100.

    Returns
    -------
    ndarray, shape (pairs, 2)
    """
    return indices(order, pseudo=False)


def pseudo_zernike_indices(order: int) -> NDArray[np.int64]:
    """Return all pairs (n, m) with 0 <= m <= n <= order <= 100, as `zernike_indices` does."""
    return indices(order, pseudo=True)


def zernike_radial(rho: ArrayLike, order: int) -> NDArray[Any]:
    """Evaluate every Zernike radial polynomial R_nm up to `order`.

    Parameters
    ----------
    rho : array of any shape
        Radii; the unit disc is 0 to 1.
    order : int
        From 0 to 100.

    Returns
    -------
    ndarray, shape (pairs, *rho.shape)
        In the order of `zernike_indices`; float32 for float32 radii, otherwise float64.
    """
    return radial(rho, order, pseudo=False)


def pseudo_zernike_radial(rho: ArrayLike, order: int) -> NDArray[Any]:
    """Evaluate every pseudo-Zernike radial polynomial, with the arguments of `zernike_radial`.

    Returns
    -------
    ndarray, shape (pairs, *rho.shape)
        In the order of `pseudo_zernike_indices`.
    """
    return radial(rho, order, pseudo=True)


def checked_order(order: object) -> int:
    """Return `order` as an int, refusing one whose precision is not vouched for."""
    return whole_number(order, "order", 0, MAX_ORDER)


def count_pairs(order: int, *, pseudo: bool) -> int:
    """Return how many pairs (n, m) a family has up to `order`."""
    return (order + 1) * (order + 2) // 2 if pseudo else (order + 2) ** 2 // 4


def indices(order: int, *, pseudo: bool) -> NDArray[np.int64]:
    """Return the pairs (n, m) of either family."""
    return _all_pairs(pseudo)[: count_pairs(checked_order(order), pseudo=pseudo)].copy()


@cache
def _all_pairs(pseudo: bool) -> NDArray[np.int64]:
    pairs = np.stack(np.tril_indices(MAX_ORDER + 1), axis=1).astype(np.int64)
    return pairs if pseudo else pairs[pairs.sum(axis=1) % 2 == 0]


def radial(rho: ArrayLike, order: int, *, pseudo: bool) -> NDArray[Any]:
    """Evaluate the radial polynomials of either family."""
    order, given = checked_order(order), finite_numbers(rho, "rho")
    radii = np.require(given, np.float32 if is_single(given) else np.float64, ["C", "A"]).reshape(
        -1
    )
    table, pairs = jacobi_table(order, pseudo), count_pairs(order, pseudo=pseudo)
    out = _on_huge_pages(pairs * radii.nbytes).view(radii.dtype)

    def work(start: int, stop: int) -> None:
        radial_polynomials(radii, start, stop, pseudo, table, out)

    run_blocks(work, len(table) * len(radii), 0.5 * pairs / len(table), multiple=64)
    return out.reshape(pairs, *given.shape)


def _on_huge_pages(size: int) -> NDArray[np.uint8]:
    """Return `size` empty bytes, without the ragged ends that cost hundreds of page faults."""
    if size < _ALWAYS_FRESH:
        return np.empty(size, np.uint8)
    space = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    return space[-space.ctypes.data % _HUGE_PAGE :][:size]


@lru_cache(maxsize=16)
def jacobi_table(order: int, pseudo: bool) -> NDArray[np.float64]:
    """Return (a, b, c) at [m, k], such that P_(k+1)(x) = (a x + b) P_k(x) + c P_(k-1)(x)."""
    m, k = np.mgrid[0 : order + 1, 1 : order + 2].astype(np.float64)
    beta = 2 * m + 1 if pseudo else m
    c = 2 * k + beta
    table = np.stack(
        [(c - 1) * c * (c - 2), -(c - 1) * beta**2, -2 * (k - 1) * (k + beta - 1) * c], axis=-1
    )
    table[:, 1:] /= (2 * k * (k + beta) * (c - 2))[:, 1:, None]
    table[:, 0, 0], table[:, 0, 1] = beta[:, 0] / 2 + 1, -beta[:, 0] / 2
    return table
