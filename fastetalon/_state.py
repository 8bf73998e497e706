"""Checked access to a stored model: kernels check no bounds, so nothing reaches them unchecked."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")

Shape = tuple[int | str, ...]


class State:
    """What an estimator's ``_state`` gave, as read back from a file or a pickle.

    A string in a shape is a free dimension: its first use fixes it, and later uses must agree.

    Attributes
    ----------
    sizes : dict
        The free dimensions met so far.
    """

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self._entries = entries
        self.sizes: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return self._entries.get(name) is not None

    def value(self, name: str, kind: type[T]) -> T:
        """Return the entry `name`, a plain value or an estimator, which must be a `kind`."""
        if name not in self._entries:
            raise ValueError(f"{name} is missing")
        value = self._entries[name]
        if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            raise ValueError(f"{name} is of type {type(value).__name__}, not {kind.__name__}")
        return value

    def array(
        self,
        name: str,
        dtype: DTypeLike | tuple[DTypeLike, ...],
        shape: Shape,
        *,
        low: float | None = None,
        high: float | None = None,
        indexes: int | str | None = None,
        finite: bool = True,
        allow_empty: bool = False,
    ) -> NDArray[Any]:
        """Return the entry `name` as a writable C-contiguous array in native byte order.

        Parameters
        ----------
        name : str
        dtype : dtype or tuple of dtypes
            What the array must be; it is never converted.
        shape : tuple of int or str
        low, high : float, optional
            Inclusive bounds on the values.
        indexes : int or str, optional
            The size, or known free dimension, that the values index: they must lie from `low`
            (0 by default) to one less than it.
        finite : bool
            False allows infinities. NaN is never allowed.
        allow_empty : bool
            Whether a dimension may be 0.
        """
        array = self._shaped(name, shape, allow_empty)
        allowed = [np.dtype(each) for each in (dtype if isinstance(dtype, tuple) else (dtype,))]
        if array.dtype not in allowed:
            raise ValueError(f"{name} has dtype {array.dtype}, not {'/'.join(map(str, allowed))}")
        if array.dtype.kind in "fc" and (~np.isfinite(array) if finite else np.isnan(array)).any():
            raise ValueError(f"{name} holds NaN or infinity")
        if indexes is not None:
            low = low or 0
            high = (self.sizes[indexes] if isinstance(indexes, str) else indexes) - 1
        if low is not None and array.size and array.min() < low:
            raise ValueError(f"{name} holds {array.min()}, but nothing below {low} is valid")
        if high is not None and array.size and array.max() > high:
            raise ValueError(f"{name} holds {array.max()}, but nothing above {high} is valid")
        return array

    def labels(self, name: str, size: int | str = "classes") -> NDArray[Any]:
        """Return the entry `name`, a ``classes_`` array of `size` distinct labels."""
        from fastetalon._labels import encode_labels

        classes = self._shaped(name, (size,), allow_empty=False)
        if len(encode_labels(classes, name=name)[0]) != len(classes):
            raise ValueError(f"{name} holds a label twice")
        return classes

    def _shaped(self, name: str, shape: Shape, allow_empty: bool) -> NDArray[Any]:
        array: NDArray[Any] = self.value(name, np.ndarray)
        for wanted, size in zip(shape, array.shape, strict=False):
            if isinstance(wanted, str):
                self.sizes.setdefault(wanted, size)
        expected = tuple(self.sizes.get(n, n) if isinstance(n, str) else n for n in shape)
        if array.shape != expected:
            raise ValueError(f"{name} has shape {array.shape}, not {expected}")
        if not array.size and not allow_empty:
            raise ValueError(f"{name} is empty")
        native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
        return np.require(array, native, ["C", "A", "W", "E"])
