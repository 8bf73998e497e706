"""Choosing, for a metric and the tables' dtypes, the words and kernels that compute it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances import encodings, integers, metrics, tiles
from fastetalon._kernels.distances.sweep import sweep_kernel
from fastetalon._runtime import cpu
from fastetalon._runtime.simd.bytes import COUNTS_BY_TABLE, HAS_VNNI

Table = NDArray[Any]


class BadValuesError(ValueError):
    """A block has a value that its space cannot take. Whoever has the whole tables says which."""


class Formula(NamedTuple):
    """A metric as a sum over columns, and what the sum is divided by: 0 takes its root instead."""

    terms: str
    divisor: Callable[[int], int]


METRICS = {
    "euclidean": Formula("squares", lambda columns: 0),
    "sqeuclidean": Formula("squares", lambda columns: 1),
    "manhattan": Formula("magnitudes", lambda columns: 1),
    "chebyshev": Formula("largest", lambda columns: 1),
    "cosine": Formula("angles", lambda columns: 1),
    "hamming": Formula("mismatches", lambda columns: columns),
}

_LONGEST_BYTE_ROW = (2**31 - 1) // 255**2  # the sum of its squares fits an int32
PAIR_BYTE_NS = 0.135 / cpu.VECTOR_BYTES  # roughly, for one byte of one pair in a packed tile
_DEEP_COST = 2.3 if cpu.VECTOR_BYTES == 64 else 1.2  # wide loads straddle cache lines and wait
BLOCK_ROWS = 64  # a whole number of tiles of any layout
_THIN_ROWS = 8 if HAS_VNNI else 16  # a table is thin up to so many
_PIECE_BYTES, _SLAB_BYTES = 1 << 19, 1 << 22
_LONGEST_PACKED_ROW, _SHORTEST_RAW_ROW = 256, 128
_EXACT_IN_FLOAT64 = 2**53


@dataclass(eq=False)
class Space:
    """How to compute one metric on tables of one dtype and width.

    `encode` turns a table into rows of `depth` words, and raises BadValuesError for a row that
    has no direction. Floats are safe if their *peak*, the largest magnitude in either table, is
    between `floor` and `ceiling`.
    """

    metric: metrics.Metric
    layout: tiles.Layout
    encode: partial[Table]
    depth: int
    divisor: float
    floor: float = 0.0
    ceiling: float = np.inf

    def __post_init__(self) -> None:
        self.is_deep = self.layout.stride > 1
        self.word, self.score = self.metric.word, np.dtype(self.metric.score)
        self.row_bytes: int = self.depth * np.dtype(self.word).itemsize
        self.slab_rows = _SLAB_BYTES // self.row_bytes or 1
        self.pair_ns = 0.03 + PAIR_BYTE_NS * self.row_bytes * (_DEEP_COST if self.is_deep else 1)
        is_squares = any(self.metric is on["squares"] for on in metrics.ON_FLOATS.values())
        self.can_screen = is_squares and self.depth <= _LONGEST_BYTE_ROW
        self.kernel = cache(partial(sweep_kernel, self.metric, self.layout))

    def reads_in_place(self, dtype: np.dtype[Any]) -> bool:
        """Tell whether tables of this dtype are words already."""
        return self.encode.func is np.asarray and dtype == self.word

    def piece(self, X: Table) -> int:
        """Return how many queries to encode at a time, so that the copy stays in the cache."""
        if self.reads_in_place(X.dtype):
            return len(X)
        return BLOCK_ROWS * (_PIECE_BYTES // (BLOCK_ROWS * self.row_bytes) or 1)

    def checked(self, peak: float) -> float:
        """Return a block's peak, or raise BadValuesError if it is too high."""
        if peak > self.ceiling:
            raise BadValuesError
        return peak


def check_metric(metric: object) -> None:
    """Raise a ValueError unless `metric` names a metric."""
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")


def common_dtype(X: Table, Y: Table, metric: str) -> np.dtype[Any]:
    """Return the cheapest dtype that holds both tables: bool, uint8, a float or a long integer."""
    if X.dtype is Y.dtype and X.dtype.char in "fdB?":
        return X.dtype
    if X.dtype.kind == "f" or Y.dtype.kind == "f" or X.dtype == Y.dtype == np.bool_:
        return np.promote_types(X.dtype, Y.dtype)
    if metric == "cosine" and not {X.dtype.char, Y.dtype.char} <= set("B?"):
        return np.dtype(np.float64)  # a cosine is rounded, so the values must not choose its route
    lows, highs = zip(_extent(X), _extent(Y), strict=True)
    low, high = min(lows), max(highs)
    if low >= 0 and high <= 255:
        return np.dtype(np.uint8)
    if max(-low, high) <= _EXACT_IN_FLOAT64 // 2:
        return np.dtype(np.float64)
    if low < 0 and high >= 2**63:
        raise ValueError("no integer dtype holds the values of both tables: convert them to floats")
    return np.dtype(np.int64 if high < 2**63 else np.uint64)


