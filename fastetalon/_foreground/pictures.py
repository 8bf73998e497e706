"""Pictures of any dtype, with or without alpha, as the bytes that the kernels take."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import foreground as kernels
from fastetalon._kernels.shapes.levels import to_bytes

Pixels = NDArray[Any]

BYTE = np.dtype(np.uint8)
_POLARITIES = {"auto": kernels.AUTO, "bright": kernels.BRIGHT, "dark": kernels.DARK}
READINGS = _POLARITIES | {"mask": kernels.MASK, "coverage": kernels.COVERAGE}
_CUT_OUT_SHARE = 0.2  # with this much transparent, a picture is a cut-out whatever it shows
_SOLID = 192  # an alpha under this may be a shadow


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
        pixels, polarity = _without_alpha(pixels, polarity, name)
    if pixels.dtype == BYTE:
        return np.ascontiguousarray(pixels), polarity
    if pixels.dtype == bool:
        return np.ascontiguousarray(np.atleast_3d(pixels).any(axis=2), np.uint8), "mask"
    return stretched(pixels[None], lambda _: name())[0], polarity


def _without_alpha(pixels: Pixels, polarity: str, name: Callable[[], str]) -> tuple[Pixels, str]:
    """Return a cut-out's alpha, or else the picture with its gaps filled by its background."""
    alpha, _ = as_bytes(pixels[..., -1], polarity, name)
    is_opaque = alpha == alpha.max()
    if np.count_nonzero(alpha > alpha.max() // 2) > (1 - _CUT_OUT_SHARE) * alpha.size:
        colours = pixels[..., :-1] if pixels.shape[2] == 4 else pixels[..., 0]
        shown = colours[is_opaque]
        if (shown != shown[0]).any():
            filled = colours.copy()
            filled[~is_opaque] = np.quantile(shown, 0.5, axis=0, method="lower")
            return filled, polarity
    # Smooth edges are about a pixel wide. Much more that is half transparent is a drop shadow.
    levels, floor = alpha.astype(np.int16), _SOLID * int(alpha.max()) // 255
    outline = sum(abs(np.diff(levels, axis=axis)).sum() for axis in (0, 1)) / max(alpha.max(), 1)
    if np.count_nonzero((alpha > floor // 8) & (alpha < floor)) > 1.5 * outline:
        alpha = np.maximum(alpha, floor)
    return alpha, "bright"


def stretched(stack: Pixels, name: Callable[[int], str]) -> Pixels:
    """Map each image's own range to 0..255, leaving hot and dead pixels out of it."""
    is_narrow = stack.dtype.itemsize < 4 or stack.dtype == np.float32
    floats = np.require(stack, np.float32 if is_narrow else np.float64, ["C", "A"])
    out = np.empty(stack.shape, np.uint8)
    bad = to_bytes(floats.reshape(len(stack), -1), out.reshape(len(stack), -1))
    if bad >= 0:
        raise ValueError(
            f"{name(bad)} holds NaN or infinity; fill those pixels with the background"
        )
    return out
