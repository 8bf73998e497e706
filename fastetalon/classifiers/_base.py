"""What the classifiers share: checked input, labels, and the way in and out of a model file."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._estimator import Estimator
from fastetalon._labels import accuracy, encode_labels
from fastetalon._options import whole_number
from fastetalon._state import State
from fastetalon._tables import as_table, check_finite

Table = NDArray[Any]
Codes = NDArray[np.intp]
Learnt = dict[str, Any]
FLOATS = (np.float32, np.float64)
WORK_PER_CALL = 10**9  # multiply-adds in one call of a kernel, so that Ctrl-C gets its turn


class Ranking(NamedTuple):
    """Answers for n rows, with classes as indices into ``classes_``; None if not known."""

    best: Codes
    runner_up: Codes  # -1 if there is only one class
    distances: NDArray[Any] | None
    refused: NDArray[np.bool_] | None


class Classifier(Estimator):
    """The base of the classifiers.

    A subclass returns what it learns from `_learn`, reads the same from a stored model in `_read`,
    and becomes usable from either in `_adopt`. So a fit that fails leaves the model as it was.
    """

    _estimator_type: ClassVar[str | None] = "classifier"
    _width = 0  # until fitted
    _columns: list[str] | None = None

    def fit(self, X: ArrayLike, y: object) -> Self:
        """Learn from the rows `X` (n, d) and their labels `y` (n,)."""
        rows = as_table(X, "X")
        if not len(rows):
            raise ValueError(f"X has 0 samples (shape={rows.shape}); give at least one")
        classes, codes = encode_labels(y, len(rows), name="y")
        try:
            learnt = self._learn(rows, codes, len(classes))
            self._become(learnt, classes, rows.shape[1], _column_names(X))
        except ValueError:
            check_finite(rows, "X")  # learning only notices such values, which saves it a pass
            raise
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label of each row of `X` (n, d), shape (n,)."""
        rows = self._rows(X)
        return self.classes_[self._best(rows)]

    def score(self, X: ArrayLike, y: object, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the rows `X` (n, d) that get their label in `y` (n,)."""
        return accuracy(self.predict(X), y, sample_weight, name="y")

    def _rank(self, X: ArrayLike) -> Ranking:
        """Return what a `Match` reports about each row of `X` (n, d)."""
        return self._ranking(self._rows(X))

    def _learn(self, X: Table, codes: Codes, classes: int) -> Learnt:
        """Return what to keep. A NaN or an infinity must raise a ValueError here or in `_adopt`."""
        raise NotImplementedError

    def _read(self, state: State) -> Learnt:
        """Check a stored model, in which the sizes "classes" and "d" are known."""
        raise NotImplementedError

    def _adopt(self, learnt: Learnt) -> None:
        raise NotImplementedError

    def _best(self, X: Table) -> Codes:
        """Return each row's class, or raise a ValueError for a NaN or an infinity."""
        raise NotImplementedError

    def _ranking(self, X: Table) -> Ranking:
        raise NotImplementedError

    def _rows(self, X: ArrayLike) -> Table:
        """Return queries as a table with the columns of `fit`; their values are not checked."""
        if not self._width:
            self._check_fitted()
        if self._columns is not None and (names := _column_names(X)) not in (None, self._columns):
            raise ValueError(
                "The feature names should match those that were passed during fit. X has the "
                f"columns {names!r:.300}; select them as {self._columns!r:.300}"
            )
        rows = as_table(X, "X")
        if rows.shape[1] != self._width:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self._width} features as input"
            )
        return rows

    def _become(
        self, learnt: Learnt, classes: NDArray[Any], width: int, columns: list[str] | None
    ) -> None:
        self._adopt(learnt)
        self._learnt, self._width, self._columns = learnt, width, columns
        self.classes_, self.n_features_in_ = classes, width
        vars(self).pop("feature_names_in_", None)
        if columns is not None:
            self.feature_names_in_ = np.array(columns, object)

    def _state(self) -> dict[str, Any]:
        columns = None if self._columns is None else np.array(self._columns)
        return {"classes": self.classes_, "width": self._width, "columns": columns, **self._learnt}

    def _restore(self, state: State) -> None:
        classes, columns = state.labels("classes"), None
        state.sizes["d"] = width = whole_number(state.value("width", int), "width")
        if "columns" in state:
            stored = state.value("columns", np.ndarray)
            columns = [str(name) for name in state.array("columns", stored.dtype, ("d",))]
        self._become(self._read(state), classes, width, columns)


def _column_names(X: object) -> list[str] | None:
    """Return a data frame's column names, as text: numbered columns can be reordered too."""
    names = getattr(X, "columns", None)
    return None if names is None else [str(name) for name in np.asarray(names, object).tolist()]


def floats(X: Table) -> Table:
    """Return a table of floats as it is, and any other as float64."""
    return X if X.dtype.kind == "f" else X.astype(np.float64)
