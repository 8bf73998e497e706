"""Tell a frame line round a picture from a shape that is cropped tightly."""

import numpy as np

from fastetalon._kernels.shapes.plane import Bytes
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel

DEEPEST = 4  # a line of three pixels, and its grey edge
SMALLEST = 24  # the side of a picture that has room for a line
FAINTEST = 12  # levels
LEAST_INK = 12  # pixels


@helper
def line_depth(image: Bytes, width: int, height: int, step: int, sign: int) -> int:
    """Return how deep a plain line along all four borders may reach, or 0 if there is none.

    Clear paper must run all round inside it, and ink must lie on that: bright ink if `sign` is 1,
    dark if -1, and either if 0. Pixels are `step` bytes apart.
    """
    if min(width, height) < SMALLEST:
        return 0
    line = _level(image, width // 2 * step)
    for depth in range(min(DEEPEST, min(width, height) // 12), 0, -1):
        paper = _level(image, (depth * width + width // 2) * step)
        contrast = abs(paper - line)
        if contrast < FAINTEST:
            continue
        low, high = (line + contrast // 3, 255) if paper > line else (0, line - contrast // 3)
        if not _ring_within(image, width, height, step, depth, low, high, 0):
            continue
        low, high, strays = line - contrast // 2, line + contrast // 2, (width + height) // 8
        if not _ring_within(image, width, height, step, 0, low, high, strays):  # JPEG leaves some
            return 0
        ink = 0
        for y in range(depth + 1, height - depth - 1):
            for x in range(depth + 1, width - depth - 1):
                difference = _level(image, (y * width + x) * step) - paper
                ink += (difference * sign if sign else abs(difference)) > min(contrast // 2, 48)
            if ink >= LEAST_INK:
                return depth
        return 0
    return 0


@kernel
def frame_line(image: Bytes, width: int, height: int, channels: int, sign: int) -> int:
    """Return the greatest `line_depth` of any of an image's interleaved channels."""
    depth = 0
    for channel in range(channels):
        depth = max(depth, line_depth(image[channel:], width, height, channels, sign))
    return depth


@helper
def _level(image: Bytes, at: int) -> int:
    return np.int64(simd.item(image, at))  # type: ignore[return-value]


@helper
def _ring_within(
    image: Bytes, width: int, height: int, step: int, depth: int, low: int, high: int, strays: int
) -> bool:
    """Tell whether the pixels `depth` inside the border, but for `strays`, are `low` to `high`."""
    for side in range(4):
        length, stride = (width, 1) if side < 2 else (height, width)
        x = width - 1 - depth if side == 3 else depth
        y = height - 1 - depth if side == 1 else depth
        for along in range(length - 2 * depth):
            strays -= not low <= _level(image, (y * width + x + along * stride) * step) <= high
            if strays < 0:
                return False
    return True
