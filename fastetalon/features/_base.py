"""What the feature stages share: scikit-learn's transformer protocol, over the foreground stage."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastetalon._chunks import map_chunks
from fastetalon._estimator import Estimator
from fastetalon._foreground import all_silhouettes, check_polarity, map_silhouettes
from fastetalon._kernels.shapes.stacking import paste
from fastetalon._silhouettes import Silhouettes
from fastetalon.images import ImageBatch, Images

Vectors = NDArray[np.float32]

REACH = 2.2  # the radius of a shape's disc, in radii of gyration
_LEAST_WIDTH = 5  # a narrower stack would pass for one colour image


class Features(Estimator):
    """The base of the feature stages.

    A subclass has the option `foreground`, becomes fitted in `_learn` and computes in `_vectors`.
    """

    _takes_images: ClassVar[bool] = True
    _sees_mirror: ClassVar[bool]  # whether a shape and its reflection get different vectors
    _sees_angle: ClassVar[bool] = False  # whether no turn short of a full one keeps the vector
    _item_ns: ClassVar[float] = 5000
    foreground: str
    n_features_out_: int

    def fit(self, images: Images, labels: object = None) -> Self:
        """Learn whatever the features need from `images`; `labels` is ignored."""
        self._learn(self._examples(images))
        return self

    def transform(self, images: Images) -> Vectors:
        """Return the features of `images`, as float32 of shape (n, n_features_out_)."""
        self._check_fitted()
        batch = ImageBatch(images)
        out = np.empty((len(batch), self.n_features_out_), np.float32)

        def fill(start: int, silhouettes: Silhouettes) -> None:
            out[start : start + len(silhouettes.shapes)] = self._vectors(silhouettes)

        map_silhouettes(batch, check_polarity(self.foreground), fill, self._item_ns)
        return out

    def fit_transform(self, images: Images, labels: object = None) -> Vectors:
        """Fit to `images`, and return their features."""
        examples = self._examples(images)
        self._learn(examples)
        return in_chunks(self._vectors, examples, self._item_ns)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return a name for each column of `transform`; `input_features` is ignored."""
        self._check_fitted()
        return np.array(self._names(), object)

    def _examples(self, images: Images) -> Silhouettes:
        return all_silhouettes(ImageBatch(images), check_polarity(self.foreground))

    def _period(self) -> float:
        """Return the degrees between turned copies of an example that teach the same."""
        return 360

    def _names(self) -> list[str]:
        kind = type(self).__name__.removesuffix("Features").lower()
        return [f"{kind}_{column}" for column in range(self.n_features_out_)]

    def _learn(self, examples: Silhouettes) -> None:
        raise NotImplementedError

    def _vectors(self, silhouettes: Silhouettes) -> Vectors:
        """Return the features of a small chunk of silhouettes."""
        raise NotImplementedError


def in_chunks(
    compute: Callable[[Silhouettes], NDArray[Any]], silhouettes: Silhouettes, item_ns: float
) -> NDArray[Any]:
    """Return the rows that `compute` gives for one or more silhouettes, a small chunk at a time."""
    count = len(silhouettes.shapes)
    return np.concatenate(map_chunks(lambda at: compute(silhouettes.take(at)), count, item_ns))


class Stacked(NamedTuple):
    """Silhouettes as images (n, height, width), with centroids (n, 2) and radii of gyration."""

    images: NDArray[np.uint8]
    centers: NDArray[np.float64]
    gyration: NDArray[np.float64]


def stacked(silhouettes: Silhouettes) -> Stacked:
    """Return a small chunk of silhouettes in the form that moments and grids take."""
    shapes = silhouettes.shapes
    height, width = shapes["height"].max(), max(shapes["width"].max(), _LEAST_WIDTH)
    images = np.zeros((len(shapes), height, width), np.uint8)
    poses = np.empty((len(shapes), 3))
    paste(*silhouettes, images, poses)
    return Stacked(images, poses[:, :2], poses[:, 2])
