"""What the lab's windows show. Every sphere and decision comes from `SplittingEtalons`."""

import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._options import choice, real
from fastetalon._spaces import check_metric
from fastetalon.classifiers.splitting import FALLBACKS, Level, SplittingEtalons, Step
from fastetalon.distances import pairwise_distances
from fastetalon.folders import load_folder
from fastetalon.images import PathLike
from fastetalon.lab import pictures
from fastetalon.lab.pictures import Matrix, Picture, Shape
from fastetalon.modelfile import load

_REASONS = {
    "one sphere": "only its sphere holds the image",
    "nearest holder": "several spheres of the last level hold the image, and its etalon is nearest",
    "nearest etalon": "no sphere holds the image, so the nearest etalon of this level decides",
    "level before": "no sphere holds the image, so the nearest etalon of the level before decides",
    "refused": "no sphere holds the image, and the fallback is to refuse",
    "no class left": "no competing class has a sphere on this level, so the level before decides",
}


class Sample(NamedTuple):
    """A training object."""

    picture: Picture
    label: str


class Conditions(NamedTuple):
    """The options of `SplittingEtalons` that the lab offers."""

    metric: str = "euclidean"
    epsilon: float = 0.0
    fallback: str = "nearest"


class Placement(NamedTuple):
    """Where the n objects of a level lie among its m spheres."""

    objects: NDArray[np.intp]  # (n,), indices into the lab's samples
    distances: Matrix  # (n, m)
    held: NDArray[np.bool_]  # (n, m)


class Lab:
    """The training images, and a model whose levels are revealed one at a time.

    A method that raises leaves the lab as it was.

    Attributes
    ----------
    samples : list of Sample
    test_pictures : list of Picture
        Images that the recognition window offers without a file.
    shape : (height, width)
        Of every intensity matrix.
    vectors : ndarray, shape (n, height * width)
        The objects in the table: the samples, or none if it is cleared or a model was opened.
    model : SplittingEtalons or None
    built : int
        How many of the model's levels are revealed.
    """

    samples: list[Sample]
    shape: Shape
    vectors: Matrix
    model: SplittingEtalons | None
    built: int

    def __init__(self, samples: Iterable[Sample] = (), tests: Iterable[Picture] = ()) -> None:
        self.conditions, self.test_pictures = Conditions(), list(tests)
        self._start(list(samples))

    @property
    def classes(self) -> list[str]:
        """The names of the classes."""
        if self.model is not None:
            return [str(label) for label in self.model.classes_]
        return sorted({sample.label for sample in self.samples})

    @property
    def levels(self) -> tuple[Level, ...]:
        """The levels built so far."""
        return () if self.model is None else self.model.levels_[: self.built]

    @property
    def is_trained(self) -> bool:
        """Whether the last level is built."""
        return self.model is not None and self.built == len(self.model.levels_)

    @property
    def is_opened(self) -> bool:
        """Whether the model came from a file, and so without its objects."""
        return self.model is not None and not len(self.vectors)

    def add_files(self, paths: Iterable[PathLike], labels: Iterable[str]) -> list[str]:
        """Add the files that can be read, and return a message for each of the others."""
        added, faults = [], []
        for path, label in zip(paths, labels, strict=True):
            if not label.strip():
                raise ValueError("the class has no name; choose or type one first")
            try:
                picture = pictures.read_picture(path)
            except (OSError, ValueError) as error:
                faults.append(str(error))
            else:
                added.append(Sample(picture, unicodedata.normalize("NFC", label)))
        if added:
            self._start(self.samples + added)
        return faults

    def add_folder(self, folder: PathLike) -> list[str]:
        """Do the same for a folder, laid out as for `load_folder`."""
        return self.add_files(*load_folder(folder))

    def remove(self, indices: Iterable[int]) -> None:
        """Forget the samples at `indices`."""
        gone = set(indices)
        self._start([sample for index, sample in enumerate(self.samples) if index not in gone])

    def clear_table(self) -> None:
        """Empty the table but keep the samples, with which `build_level` starts again."""
        self.model, self.built, self.vectors = None, 0, self.vectors[:0]

    def set_conditions(self, **changes: Any) -> None:
        """Change the metric or epsilon, which discards the spheres, or the fallback."""
        conditions = self.conditions._replace(**changes)
        check_metric(conditions.metric)
        real(conditions.epsilon, "epsilon")
        choice(conditions.fallback, "fallback", FALLBACKS)
        if conditions == self.conditions:
            return
        if self.is_opened:
            raise ValueError("an opened model keeps its conditions; clear the table first")
        if self.model and conditions._replace(fallback=self.model.fallback) == self.conditions:
            self.model = _fit(self.samples, self.vectors, self.shape, conditions)
        else:
            self.model, self.built = None, 0
        self.conditions = conditions

    def build_level(self) -> None:
        """Reveal the next level of spheres, if there is one."""
        if self.model is None:
            if not self.samples:
                raise ValueError("there is nothing to learn from; add images first")
            shape, vectors = _vectorised(self.samples)
            self.model = _fit(self.samples, vectors, shape, self.conditions)
            self.shape, self.vectors = shape, vectors
        self.built = min(self.built + 1, len(self.model.levels_))

    def placement(self, level: int) -> Placement:
        """Return where the objects of a built level, counted from 0, lie."""
        etalons, _, radii = self.levels[level]
        if self.model is None or self.is_opened:
            objects, distances = np.arange(0), np.empty((0, len(radii)))
        else:
            objects = self.model.level_objects(self.vectors)[level]
            distances = pairwise_distances(self.vectors[objects], etalons, metric=self.model.metric)
        return Placement(objects, distances, distances <= radii)

    def save_model(self, path: PathLike) -> None:
        """Write the model, for `open_model` and `fastetalon.load`."""
        self._trained_model().save(path)

    def open_model(self, path: PathLike) -> None:
        """Put a saved model in the table. The samples are kept, but take no part in it."""
        model = load(path)
        shape = pictures.named_shape(list(getattr(model, "feature_names_in_", ())))
        if not isinstance(model, SplittingEtalons) or shape is None:
            raise ValueError(
                f"{path} holds a {type(model).__name__} that the lab did not save, so the size and "
                "the grey levels of its images are unknown; open a model saved here"
            )
        self.conditions = Conditions(model.metric, model.epsilon, model.fallback)
        self.shape, self.vectors = shape, np.empty((0, model.n_features_in_))
        self.model, self.built = model, len(model.levels_)

    def recognition(self, picture: Picture) -> "Recognition":
        """Start to recognise `picture`."""
        return Recognition(self._trained_model(), picture, self.shape)

    def _trained_model(self) -> SplittingEtalons:
        if self.model is None or not self.is_trained:
            raise ValueError("training is not finished; build the remaining hyperspheres first")
        return self.model

    def _start(self, samples: list[Sample]) -> None:
        self.shape, self.vectors = _vectorised(samples)
        self.samples, self.model, self.built = samples, None, 0


