"""Distances by their formulas, in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_FORMULAS: dict[str, Callable[[NDArray[Any], NDArray[Any]], Any]] = {
    "euclidean": lambda x, Y: np.sqrt(((x - Y) ** 2).sum(axis=1)),
    "sqeuclidean": lambda x, Y: ((x - Y) ** 2).sum(axis=1),
    "manhattan": lambda x, Y: np.abs(x - Y).sum(axis=1),
    "chebyshev": lambda x, Y: np.abs(x - Y).max(axis=1),
    "cosine": lambda x, Y: 1 - Y @ x / np.sqrt((x @ x) * (Y**2).sum(axis=1)),
    "hamming": lambda x, Y: (x != Y).mean(axis=1),
}


def pairwise_distances(
    X: ArrayLike, Y: ArrayLike | None = None, *, metric: str = "euclidean"
) -> NDArray[np.float64]:
    """Return the (n, m) distances between the rows of X and those of Y."""
    X = np.asarray(X, np.float64)
    Y = X if Y is None else np.asarray(Y, np.float64)
    return np.array([_FORMULAS[metric](x, Y) for x in X]).reshape(len(X), len(Y))


def nearest(
    X: ArrayLike, Y: ArrayLike, *, k: int = 1, metric: str = "euclidean"
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return the (n, k) smallest distances of each row of X, and their indices in Y."""
    distances = pairwise_distances(X, Y, metric=metric)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices


def in_spheres(
    X: ArrayLike, centers: ArrayLike, radii: ArrayLike, *, metric: str = "euclidean"
) -> NDArray[np.bool_]:
    """Return the (n, m) truth of distance <= radius."""
    return pairwise_distances(X, centers, metric=metric) <= np.asarray(radii)
