"""What the feature stages share: scikit-learn's transformer protocol, over the foreground stage."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fastetalon._estimator import Estimator
from fastetalon._foreground import all_silhouettes, check_polarity, map_silhouettes
from fastetalon._silhouettes import Silhouettes
from fastetalon.images import ImageBatch, Images

Vectors = NDArray[np.float32]


class Features(Estimator):
    """The base of the feature stages.

    A subclass has the option `foreground`, becomes fitted in `_learn` and computes in `_vectors`.
    """

    _takes_images: ClassVar[bool] = True
    _sees_mirror: ClassVar[bool]  # whether a shape and its reflection get different vectors
    _item_ns: ClassVar[float] = 5000
    foreground: str
    n_features_out_: int

    def fit(self, images: Images, labels: object = None) -> Self:
        """Learn whatever the features need from `images`; `labels` is ignored."""
        self._learn(all_silhouettes(ImageBatch(images), check_polarity(self.foreground)))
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
        batch: Any = ImageBatch(images)
        return self.fit(batch).transform(batch)

    def _learn(self, examples: Silhouettes) -> None:
        raise NotImplementedError

    def _vectors(self, silhouettes: Silhouettes) -> Vectors:
        raise NotImplementedError
