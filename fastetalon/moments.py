"""Zernike and pseudo-Zernike moments, and the images that they describe."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels import pseudo_zernike, zernike
from fastetalon._kernels.radial import sum_series
from fastetalon._moment_tables import splitting_table, zernike_table
from fastetalon._options import whole_number
from fastetalon._runtime.threads import run_blocks
from fastetalon._weights import Job, apply, finite_numbers
from fastetalon.images import ImageLike, Images
from fastetalon.polynomials import checked_order, count_pairs, jacobi_table

_COMPLEX: dict[int, np.dtype[Any]] = {4: np.dtype(np.complex64), 8: np.dtype(np.complex128)}
_MAX_SIZE = 8192


def zernike_moments(
    images: ImageLike | Images,
    order: int = 12,
    *,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
    normalize: bool = True,
) -> NDArray[Any]:
    """Compute A_nm = (n + 1) / pi * sum(f R_nm(rho) exp(-i m theta)) over a disc.

    Pixel values are the weights f, and theta = atan2(yc - y, x - xc). A pixel counts if its
    centre is in the disc. Turning a shape changes only the phases.

    Parameters
    ----------
    images : image or images
        A 2-D array, a path or a PIL image; a sequence of images; or a stack (n, height, width).
    order : int
        The highest n, from 0 to 100.
    center : (x, y) or array of shape (n, 2), optional
        By default, each image's centroid.
    radius : float or array of shape (n,), optional
        By default, the smallest that holds every nonzero pixel whole.
    normalize : bool
        Whether to make the weights in the disc sum to one. If not, each is multiplied by its
        pixel's area on the unit disc, which gives the textbook integral.

    Returns
    -------
    ndarray, shape (pairs,) for one image or (n, pairs)
        In the order of `zernike_indices`; complex64 for float32 pixels, otherwise complex128.

    Raises
    ------
    ValueError
        If an image is not finite, or has no weight to find a disc from or to normalise by.
    """
    parts = apply(moments_job(order, False, normalize), images, center, radius)
    return parts.view(_COMPLEX[parts.itemsize])


def pseudo_zernike_moments(
    images: ImageLike | Images,
    order: int = 12,
    *,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
    normalize: bool = True,
) -> NDArray[Any]:
    """Compute pseudo-Zernike moments, which have every m from 0 to n.

    The formula, the arguments and the errors are those of `zernike_moments`. Orders up to 9
    take a much faster route than higher ones.

    Returns
    -------
    ndarray, shape (pairs,) for one image or (n, pairs)
        In the order of `pseudo_zernike_indices`.
    """
    parts = apply(moments_job(order, True, normalize), images, center, radius)
    return parts.view(_COMPLEX[parts.itemsize])


@lru_cache(maxsize=32, typed=True)
def moments_job(order: int, pseudo: bool, normalize: bool) -> Job:
    """Check `order`, and choose the kernel and its table."""
    order = checked_order(order)
    pairs = count_pairs(order, pseudo=pseudo)
    if not pseudo:
        kernel, table, steps = zernike.zernike_moments, zernike_table(order), order
    elif order <= pseudo_zernike.MAX_SPLIT_ORDER:
        kernel, table, steps = (
            pseudo_zernike.moments_by_splitting,
            splitting_table(order),
            2 * order,
        )
    else:
        kernel, table, steps = (
            pseudo_zernike.moments_by_recurrence,
            jacobi_table(order, True),
            pairs * 4,
        )
    return Job(kernel, table, int(bool(normalize)), 2 * pairs, 0.1 + 0.015 * steps, bool(normalize))


def reconstruct(moments: ArrayLike, size: int, *, pseudo: bool = False) -> NDArray[Any]:
    """Return the image that moments describe, on the disc inscribed in a square.

    Parameters
    ----------
    moments : array, shape (pairs,) or (n, pairs)
        Complex moments. Those taken with ``normalize=False`` give back the image's own levels.
    size : int
        The side of the result, up to 8192. The disc has the radius size / 2.
    pseudo : bool
        Whether they are pseudo-Zernike moments.

    Returns
    -------
    ndarray, shape (size, size) or (n, size, size)
        Zero outside the disc; float32 for complex64 moments, otherwise float64.
    """
    given, size = (
        finite_numbers(moments, "moments", "uifc"),
        whole_number(size, "size", 1, _MAX_SIZE),
    )
    order = _order_of(given, pseudo)
    rows = given.reshape(-1, given.shape[-1]).astype(np.complex128, order="C").view(np.float64)
    out = np.empty((len(rows) * size, size), np.float32 if given.dtype.char in "fF" else np.float64)
    table = jacobi_table(order, bool(pseudo))

    def work(start: int, stop: int) -> None:
        sum_series(rows, start, stop, bool(pseudo), table, out)

    run_blocks(work, len(out), 0.1 * size * given.shape[-1])
    return out.reshape(*given.shape[:-1], size, size)


def _order_of(moments: NDArray[Any], pseudo: bool) -> int:
    counts = [count_pairs(order, pseudo=pseudo) for order in range(zernike.MAX_ORDER + 1)]
    if moments.ndim not in (1, 2) or moments.shape[-1] not in counts:
        raise ValueError(
            f"moments has shape {moments.shape}, which fits no order with pseudo={pseudo}; "
            "pass every moment up to an order, as (pairs,) or (n, pairs), and check pseudo"
        )
    return counts.index(moments.shape[-1])
