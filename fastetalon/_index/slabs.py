"""A slab: as many rows of Y as the cache holds, encoded, and the ways to sweep queries over it."""

import math
from collections.abc import Callable
from typing import Self

from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import new_panels, pack_kernel
from fastetalon._kernels.distances.tiles import TILE_LINES
from fastetalon._runtime.threads import get_threads, run_blocks
from fastetalon._spaces import BLOCK_ROWS, Space, Table

Reduce = Callable[..., reductions.Reduction]

# A chunk of items stays in the second-level cache, or for a few rows in the first.
CHUNK_BYTES, _BRIEF_CHUNK_BYTES, FEW_ROWS = 1 << 18, 1 << 14, 8

# Rough costs in nanoseconds. They steer the choice between routes that all give the same answer.
_PACKED_BYTE_NS, _SCATTER_NS, _HEAP_NS, _SMALL_JOB_NS = 0.025, 0.3, 10.0, 200_000
_BLOCK_NS, _GRAIN = 2_000_000, 32


def chunk_rows(space: Space, queries: int) -> int:
    """Return how many items to sweep at a time: whole tiles, broad ones for under four rows."""
    room = _BRIEF_CHUNK_BYTES if queries < FEW_ROWS else CHUNK_BYTES
    grain = space.layout.width * (TILE_LINES if queries < TILE_LINES else 1)
    return grain * (room // (grain * space.row_bytes) or 1)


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
        across, row_ns = self._plan(reduce, out)
        sweep, piece = self._sweep_across if across else self.sweep, space.piece(X)
        if n * row_ns < _SMALL_JOB_NS and n <= piece:
            return sweep(reduce, space.encode(X), out, extra)
        if not across and n > 2 * BLOCK_ROWS:
            self.pack()

        def sweep_block(start: int, stop: int) -> float:
            more = extra[start:stop] if reduce is reductions.smallest else extra
            return sweep(reduce, space.encode(X[start:stop]), out[start:stop], more)

        return over_blocks(sweep_block, n, piece, row_ns)

    def reduce(self, reduce: Reduce, rows: Table, out: Table, extra: Table) -> float:
        """Reduce the distances from encoded queries to these rows, on the caller's thread."""
        across, _ = self._plan(reduce, out)
        return (self._sweep_across if across else self.sweep)(reduce, rows, out, extra)

    def sweep(self, reduce: Reduce, rows: Table, out: Table, extra: Table) -> float:
        """Do the same with these rows as the items, which is the way for a few queries."""
        space, panels = self.space, self._panels
        chunk, is_packed = chunk_rows(space, len(rows)), panels is not None
        if panels is None:
            panels = new_panels(
                space.metric, space.layout, min(chunk, len(self.words)), space.depth
            )
        peak = space.kernel(reduce, False)(
            self.words, rows, panels, chunk, is_packed, out, extra, self.offset, space.divisor
        )
        return space.checked(peak if peak > self._peak else self._peak)

    def _sweep_across(self, reduce: Reduce, items: Table, out: Table, extra: Table) -> float:
        space, width = self.space, self.space.layout.width
        if reduce is reductions.smallest and out.shape[1] == 1:
            reduce = reductions.closest
        panel = new_panels(space.metric, space.layout, width, space.depth)
        peak = space.kernel(reduce, True)(
            items, self.words, panel, width, False, out, extra, self.offset, space.divisor
        )
        return space.checked(peak)

    def _plan(self, reduce: Reduce, out: Table) -> tuple[bool, float]:
        """Tell whether the queries had better be the items, and the cost of each."""
        space, n, m = self.space, len(out), len(self.words)
        pair_ns, grain = space.pair_ns, space.layout.width // 2
        packing_ns = _PACKED_BYTE_NS * space.row_bytes
        along_ns = (m + -m % grain) * pair_ns + packing_ns * (0.5 + m / n)
        across_ns = m * pair_ns * (1 + -n % grain / n) + packing_ns
        if reduce is reductions.smallest:
            k = out.shape[1]
            heap_ns = _HEAP_NS * k * math.log2(2 * m)
            along_ns, across_ns = along_ns + heap_ns, across_ns + heap_ns / 4
            if k > reductions.LONGEST_RANKING or self.offset + m > reductions.LAST_RANKED_ROW:
                return False, along_ns
        else:
            across_ns += m * _SCATTER_NS
        across = across_ns < along_ns and not space.is_deep
        return across, across_ns if across else along_ns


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
