"""The judge for a chosen pair of stages: features, then a classifier."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastetalon._estimator import clone
from fastetalon._runtime.threads import run_blocks
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.classifiers._base import Classifier
from fastetalon.classifiers.neighbors import KNearestNeighbors
from fastetalon.distances import pairwise_distances
from fastetalon.features._base import Features, Vectors
from fastetalon.features.edges import EdgeFeatures
from fastetalon.recognizer.judge import Codes, Invariances, Verdict


class Stages:
    """Fitted features and a classifier that was fitted on them, with class codes as its labels."""

    def __init__(self, features: Features, classifier: Any, examples: Silhouettes) -> None:
        self.features, self.classifier, self._examples = features, classifier, examples
        self.item_ns = 2 * features._item_ns

    @classmethod
    def fit(cls, features: Any, classifier: Any, examples: Silhouettes, codes: Codes) -> Self:
        """Fit copies of the stages; either may be None for its default."""
        classifier = KNearestNeighbors() if classifier is None else clone(classifier)
        stages = cls(clone(features or EdgeFeatures()), classifier, examples)
        stages.features._learn(examples)
        classifier.fit(stages._example_vectors, codes)
        return stages

    @classmethod
    def restore(cls, state: State, examples: Silhouettes) -> Self:
        """Check and adopt the output of `state`."""
        features, classifier = state.value("features", Features), state.value("classifier", object)
        features._check_fitted()
        classes = getattr(classifier, "classes_", None)
        if not np.array_equal(np.asarray(classes), np.arange(state.sizes["classes"])):
            raise ValueError("classifier was not fitted on this model's classes")
        return cls(features, classifier, examples)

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
            return [Verdict(code, -1, True, None) for code in self.nearest(silhouettes).tolist()]
        best, runner_up, distances, refused = self.classifier._rank(
            self.features._vectors(silhouettes)
        )
        known = [True] * len(best) if refused is None else (~refused).tolist()
        lengths = [None] * len(best) if distances is None else distances.tolist()
        return list(map(Verdict, best.tolist(), runner_up.tolist(), known, lengths))

    def distances(self, silhouettes: Silhouettes, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each silhouette's features to each example's."""
        metric = getattr(self.classifier, "metric", "euclidean")
        vectors = self.features._vectors(silhouettes)
        out[:] = pairwise_distances(vectors, self._example_vectors, metric=metric)

    def state(self) -> dict[str, Any]:
        """Return the fitted stages."""
        return {"features": self.features, "classifier": self.classifier}

    @cached_property
    def _example_vectors(self) -> Vectors:
        count = len(self._examples.shapes)
        vectors = np.empty((count, self.features.n_features_out_), np.float32)

        def work(start: int, stop: int) -> None:
            vectors[start:stop] = self.features._vectors(self._examples.take(slice(start, stop)))

        run_blocks(work, count, self.features._item_ns)
        return vectors


def check(features: Any, classifier: Any, invariances: Invariances, tolerance: float) -> None:
    """Refuse what is no stage, and options that the stages cannot honour."""
    if features is not None and not isinstance(features, Features):
        raise TypeError(
            f"features must be a feature stage such as ZernikeFeatures(), not {features!r}"
        )
    if classifier is not None and (
        isinstance(classifier, type) or not hasattr(classifier, "predict")
    ):
        raise TypeError(f"classifier must be a classifier such as MLP(), not {classifier!r}")
    given = {"angle": invariances.angle, "scale": invariances.scale, "tolerance": tolerance != 1}
    for name, value in given.items():
        if value:
            raise ValueError(
                f"only the default matcher honours {name}; leave out either it, or features and "
                "classifier"
            )
    features = features or EdgeFeatures()
    if invariances.mirror == features._sees_mirror:
        ability = "always tell" if features._sees_mirror else "cannot tell"
        raise ValueError(
            f"{type(features).__name__} {ability} a shape from its reflection, so they cannot "
            f"honour mirror={invariances.mirror}"
        )
