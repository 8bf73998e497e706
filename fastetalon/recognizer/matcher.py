"""The default judge: the nearest example at its best angle, if the shape is within its sphere."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import matching
from fastetalon._options import whole_number
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.features.edges import DESCRIBE_NS, describe, describe_examples
from fastetalon.recognizer import condensing
from fastetalon.recognizer.gallery import Gallery
from fastetalon.recognizer.judge import Codes, Invariances, Verdict
from fastetalon.recognizer.spheres import Spheres


class Matcher:
    """A gallery of the examples, or of at most `etalons` etalons a class, and their spheres.

    `stored` is a model file's state, which spares condensing the examples again.
    """

    def __init__(
        self,
        examples: Silhouettes,
        codes: Codes,
        invariances: Invariances,
        etalons: object,
        stored: State | None = None,
    ) -> None:
        self._examples = self.gallery = Gallery(describe_examples(examples), codes, invariances)
        self._state: dict[str, Any] = {"etalons": None}
        least_radii = np.zeros(1)
        if etalons is not None:
            per_class = min(whole_number(etalons, "etalons"), len(codes))
            kept = stored and condensing.restore(stored, self._examples)
            condensed = kept or condensing.condense(self._examples, per_class)
            self.gallery, least_radii = condensed.gallery, condensed.radii
            self._state = {"etalons": per_class} | condensed.state(self._examples)
        self._spheres = Spheres(examples, self._examples, self.gallery, least_radii)
        self.item_ns: float = DESCRIBE_NS + self.gallery.query_ns

    def nearest(self, silhouettes: Silhouettes) -> Codes:
        """Return each silhouette's best class."""
        found = self.gallery.search(describe(silhouettes), with_rival=False)
        return self.gallery.codes.take(found["example"])

    def verdicts(self, silhouettes: Silhouettes, tolerance: float) -> list[Verdict]:
        """Return all that is known about each silhouette."""
        queries, codes, verdicts = describe(silhouettes), self.gallery.codes, []
        found = self.gallery.search(queries, with_rival=True).tolist()
        for index, (example, similarity, turn, mirrored, rival, _) in enumerate(found):
            code, distance = codes.item(example), matching.distance(similarity)
            size, its_size = queries.sizes.item(index), self.gallery.descriptors.sizes.item(example)
            smaller = min(size, its_size)
            is_known = self._spheres.hold(code, distance, smaller, silhouettes, index, tolerance)
            runner_up = codes.item(rival) if rival >= 0 else -1
            pose = degrees(turn), size / its_size, bool(mirrored)
            verdicts.append(Verdict(code, runner_up, is_known, distance, *pose))
        return verdicts

    def distances(self, silhouettes: Silhouettes, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each silhouette to each example."""
        self._examples.distances(describe(silhouettes), out)

    def state(self) -> dict[str, Any]:
        """Return the etalons, if any: the rest is derived from the examples."""
        return self._state


def degrees(turn: float) -> float:
    """Return radians as degrees in (-180, 180]."""
    return 180 - (180 - math.degrees(turn)) % 360
