"""Etalons: the sums behind a group's mean and spread, and distances weighted by that spread."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel

Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]

LANES = cpu.lanes(np.float64)


@helper
def _doubles(table: NDArray[Any], row: int, at: int) -> simd.Vector:
    return simd.convert(simd.load_first(table, (row, at), LANES, table.shape[1] - at), np.float64)


@kernel
def add_offsets(X: NDArray[Any], groups: Indices, origins: NDArray[Any], sums: Doubles) -> None:
    """Add each row's offset from its group's origin, and its square, to `sums` (2, groups, d).

    The rows of `sums` are padded to whole vectors.
    """
    for row in range(len(X)):
        group = groups[row]
        for at in range(0, X.shape[1], LANES):
            offset = _doubles(X, row, at) - _doubles(origins, group, at)
            simd.store(sums, (0, group, at), simd.load(sums, (0, group, at), LANES) + offset)
            squares = simd.load(sums, (1, group, at), LANES)
            simd.store(sums, (1, group, at), simd.fma(offset, offset, squares))


@cache
def weighted_distances(metric: str) -> Callable[..., bool]:
    """Make the kernel of a metric in which each etalon has its own weight for each feature."""
    cosine, hamming, chebyshev = metric == "cosine", metric == "hamming", metric == "chebyshev"
    manhattan, euclidean = metric == "manhattan", metric == "euclidean"

    @helper
    def distance(X: NDArray[Any], row: int, etalons: Doubles, weights: Doubles, index: int) -> Any:
        sums = own = other = simd.zeros(np.float64, LANES)
        for at in range(0, X.shape[1], LANES):
            x, etalon = _doubles(X, row, at), simd.load(etalons, (index, at), LANES)
            weight = simd.load(weights, (index, at), LANES)
            gap = (x - etalon) * weight
            if cosine:
                x, etalon = x * weight, etalon * weight
                sums, own, other = sums + x * etalon, own + x * x, other + etalon * etalon
            elif hamming:
                sums += simd.select(x != etalon, weight, 0.0)
            elif chebyshev:
                sums = simd.maximum(sums, simd.absolute(gap))
            else:
                sums = sums + simd.absolute(gap) if manhattan else simd.fma(gap, gap, sums)
        total = simd.largest(sums) if chebyshev else simd.total(sums)
        if cosine:
            lengths = np.sqrt(simd.total(own)) * np.sqrt(simd.total(other))
            return max(1 - total / lengths, 0.0) if lengths else 1.0
        return total / X.shape[1] if hamming else np.sqrt(total) if euclidean else total

    @kernel
    def weighted(X: NDArray[Any], etalons: Doubles, weights: Doubles, out: Doubles) -> bool:
        """Fill `out` (n, m); return whether all is finite. Etalons and weights are padded."""
        poison = simd.zeros(np.float64, LANES)
        for row in range(len(X)):
            for at in range(0, X.shape[1], LANES):
                poison += _doubles(X, row, at) * 0.0
            for index in range(len(etalons)):
                out[row, index] = found = distance(X, row, etalons, weights, index)
                poison += found * 0.0
        return bool(simd.total(poison) == 0)

    return weighted
