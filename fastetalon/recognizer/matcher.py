"""The default judge: the nearest example at its best angle, if the shape is within its sphere."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import matching
from fastetalon._silhouettes import Silhouettes
from fastetalon.features.edges import DESCRIBE_NS, describe, describe_examples
from fastetalon.recognizer.gallery import Gallery
from fastetalon.recognizer.judge import Codes, Invariances, Verdict
from fastetalon.recognizer.spheres import Spheres


class Matcher:
    """A gallery of the examples, and their spheres."""

    def __init__(self, examples: Silhouettes, codes: Codes, invariances: Invariances) -> None:
        self.gallery = Gallery(describe_examples(examples), codes, invariances)
        self.item_ns: float = DESCRIBE_NS + self.gallery.query_ns
        self._spheres = Spheres(examples, self.gallery)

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
            noise = silhouettes.shapes["noise"].item(index)
            is_known = distance < tolerance * self._spheres.radius(code, min(size, its_size), noise)
            runner_up = codes.item(rival) if rival >= 0 else -1
            pose = degrees(turn), size / its_size, bool(mirrored)
            verdicts.append(Verdict(code, runner_up, is_known, distance, *pose))
        return verdicts

    def distances(self, silhouettes: Silhouettes, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each silhouette to each example."""
        self.gallery.distances(describe(silhouettes), out)

    def state(self) -> dict[str, Any]:
        """Return nothing: all of a matcher is derived from the examples."""
        return {}


def degrees(turn: float) -> float:
    """Return radians as degrees in (-180, 180]."""
    return 180 - (180 - math.degrees(turn)) % 360
