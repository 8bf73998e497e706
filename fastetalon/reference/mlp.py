"""A perceptron with one hidden layer. A layer is a matrix whose last row holds the biases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _with_ones(X: Array) -> Array:
    return np.column_stack([X, np.ones(len(X))])


def _logistic(sums: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-sums)))


def mlp_outputs(X: Array, layers: list[Array], loss: str) -> tuple[Array, Array]:
    """Return the outputs of the hidden units and of the output units."""
    hidden = _logistic(_with_ones(X) @ layers[0])
    sums = _with_ones(hidden) @ layers[1]
    if loss == "mse":
        return hidden, _logistic(sums)
    return hidden, np.exp(sums) / np.exp(sums).sum(axis=1, keepdims=True)


def mlp_gradient(
    X: Array, codes: Array, layers: list[Array], loss: str
) -> tuple[float, list[Array]]:
    """Return the mean loss, "mse" or "cross-entropy", and its gradient for each layer."""
    hidden, outputs = mlp_outputs(X, layers, loss)
    misses = outputs - np.eye(outputs.shape[1])[codes]
    if loss == "mse":
        value, errors = np.mean(misses**2), 2 * misses * outputs * (1 - outputs) / misses.size
    else:
        value, errors = -np.mean(np.log(outputs[np.arange(len(X)), codes])), misses / len(X)
    hidden_errors = errors @ layers[1][:-1].T * hidden * (1 - hidden)
    return float(value), [_with_ones(X).T @ hidden_errors, _with_ones(hidden).T @ errors]


def mlp_descent(
    X: Array, codes: Array, layers: list[Array], loss: str, solver: str, rate: float, epochs: int
) -> tuple[list[Array], list[float]]:
    """Train by "backprop", "momentum" or "adaptive"; return the layers and each epoch's loss."""
    value, gradient = mlp_gradient(X, codes, layers, loss)
    momentum, curve = 0.9 * (solver == "momentum"), []
    steps = [np.zeros_like(layer) for layer in layers]
    for _ in range(epochs):
        steps = [momentum * steps[i] - rate * gradient[i] for i in (0, 1)]
        trial = [layers[i] + steps[i] for i in (0, 1)]
        tried, slope = mlp_gradient(X, codes, trial, loss)
        if solver == "adaptive" and tried > 1.04 * value:
            rate *= 0.7
        else:
            rate *= 1.05 if solver == "adaptive" and tried < value else 1
            layers, value, gradient = trial, tried, slope
        curve.append(value)
    return layers, curve
