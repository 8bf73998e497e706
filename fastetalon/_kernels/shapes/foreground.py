"""From grey images to silhouettes: polarity, coverage, noise removal and a bounded crop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.border import line_depth
from fastetalon._kernels.shapes.denoise import denoise
from fastetalon._kernels.shapes.plane import (
    BYTES,
    MARGIN,
    Bytes,
    clear,
    count,
    first_lanes,
    load_bytes,
    used_size,
)
from fastetalon._kernels.shapes.silhouette import cut_out
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel

# How to read an image: by polarity, as a mask (all but zero is shape), or as finished coverage.
AUTO, BRIGHT, DARK, MASK, COVERAGE = range(5)
# What became of it.
DONE, BLANK, PHOTO, FRAMED = range(4)

PLANES = 4
FAINT = 16  # less coverage than this is ringing or paper
FEWEST_SPECKS = 4  # fewer lone pixels than this belong to the shape
MOST_DOTS = 0.02  # a greater share of lone pixels is noise, even if there is nothing else


@kernel
def extract(
    pixels: Bytes, layout: NDArray[np.int64], planes: Bytes, out: Bytes, shapes: NDArray[Any]
) -> int:
    """Make a silhouette of each image packed in `pixels`; return how many are not DONE.

    A row of `layout` is an image's offset, width, height and reading.
    """
    _mark_framed(pixels, layout, shapes)
    plane, used, unfinished = planes[0], 0, 0
    for i in range(len(layout)):
        offset, width, height, reading = layout[i, 0], layout[i, 1], layout[i, 2], layout[i, 3]
        image, shape = pixels[offset:], shapes[i]
        if shape["status"] == FRAMED:
            unfinished += 1
            continue
        low, high = _levels(image, width * height)
        if reading >= MASK:
            low, high = 0, (255 if reading == COVERAGE else high)
        dark = reading == DARK or (reading == AUTO and _is_dark(image, width, height, low + high))
        # If removing the noise leaves nothing, the shape is made of loose pixels: read it again.
        for attempt in range(2 if low < high else 0):
            faint = 0 if reading == COVERAGE else FAINT
            _cover(image, width, height, low, high, dark, faint, plane)
            is_photo, noise = False, 0.0
            if reading != COVERAGE and attempt == 0:
                is_photo, noise = _survey(plane, width, height)
            if is_photo:
                shape["status"] = PHOTO
                break
            if noise:
                denoise(plane, planes[1], planes[2], planes[3], width, height, noise)
            shape["noise"] = noise
            if cut_out(plane, width, height, planes[1], out[used:], shape):
                shape["status"], shape["offset"] = DONE, used
                used += shape["width"] * shape["height"]
                break
            if noise > MOST_DOTS:
                break
        unfinished += shape["status"] != DONE
    return unfinished


@helper
def _mark_framed(pixels: Bytes, layout: NDArray[np.int64], shapes: NDArray[Any]) -> None:
    """Start each image as FRAMED if a line runs round it, and else as BLANK."""
    for i in range(len(layout)):
        offset, width, height, reading = layout[i, 0], layout[i, 1], layout[i, 2], layout[i, 3]
        sign = (reading == BRIGHT) - (reading == DARK)
        is_framed = reading < MASK and line_depth(pixels[offset:], width, height, 1, sign) > 0
        shapes[i]["status"] = FRAMED if is_framed else BLANK


@helper
def _levels(image: Bytes, size: int) -> tuple[int, int]:
    """Return the darkest and the brightest level."""
    whole = size - size % BYTES
    low = high = simd.select(first_lanes(size - whole), load_bytes(image, whole), image[0])
    for at in range(0, whole, BYTES):
        values = simd.load(image, at, BYTES)
        low, high = simd.minimum(low, values), simd.maximum(high, values)
    return int(simd.smallest(low)) + 0, int(simd.largest(high)) + 0


@helper
def _is_dark(image: Bytes, width: int, height: int, twice_middle: int) -> bool:
    """Tell whether the shape is the darker level: most of the border is background.

    In a tight crop the border can be mostly shape, but then only the shape meets all four sides.
    """
    bright = bright_sides = dark_sides = 0
    for side in range(4):
        length, step = (width, 1) if side < 2 else (height, width)
        start = 0 if side % 2 == 0 else (height - 1) * width if side < 2 else width - 1
        on_side = 0
        for along in range(length):
            on_side += 2 * simd.item(image, start + along * step) > twice_middle
        bright += on_side
        bright_sides += on_side > 0
        dark_sides += on_side < length
    share = bright / (2 * (width + height))
    if 0.3 < share < 0.7 and (bright_sides == 4) != (dark_sides == 4):
        return dark_sides == 4
    return share > 0.5


@helper
def _cover(
    image: Bytes, width: int, height: int, low: int, high: int, dark: bool, faint: int, plane: Bytes
) -> None:
    """Stretch the image into `plane`, from 0 for the background to 255 for the shape."""
    flip = 255 if dark else 0
    background, gain = (high if dark else low) ^ flip, (255 * 256 - 1) // (high - low) + 1
    stride = width + MARGIN
    clear(plane, MARGIN * stride + BYTES)
    for y in range(height):
        start = (y + MARGIN) * stride
        for x in range(0, width, BYTES):
            contrast = (load_bytes(image, y * width + x) ^ flip) - background
            pairs = simd.reinterpret(contrast, np.uint16)  # widened in place, with no shuffle
            pairs = ((pairs & 255) * gain >> 8) | ((pairs >> 8) * gain & 0xFF00)
            coverage = simd.reinterpret(pairs, np.uint8)
            simd.store(plane, start + x, simd.select(coverage >= faint, coverage, 0))
        simd.store(plane, start + width, simd.zeros(np.uint8, BYTES))  # the margin and overshoot
    end = (height + MARGIN) * stride
    clear(plane[end:], used_size(width, height) - end)


@helper
def _survey(plane: Bytes, width: int, height: int) -> tuple[bool, float]:
    """Return whether the plane is a photograph, and else the share of inverted pixels in it.

    In a drawing, grey belongs to edges; grey plateaus mean shading, and grey specks all over mean
    sensor noise or dither.

    Where a pixel's four neighbours agree, the chance that it differs from them is the noise level.
    """
    stride = width + MARGIN
    edges = plateaus = specks = lone = agreed = dissenting = 0
    start, stop = (MARGIN + 1) * stride, (MARGIN + height - 1) * stride
    for at in range(start, stop, BYTES):
        if _is_blank(plane, at, stride):
            agreed += min(BYTES, stop - at)
            continue
        centre = simd.load(plane, at, BYTES)
        low, high = _extremes(plane, at, 1, stride)
        agree, differs = (
            high - low < 64,
            simd.maximum(centre, low) - simd.minimum(centre, low) > 192,
        )
        inside = first_lanes(stop - at)  # or the counts would depend on the vectors' width
        agreed += count(agree & inside)
        dissenting += count(agree & differs & inside)
        corner_low, corner_high = _extremes(plane, at, stride - 1, stride + 1)
        low, high = simd.minimum(low, corner_low), simd.maximum(high, corner_high)
        lone += count((high - low < 64) & differs & inside)
        edges += count((high - low >= 32) & inside)
        is_grey = (centre - 1 < 207) & inside
        plateaus += count(is_grey & (high - low < 32))
        specks += count(is_grey & ((centre > high) | (centre < low) | (high < 112)))
    in_margins = (height - 2) * (MARGIN - 1)
    noise = min(dissenting / max(agreed - in_margins, 1), 0.45) if lone >= FEWEST_SPECKS else 0.0
    return plateaus > 4 + edges // 16 or specks > 4 + width * height // 25, noise


@helper
def _is_blank(plane: Bytes, at: int, stride: int) -> bool:
    """Tell whether a vector of pixels and all their neighbours are zero."""
    near = simd.zeros(np.uint8, BYTES)
    for row in (at - stride, at, at + stride):
        near |= simd.load(plane, row - 1, BYTES) | simd.load(plane, row + 1, BYTES)
    return not simd.bits(near != 0)


@helper
def _extremes(plane: Bytes, at: int, near: int, far: int) -> tuple[Any, Any]:
    """Return the least and the greatest of the four pixels `near` and `far` bytes either side."""
    a, b = simd.load(plane, at - near, BYTES), simd.load(plane, at + near, BYTES)
    c, d = simd.load(plane, at - far, BYTES), simd.load(plane, at + far, BYTES)
    return (
        simd.minimum(simd.minimum(a, b), simd.minimum(c, d)),
        simd.maximum(simd.maximum(a, b), simd.maximum(c, d)),
    )
