"""A short cut for small calls, whose sweep takes less time than building an `Index` would.

It takes only tables that the kernel reads as they are. Each function returns None for any other
call, and for bad input, which it leaves to the `Index` to explain.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from fastetalon._index.routes import FEW_ROWS, SMALL_JOB_NS, Reduce, choose, sweep_for
from fastetalon._index.screening import screened_slab_rows
from fastetalon._index.walk import LARGE_K
from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import panels_size
from fastetalon._spaces import METRICS, THIN_ROWS, Table, find_space

Run = Callable[[Table, Table, Table], Table | None]
_INDEX = np.dtype(np.int64)


def distances(X: Any, Y: Any, metric: Any) -> Table | None:
    """Return what `pairwise_distances` does."""
    run = _runner(reductions.store, X, Y, 0, metric)
    return run(X, Y, reductions.NO_EXTRA) if run else None


def nearest(X: Any, Y: Any, k: Any, metric: Any) -> tuple[Table, Table] | None:
    """Return what `nearest` does."""
    if type(k) is int and k > 0 and (run := _runner(reductions.smallest, X, Y, k, metric)):
        indices = np.empty((len(X), k), _INDEX)
        if (found := run(X, Y, indices)) is not None:
            return found, indices
    return None


def _runner(reduce: Reduce, X: Any, Y: Any, k: int, metric: Any) -> Run | None:
    are_plain = type(X) is type(Y) is np.ndarray and type(metric) is str
    if are_plain and (dtype := X.dtype) is Y.dtype and X.flags.carray and Y.flags.carray:
        return _plan(reduce, X.shape, Y.shape, dtype, k, metric)
    return None


@lru_cache(256)
def _plan(
    reduce: Reduce, X_shape: Any, Y_shape: Any, dtype: Any, k: int, metric: str
) -> Run | None:
    """Make `run(X, Y, extra)`, which returns the reduction's `out`."""
    if not (len(X_shape) == 2 and X_shape[1:] == Y_shape[1:] and all(X_shape + Y_shape)):
        return None
    (n, columns), m = X_shape, Y_shape[0]
    if metric not in METRICS or dtype.char not in "fdB" or k > min(m, LARGE_K):
        return None
    space = find_space(metric, dtype, columns, dtype.itemsize == 1 and min(n, m) <= THIN_ROWS)
    across, row_ns = choose(space, n, m, k, 0)
    is_small = m <= space.slab_rows and (n < FEW_ROWS or n * row_ns < SMALL_JOB_NS)
    if not (is_small and space.reads_in_place(dtype)) or (k and screened_slab_rows(space, n, m, k)):
        return None
    kernel, chunk = sweep_for(space, reduce, n, k, across)
    size, shape = panels_size(space.layout, min(chunk, n if across else m), columns), (n, k or m)

    def run(X: Table, Y: Table, extra: Table) -> Table | None:
        items, rows = (X, Y) if across else (Y, X)
        out, panels = np.empty(shape, space.score), np.empty(size, dtype)
        peak = kernel(items, rows, panels, chunk, False, out, extra, 0, space.divisor)
        return out if space.floor <= peak <= space.ceiling else None

    return run
