"""Learning vector quantisation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels import quantization as kernels
from fastetalon._options import choice, generator, real, whole_number
from fastetalon._runtime.arrays import aligned
from fastetalon._tables import check_finite
from fastetalon.classifiers._base import WORK_PER_CALL, Codes, Learnt, Table, floats
from fastetalon.classifiers._stored import StoredRows

# Each rule's number in the kernel, and its first rate.
RULES = {
    "lvq1": (kernels.LVQ1, 0.03),
    "olvq1": (kernels.OLVQ1, 0.3),
    "lvq2.1": (kernels.LVQ21, 0.03),
    "lvq3": (kernels.LVQ3, 0.03),
    "glvq": (kernels.GLVQ, 0.35),
}
_K_MEANS = (kernels.K_MEANS, 1.0, 2)  # the rule, first rate and epochs that find the starts


class LVQ(StoredRows):
    """A few prototypes a class, moved so that a row's nearest prototype is of its class.

    The prototypes start from k-means within each class. Distances are Euclidean.

    Parameters
    ----------
    prototypes_per_class : int
        A class with fewer training rows gets one for each.
    rule : {"glvq", "lvq1", "olvq1", "lvq2.1", "lvq3"}
    epochs : int
        Passes over the training rows, in random order.
    learning_rate : float, optional
        The first rate, below 1, from which it falls. The default suits the rule.
    random_state : int, Generator or None

    Attributes
    ----------
    classes_ : ndarray, shape (classes,)
    prototypes_ : ndarray, shape (m, d)
    prototype_labels_ : ndarray, shape (m,)
    """

    def __init__(
        self,
        *,
        prototypes_per_class: int = 10,
        rule: str = "glvq",
        epochs: int = 30,
        learning_rate: float | None = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.rule = rule
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state

    @property
    def prototype_labels_(self) -> NDArray[Any]:
        """The class of each prototype."""
        self._check_fitted()
        return self.classes_[self._owners]

    def _learn(self, X: Table, codes: Codes, classes: int) -> Learnt:
        per_class = whole_number(self.prototypes_per_class, "prototypes_per_class")
        rule, rate = RULES[choice(self.rule, "rule", RULES)]
        if self.learning_rate is not None:
            rate = real(self.learning_rate, "learning_rate", positive=True, below=1)
        epochs, rng = whole_number(self.epochs, "epochs", 0), generator(self.random_state)

        check_finite(X, "X")
        # One shift and one factor keep the geometry, and bring any data within float32's reach.
        X = floats(X)
        rows = X - X.mean(axis=0)
        unit = max(rows.max(), -rows.min()) or 1
        rows = np.divide(rows, unit, out=rows).astype(np.float32, copy=False)

        shuffled = rng.permutation(len(rows))
        by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
        places = np.arange(len(rows)) - np.searchsorted(codes[by_class], codes[by_class])
        starts = by_class[places < per_class]
        moved = _train(rows, codes, starts, [_K_MEANS, (rule, rate, epochs)], rng)
        if not np.isfinite(moved).all():
            raise ValueError(f"training diverged; set a learning_rate below {rate:g}")
        prototypes = X[starts] + (moved - rows[starts]).astype(X.dtype) * unit
        return {"rows": prototypes, "owners": codes[starts], "metric": "euclidean"}

    def _adopt(self, learnt: Learnt) -> None:
        super()._adopt(learnt)
        self.prototypes_ = learnt["rows"]


def _train(
    rows: Table,
    codes: Codes,
    starts: Codes,
    phases: list[tuple[int, float, int]],
    rng: np.random.Generator,
) -> Table:
    """Return the prototypes that begin as the rows `starts`, after each (rule, rate, epochs)."""
    count = len(starts)
    columns = aligned((rows.shape[1], count + -count % kernels.TILE))
    owners = np.full(columns.shape[1], -1, np.int32)
    columns[:, :count], owners[:count] = rows[starts].T, codes[starts]
    classes = owners, np.append(0, np.bincount(codes[starts]).cumsum())
    squares, chunk = aligned(owners.shape), WORK_PER_CALL // columns.size + 1
    for rule, rate, epochs in phases:
        rates, fall = np.full(len(owners), rate), rate / max(epochs * len(rows), 1)
        for epoch in range(epochs):
            order = rng.permutation(len(rows))
            for start in range(0, len(rows), chunk):
                schedule = rate, fall, epoch * len(rows) + start, rates
                picks = order[start : start + chunk]
                kernels.train(rows, codes, picks, columns, classes, rule, schedule, squares)
    return columns[:, :count].T
