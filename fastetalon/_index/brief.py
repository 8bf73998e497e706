"""A short cut for a few queries, whose search takes less time than building an `Index` would.

It takes only tables that its kernel reads as they are, and leaves all errors to the `Index`.
"""

from functools import cache
from typing import Any

import numpy as np

from fastetalon._index.slabs import FEW_ROWS, chunk_rows
from fastetalon._index.walk import LARGE_K
from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import panels_size
from fastetalon._spaces import METRICS, Table, find_space

_INDEX = np.dtype(np.int64)


@cache
def _plan(metric: str, dtype: np.dtype[Any], columns: int) -> tuple[Any, ...] | None:
    if metric not in METRICS or dtype.char not in "fdB" or not (dtype.isnative and columns):
        return None
    space = find_space(metric, dtype, columns, dtype.itemsize == 1)
    if not space.reads_in_place(dtype):
        return None
    chunk = chunk_rows(space, 1)
    size = panels_size(space.layout, chunk, columns)
    return space, space.kernel(reductions.smallest, False), chunk, size


def nearest_briefly(X: Any, Y: Any, k: Any, metric: Any) -> tuple[Table, Table] | None:
    """Return what `nearest` does, or None if this is not such a call."""
    if not (type(X) is type(Y) is np.ndarray and type(k) is int and type(metric) is str):
        return None
    if not (X.ndim == Y.ndim == 2 and X.flags.carray and Y.flags.carray):
        return None
    (n, columns), (m, depth), dtype = X.shape, Y.shape, X.dtype
    if not (0 < n < FEW_ROWS and 0 < k <= m and k <= LARGE_K and columns == depth):
        return None
    if dtype is not Y.dtype or not (plan := _plan(metric, dtype, columns)):
        return None
    space, sweep, chunk, size = plan
    if m > space.slab_rows:
        return None
    out, indices = np.empty((n, k), space.score), np.empty((n, k), _INDEX)
    peak = sweep(Y, X, np.empty(size, dtype), chunk, False, out, indices, 0, space.divisor)
    return (out, indices) if space.floor <= peak <= space.ceiling else None
