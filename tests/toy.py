"""A minimal classifier, for testing the estimator base and model files apart from any kernel."""

import numpy as np

from fastetalon._estimator import Estimator, clone
from fastetalon._labels import encode_labels


class Toy(Estimator):
    _estimator_type = "classifier"

    def __init__(self, *, option=None, inner=None):
        self.option = option
        self.inner = inner

    def fit(self, X, y):
        self.points_ = np.asarray(X, float)
        self.classes_, self.codes_ = encode_labels(y, len(self.points_))
        self.inner_ = None if self.inner is None else clone(self.inner).fit(X, y)
        self._derived = np.zeros(100_000)
        return self

    def predict(self, X):
        self._check_fitted()
        distances = np.linalg.norm(np.asarray(X)[:, None] - self.points_, axis=2)
        return self.classes_[self.codes_[distances.argmin(axis=1)]]

    def _state(self):
        names = ("points", "classes", "codes", "inner")
        return {name: getattr(self, f"{name}_") for name in names}

    def _restore(self, state):
        self.classes_ = state.labels("classes")
        self.points_ = state.array("points", np.float64, ("n", "d"))
        self.codes_ = state.array("codes", np.int64, ("n",), indexes="classes")
        self.inner_ = state.value("inner", Toy) if "inner" in state else None
        self._derived = np.zeros(100_000)


POINTS = np.arange(12.0).reshape(4, 3)
LABELS = ["b", "a", "b", "c"]
