"""Remove inverted pixels from a coverage plane, given the share of them.

A pixel can belong to the shape only near a core that is too dense to be chance, and only where its
surroundings are denser than the noise. That gives a first guess, against which each pixel's own
value is then weighed, as in one mean-field step of an Ising model. Every threshold follows from
the noise level, so light noise costs no thin stroke.
"""

import math

import numpy as np

from fastetalon._kernels.shapes.plane import BYTES, MARGIN, Bytes, clear, used_size
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.packing import average

WIDEST = 4
# What is left of one pixel's standard deviation after the blurs of reach 1 and 2, and 1, 2 and 4.
MEDIUM_DEVIATION, COARSE_DEVIATION = 0.168, 0.084
CORE_DEVIATIONS = 4.3
HEAVY_NOISE = 0.15
# In log-odds: the pull of unanimous neighbours, and the range that is mapped to grey levels.
NEIGHBOURS_PULL, GREY_RANGE = 8.0, 5.0


@helper
def denoise(
    plane: Bytes, guess: Bytes, wide: Bytes, spare: Bytes, width: int, height: int, noise: float
) -> None:
    """Clean `plane` in place, with three more planes to work in."""
    stride, size = width + MARGIN, used_size(width, height)
    start, stop = WIDEST * stride, (height + 2 * MARGIN - WIDEST) * stride
    deviation = math.sqrt(noise * (1 - noise))
    clear(guess, size)
    clear(wide, size)
    clear(spare, size)

    _blur(plane, spare, guess, 1, stride, start, stop)
    _blur(guess, spare, wide, 2, stride, start, stop)
    spread = MEDIUM_DEVIATION * deviation
    level, gain = _ramp(noise, 1 - 2 * noise)
    dense_level, dense_gain = _ramp(noise + 0.05, 2 * spread)
    for at in range(start, stop, BYTES):
        dense = _rise(simd.load(wide, at, BYTES), dense_level, dense_gain)
        shape = _rise(simd.load(guess, at, BYTES), level, gain)
        simd.store(guess, at, simd.minimum(shape, dense))

    _blur(wide, spare, wide, WIDEST, stride, start, stop)
    core_level = int(255 * (noise + 0.015 + CORE_DEVIATIONS * COARSE_DEVIATION * deviation))
    if noise > HEAVY_NOISE:  # which may hide every core: then the densest places must do
        densest = simd.zeros(np.uint8, BYTES)
        for at in range(start, stop, BYTES):
            densest = simd.maximum(densest, simd.load(wide, at, BYTES))
        core_level = min(core_level, int(255 * noise + 0.5 * (simd.largest(densest) - 255 * noise)))
    for at in range(start, stop, BYTES):
        is_core = simd.load(wide, at, BYTES) > core_level
        simd.store(wide, at, simd.select(is_core, 255, simd.zeros(np.uint8, BYTES)))
    _blur(wide, spare, wide, WIDEST, stride, start, stop)
    for at in range(start, stop, BYTES):
        is_near = simd.load(wide, at, BYTES) > 0
        simd.store(guess, at, simd.select(is_near, simd.load(guess, at, BYTES), 0))

    _blur(guess, spare, guess, 1, stride, start, stop)
    # Capped, so that unanimous neighbours always overrule a pixel.
    evidence = min(math.log((1 - noise) / noise), NEIGHBOURS_PULL - GREY_RANGE / 2)
    own, theirs = int(16 * 2 * evidence / GREY_RANGE), int(16 * 2 * NEIGHBOURS_PULL / GREY_RANGE)
    for at in range(start, stop, BYTES):
        pixel = simd.convert(simd.load(plane, at, BYTES), np.int16) - 128
        neighbours = simd.convert(simd.load(guess, at, BYTES), np.int16) - 128
        odds = ((pixel * own + neighbours * theirs) >> 4) + 128
        simd.store(plane, at, simd.convert(simd.minimum(simd.maximum(odds, 0), 255), np.uint8))


@helper
def _blur(
    source: Bytes, spare: Bytes, out: Bytes, reach: int, stride: int, start: int, stop: int
) -> None:
    """Blur with weights 1, 2, 1 set `reach` pixels apart, down and then across."""
    _blur_along(source, spare, reach * stride, start, stop)
    _blur_along(spare, out, reach, start, stop)


@helper
def _blur_along(source: Bytes, out: Bytes, step: int, start: int, stop: int) -> None:
    for at in range(start, stop, BYTES):
        sides = average(simd.load(source, at - step, BYTES), simd.load(source, at + step, BYTES))
        simd.store(out, at, average(sides, simd.load(source, at, BYTES)))


@helper
def _ramp(foot: float, length: float) -> tuple[int, int]:
    """Return the byte level and the gain, in 16ths, of a ramp from 0 at `foot` to 1."""
    return int(255 * foot), min(int(16 / length) + 1, 255)


@helper
def _rise(values: Vector, level: int, gain: int) -> Vector:
    excess = simd.convert(simd.maximum(values, level) - level, np.uint16)
    return simd.convert(simd.minimum((excess * gain) >> 4, 255), np.uint8)
