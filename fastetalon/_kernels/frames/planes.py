"""Filters on planes: uint8 arrays (channels, height, width + PAD), pixel x being in column x + 1.

The padding repeats each row's ends and leaves room for a last whole vector, so no loop has a tail.
"""

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector

Planes = NDArray[np.uint8]

PAD = 72
LANES = cpu.lanes(np.int16)
BYTES = cpu.lanes(np.uint8)
SPIKE = 64  # the least difference from its neighbours that makes a pixel salt or pepper

_red, _green, _blue = (simd.shuffler(tuple(range(c, 3 * LANES, 3))) for c in range(3))


@helper
def width_of(planes: Planes) -> int:
    """Return the number of pixels in a row."""
    return int(planes.shape[2] - PAD)


@helper
def widened(planes: Planes, at: int) -> Vector:
    """Load pixels as int16."""
    return simd.convert(simd.load(planes, at, LANES), np.int16)


@helper
def rows_around(planes: Planes, channel: int, y: int) -> tuple[int, int, int]:
    """Return the flat indices of pixel 0 in the rows above, at and below `y`."""
    _, height, stride = planes.shape
    here = (channel * height + y) * stride + 1
    return here - stride * (y > 0), here, here + stride * (y < height - 1)


@helper
def across(planes: Planes, at: int) -> Vector:
    """Return the sums of three neighbours in a row, weighted 1, 2, 1."""
    return widened(planes, at - 1) + (widened(planes, at) << 1) + widened(planes, at + 1)


@helper
def _repeat_ends(planes: Planes, channel: int, y: int) -> None:
    width = width_of(planes)
    planes[channel, y, 0] = planes[channel, y, 1]
    planes[channel, y, width + 1] = planes[channel, y, width]


@kernel
def unpack(rows: NDArray[np.uint8], out: Planes, start: int, stop: int) -> None:
    """Copy rows (height, width * channels) of grey or interleaved RGB into planes."""
    channels, width = len(out), width_of(out)
    for y in range(start, stop):
        # Only the picture's last pixels cannot be read as a whole vector.
        readable = min(width, (len(rows) - y) * width - LANES)
        x = 0
        while x < readable:
            if channels == 1:
                simd.store(out, (0, y, x + 1), simd.load(rows, (y, x), LANES))
            else:
                first = simd.concat(
                    simd.load(rows, (y, 3 * x), LANES), simd.load(rows, (y, 3 * x + LANES), LANES)
                )
                last = simd.load(rows, (y, 3 * x + 2 * LANES), LANES)
                second = simd.concat(last, last)
                simd.store(out, (0, y, x + 1), _red(first, second))
                simd.store(out, (1, y, x + 1), _green(first, second))
                simd.store(out, (2, y, x + 1), _blue(first, second))
            x += LANES
        for channel in range(channels):
            for rest in range(x, width):
                out[channel, y, rest + 1] = rows[y, channels * rest + channel]
            _repeat_ends(out, channel, y)


@kernel
def halve(planes: Planes, out: Planes, start: int, stop: int) -> None:
    """Average blocks of 2 x 2 pixels."""
    for channel in range(len(out)):
        for y in range(start, stop):
            _, upper, lower = rows_around(planes, channel, 2 * y)
            for x in range(0, width_of(out), LANES):
                a = simd.reinterpret(simd.load(planes, upper + 2 * x, BYTES), np.uint16)
                b = simd.reinterpret(simd.load(planes, lower + 2 * x, BYTES), np.uint16)
                mean = ((a & 255) + (a >> 8) + (b & 255) + (b >> 8) + 2) >> 2
                simd.store(out, (channel, y, x + 1), simd.convert(mean, np.uint8))
            _repeat_ends(out, channel, y)


@helper
def _middle(a: Vector, b: Vector, c: Vector) -> Vector:
    return simd.maximum(simd.minimum(a, b), simd.minimum(simd.maximum(a, b), c))


@helper
def _sorted_three(planes: Planes, at: int) -> tuple[Vector, Vector, Vector]:
    a, b = simd.load(planes, at - 1, BYTES), simd.load(planes, at, BYTES)
    c = simd.load(planes, at + 1, BYTES)
    low, high = simd.minimum(simd.minimum(a, b), c), simd.maximum(simd.maximum(a, b), c)
    return low, _middle(a, b, c), high


@kernel
def median(gentle: bool, planes: Planes, out: Planes, start: int, stop: int) -> None:
    """Take the median of 3 x 3 pixels; if `gentle`, only pull lone spikes back, keeping lines."""
    for channel in range(len(out)):
        for y in range(start, stop):
            above, here, below = rows_around(planes, channel, y)
            for x in range(0, width_of(out), BYTES):
                a, b = _sorted_three(planes, above + x), _sorted_three(planes, here + x)
                c = _sorted_three(planes, below + x)
                if gentle:
                    left = simd.load(planes, here + x - 1, BYTES)
                    right = simd.load(planes, here + x + 1, BYTES)
                    low = simd.minimum(simd.minimum(a[0], c[0]), simd.minimum(left, right))
                    high = simd.maximum(simd.maximum(a[2], c[2]), simd.maximum(left, right))
                    middle = simd.load(planes, here + x, BYTES)
                else:
                    low = simd.maximum(simd.maximum(a[0], b[0]), c[0])
                    high = simd.minimum(simd.minimum(a[2], b[2]), c[2])
                    middle = _middle(a[1], b[1], c[1])
                simd.store(out, here + x, _middle(low, middle, high))
            _repeat_ends(out, channel, y)


