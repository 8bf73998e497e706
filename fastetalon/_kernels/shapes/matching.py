"""Match descriptors at their best angle.

The similarity of two descriptors at a turn t is Re sum C_m exp(i m t), where C_m sums query times
conjugate example over the rows, plus the product of their details. Exact bounds spare most of
the work: the product of the rings' norms needs no C_m, and the sum of |C_m| needs no search over t.
Between them comes a mix: |C_m| of the outer rings, which differ most, and the norms of the rest.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.edges import (
    CHANNELS,
    HARMONICS,
    IS_SINE,
    RINGS,
    ROWS,
    WIDTH,
    squared_magnitude,
)
from fastetalon._kernels.shapes.resample import Floats
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector

Products = tuple[Vector, Vector, Vector, Vector]  # of the real and imaginary parts of two rows

ANGLES = 64
CHUNK = ANGLES  # examples that stay in cache while every query visits them
SIZE = ROWS * WIDTH
NORMS = (RINGS + 1) * HARMONICS
INNER_RINGS = RINGS // 2
NOTHING = -1e30
# Examples outside the scale limits compete only among themselves, the closest in size first.
OUT_OF_SCALE = 4.0

ANY, CLASSMATES, RIVALS = range(3)

RESULT = np.dtype(
    [
        ("example", np.int64),
        ("similarity", np.float64),
        ("angle", np.float64),
        ("mirrored", np.int64),
        ("rival", np.int64),  # the best example of another class, or -1
        ("rival_similarity", np.float64),
    ],
    align=True,
)
# The entries of the `limits` array.
FIRST_ANGLE, ANGLE_STEP, LOW_SCALE, HIGH_SCALE, MIRROR = range(5)


@kernel
def match(
    queries: Floats,
    query_norms: Floats,
    query_sizes: NDArray[np.float64],
    examples: Floats,
    example_norms: Floats,
    sizes: NDArray[np.float64],
    codes: NDArray[np.int64],
    turns: Floats,
    limits: NDArray[np.float64],
    bounds: Floats,
    query_codes: NDArray[np.int64],
    among: int,
    least: float,
    with_rival: bool,
    out: NDArray[Any],
) -> None:
    """Find each query's most similar example and, if asked, the best one of another class.

    An example must be more similar than `least`, and be `among` those that the query's code allows.
    `bounds` is work space: a row for each query, and a column for each example in whole chunks.
    """
    for q in range(len(queries)):
        out[q]["example"] = out[q]["rival"] = -1
        out[q]["similarity"] = out[q]["rival_similarity"] = least
    for start in range(0, len(examples), CHUNK):
        for q in range(len(queries)):
            simd.store(bounds, (q, start), simd.splat(np.float32(NOTHING), CHUNK))
            for e in range(start, min(start + CHUNK, len(examples))):
                if among == ANY or (query_codes[q] == codes[e]) == (among == CLASSMATES):
                    penalty = _scale_penalty(query_sizes[q], simd.item(sizes, e), limits)
                    products = _products(query_norms, q, example_norms, e, 0, RINGS + 1)
                    bounds[q, e] = products - penalty
    # Each query begins with its likeliest chunk, as a good match rules most of the others out.
    for turn in range(-CHUNK if len(examples) > CHUNK else 0, len(examples), CHUNK):
        for q in range(len(queries)):
            best, size = out[q], query_sizes[q]
            start = _likeliest_chunk(bounds[q]) if turn < 0 else turn
            remaining = simd.load(bounds, (q, start), CHUNK)
            simd.store(bounds, (q, start), simd.splat(np.float32(NOTHING), CHUNK))
            while True:
                bound, lane, remaining = _take_largest(remaining)
                floor = best["rival_similarity"] if with_rival else best["similarity"]
                if not bound > max(floor, NOTHING / 2):
                    break
                e = start + lane
                is_rival = best["example"] >= 0 and codes[e] != codes[best["example"]]
                if not is_rival:
                    floor = best["similarity"]
                    if bound <= floor:
                        continue
                # What the turn does not change.
                fixed = _products(query_norms, q, example_norms, e, RINGS, RINGS + 1)
                fixed -= _scale_penalty(size, sizes[e], limits)
                inner = _products(query_norms, q, example_norms, e, 0, INNER_RINGS)
                found, angle, mirrored = _align(
                    queries, q, examples, e, turns, limits, floor - fixed, inner
                )
                found += fixed
                if found > best["similarity"]:
                    if is_rival:
                        best["rival"], best["rival_similarity"] = (
                            best["example"],
                            best["similarity"],
                        )
                    best["example"], best["similarity"] = e, found
                    best["angle"], best["mirrored"] = angle, mirrored
                elif is_rival and found > best["rival_similarity"]:
                    best["rival"], best["rival_similarity"] = e, found


@kernel
def match_all(
    queries: Floats,
    query_norms: Floats,
    query_sizes: NDArray[np.float64],
    examples: Floats,
    example_norms: Floats,
    sizes: NDArray[np.float64],
    turns: Floats,
    limits: NDArray[np.float64],
    out: Floats,
) -> None:
    """Fill the distance from every query to every example."""
    for start in range(0, len(examples), CHUNK):
        for q in range(len(queries)):
            for e in range(start, min(start + CHUNK, len(examples))):
                if _scale_penalty(query_sizes[q], sizes[e], limits):
                    out[q, e] = np.inf
                else:
                    found = _align(queries, q, examples, e, turns, limits, NOTHING, 0.0)[0]
                    detail = _products(query_norms, q, example_norms, e, RINGS, RINGS + 1)
                    out[q, e] = _distance(found + detail)


def distance(similarity: float) -> float:
    """Return the distance between two unit vectors; what is within rounding of zero is zero."""
    square = 2 - 2 * similarity
    return math.inf if similarity < -2 else math.sqrt(square) if square > 2e-6 else 0.0


_distance = helper(distance)


@helper
def _scale_penalty(size: float, example_size: float, limits: NDArray[np.float64]) -> float:
    smallest = example_size * simd.item(limits, LOW_SCALE)
    largest = example_size * simd.item(limits, HIGH_SCALE)
    if smallest <= size <= largest:
        return 0.0
    closeness: float = min(size / smallest, largest / size)
    return OUT_OF_SCALE - closeness / 4


@helper
def _products(
    query_norms: Floats, q: int, example_norms: Floats, e: int, start: int, stop: int
) -> Any:
    products = simd.zeros(np.float32, HARMONICS)
    for at in range(start * HARMONICS, stop * HARMONICS, HARMONICS):
        query = simd.load(query_norms, q * NORMS + at, HARMONICS)
        products += query * simd.load(example_norms, e * NORMS + at, HARMONICS)
    return simd.total(products)


@helper
def _likeliest_chunk(bounds: Floats) -> int:
    """Return where the first chunk with the highest bound starts."""
    likeliest, highest = 0, NOTHING
    for start in range(0, len(bounds), CHUNK):
        bound = simd.largest(simd.load(bounds, start, CHUNK))
        if bound > highest:
            likeliest, highest = start, bound
    return likeliest


@helper
def _take_largest(values: Vector) -> tuple[float, int, Vector]:
    """Return the largest of 64 values, its first lane, and the values without it."""
    largest = simd.largest(values)
    lane = simd.lowest_bit(simd.bits(values == largest))
    return largest, lane, simd.select(simd.iota(np.int32, ANGLES) == lane, NOTHING, values)


@helper
def _align(
    queries: Floats,
    q: int,
    examples: Floats,
    e: int,
    turns: Floats,
    limits: NDArray[np.float64],
    floor: float,
    inner: float,
) -> tuple[float, float, bool]:
    """Return the best similarity, its angle and if it is mirrored; NOTHING if under `floor`.

    `inner` is the most that the inner rings can add.
    """
    plain, flipped = _coefficients(queries, q, examples, e, INNER_RINGS, RINGS)
    if floor > inner:
        outer = simd.total(_magnitudes(plain))
        if limits[MIRROR]:
            outer = max(outer, simd.total(_magnitudes(flipped)))
        if outer + inner <= floor:
            return NOTHING, 0.0, False
    inner_plain, inner_flipped = _coefficients(queries, q, examples, e, 0, INNER_RINGS)
    plain, flipped = plain + inner_plain, flipped + inner_flipped
    best, angle, mirrored = NOTHING, 0.0, False
    for side in range(2 if limits[MIRROR] else 1):
        found, turn = _best_turn(flipped if side else plain, turns, limits, max(floor, best))
        # A symmetric shape fits both ways; call it mirrored only if that is clearly better.
        if side == 0 or 1 - found < 0.8 * (1 - best) - 1e-4:
            angle, mirrored = turn, side == 1
        best = max(best, found)
    return best, angle, mirrored


@helper
def _coefficients(
    queries: Floats, q: int, examples: Floats, e: int, start: int, stop: int
) -> tuple[Vector, Vector]:
    """Return some rings' C_m, real parts first, for the example as it is and for its reflection."""
    # Sine rows are summed apart from cosine rows, as a reflection changes their sign.
    rr, ii, ri, ir = _sum_products(queries, q * SIZE, examples, e * SIZE, start, stop, 0)
    sines = _sum_products(queries, q * SIZE, examples, e * SIZE, start, stop, 1)
    plain = simd.concat((rr + ii) + (sines[0] + sines[1]), (ir - ri) + (sines[3] - sines[2]))
    flipped = simd.concat((rr - ii) - (sines[0] - sines[1]), (ir + ri) - (sines[3] + sines[2]))
    return plain, flipped * simd.convert(1 - (simd.iota(np.int32, WIDTH) & 1) * 2, np.float32)


