"""Pictures of any dtype, with or without alpha, as the bytes that the kernels take."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import foreground as kernels
from fastetalon.images import as_grey

Pixels = NDArray[Any]

BYTE = np.dtype(np.uint8)
_POLARITIES = {"auto": kernels.AUTO, "bright": kernels.BRIGHT, "dark": kernels.DARK}
READINGS = _POLARITIES | {"mask": kernels.MASK, "coverage": kernels.COVERAGE}
_CUT_OUT_SHARE = 0.05  # with this much transparent, a picture's shape is its alpha


def check_polarity(foreground: object) -> str:
    """Return the option `foreground`, if it is valid."""
    if not isinstance(foreground, str) or foreground not in _POLARITIES:
        raise ValueError(f"foreground must be 'auto', 'bright' or 'dark', not {foreground!r}")
    return foreground


def as_bytes(pixels: Pixels, polarity: str, name: Callable[[], str]) -> tuple[Pixels, str]:
    """Return a picture as C-contiguous grey or RGB bytes, and the polarity of its shape there.

    The polarity "mask" marks a bool array, in which True is the shape even if it fills the array.
    """
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        alpha = pixels[..., -1]
        if np.mean(alpha <= alpha.max() / 2) >= _CUT_OUT_SHARE:
            pixels, polarity = alpha, "bright"
        else:
            pixels = as_grey(pixels)
    if pixels.dtype == BYTE:
        return np.ascontiguousarray(pixels), polarity
    if pixels.dtype == bool:
        return np.ascontiguousarray(np.atleast_3d(pixels).any(axis=2), np.uint8), "mask"
    return stretched(pixels[None], lambda _: name())[0], polarity


def stretched(stack: Pixels, name: Callable[[int], str]) -> Pixels:
    """Map each image's own range to 0..255."""
    is_narrow = stack.dtype.itemsize < 4 or stack.dtype == np.float32
    floats = np.require(stack, np.float32 if is_narrow else np.float64, ["C", "A"])
    out = np.empty(stack.shape, np.uint8)
    bad = kernels.to_bytes(floats.reshape(len(stack), -1), out.reshape(len(stack), -1))
    if bad >= 0:
        raise ValueError(
            f"{name(bad)} holds NaN or infinity; fill those pixels with the background"
        )
    return out
