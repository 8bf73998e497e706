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
        # Lists, as `verdicts` holds the GIL. The code of no rival, -1, is -1.
        self._codes: list[int] = [*self.gallery.codes.tolist(), -1]
        self._sizes: list[float] = self.gallery.descriptors.sizes.tolist()
        self.item_ns: float = DESCRIBE_NS + self.gallery.query_ns

    def nearest(self, silhouettes: Silhouettes) -> Codes:
        """Return each silhouette's best class."""
        found = self.gallery.search(describe(silhouettes), with_rival=False)
        return self.gallery.codes.take(found["example"])

    def verdicts(self, silhouettes: Silhouettes, tolerance: float) -> list[Verdict]:
        """Return all that is known about each silhouette."""
        verdicts: list[Verdict] = []
        queries, codes, sizes = describe(silhouettes), self._codes, self._sizes
        found = self.gallery.search(queries, with_rival=True).tolist()
        for index, size in enumerate(queries.sizes.tolist()):
            example, similarity, turn, mirrored, rival, _ = found[index]
            code, its_size, distance = codes[example], sizes[example], matching.distance(similarity)
            smaller = size if size < its_size else its_size
            is_known = self._spheres.hold(code, distance, smaller, silhouettes, index, tolerance)
            angle, scale = degrees(turn), size / its_size
            verdicts.append((code, codes[rival], is_known, distance, angle, scale, mirrored == 1))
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