@helper
def clear(histogram: NDArray[np.int32]) -> None:
    """Empty a histogram of the 256 levels."""
    for level in range(256):
        histogram[level] = 0


@helper
def quantile(histogram: NDArray[np.int32], count: int, share: float) -> float:
    """Return the level below which `share` of `count` samples lie, spreading each over its bin."""
    wanted = share * count
    for level in range(256):
        if histogram[level] > wanted:
            return float(level - 0.5 + wanted / histogram[level])
        wanted -= histogram[level]
    return 0.0


@kernel
def survey_noise(planes: Planes) -> tuple[float, float, float]:
    """Return the noise's deviation, and the shares of lone spikes and of jumps, from a sample."""
    channels, height, _ = planes.shape
    width = width_of(planes)
    histogram = simd.scratch(np.int32, 256)
    clear(histogram)
    count = spikes = jumps = pixels = 0
    for y in range(0, height, 1 + height // 40):
        above, here, below = rows_around(planes, y % channels, y)
        for x in range(0, width, LANES):
            pixel = widened(planes, here + x)
            low = high = right = widened(planes, here + x + 1)
            for at in (above - 1, above, above + 1, here - 1, below - 1, below, below + 1):
                other = widened(planes, at + x)
                low, high = simd.minimum(low, other), simd.maximum(high, other)
            beyond, jump = simd.maximum(pixel - high, low - pixel), simd.absolute(pixel - right)
            inside = (1 << min(LANES, width - x)) - 1
            spikes += simd.count_bits(simd.bits(beyond >= SPIKE) & inside)
            jumps += simd.count_bits(simd.bits(jump >= SPIKE) & inside)
        pixels += width
        for x in range(0, width - 1, 1 + width // 64):
            left, right = simd.item(planes, here + x), simd.item(planes, here + x + 1)
            histogram[abs(np.int64(left) - np.int64(right))] += 1
            count += 1
    spikes *= spikes > 5  # so few may be meant
    # The 40th percentile, which edges seldom reach, of a difference of two normal variables.
    return max(quantile(histogram, count, 0.4), 0.0) / 0.74, spikes / pixels, jumps / pixels


@helper
def _discount_flanks(out: Planes, most: int) -> None:
    """Forgive a slope of up to `most` that goes on all around: it is glare, not an edge."""
    height, width = out.shape[1], width_of(out)
    lane = simd.iota(np.int16, LANES)
    for y in range(height):
        for x in range(0, width, LANES):
            low = high = slope = simd.load(out, (1, y, x + 1), LANES)
            has_left, has_right = lane >= max(2 - x, 0), lane < min(width - 2 - x, LANES)
            for other in (
                simd.load(out, (1, max(y - 2, 0), x + 1), LANES),
                simd.load(out, (1, min(y + 2, height - 1), x + 1), LANES),
                simd.select(has_left, simd.load(out, (1, y, x - 1), LANES), slope),
                simd.select(has_right, simd.load(out, (1, y, x + 3), LANES), slope),
            ):
                low, high = simd.minimum(low, other), simd.maximum(high, other)
            is_flank = (high <= most) & (high >> 1 <= low)
            simd.store(out, (0, y, x + 1), 255 - simd.select(is_flank, slope - low, slope))


@kernel
def flatness(planes: Planes, out: Planes) -> tuple[float, float, int]:
    """Write 255 less the edges' strength in the first plane, and the Sobel slope in the second.

    Return the slope's lower quartile, median and maximum.
    """
    channels, height, _ = planes.shape
    width = width_of(planes)
    histogram = simd.scratch(np.int32, 256)
    clear(histogram)
    steepest = simd.zeros(np.int16, LANES)
    for y in range(height):
        for x in range(0, width, LANES):
            slope = simd.zeros(np.int16, LANES)
            for channel in range(channels):
                above, here, below = rows_around(planes, channel, y)
                upper, lower = across(planes, above + x), across(planes, below + x)
                # On the crest of a thin stroke the Sobel slope is zero, yet nothing is flat.
                blurred = upper + lower + (across(planes, here + x) << 1)
                crest = simd.absolute(blurred - (widened(planes, here + x) << 4)) / 5
                along = simd.zeros(np.int16, LANES)
                for at in (above + x, here + x, here + x, below + x):
                    along += widened(planes, at + 1) - widened(planes, at - 1)
                steeper = simd.maximum(simd.absolute(lower - upper), simd.absolute(along))
                slope = simd.maximum(slope, (simd.maximum(steeper, crest) + 2) >> 2)
            slope = simd.select(simd.iota(np.int16, LANES) < min(width - x, LANES), slope, 0)
            steepest = simd.maximum(steepest, slope)
            simd.store(out, (1, y, x + 1), simd.convert(slope, np.uint8))
    _discount_flanks(out, simd.largest(steepest) // 6)
    count = 0
    for y in range(0, height, 1 + height // 32):
        for x in range(0, width, 1 + width // 32):
            histogram[out[1, y, x + 1]] += 1
            count += 1
    quartile = max(quantile(histogram, count, 0.25), 0.0)
    return quartile, quantile(histogram, count, 0.5), simd.largest(steepest)
