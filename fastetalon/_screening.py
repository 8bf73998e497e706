"""When and how `nearest` screens floats in bytes. The kernels' module gives the argument."""

import numpy as np

from fastetalon._kernels.distances import metrics, reductions
from fastetalon._kernels.distances.screening import TOP_LEVEL, refining_kernel, rounding_kernel
from fastetalon._slabs import BLOCK_BYTES, BLOCK_ROWS, Slab, over_blocks
from fastetalon._spaces import LONGEST_BYTE_ROW, Space, Table, find_space

_SAMPLED_ROWS = 64
_LONGEST_SLAB, _SLAB_BYTES = 4096, 1 << 24
# Rounding a row costs about as much as this many pairs of floats, and a close call as this many.
_ROUNDING_PAIRS, _CLOSE_CALL_PAIRS = 24, 6
_VALUE_NS = 0.003


def screened_slab_rows(space: Space, n: int, m: int, k: int) -> int:
    """Return the rows in a screened slab for n queries of m rows, or 0 if screening cannot pay."""
    is_squares = space.metric is metrics.ON_FLOATS.get(space.metric.word, {}).get("squares")
    if not (space.is_deep and is_squares and space.depth <= LONGEST_BYTE_ROW):
        return 0
    rows = min(m, _LONGEST_SLAB, _SLAB_BYTES // space.row_bytes)
    pays = _ROUNDING_PAIRS * (n + rows) + 3 * _CLOSE_CALL_PAIRS * n * k < 0.75 * n * rows
    return -(-m // -(-m // rows)) if pays else 0


class Screen:
    """A slab of floats and its copy on a grid of bytes."""

    def __init__(self, slab: Slab) -> None:
        self._slab, words = slab, slab.words
        self._bytes = find_space("sqeuclidean", np.dtype(np.uint8), words.shape[1])
        self._origin, self._scale = _grid_for(words[:: len(words) // _SAMPLED_ROWS or 1])
        self._errors = np.empty(len(words))
        rounded = np.empty((len(words), self._bytes.depth), np.int32)

        def round_block(start: int, stop: int) -> float:
            return self._round(words[start:stop], rounded[start:stop], self._errors[start:stop])

        row_ns = _VALUE_NS * _ROUNDING_PAIRS * slab.space.row_bytes
        self._peak = over_blocks(round_block, len(words), len(words), row_ns)
        self._rounded = Slab(self._bytes, rounded, 0).pack()
        self._pays = True

    def run(self, X: Table, out: Table, indices: Table) -> float:
        """Do what `Slab.run` does for `reductions.smallest`."""
        slab, space, m = self._slab, self._slab.space, len(self._errors)

        def screen_block(start: int, stop: int) -> float:
            rows, outputs = space.encode(X[start:stop]), (out[start:stop], indices[start:stop])
            if not self._pays:
                return slab.sweep(reductions.smallest, rows, *outputs)
            rounded, errors = (
                np.empty((len(rows), self._bytes.depth), np.int32),
                np.empty(len(rows)),
            )
            peak = self._round(rows, rounded, errors)
            grid = np.empty((len(rows), m))
            self._rounded.sweep(reductions.store, rounded, grid, reductions.NO_EXTRA)
            seeds = np.empty((1, out.shape[1])), np.empty((1, out.shape[1]), np.int64)
            close_calls = refining_kernel(space.metric)(
                *(slab.words, self._errors, rows, errors, grid, self._scale, *seeds),
                *(*outputs, slab.offset, space.divisor),
            )
            # Where rows differ by less than the grid can see, the plain sweep is faster.
            self._pays = _CLOSE_CALL_PAIRS * close_calls < grid.size
            return peak

        piece = max(BLOCK_ROWS // 2, BLOCK_BYTES // (8 * m + space.row_bytes) // 8 * 8)
        row_ns = _VALUE_NS * (m + 4 * _ROUNDING_PAIRS) * space.depth
        return max(self._peak, over_blocks(screen_block, len(X), piece, row_ns))

    def _round(self, rows: Table, rounded: Table, errors: Table) -> float:
        space = self._slab.space
        kernel = rounding_kernel(space.metric.word)
        return space.checked(kernel(rows, self._origin, self._scale, rounded, errors))


def _grid_for(sample: Table) -> tuple[Table, float]:
    """Return the origin and scale of a grid that spans the sample. Any grid gives right answers."""
    with np.errstate(all="ignore"):  # rounding is what finds and reports bad values
        low = sample.min(axis=0)
        spans = sample.max(axis=0) - low
        scale = TOP_LEVEL / spans.max()
        if not 0 < scale < np.inf:
            return low, 1.0
        # Centre each column by whole steps, so that values which were bytes stay on the grid.
        return low - np.floor((TOP_LEVEL - spans * scale) / 2) / scale, float(scale)
