"""Means, spreads and etalons of groups of rows. Groups are numbered from 0, and none is empty."""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.etalons import LANES, add_offsets
from fastetalon._tables import check_finite
from fastetalon.classifiers._base import Codes, Table, floats

_BLOCK_VALUES = 1 << 20


def members(groups: Codes, count: int) -> Codes:
    """Return the index of one row of each group."""
    rows = np.empty(count, np.intp)
    rows[groups] = np.arange(len(groups))
    return rows


def means_and_spreads(
    X: Table, groups: Codes, count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each group's mean and standard deviation, both of shape (count, d)."""
    origins, sums = _offset_sums(X, groups, count)
    offsets, squares = sums / np.bincount(groups)[:, None]
    return origins + offsets, np.sqrt(np.maximum(squares - offsets**2, 0))


def _offset_sums(X: Table, groups: Codes, count: int) -> tuple[Table, NDArray[np.float64]]:
    """Return a member of each group, and the sums of the offsets from it and of their squares."""
    # Offsets from a member lose no digits to a large mean, and are zero for a constant feature.
    origins, width = floats(X[members(groups, count)]), X.shape[1]
    sums, step = np.zeros((2, count, width + -width % LANES)), _BLOCK_VALUES // width + 1
    for start in range(0, len(X), step):
        add_offsets(floats(X[start : start + step]), groups[start : start + step], origins, sums)
    if not np.isfinite(sums[1].max()):
        raise ValueError("X holds values too large to square; divide it by a large number")
    return origins, sums[..., :width]


def etalons_of(
    X: Table, groups: Codes, count: int, metric: str, means: Table | None = None
) -> Table:
    """Return each group's etalon, shape (count, d): float32 if `X` is, and otherwise float64."""
    if metric == "hamming":  # a mean would differ from every row in nearly every feature
        check_finite(X, "X")
        parts = np.split(X[np.argsort(groups, kind="stable")], np.bincount(groups).cumsum()[:-1])
        return floats(np.array([_commonest(part) for part in parts]))
    if means is None:
        origins, sums = _offset_sums(X, groups, count)
        means = origins + sums[0] / np.bincount(groups)[:, None]
    means = means.astype(floats(X[:0]).dtype)
    if metric == "cosine":  # rows that cancel out leave no direction
        cancelled = ~means.any(axis=1)
        means[cancelled] = X[members(groups, count)[cancelled]]
    return means


def _commonest(rows: Table) -> Table:
    """Return each column's commonest value, the lowest of equals."""
    ordered, place = np.sort(rows, axis=0), np.arange(len(rows))[:, None]
    run_starts = np.maximum.accumulate(place * (ordered != np.roll(ordered, 1, axis=0)), axis=0)
    commonest: Table = ordered[(place - run_starts).argmax(axis=0), np.arange(rows.shape[1])]
    return commonest
