"""Ways to train the network.

Each solver runs epochs until `losses` is full or the loss reaches `goal`, and returns how many it
ran. All that it carries from one call to the next is in a `Descent`, which starts as zeros.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.network import LANES, Floats, Indices, Lesson, Network, backpropagate
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel

Losses = NDArray[np.float64]

_LINE_SEARCH_TRIALS = 20
_LONGEST_STEP = 0.3  # of a line search, as a share of the weights' length


class Descent(NamedTuple):
    """Where a solver stands, and room for a trial step."""

    weights: Network
    gradient: Network
    trial: Network
    trial_gradient: Network
    direction: Floats  # the last step, or Adam's mean gradient
    squares: Floats  # Adam's mean squared gradient
    rate: NDArray[np.float64]  # the step's length, and Adam's factor on it in the second layer


@helper
def _combine(out: Floats, a: float, x: Floats, b: float, y: Floats) -> None:
    """Set `out` to a x + b y."""
    for at in range(0, len(out), LANES):
        simd.store(out, at, simd.fma(simd.load(x, at, LANES), a, simd.load(y, at, LANES) * b))


@helper
def _dot(x: Floats, y: Floats) -> float:
    sums = simd.zeros(np.float64, LANES)
    for at in range(0, len(x), LANES):
        left = simd.convert(simd.load(x, at, LANES), np.float64)
        sums = simd.fma(left, simd.convert(simd.load(y, at, LANES), np.float64), sums)
    return float(simd.total(sums))


@helper
def _try(lesson: Lesson, picks: Indices, state: Descent, length: float) -> float:
    """Return the loss, and fill in the gradient, `length` along the direction."""
    _combine(state.trial.flat, 1.0, state.weights.flat, length, state.direction)
    return backpropagate(lesson, picks, state.trial, state.trial_gradient)


@helper
def _accept(state: Descent) -> None:
    for at in range(0, len(state.direction), LANES):
        simd.store(state.weights.flat, at, simd.load(state.trial.flat, at, LANES))
        simd.store(state.gradient.flat, at, simd.load(state.trial_gradient.flat, at, LANES))


@kernel
def descend(
    lesson: Lesson,
    picks: Indices,
    state: Descent,
    momentum: float,
    adapts: bool,
    goal: float,
    losses: Losses,
) -> int:
    """Step against the gradient, with `momentum`, and with a rate that `adapts` to the loss."""
    loss = backpropagate(lesson, picks, state.weights, state.gradient)
    for epoch in range(len(losses)):
        _combine(state.direction, momentum, state.direction, -state.rate[0], state.gradient.flat)
        tried = _try(lesson, picks, state, 1.0)
        if adapts and not tried <= 1.04 * loss:
            state.rate[0] *= 0.7
        else:
            if adapts and tried < loss:
                state.rate[0] *= 1.05
            _accept(state)
            loss = tried
        losses[epoch] = loss
        if loss <= goal:
            return epoch + 1
    return len(losses)


@helper
def _line_search(lesson: Lesson, picks: Indices, state: Descent, loss: float, slope: float) -> Any:
    """Return a length that meets the strong Wolfe conditions and its loss, left in the trial."""
    # A leap that saturates the units may lower the loss, but leaves no slope to go on by.
    weights, direction = state.weights.flat, state.direction
    longest = _LONGEST_STEP * math.sqrt(_dot(weights, weights) / _dot(direction, direction))
    length = min(state.rate[0] / -slope, longest)  # expect the last step's gain again
    low, low_loss, low_slope, high, high_slope = 0.0, loss, slope, math.inf, 0.0
    for trial in range(_LINE_SEARCH_TRIALS):
        tried = _try(lesson, picks, state, length)
        tried_slope = _dot(state.trial_gradient.flat, state.direction)
        gains = tried <= loss + 1e-4 * length * slope and tried <= low_loss
        settles = abs(tried_slope) <= -0.2 * slope or (length == longest and tried_slope < 0)
        if (gains and settles) or trial == _LINE_SEARCH_TRIALS - 1:
            break
        if gains and tried_slope < 0:
            low, low_loss, low_slope = length, tried, tried_slope
        else:
            high, high_slope = length, tried_slope
        if high == math.inf:  # go on to where the slope would vanish, within reason
            growth = min(slope / (slope - low_slope), 4.0) if low_slope > slope else 4.0
            length = min(length * growth, longest)
        else:
            share = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.3
            length = low + min(max(share, 0.1), 0.9) * (high - low)
    return length, tried


@kernel
def conjugate(
    lesson: Lesson, picks: Indices, state: Descent, polak: bool, goal: float, losses: Losses
) -> int:
    """Search along conjugate directions, by Polak-Ribiere's rule or Fletcher-Reeves's."""
    gradient, direction, turned = state.gradient.flat, state.direction, state.trial_gradient.flat
    loss = backpropagate(lesson, picks, state.weights, state.gradient)
    for epoch in range(len(losses)):
        slope, norm = _dot(gradient, direction), _dot(gradient, gradient)
        restarts = not slope < 0
        if restarts:
            _combine(direction, -1.0, gradient, 0.0, gradient)
            slope = -norm
        length, tried = _line_search(lesson, picks, state, loss, slope)
        if tried < loss:
            new_norm, overlap = _dot(turned, turned), _dot(turned, gradient)
            beta = max(new_norm - overlap, 0.0) / norm if polak else new_norm / norm
            if not polak and abs(overlap) > 0.5 * new_norm:  # Powell's restart: or else it jams
                beta = 0.0
            _accept(state)
            _combine(direction, -1.0, gradient, beta, direction)
            loss, state.rate[0] = tried, -slope * length
        else:
            _combine(direction, 0.0, gradient, 0.0, gradient)
            goal = loss if restarts else goal  # not even the steepest way leads down
        losses[epoch] = loss
        if loss <= goal:
            return epoch + 1
    return len(losses)


@helper
def _adam_step(state: Descent, step: int, steps: int) -> None:
    """Take step number `step` of `steps`, over which the rate falls to zero."""
    weights, means, squares = state.weights.flat, state.direction, state.squares
    rate, warmth = state.rate[0] * (1 - step / steps), min(step + 1.0, 3000.0)
    length = rate * math.sqrt(1 - 0.99**warmth) / (1 - 0.9**warmth)
    # A long run shrinks the weights no more than a short one.
    shrink = 1 - rate * min(0.02, 60 / steps)
    for at in range(0, len(weights), LANES):
        slope = simd.load(state.gradient.flat, at, LANES)
        mean = simd.fma(simd.load(means, at, LANES), 0.9, slope * 0.1)
        square = simd.fma(simd.load(squares, at, LANES), 0.99, slope * slope * 0.01 + 1e-16)
        kept = simd.load(weights, at, LANES) * shrink
        own = length if at < state.weights.first.size else length * state.rate[1]
        simd.store(weights, at, simd.fma(mean / simd.sqrt(square), -own, kept))
        simd.store(means, at, mean)
        simd.store(squares, at, square)


@kernel
def adam(
    lesson: Lesson,
    orders: Indices,
    state: Descent,
    schedule: tuple[int, int, int, int],
    goal: float,
    losses: Losses,
) -> int:
    """Take Adam's steps, with weight decay, on batches cut from `orders` (epochs, n).

    `schedule` holds the batches in an epoch, the first step to take, the one to stop at, and the
    steps of the whole run. An epoch may span calls, so `losses` starts as zeros.
    """
    (batches, first, stop, steps), count = schedule, orders.shape[1]
    for step in range(first, stop):
        epoch, batch = step // batches - first // batches, step % batches
        picks = orders[epoch][batch * count // batches : (batch + 1) * count // batches]
        loss = backpropagate(lesson, picks, state.weights, state.gradient)
        losses[epoch] += loss * len(picks) / count
        _adam_step(state, step, steps)
        if batch == batches - 1 and losses[epoch] <= goal:
            return epoch + 1
    return len(losses)
