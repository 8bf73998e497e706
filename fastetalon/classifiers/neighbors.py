"""The k-nearest-neighbours classifier."""

import numpy as np

from fastetalon._kernels.decisions import vote
from fastetalon._options import whole_number
from fastetalon._spaces import check_metric
from fastetalon._state import State
from fastetalon.classifiers._base import Codes, Learnt, Ranking, Table
from fastetalon.classifiers._stored import StoredRows


class KNearestNeighbors(StoredRows):
    """Gives a row the commonest class among its `k` nearest training rows, found exactly.

    Of classes with equal votes, the one with the nearest row wins.

    Parameters
    ----------
    k : int
        At most the number of training rows.
    metric : str
        As for `pairwise_distances`.

    Attributes
    ----------
    classes_ : ndarray, shape (classes,)
    """

    _row_dtypes = tuple("?bBhHiIqQfd")

    def __init__(self, *, k: int = 1, metric: str = "euclidean") -> None:
        self.k = k
        self.metric = metric

    def _learn(self, X: Table, codes: Codes, classes: int) -> Learnt:
        check_metric(self.metric)
        return {"rows": X.copy(), "owners": codes, "metric": self.metric, "k": _k(self.k, len(X))}

    def _read(self, state: State) -> Learnt:
        return super()._read(state) | {"k": _k(state.value("k", int), state.sizes["rows"])}

    def _adopt(self, learnt: Learnt) -> None:
        super()._adopt(learnt)
        self._k: int = learnt["k"]

    def _best(self, X: Table) -> Codes:
        if self._k == 1:
            return super()._best(X)
        best, tally = np.empty(len(X), np.intp), np.zeros(len(self.classes_), np.intp)
        vote(self._index.nearest(X, self._k)[1], self._owners, tally, best)
        return best

    def _ranking(self, X: Table, best: Codes | None = None) -> Ranking:
        return super()._ranking(X, None if self._k == 1 else self._best(X))


def _k(option: object, rows: int) -> int:
    if (k := whole_number(option, "k")) > rows:
        raise ValueError(f"k is {k}, but there are only {rows} samples (n_samples={rows}); lower k")
    return k
