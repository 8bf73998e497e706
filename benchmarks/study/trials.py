"""The systems as the thesis builds them, and what is measured on one of them."""

import tempfile
import time
from pathlib import Path

import numpy as np

import fastetalon as fe
from benchmarks.study.data import B0
from fastetalon._kernels.shapes.silhouette import SHAPE
from fastetalon._silhouettes import packed

MOMENTS, PLATES = ("zernike", "pseudo-zernike"), ("plates", "refined-plates")
FIVE = ("pixels", *MOMENTS, *PLATES)
ALL = (*FIVE, "default")
# The views a class that the thesis calls enough, and the hidden neurons.
ENOUGH = {"pixels": B0, **dict.fromkeys(MOMENTS, 4), **dict.fromkeys(PLATES, 8), "default": 1}
HIDDEN = {"pixels": 50, **dict.fromkeys(MOMENTS, 5), **dict.fromkeys(PLATES, 10)}
PLATE_COUNT = 16
GOAL = 1e-3  # the mean squared error at which training stops


class FirstPseudoZernike(fe.PseudoZernikeFeatures):
    """The thesis's 47 pseudo-Zernike magnitudes, of the 53 up to order 9."""

    def _adopt(self, order):
        super()._adopt(order)
        self._kept, self.n_features_out_ = self._kept[:47], 47


def features(name, seed, **options):
    """Return a system's feature stage as in the thesis, but for the `options`."""
    if name in PLATES:
        options = {"plates": PLATE_COUNT, "random_state": seed} | options
    if name == "pseudo-zernike" and not options:
        return FirstPseudoZernike()
    return fe.systems.FEATURES[name](**options)


def network(name, seed, **options):
    """Return a system's perceptron as in the thesis, but for the `options`."""
    usual = {"hidden": HIDDEN[name], "solver": "fletcher-reeves", "loss": "mse", "goal": GOAL}
    return fe.MLP(**usual | options, random_state=seed)


def system(name, seed, classifier=None, **options):
    """Return a system as in the thesis, but for the `classifier` and the features' `options`."""
    if name == "default":
        return fe.Recognizer(foreground="bright")
    stage, classifier = features(name, seed, **options), classifier or network(name, seed)
    return fe.Recognizer(features=stage, classifier=classifier, foreground="bright")


def seconds(call, *arguments, repeats=3):
    """Return the least CPU time that a call takes."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def accuracies(model, training, data, *, raw=False):
    """Fit, and return the percentages on T1, on T2 and at each ratio; with `raw`, uncleaned too."""
    model.fit(*training)
    found = {"T1": 100 * model.score(*data.clean)}
    for prefix, score in {"": _score, **({"raw ": _raw_score} if raw else {})}.items():
        by_ratio = {f"{prefix}{q} dB": 100 * score(model, data, q) for q in data.noisy}
        found |= by_ratio | {f"{prefix}T2": np.mean(list(by_ratio.values()))}
    return found


def costs(model, training, data):
    """Return the milliseconds to fit, and the microseconds to recognise an image of a stack."""
    images = data.clean.images
    return {
        "fit": 1e3 * seconds(model.fit, *training),
        "predict": 1e6 * seconds(model.predict, images, repeats=5) / len(images),
    }


def file_size(model):
    """Return the kilobytes that a fitted model takes on disk."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.npz"))
        return path.stat().st_size / 1e3


def _score(model, data, ratio):
    """Score on noisy images; one that cleaning leaves blank counts as wrong."""
    (images, labels), survives = data.noisy[ratio], data.survives[ratio]
    return np.sum(model.predict(images[survives]) == labels[survives]) / len(labels)


def _raw_score(model, data, ratio):
    """Score with the foreground stage left out, so that every inverted pixel counts as shape."""
    images, labels = data.noisy[ratio]
    shapes = np.zeros(len(images), SHAPE)
    shapes["height"], shapes["width"], shapes["radius"] = *images.shape[1:], 1
    codes = model._fitted().judge.nearest(packed([images.ravel()], shapes))
    return np.mean(model.classes_[codes] == labels)