class Recognition:
    """A decision on one picture, revealed a level at a time."""

    def __init__(self, model: SplittingEtalons, picture: Picture, shape: Shape) -> None:
        self.picture, self.matrix = picture, picture.matrix(shape)
        _check_direction(picture, model.metric)
        self.explanation = model.explain(self.matrix.ravel())
        self.steps: tuple[Step, ...] = ()

    @property
    def is_finished(self) -> bool:
        """Whether the last step is made."""
        return len(self.steps) == len(self.explanation.steps)

    def step(self) -> None:
        """Reveal the next level, if there is one."""
        self.steps = self.explanation.steps[: len(self.steps) + 1]

    def announcement(self) -> str:
        """Return the answer with the rule that gave it, or else what the next step is for."""
        if not self.steps:
            return "Make a step to try the spheres of level 1."
        last, number = self.steps[-1], len(self.steps)
        if not self.is_finished:
            holders = ", ".join(map(str, last.labels[last.held]))
            return f"The spheres of classes {holders} overlap here. Go on to level {number + 1}."
        label, rule, _ = self.explanation
        answer = "Not recognised" if label is None else f"Class {label}"
        return f"{answer}, at step {number}: {_REASONS[rule]}."


def _vectorised(samples: list[Sample]) -> tuple[Shape, Matrix]:
    if not samples:
        return (0, 0), np.empty((0, 0))
    shape = pictures.common_shape(sample.picture for sample in samples)
    return shape, np.array([sample.picture.matrix(shape).ravel() for sample in samples])


def _fit(
    samples: list[Sample], vectors: Matrix, shape: Shape, conditions: Conditions
) -> SplittingEtalons:
    for sample in samples:
        _check_direction(sample.picture, conditions.metric)
    # Without splitting, a class has one etalon a level, and so one column in the table.
    model = SplittingEtalons(**conditions._asdict(), split=False)
    return model.fit(pictures.PixelTable(vectors, shape), [sample.label for sample in samples])


def _check_direction(picture: Picture, metric: str) -> None:
    if metric == "cosine" and not picture.levels.any():
        raise ValueError(f"{picture.name} is all black, so it has no cosine; use another metric")
