"""A slab: as many rows of Y as the cache holds, encoded, and the ways to sweep queries over it."""

import math
from collections.abc import Callable
from typing import Self

from fastetalon._index.routes import FEW_ROWS, SMALL_JOB_NS, Reduce, choose, sweep_for
from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import new_panels, pack_kernel
from fastetalon._runtime.threads import get_threads, run_blocks
from fastetalon._spaces import BLOCK_ROWS, Space, Table

_BLOCK_NS, _GRAIN = 2_000_000, 32


def neighbors_wanted(reduce: Reduce, out: Table) -> int:
    """Return k, or 0 if the reduction keeps something of every pair."""
    return out.shape[1] if reduce is reductions.smallest else 0


class Slab:
    """Rows of Y from `offset` on, as words. Each method returns the peak of the floats it read."""

    __slots__ = ("_panels", "_peak", "offset", "space", "words")

    def __init__(self, space: Space, words: Table, offset: int) -> None:
        self.space, self.words, self.offset = space, words, offset
        self._panels: Table | None = None
        self._peak = 0.0

    def pack(self) -> Self:
        """Check and pack the rows once, for many sweeps."""
        if self._panels is None:
            space = self.space
            panels = new_panels(space.metric, space.layout, *self.words.shape)
            self._peak = pack_kernel(space.metric, space.layout)(self.words, panels)
            self._panels = panels
        return self

    def run(self, reduce: Reduce, X: Table, out: Table, extra: Table) -> float:
        """Reduce the distances from X to these rows, on all threads."""
        space, n = self.space, len(X)
        if n < FEW_ROWS:
            return self.sweep(reduce, space.encode(X), out, extra)
        (across, row_ns), piece = self._choose(reduce, out), space.piece(X)
        if n * row_ns < SMALL_JOB_NS and n <= piece:
            return self.sweep(reduce, space.encode(X), out, extra, across)
        if not across and n > 2 * BLOCK_ROWS:
            self.pack()

        def sweep_block(start: int, stop: int) -> float:
            more = extra[start:stop] if reduce is reductions.smallest else extra
            return self.sweep(reduce, space.encode(X[start:stop]), out[start:stop], more, across)

        return over_blocks(sweep_block, n, piece, row_ns)

    def reduce(self, reduce: Reduce, rows: Table, out: Table, extra: Table) -> float:
        """Reduce the distances from encoded queries to these rows, on the caller's thread."""
        return self.sweep(reduce, rows, out, extra, self._choose(reduce, out)[0])

    def sweep(
        self, reduce: Reduce, queries: Table, out: Table, extra: Table, across: bool = False
    ) -> float:
        """Do the same with these rows as the items, or if `across` with the queries."""
        space = self.space
        kernel, chunk = sweep_for(
            space, reduce, len(queries), neighbors_wanted(reduce, out), across
        )
        items, rows, panels = (
            (queries, self.words, None) if across else (self.words, queries, self._panels)
        )
        is_packed = panels is not None
        if panels is None:
            panels = new_panels(space.metric, space.layout, min(chunk, len(items)), space.depth)
        peak = kernel(items, rows, panels, chunk, is_packed, out, extra, self.offset, space.divisor)
        return space.checked(peak if peak > self._peak else self._peak)

    def _choose(self, reduce: Reduce, out: Table) -> tuple[bool, float]:
        k = neighbors_wanted(reduce, out)
        return choose(self.space, len(out), len(self.words), k, self.offset)


def over_blocks(work: Callable[[int, int], float], count: int, piece: int, row_ns: float) -> float:
    """Run `work(start, stop)` on all threads, `piece` rows at most a call; return its maximum."""
    peaks = [0.0]

    def in_pieces(start: int, stop: int) -> None:
        peaks.append(max(work(at, min(at + piece, stop)) for at in range(start, stop, piece)))

    # A block's Python holds the GIL, so blocks are long, and as many for each thread.
    threads = get_threads()
    blocks = threads * math.ceil(count * row_ns / (threads * _BLOCK_NS))
    run_blocks(in_pieces, count, row_ns, multiple=_GRAIN * math.ceil(count / (blocks * _GRAIN)))
    return max(peaks)
