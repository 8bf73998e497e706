"""A short cut for small calls, whose sweep takes less time than building an `Index` would.

It takes only plain arrays of one dtype that kernels read. Each function returns None for any other
call, and for bad tables, which it leaves to the `Index` to explain.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastetalon._index.radii import score_limits
from fastetalon._index.routes import FEW_ROWS, SMALL_JOB_NS, Reduce, choose, sweep_for
from fastetalon._index.screening import screened_slab_rows
from fastetalon._index.walk import LARGE_K
from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import panels_size
from fastetalon._spaces import METRICS, BadValuesError, Space, Table, find_space, has_thin_table

_INDEX = np.dtype(np.int64)


class _Plan(NamedTuple):
    """`fill(X, Y, out, extra)` sweeps, and tells whether the tables' values were safe."""

    space: Space
    fill: Callable[[Table, Table, Table, Table], bool]


def distances(X: Any, Y: Any, metric: Any) -> Table | None:
    """Return what `pairwise_distances` does."""
    if not (plan := _plan_for(reductions.store, X, Y, 0, metric)):
        return None
    out = np.empty((len(X), len(Y)), plan.space.score)
    return out if plan.fill(X, Y, out, reductions.NO_EXTRA) else None


def in_spheres(X: Any, centers: Any, radii: Any, metric: Any) -> Table | None:
    """Return what `in_spheres` does."""
    if not (plan := _plan_for(reductions.within, X, centers, 0, metric)):
        return None
    limits = score_limits(radii, plan.space, len(centers), "centers")
    out = np.empty((len(X), len(centers)), np.bool_)
    return out if plan.fill(X, centers, out, limits) else None


def nearest(X: Any, Y: Any, k: Any, metric: Any) -> tuple[Table, Table] | None:
    """Return what `nearest` does."""
    if not (type(k) is int and k > 0 and (plan := _plan_for(reductions.smallest, X, Y, k, metric))):
        return None
    (space, fill), shape = plan, (len(X), k)
    out, indices = np.empty(shape, space.score), np.empty(shape, _INDEX)
    return (out, indices) if fill(X, Y, out, indices) else None


def _plan_for(reduce: Reduce, X: Any, Y: Any, k: int, metric: Any) -> _Plan | None:
    are_plain = type(X) is type(Y) is np.ndarray and type(metric) is str
    if are_plain and (dtype := X.dtype) is Y.dtype and X.flags.carray and Y.flags.carray:
        return _plan(reduce, X.shape, Y.shape, dtype, k, metric)
    return None


@lru_cache(256)
def _plan(
    reduce: Reduce, X_shape: Any, Y_shape: Any, dtype: Any, k: int, metric: str
) -> _Plan | None:
    if not (len(X_shape) == 2 and X_shape[1:] == Y_shape[1:] and all(X_shape + Y_shape)):
        return None
    (n, columns), m = X_shape, Y_shape[0]
    if metric not in METRICS or dtype.char not in "fdB?" or k > min(m, LARGE_K):
        return None
    space = find_space(metric, dtype, columns, has_thin_table(dtype, n, m))
    across, row_ns = choose(space, n, m, k, 0)
    is_small = m <= space.slab_rows and (n < FEW_ROWS or n * row_ns < SMALL_JOB_NS)
    if not is_small or (k and screened_slab_rows(space, n, m, k)):
        return None
    kernel, chunk = sweep_for(space, reduce, n, k, across)
    size = panels_size(space.layout, min(chunk, n if across else m), space.depth)
    divisor, floor, ceiling = space.divisor, space.floor, space.ceiling
    word, is_encoded = np.dtype(space.word), space.reads_in_place(dtype)

    def fill(X: Table, Y: Table, out: Table, extra: Table) -> bool:
        if not is_encoded:
            try:
                X, Y = space.encode(X), space.encode(Y)
            except BadValuesError:
                return False
        items, rows = (X, Y) if across else (Y, X)
        peak = kernel(items, rows, np.empty(size, word), chunk, False, out, extra, 0, divisor)
        return floor <= peak <= ceiling

    return _Plan(space, fill)
