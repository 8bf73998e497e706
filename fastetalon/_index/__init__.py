"""A table prepared for queries.

`Index` checks the arguments and picks a space (`fastetalon._spaces`). `walk` then cuts Y into
`slabs`, each of which picks one of the `routes`. `screening` and `selection` are short cuts for
`nearest`, and `brief` takes the functions' small calls past all this.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._index import walk
from fastetalon._index.radii import score_limits
from fastetalon._index.routes import Reduce
from fastetalon._index.slabs import Slab
from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.encodings import peak_kernel
from fastetalon._spaces import (
    BadValuesError,
    Space,
    Table,
    check_metric,
    common_dtype,
    find_space,
    has_thin_table,
)
from fastetalon._tables import as_table, check_finite


class Index:
    """The rows of a table Y under one metric, checked and prepared once for many queries.

    The methods are those of `fastetalon.distances`, check their own arguments, and may be called
    from many threads. Y is not copied, so do not change it while the index is in use.

    Parameters
    ----------
    Y : array_like of shape (m, d)
    metric : str
    name : str
        What errors call Y.
    keep : bool
        False suits a single query: Y is then checked and prepared on the way, a slab at a time.
    """

    def __init__(
        self, Y: ArrayLike, metric: str = "euclidean", name: str = "Y", *, keep: bool = True
    ) -> None:
        check_metric(metric)
        self.Y, self.metric, self.name = as_table(Y, name), metric, name
        self._keeps = keep
        self._kept: dict[Space, list[Slab]] = {}
        if keep:
            self._check(self.Y, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.Y, self.metric, self.name)  # packed panels depend on their address

    def distances(self, X: ArrayLike) -> NDArray[Any]:
        """Return the (n, m) distances from the rows of X to those of Y."""
        X, space = self._query(X)
        out = np.empty((len(X), len(self.Y)), space.score)
        self._run(reductions.store, space, X, out, reductions.NO_EXTRA)
        return out

    def in_spheres(self, X: ArrayLike, radii: ArrayLike) -> NDArray[np.bool_]:
        """Return the (n, m) truth of distance <= radius, for one radius or one a row of Y."""
        X, space = self._query(X)
        limits = score_limits(radii, space, len(self.Y), self.name)
        out = np.empty((len(X), len(limits)), np.bool_)
        self._run(reductions.within, space, X, out, limits)
        return out

    def nearest(self, X: ArrayLike, k: int = 1) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Return the (n, k) distances to the nearest rows of Y, and their indices."""
        X, space = self._query(X)
        if type(k) is not int and not isinstance(k, np.integer):
            raise TypeError(f"k must be a whole number, not {k!r}")
        if not 1 <= k <= len(self.Y):
            raise ValueError(f"k must be from 1 to the {len(self.Y)} rows of {self.name}, not {k}")
        shape = len(X), k
        out, indices = np.empty(shape, space.score), np.empty(shape, np.int64)
        self._run(reductions.smallest, space, X, out, indices)
        return out, indices

    def _query(self, X: ArrayLike) -> tuple[Table, Space]:
        X, Y = as_table(X, "X"), self.Y
        columns = X.shape[1]
        if columns != Y.shape[1]:
            raise ValueError(f"X has {columns} columns, but {self.name} has {Y.shape[1]}")
        dtype = common_dtype(X, Y, self.metric)
        is_thin = has_thin_table(dtype, len(X), len(Y))
        return X, find_space(self.metric, dtype, columns, is_thin)

    def _run(self, reduce: Reduce, space: Space, X: Table, out: Table, extra: Table) -> None:
        """Fill the outputs. Kernels only report the tables' peak; the cause is looked for here."""
        peak, kept = 0.0, self._kept.get(space, [])
        try:
            if self._keeps and not kept:
                kept = self._kept[space] = walk.packed_slabs(space, self.Y)
            is_light = reduce is not reductions.smallest or out.shape[1] <= walk.LARGE_K
            if len(X) == 1 and is_light and 0 < len(self.Y) <= space.slab_rows:  # nothing to plan
                slab = kept[0] if kept else Slab(space, space.encode(self.Y), 0)
                peak = slab.sweep(reduce, space.encode(X), out, extra)
            elif out.size:
                peak = walk.fill(reduce, space, X, self.Y, kept, out, extra)
        except BadValuesError:
            peak = np.inf
        if peak < space.floor or peak == np.inf or not out.size:
            self._check(X, "X")
            self._check(self.Y, self.name)
            if peak:
                self._refuse_scale(X, space, peak)

    def _check(self, table: Table, name: str) -> None:
        if table.dtype.kind == "f" and peak_kernel(table.dtype)(table) == np.inf:
            check_finite(table, name)  # which is slower, but says where
        if self.metric == "cosine" and not (has_direction := table.any(axis=1)).all():
            raise ValueError(
                f"{name}[{np.argmin(has_direction)}] is all zeros, which has no cosine distance: "
                "drop the row or choose another metric"
            )

    def _refuse_scale(self, X: Table, space: Space, peak: float) -> None:
        dtype = space.score
        cure = "rescale the tables" + (" or convert them to float64" if dtype == np.float32 else "")
        if peak < space.floor:
            raise ValueError(
                f"no value of X or {self.name} exceeds {peak:.3g}, so {self.metric} distances "
                f"would underflow in {dtype}: {cure}"
            )
        table, name = max((X, "X"), (self.Y, self.name), key=lambda pair: float(abs(pair[0]).max()))
        row, column = np.unravel_index(abs(table).argmax(), table.shape)
        raise ValueError(
            f"{name}[{row}, {column}] is {table[row, column]:.3g}, so {self.metric} distances "
            f"could overflow in {dtype}: {cure}"
        )
