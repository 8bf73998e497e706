"""Distances between the rows of two tables: all of them, the nearest, or those within a radius."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._index import Index, brief


def pairwise_distances(
    X: ArrayLike, Y: ArrayLike | None = None, *, metric: str = "euclidean"
) -> NDArray[Any]:
    """Return the distance from each row of X to each row of Y.

    Parameters
    ----------
    X : array_like of shape (n, d)
    Y : array_like of shape (m, d), optional
        X itself by default.
    metric : {"euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "hamming"}
        Valued as in SciPy's `cdist`.

    Returns
    -------
    ndarray of shape (n, m)
        float32 if numpy promotes the two dtypes to float32, and otherwise float64.
    """
    if (matrix := brief.distances(X, X if Y is None else Y, metric)) is not None:
        return matrix
    if Y is None:
        index = Index(X, metric, "X", keep=False)
        return index.distances(index.Y)
    return Index(Y, metric, keep=False).distances(X)


def nearest(
    X: ArrayLike, Y: ArrayLike, *, k: int = 1, metric: str = "euclidean"
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Find the k rows of Y nearest to each row of X, exactly, without holding all distances.

    Parameters
    ----------
    X : array_like of shape (n, d)
    Y : array_like of shape (m, d)
    k : int
        From 1 to m.
    metric : str
        As for `pairwise_distances`.

    Returns
    -------
    distances : ndarray of shape (n, k)
        The nearest first, and equal to the last bit to those of `pairwise_distances`.
    indices : int64 ndarray of shape (n, k)
        Their rows in Y. Of equal distances, the lower index comes first.
    """
    return brief.nearest(X, Y, k, metric) or Index(Y, metric, keep=False).nearest(X, k)


def in_spheres(
    X: ArrayLike, centers: ArrayLike, radii: ArrayLike, *, metric: str = "euclidean"
) -> NDArray[np.bool_]:
    """Tell which hyperspheres hold each row of X.

    Parameters
    ----------
    X : array_like of shape (n, d)
    centers : array_like of shape (m, d)
    radii : float or array_like of shape (m,)
        Zero or more; infinity holds everything.
    metric : str
        As for `pairwise_distances`.

    Returns
    -------
    bool ndarray of shape (n, m)
        True where the distance that `pairwise_distances` gives is at most the radius.
    """
    if (inside := brief.in_spheres(X, centers, radii, metric)) is not None:
        return inside
    return Index(centers, metric, "centers", keep=False).in_spheres(X, radii)
