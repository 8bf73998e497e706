"""The default judge: the nearest example at its best angle."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import matching
from fastetalon._kernels.shapes.edges import HARMONICS
from fastetalon._runtime.arrays import aligned
from fastetalon._silhouettes import Silhouettes
from fastetalon.features.edges import DESCRIBE_NS, Descriptors, describe, describe_examples
from fastetalon.recognizer.judge import Codes, Invariances, Verdict

_EXAMPLE_NS = 25  # on average, with pruning


class Matcher:
    """Descriptors of the examples, and the limits within which a query is aligned to them."""

    def __init__(self, examples: Silhouettes, codes: Codes, invariances: Invariances) -> None:
        self.codes = codes
        self.descriptors = describe_examples(examples)
        self.item_ns: float = DESCRIBE_NS + _EXAMPLE_NS * len(codes)
        self._sizes = examples.shapes["radius"].copy()
        self._turns, self._limits = _search_tables(invariances)

    def nearest(self, silhouettes: Silhouettes) -> Codes:
        """Return each silhouette's best class."""
        found = self.search(describe(silhouettes), silhouettes.shapes, with_rival=False)
        return self.codes[found["example"]]

    def verdicts(self, silhouettes: Silhouettes, tolerance: float) -> list[Verdict]:
        """Return all that is known about each silhouette."""
        found = self.search(describe(silhouettes), silhouettes.shapes, with_rival=True)
        verdicts = []
        for result, size in zip(found.tolist(), silhouettes.shapes["radius"].tolist(), strict=True):
            example, similarity, turn, mirrored, rival, _ = result
            distance = matching.distance(similarity)
            verdicts.append(
                Verdict(
                    self.codes.item(example),
                    self.codes.item(rival) if rival >= 0 else -1,
                    distance < math.inf,
                    distance,
                    180 - (180 - math.degrees(turn)) % 360,
                    size / self._sizes.item(example),
                    bool(mirrored),
                )
            )
        return verdicts

    def distances(self, silhouettes: Silhouettes, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each silhouette to each example."""
        queries, examples = describe(silhouettes).harmonics, self.descriptors.harmonics
        matching.match_all(
            queries, silhouettes.shapes, examples, self._sizes, self._turns, self._limits, out
        )

    def state(self) -> dict[str, Any]:
        """Return nothing: all of a matcher is derived from the examples."""
        return {}

    def search(self, queries: Descriptors, shapes: NDArray[Any], with_rival: bool) -> NDArray[Any]:
        """Return each query's best example, as `matching.RESULT` records."""
        out = np.empty(len(shapes), matching.RESULT)
        examples = *self.descriptors, self._sizes, self.codes
        matching.match(*queries, shapes, *examples, self._turns, self._limits, with_rival, out)
        return out


def _search_tables(invariances: Invariances) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Return the `turns` and `limits` that the matching kernels take."""
    low, high = np.radians(invariances.angle or (-180, 180))
    step = min(high - low, 2 * np.pi) / matching.ANGLES
    phases = np.outer(np.arange(HARMONICS), low + step * (np.arange(matching.ANGLES) + 0.5))
    waves = np.concatenate([np.cos(phases), np.sin(phases)])
    turns = aligned((2 * waves.size,))
    turns[:] = np.concatenate([waves, waves.T], axis=None)
    smallest, largest = invariances.scale or (0, np.inf)
    # Widened by rounding's worth, so that an example is within limits that include 1.
    scales = smallest * (1 - 1e-9), largest * (1 + 1e-9)
    return turns, np.array([low + step / 2, step, *scales, bool(invariances.mirror)])
