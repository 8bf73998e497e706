"""The magnitudes of Zernike and pseudo-Zernike moments as features."""

from typing import Any, ClassVar

import numpy as np

from fastetalon._kernels.zernike import MAX_ORDER
from fastetalon._options import whole_number
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.features._base import REACH, Features, Vectors, stacked
from fastetalon.moments import pseudo_zernike_moments, zernike_moments
from fastetalon.polynomials import indices

LEAST_ORDER = 2


class MomentFeatures(Features):
    """The base of the two families."""

    _sees_mirror: ClassVar[bool] = False
    _pseudo: ClassVar[bool]
    order: int

    def _learn(self, examples: Silhouettes) -> None:
        self._adopt(self.order)

    def _vectors(self, silhouettes: Silhouettes) -> Vectors:
        images, centers, gyration = stacked(silhouettes)
        of_family = pseudo_zernike_moments if self._pseudo else zernike_moments
        moments = of_family(images, self._order, center=centers, radius=REACH * gyration)
        return np.ascontiguousarray(np.abs(moments[:, self._kept]), np.float32)

    def _names(self) -> list[str]:
        family = "pseudo_zernike" if self._pseudo else "zernike"
        return [f"{family}_{n}_{m}" for n, m in self.indices_.tolist()]

    def _adopt(self, order: object) -> None:
        self._order = whole_number(order, "order", LEAST_ORDER, MAX_ORDER)
        pairs = indices(self._order, pseudo=self._pseudo)
        # Normalising fixes A00, and centring fixes A11.
        self._kept = np.flatnonzero((pairs[:, 0] > 1) | (pairs[:, 0] != pairs[:, 1]))
        self.indices_, self.n_features_out_ = pairs[self._kept], len(self._kept)

    def _state(self) -> dict[str, Any]:
        return {"order": self._order}

    def _restore(self, state: State) -> None:
        self._adopt(state.value("order", int))


class ZernikeFeatures(MomentFeatures):
    """The magnitudes of Zernike moments, which no turn or reflection changes.

    They are taken on a disc of 2.2 radii of gyration about the centroid, with unit mass. A00 and
    A11 are left out, since that fixes them.

    Parameters
    ----------
    order : int
        The highest n, from 2 to 100. Order 12 gives 47 features. See `choose_order`.
    foreground : {"auto", "bright", "dark"}
        Which level is the shape.

    Attributes
    ----------
    indices_ : ndarray, shape (n_features_out_, 2)
        Each feature's (n, m).
    """

    _pseudo: ClassVar[bool] = False

    def __init__(self, *, order: int = 12, foreground: str = "auto") -> None:
        self.order = order
        self.foreground = foreground


class PseudoZernikeFeatures(MomentFeatures):
    """The magnitudes of pseudo-Zernike moments; otherwise as `ZernikeFeatures`.

    Order 9 gives 53 features.
    """

    _pseudo: ClassVar[bool] = True
    _item_ns: ClassVar[float] = 3000

    def __init__(self, *, order: int = 9, foreground: str = "auto") -> None:
        self.order = order
        self.foreground = foreground
