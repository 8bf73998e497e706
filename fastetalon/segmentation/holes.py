"""Tell a plate with holes from a plain ground with things on it."""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames.runs import AREA, PIECE, ROW, START, STOP
from fastetalon.images import as_grey
from fastetalon.segmentation.planes import Pieces, mask_planes, pieces_above

_PLAIN = 0.92  # the share of its ellipse of inertia that a disc, a slot or a window fills
_LEAST_HOLE = 12  # pixels
_SAME_LEVEL = 0.15  # a share of the contrast


def pieces_of(mask: NDArray[np.bool_]) -> Pieces:
    """Return a mask's connected components."""
    return pieces_above(mask_planes(mask), 0)


def are_plain(pieces: Pieces) -> NDArray[np.bool_]:
    """Mark the pieces that are solid and convex, as holes are cut."""
    runs, area = pieces.runs, pieces.table[:, AREA]
    length = (runs[:, STOP] - runs[:, START]).astype(np.float64)
    x, y = runs[:, START] + length / 2, runs[:, ROW] + 0.5
    mean_x, mean_y, xx, xy, yy = (
        np.bincount(runs[:, PIECE], length * term) / area
        for term in (x, y, x * x + length**2 / 12, x * y, y * y + 1 / 12)
    )
    spread = (xx - mean_x**2) * (yy - mean_y**2) - (xy - mean_x * mean_y) ** 2
    return np.asarray(area > _PLAIN * 4 * np.pi * np.sqrt(spread))


def plate_holes(framed: NDArray[np.uint8], bare: NDArray[np.uint8]) -> tuple[int, str]:
    """Read a frame line as the margin of a plate; return its holes' number and its polarity.

    `bare` is the picture without the line. There are no holes unless all the ink could be some.
    """
    grey = as_grey(bare).astype(np.int16)
    line, plate = float(np.median(as_grey(framed[:1]))), float(np.median(grey[0]))
    depths = (grey - plate) / (line - plate or 1)
    pieces = pieces_of(depths > 0.5)
    large = pieces.table[:, AREA] >= _LEAST_HOLE
    could_be = large.any() and are_plain(pieces)[large].all()
    could_be = could_be and abs(np.quantile(depths[depths > 0.5], 0.7) - 1) < _SAME_LEVEL
    return int(large.sum()) if could_be else 0, "bright" if plate > line else "dark"
