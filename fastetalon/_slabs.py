"""A slab: as many rows of Y as the cache holds, encoded, and the ways to sweep queries over it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.sweep import new_panels, pack_kernel
from fastetalon._runtime.threads import run_blocks
from fastetalon._spaces import Space, Table

Reduce = Callable[..., reductions.Reduction]

# A chunk of items stays in the second-level cache, or for a few rows in the first.
_CHUNK_BYTES, _BRIEF_CHUNK_BYTES, _FEW_ROWS = 1 << 18, 1 << 14, 8
BLOCK_BYTES = 1 << 20  # of queries encoded, or of scores on the grid, at a time
BLOCK_ROWS = 64

# Rough costs in nanoseconds. They steer the choice between routes that all give the same answer.
_PAIR_NS, _PAIR_BYTE_NS, _PACKED_BYTE_NS = 0.05, 0.0025, 0.015
_SCATTER_NS, _HEAP_NS = 0.3, 12.0


class Slab:
    """The rows of Y from `offset` on. Each method returns the peak of the floats that it read."""

    def __init__(self, space: Space, words: Table, offset: int) -> None:
        self.space, self.words, self.offset = space, words, offset
        self._row_bytes = row_bytes = space.row_bytes
        self._pair_ns = _PAIR_NS + _PAIR_BYTE_NS * row_bytes
        width = space.layout.width
        self._chunk = width * (_CHUNK_BYTES // (width * row_bytes) or 1)
        self._brief_chunk = width * (_BRIEF_CHUNK_BYTES // (width * row_bytes) or 1)
        self._panels: Table | None = None
        self._peak = 0.0

    def pack(self) -> "Slab":
        """Check and pack the rows once, for many sweeps."""
        if self._panels is None:
            space = self.space
            panels = new_panels(space.metric, space.layout, *self.words.shape)
            self._peak = pack_kernel(space.metric, space.layout)(self.words, panels)
            self._panels = panels
        return self

    def run(self, reduce: Reduce, X: Table, out: Table, extra: Table) -> float:
        """Reduce the distances from X to these rows, in the cheapest way, on all threads."""
        if len(X) < _FEW_ROWS:
            return self.sweep(reduce, self.space.encode(X), out, extra)
        (n, columns), m, width = X.shape, len(self.words), self.space.layout.width
        ranks = reduce is reductions.smallest
        k = out.shape[1] if ranks else 0
        packing_ns, heap_ns = _PACKED_BYTE_NS * self._row_bytes, _HEAP_NS * k * math.log2(m + 1)
        along_ns = -(-m // width) * width * self._pair_ns + heap_ns + packing_ns * (1 + m / n)
        across_ns = m * (self._pair_ns * (1 + -n % width / n) + (0 if ranks else _SCATTER_NS))
        across_ns += 2 * packing_ns + heap_ns / 4
        can_rank = k <= reductions.LONGEST_RANKING and self.offset + m < reductions.LAST_RANKED_ROW
        across = across_ns < along_ns and can_rank and not self.space.is_deep
        if not across and n > 2 * BLOCK_ROWS:
            self.pack()
        # Queries that need encoding go in pieces, which bounds the memory and keeps them cached.
        is_encoded = X.dtype == self.words.dtype and self.space.ceiling < np.inf
        piece = n if is_encoded else BLOCK_ROWS * (BLOCK_BYTES // (BLOCK_ROWS * 4 * columns) or 1)

        def sweep_block(start: int, stop: int) -> float:
            rows, more = self.space.encode(X[start:stop]), extra[start:stop] if ranks else extra
            if across:
                return self._sweep_across(reduce, rows, out[start:stop], more)
            return self.sweep(reduce, rows, out[start:stop], more)

        return over_blocks(sweep_block, n, piece, across_ns if across else along_ns)

    def sweep(self, reduce: Reduce, rows: Table, out: Table, extra: Table) -> float:
        """Pass encoded queries by these rows, on the caller's thread."""
        space, panels = self.space, self._panels
        chunk = self._brief_chunk if len(rows) < _FEW_ROWS else self._chunk
        is_packed = panels is not None
        if panels is None:
            panels = new_panels(
                space.metric, space.layout, min(chunk, len(self.words)), space.depth
            )
        peak: float = space.kernel(reduce, False)(
            self.words, rows, panels, chunk, is_packed, out, extra, self.offset, space.divisor
        )
        return space.checked(peak if peak > self._peak else self._peak)

    def _sweep_across(self, reduce: Reduce, items: Table, out: Table, extra: Table) -> float:
        space, width = self.space, self.space.layout.width
        panel = new_panels(space.metric, space.layout, width, space.depth)
        peak = space.kernel(reduce, True)(
            items, self.words, panel, width, False, out, extra, self.offset, space.divisor
        )
        return space.checked(peak)


def over_blocks(work: Callable[[int, int], float], count: int, piece: int, row_ns: float) -> float:
    """Run `work(start, stop)` on all threads, `piece` rows at most a call; return its maximum."""
    peaks = [0.0]

    def in_pieces(start: int, stop: int) -> None:
        peaks.append(max(work(at, min(at + piece, stop)) for at in range(start, stop, piece)))

    run_blocks(in_pieces, count, row_ns, multiple=BLOCK_ROWS)
    return max(peaks)