@helper
def _magnitudes(coefficients: Vector) -> Vector:
    return simd.sqrt(squared_magnitude(coefficients * coefficients))


@helper
def _sum_products(
    a: Floats, here: int, b: Floats, there: int, start: int, stop: int, is_sine: int
) -> Products:
    rr = ii = ri = ir = simd.zeros(np.float32, HARMONICS)
    for ring in range(start, stop):
        for channel in range(CHANNELS):
            if IS_SINE[channel] == is_sine:
                at = (ring * CHANNELS + channel) * WIDTH
                ours, theirs = simd.load(a, here + at, WIDTH), simd.load(b, there + at, WIDTH)
                a_real, a_imaginary = simd.first_half(ours), simd.second_half(ours)
                b_real, b_imaginary = simd.first_half(theirs), simd.second_half(theirs)
                rr, ii = rr + a_real * b_real, ii + a_imaginary * b_imaginary
                ri, ir = ri + a_real * b_imaginary, ir + a_imaginary * b_real
    return rr, ii, ri, ir


@helper
def _best_turn(
    parts: Vector, turns: Floats, limits: NDArray[np.float64], floor: float
) -> tuple[float, float]:
    """Maximise Re sum C_m exp(i m t) over the allowed t; NOTHING if it stays under `floor`.

    `turns` holds cos m t and sin m t twice, as (WIDTH, ANGLES) and transposed, on a grid of t
    that includes both limits.
    """
    real, imaginary, magnitude = simd.first_half(parts), simd.second_half(parts), _magnitudes(parts)
    if simd.total(magnitude) <= floor:
        return NOTHING, 0.0
    coefficients = simd.scratch(np.float32, WIDTH)
    simd.store(coefficients, 0, simd.concat(real, 0 - imaginary))
    values = _sum_waves(turns, coefficients, 0) + _sum_waves(turns, coefficients, HARMONICS)

    # The most that a peak can rise above its nearest grid point, from the curvature.
    reach, orders = limits[ANGLE_STEP] / 2, simd.iota(np.float32, HARMONICS)
    slack = simd.total(magnitude * orders * orders) * reach * reach / 2
    best, angle = NOTHING, 0.0
    for _ in range(ANGLES):
        value, point, values = _take_largest(values)
        if value + slack <= max(floor, best + 1e-7):
            break
        at = WIDTH * (ANGLES + point)
        cos, sin = simd.load(turns, at, HARMONICS), simd.load(turns, at + HARMONICS, HARMONICS)
        low, high = -reach * (point > 0), reach * (point < ANGLES - 1)
        peak, shift = _climb(real * cos - imaginary * sin, real * sin + imaginary * cos, low, high)
        if peak > best:
            best, angle = peak, limits[FIRST_ANGLE] + point * limits[ANGLE_STEP] + shift
    return best, angle


