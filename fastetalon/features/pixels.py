"""The shape's own pixels as features."""

from typing import Any, ClassVar

import numpy as np

from fastetalon._kernels.shapes.stacking import round_levels
from fastetalon._options import flag, whole_number
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.features._base import REACH, Features, Vectors, stacked
from fastetalon.normalization import normalize

MAX_SIZE = 512

# A pixel that resampling barely touches has a tiny spread, which a classifier that standardises
# its inputs would blow up. Rounding leaves it constant.
_LEVELS = 4.0


class PixelFeatures(Features):
    """How much of each pixel of a square the shape covers, from 0 to 1, row after row.

    They change when a shape is turned, so teach every angle: see `Recognizer`'s `turn_step`.

    Parameters
    ----------
    size : int
        The side of the square, from 3 to 512.
    normalize : bool
        Whether to centre the shape, scale it by its radius of gyration and round to quarters. If
        not, it keeps its place, size and levels, and must lie within `size` pixels of the image's
        top and left edges.
    foreground : {"auto", "bright", "dark"}
        Which level is the shape.
    """

    _sees_mirror: ClassVar[bool] = True
    _sees_angle: ClassVar[bool] = True
    _item_ns: ClassVar[float] = 6000

    def __init__(self, *, size: int = 65, normalize: bool = True, foreground: str = "auto") -> None:
        self.size = size
        self.normalize = normalize
        self.foreground = foreground

    def _learn(self, examples: Silhouettes) -> None:
        self._adopt(self.size, self.normalize)

    def _vectors(self, silhouettes: Silhouettes) -> Vectors:
        (images, centers, gyration), size = stacked(silhouettes), self._size
        radii = REACH * gyration
        if not self._normalizes:
            shapes = silhouettes.shapes
            if (extent := max(shapes["right"].max(), shapes["bottom"].max())) > size:
                raise ValueError(
                    f"a shape reaches {extent} pixels from its image's corner, but size is {size}; "
                    "set size to the side of the images, or normalize=True"
                )
            reduction = gyration / shapes["radius"]
            to_middle = (size - 1) / 2 - np.column_stack([shapes["x"], shapes["y"]])
            centers, radii = centers + to_middle * reduction[:, None], size / 2 * reduction
        squares = normalize(images, size, center=centers, radius=radii)
        out = np.empty((len(squares), size * size), np.float32)
        round_levels(squares, _LEVELS if self._normalizes else 255.0, out)
        return out

    def _adopt(self, size: object, normalizes: object) -> None:
        checked = whole_number(size, "size", 3, MAX_SIZE), flag(normalizes, "normalize")
        self._size, self._normalizes = checked
        self.n_features_out_ = self._size**2

    def _state(self) -> dict[str, Any]:
        return {"size": self._size, "normalize": self._normalizes}

    def _restore(self, state: State) -> None:
        self._adopt(state.value("size", int), state.value("normalize", bool))
