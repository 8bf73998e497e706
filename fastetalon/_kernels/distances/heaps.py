"""The k best of a stream, as a heap in one row of `distances` and `indices`, the worst on top.

For a small k each entry has one child, so the heap is a sorted list, with fewer branches to miss.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper

Distances = NDArray[Any]
Indices = NDArray[np.int64]

_LONGEST_LIST = 32


@helper
def _read(distances: Distances, indices: Indices, at: int) -> Any:
    return simd.item(distances, at), simd.item(indices, at)


@helper
def _write(distances: Distances, indices: Indices, at: int, entry: Any) -> None:
    simd.store(distances, at, simd.splat(entry[0], 1))
    simd.store(indices, at, simd.splat(entry[1], 1))


@helper
def _is_worse(a: Any, b: Any) -> Any:
    return (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] > b[1]))


@helper
def _replace_top(distances: Distances, indices: Indices, top: int, size: int, entry: Any) -> None:
    hole, child, is_list = 0, 1, distances.shape[1] <= _LONGEST_LIST
    while child < size:
        if not is_list:
            sibling = _read(distances, indices, top + min(child + 1, size - 1))
            child += _is_worse(sibling, _read(distances, indices, top + child))
        worse = _read(distances, indices, top + child)
        if not _is_worse(worse, entry):
            break
        _write(distances, indices, top + hole, worse)
        hole, child = child, child + 1 if is_list else 2 * child + 1
    _write(distances, indices, top + hole, entry)


@helper
def _reverse(distances: Distances, indices: Indices, row: int) -> None:
    k = distances.shape[1]
    for rank in range(k // 2):
        front, back = row * k + rank, row * k + k - 1 - rank
        entry = _read(distances, indices, front)
        _write(distances, indices, front, _read(distances, indices, back))
        _write(distances, indices, back, entry)


@helper
def begin(distances: Distances, indices: Indices, row: int, resumes: bool) -> None:
    """Start an empty heap, or resume from a sorted list, which backwards is a heap."""
    if resumes:
        _reverse(distances, indices, row)
        return
    for rank in range(distances.shape[1]):
        distances[row, rank], indices[row, rank] = np.inf, -1


@helper
def offer(distances: Distances, indices: Indices, row: int, distance: float, index: int) -> None:
    """Keep an entry if it beats the worst."""
    k = distances.shape[1]
    if _is_worse(_read(distances, indices, row * k), (distance, index)):
        _replace_top(distances, indices, row * k, k, (distance, index))


@helper
def sort(distances: Distances, indices: Indices, row: int) -> None:
    """Turn a heap into a list, the best first."""
    if distances.shape[1] <= _LONGEST_LIST:
        _reverse(distances, indices, row)
        return
    top = row * distances.shape[1]
    for size in range(distances.shape[1] - 1, 0, -1):
        last = _read(distances, indices, top + size)
        _write(distances, indices, top + size, _read(distances, indices, top))
        _replace_top(distances, indices, top, size, last)
