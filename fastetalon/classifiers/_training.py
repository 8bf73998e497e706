"""Train a perceptron with one hidden layer on standardised rows."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels import solvers
from fastetalon._kernels.network import BATCH, LANES, Floats, Lesson, Network
from fastetalon.classifiers._base import WORK_PER_CALL, Codes, aligned

SOLVERS = ("adam", "backprop", "momentum", "adaptive", "fletcher-reeves", "polak-ribiere")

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


def network(inputs: int, hidden: int, classes: int) -> Network:
    """Return a network of zeros."""
    widths = [units + -units % LANES for units in (hidden + 1, classes)]
    split = (inputs + 1) * widths[0]
    flat = aligned(1, split + (hidden + 1) * widths[1])[0]
    return Network(flat, flat[:split].reshape(-1, widths[0]), flat[split:].reshape(-1, widths[1]))


def lesson(rows: Floats, codes: Codes, hidden: int, classes: int, softmax: bool) -> Lesson:
    """Return a training set, whose `rows` end in a column of ones, with room to work on it."""
    batch = min(BATCH, len(rows))
    units, errors, backward = (aligned(n, hidden + 1, LANES) for n in (batch, batch, classes))
    inputs, outputs = aligned(batch, rows.shape[1]), aligned(batch, classes, LANES)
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
    moments = aligned(2, len(weights.flat))
    rate = _default_rate(plan, features, classes) if plan.rate is None else plan.rate
    state = solvers.Descent(weights, room[0], room[1], room[2], *moments, np.array([rate]))

    task = lesson(inputs, codes, hidden, classes, plan.softmax)
    epochs = _adam(task, state, plan, rng) if plan.solver == "adam" else _whole(task, state, plan)
    losses = np.concatenate(list(epochs))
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
    mixing = np.linalg.inv(lower).T
    coordinates = np.column_stack([lower - ridge * mixing, np.ones(len(rows))])  # gram @ mixing
    return np.ascontiguousarray(coordinates, np.float32), mixing.astype(np.float32)


def _default_rate(plan: Plan, features: int, classes: int) -> float:
    if plan.solver == "adam":
        return 0.06 * min(1.0, math.sqrt(16 / features))
    return (0.5 if plan.softmax else classes) * min(1.0, math.sqrt(50 / plan.hidden))


def _adam(
    task: Lesson, state: solvers.Descent, plan: Plan, rng: np.random.Generator
) -> Iterator[NDArray[np.float64]]:
    """Yield the losses of Adam's epochs."""
    count = len(task.rows)
    batches = math.ceil(count / 48)
    batch = math.ceil(count / batches)
    epochs = plan.epochs or max(30, math.ceil(500 / batches)) * (10 if plan.goal else 1)
    steps = epochs * batches
    decay = min(0.02, 60 / steps)  # a long run shrinks the weights no more than a short one
    chunk = batch * max(1, WORK_PER_CALL // (batch * len(state.direction)))
    for epoch in range(epochs):
        order, loss = rng.permutation(count), 0.0
        for start in range(0, count, chunk):
            step, picks = epoch * batches + start // batch, order[start : start + chunk]
            loss += solvers.adam(task, picks, state, batch, step, steps, decay)
        yield np.array([loss / count])
        if loss / count <= plan.goal:
            return


def _whole(task: Lesson, state: solvers.Descent, plan: Plan) -> Iterator[NDArray[np.float64]]:
    """Yield the losses of a solver that takes one step an epoch, on all the rows."""
    picks = np.arange(len(task.rows))
    solve: Callable[..., int]
    if plan.solver in ("fletcher-reeves", "polak-ribiere"):
        solve, options, epochs = solvers.conjugate, (plan.solver == "polak-ribiere",), 300
    else:
        momentum = plan.momentum if plan.solver == "momentum" else 0.0
        solve, options, epochs = solvers.descend, (momentum, plan.solver == "adaptive"), 2000
    left = plan.epochs or epochs * (10 if plan.goal else 1)
    chunk = max(4, min(WORK_PER_CALL // (len(picks) * len(state.direction)), 4096))
    while left:
        losses = np.empty(min(chunk, left))
        ran = solve(task, picks, state, *options, plan.goal, losses)
        yield losses[:ran]
        left = left - ran if ran == len(losses) and losses[-1] > plan.goal else 0
