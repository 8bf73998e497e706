"""Bring pixels of any range to bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.plane import FLOATS, Bytes, count
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel


@kernel
def to_bytes(images: NDArray[Any], out: Bytes) -> int:
    """Stretch each row of floats over 0..255; return the first with NaN or infinity, or -1.

    Where a handful of pixels have half of the range to themselves, the range is that of the rest.
    """
    size = images.shape[1]
    handful = min(3 + size // 100_000, size // 100)
    for i in range(len(images)):
        image, least, most = images[i], -np.inf, np.inf
        for attempt in range(4):
            low, high, is_finite = _range(image, least, most)
            if not is_finite:
                return i
            if attempt and low >= high:
                break
            bright = _stretch(image, low, high, out[i])
            if bright <= handful:
                most = low / 2 + high / 2
            elif size - bright <= handful:
                least = low / 2 + high / 2
            else:
                break
    return -1


@helper
def _range(image: NDArray[Any], least: float, most: float) -> tuple[float, float, bool]:
    """Return the range of the values from `least` to `most`, and whether all values are finite."""
    poison = simd.load_first(image, 0, FLOATS, 0)
    low, high = poison + np.inf, poison - np.inf
    for at in range(0, image.size, FLOATS):
        values = simd.load_first(image, at, FLOATS, image.size - at)
        counts = _inside(image.size - at) & (values >= least) & (values <= most)
        low = simd.select(counts, simd.minimum(low, values), low)
        high = simd.select(counts, simd.maximum(high, values), high)
        poison += values - values
    return simd.smallest(low), simd.largest(high), simd.total(poison) == 0


@helper
def _stretch(image: NDArray[Any], low: float, high: float, out: Bytes) -> int:
    """Map `low` to 0 and `high` to 255; return how many values are in the upper half."""
    floor, bright = low / 2, 0  # halved, so that the range of huge values does not overflow
    span = (high / 2 - floor) or 1
    for at in range(0, image.size, FLOATS):
        share = (simd.load_first(image, at, FLOATS, image.size - at) * 0.5 - floor) / span
        levels = simd.convert(simd.minimum(simd.maximum(share, 0), 1) * 255 + 0.5, np.int32)
        simd.store_first(out, at, simd.convert(levels, np.uint8), image.size - at)
        bright += count(_inside(image.size - at) & (levels > 127))
    return bright


@helper
def _inside(remaining: int) -> Any:
    return simd.iota(np.int32, FLOATS) < min(remaining, FLOATS)
