"""The objects of a label image, as runs: rows of (y, first column, column after the last)."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.discs import FINE, NO_MASS, Box, Extents, Floats, Pixels, locate
from fastetalon._kernels.zernike import moments_of
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel

Integers: TypeAlias = NDArray[np.int64]
Runs: TypeAlias = NDArray[np.int32]
Point: TypeAlias = tuple[float, float]

# The columns of `places`.
X, Y, RADIUS, AREA = range(4)
_SCAN = 32


class _Circle(NamedTuple):
    x: float
    y: float
    squared_radius: float


@kernel
def find_runs(labels: NDArray[Any], top: int, bottom: int, runs: Runs, ids: NDArray[Any]) -> int:
    """List the runs of one nonzero label in some rows, as far as there is room. Count them all."""
    count, width = 0, labels.shape[1]
    for y in range(top, bottom):
        row, start = y * width, 0
        for x in range(0, width, _SCAN):
            if x + _SCAN < width:
                ends = simd.bits(
                    simd.load(labels, row + x, _SCAN) != simd.load(labels, row + x + 1, _SCAN)
                )
            else:
                here = simd.load_first(labels, row + x, _SCAN, width - x)
                ends = simd.bits(here != simd.load_first(labels, row + x + 1, _SCAN, width - x - 1))
            while ends:
                stop = x + simd.lowest_bit(ends) + 1
                label = simd.item(labels, row + start)
                if count < len(ids):
                    runs[count, 0], runs[count, 1], runs[count, 2], ids[count] = (
                        y,
                        start,
                        stop,
                        label,
                    )
                count += label != 0
                start, ends = stop, ends & (ends - 1)
    return count


@kernel
def group_runs(runs: Runs, slots: Integers, cursors: Integers, grouped: Runs) -> None:
    """Copy each run to the row of `grouped` that its slot's cursor points to, and advance that."""
    for index, slot in enumerate(slots):
        row = simd.item(cursors, slot)
        for field in range(3):
            grouped[np.uint64(row), field] = simd.item(runs, 3 * index + field)
        cursors[np.uint64(slot)] = row + 1


@helper
def _run(runs: Runs, index: int) -> tuple[int, int, int]:
    """Return a run, widened to the integers that boxes are made of."""
    at = 3 * index
    return simd.item(runs, at) + 0, simd.item(runs, at + 1) + 0, simd.item(runs, at + 2) + 0


@helper
def _box(runs: Runs) -> Box:
    top, left, right = _run(runs, 0)
    for index in range(len(runs)):
        _, start, stop = _run(runs, index)
        left, right = min(left, start), max(right, stop)
    return Box(left, top, right, _run(runs, len(runs) - 1)[0] + 1)


@kernel
def largest_box(runs: Runs, starts: Integers) -> int:
    """Return the most pixels in the box of any object. `starts` cuts `runs` into objects."""
    largest = 0
    for index in range(len(starts) - 1):
        box = _box(runs[starts[index] : starts[index + 1]])
        largest = max(largest, (box.right - box.left) * (box.bottom - box.top))
    return largest


@helper
def _squared(a: Point, b: Point) -> float:
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])


@helper
def _round_three(a: Point, b: Point, c: Point) -> _Circle:
    """Return the smallest circle round three points, which need not differ."""
    facing_a, facing_b, facing_c = _squared(b, c), _squared(a, c), _squared(a, b)
    longest = max(facing_a, facing_b, facing_c)
    if 2 * longest >= facing_a + facing_b + facing_c:  # not acute: that side is a diameter
        p, q = (b if longest == facing_a else a), (b if longest == facing_c != facing_a else c)
        return _Circle((p[0] + q[0]) / 2, (p[1] + q[1]) / 2, longest / 4)
    bx, by, cx, cy = b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]
    cross = 2 * (bx * cy - by * cx)
    x, y = (cy * facing_c - by * facing_b) / cross, (bx * facing_b - cx * facing_c) / cross
    return _Circle(a[0] + x, a[1] + y, x * x + y * y)


