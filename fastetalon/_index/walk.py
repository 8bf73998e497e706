"""The walk of a query over the slabs of Y, and its division among threads."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastetalon._index.routes import Reduce
from fastetalon._index.screening import Screen, screened_slab_rows
from fastetalon._index.selection import select_smallest
from fastetalon._index.slabs import Slab, neighbors_wanted, over_blocks
from fastetalon._kernels.distances import reductions
from fastetalon._runtime.threads import run_blocks
from fastetalon._spaces import Space, Table

# With fewer queries and results than this, threads share out the slabs instead of the queries.
_FEW_QUERIES, _FEW_RESULTS = 512, 4096
# Past this k, and this share of Y, a heap is slower than selecting from whole rows of distances.
LARGE_K, _LARGE_SHARE, _SELECTED_PAIRS = 32, 1 / 400, 1 << 20
_SLAB_NS, _SLAB_QUERY_NS, _SELECTED_PAIR_NS = 100_000, 10_000, 2.0


def packed_slabs(space: Space, Y: Table) -> list[Slab]:
    """Return the slabs of Y, ready for many walks."""
    starts = range(0, len(Y), space.slab_rows)
    return [slab.pack() for slab in _cut(Slab, space, Y, starts)]


def _cut(kind: type[Slab], space: Space, Y: Table, starts: range) -> Iterator[Slab]:
    for start in starts:
        yield kind(space, space.encode(Y[start : start + starts.step]), start)


def fill(
    reduce: Reduce, space: Space, X: Table, Y: Table, kept: list[Slab], out: Table, extra: Table
) -> float:
    """Fill the outputs, and return the tables' peak. `kept` is empty, or Y's `packed_slabs`."""
    n, m, k = len(X), len(Y), neighbors_wanted(reduce, out)
    if k > LARGE_K and k > _LARGE_SHARE * m:
        return _select(space, X, Y, kept, out, extra)
    kind: type[Slab] = Slab
    rows = space.slab_rows
    if k and (screened_rows := screened_slab_rows(space, n, m, k)):
        kind, rows, kept = Screen, screened_rows, []
    if m <= rows:
        return (kept[0] if kept else kind(space, space.encode(Y), 0)).run(reduce, X, out, extra)

    starts, found = range(0, m, rows), {}

    def walk_some(first: int, last: int) -> None:
        outputs = out, extra
        if k and first:
            outputs = np.full_like(out, np.inf), np.full_like(extra, -1)
        slabs: Iterable[Slab] = kept[first:last] or _cut(kind, space, Y, starts[first:last])
        found[first] = max(slab.run(reduce, X, *outputs) for slab in slabs), *outputs

    if n < _FEW_QUERIES and n * k < _FEW_RESULTS:
        run_blocks(walk_some, len(starts), _SLAB_NS + _SLAB_QUERY_NS * n)
    else:
        walk_some(0, len(starts))
    peaks, outs, indices = zip(*(found[first] for first in sorted(found)), strict=True)
    if k and len(found) > 1:
        distances = np.concatenate(outs, axis=1)
        best = np.arange(n)[:, None], distances.argsort(kind="stable")[:, :k]
        out[:], extra[:] = distances[best], np.concatenate(indices, axis=1)[best]
    return float(max(peaks))


def _select(
    space: Space, X: Table, Y: Table, kept: list[Slab], out: Table, indices: Table
) -> float:
    def select_block(start: int, stop: int) -> float:
        matrix = np.empty((stop - start, len(Y)), space.score)
        peak = fill(reductions.store, space, X[start:stop], Y, kept, matrix, reductions.NO_EXTRA)
        select_smallest(matrix, out[start:stop], indices[start:stop])
        return peak

    piece = _SELECTED_PAIRS // len(Y) or 1
    return over_blocks(select_block, len(X), piece, len(Y) * (_SELECTED_PAIR_NS + space.pair_ns))
