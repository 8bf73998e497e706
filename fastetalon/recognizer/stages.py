"""The judge for a chosen pair of stages: features, then a classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastetalon._estimator import clone
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.classifiers._base import Classifier
from fastetalon.classifiers.neighbors import KNearestNeighbors
from fastetalon.distances import pairwise_distances
from fastetalon.features._base import Features, Vectors, in_chunks
from fastetalon.features.edges import EdgeFeatures
from fastetalon.recognizer.copies import Copies, turns
from fastetalon.recognizer.judge import Codes, Invariances, Verdict

_NO_POSE = None, None, None


class Stages:
    """Fitted features and a classifier that was fitted on them, with class codes as its labels."""

    def __init__(
        self, features: Features, classifier: Any, examples: Silhouettes, copies: Copies
    ) -> None:
        self.features, self.classifier = features, classifier
        self._examples, self._copies = examples, copies
        self.item_ns = features._item_ns + 1000
        self._kept: Vectors | None = None

    @classmethod
    def fit(
        cls, features: Any, classifier: Any, examples: Silhouettes, codes: Codes, copies: Copies
    ) -> Self:
        """Fit clones of the stages; either may be None for its default."""
        classifier = KNearestNeighbors() if classifier is None else clone(classifier)
        features = clone(features or EdgeFeatures())
        if copies.each > 1:
            features._learn(examples.take(slice(1)))  # to know the vectors' length
            copies.check_room(examples, features.n_features_out_)
        lessons = copies.of(examples)
        features._learn(lessons)
        vectors = in_chunks(features._vectors, lessons, features._item_ns)
        classifier.fit(vectors, codes.repeat(copies.each))
        return cls(features, classifier, examples, copies)

    @classmethod
    def restore(cls, state: State, examples: Silhouettes) -> Self:
        """Check and adopt the output of `state`."""
        features, classifier = state.value("features", Features), state.value("classifier", object)
        features._check_fitted()
        classes = getattr(classifier, "classes_", None)
        if not np.array_equal(np.asarray(classes), np.arange(state.sizes["classes"])):
            raise ValueError("classifier was not fitted on this model's classes")
        if getattr(classifier, "n_features_in_", None) not in (None, features.n_features_out_):
            raise ValueError("classifier was not fitted on this model's features")
        return cls(features, classifier, examples, Copies.restore(state))

    def nearest(self, silhouettes: Silhouettes) -> Codes:
        """Return each silhouette's best class."""
        vectors = self.features._vectors(silhouettes)
        if isinstance(self.classifier, Classifier):
            return self.classifier._best(self.classifier._rows(vectors))
        return np.asarray(self.classifier.predict(vectors), np.int64)

    def verdicts(self, silhouettes: Silhouettes, tolerance: float) -> list[Verdict]:
        """Return all that is known about each silhouette."""
        if tolerance != 1:
            raise ValueError("only the default matcher honours tolerance; leave it at 1")
        if not isinstance(self.classifier, Classifier):
            codes = self.nearest(silhouettes).tolist()
            return [(code, -1, True, None, *_NO_POSE) for code in codes]
        best, runner_up, distances, refused = self.classifier._rank(
            self.features._vectors(silhouettes)
        )
        known = [True] * len(best) if refused is None else (~refused).tolist()
        lengths = [None] * len(best) if distances is None else distances.tolist()
        rows = zip(best.tolist(), runner_up.tolist(), known, lengths, strict=True)
        return [(*row, *_NO_POSE) for row in rows]

    def distances(self, silhouettes: Silhouettes, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each silhouette's features to each example's nearest copy."""
        metric = getattr(self.classifier, "metric", "euclidean")
        vectors = self.features._vectors(silhouettes)
        to_copies = pairwise_distances(vectors, self._copy_vectors(), metric=metric)
        out[:] = to_copies.reshape(*out.shape, -1).min(axis=2)

    def state(self) -> dict[str, Any]:
        """Return the fitted stages, and which copies they were taught."""
        return {"features": self.features, "classifier": self.classifier, **self._copies._asdict()}

    def _copy_vectors(self) -> Vectors:
        if self._kept is None:  # cached_property holds a lock in Python 3.11, which a fork inherits
            lessons = self._copies.of(self._examples)
            self._kept = in_chunks(self.features._vectors, lessons, self.features._item_ns)
        return self._kept


def check(
    features: Any, classifier: Any, invariances: Invariances, tolerance: float, turn_step: object
) -> Copies:
    """Return the copies that make the stages honour the options, or refuse what they cannot."""
    if features is not None and not isinstance(features, Features):
        raise TypeError(
            f"features must be a feature stage such as ZernikeFeatures(), not {features!r}"
        )
    if classifier is not None and (
        isinstance(classifier, type) or not hasattr(classifier, "predict")
    ):
        raise TypeError(f"classifier must be a classifier such as MLP(), not {classifier!r}")
    for name, is_given in {"scale": invariances.scale, "tolerance": tolerance != 1}.items():
        if is_given:
            raise ValueError(
                f"only the default matcher honours {name}; leave out either it, or features and "
                "classifier"
            )
    features = features or EdgeFeatures()
    kind = type(features).__name__
    if invariances.angle and not features._sees_angle:
        raise ValueError(f"{kind} cannot tell how a shape is turned, so they cannot honour angle")
    if invariances.angle and turn_step is None:
        raise ValueError(f"{kind} honour angle only through turned copies; give turn_step too")
    if invariances.mirror is False and not features._sees_mirror:
        raise ValueError(
            f"{kind} cannot tell a shape from its reflection, so they cannot honour mirror=False"
        )
    flips = bool(invariances.mirror) and features._sees_mirror
    return Copies(turns(turn_step, invariances.angle, features._period()), flips)
