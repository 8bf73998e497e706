"""Compiling ahead of first use, by running each part of the library on inputs of every kind."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastetalon as fe
from fastetalon._index import Index
from fastetalon._spaces import check_metric
from fastetalon.classifiers._training import SOLVERS

_PIXEL_DTYPES = (np.uint8, np.float32, np.float64)
_ID_DTYPES = (np.uint8, np.uint16, np.int32, np.int64)
_TABLE_DTYPES = (np.float32, np.float64, np.uint8, np.bool_)
# The tables' shapes and k choose among the distance kernels.
_COLUMNS = (4, 64, 300)
_ROWS = ((1, 300), (512, 2), (500, 5), (512, 9), (9, 500), (512, 17), (17, 500), (1000, 1000))
_NEIGHBORS = (1, 3, 100)


def warmup(*parts: str, metrics: str | Iterable[str] = "euclidean") -> None:
    """Compile kernels now and cache them on disk, so that no later call or process has to.

    Parameters
    ----------
    *parts : {"recognizer", "features", "classifiers", "moments", "distances"}
        What to compile; all of it by default, which takes a minute or two. "recognizer" is the
        default `Recognizer`, with `find`; chosen stages need "features" and "classifiers".
        "moments" includes `measure`, `circular_grid` and `normalize`.
    metrics : str or iterable of str
        The metrics that "classifiers" and "distances" will be used with.
    """
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    for metric in metrics:
        check_metric(metric)
    jobs: dict[str, Callable[[], None]] = {
        "recognizer": _recognizer,
        "features": _features,
        "classifiers": lambda: _classifiers(metrics),
        "moments": _moments,
        "distances": lambda: _distances(metrics),
    }
    for part in parts:
        if not isinstance(part, str) or part not in jobs:
            raise ValueError(f"each part must be one of {', '.join(jobs)}, not {part!r}")
    for part in parts or jobs:
        jobs[part]()


def _recognizer() -> None:
    shapes, names = fe.datasets.aircraft()
    views = fe.datasets.views(shapes, names, 20, noise=0.05)
    model = fe.Recognizer(etalons=2).fit(views[0], views[1])
    model.inspect()
    for dtype in _PIXEL_DTYPES:
        model.distances(shapes.astype(dtype))
    for ids in _ID_DTYPES:
        model.find(labels=(shapes[0] > 0).astype(ids))
    for noise in (0, 30):
        frame = fe.scenes.belt(shapes, names, 2, size=(320, 240), noise=noise)[0]
        model.find(np.dstack([frame] * 3))


def _features() -> None:
    _recognizer()  # every stage begins with its foreground
    shapes, names = fe.datasets.aircraft()
    for stage in (
        *(make() for make in fe.systems.FEATURES.values()),
        fe.PixelFeatures(normalize=False),
        fe.ZernikeFeatures(order=40),
        fe.PseudoZernikeFeatures(order=20),
    ):
        stage.fit(shapes, names).transform(shapes)
    fe.Recognizer(features=fe.PlateFeatures(), turn_step=20).fit(shapes, names)


def _classifiers(metrics: list[str]) -> None:
    _distances(metrics if "euclidean" in metrics else [*metrics, "euclidean"])  # for LVQ
    models: list[Any] = [fe.LVQ(), *(fe.MLP(solver=solver, epochs=1) for solver in SOLVERS)]
    for metric in metrics:
        models += [
            fe.KNearestNeighbors(k=3, metric=metric),
            fe.NearestEtalon(metric=metric),
            fe.SplittingEtalons(metric=metric),
        ]
        if metric not in ("cosine", "hamming"):
            models.append(fe.NearestEtalon(metric=metric, weighted=True))
    for model, dtype, columns in product(models, _TABLE_DTYPES, _COLUMNS):
        X = _table(30, columns, dtype)
        model.fit(X, np.arange(len(X)) % 3)
        for rows in (X, X[:1], X.astype(np.float32), X.astype(np.float64)):
            model.predict(rows)
            model._rank(rows)


def _moments() -> None:
    small = fe.datasets.aircraft()[0][0]
    large = np.ones((2000, 2000), np.uint8)  # cut into bands
    for dtype in _PIXEL_DTYPES:
        image = small.astype(dtype)
        for order in (4, 40):
            fe.reconstruct(fe.zernike_moments(image, order), 9)
            fe.reconstruct(fe.pseudo_zernike_moments(image, order), 9, pseudo=True)
        fe.pseudo_zernike_moments(large.astype(dtype), 20)
        fe.circular_grid(image, 4, 4)
        fe.normalize(image)
        fe.measure(image > 0, image)
        fe.zernike_radial(np.ones(1, dtype), 4)
    for ids in _ID_DTYPES:
        fe.measure(small.astype(ids))


def _distances(metrics: list[str]) -> None:
    for dtype, columns in product(_TABLE_DTYPES, _COLUMNS):
        table = _table(1000, columns, dtype)
        Index(table)
        for metric, (n, m) in product(metrics, _ROWS):
            X, Y = table[:n], table[-m:]
            fe.pairwise_distances(X, Y, metric=metric)
            fe.in_spheres(X, Y, 1, metric=metric)
            for k in _NEIGHBORS:
                fe.nearest(X, Y, k=min(k, m), metric=metric)


def _table(rows: int, columns: int, dtype: type) -> NDArray[Any]:
    table = np.random.default_rng(0).integers(0, 2 if dtype is np.bool_ else 256, (rows, columns))
    table[:, 0] = 1  # so that every row has a direction
    return table.astype(dtype)
