"""What a fitted recogniser knows. It never changes: teaching makes a new one."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastetalon import _silhouettes
from fastetalon._chunks import map_chunks
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.match import Match
from fastetalon.recognizer.judge import Codes, Invariances, Judge, checked_invariances
from fastetalon.recognizer.matcher import Matcher


class Knowledge:
    """The examples, their classes, and the judge that was built from them."""

    def __init__(
        self,
        examples: Silhouettes,
        classes: NDArray[Any],
        codes: Codes,
        invariances: Invariances,
        judge: Judge,
    ) -> None:
        self.examples, self.classes, self.codes = examples, classes, codes
        self.invariances, self.judge = invariances, judge
        self.names: list[Any] = classes.tolist()

    def matches(self, silhouettes: Silhouettes, tolerance: float) -> list[Match]:
        """Return the judge's verdicts with their labels and places."""
        matches, verdicts = [], self.judge.verdicts(silhouettes, tolerance)
        for verdict, shape in zip(verdicts, silhouettes.shapes.tolist(), strict=True):
            nearest, runner_up, is_known, distance, angle, scale, mirrored = verdict
            _, _, _, x, y, _, left, top, right, bottom, _, _, touches_border = shape
            name, rival = self.names[nearest], self.names[runner_up] if runner_up >= 0 else None
            label, box = name if is_known else None, (left, top, right, bottom)
            row = label, name, distance, rival, x, y, angle, scale, mirrored, box, touches_border
            matches.append(Match._make(row))
        return matches

    def all_matches(self, silhouettes: Silhouettes, tolerance: float) -> list[Match]:
        """Return the `matches` of any number of silhouettes, on all threads."""
        chunks = map_chunks(
            lambda at: self.matches(silhouettes.take(at), tolerance),
            len(silhouettes.shapes),
            self.judge.item_ns,
        )
        return [match for chunk in chunks for match in chunk]

    def state(self) -> dict[str, Any]:
        """Return what a model file keeps."""
        taught = {"classes": self.classes, "codes": self.codes, **self.invariances._asdict()}
        return self.examples.state() | taught | self.judge.state()

    @classmethod
    def restore(cls, state: State) -> Self:
        """Check the output of `state`, and derive the rest."""
        examples, classes = _silhouettes.restore(state), state.labels("classes")
        codes = state.array("codes", np.int64, ("examples",), indexes="classes")
        if len(np.unique(codes)) != len(classes):
            raise ValueError("classes holds a class with no example")
        invariances = checked_invariances(*(state.value(n, object) for n in Invariances._fields))
        judge: Judge
        if "features" in state:
            from fastetalon.recognizer.stages import Stages

            judge = Stages.restore(state, examples)
        else:
            judge = Matcher(examples, codes, invariances, state.value("etalons", object), state)
        return cls(examples, classes, codes, invariances, judge)
