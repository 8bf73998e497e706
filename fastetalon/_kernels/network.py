"""A perceptron with one hidden layer, in float32: its answers and its gradient.

Units lie along the lanes, so the weights' rows are padded with zeros to whole vectors. The last
input and the last hidden unit are constant ones, which makes the biases ordinary weights, and
every pass, forward or back, is then the one matrix product `multiply`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd.prefetch import prefetch

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

LANES = cpu.lanes(np.float32)
BATCH = 96  # rows whose activations are held at a time
DEPTH = 256  # inputs that an answer takes at a time, so that they and their weights stay cached
_ROWS_AHEAD = 8
_WIDE = LANES * cpu.REGISTERS // 8
# exp(-30) vanishes beside one, and its products stay clear of the slow subnormal numbers.
_SATURATION = 30.0
_LARGEST_INPUT = 1e15  # saturates any unit, and no sum overflows


class Network(NamedTuple):
    """Weights, or their gradient: two matrices that are views of one flat array."""

    flat: Floats
    first: Floats  # (inputs + 1, padded hidden units + 1)
    second: Floats  # (hidden units + 1, padded classes)


class Lesson(NamedTuple):
    """A training set and the room in which a gradient is worked out."""

    rows: Floats  # (n, inputs + 1)
    codes: Indices  # (n,)
    softmax: bool  # cross-entropy of a softmax, or else squared error of logistic units
    inputs: Floats  # (BATCH, inputs + 1)
    hidden: Floats  # (BATCH, padded hidden units + 1)
    hidden_errors: Floats  # the same
    outputs: Floats  # (BATCH, padded classes)
    backward: Floats  # (classes, padded hidden units + 1): the second layer, transposed


def _tile(lanes: int) -> Callable[..., None]:
    @helper
    def tile(
        a: Floats, strides: Any, b: Floats, out: Floats, shape: Any, at: Any, adds: bool
    ) -> None:
        """Multiply into six rows of `lanes` columns; past the end, the last row is repeated."""
        (row, column), last, (row_stride, stride) = at, shape[0] - 1, strides
        r1, r2, r3 = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        r4, r5 = min(row + 4, last), min(row + 5, last)
        s0 = s1 = s2 = s3 = s4 = s5 = simd.zeros(np.float32, lanes)
        if adds:
            s0, s1 = simd.load(out, at, lanes), simd.load(out, (r1, column), lanes)
            s2, s3 = simd.load(out, (r2, column), lanes), simd.load(out, (r3, column), lanes)
            s4, s5 = simd.load(out, (r4, column), lanes), simd.load(out, (r5, column), lanes)
        for k in range(shape[1]):
            factor, start = simd.load(b, (k, column), lanes), k * stride
            s0 = simd.fma(factor, simd.item(a, start + row * row_stride), s0)
            s1 = simd.fma(factor, simd.item(a, start + r1 * row_stride), s1)
            s2 = simd.fma(factor, simd.item(a, start + r2 * row_stride), s2)
            s3 = simd.fma(factor, simd.item(a, start + r3 * row_stride), s3)
            s4 = simd.fma(factor, simd.item(a, start + r4 * row_stride), s4)
            s5 = simd.fma(factor, simd.item(a, start + r5 * row_stride), s5)
        simd.store(out, at, s0)
        simd.store(out, (r1, column), s1)
        simd.store(out, (r2, column), s2)
        simd.store(out, (r3, column), s3)
        simd.store(out, (r4, column), s4)
        simd.store(out, (r5, column), s5)

    return tile


_wide_tile, _narrow_tile = _tile(_WIDE), _tile(LANES)


@helper
def multiply(a: Floats, strides: Any, b: Floats, out: Floats, shape: Any, adds: bool) -> None:
    """Set `out` to A b, or add that to it; A has the given `shape` and `strides` within `a`."""
    width = out.shape[1]
    for row in range(0, shape[0], 6):
        for column in range(0, width - _WIDE + 1, _WIDE):
            _wide_tile(a, strides, b, out, shape, (row, column), adds)
        for column in range(width - width % _WIDE, width, LANES):
            _narrow_tile(a, strides, b, out, shape, (row, column), adds)


@helper
def _put(rows: Floats, at: int, values: simd.Vector) -> None:
    """Store at a flat index of rows that are filled in order. A whole vector is the cheapest."""
    simd.store_first(rows, at, values, rows.size - at)


@helper
def _exp(x: simd.Vector) -> simd.Vector:
    """Return exp(x) as 2**whole * exp(rest), to single precision up to saturation."""
    x = simd.minimum(simd.maximum(x, -_SATURATION), _SATURATION)
    whole = simd.floor(simd.fma(x, 1 / math.log(2), 0.5))
    rest = simd.fma(whole, -math.log(2), x)
    series = simd.fma(simd.fma(simd.fma(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    series = simd.fma(simd.fma(simd.fma(series, rest, 1 / 2), rest, 1.0), rest, 1.0)
    return series * simd.reinterpret((simd.convert(whole, np.int32) + 127) << 23, np.float32)


@helper
def squash(units: Floats, count: int) -> None:
    """Apply the logistic function to the first `count` rows."""
    for at in range(0, count * units.shape[1], LANES):
        simd.store(units, at, 1.0 / (1.0 + _exp(0.0 - simd.load(units, at, LANES))))


@helper
def _finish(hidden: Floats, count: int, second: Floats, outputs: Floats) -> None:
    """Turn the hidden units' sums into their outputs, and fill in the output units' sums."""
    squash(hidden, count)
    for row in range(count):
        hidden[row, len(second) - 1] = 1
    multiply(hidden, (hidden.shape[1], 1), second, outputs, (count, len(second)), False)


@helper
def _softmax_errors(outputs: Floats, row: int, classes: int, code: int) -> Any:
    """Turn a row of sums into the cross-entropy's derivatives; return the right class's share."""
    lane = simd.iota(np.int32, LANES)
    tops = simd.splat(np.float32(-np.inf), LANES)
    for at in range(0, classes, LANES):
        sums = simd.load(outputs, (row, at), LANES)
        tops = simd.select(lane < classes - at, simd.maximum(tops, sums), tops)
    top, totals = simd.largest(tops), simd.zeros(np.float32, LANES)
    for at in range(0, classes, LANES):
        powers = _exp(simd.load(outputs, (row, at), LANES) - top)
        powers = simd.select(lane < classes - at, powers, 0.0)
        simd.store(outputs, (row, at), powers)
        totals += powers
    unit = np.float32(1) / simd.total(totals)
    right = outputs[row, code] * unit
    for at in range(0, classes, LANES):
        shares = simd.load(outputs, (row, at), LANES) * unit
        simd.store(outputs, (row, at), simd.select(lane == code - at, shares - 1.0, shares))
    return right


@helper
def _squared_errors(outputs: Floats, row: int, classes: int, code: int) -> simd.Vector:
    """Turn a row of outputs into the mean squared error's derivatives; return the squares."""
    lane, squares = simd.iota(np.int32, LANES), simd.zeros(np.float32, LANES)
    for at in range(0, classes, LANES):
        output = simd.load(outputs, (row, at), LANES)
        miss = simd.select(lane == code - at, output - 1.0, output)
        miss = simd.select(lane < classes - at, miss, 0.0)
        simd.store(outputs, (row, at), miss * output * (1.0 - output) * (2 / classes))
        squares = simd.fma(miss, miss, squares)
    return squares


