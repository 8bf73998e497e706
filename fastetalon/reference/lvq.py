"""Learning vector quantisation, one numpy step a training row."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

RATES = {"lvq1": 0.03, "olvq1": 0.3, "lvq2.1": 0.03, "lvq3": 0.03, "glvq": 0.35}


class LVQ:
    """The twin of `fastetalon.LVQ`. It draws the same random numbers, and works in float64."""

    def __init__(
        self,
        *,
        prototypes_per_class: int = 10,
        rule: str = "glvq",
        epochs: int = 30,
        learning_rate: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.prototypes_per_class, self.rule, self.epochs = prototypes_per_class, rule, epochs
        self.learning_rate, self.random_state = learning_rate or RATES[rule], random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start from two passes of k-means within each class, then apply the rule."""
        X, y, rng = np.asarray(X, float), np.asarray(y), np.random.default_rng(self.random_state)
        order = rng.permutation(len(X))
        starts = np.concatenate(
            [order[y[order] == label][: self.prototypes_per_class] for label in np.unique(y)]
        )
        self.prototypes_, self.prototype_labels_ = X[starts], y[starts]
        for rule, rate, epochs in (
            ("k-means", 1.0, 2),
            (self.rule, self.learning_rate, self.epochs),
        ):
            rates = np.full(len(starts), rate)
            rows = [row for _ in range(epochs) for row in rng.permutation(len(X))]
            for step, row in enumerate(rows):
                gaps, right = X[row] - self.prototypes_, self.prototype_labels_ == y[row]
                now = rate if rule == "olvq1" else rate * (1 - step / len(rows))
                for index, pull in _pulls(rule, (gaps**2).sum(axis=1), right, now, rates):
                    self.prototypes_[index] += pull * gaps[index]
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label of each row's nearest prototype."""
        nearest = [((x - self.prototypes_) ** 2).sum(axis=1).argmin() for x in np.asarray(X)]
        return np.asarray(self.prototype_labels_[nearest])


def _pulls(
    rule: str, squares: NDArray[Any], right: NDArray[Any], rate: float, rates: NDArray[Any]
) -> list[tuple[Any, float]]:
    """Return the prototypes that move, each with the share of its way to the row."""
    if rule == "k-means":
        near = np.where(right, squares, np.inf).argmin()
        rates[near] /= 1 + rates[near]
        return [(near, rates[near])]
    if rule == "glvq":
        near, far = (np.where(side, squares, np.inf).argmin() for side in (right, ~right))
        total = squares[near] + squares[far]
        sigmoid = 1 / (1 + np.exp(-12 * (squares[near] - squares[far]) / total))
        gain = 4 * rate * sigmoid * (1 - sigmoid) / total
        return [(near, gain * squares[far]), (far, -gain * squares[near])]
    first, second = np.argsort(squares)[:2]
    sign = 1 if right[first] else -1
    if rule == "lvq1":
        return [(first, sign * rate)]
    if rule == "olvq1":
        rates[first] = min(rate, rates[first] / (1 + sign * rates[first]))
        return [(first, sign * rates[first])]
    if right[first] != right[second] and np.sqrt(squares[first] / squares[second]) > 0.7 / 1.3:
        return [(first, sign * rate), (second, -sign * rate)]
    if rule == "lvq3" and right[first] and right[second]:
        return [(first, 0.1 * rate), (second, 0.1 * rate)]
    return []
