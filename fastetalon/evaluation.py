"""How well and how fast a recogniser does on labelled images."""

import time
import timeit
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon import _foreground, _silhouettes
from fastetalon._chunks import CHUNK_SHAPES
from fastetalon._estimator import clone
from fastetalon._labels import encode_labels
from fastetalon._options import generator, whole_number
from fastetalon._silhouettes import Silhouettes
from fastetalon.features.edges import describe
from fastetalon.images import ImageBatch, Images
from fastetalon.match import Match
from fastetalon.recognizer import Recognizer
from fastetalon.recognizer.stages import Stages

__all__ = ["ClassReport", "Evaluation", "StageTimes", "cross_validate", "evaluate", "time_stages"]

_TIMED_IMAGES, _TIMED_SECONDS = 64, 0.1  # the sample ends at either


class ClassReport(NamedTuple):
    """How the images of one class fared.

    Attributes
    ----------
    label : label
    images, right : int
        How many were tested, and for how many of them this class was the nearest.
    unknown : int
        How many were refused as unknown shapes, whichever class was the nearest.
    mistaken_for : dict
        How many went to each other class, the commonest first.
    """

    label: Any
    images: int
    right: int
    unknown: int
    mistaken_for: dict[Any, int]


class Evaluation:
    """The true classes of some images beside a recogniser's answers.

    Parameters
    ----------
    labels : sequence
    matches : sequence of Match
        One a label.

    Attributes
    ----------
    classes : ndarray, shape (classes,)
        Every class that is a label or an answer, sorted.
    truth, predicted : ndarray, shape (n,)
        Each image's label and its nearest class.
    unknown : ndarray of bool, shape (n,)
        Whether it was refused as an unknown shape.
    accuracy : float
        The share whose nearest class is right, as `Recognizer.score` gives it.
    """

    def __init__(self, labels: object, matches: Sequence[Match]) -> None:
        if not matches:
            raise ValueError("there is no image to evaluate on")
        classes, codes = encode_labels(labels, len(matches))
        self.classes, codes = encode_labels(classes[codes].tolist() + [m.nearest for m in matches])
        self._codes = codes.reshape(2, -1)
        self.truth, self.predicted = self.classes[self._codes]
        self.unknown = np.array([match.label is None for match in matches])
        self.accuracy = float(np.mean(self._codes[0] == self._codes[1]))

    def confusion(self) -> NDArray[np.int64]:
        """Count the images of each class (rows) by their nearest class (columns)."""
        matrix = np.zeros((len(self.classes),) * 2, np.int64)
        np.add.at(matrix, tuple(self._codes), 1)
        return matrix

    def by_class(self) -> list[ClassReport]:
        """Report on each class that was tested."""
        names = self.classes.tolist()
        answers: dict[int, Counter[Any]] = {}
        for code, answer in self._codes.T.tolist():
            answers.setdefault(code, Counter())[names[answer]] += 1
        refused = np.bincount(self._codes[0, self.unknown], minlength=len(names)).tolist()
        reports = []
        for code, counts in sorted(answers.items()):
            images, right = counts.total(), counts.pop(names[code], 0)
            others = dict(counts.most_common())
            reports.append(ClassReport(names[code], images, right, refused[code], others))
        return reports


class StageTimes(NamedTuple):
    """The seconds that an image spends in each stage of `Recognizer.predict`, on average."""

    reading: float
    foreground: float
    features: float
    classifier: float


def evaluate(model: Recognizer, images: Images, labels: object) -> Evaluation:
    """Test a fitted model on labelled images, which are decoded a few at a time."""
    return Evaluation(labels, model.recognize_each(images))


