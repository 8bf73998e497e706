"""Checking and converting tables: 2-D arrays with a sample in each row."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_READY = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")
_CHECKED_VALUES = 1 << 18


def as_table(values: ArrayLike, name: str, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return `values` as an aligned, C-contiguous, native 2-D array, copied only if need be.

    Bools, integers, float32 and float64 keep their dtype unless `dtype` is given; float16 becomes
    float32, and anything else float64. NaN and infinity pass: see `check_finite`.
    """
    if type(values) is np.ndarray and values.ndim == 2 and values.dtype in _READY:
        flags = values.flags
        is_wanted = dtype is None or values.dtype == dtype
        if is_wanted and flags.c_contiguous and flags.aligned and values.shape[1]:
            return values
    table = as_real_array(values, name)
    if table.ndim != 2:
        cure = (
            f"Reshape your data with {name}.reshape(1, -1) if it is one sample, or "
            f"{name}.reshape(-1, 1) if it is one feature"
            if table.ndim < 2
            else f"Reshape your data with {name}.reshape(len({name}), -1) to flatten each sample"
        )
        raise ValueError(
            f"{name} must be 2-D, with a sample in each row, not of shape {table.shape}. {cure}"
        )
    if not table.shape[1]:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    return np.require(np.asarray(table, dtype), requirements=["C", "A"])


def as_real_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Return `values` as an array of any shape, in a dtype that kernels take."""
    if type(values) is np.ndarray and values.dtype in _READY:
        return values
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse, which is not supported: pass {name}.toarray()")
    if isinstance(values, list | tuple) and any(hasattr(row, "recordmask") for row in values):
        values = np.ma.asarray(values)  # np.asarray would drop the rows' masks
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        place = np.argwhere(np.ma.getmaskarray(np.ma.asarray(values)))[0].tolist()
        raise ValueError(f"{name}{place} is masked: fill or drop the masked values")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold numbers, in rows of one length: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: pass abs({name}) or {name}.real for {name}")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers, not {array.dtype}: convert it to floats")
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _READY:
        dtype = np.dtype(np.float32 if dtype == np.float16 else np.float64)
    return array.astype(dtype, copy=False)


def check_finite(table: NDArray[Any], name: str) -> None:
    """Raise a ValueError naming the first NaN or infinity of a table, if it has one."""
    if table.dtype.kind != "f":
        return
    step = _CHECKED_VALUES // table.shape[1] + 1
    for start in range(0, len(table), step):
        finite = np.isfinite(table[start : start + step])
        if not finite.all():
            row, column = np.argwhere(~finite)[0] + (start, 0)
            value = "NaN" if np.isnan(table[row, column]) else "infinite"
            raise ValueError(f"{name}[{row}, {column}] is {value}: fill it in or drop the row")
