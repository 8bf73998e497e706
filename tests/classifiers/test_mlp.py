import numpy as np
import pytest
from sklearn.datasets import load_wine

import fastetalon as fe
from fastetalon import reference
from fastetalon._kernels.network import DEPTH, backpropagate
from fastetalon.classifiers import _training
from fastetalon.classifiers.mlp import LOSSES

WINE = load_wine(return_X_y=True)


def layers(model):
    pairs = zip(model.coefs_, model.intercepts_, strict=True)
    return [np.vstack(pair).astype(float) for pair in pairs]


def standardized(model, X):
    return (X - model.mean_) / model.scale_


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("count", "width", "hidden", "classes"), [(1, 1, 1, 2), (7, 47, 5, 5), (200, 19, 80, 35)]
)
def test_the_gradient_is_the_numerical_one(loss, count, width, hidden, classes):
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(count, width)), rng.integers(0, classes, count)
    given = [rng.normal(0, 0.3, shape) for shape in ((width + 1, hidden), (hidden + 1, classes))]
    weights, gradient = (_training.network(width, hidden, classes) for _ in range(2))
    weights.first[:, :hidden], weights.second[:, :classes] = given
    rows = np.column_stack([X, np.ones(count)]).astype(np.float32)
    lesson = _training.lesson(rows, codes, hidden, classes, loss != "mse")
    value = backpropagate(lesson, np.arange(count), weights, gradient)

    expected, twins = reference.mlp_gradient(X, codes, given, loss)
    assert value == pytest.approx(expected, rel=1e-5)
    for layer, ours, twin in zip(given, gradient[1:], twins, strict=True):
        np.testing.assert_allclose(ours[:, : layer.shape[1]], twin, atol=1e-5 * abs(twin).max())
        assert not ours[:, layer.shape[1] :].any()
        for at in zip(*(rng.integers(0, size, 10) for size in layer.shape), strict=True):
            sides = []
            for nudge in (1e-5, -2e-5):
                layer[at] += nudge
                sides.append(reference.mlp_gradient(X, codes, given, loss)[0])
            layer[at] += 1e-5
            assert ours[at] == pytest.approx((sides[0] - sides[1]) / 2e-5, rel=1e-3, abs=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("solver", "rate"), [("backprop", 1), ("momentum", 0.3), ("adaptive", 60)])
@pytest.mark.parametrize("width", [6, 300], ids=["tall", "wide"])
def test_descent_follows_its_twin(loss, solver, rate, width):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, width)), np.arange(40) % 3
    model = fe.MLP(hidden=4, solver=solver, loss=loss)
    start = layers(model.set_params(epochs=1, learning_rate=1e-30).fit(X, y))
    model.set_params(epochs=12, learning_rate=rate).fit(X, y)
    end, curve = reference.mlp_descent(standardized(model, X), y, start, loss, solver, rate, 12)
    np.testing.assert_allclose(model.loss_curve_, curve, rtol=5e-3, atol=1e-5)
    for ours, twin in zip(layers(model), end, strict=True):
        np.testing.assert_allclose(ours, twin, atol=5e-3 * abs(twin).max())


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("solver", _training.SOLVERS)
def test_each_solver_stops_at_the_goal_on_unscaled_features(solver, loss):
    X, y = WINE
    model = fe.MLP(hidden=5, solver=solver, loss=loss, goal=0.005).fit(X[::2], y[::2])
    assert model.loss_curve_[-1] <= 0.005 < model.loss_curve_[:-1].min()
    assert model.n_iter_ == len(model.loss_curve_)
    assert model.score(X[1::2], y[1::2]) > 0.92


@pytest.mark.parametrize("solver", ["fletcher-reeves", "polak-ribiere"])
def test_conjugate_gradients_always_descend_and_outrun_backpropagation(solver):
    options = {"hidden": 5, "loss": "mse", "goal": 1e-3}
    model = fe.MLP(solver=solver, **options).fit(*WINE)
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert 10 * model.n_iter_ < fe.MLP(solver="backprop", **options).fit(*WINE).n_iter_


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("solver", _training.SOLVERS)
@pytest.mark.parametrize("X", [np.ones((4, 2)), np.ones((4, 40)), [[0, 0], [1, 1], [0, 1], [1, 0]]])
def test_each_solver_survives_hopeless_and_trivial_sets(solver, loss, X):
    for y in ([0, 0, 1, 1], [0, 0, 0, 0]):
        model = fe.MLP(hidden=8, solver=solver, loss=loss).fit(X, y)
        assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_probabilities_are_the_outputs_scaled_to_one(loss):
    X, y = WINE
    model = fe.MLP(loss=loss, epochs=3).fit(X, y)
    outputs = reference.mlp_outputs(standardized(model, X), layers(model), loss)[1]
    shares = model.predict_proba(X)
    np.testing.assert_allclose(shares, outputs / outputs.sum(axis=1, keepdims=True), atol=1e-5)
    best, runner_up, *_ = model._rank(X)
    assert (np.column_stack([best, runner_up]) == np.argsort(-shares)[:, :2]).all()
    np.testing.assert_allclose(model.predict_proba(X * 1e200).sum(axis=1), 1)


@pytest.mark.parametrize("width", [DEPTH - 1, DEPTH, 2 * DEPTH + 5])
def test_long_rows_are_answered_whole(width):
    X, y = np.random.default_rng(0).normal(size=(30, width)), np.arange(30) % 3
    model = fe.MLP(epochs=1).fit(X, y)
    outputs = reference.mlp_outputs(standardized(model, X), layers(model), model.loss)[1]
    np.testing.assert_allclose(model.predict_proba(X), outputs, atol=1e-5)
    X[3, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X)


@pytest.mark.parametrize("solver", ["adam", "momentum", "adaptive", "polak-ribiere"])
def test_the_length_of_a_kernel_call_does_not_matter(solver, monkeypatch):
    expected = fe.MLP(solver=solver, epochs=10).fit(*WINE).loss_curve_
    monkeypatch.setattr(_training, "WORK_PER_CALL", 1)
    curve = fe.MLP(solver=solver, epochs=10).fit(*WINE).loss_curve_
    np.testing.assert_allclose(curve, expected, rtol=1e-3)


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="learning_rate"):
        fe.MLP(solver="momentum", learning_rate=1e39).fit(*WINE)