@helper
def _sum_waves(turns: Floats, coefficients: Floats, first: int) -> Vector:
    values = simd.zeros(np.float32, ANGLES)
    for m in range(first, first + HARMONICS):
        values += simd.load(turns, m * ANGLES, ANGLES) * simd.item(coefficients, m)
    return values


@helper
def _climb(real: Vector, imaginary: Vector, low: float, high: float) -> tuple[float, float]:
    """Maximise Re sum C_m exp(i m t) for small t in a range, by Newton's method on its series."""
    m = simd.iota(np.float32, HARMONICS)
    m2 = m * m
    a0, a1 = float(simd.total(real)), -float(simd.total(imaginary * m))
    a2, a3 = simd.total(real * m2) * (-1 / 2), simd.total(imaginary * (m2 * m)) * (1 / 6)
    a4, a5 = (
        simd.total(real * (m2 * m2)) * (1 / 24),
        simd.total(imaginary * (m2 * m2 * m)) * (-1 / 120),
    )
    a6 = simd.total(real * (m2 * m2 * m2)) * (-1 / 720)
    t = 0.0
    for _ in range(3):
        slope = a1 + t * (2 * a2 + t * (3 * a3 + t * (4 * a4 + t * (5 * a5 + t * (6 * a6)))))
        bend = 2 * a2 + t * (6 * a3 + t * (12 * a4 + t * (20 * a5)))
        t = min(max(t + slope / max(-bend, 1e-9), low), high)
    return a0 + t * (a1 + t * (a2 + t * (a3 + t * (a4 + t * (a5 + t * a6))))), t
