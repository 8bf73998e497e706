"""Class labels of any ordinary type, turned into integer codes and back without change."""

import warnings
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._estimator import with_sklearn_base

_NATIVE = (str, int, bool, float, bytes)


class DataConversionWarning(UserWarning):
    """Labels came as a column and were flattened."""


def encode_labels(
    labels: object, count: int | None = None, *, name: str = "labels"
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Check labels and number their classes.

    Parameters
    ----------
    labels : sequence
        Strings, integers, bools, whole floats, bytes, paths, enum members or tuples of those.
    count : int, optional
        The number of samples, each of which needs one label.
    name : str
        What errors call the argument.

    Returns
    -------
    classes : ndarray, shape (classes,)
        The distinct labels, sorted; of object dtype if no other holds them unchanged.
    codes : ndarray of int64, shape (n,)
        ``classes[codes]`` are the labels.
    """
    column = _as_column(labels, count, name)
    if isinstance(column, np.ndarray):
        classes, codes = np.unique(column, return_inverse=True)
        return classes, codes.astype(np.int64, copy=False)
    distinct: dict[Any, Any] = {}
    for index, label in enumerate(column):
        first = distinct.setdefault(label, label)
        if type(first) is not type(label):
            raise ValueError(
                f"{name}[{index}] is {label!r}, which equals the label {first!r} but has another "
                "type; use one of the two"
            )
    ordered = sorted(distinct, key=_sort_key)
    code_of = {label: code for code, label in enumerate(ordered)}
    return label_array(ordered), np.array([code_of[label] for label in column], np.int64)


def label_array(labels: list[Any]) -> NDArray[Any]:
    """Return the labels as a 1-D array whose ``tolist`` gives them back exactly."""
    kinds = set(map(type, labels))
    if len(kinds) == 1 and (kind := kinds.pop()) in _NATIVE:
        array = np.array(labels)
        # numpy drops trailing NULs from text and turns some huge integers into floats.
        if array.tolist() == labels and type(array.item(0)) is kind:
            return array
    return np.fromiter(labels, object, len(labels))


def accuracy(
    predicted: NDArray[Any],
    labels: object,
    sample_weight: ArrayLike | None = None,
    *,
    name: str = "labels",
) -> float:
    """Return the (weighted) share of `predicted` that equals `labels`."""
    truth = _as_column(labels, len(predicted), name)
    if not len(truth):
        raise ValueError(f"{name} is empty; a score needs at least one sample")
    right = predicted == (truth if isinstance(truth, np.ndarray) else label_array(truth))
    weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
    return float(np.average(right, weights=weights))


def _as_column(labels: Any, count: int | None, name: str) -> NDArray[Any] | list[Any]:
    """Return valid labels: an array if they came in a native dtype, else a list."""
    if labels is None:
        raise ValueError(
            f"{name} is None; this method requires y to be passed, but the target y is None"
        )
    column: NDArray[Any] | list[Any]
    if hasattr(labels, "__array__") and not isinstance(labels, np.generic):
        column = _flat(np.asanyarray(labels), name)
    elif isinstance(labels, Iterable) and not isinstance(labels, str | bytes | Set | Mapping):
        column = list(labels)
        if column and all(isinstance(row, list) and len(row) == 1 for row in column):
            column = _flat(np.array(column, object), name)
    else:
        raise TypeError(
            f"{name} must be a sequence with one label a sample, not a {type(labels).__name__}; "
            "put a single label in a list"
        )
    if count is not None and len(column) != count:
        raise ValueError(
            f"inconsistent numbers of samples: {name} has {len(column)} entries for {count} "
            "samples; give one label a sample"
        )
    if isinstance(column, np.ndarray):
        kind = column.dtype.kind
        whole = kind == "f" and (np.isfinite(column) & (column == np.floor(column))).all()
        if (whole or kind in "biuUS") and not np.ma.is_masked(column):
            return np.asarray(column)
    return [_checked(label, name, index) for index, label in enumerate(column)]


def _flat(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.ndim == 2 and array.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it was flattened"
        warnings.warn(message, with_sklearn_base(DataConversionWarning), stacklevel=5)
        return np.ravel(array)
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, one label a sample, not {array.shape}")
    return array


def _checked(label: Any, name: str, index: int) -> Any:
    """Return the label, with numpy scalars turned into Python's."""
    if isinstance(label, np.generic) and label.dtype.kind in "biufUS":
        label = label.item()
    if label is None or (isinstance(label, float) and not np.isfinite(label)):
        raise ValueError(f"{name}[{index}] is {label}; a label cannot be None, NaN or infinity")
    if isinstance(label, Enum):
        return label
    if isinstance(label, float) and not label.is_integer():
        raise ValueError(
            f"Unknown label type: {name}[{index}] is {label}, a continuous value; "
            "name classes with strings or whole numbers"
        )
    if type(label) is tuple:
        return tuple(_checked(part, name, index) for part in label)
    if isinstance(label, (*_NATIVE, PurePath)):
        return label
    raise ValueError(
        f"Unknown label type: {name}[{index}] is of type {type(label).__name__}; use strings, "
        "whole numbers, bools, bytes, paths, enum members or tuples of those"
    )


def _sort_key(label: Any) -> tuple[str, Any]:
    """Order labels of one kind naturally, and different kinds by name."""
    if isinstance(label, int | float):
        return "", label
    if isinstance(label, tuple):
        return "tuple", tuple(map(_sort_key, label))
    return type(label).__name__, repr(label) if isinstance(label, Enum) else label
