"""Turned and flipped copies of the examples, for features that a turn or a flip changes."""

import math
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fastetalon._kernels.shapes.silhouette import SIDE
from fastetalon._silhouettes import Silhouettes, packed
from fastetalon._state import State
from fastetalon.recognizer.judge import Range

_LEAST_STEP = 0.5  # degrees: this moves the rim of the largest silhouette by half a pixel
_MOST_BYTES = 1e9  # fitting needs about three times as much
_MARGIN = 2  # the reach of the interpolation


class Copies(NamedTuple):
    """The angles at which each example is taught, and whether it is also taught flipped."""

    turns: NDArray[np.float64]
    flips: bool

    @classmethod
    def restore(cls, state: State) -> Self:
        """Check and adopt the stored fields."""
        angles = state.array("turns", np.float64, ("turns",), low=0, high=360)
        if len(angles) > 360 / _LEAST_STEP + 1:
            raise ValueError(f"turns holds {len(angles)} angles, more than any turn_step gives")
        return cls(angles, state.value("flips", bool))

    @property
    def each(self) -> int:
        """The number of copies of an example."""
        return len(self.turns) * (1 + self.flips)

    def check_room(self, examples: Silhouettes, features: int) -> None:
        """Refuse to make more copies than fit in memory, each with its float32 `features`."""
        shapes = examples.shapes
        size = self.each * int((shapes["width"] * shapes["height"] + 4 * features).sum())
        if size > _MOST_BYTES:
            raise ValueError(
                f"{self.each} copies of {len(shapes):,} examples need {size / 1e9:.1f} GB, and the "
                f"limit is {_MOST_BYTES / 1e9:.0f} GB; raise turn_step, or give fewer examples"
            )

    def of(self, examples: Silhouettes) -> Silhouettes:
        """Return the copies, example after example. Each has its example's place and size."""
        if self.each == 1 and not self.turns[0]:
            return examples
        crops: list[NDArray[np.uint8]] = []
        for index in range(len(examples.shapes)):
            crop = examples.crop(index)
            # At full contrast, even the faintest stroke outlasts the rounding.
            upright = Image.fromarray(np.pad(crop * (255 // crop.max()), _MARGIN))
            for side in [upright, ImageOps.mirror(upright)][: 1 + self.flips]:
                crops += (_turned(side, angle) for angle in self.turns.tolist())
        shapes = examples.shapes.repeat(self.each)
        shapes["height"], shapes["width"] = np.transpose([crop.shape for crop in crops])
        return packed([crop.ravel() for crop in crops], shapes)


def turns(step: object, limits: Range | None, period: float) -> NDArray[np.float64]:
    """Return angles at most `step` apart within the limits, less those that `period` repeats."""
    if step is None:
        return np.zeros(1)
    if (
        isinstance(step, bool)
        or not isinstance(step, Real)
        or not _LEAST_STEP <= float(step) <= 360
    ):
        raise ValueError(f"turn_step must be from {_LEAST_STEP} to 360 degrees, not {step!r}")
    low, high = limits or (0, period)
    is_circle = high - low >= period
    low, high = (0, period) if is_circle else (low, high)
    steps = math.ceil((high - low) / float(step) - 1e-9)
    return np.linspace(low, high, steps + (not is_circle), endpoint=not is_circle) % 360


def _turned(image: Image.Image, angle: float) -> NDArray[np.uint8]:
    image = image.rotate(angle, Image.Resampling.BICUBIC, expand=True)
    image = image.crop(image.getbbox())
    if max(image.size) > SIDE:
        image = ImageOps.contain(image, (SIDE, SIDE), Image.Resampling.BOX)
    return np.asarray(image)
