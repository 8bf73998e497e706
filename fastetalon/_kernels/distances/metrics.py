"""What each metric does to one word of a pair of rows. `integers` has the bytes and bits."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.arithmetic import add_by_fma

Helper = Callable[..., Any]

# A row of bytes ends with two more words: the sum of its squares, and its sum.
BYTE_TAGS = 2


@helper
def _add(a: Vector, b: Vector) -> Vector:
    return a + b


class Metric(NamedTuple):
    """A metric on one kind of word.

    `step(sums, a, b)` takes in one word of each pair, and `merge` joins two partial sums. For
    bytes, `close(sums, squares_a, total_a, squares_b)` then makes the scores. A step that adds in
    narrow lanes starts afresh every `run` words, which `carry(sums, narrow_sums)` takes in.
    A metric `is_telling` if no gap between two words exceeds its score or that score's root.
    """

    word: Any
    accumulator: Any
    score: Any
    step: Helper
    merge: Helper = _add
    close: Helper | None = None
    run: int = 0
    carry: Helper = _add
    is_telling: bool = False

    @property
    def tags(self) -> int:
        """How many words at the end of a row are not summed."""
        return BYTE_TAGS if self.close else 0


@helper
def _squares(sums: Vector, a: Vector, b: Vector) -> Vector:
    gap = a - b
    return simd.fma(gap, gap, sums)


@helper
def _magnitudes(sums: Vector, a: Vector, b: Vector) -> Vector:
    return add_by_fma(simd.absolute(a - b), sums)


@helper
def _largest(sums: Vector, a: Vector, b: Vector) -> Vector:
    return simd.maximum(sums, simd.absolute(a - b))


@helper
def _mismatches(sums: Vector, a: Vector, b: Vector) -> Vector:
    return simd.select(a != b, sums + 1, sums)


# Each sum over floats, with what merges its partial sums.
_FLOAT_STEPS: dict[str, tuple[Helper, Helper]] = {
    "squares": (_squares, _add),
    "magnitudes": (_magnitudes, _add),
    "largest": (_largest, simd.maximum),
    "mismatches": (_mismatches, _add),
}


def _on_long_integers(step: Helper) -> Helper:
    """Subtract before converting, since float64 cannot tell large integers apart."""

    @helper
    def long_step(sums: Vector, a: Vector, b: Vector) -> Vector:
        gap = simd.reinterpret(simd.maximum(a, b) - simd.minimum(a, b), np.uint64)
        return step(sums, simd.convert(gap, np.float64), 0.0)

    return long_step


ON_FLOATS = {
    dtype: {
        name: Metric(dtype, dtype, dtype, step, merge, is_telling=step in (_squares, _magnitudes))
        for name, (step, merge) in _FLOAT_STEPS.items()
    }
    for dtype in (np.float32, np.float64)
}
ON_LONG_INTEGERS = {
    name: Metric(np.int64, np.float64, np.float64, _on_long_integers(step), merge)
    for name, (step, merge) in _FLOAT_STEPS.items()
}
