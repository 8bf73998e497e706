"""Choosing which table's rows lie in the lanes of a sweep, and how many of them at a time."""

import math
from collections.abc import Callable

from fastetalon._kernels.distances import reductions
from fastetalon._kernels.distances.tiles import TILE_LINES
from fastetalon._spaces import Space

Reduce = Callable[..., reductions.Reduction]

# A chunk of items stays in the second-level cache, or for a few rows in the first.
CHUNK_BYTES, _SMALL_CHUNK_BYTES, FEW_ROWS = 1 << 18, 1 << 14, 8

# Rough costs in nanoseconds. They steer the choice between routes that all give the same answer.
_PACKED_BYTE_NS, _SCATTER_NS, _HEAP_NS = 0.025, 0.3, 10.0
SMALL_JOB_NS = 200_000


def heap_ns(m: int, k: int) -> float:
    """Return the cost of keeping one query's k nearest of m rows."""
    return _HEAP_NS * k * math.log2(2 * m)


def choose(space: Space, n: int, m: int, k: int, offset: int) -> tuple[bool, float]:
    """Tell whether n queries had better be the items, and the cost of each.

    They meet m rows of Y from `offset` on, of which the k nearest are wanted, or for 0 all.
    """
    pair_ns, grain = space.pair_ns, space.layout.width // 2
    packing_ns = _PACKED_BYTE_NS * space.row_bytes
    along_ns = (m + -m % grain) * pair_ns + packing_ns * (0.5 + m / n)
    across_ns = m * pair_ns * (1 + -n % grain / n) + packing_ns
    if k:
        along_ns, across_ns = along_ns + heap_ns(m, k), across_ns + heap_ns(m, k) / 4
        if k > reductions.LONGEST_RANKING or offset + m > reductions.LAST_RANKED_ROW:
            return False, along_ns
    else:
        across_ns += m * _SCATTER_NS
    across = across_ns < along_ns and n >= FEW_ROWS and not space.is_deep
    return across, across_ns if across else along_ns


def sweep_for(
    space: Space, reduce: Reduce, n: int, k: int, across: bool
) -> tuple[Callable[..., float], int]:
    """Return the kernel for n queries, and how many items it should take at a time."""
    width = space.layout.width
    if across:
        return space.kernel(reductions.closest if k == 1 else reduce, True), width
    room = _SMALL_CHUNK_BYTES if n < FEW_ROWS else CHUNK_BYTES
    grain = width * (TILE_LINES if n < TILE_LINES else 1)  # one row meets several panels at once
    return space.kernel(reduce, False), grain * (room // (grain * space.row_bytes) or 1)