def cross_validate(
    model: Recognizer,
    images: Images,
    labels: object,
    *,
    folds: int = 5,
    random_state: int | np.random.Generator | None = 0,
) -> Evaluation:
    """Test each image on a copy of `model` that was fitted without it.

    Parameters
    ----------
    model : Recognizer
        Only its options are used.
    images : images
    labels : sequence
        The only image of a class is always taught and never tested.
    folds : int
        Into how many parts the images are dealt, each class evenly.
    random_state : int, Generator or None

    Returns
    -------
    Evaluation
        Of the tested images, in their given order.
    """
    batch = ImageBatch(images)
    classes, codes = encode_labels(labels, len(batch))
    fold_of = deal(codes, folds, random_state)
    shapes = _foreground.all_silhouettes(batch, model._polarity())
    matches: dict[int, Match] = {}
    for _, answers in tested_folds(model, shapes, classes[codes], fold_of):
        matches |= answers
    return Evaluation(classes[codes[fold_of >= 0]], [matches[i] for i in sorted(matches)])


def deal(
    codes: NDArray[np.int64], folds: int, random_state: int | np.random.Generator | None = 0
) -> NDArray[np.int64]:
    """Return each example's fold, or -1 for the only example of a class."""
    folds = whole_number(folds, "folds", 2, 2**31)
    shuffled = generator(random_state).permutation(len(codes))
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    order = order[np.bincount(codes)[codes[order]] > 1]
    if not len(order):
        raise ValueError(
            "cross-validation needs a class with two images or more; add some, or test on others"
        )
    fold_of = np.full(len(codes), -1)
    fold_of[order] = np.arange(len(order)) % folds
    return fold_of


def tested_folds(
    model: Recognizer, shapes: Silhouettes, labels: NDArray[Any], fold_of: NDArray[np.int64]
) -> Iterator[tuple[Recognizer, dict[int, Match]]]:
    """Yield for each fold the model that was fitted on the rest, and its answers by index."""
    for fold in range(fold_of.max() + 1):
        held = fold_of == fold
        fitted = clone(model)._teach(shapes.take(~held), *encode_labels(labels[~held]))
        answers = fitted._fitted().all_matches(shapes.take(held), fitted._tolerance())
        yield fitted, dict(zip(np.flatnonzero(held).tolist(), answers, strict=True))


def time_stages(model: Recognizer, images: Images) -> StageTimes:
    """Time a fitted model's stages on a sample of up to 64 images, leaving out any compilation."""
    batch, polarity = ImageBatch(images), model._polarity()
    if not len(batch):
        raise ValueError("images is empty, so there is nothing to time")
    sample: Iterable[int] = np.random.default_rng(0).permutation(len(batch))[:_TIMED_IMAGES]
    parts, reading, foreground = [], 0.0, 0.0
    for index in sample:
        parts.append(_foreground.silhouette(batch[index], polarity))  # and loads its kernels
        start = time.perf_counter()
        pixels = batch[index]
        middle = time.perf_counter()
        _foreground.silhouette(pixels, polarity)
        reading, foreground = reading + middle - start, foreground + time.perf_counter() - middle
        if reading + foreground > _TIMED_SECONDS:
            break
    shapes = _silhouettes.join(parts).take(np.arange(CHUNK_SHAPES) % len(parts))
    to_features, classify = _halves(model)
    described = to_features(shapes)
    features, classifier = _shortest(to_features, shapes), _shortest(classify, described)
    return StageTimes(
        reading / len(parts),
        foreground / len(parts),
        features / CHUNK_SHAPES,
        classifier / CHUNK_SHAPES,
    )


def _halves(model: Recognizer) -> tuple[Callable[[Silhouettes], Any], Callable[[Any], object]]:
    """Return the step from silhouettes to features, and that from features to classes."""
    judge: Any = model._fitted().judge
    if isinstance(judge, Stages):
        return judge.features._vectors, judge.classifier.predict
    return describe, partial(judge.gallery.search, with_rival=False)


def _shortest(stage: Callable[[Any], object], given: object) -> float:
    return min(timeit.repeat(partial(stage, given), number=1, repeat=9))
