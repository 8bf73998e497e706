"""When and how `nearest` screens floats in bytes. The kernels' module gives the argument."""

import math
import threading

import numpy as np

from fastetalon._index.routes import CHUNK_BYTES, Reduce, heap_ns
from fastetalon._index.slabs import Slab, over_blocks
from fastetalon._kernels.distances import metrics
from fastetalon._kernels.distances.encodings import WORDS
from fastetalon._kernels.distances.integers import ON_GRID
from fastetalon._kernels.distances.screening import (
    LONGEST_SLAB,
    SCAN,
    TOP_LEVEL,
    Grid,
    Rounded,
    Scratch,
    queue_length,
    rounding_kernel,
    screening_kernel,
)
from fastetalon._kernels.distances.sweep import new_panels, pack_kernel
from fastetalon._kernels.distances.tiles import TILE_LINES, packed_layout
from fastetalon._runtime import cpu
from fastetalon._runtime.arrays import aligned
from fastetalon._runtime.simd.bytes import HAS_VNNI
from fastetalon._spaces import PAIR_BYTE_NS, Space, Table

_GRID_LAYOUT = packed_layout(ON_GRID)
_SAMPLED_VALUES, _FEWEST_SAMPLED_ROWS, _HEADROOM = 1 << 14, 32, 1.3
_SLAB_BYTES = 1 << 24
_SHORTEST_BATCH, _LONGEST_BATCH, _BATCH_BYTES = 16, 64, 1 << 19

# Rough costs in nanoseconds. They steer the choice between routes that give the same answer.
_SETUP_NS, _QUERY_NS, _SCANNED_PAIR_NS, _RANK_NS = 60_000, 15, 0.11, 1.3
_LANE_RANK_NS = 21  # without screening, shared by the queries in one register
_GRID_BYTE_NS = PAIR_BYTE_NS * (1 if HAS_VNNI else 1.5)
_CLOSE_CALLS_PER_RANK = 2.5


def _row_ns(space: Space) -> float:
    """Return the cost of rounding one row."""
    return 20 + 0.045 * space.row_bytes


def _close_call_ns(space: Space) -> float:
    return 20 + (0.015 if space.is_deep else 0.035) * space.row_bytes


def _query_ns(space: Space, m: int, k: int) -> float:
    pairs_ns = m * (_SCANNED_PAIR_NS + _GRID_BYTE_NS * space.depth)
    ranks_ns = k * (_CLOSE_CALLS_PER_RANK * _close_call_ns(space) + _RANK_NS * k)
    return _QUERY_NS + _row_ns(space) + pairs_ns + ranks_ns


def _saved_ns(space: Space, m: int, k: int) -> float:
    """Return what screening saves on one query, if close calls are few."""
    ranks_ns = _LANE_RANK_NS / cpu.lanes(space.score) * (k - 1) * math.sqrt(m)
    plain_ns: float = m * space.pair_ns + (heap_ns(m, k) if space.is_deep else ranks_ns)
    return plain_ns - _query_ns(space, m, k)


