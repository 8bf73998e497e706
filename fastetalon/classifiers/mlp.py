"""A multilayer perceptron with one hidden layer."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels import network as kernels
from fastetalon._kernels.network import LANES
from fastetalon._options import choice, generator, real, whole_number
from fastetalon._runtime.arrays import padded
from fastetalon._runtime.threads import run_blocks
from fastetalon._state import State
from fastetalon._tables import check_finite
from fastetalon.classifiers import _training
from fastetalon.classifiers._base import Classifier, Codes, Learnt, Ranking, Table, floats
from fastetalon.classifiers._groups import means_and_spreads

LOSSES = ("cross-entropy", "mse")
_BATCH = 24


class MLP(Classifier):
    """A network with one hidden layer of logistic units. It standardises its inputs itself.

    Parameters
    ----------
    hidden : int
        The number of hidden units.
    solver : {"adam", "backprop", "momentum", "adaptive", "fletcher-reeves", "polak-ribiere"}
        "adam" steps on small batches. The others take one step an epoch, on all the rows: plain
        backpropagation, the same with momentum or with an adaptive step, and conjugate gradients.
    loss : {"cross-entropy", "mse"}
        The cross-entropy of softmax outputs, or the mean squared error of logistic outputs
        against targets of 0 and 1.
    epochs : int, optional
        The most epochs to run. The default suits the solver, and is ten times more with a `goal`.
    goal : float
        Training stops once an epoch's loss is this low.
    learning_rate : float, optional
        The default suits the solver, the loss and the network's size. For conjugate gradients it
        only sets the first trial step.
    momentum : float
        The share of the last step that the "momentum" solver adds to the next.
    random_state : int, Generator or None
        Draws the first weights and Adam's batches.

    Attributes
    ----------
    classes_ : ndarray, shape (classes,)
    coefs_, intercepts_ : list of ndarray
        The weights, (d, hidden) and (hidden, classes), and the biases of the two layers. They act
        on ``(X - mean_) / scale_``.
    mean_, scale_ : ndarray, shape (d,)
        The scale of a constant feature is infinite: it is ignored.
    loss_curve_ : ndarray, shape (n_iter_,)
        The loss after each epoch; for Adam, its mean during the epoch.
    n_iter_ : int
        The epochs run.
    """

    def __init__(
        self,
        *,
        hidden: int = 50,
        solver: str = "adam",
        loss: str = "cross-entropy",
        epochs: int | None = None,
        goal: float = 0.0,
        learning_rate: float | None = None,
        momentum: float = 0.9,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.hidden = hidden
        self.solver = solver
        self.loss = loss
        self.epochs = epochs
        self.goal = goal
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the outputs for the rows `X` (n, d), scaled to sum to one, shape (n, classes)."""
        rows = self._rows(X)
        sums = np.empty((len(rows), len(self.classes_)))
        self._respond(rows, sums)
        if self._learnt["loss"] == "mse":
            sums = -np.logaddexp(0, -sums)
        sums -= sums.max(axis=1, keepdims=True)
        shares = np.exp(sums, out=sums)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def _learn(self, X: Table, codes: Codes, classes: int) -> Learnt:
        rate = self.learning_rate
        plan = _training.Plan(
            hidden=whole_number(self.hidden, "hidden"),
            solver=choice(self.solver, "solver", _training.SOLVERS),
            softmax=choice(self.loss, "loss", LOSSES) == "cross-entropy",
            epochs=None if self.epochs is None else whole_number(self.epochs, "epochs"),
            goal=real(self.goal, "goal"),
            rate=None if rate is None else real(rate, "learning_rate", positive=True),
            momentum=real(self.momentum, "momentum", below=1),
        )
        rng = generator(self.random_state)
        X = floats(X)
        (mean,), (scale,) = means_and_spreads(X, np.zeros(len(X), np.intp), 1)
        scale[scale == 0] = np.inf
        rows = np.empty((len(X), X.shape[1] + 1), np.float32)
        kernels.standardize(X, _scaling(mean, scale), rows)
        first, second, losses = _training.train(rows, codes, classes, plan, rng)
        layers = {"first": first, "second": second}
        return {"mean": mean, "scale": scale, **layers, "loss": self.loss, "losses": losses}

    def _read(self, state: State) -> Learnt:
        first = state.array("first", np.float32, (state.sizes["d"] + 1, "hidden"))
        return {
            "mean": state.array("mean", np.float64, ("d",)),
            "scale": state.array("scale", np.float64, ("d",), low=1e-300, finite=False),
            "first": first,
            "second": state.array("second", np.float32, (first.shape[1] + 1, "classes")),
            "loss": choice(state.value("loss", str), "loss", LOSSES),
            "losses": state.array("losses", np.float64, ("epochs",)),
        }

    def _adopt(self, learnt: Learnt) -> None:
        first, second = learnt["first"], learnt["second"]
        self.mean_, self.scale_ = learnt["mean"], learnt["scale"]
        self.coefs_, self.intercepts_ = [first[:-1], second[:-1]], [first[-1], second[-1]]
        self.loss_curve_, self.n_iter_ = learnt["losses"], len(learnt["losses"])
        weights = _training.network(len(first) - 1, first.shape[1], second.shape[1])
        weights.first[:, : first.shape[1]], weights.second[:, : second.shape[1]] = first, second
        self._layers = _scaling(self.mean_, self.scale_), weights.first, weights.second
        units = weights.first.shape[1] + weights.second.shape[1]
        self._room = min(len(first), kernels.DEPTH) + units + LANES
        self._row_ns = 20 + weights.flat.size / 80
        self._no_sums = np.empty((0, second.shape[1]))

    def _best(self, X: Table) -> Codes:
        return self._respond(X, self._no_sums)[:, 0]

    def _ranking(self, X: Table) -> Ranking:
        ranks = self._respond(X, self._no_sums)
        return Ranking(ranks[:, 0], ranks[:, 1], None, None)

    def _respond(self, X: Table, sums: NDArray[np.float64]) -> Codes:
        """Return each row's two best classes, and fill `sums`, unless it has no rows."""
        ranks = np.empty((len(X), 2), np.intp)
        if len(X) <= _BATCH:
            finite = [self._answer(X, ranks, sums)]
        else:
            finite = []
            run_blocks(
                lambda i, j: finite.append(self._answer(X[i:j], ranks[i:j], sums[i:j])),
                len(X),
                self._row_ns,
                multiple=_BATCH,
            )
        if not all(finite):
            check_finite(X, "X")
        return ranks

    def _answer(self, X: Table, ranks: Codes, sums: NDArray[np.float64]) -> bool:
        room = np.empty((min(len(X), _BATCH) or 1, self._room), np.float32)
        return kernels.respond(floats(X), *self._layers, room, ranks, sums)


def _scaling(mean: NDArray[np.float64], scale: NDArray[np.float64]) -> NDArray[np.float64]:
    return padded(np.array([mean, 1 / scale]), LANES, np.float64)
