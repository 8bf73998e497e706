"""Descriptors of examples, searched within limits on angle, scale and reflection."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import matching
from fastetalon._kernels.shapes.edges import HARMONICS
from fastetalon._runtime.arrays import aligned
from fastetalon._runtime.threads import run_blocks
from fastetalon.features.edges import Descriptors
from fastetalon.recognizer.judge import Codes, Invariances

_EXAMPLE_NS = 25  # on average, with pruning
_NO_CODES = np.empty(0, np.int64)


class Gallery:
    """The examples' descriptors and class codes."""

    def __init__(self, descriptors: Descriptors, codes: Codes, invariances: Invariances) -> None:
        self.descriptors, self.codes, self.invariances = descriptors, codes, invariances
        self.query_ns = _EXAMPLE_NS * len(codes)
        self._turns, self._limits = _search_tables(invariances)

    def search(self, queries: Descriptors, *, with_rival: bool) -> NDArray[Any]:
        """Return each query's best example, as `matching.RESULT` records."""
        out = np.empty(len(queries.sizes), matching.RESULT)
        self._match(queries, _NO_CODES, matching.NOTHING, with_rival, out)
        return out

    def distances(self, queries: Descriptors, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each query to each example."""
        matching.match_all(*queries, *self.descriptors, self._turns, self._limits, out)

    def subset(self, members: Codes, invariances: Invariances) -> "Gallery":
        """Return a gallery of some examples, each a class of its own."""
        return Gallery(self.descriptors.take(members), np.arange(len(members)), invariances)

    def rivals(self, chosen: Codes, within: float) -> NDArray[Any]:
        """Return the best example of another class for some examples; -1 if none is `within`."""
        out = np.empty(len(chosen), matching.RESULT)

        def work(start: int, stop: int) -> None:
            queries, own = self.descriptors.take(chosen[start:stop]), self.codes[chosen[start:stop]]
            self._match(queries, own, 1 - within**2 / 2, False, out[start:stop])

        run_blocks(work, len(chosen), self.query_ns + 1000)
        return out

    def gaps(self, chosen: Codes, within: float) -> NDArray[np.float64]:
        """Return the distances to `rivals`; `within` where there is none."""
        similarity = self.rivals(chosen, within)["similarity"]
        return np.asarray(np.sqrt(np.maximum(2 - 2 * similarity, 0)))

    def _match(self, queries: Descriptors, *rules_and_out: Any) -> None:
        matching.match(
            *queries, *self.descriptors, self.codes, self._turns, self._limits, *rules_and_out
        )


@lru_cache(8)
def _search_tables(invariances: Invariances) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Return the `turns` and `limits` that the matching kernels take."""
    low, high = np.radians(invariances.angle or (-180, 180))
    step = min(high - low, 2 * np.pi) / (matching.ANGLES - 1)
    phases = np.outer(np.arange(HARMONICS), low + step * np.arange(matching.ANGLES))
    waves = np.concatenate([np.cos(phases), np.sin(phases)])
    turns = aligned((2 * waves.size,))
    turns[:] = np.concatenate([waves, waves.T], axis=None)
    smallest, largest = invariances.scale or (0, np.inf)
    # Widened by rounding's worth, so that an example is within limits that include 1.
    scales = smallest * (1 - 1e-9), largest * (1 + 1e-9)
    return turns, np.array([low, step, *scales, bool(invariances.mirror)])
