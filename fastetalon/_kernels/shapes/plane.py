"""The working picture of the foreground stage: bytes, row after row, inside a margin of zeros.

The margin lets a filter run over a whole plane as one flat array, with no test for the border.
"""

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector

Bytes = NDArray[np.uint8]

BYTES, FLOATS = cpu.lanes(np.uint8), cpu.lanes(np.float32)
MARGIN = 12  # rows above and below, and columns after each row
SLACK = 128  # bytes after the end, for vectors that overshoot


def plane_size(width: int, height: int) -> int:
    """Return the bytes of a plane that holds an image of this size."""
    return (height + 2 * MARGIN) * (width + MARGIN) + SLACK


used_size = helper(plane_size)


@helper
def clear(plane: Bytes, size: int) -> None:
    """Zero a plane whose `plane_size` is `size`."""
    for at in range(0, size - BYTES, BYTES):
        simd.store(plane, at, simd.zeros(np.uint8, BYTES))


@helper
def first_lanes(count: int) -> Vector:
    """Return a mask of the first `count` bytes."""
    return simd.iota(np.uint8, BYTES) < min(count, BYTES)


@helper
def load_bytes(pixels: Bytes, at: int) -> Vector:
    """Load a vector from an array that has no slack; lanes past its end are zero."""
    if at + BYTES <= pixels.size:
        return simd.load(pixels, at, BYTES)
    return simd.load_first(pixels, at, BYTES, pixels.size - at)


@helper
def count(mask: Vector) -> int:
    """Count a mask's true lanes."""
    found: int = simd.count_bits(simd.bits(mask))
    return found
