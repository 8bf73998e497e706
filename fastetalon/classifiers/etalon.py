"""The nearest-etalon classifier."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.etalons import LANES, weighted_distances
from fastetalon._options import flag
from fastetalon._runtime.arrays import padded
from fastetalon._spaces import check_metric
from fastetalon._state import State
from fastetalon._tables import check_finite
from fastetalon.classifiers._base import Codes, Learnt, Table, floats
from fastetalon.classifiers._groups import etalons_of, means_and_spreads
from fastetalon.classifiers._stored import StoredRows, for_distances

_FLOOR = 0.2  # on a class's spread, as a share of the spread within all classes


class NearestEtalon(StoredRows):
    """Gives a row the class whose etalon, the mean of its training rows, is nearest.

    Parameters
    ----------
    metric : str
        As for `pairwise_distances`. With "hamming", an etalon holds each feature's commonest value.
    weighted : bool
        Measure each feature in the class's own standard deviations: the minimum mean distance rule.

    Attributes
    ----------
    classes_ : ndarray, shape (classes,)
    etalons_ : ndarray, shape (classes, d)
    spreads_ : ndarray, shape (classes, d), or None if not weighted
        The standard deviations, floored. That of a constant feature is infinite: it is ignored.
    """

    def __init__(self, *, metric: str = "euclidean", weighted: bool = False) -> None:
        self.metric = metric
        self.weighted = weighted

    def _learn(self, X: Table, codes: Codes, classes: int) -> Learnt:
        check_metric(self.metric)
        weighted = flag(self.weighted, "weighted")
        means, spreads = means_and_spreads(X, codes, classes)
        return {
            "rows": etalons_of(X, codes, classes, self.metric, means),
            "owners": np.arange(classes),
            "metric": self.metric,
            "spreads": _floored(spreads, means, np.bincount(codes)) if weighted else None,
        }

    def _read(self, state: State) -> Learnt:
        state.sizes["rows"] = state.sizes["classes"]
        learnt = super()._read(state) | {"spreads": None}
        if "spreads" in state:
            shape = ("classes", "d")
            learnt["spreads"] = state.array("spreads", np.float64, shape, low=1e-300, finite=False)
        return learnt

    def _adopt(self, learnt: Learnt) -> None:
        super()._adopt(learnt)
        self.etalons_, self.spreads_ = learnt["rows"], learnt["spreads"]
        if self.spreads_ is not None:
            self._weighted = weighted_distances(learnt["metric"])
            tables = self.etalons_, 1 / self.spreads_
            self._tables = [padded(table, LANES, np.float64) for table in tables]

    def _distances(self, X: Table) -> NDArray[Any]:
        if self.spreads_ is None:
            return super()._distances(X)
        out = np.empty((len(X), len(self.etalons_)))
        if not self._weighted(floats(X), *self._tables, out):
            check_finite(X, "X")
            raise ValueError("X holds values too large for their distances to be computed")
        return out

    def _best(self, X: Table) -> Codes:
        if self.spreads_ is None:
            return super()._best(X)
        best = np.empty(len(X), np.intp)
        for_distances(
            self._distances, X, self.etalons_.shape, lambda at, found: found.argmin(1, best[at])
        )
        return self._owners[best]


def _floored(spreads: Table, means: Table, sizes: Codes) -> NDArray[np.float64]:
    """Return usable standard deviations: where a class cannot tell them, it borrows the others'."""
    within = np.sqrt(sizes @ spreads**2 / max(sizes.sum() - len(sizes), 1))
    between = (means - means[0]).std(axis=0)
    usual = np.where(within > 0, within, np.where(between > 0, between, np.inf))
    return np.where(sizes[:, None] > 1, np.maximum(spreads, _FLOOR * usual), usual)
