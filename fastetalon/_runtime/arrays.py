"""Arrays laid out for vectors."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.zeros(size + _LINE, np.uint8)
    start = -space.__array_interface__["data"][0] % _LINE
    return space[start : start + size].view(dtype).reshape(shape)


def padded(table: NDArray[Any], lanes: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return an aligned copy whose last axis is filled up with zeros to whole vectors."""
    *rows, columns = table.shape
    out = aligned((*rows, columns + -columns % lanes), dtype)
    out[..., :columns] = table
    return out
