"""The base of the classifiers that decide by the distances to stored rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._chunks import map_chunks
from fastetalon._index import Index
from fastetalon._kernels.decisions import rank
from fastetalon._spaces import check_metric
from fastetalon._state import State
from fastetalon._tables import check_finite
from fastetalon.classifiers._base import FLOATS, Classifier, Codes, Learnt, Ranking, Table

_BLOCK_DISTANCES = 1 << 16


def for_distances(
    measure: Callable[[Table], Table], X: Table, shape: tuple[int, ...], use: Callable[..., object]
) -> None:
    """Call `use(block, distances)` for slices of `X`, against stored rows of the given `shape`."""
    step = _BLOCK_DISTANCES // shape[0] + 16
    if len(X) <= step:
        use(slice(None), measure(X))
        return

    def compute(block: slice) -> None:
        try:
            distances = measure(X[block])
        except ValueError as error:
            check_finite(X, "X")
            raise ValueError(f"counting rows from X[{block.start}]: {error}") from None
        use(block, distances)

    map_chunks(compute, len(X), 20 + shape[0] * (shape[1] + 8) / 32, size=step)


class StoredRows(Classifier):
    """Gives a row the class of the nearest stored row.

    What it learns holds the "rows", the classes that own them as "owners", and the "metric".
    """

    _row_dtypes: tuple[Any, ...] = FLOATS

    def _read(self, state: State) -> Learnt:
        check_metric(metric := state.value("metric", str))
        return {
            "rows": state.array("rows", self._row_dtypes, ("rows", "d")),
            "owners": state.array("owners", np.int64, ("rows",), indexes="classes"),
            "metric": metric,
        }

    def _adopt(self, learnt: Learnt) -> None:
        self._index = Index(learnt["rows"], learnt["metric"], "the training data")
        self._owners: Codes = learnt["owners"]

    def _distances(self, X: Table) -> NDArray[Any]:
        return self._index.distances(X)

    def _best(self, X: Table) -> Codes:
        return self._owners[self._index.nearest(X, 1)[1].ravel()]

    def _ranking(self, X: Table, best: Codes | None = None) -> Ranking:
        """Rank the classes by their nearest rows, after the `best`, if that is decided already."""
        ranks, nearest = np.empty((len(X), 2), np.intp), np.empty(len(X))
        ranks[:, 0] = -1 if best is None else best

        def use(block: slice, distances: Table) -> None:
            marks = np.zeros(len(self.classes_), np.intp)
            rank(distances, self._owners, marks, ranks[block], nearest[block])

        for_distances(self._distances, X, self._index.Y.shape, use)
        return Ranking(ranks[:, 0], ranks[:, 1], nearest, None)
