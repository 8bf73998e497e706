"""What will cause trouble in a set of examples: twin classes, and symmetry."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import matching
from fastetalon.recognizer.gallery import Gallery
from fastetalon.recognizer.matcher import degrees

_SAME_SHAPE = 0.2  # the distance under which two pictures cannot be relied on to differ
_ROUND = 0.14
_SAME_ANGLE, _SAME_SCALE = 10, 1.1


class Twins(NamedTuple):
    """Two classes that are one shape: `first` is `second`, mirrored, turned and scaled."""

    first: Any
    second: Any
    distance: float
    angle: float
    scale: float
    mirrored: bool

    def __str__(self) -> str:
        pair = f"{self.first} equals {self.second}"
        if self.mirrored:
            return f"{pair} in a mirror: turn mirror off"
        if max(self.scale, 1 / self.scale) > _SAME_SCALE:
            return f"{pair} at {self.scale:.2f} times the size: limit the scale"
        if abs(self.angle) > _SAME_ANGLE:
            return f"{pair} at {180 - (180 - round(self.angle)) % 360} degrees: limit the angle"
        return f"{pair}: they can hardly be told apart"


class Inspection(NamedTuple):
    """The result of `Recognizer.inspect`.

    Attributes
    ----------
    twins : list of Twins
        Pairs of classes that are the same shape within the model's limits, the closest first.
    symmetry : dict
        Each class's rotational symmetry: n if a turn by 360 / n degrees leaves its examples the
        same, so 1 for none; 0 if it is round. Its angle is known only up to that turn.
    span : float
        The degrees that the model's `angle` limits leave.
    """

    twins: list[Twins]
    symmetry: dict[Any, int]
    span: float

    def warnings(self) -> list[str]:
        """Return a sentence for each pair of twins and each class whose angle is in doubt."""
        sentences = [str(twins) for twins in self.twins]
        for name, order in self.symmetry.items():
            if order == 0:
                sentences.append(f"{name} is round: it has no angle")
            elif order > 1 and 360 / order <= self.span:
                sentences.append(
                    f"{name} has {order}-fold symmetry: its angle is known only up to "
                    f"{360 / order:.4g} degrees"
                )
        return sentences


def inspect(gallery: Gallery, names: list[Any]) -> Inspection:
    """Return the twins and symmetries of a gallery whose classes are called `names`."""
    powers = [np.mean(gallery.descriptors.norms[group] ** 2, axis=0) for group in gallery.members()]
    symmetry = dict(zip(names, _symmetries(np.array(powers)), strict=True))
    low, high = gallery.invariances.angle or (-180, 180)
    return Inspection(_twins(gallery, names), symmetry, high - low)


def _twins(gallery: Gallery, names: list[Any]) -> list[Twins]:
    closest: dict[frozenset[int], Twins] = {}
    sizes = gallery.descriptors.sizes
    found = gallery.search_among(matching.RIVALS, gallery, np.arange(len(sizes)), _SAME_SHAPE)
    for index, (rival, similarity, turn, mirrored, _, _) in enumerate(found.tolist()):
        if rival >= 0:
            first, second = gallery.codes.item(index), gallery.codes.item(rival)
            pose = degrees(turn), sizes.item(index) / sizes.item(rival), bool(mirrored)
            twins = Twins(names[first], names[second], matching.distance(similarity), *pose)
            pair = frozenset((first, second))
            if pair not in closest or twins.distance < closest[pair].distance - 1e-3:
                closest[pair] = twins
    return sorted(closest.values(), key=lambda twins: twins.distance)


def _symmetries(squares: NDArray[np.float32]) -> list[int]:
    """Return the highest n for which nearly all of the energy is in harmonics that n divides."""
    energy = np.hstack([squares[:, :-1].sum(axis=1), squares[:, -1]])[:, 1:]
    orders = np.arange(1, energy.shape[1] + 1)
    stray = energy @ (orders[:, None] % orders != 0)
    turning = energy.sum(axis=1, keepdims=True)
    fits = stray <= np.minimum(_SAME_SHAPE**2, 0.35 * turning)
    highest = len(orders) - fits[:, ::-1].argmax(axis=1)
    return list(np.where(turning[:, 0] < _ROUND**2, 0, highest).tolist())