@helper
def _output_errors(lesson: Lesson, picks: Indices) -> float:
    """Replace the output units' sums by the loss's derivatives; return the summed loss."""
    outputs, classes = lesson.outputs, len(lesson.backward)
    if lesson.softmax:
        loss, likelihood = 0.0, 1.0
        for row in range(len(picks)):
            likelihood *= _softmax_errors(outputs, row, classes, lesson.codes[picks[row]])
            if likelihood < 1e-250:  # a logarithm a row would cost as much as the softmax
                loss, likelihood = loss - math.log(likelihood), 1.0
        return loss - math.log(likelihood)
    squash(outputs, len(picks))
    squares = simd.zeros(np.float32, LANES)
    for row in range(len(picks)):
        squares += _squared_errors(outputs, row, classes, lesson.codes[picks[row]])
    return float(simd.total(squares) / classes)


@kernel
def backpropagate(lesson: Lesson, picks: Indices, weights: Network, gradient: Network) -> float:
    """Return the mean loss over the rows `picks`, and fill in its `gradient`."""
    inputs, hidden, outputs = lesson.inputs, lesson.hidden, lesson.outputs
    errors, backward = lesson.hidden_errors, lesson.backward
    width, units, classes = inputs.shape[1], len(weights.second), len(backward)
    for code in range(classes):
        for unit in range(units):
            backward[code, unit] = weights.second[unit, code]

    loss = 0.0
    for start in range(0, len(picks), BATCH):
        batch, adds = picks[start : start + BATCH], start > 0
        count = len(batch)
        for row in range(count):
            coming = batch[min(row + _ROWS_AHEAD, count - 1)] * width
            for at in range(0, width, LANES):
                prefetch(lesson.rows, coming + at)
                values = simd.load_first(lesson.rows, (batch[row], at), LANES, width - at)
                _put(inputs, row * width + at, values)
        multiply(inputs, (width, 1), weights.first, hidden, (count, width), False)
        _finish(hidden, count, weights.second, outputs)
        loss += _output_errors(lesson, batch)
        for at in range(0, count * outputs.shape[1], LANES):
            simd.store(outputs, at, simd.load(outputs, at, LANES) * (1 / len(picks)))
        multiply(hidden, (1, hidden.shape[1]), outputs, gradient.second, (units, count), adds)
        multiply(outputs, (outputs.shape[1], 1), backward, errors, (count, classes), False)
        for at in range(0, count * hidden.shape[1], LANES):
            output = simd.load(hidden, at, LANES)
            simd.store(errors, at, simd.load(errors, at, LANES) * output * (1.0 - output))
        multiply(inputs, (1, width), errors, gradient.first, (width, count), adds)
    return loss / len(picks)


