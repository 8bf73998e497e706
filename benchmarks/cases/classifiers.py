"""The classifiers: one row, a batch and a fit, against their scikit-learn counterparts."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import fastetalon as fe
from benchmarks.cases import Call, Case, Contest, Rival, sized
from benchmarks.data import table

Data = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def clusters(rows: int, width: int, classes: int, queries: int = 1000, modes: int = 3) -> Data:
    """Return training rows, their classes, queries and theirs, with `modes` clusters a class."""
    rng = np.random.default_rng(0)
    latent = min(width, 10)
    picks = np.arange(rows + queries) % (modes * classes)
    points = 2 * rng.normal(size=(modes * classes, latent))[picks] + rng.normal(
        size=(len(picks), latent)
    )
    X = points @ rng.normal(size=(latent, width)) / latent**0.5
    X += 0.3 * rng.standard_normal(X.shape, np.float32)
    return X[:rows], picks[:rows] % classes, X[rows:], picks[rows:] % classes


def _sklearn(path: str, **options: Any) -> Callable[[], Any]:
    module, name = path.split(".")
    return lambda: getattr(import_module(f"sklearn.{module}"), name)(**options)


def _quietly(call: Call) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # stopping a solver early is the point
        return call()


CENTROID = _sklearn("neighbors.NearestCentroid")
BAYES = _sklearn("naive_bayes.GaussianNB")
ONE_NEIGHBOR = _sklearn("neighbors.KNeighborsClassifier", n_neighbors=1)
FIVE_NEIGHBORS = _sklearn("neighbors.KNeighborsClassifier", n_neighbors=5)
NETWORK = _sklearn("neural_network.MLPClassifier", hidden_layer_sizes=(50,), random_state=0)

# Ours and the peer. One without a counterpart meets 1-NN on the training set, which it replaces.
PAIRS: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
    "NearestEtalon": (lambda: fe.NearestEtalon(), CENTROID),
    "NearestEtalon weighted": (lambda: fe.NearestEtalon(weighted=True), BAYES),
    "SplittingEtalons": (lambda: fe.SplittingEtalons(), ONE_NEIGHBOR),
    "KNearestNeighbors": (lambda: fe.KNearestNeighbors(), ONE_NEIGHBOR),
    "KNearestNeighbors k=5": (lambda: fe.KNearestNeighbors(k=5), FIVE_NEIGHBORS),
    "LVQ": (lambda: fe.LVQ(), ONE_NEIGHBOR),
    "MLP": (lambda: fe.MLP(), lambda: NETWORK().set_params(learning_rate_init=0.02, max_iter=30)),
}


def _modes(name: str) -> int:
    return 1 if name.startswith("NearestEtalon") else 3  # one mean cannot stand for three clusters


def _as_accurate(truth: np.ndarray, slack: float) -> Callable[[Any, Any], None]:
    def agrees(ours: np.ndarray, theirs: np.ndarray) -> None:
        assert np.mean(ours == truth) >= np.mean(theirs == truth) - slack

    return agrees


def _fits_as_well(
    X_test: np.ndarray, truth: np.ndarray, slack: float
) -> Callable[[Any, Any], None]:
    return lambda ours, theirs: _as_accurate(truth, slack)(
        ours.predict(X_test), theirs.predict(X_test)
    )


def _predict(name: str, rows: int, width: int, classes: int, queries: int) -> Contest:
    X, y, X_test, truth = clusters(rows, width, classes, queries, _modes(name))
    ours, peer = PAIRS[name]

    def prepare() -> Call:
        return partial(_quietly(lambda: peer().fit(X, y)).predict, X_test)

    rival = Rival(prepare, _as_accurate(truth, 0.06))
    return Contest(partial(ours().fit(X, y).predict, X_test), peers={"scikit-learn": rival})


def _fit(name: str, rows: int, width: int, classes: int) -> Contest:
    X, y, X_test, truth = clusters(rows, width, classes, 1000, _modes(name))
    ours, peer = PAIRS[name]
    rival = Rival(lambda: partial(peer().fit, X, y), _fits_as_well(X_test, truth, 0.06))
    return Contest(partial(ours().fit, X, y), peers={"scikit-learn": rival})


def _fit_network(rows: int, width: int, classes: int, hidden: int) -> Contest:
    return _race_network(clusters(rows, width, classes), hidden)


def _race_network(data: Data, hidden: int) -> Contest:
    """Race to one test accuracy: within a point of what our defaults reach.

    Each side gets the fewest epochs, of a doubling series, with which it gets there.
    """
    X, y, X_test, truth = data
    X, X_test = (((Z - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32) for Z in (X, X_test))
    goal = fe.MLP(hidden=hidden).fit(X, y).score(X_test, truth) - 0.01

    def soonest(model: Any, option: str, most: int) -> Call:
        def fit() -> Any:
            return _quietly(lambda: model.fit(X, y))

        for power in range(most.bit_length()):
            model.set_params(**{option: 2**power})
            if fit().score(X_test, truth) >= goal:
                break
        return fit

    def peer(**options: Any) -> Rival:
        def prepare() -> Call:
            model = NETWORK().set_params(hidden_layer_sizes=(hidden,), **options)
            return soonest(model, "max_iter", 128)

        return Rival(prepare, _fits_as_well(X_test, truth, 0.03))

    peers = {
        "scikit-learn adam": peer(learning_rate_init=0.02),
        "scikit-learn sgd": peer(solver="sgd", learning_rate_init=0.1),
        "scikit-learn lbfgs": peer(solver="lbfgs"),
    }
    return Contest(soonest(fe.MLP(hidden=hidden), "epochs", 1024), peers=peers)


def _fit_lvq(rows: int, width: int, classes: int, epochs: int) -> Contest:
    return _race_lvq(clusters(rows, width, classes), epochs)


def _race_lvq(data: Data, epochs: int) -> Contest:
    X, y, X_test, truth = data
    twin = Rival(
        lambda: partial(fe.reference.LVQ(epochs=epochs).fit, X, y),
        _fits_as_well(X_test, truth, 0.03),
    )
    return Contest(partial(fe.LVQ(epochs=epochs).fit, X, y), twin)


def _fit_splitting(rows: int, width: int, classes: int) -> Contest:
    return Contest(partial(fe.SplittingEtalons().fit, *clusters(rows, width, classes)[:2]))


def _fit_random_labels(rows: int) -> Contest:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 16)), rng.integers(0, 3, rows)
    return Contest(partial(fe.SplittingEtalons().fit, X, y))


def cases_on(data: Path) -> list[Case]:
    """Return the two slow fits on the UCI table pendigits."""

    def pendigits() -> Data:
        return table(data / "tables", "pendigits")

    cases = [
        Case("MLP.fit", "pendigits", "medium", lambda: _race_network(pendigits(), 50), 2, 5),
        Case("LVQ.fit", "pendigits", "medium", lambda: _race_lvq(pendigits(), 10), 30, 100),
    ]
    return cases if (data / "tables").is_dir() else []


_TABLE = "{} x {}, {} classes"
# Training rows x features x classes, then the queries, the hidden units or the epochs.
_ONE_ROW = {"small": [(185, 47, 5, 1)], "medium": [(2000, 47, 20, 1)]}
_BATCHES = {
    "small": [(185, 47, 5, 1000)],
    "medium": [(2000, 16, 10, 20_000), (185, 4225, 5, 500)],
    "large": [(2000, 47, 20, 100_000)],
}
_TABLES = {
    "small": [(185, 47, 5)],
    "medium": [(7500, 16, 10), (185, 4225, 5)],
    "large": [(100_000, 47, 20)],
}
_NETWORKS = {
    "small": [(185, 47, 5, 5)],
    "medium": [(7500, 16, 10, 50), (185, 4225, 5, 50)],
    "large": [(30_000, 64, 26, 50)],
}
_PROTOTYPES = {
    "small": [(185, 47, 5, 10)],
    "medium": [(7500, 16, 10, 10)],
    "large": [(10_000, 64, 26, 2)],
}
_RANDOM = {"small": [(500,)], "medium": [(5000,)], "large": [(50_000,)]}

CASES = [
    *sized("MLP.fit", _TABLE + ", {} hidden", _fit_network, _NETWORKS, 2, 5),
    *sized("LVQ.fit", _TABLE + ", {} epochs", _fit_lvq, _PROTOTYPES, 30, 100),
    *sized("SplittingEtalons.fit", _TABLE, _fit_splitting, _TABLES),
    *sized("SplittingEtalons.fit", "{} x 16, random labels", _fit_random_labels, _RANDOM),
]
for _name in PAIRS:
    _build = partial(_predict, _name)
    CASES += sized(f"{_name}.predict", _TABLE + ", one row", _build, _ONE_ROW, 25, 50)
    CASES += sized(f"{_name}.predict", _TABLE + ", {} rows", _build, _BATCHES, 2)
for _name in ("NearestEtalon", "NearestEtalon weighted", "KNearestNeighbors"):
    CASES += sized(f"{_name}.fit", _TABLE, partial(_fit, _name), _TABLES, 2)
