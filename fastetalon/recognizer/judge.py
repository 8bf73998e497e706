"""What the recogniser asks of whatever decides on its shapes."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastetalon._options import flag
from fastetalon._silhouettes import Silhouettes

Codes = NDArray[np.int64]
Range = tuple[float, float]
# The decision on one shape: the codes of the nearest class and the runner-up (or -1), whether it is
# known, and its distance, angle, scale and mirroring. A plain tuple is far quicker to make.
Verdict = tuple[int, int, bool, float | None, float | None, float | None, bool | None]


class Invariances(NamedTuple):
    """The options that say which views of an example count as the same shape."""

    angle: Range | None
    scale: Range | None
    mirror: bool | None


class Judge(Protocol):
    """Decides on silhouettes, a small chunk at a time, from any number of threads."""

    item_ns: float  # roughly what one silhouette costs

    def nearest(self, silhouettes: Silhouettes) -> Codes:
        """Return each silhouette's best class."""

    def verdicts(self, silhouettes: Silhouettes, tolerance: float) -> list[Verdict]:
        """Return all that is known about each silhouette."""

    def distances(self, silhouettes: Silhouettes, out: NDArray[np.float32]) -> None:
        """Fill in the distance from each silhouette to each example."""

    def state(self) -> dict[str, Any]:
        """Return what a model file must keep beside the examples."""


def checked_invariances(angle: object, scale: object, mirror: object) -> Invariances:
    """Return the three options, if they are valid."""
    angles, scales = _range(angle, "angle"), _range(scale, "scale")
    if angles and not np.isfinite(angles).all():
        raise ValueError(f"angle must be finite, not {angle!r}")
    if scales and not (scales[0] >= 0 and scales[1] > 0 and np.isfinite(scales[0])):
        raise ValueError(f"scale limits must be positive, not {scale!r}")
    return Invariances(angles, scales, None if mirror is None else flag(mirror, "mirror"))


def _range(limits: Any, name: str) -> Range | None:
    if limits is None:
        return None
    ends = np.asarray(limits, object)
    if ends.shape != (2,) or np.array(list(ends)).dtype.kind not in "iuf" or not ends[0] <= ends[1]:
        raise ValueError(f"{name} must be None or (low, high) with low <= high, not {limits!r}")
    return float(ends[0]), float(ends[1])