@helper
def _standardize(X: NDArray[Any], left: int, scaling: Any, out: Floats) -> bool:
    """Fill rows of `out` with the inputs from `left` on; return whether float32 held them."""
    width, poison = X.shape[1] - left, simd.zeros(np.float32, LANES)
    for row in range(len(X)):
        for at in range(0, min(width, out.shape[1]), LANES):
            place = row * X.shape[1] + left + at
            prefetch(X, place + X.shape[1])
            if at + LANES <= width:
                given = simd.load(X, place, LANES)
            else:
                given = simd.load_first(X, place, LANES, width - at)
            values = simd.convert(given, np.float64) - simd.load(scaling, (0, left + at), LANES)
            inputs = simd.convert(values * simd.load(scaling, (1, left + at), LANES), np.float32)
            poison += inputs - inputs
            inputs = simd.minimum(simd.maximum(inputs, -_LARGEST_INPUT), _LARGEST_INPUT)
            _put(out, row * out.shape[1] + at, inputs)
        if width < out.shape[1]:
            out[row, width] = 1
    return bool(simd.total(poison) == 0)


@kernel
def standardize(X: NDArray[Any], scaling: NDArray[np.float64], out: Floats) -> None:
    """Fill `out` with (X - scaling[0]) * scaling[1] and a column of ones; `scaling` is padded."""
    _standardize(X, 0, scaling, out)


@helper
def _largest(outputs: Floats, row: int, classes: int, skipped: int) -> int:
    """Return the class with the largest sum, the first of equals, or -1 if there is none."""
    lane, best, top = simd.iota(np.int32, LANES), -1, np.float32(-np.inf)
    for at in range(0, classes, LANES):
        counts = (lane < classes - at) & (lane != skipped - at)
        sums = simd.select(counts, simd.load(outputs, (row, at), LANES), -np.inf)
        peak = simd.largest(sums)
        if peak > top:
            best, top = at + simd.lowest_bit(simd.bits(sums == peak)), peak
    return best


@kernel
def respond(
    X: NDArray[Any],
    scaling: NDArray[np.float64],
    first: Floats,
    second: Floats,
    room: Floats,
    ranks: Indices,
    sums: NDArray[np.float64],
) -> bool:
    """Fill `ranks` (n, 2) with the two best classes, and `sums` (n or 0, classes) with their sums.

    `room` has a row for each row of a batch, and a column for each unit, each lane and up to
    DEPTH inputs. Returns False if `X` may hold a NaN or an infinity.
    """
    classes, space = sums.shape[1], room.reshape(-1)
    origin = (-np.intp(space.ctypes.data) & (cpu.VECTOR_BYTES - 1)) // 4
    middle = origin + len(room) * first.shape[1]
    end = middle + len(room) * second.shape[1]
    hidden = space[origin:middle].reshape(len(room), first.shape[1])
    outputs = space[middle:end].reshape(len(room), second.shape[1])
    depth, is_sound = min(len(first), DEPTH), True
    inputs = space[end : end + len(room) * depth].reshape(len(room), depth)
    for start in range(0, len(X), len(inputs)):
        count = min(len(inputs), len(X) - start)
        for left in range(0, len(first), depth):
            is_sound &= _standardize(X[start : start + count], left, scaling, inputs)
            shape = count, min(depth, len(first) - left)
            multiply(inputs, (depth, 1), first[left:], hidden, shape, left > 0)
        _finish(hidden, count, second, outputs)
        for row in range(count):
            best = max(_largest(outputs, row, classes, -1), 0)
            ranks[start + row, 0] = best
            ranks[start + row, 1] = _largest(outputs, row, classes, best)
            for code in range(classes if len(sums) else 0):
                sums[start + row, code] = outputs[row, code]
    return is_sound
