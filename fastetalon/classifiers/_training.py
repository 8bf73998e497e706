"""Train a perceptron with one hidden layer on standardised rows."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels import solvers
from fastetalon._kernels.network import BATCH, LANES, Floats, Lesson, Network
from fastetalon._runtime.arrays import aligned
from fastetalon.classifiers._base import WORK_PER_CALL, Codes

# Each solver's usual number of epochs. Adam's depends on the number of rows.
SOLVERS = {
    "adam": None,
    "backprop": 2000,
    "momentum": 2000,
    "adaptive": 2000,
    "fletcher-reeves": 300,
    "polak-ribiere": 300,
}
_BATCH, _SMALLEST_BATCH = 48, 12  # a small set gets small batches, for more steps an epoch
_SHUFFLED_ROWS = 1 << 17  # at a time

_LARGEST_SPAN = 500  # rows; beyond it, finding their span takes longer than it saves


class Plan(NamedTuple):
    """The checked options of `MLP`; None leaves one to the solver."""

    hidden: int
    solver: str
    softmax: bool
    epochs: int | None
    goal: float
    rate: float | None
    momentum: float


def _widths(hidden: int, classes: int) -> list[int]:
    """Return the columns of each layer, in whole vectors."""
    return [units + -units % LANES for units in (hidden + 1, classes)]


def network(inputs: int, hidden: int, classes: int) -> Network:
    """Return a network of zeros."""
    widths = _widths(hidden, classes)
    split = (inputs + 1) * widths[0]
    flat = aligned((split + (hidden + 1) * widths[1],))
    return Network(flat, flat[:split].reshape(-1, widths[0]), flat[split:].reshape(-1, widths[1]))


def lesson(rows: Floats, codes: Codes, hidden: int, classes: int, softmax: bool) -> Lesson:
    """Return a training set, whose `rows` end in a column of ones, with room to work on it."""
    batch, widths = min(BATCH, len(rows)), _widths(hidden, classes)
    units, errors, backward = (aligned((n, widths[0])) for n in (batch, batch, classes))
    inputs, outputs = aligned((batch, rows.shape[1])), aligned((batch, widths[1]))
    return Lesson(rows, codes, softmax, inputs, units, errors, outputs, backward)


def train(
    rows: Floats, codes: Codes, classes: int, plan: Plan, rng: np.random.Generator
) -> tuple[Floats, Floats, NDArray[np.float64]]:
    """Return both layers' weights, with the biases as their last rows, and each epoch's loss."""
    features, hidden = rows.shape[1] - 1, plan.hidden
    inputs, mixing = rows, None
    if len(rows) <= min(features // 4, _LARGEST_SPAN):
        inputs, mixing = _span(rows[:, :-1])

    width = inputs.shape[1] - 1
    weights, *room = (network(width, hidden, classes) for _ in range(4))
    # Each unit's sum starts with a spread near one, where the logistic function bends.
    weights.first[:, :hidden] = rng.standard_normal((width + 1, hidden)) / math.sqrt(features)
    weights.second[:hidden, :classes] = rng.standard_normal((hidden, classes)) / math.sqrt(hidden)
    if not plan.softmax:  # each output starts at its share, or the first steps saturate them all
        weights.second[hidden, :classes] = -math.log(max(classes - 1, 1))
        weights.second[hidden] -= weights.second[:hidden].sum(axis=0) / 2
    direction, squares = aligned((2, len(weights.flat)))
    rate = _default_rate(plan, features, classes) if plan.rate is None else plan.rate
    rates = np.array([rate, _output_boost(plan, features)])
    state = solvers.Descent(weights, room[0], room[1], room[2], direction, squares, rates)

    task = lesson(inputs, codes, hidden, classes, plan.softmax)
    losses = _run(task, state, plan, rng)
    if not (np.isfinite(weights.flat).all() and np.isfinite(losses).all()):
        raise ValueError(f"training diverged; set a learning_rate below {rate:g}")

    first = weights.first[:, :hidden]
    if mixing is not None:
        first = np.vstack([rows[:, :-1].T @ (mixing @ first[:-1]), first[-1]])
    return first.copy(), weights.second[:, :classes].copy(), losses


def _span(rows: Floats) -> tuple[Floats, Floats]:
    """Return the rows in an orthonormal basis of their span, `rows.T @ mixing`, and `mixing`.

    A gradient is a mix of the training rows, so weights that start in their span stay there, and
    a few long rows train the same network as their much shorter coordinates.
    """
    gram = (rows @ rows.T).astype(np.float64)
    # The ridge makes room for repeated rows and for rounding in the product.
    ridge = 1e-6 * (gram.trace() + 1)
    lower = np.linalg.cholesky(gram + ridge * np.eye(len(gram)))
    # Adam moves all coordinates equally fast, so a cosine transform spreads the signal over all.
    places = np.arange(len(rows), dtype=np.float32) + 0.5
    turn = np.cos(np.outer(places, places * (np.pi / len(rows)))) * math.sqrt(2 / len(rows))
    mixing = np.linalg.solve(lower.T, turn)
    coordinates = np.column_stack([gram @ mixing, np.ones(len(rows))])
    return np.ascontiguousarray(coordinates, np.float32), mixing.astype(np.float32)


def _default_rate(plan: Plan, features: int, classes: int) -> float:
    if plan.solver == "adam":
        return 0.06 * min(1.0, math.sqrt(16 / features))
    return (0.5 if plan.softmax else classes) * min(1.0, math.sqrt(50 / plan.hidden))


def _output_boost(plan: Plan, features: int) -> float:
    """Return how much longer Adam's steps are in the second layer than in the first.

    A layer's rate should fall with the root of its inputs' number, and logistic units vary far
    less than standardised features. But long steps would saturate logistic outputs.
    """
    if not plan.softmax:
        return 1.0
    return min(3.5 * math.sqrt(max(features, 16) / max(plan.hidden, 50)), 4.0)


def _run(
    task: Lesson, state: solvers.Descent, plan: Plan, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Run the solver, a bounded amount of work a call, and return each epoch's loss."""
    count, solver = len(task.rows), plan.solver
    batches = max(math.ceil(count / _BATCH), min(count // _SMALLEST_BATCH, 16))
    usual = SOLVERS[solver] or max(30, math.ceil(500 / batches))
    epochs = plan.epochs or usual * (10 if plan.goal else 1)
    picks, work = np.arange(count), count * len(state.direction)
    pieces = min(math.ceil(work / WORK_PER_CALL), batches)  # of an epoch of Adam's
    longest = min(WORK_PER_CALL // work, _SHUFFLED_ROWS // count) + 1
    curve, done = [], 0
    while done < epochs:
        # Calls grow longer, so that few shuffles are drawn in vain before an early stop.
        losses = np.zeros(min(epochs - done, longest, 32 + done))
        if solver == "adam":
            orders = rng.permuted(np.tile(picks, (len(losses), 1)), axis=1)
            ends = [done * batches + len(losses) * batches * i // pieces for i in range(pieces + 1)]
            for first, stop in pairwise(ends):
                schedule = batches, first, stop, epochs * batches
                ran = solvers.adam(task, orders, state, schedule, plan.goal, losses)
        elif solver in ("fletcher-reeves", "polak-ribiere"):
            polak = solver == "polak-ribiere"
            ran = solvers.conjugate(task, picks, state, polak, plan.goal, losses)
        else:
            momentum, adapts = plan.momentum * (solver == "momentum"), solver == "adaptive"
            ran = solvers.descend(task, picks, state, momentum, adapts, plan.goal, losses)
        curve.append(losses[:ran])
        done += ran
        if ran < len(losses) or not losses[-1] > plan.goal:
            break
    return np.concatenate(curve)
