"""Picking many neighbours out of whole rows of distances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import simd
from fastetalon._runtime.jit import kernel

_SCAN = 64


@kernel
def gather_smallest(
    matrix: NDArray[Any], parted: NDArray[Any], out: NDArray[Any], indices: NDArray[np.int64]
) -> None:
    """Copy the k smallest of each row in the order of their columns, the first ones of a tie.

    `parted` is the matrix partitioned about its k-th column.
    """
    count, k = matrix.shape[1], out.shape[1]
    for row in range(len(matrix)):
        last, ties, rank = parted[row, k - 1], 0, 0
        for at in range(k):
            ties += parted[row, at] == last
        for first in range(0, count, _SCAN):
            hopeful = simd.bits(simd.load_first(matrix, (row, first), _SCAN, count - first) <= last)
            while simd.lowest_bit(hopeful) < min(_SCAN, count - first):
                column = first + simd.lowest_bit(hopeful)
                distance = simd.item(matrix, (row, column))
                ties -= distance == last
                if distance < last or ties >= 0:
                    out[row, rank], indices[row, rank] = distance, column
                    rank += 1
                hopeful &= hopeful - 1