@helper
def _farthest(runs: Runs, box: Box, centre: Point) -> tuple[Point, float]:
    point, distance = centre, 0.0
    for index in range(len(runs)):
        y, start, stop = _run(runs, index)
        first, last = float(start - box.left), float(stop - 1 - box.left)
        end = first if first + last < 2 * centre[0] else last, float(y - box.top)
        if _squared(end, centre) > distance:
            point, distance = end, _squared(end, centre)
    return point, distance


@helper
def _enclosing_circle(runs: Runs, box: Box) -> _Circle:
    """Return the smallest circle round the pixels' centres, measured from the box's corner.

    Three points hold the circle. The farthest pixel replaces one of them, until none is outside.
    """
    a = b = c = float(runs[0, 1] - box.left), 0.0
    circle = _Circle(a[0], a[1], 0.0)
    while True:
        point, distance = _farthest(runs, box, (circle.x, circle.y))
        grown, kept = circle, (a, b)
        for pair in ((a, b), (b, c), (a, c)):
            trial = _round_three(pair[0], pair[1], point)
            if trial.squared_radius > grown.squared_radius:
                grown, kept = trial, pair
        if grown.squared_radius == circle.squared_radius:
            return _Circle(circle.x, circle.y, distance)
        circle, a, b, c = grown, kept[0], kept[1], point


@helper
def _cut_out(runs: Runs, box: Box, intensity: Pixels, patch: Pixels) -> tuple[float, float, float]:
    """Copy one object to a patch of its box's size. Return its area and plain centroid."""
    pixels = patch.reshape(patch.size)
    for at in range(len(pixels)):
        pixels[at] = 0
    area = x_sum = y_sum = 0
    for index in range(len(runs)):
        y, start, stop = _run(runs, index)
        area += stop - start
        x_sum += (stop - start) * (start + stop - 1) // 2
        y_sum += (stop - start) * y
        for x in range(start, stop, _SCAN):
            levels = simd.zeros(patch.dtype, _SCAN) + 1
            if intensity.size:
                levels = simd.load_first(intensity, (y, x), _SCAN, stop - x)
            simd.store_first(patch, (y - box.top, x - box.left), levels, stop - x)
    return float(area), x_sum / area, y_sum / area


@kernel
def measure_objects(
    runs: Runs,
    starts: Integers,
    intensity: Pixels,
    enclosed: bool,
    table: Floats,
    space: Pixels,
    extents: Extents,
    places: Floats,
    moments: Floats,
) -> int:
    """Fill each object's row of `places` and of `moments`; return as `over_images` does.

    An empty `intensity` stands for ones. If `enclosed`, the disc is the enclosing circle and the
    moments are the textbook's; if not, all is as by default. `space` has room for any box.
    """
    given = simd.scratch(np.float64, 5)
    for index in range(len(starts) - 1):
        own = runs[starts[index] : starts[index + 1]]
        box = _box(own)
        height, width = box.bottom - box.top, box.right - box.left
        patch = space[: height * width].reshape(height, width)
        area, x, y = _cut_out(own, box, intensity, patch)
        given[0] = given[1] = given[2] = given[3] = given[4] = math.nan
        if enclosed:
            circle = _enclosing_circle(own, box)
            given[0], given[1], given[2] = circle.x, circle.y, math.sqrt(circle.squared_radius)
        status, shape = locate(patch, given, extents, False)
        if status != FINE:
            return 8 * index + status
        has_weight = moments_of(shape, table, 1 - enclosed, moments[index])
        if not enclosed:
            x, y = box.left + shape.disc.x, box.top + shape.disc.y
            if not has_weight:
                return 8 * index + NO_MASS
        places[index, X], places[index, Y] = x, y
        places[index, RADIUS], places[index, AREA] = shape.disc.radius, area
    return 0
