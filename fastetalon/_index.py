"""A table prepared for queries, and the division of a query into blocks for the kernels."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import new_panels, sweep_kernel
from fastetalon._spaces import Space, Table, check_metric, common_dtype, find_space
from fastetalon._tables import as_real_array, as_table, check_finite

_NOTHING = np.empty(0)


class Index:
    """The rows of a table Y under one metric, checked and prepared once for many queries.

    The methods are those of `fastetalon.distances`, and check their own arguments. `name` is
    what errors call Y. Y is not copied, so do not change it while the index is in use.
    """

    def __init__(self, Y: ArrayLike, metric: str = "euclidean", name: str = "Y") -> None:
        check_metric(metric)
        self.Y, self.metric, self.name = as_table(Y, name), metric, name
        check_finite(self.Y, name)

    def distances(self, X: ArrayLike) -> NDArray[Any]:
        """Return the (n, m) distances from the rows of X to those of Y."""
        X, space = self._query(X)
        out = np.empty((len(X), len(self.Y)), space.metric.score)
        self._run(X, space, reductions.store, out, _NOTHING)
        return out

    def in_spheres(self, X: ArrayLike, radii: ArrayLike) -> NDArray[np.bool_]:
        """Return the (n, m) truth of distance <= radius, for one radius or one a row of Y."""
        X, space = self._query(X)
        radii = np.ascontiguousarray(
            np.broadcast_to(as_real_array(radii, "radii"), len(self.Y)), float
        )
        limits = np.empty(len(self.Y), space.metric.score)
        if not reductions.limits_kernel(space.metric.score)(radii, space.divisor, limits):
            raise ValueError("radii must be 0 or more")
        out = np.empty((len(X), len(self.Y)), np.bool_)
        self._run(X, space, reductions.within, out, limits)
        return out

    def nearest(self, X: ArrayLike, k: int = 1) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Return the (n, k) distances to the nearest rows of Y, and their indices."""
        X, space = self._query(X)
        if not 1 <= operator.index(k) <= len(self.Y):
            raise ValueError(f"k must be from 1 to the {len(self.Y)} rows of {self.name}, not {k}")
        out, indices = np.empty((len(X), k), space.metric.score), np.empty((len(X), k), np.int64)
        self._run(X, space, reductions.smallest, out, indices)
        return out, indices

    def _query(self, X: ArrayLike) -> tuple[Table, Space]:
        X = as_table(X, "X")
        if X.shape[1] != self.Y.shape[1]:
            raise ValueError(f"X has {X.shape[1]} columns, but {self.name} has {self.Y.shape[1]}")
        return X, find_space(self.metric, common_dtype(X, self.Y), X.shape[1])

    def _run(self, X: Table, space: Space, reduction: Any, out: Table, extra: Table) -> None:
        check_finite(X, "X")
        rows, items = space.encode(X), space.encode(self.Y)
        if rows is None or items is None:
            raise ValueError("a row of zeros has no cosine distance")
        sweep = sweep_kernel(space.metric, space.layout, reduction, False)
        panels = new_panels(space.metric, space.layout, 256, space.depth)
        sweep(items, rows, panels, 256, False, out, extra, 0, space.divisor)