def _extent(table: Table) -> tuple[int, int]:
    if table.dtype in (np.bool_, np.uint8):
        return 0, 255
    return int(table.min(initial=0)), int(table.max(initial=0))


def has_thin_table(dtype: np.dtype[Any], n: int, m: int) -> bool:
    """Tell whether tables of n and m rows hold bytes or bools, and one has few rows."""
    return dtype.itemsize == 1 and min(n, m) <= _THIN_ROWS


@cache
def find_space(name: str, dtype: np.dtype[Any], columns: int, is_thin: bool) -> Space:
    """Return the space of a metric for tables of a `common_dtype`, of which one may be thin.

    Packing does not pay for a thin table. Only integers, whose sums have no order, may skip it.
    """
    terms, divisor = METRICS[name].terms, float(METRICS[name].divisor(columns))
    if dtype == np.bool_ and terms in ("squares", "magnitudes", "mismatches"):
        metric, depth = integers.ON_BITS, -(-columns // 64)
        if COUNTS_BY_TABLE and not is_thin:
            metric, depth = integers.ON_NIBBLES, 4 * depth
        return _packed(metric, partial(_bits, metric.word, depth), depth, divisor)
    if dtype.itemsize == 1 and columns <= _LONGEST_BYTE_ROW and terms in integers.ON_BYTES:
        if is_thin and columns >= _SHORTEST_RAW_ROW and terms in integers.ON_RAW_BYTES:
            metric, encode = integers.ON_RAW_BYTES[terms], partial(np.asarray, dtype=np.uint8)
            return Space(metric, tiles.deep_layout(metric), encode, columns, divisor)
        metric, stored = integers.ON_BYTES[terms]
        depth = -(-columns * np.dtype(stored).itemsize // 4) + metrics.BYTE_TAGS
        return _packed(metric, partial(_bytes, stored, depth, terms == "angles"), depth, divisor)

    word = np.float32 if dtype == np.float32 else np.float64
    layout_of = tiles.deep_layout if columns > _LONGEST_PACKED_ROW else tiles.packed_layout
    if terms == "angles":  # between unit vectors, 1 - cos is half the squared distance
        metric = metrics.ON_FLOATS[word]["squares"]
        return Space(metric, layout_of(metric), partial(_directions, word), columns, 2.0)
    if dtype in (np.int64, np.uint64):
        metric = metrics.ON_LONG_INTEGERS[terms]
        return Space(metric, layout_of(metric), partial(_long_integers, dtype), columns, divisor)
    metric, safe = metrics.ON_FLOATS[word][terms], _safe_range(terms, word, columns)
    return Space(
        metric, layout_of(metric), partial(np.asarray, dtype=word), columns, divisor, *safe
    )


def _packed(metric: metrics.Metric, encode: Any, depth: int, divisor: float) -> Space:
    return Space(metric, tiles.packed_layout(metric), encode, depth, divisor)


def _safe_range(terms: str, word: Any, columns: int) -> tuple[float, float]:
    """Return the magnitudes between which a sum neither overflows nor is lost to underflow."""
    info = np.finfo(word)
    largest = float(info.max)
    if terms == "squares":
        return float(info.tiny / info.eps) ** 0.5, (largest / (8 * columns)) ** 0.5
    return 0.0, largest / {"magnitudes": 4 * columns, "largest": 2}.get(terms, 1)


def _bits(word: Any, depth: int, table: Table) -> Table:
    words = np.empty((len(table), depth), word)
    encodings.encode_bits(table.view(np.uint8), words)
    return words


def _bytes(stored: Any, depth: int, needs_direction: bool, table: Table) -> Table:
    words = np.empty((len(table), depth), np.int32)
    encodings.bytes_kernel(stored)(table.astype(np.uint8, copy=False), words)
    if needs_direction and not words[:, -1].all():
        raise BadValuesError
    return words


def _directions(word: Any, table: Table) -> Table:
    words = np.empty(table.shape, word)
    if not encodings.encode_directions(table.astype(word, copy=False), words):
        raise BadValuesError
    return words


def _long_integers(dtype: np.dtype[Any], table: Table) -> Table:
    """Shift unsigned values into the signed range, which keeps their order and their gaps."""
    words = table.astype(np.int64, copy=False)
    return words ^ np.int64(-(2**63)) if dtype.kind == "u" else words
