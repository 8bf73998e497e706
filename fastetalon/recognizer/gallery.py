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
_QUERIES_PER_BLOCK = 32  # at least, to share each chunk of examples while it is in cache
_NO_CODES = np.empty(0, np.int64)


class Gallery:
    """The examples' descriptors and class codes."""

    def __init__(self, descriptors: Descriptors, codes: Codes, invariances: Invariances) -> None:
        self.descriptors, self.codes, self.invariances = descriptors, codes, invariances
        self.query_ns = _EXAMPLE_NS * len(codes)
        self._columns = len(codes) + -len(codes) % matching.CHUNK
        self._turns, self._limits = _search_tables(invariances)

    def search(self, queries: Descriptors, *, with_rival: bool) -> NDArray[Any]:
        """Return each query's best example, as `matching.RESULT` records."""
        out = np.empty(len(queries.sizes), matching.RESULT)
        self._match(queries, _NO_CODES, matching.ANY, matching.NOTHING, with_rival, out)
        return out

    def distances(self, queries: Descriptors, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each query to each example."""
        matching.match_all(*queries, *self.descriptors, self._turns, self._limits, out)

    def members(self) -> list[Codes]:
        """Return the indices of each class's examples."""
        ends = np.cumsum(np.bincount(self.codes))
        return np.split(np.argsort(self.codes, kind="stable"), ends[:-1])

    def subset(self, members: Codes, invariances: Invariances) -> "Gallery":
        """Return a gallery of some examples, each a class of its own."""
        return Gallery(self.descriptors.take(members), np.arange(len(members)), invariances)

    def search_among(
        self, among: int | tuple[int, int], asking: "Gallery", chosen: Codes, within: float = 2.0
    ) -> NDArray[Any]:
        """Search for some examples of a gallery among their CLASSMATES or their RIVALS here.

        Where none is `within` the given distance, the example is -1 and lies at that distance.
        Asked for both, it returns a row for each.
        """
        out = np.empty((np.size(among), len(chosen)), matching.RESULT)

        def work(start: int, stop: int) -> None:
            part = chosen[start:stop]
            queries, codes = asking.descriptors.take(part), asking.codes[part]
            for kind, found in zip(np.ravel(among).tolist(), out, strict=True):
                self._match(queries, codes, kind, 1 - within**2 / 2, False, found[start:stop])

        run_blocks(work, len(chosen), self.query_ns + 1000, multiple=_QUERIES_PER_BLOCK)
        return out.reshape(*np.shape(among), len(chosen))

    def _match(self, queries: Descriptors, *rules_and_out: Any) -> None:
        bounds = np.empty((len(queries.sizes), self._columns), np.float32)
        tables = self.codes, self._turns, self._limits
        matching.match(*queries, *self.descriptors, *tables, bounds, *rules_and_out)


def distances_of(found: NDArray[Any]) -> NDArray[np.float64]:
    """Return the distances in the results of a search."""
    return np.asarray(np.sqrt(np.maximum(2 - 2 * found["similarity"], 0)))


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
