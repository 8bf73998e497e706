"""Splitting etalons: a hierarchy of hyperspheres that can explain its decisions."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels import decisions
from fastetalon._options import choice, flag, real, whole_number
from fastetalon._spaces import check_metric
from fastetalon._state import State
from fastetalon._tables import as_real_array
from fastetalon.classifiers import _hierarchy
from fastetalon.classifiers._base import Codes, Learnt, Ranking, Table, floats
from fastetalon.classifiers._stored import StoredRows, for_distances

FALLBACKS = {
    "nearest": decisions.NEAREST_ETALON,
    "previous": decisions.LEVEL_BEFORE,
    "refuse": decisions.REFUSED,
}
RULES = {
    decisions.ONE_SPHERE: "one sphere",
    decisions.NEAREST_HOLDER: "nearest holder",
    decisions.NEAREST_ETALON: "nearest etalon",
    decisions.LEVEL_BEFORE: "level before",
    decisions.REFUSED: "refused",
    decisions.NO_CLASS_LEFT: "no class left",
}


class Level(NamedTuple):
    """The spheres of one level: their centres (m, d), classes (m,) and radii (m,)."""

    etalons: NDArray[Any]
    labels: NDArray[Any]
    radii: NDArray[Any]


class Step(NamedTuple):
    """One level of a decision. Each field has an entry for each sphere of the level."""

    labels: NDArray[Any]
    distances: NDArray[Any]
    radii: NDArray[Any]
    competing: NDArray[np.bool_]  # its class held the row on every level before
    held: NDArray[np.bool_]  # it competes, and the distance is at most the radius


class Explanation(NamedTuple):
    """A decision: the label (None for a refusal), the rule that gave it, and the steps to it."""

    label: Any
    rule: str
    steps: tuple[Step, ...]


class SplittingEtalons(StoredRows):
    """Hyperspheres round the classes' etalons, with a further level for objects in overlaps.

    Parameters
    ----------
    metric : str
        As for `pairwise_distances`.
    epsilon : float
        Added to each radius, the distance from the etalon to its farthest object.
    fallback : {"nearest", "previous", "refuse"}
        For a row in no sphere of a level: the nearest etalon of that level, that of the level
        before, or a refusal. With "refuse", `predict` returns objects, None being a refusal.
    split : bool
        Whether a level that settles few objects becomes the last, with several etalons a class.
        Otherwise levels go on until one settles nothing, and its nearest etalon decides.
    max_etalons : int
        The most etalons on all levels together, though each class gets at least one.

    Attributes
    ----------
    classes_ : ndarray, shape (classes,)
    levels_ : tuple of Level
    etalons_ : ndarray, shape (n_etalons_, d)
        Those of all levels, in order.
    n_etalons_ : int
    """

    def __init__(
        self,
        *,
        metric: str = "euclidean",
        epsilon: float = 0.0,
        fallback: str = "nearest",
        split: bool = True,
        max_etalons: int = 4096,
    ) -> None:
        self.metric = metric
        self.epsilon = epsilon
        self.fallback = fallback
        self.split = split
        self.max_etalons = max_etalons

    @property
    def levels_(self) -> tuple[Level, ...]:
        """The spheres of each level."""
        self._check_fitted()
        labels = self.classes_[self._owners]
        return tuple(Level(self.etalons_[at], labels[at], self._radii[at]) for at in self._spans)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label of each row of `X` (n, d), shape (n,), or None for a refusal."""
        decided = self._decide(self._rows(X))
        labels: NDArray[Any] = self.classes_[decided[0]]
        if self._fallback == decisions.REFUSED:
            labels = labels.astype(object)
            labels[decided[2] == decisions.REFUSED] = None
        return labels

    def explain(self, x: ArrayLike) -> Explanation:
        """Return the decision on one row `x` (d,), with a step for each level that it reached.

        The rule is one of:

        - "one sphere": only one class held the row.
        - "nearest holder": several did, on the last level, and the nearest of them won.
        - "nearest etalon", "level before", "refused": none did, and the fallback decided.
        - "no class left": no competing class had a sphere, so the level before decided.
        """
        if hasattr(x, "to_frame"):  # a pandas row keeps its names, to be checked
            x = x.to_frame().T
        row = self._rows(x if hasattr(x, "columns") else np.atleast_2d(as_real_array(x, "x")))
        if len(row) != 1:
            raise ValueError(f"x must be one row, not {len(row)}; explain them one at a time")
        code, last, rule = self._decide(row)[:, 0].tolist()
        distances, rivals, steps = self._distances(row)[0], self._owners, []
        for at, level in zip(self._spans[: last + 1], self.levels_, strict=False):
            competing = np.isin(self._owners[at], rivals)
            held = competing & (distances[at] <= level.radii)
            steps.append(Step(level.labels, distances[at], level.radii, competing, held))
            rivals = self._owners[at][held]
        label = None if rule == decisions.REFUSED else self.classes_.item(code)
        return Explanation(label, RULES[rule], tuple(steps))

    def level_objects(self, X: ArrayLike) -> list[NDArray[np.intp]]:
        """Given the training rows `X` (n, d), return the indices of each level's objects.

        The first level has them all, and each next one those that lay in several spheres.
        """
        rows = self._rows(X).astype(self.etalons_.dtype, copy=False)
        found, metric = [np.arange(len(rows))], self._learnt["metric"]
        for etalons, _, radii in self.levels_[:-1]:
            found.append(found[-1][_hierarchy.overlapping(rows[found[-1]], etalons, radii, metric)])
        return found

    def _learn(self, X: Table, codes: Codes, classes: int) -> Learnt:
        check_metric(self.metric)
        fallback = choice(self.fallback, "fallback", FALLBACKS)
        recipe = _hierarchy.Recipe(
            self.metric,
            real(self.epsilon, "epsilon"),
            flag(self.split, "split"),
            whole_number(self.max_etalons, "max_etalons"),
        )
        levels = list(_hierarchy.levels(floats(X), codes, recipe))
        rows, owners, radii = map(np.concatenate, zip(*levels, strict=True))
        starts = np.cumsum([0, *(len(level.owners) for level in levels)])
        spheres = {"rows": rows, "owners": owners, "radii": radii, "starts": starts}
        return {**spheres, "metric": self.metric, "fallback": fallback}

    def _read(self, state: State) -> Learnt:
        learnt = super()._read(state)
        starts = state.array("starts", np.int64, ("starts",), low=0, high=state.sizes["rows"])
        if starts[0] or starts[-1] != state.sizes["rows"] or (np.diff(starts) < 1).any():
            raise ValueError("starts must rise from 0 to the number of etalons")
        return learnt | {
            "radii": state.array("radii", learnt["rows"].dtype, ("rows",), low=0),
            "starts": starts,
            "fallback": choice(state.value("fallback", str), "fallback", FALLBACKS),
        }

    def _adopt(self, learnt: Learnt) -> None:
        super()._adopt(learnt)
        self.etalons_, self.n_etalons_ = learnt["rows"], len(learnt["rows"])
        self._radii, self._starts = learnt["radii"], learnt["starts"]
        self._spans = [slice(*ends) for ends in pairwise(self._starts.tolist())]
        self._fallback = FALLBACKS[learnt["fallback"]]

    def _distances(self, X: Table) -> NDArray[Any]:
        # In the precision of the radii, so that the farthest object lies in its own sphere.
        return self._index.distances(X.astype(self._radii.dtype, copy=False))

    def _decide(self, X: Table) -> Codes:
        """Return each row's class, last level and rule, shape (3, n)."""
        decided = np.empty((len(X), 3), np.intp)

        def use(block: slice, distances: Table) -> None:
            marks = np.empty(len(self.classes_), np.intp)
            hierarchy = self._radii, self._owners, self._starts, self._fallback
            decisions.descend(distances, *hierarchy, marks, decided[block])

        for_distances(self._distances, X, self.etalons_.shape, use)
        return decided.T

    def _ranking(self, X: Table, best: Codes | None = None) -> Ranking:
        best, _, rules = self._decide(X)
        refused = rules == decisions.REFUSED if self._fallback == decisions.REFUSED else None
        return super()._ranking(X, best)._replace(refused=refused)
