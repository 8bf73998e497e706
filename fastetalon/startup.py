"""Compiling ahead of first use, by running each part of the library on small inputs."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

import fastetalon as fe

_PIXEL_DTYPES = (np.uint8, np.float32, np.float64)
_TABLE_DTYPES = (np.float32, np.float64, np.uint8, np.bool_)


def warmup(*parts: str, metrics: str | Iterable[str] = "euclidean") -> None:
    """Compile kernels now and cache them on disk, so that no later call or process has to.

    Parameters
    ----------
    *parts : {"recognizer", "features", "classifiers", "moments", "distances"}
        What to compile; all of it by default.
    metrics : str or iterable of str
        The metrics that "classifiers" and "distances" will be used with.
    """
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    for part in parts:
        if part not in PARTS:
            raise ValueError(f"each part must be one of {', '.join(PARTS)}, not {part!r}")
    for part in parts or PARTS:
        PARTS[part](metrics)


def _recognizer(_: list[str]) -> None:
    shapes, names = fe.datasets.aircraft()
    model = fe.Recognizer().fit(shapes, names)
    model.distances(shapes)
    for dtype in _PIXEL_DTYPES:
        model.recognize(shapes[0].astype(dtype))
    frame = fe.scenes.belt(shapes, names, 2, size=(320, 240))[0]
    model.find(np.dstack([frame] * 3))


def _features(_: list[str]) -> None:
    shapes, names = fe.datasets.aircraft()
    stages = fe.EdgeFeatures, fe.ZernikeFeatures, fe.PseudoZernikeFeatures, fe.PixelFeatures
    for stage in (*stages, fe.PlateFeatures):
        stage().fit(shapes, names).transform(shapes)


def _classifiers(metrics: list[str]) -> None:
    X, y = np.random.default_rng(0).random((30, 4)), np.arange(30) % 3
    models = [fe.LVQ(prototypes_per_class=1), fe.MLP(hidden=2)]
    for kind, metric in product(
        (fe.NearestEtalon, fe.SplittingEtalons, fe.KNearestNeighbors), metrics
    ):
        models.append(kind(metric=metric))
    for model, dtype in product(models, (np.float32, np.float64)):
        model.fit(X.astype(dtype), y).predict(X.astype(dtype))


def _moments(_: list[str]) -> None:
    shapes = fe.datasets.aircraft()[0]
    functions = fe.zernike_moments, fe.pseudo_zernike_moments, fe.normalize
    for function, dtype in product(functions, _PIXEL_DTYPES):
        function(shapes.astype(dtype))


def _distances(metrics: list[str]) -> None:
    for metric, dtype in product(metrics, _TABLE_DTYPES):
        X = np.ones((4, 4)).astype(dtype)
        fe.pairwise_distances(X, metric=metric)
        fe.nearest(X, X, metric=metric)
        fe.in_spheres(X, X, 1, metric=metric)


PARTS: dict[str, Callable[[list[str]], None]] = {
    "recognizer": _recognizer,
    "features": _features,
    "classifiers": _classifiers,
    "moments": _moments,
    "distances": _distances,
}
