"""The steps that JPEG leaves in smooth light."""

import numpy as np
from numpy.typing import NDArray

from fastetalon.images import as_grey

USUAL_BANDING = {1: 3, 3: 6}  # by number of channels
FAINTEST_SURE = 48  # more contrast than a few coarse steps add up to

_BLOCK, _COARSEST_STEP, _FEWEST_STEPS = 8, 7, 8
# Colour is rounded as coarsely as brightness, and blue takes 1.8 of its steps on top of that one.
# The largest steps are somewhat over the mean that is measured.
_GREY_GAIN, _COLOUR_GAIN = 2.0, 4.0


def measured_banding(pixels: NDArray[np.uint8]) -> float:
    """Return how far compression may have moved a block from its neighbour, or 0 if not at all.

    Its mark is small, lone steps in brightness that keep to a lattice of eight pixels.
    """
    coarsest, gain = 0.0, _GREY_GAIN
    for view in (pixels, pixels.swapaxes(0, 1)):
        lines = np.ascontiguousarray(view[:: max(_BLOCK, len(view) // 64)])
        grey = as_grey(lines).astype(np.int16)
        if lines.ndim == 3 and any(np.ptp(lines[..., at] - grey) > 2 for at in (0, 2)):
            gain = _COLOUR_GAIN
        steps = abs(np.diff(grey))
        inner, is_flat = steps[:, 1:-1], steps <= 1
        is_lone = (inner > 1) & (inner <= _COARSEST_STEP) & is_flat[:, :-2] & is_flat[:, 2:]
        phases = is_lone.nonzero()[1] % _BLOCK
        counts = np.bincount(phases, minlength=_BLOCK)
        if counts.max() >= max(_FEWEST_STEPS, len(phases) / 2):
            coarsest = max(coarsest, inner[is_lone][phases == counts.argmax()].mean())
    return float(coarsest * gain)
