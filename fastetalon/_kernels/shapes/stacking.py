"""Lay silhouettes out as a stack of images, for the kernels that take one, and back as rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.plane import BYTES, Bytes
from fastetalon._kernels.shapes.silhouette import LANES, moments
from fastetalon._runtime import simd
from fastetalon._runtime.jit import kernel


@kernel
def paste(
    silhouettes: Bytes, shapes: NDArray[Any], stack: Bytes, poses: NDArray[np.float64]
) -> None:
    """Copy each crop to the corner of a blank image, with its centroid and radius of gyration."""
    for i in range(len(shapes)):
        shape = shapes[i]
        pixels, width, height = silhouettes[shape["offset"] :], shape["width"], shape["height"]
        x, y, xx, _, yy = moments(pixels, width, width, height)
        poses[i, 0], poses[i, 1], poses[i, 2] = x, y, math.sqrt(xx + yy)
        for row in range(height):
            for left in range(0, width, BYTES):
                part = simd.load(pixels, row * width + left, BYTES)
                simd.store_first(stack, (i, row, left), part, width - left)


@kernel
def round_levels(images: NDArray[np.float64], levels: float, out: NDArray[np.float32]) -> None:
    """Copy the pixels to `out`, as multiples of 1 / `levels`."""
    for at in range(0, out.size, LANES):
        values = simd.convert(simd.load_first(images, at, LANES, out.size - at), np.float32)
        simd.store_first(out, at, simd.floor(values * levels + 0.5) / levels, out.size - at)
