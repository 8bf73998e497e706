"""The Recognizer."""

from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon import _foreground, _silhouettes
from fastetalon._estimator import Estimator
from fastetalon._labels import accuracy, encode_labels
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.features.edges import EdgeFeatures, describe_examples
from fastetalon.images import ImageBatch, ImageLike, Images, as_pixels, image_name
from fastetalon.match import Match
from fastetalon.recognizer.gallery import Gallery
from fastetalon.recognizer.inspection import Inspection, inspect
from fastetalon.recognizer.judge import Codes, Judge, Range, checked_invariances
from fastetalon.recognizer.knowledge import Knowledge
from fastetalon.recognizer.matcher import Matcher
from fastetalon.segmentation import from_labels, separate


class Recognizer(Estimator):
    """Recognise flat shapes at any position, size and angle, from as little as one example.

    Parameters
    ----------
    features, classifier : stages, optional
        With neither, edge directions are matched to the examples at the best angle. A classifier
        alone gets `EdgeFeatures`, and other features alone get `KNearestNeighbors`.
    angle : (low, high), optional
        The degrees by which a shape may be turned anticlockwise from its example.
    scale : (low, high), optional
        The size that a shape may have, relative to its example.
    mirror : bool, optional
        Whether a reflected shape counts as the same shape. By default that is left to the stages:
        the default matcher tells the two apart, and magnitudes cannot.
    foreground : {"auto", "bright", "dark"}
        Which level is the shape. In a bool array, True always is.
    tolerance : float
        Multiplies the radii of the spheres outside which a shape is unknown. Like `foreground`,
        it may be changed without fitting again.
    etalons : int, optional
        Condense each class to at most this many etalons, which the default matcher then searches
        instead of the examples. With thousands of examples, 50 is far quicker and as accurate.
    turn_step : float, optional
        Also teach the chosen stages copies of each example, turned in steps of this many degrees
        within the `angle` limits. `PixelFeatures` need them; the default matcher takes none.

    Attributes
    ----------
    classes_ : ndarray, shape (classes,)
    labels_ : ndarray, shape (examples,)
        The label of each example, in the order in which they were taught.
    """

    _estimator_type: ClassVar[str | None] = "classifier"
    _takes_images: ClassVar[bool] = True
    _known: Knowledge | None = None

    def __init__(
        self,
        *,
        features: Any = None,
        classifier: Any = None,
        angle: Range | None = None,
        scale: Range | None = None,
        mirror: bool | None = None,
        foreground: str = "auto",
        tolerance: float = 1.0,
        etalons: int | None = None,
        turn_step: float | None = None,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.angle = angle
        self.scale = scale
        self.mirror = mirror
        self.foreground = foreground
        self.tolerance = tolerance
        self.etalons = etalons
        self.turn_step = turn_step

    def fit(self, images: Images, labels: object) -> Self:
        """Learn `images`, one shape each, and their `labels`; one example a class is enough."""
        batch = ImageBatch(images)
        classes, codes = encode_labels(labels, len(batch))
        return self._teach(_foreground.all_silhouettes(batch, self._polarity()), classes, codes)

    def add(self, images: Images, labels: object) -> Self:
        """Learn more examples, of old or new classes, without the images of the earlier ones."""
        if not self.__sklearn_is_fitted__():
            return self.fit(images, labels)
        batch, known = ImageBatch(images), self._fitted()
        classes, codes = encode_labels(labels, len(batch))
        added = _foreground.all_silhouettes(batch, self._polarity())
        every_label = self.labels_.tolist() + classes[codes].tolist()
        return self._teach(_silhouettes.join([known.examples, added]), *encode_labels(every_label))

    def remove(self, label: object) -> Self:
        """Forget a class with all its examples."""
        known = self._fitted()
        if label not in known.names:
            raise ValueError(f"label {label!r} is not among the classes, {known.names!r:.300}")
        if len(known.names) == 1:
            raise ValueError(f"{label!r} is the only class; a model needs at least one")
        kept = known.codes != known.names.index(label)
        examples = _silhouettes.join([known.examples.take(kept)])
        return self._teach(examples, *encode_labels(self.labels_[kept]))

    def predict(self, images: Images) -> NDArray[Any]:
        """Return the nearest class of each image, shape (n,), even if its shape is unknown."""
        known = self._fitted()
        judge = known.judge
        codes = _foreground.map_silhouettes(
            ImageBatch(images),
            self._polarity(),
            lambda _, chunk: judge.nearest(chunk),
            judge.item_ns,
        )
        return known.classes[np.concatenate(codes) if codes else []]

    def score(
        self, images: Images, labels: object, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the share of `images` that `predict` gives their label."""
        return accuracy(self.predict(images), labels, sample_weight)

    def recognize(self, image: ImageLike) -> Match:
        """Return the class and pose of the one shape in `image`."""
        known = self._fitted()
        return known.matches(_foreground.silhouette(image, self._polarity()), self._tolerance())[0]

    def recognize_each(self, images: Images) -> list[Match]:
        """Return what `recognize` gives for each image, in parallel."""
        known, tolerance = self._fitted(), self._tolerance()
        chunks = _foreground.map_silhouettes(
            ImageBatch(images),
            self._polarity(),
            lambda _, chunk: known.matches(chunk, tolerance),
            known.judge.item_ns,
        )
        return [match for chunk in chunks for match in chunk]

    def find(
        self,
        frame: ImageLike | None = None,
        *,
        labels: ImageLike | None = None,
        min_area: float | None = None,
        gap: float | None = None,
    ) -> list[Match]:
        """Return the class and pose of every separate object in a frame, in reading order.

        Parameters
        ----------
        frame : image
        labels : array of shape (height, width), path or PIL image
            A ready label image, instead of a frame. The matches are in the order of its ids.
        min_area : float, optional
            Objects of fewer pixels are ignored.
        gap : float, optional
            Pieces up to this many pixels apart are one object, like the dot and stem of an i.
        """
        known, tolerance = self._fitted(), self._tolerance()
        if frame is not None and labels is None:
            picture, polarity = _foreground.as_bytes(
                as_pixels(frame, "frame"), self._polarity(), lambda: image_name(frame, "frame")
            )
            regions = separate(picture, polarity, min_area=min_area, gap=gap)
        elif frame is None and labels is not None and gap is None:
            regions = from_labels(labels, min_area=min_area)
        else:
            raise TypeError("give find either a frame, or labels= without gap")
        chunks = _foreground.map_regions(
            regions, lambda chunk: known.matches(chunk, tolerance), known.judge.item_ns
        )
        return [match for chunk in chunks for match in chunk]

    def distances(self, images: Images) -> NDArray[np.float32]:
        """Return the distance from each image to each example, shape (n, examples).

        It is infinite where an example is outside the `scale` limits.
        """
        known, batch = self._fitted(), ImageBatch(images)
        out = np.empty((len(batch), len(known.codes)), np.float32)

        def fill(start: int, chunk: Silhouettes) -> None:
            known.judge.distances(chunk, out[start : start + len(chunk.shapes)])

        _foreground.map_silhouettes(batch, self._polarity(), fill, 5 * known.judge.item_ns)
        return out

    def inspect(self) -> Inspection:
        """Return what will cause trouble: classes that are the same shape, and symmetric ones.

        The edge descriptors decide this, whichever stages the model uses.
        """
        known = self._fitted()
        gallery = Gallery(describe_examples(known.examples), known.codes, known.invariances)
        return inspect(gallery, known.names)

    def _teach(self, examples: Silhouettes, classes: NDArray[Any], codes: Codes) -> Self:
        invariances = checked_invariances(self.angle, self.scale, self.mirror)
        tolerance = self._tolerance()
        judge: Judge
        if self.classifier is None and isinstance(self.features, EdgeFeatures | None):
            if self.turn_step is not None:
                raise ValueError("the default matcher tries every angle; leave turn_step out")
            judge = Matcher(examples, codes, invariances, self.etalons)
        elif self.etalons is not None:
            raise ValueError("only the default matcher honours etalons; for chosen stages, see LVQ")
        else:
            from fastetalon.recognizer import stages  # with the classifiers, slow to import

            chosen = self.features, self.classifier
            copies = stages.check(*chosen, invariances, tolerance, self.turn_step)
            judge = stages.Stages.fit(*chosen, examples, codes, copies)
        return self._adopt(Knowledge(examples, classes, codes, invariances, judge))

    def _adopt(self, known: Knowledge) -> Self:
        self._known = known  # one assignment, so other threads see either the old or the new
        self.classes_, self.labels_ = known.classes, known.classes[known.codes]
        return self

    def _fitted(self) -> Knowledge:
        if self._known is None:
            self._check_fitted()
        return cast(Knowledge, self._known)

    def _polarity(self) -> str:
        theirs = getattr(self.features, "foreground", "auto")
        if theirs not in ("auto", self.foreground) and self.foreground != "auto":
            raise ValueError(f"foreground is {self.foreground!r}, but the features' is {theirs!r}")
        return _foreground.check_polarity(self.foreground if theirs == "auto" else theirs)

    def _tolerance(self) -> float:
        tolerance = self.tolerance
        if not isinstance(tolerance, float | int | np.number) or not tolerance > 0:
            raise ValueError(f"tolerance must be a number above 0, not {tolerance!r}")
        return float(tolerance)

    def _state(self) -> dict[str, Any]:
        return self._fitted().state()

    def _restore(self, state: State) -> None:
        self._polarity()
        self._tolerance()
        self._adopt(Knowledge.restore(state))
