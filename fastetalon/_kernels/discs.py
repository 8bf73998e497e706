"""The step that moments, grids and normalisation share: find an image's centroid and disc.

`extents[y]` is (-left, right), the range of columns between the first and last nonzero pixels of
row y; the sign lets one maximum join two ranges. Later steps walk only those ranges, so the
background is read once, a whole vector at a time.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd.words import bit_length

Pixels: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Extents: TypeAlias = NDArray[np.int64]
Sums: TypeAlias = tuple[float, float, float, float]  # of f, x f and y f, and the largest f

LANES = cpu.lanes(np.float64)
FINE, NOT_FINITE, BLANK, NO_MASS, EMPTY_DISC = range(5)
MAX_HEIGHT = 4096  # of an image in `over_images`, whose extents lie on the stack
_EXTENTS = 2 * MAX_HEIGHT
_SCAN = cpu.VECTOR_BYTES
_BAND = 8
_NOWHERE = 1 << 60


class Box(NamedTuple):
    """A range of columns and rows; `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int


class Disc(NamedTuple):
    """Where a shape lies, with the sum and the largest of its weights. NaN means "find it"."""

    x: float
    y: float
    radius: float
    mass: float
    peak: float


class Located(NamedTuple):
    """An image, with the extents and the box of its nonzero pixels, and its disc."""

    image: Pixels
    extents: Extents
    box: Box
    disc: Disc


@helper
def _nonzero(image: Pixels, at: int) -> int:
    """Return a bit for each of the next pixels, set if the pixel is not zero."""
    if at + _SCAN <= image.size:
        return int(simd.bits(simd.load(image, at, _SCAN) != 0))
    return int(simd.bits(simd.load_first(image, at, _SCAN, image.size - at) != 0))


@helper
def load_weights(image: Pixels, x: int, y: int) -> simd.Vector:
    """Load pixels from (x, y) on as float64. The caller masks whatever lies outside the image."""
    at = y * image.shape[1] + x
    if np.uint64(at) < np.uint64(max(image.size - LANES + 1, 0)):  # one test for both ends
        pixels = simd.load(image, at, LANES)
    else:
        pixels = simd.load_first(image, at, LANES, image.size - at if at >= 0 else 0)
    return simd.convert(pixels, np.float64)


@helper
def columns(x: float) -> simd.Vector:
    """Return x, x + 1, x + 2 and so on."""
    return simd.iota(np.float64, LANES) + x


@helper
def span(extents: Extents, top: int, bottom: int) -> tuple[int, int]:
    """Return the range of columns that holds the nonzero pixels of some rows."""
    widest = simd.splat(-_NOWHERE, 2)
    for y in range(top, bottom):
        widest = simd.maximum(widest, simd.load(extents, 2 * y, 2))
    return -simd.lane(widest, 0), simd.lane(widest, 1)


@helper
def clip(box: Box, x: float, y: float, reach: float) -> Box:
    """Drop the columns and rows whose centres are more than about `reach` from (x, y)."""
    return Box(
        max(box.left, math.floor(x - reach)),
        max(box.top, math.floor(y - reach)),
        min(box.right, math.ceil(x + reach) + 1),
        min(box.bottom, math.ceil(y + reach) + 1),
    )


@helper
def _row_extent(image: Pixels, row: int, width: int) -> tuple[int, int]:
    """Return the range of a row's nonzero pixels, or (width, 0), searching from both ends."""
    reaches_right = simd.item(image, row + width - 1) != 0
    if reaches_right and simd.item(image, row) != 0:
        return 0, width
    left, found = 0, _nonzero(image, row)
    if width <= _SCAN + 1:  # one vector and the last pixel tell all
        found &= ~(-2 << (min(width, _SCAN) - 1))
        if reaches_right:
            return min(simd.lowest_bit(found), width - 1), width
        return (simd.lowest_bit(found) if found else width), bit_length(found)
    while found == 0 and left + _SCAN < width:
        left += _SCAN
        found = _nonzero(image, row + left)
    left += simd.lowest_bit(found)
    if left >= width:
        return width, 0
    start = width - _SCAN
    found = _nonzero(image, row + start)
    while found == 0:
        start = max(start - _SCAN, 0)
        found = _nonzero(image, row + start)
    return left, start + bit_length(found)


@helper
def _scan(image: Pixels, extents: Extents) -> Box:
    """Fill `extents`, and return the box of the nonzero pixels: no rows if there are none."""
    height, width = image.shape
    left, top, right, bottom = width, height, 0, 0
    for y in range(height):
        first, stop = _row_extent(image, y * width, width)
        extents[y, 0], extents[y, 1] = -first, stop
        if stop:
            left, top, right, bottom = min(left, first), min(top, y), max(right, stop), y + 1
    return Box(left, top, right, bottom)


@helper
def _zero_if_finite(image: Pixels) -> float:
    found = simd.load_first(image, max(image.size - _SCAN, 0), _SCAN, image.size) * 0
    for at in range(0, image.size - _SCAN + 1, _SCAN):
        found += simd.load(image, at, _SCAN) * 0
    return float(simd.total(found))


@kernel
def weigh(image: Pixels, extents: Extents, wanted: bool) -> tuple[Box, Sums]:
    """Fill `extents`. Return the box of the nonzero pixels, and their sums if `wanted`."""
    zero = 0.0 if wanted else _zero_if_finite(image)  # first: one sweep fills the cache soonest
    box = _scan(image, extents)
    if not wanted:
        return box, (zero, 0.0, 0.0, 0.0)
    mass = x_moment = y_moment = peak = zeros = simd.zeros(np.float64, LANES)
    for top in range(box.top, box.bottom, _BAND):
        bottom = min(top + _BAND, box.bottom)
        left, right = span(extents, top, bottom)
        for x in range(left, right, LANES):
            sums = summed_sums = largest = zeros
            for y in range(top, bottom):
                weights = load_weights(image, x, y)
                sums += weights
                summed_sums += sums  # counts row y (bottom - y) times
                largest = simd.maximum(largest, weights)
            inside = columns(x) < right
            sums = simd.select(inside, sums, 0.0)
            mass += sums
            x_moment += sums * columns(x)
            y_moment += sums * bottom - simd.select(inside, summed_sums, 0.0)
            peak = simd.maximum(peak, simd.select(inside, largest, 0.0))
    return box, (simd.total(mass), simd.total(x_moment), simd.total(y_moment), simd.largest(peak))


@helper
def _farthest_corner(extents: Extents, box: Box, x: float, y: float) -> float:
    """Return the radius of the disc round (x, y) that just holds every nonzero pixel whole."""
    farthest = 0.0
    for row in range(box.top, box.bottom):
        left, right = span(extents, row, row + 1)
        if right:
            across, down = max(x - left + 0.5, right - 0.5 - x), abs(row - y) + 0.5
            farthest = max(farthest, across * across + down * down)
    return math.sqrt(farthest)


@kernel
def complete(given: Floats, extents: Extents, box: Box, sums: Sums) -> tuple[int, Disc]:
    """Return a status, and the `Disc` of the row `given` with whatever is NaN there filled in."""
    x, y, radius, mass, peak = given[0], given[1], given[2], given[3], given[4]
    total, x_moment, y_moment, largest = sums
    if math.isnan(mass):
        mass, peak = total, largest
    status = FINE
    if not math.isfinite(total + x_moment + y_moment):
        status = NOT_FINITE
    elif not box.bottom and math.isnan(x + radius):
        status = BLANK
    elif math.isnan(x):
        status = FINE if mass > 0 else NO_MASS
        x, y = x_moment / mass, y_moment / mass
    if math.isnan(radius):
        radius = _farthest_corner(extents, box, x, y)
    return status, Disc(x, y, radius, mass, peak)


@helper
def locate(image: Pixels, given: Floats, extents: Extents, with_mass: bool) -> tuple[int, Located]:
    """Fill `extents`, and whatever is NaN in `given`, a `Disc` as a row. Return a status too."""
    box, sums = weigh(image, extents, math.isnan(given[3] if with_mass else given[0]))
    status, disc = complete(given, extents, box, sums)
    return status, Located(image, extents, box, disc)


def over_images(job: Callable[..., bool], *, with_mass: bool = False) -> Callable[..., int]:
    """Make a kernel that locates each image of a stack and fills its share of `out` by `job`.

    `job(shape, table, option, out)` returns False if it finds no weight.
    The disc's mass and peak can be relied on only `with_mass`.
    `discs` has a row an image, or one for all. The kernel returns 8 * index + status for the
    first image that fails, or 0.
    """

    @kernel
    def each_image(stack: Pixels, discs: Floats, table: Floats, option: int, out: Floats) -> int:
        extents, width = simd.scratch(np.int64, _EXTENTS).reshape(-1, 2), len(out) // len(stack)
        for index in range(len(stack)):
            given = discs[min(index, len(discs) - 1)]
            status, shape = locate(stack[index], given, extents, with_mass)
            if status == FINE and not job(shape, table, option, out[index * width :][:width]):
                status = EMPTY_DISC if shape.box.bottom else BLANK
            if status != FINE:
                return 8 * index + status
        return 0

    return each_image