def screened_slab_rows(space: Space, n: int, m: int, k: int) -> int:
    """Return the rows in a screened slab for n queries of m rows, or 0 if screening cannot pay."""
    if n < _SHORTEST_BATCH or k > SCAN // 2 or not space.can_screen:
        return 0
    slabs = -(-m // min(LONGEST_SLAB, _SLAB_BYTES // space.row_bytes))
    rows = -(-m // slabs)
    return rows if n * _saved_ns(space, rows, k) > _SETUP_NS + 1.5 * rows * _row_ns(space) else 0


class Screen(Slab):
    """A slab of floats with a copy on a grid of bytes, for `reductions.smallest` alone."""

    def __init__(self, space: Space, rows: Table, offset: int) -> None:
        super().__init__(space, rows, offset)
        m, depth = len(rows), -(-space.depth // 4) + metrics.BYTE_TAGS
        origin, scale = _grid_for(rows)
        errors = aligned((m + -m % SCAN,), np.float32)
        words = np.empty((m, depth), np.int32)
        self._rounded = Rounded(rows, words, errors)

        def round_block(start: int, stop: int) -> float:
            block = Rounded(rows[start:stop], words[start:stop], errors[start:stop])
            return space.checked(rounding_kernel(space.word)(block, origin, scale, 0))

        self._peak = over_blocks(round_block, m, m, _row_ns(space))
        panels = new_panels(ON_GRID, _GRID_LAYOUT, m, depth)
        pack_kernel(ON_GRID, _GRID_LAYOUT)(words, panels)
        chunk = _GRID_LAYOUT.width * (CHUNK_BYTES // (_GRID_LAYOUT.width * 4 * depth) or 1)
        self._grid = Grid(origin, scale, float(errors.max()), panels, chunk)
        self._pays = True

    def run(self, reduce: Reduce, X: Table, out: Table, extra: Table) -> float:
        """Find the nearest of these rows to those of X, on all threads."""
        space, m, k = self.space, len(self.words), out.shape[1]
        screen = screening_kernel(space.metric, space.layout)
        patience = _CLOSE_CALLS_PER_RANK * k + _saved_ns(space, m, k) / _close_call_ns(space)
        room = threading.local()

        def screen_block(start: int, stop: int) -> float:
            rows, done, peak = space.encode(X[start:stop]), 0, 0.0
            outputs = out[start:stop], extra[start:stop]
            before = outputs[0].copy(), outputs[1].copy()
            if self._pays:
                if not hasattr(room, "scratch"):
                    room.scratch = self._new_scratch()
                tables = rows, self._rounded, self._grid
                done, peak = screen(
                    *tables, patience, room.scratch, *outputs, self.offset, space.divisor
                )
            if done < len(rows):  # the rows differ by less than the grid can see
                self._pays, rest = False, [part[done:] for part in before]
                peak = max(peak, self.reduce(reduce, rows[done:], *rest))
                outputs[0][done:], outputs[1][done:] = rest
            return space.checked(peak)

        row_ns = _query_ns(space, m, k)
        return max(self._peak, over_blocks(screen_block, len(X), space.piece(X), row_ns))

    def _new_scratch(self) -> Scratch:
        space, (_, words, errors) = self.space, self._rounded
        batch = _BATCH_BYTES // (errors.nbytes + space.row_bytes) // TILE_LINES * TILE_LINES
        batch = min(max(batch, _SHORTEST_BATCH), _LONGEST_BATCH)
        squares = aligned((batch, len(errors)), np.float32)
        squares[:, len(words) :] = np.nan
        width, depth = queue_length(space.layout), space.depth + -space.depth % WORDS
        if space.is_deep:  # its pairs are computed where they lie
            depth = 0
        return Scratch(
            words=np.empty((batch, words.shape[1]), np.int32),
            errors=np.empty(batch, np.float32),
            squares=squares,
            lowest=np.empty(batch, np.float32),
            pairs=np.empty((width, 2), np.int64),
            gaps=aligned((width, depth), space.word),
            zero=np.zeros((1, depth), space.word),
            panel=new_panels(space.metric, space.layout, width, depth),
        )


def _grid_for(rows: Table) -> tuple[Table, float]:
    """Return the origin and scale of a grid that spans most rows. Any grid gives right answers."""
    count = max(_FEWEST_SAMPLED_ROWS, _SAMPLED_VALUES // rows.shape[1])
    sample = rows[:: len(rows) // count or 1]
    with np.errstate(all="ignore"):  # rounding is what finds bad values
        lows, highs = sample.min(axis=0), sample.max(axis=0)
        low, high = lows.min(), highs.max()
        # Columns of one kind, such as pixels, share one range; others each centre their own.
        span = min(high - low, _HEADROOM * (highs - lows).max())
        origin, scale = np.clip((lows + highs - span) / 2, low, high - span), TOP_LEVEL / span
    return origin, float(scale) if 0 < scale < np.inf else 1.0
