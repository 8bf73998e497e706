"""The objects of a frame, of a picture of one shape, or of a label image, as coverage crops."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames import coverage
from fastetalon._kernels.frames.planes import Planes
from fastetalon._kernels.frames.runs import (
    AREA,
    BOTTOM,
    LEFT,
    PIECE,
    RIGHT,
    ROW,
    RUN_COLUMNS,
    START,
    STOP,
    TOP,
    Table,
    mend,
)
from fastetalon._label_images import as_label_image
from fastetalon._runtime.threads import run_blocks
from fastetalon.images import ImageLike
from fastetalon.segmentation.foreground import foreground, mask_foreground, tones_of, unframed
from fastetalon.segmentation.planes import Pieces, described, mask_planes, pieces_above, size_of

_DEFAULT_MIN_AREA = 12
_DUST_SIDE = 9
_LONGEST_SIDE = 700  # to which a picture of one shape is reduced
_LEAST_SIDE = 64  # a shape that is reduced to less gets a closer look
_SLOPES = np.tan(np.radians(np.arange(-15, 15.5, 0.5)))  # that a line of objects may have
_MAX_OVERLAP = 64  # keeps time and memory linear in the picture
_SMALL_CROPS = 1 << 28  # bytes
_CROP_NS = 0.3  # for one pixel of a box


class Regions(NamedTuple):
    """Objects cut out of a picture.

    Attributes
    ----------
    pixels : ndarray of uint8, shape (size,)
        Each object's coverage, from 0 to 255, row by row; one crop after another.
    boxes : ndarray of int64, shape (n, 5)
        Each crop's offset in `pixels`, left, top, width and height, in units of `step`.
    cut : ndarray of bool, shape (n,)
        Whether the object touches the picture's border.
    step : int
        The side of a crop's pixel, in pixels of the picture.
    """

    pixels: NDArray[np.uint8]
    boxes: NDArray[np.int64]
    cut: NDArray[np.bool_]
    step: int


def separate(
    pixels: NDArray[np.uint8],
    polarity: str,
    *,
    min_area: float | None = None,
    gap: float | None = None,
) -> Regions:
    """Return every object of a frame, in reading order.

    Parameters
    ----------
    pixels : ndarray of uint8, shape (height, width) or (height, width, 3)
    polarity : {"auto", "bright", "dark", "mask"}
        In a mask, all but 0 is an object.
    min_area : float, optional
        Objects of fewer pixels are left out. By default those under 12, and specks under 9 pixels
        across beside an object of a hundred times their area.
    gap : float, optional
        Pieces with at most this many pixels between them are one object; 0 by default.
    """
    reach = min(_amount(gap, "gap", 0), max(pixels.shape))
    cover, _, shaded, speck, step = (
        mask_foreground(pixels)
        if polarity == "mask"
        else foreground(unframed(pixels, polarity), polarity)
    )
    least = _amount(min_area, "min_area", max(_DEFAULT_MIN_AREA, speck))
    runs, table = _mended(pieces_above(cover, coverage.SOLID, math.ceil(reach / step)), shaded)
    table = table[table[:, AREA] >= least / step**2]
    if min_area is None and len(table) > 1:
        sides = np.maximum(table[:, RIGHT] - table[:, LEFT], table[:, BOTTOM] - table[:, TOP])
        table = table[(sides * step >= _DUST_SIDE) | (table[:, AREA] > table[:, AREA].max() // 100)]
    return _cropped(cover, runs, _in_reading_order(table), step)


def isolate(pixels: NDArray[np.uint8], polarity: str) -> Regions:
    """Return the one shape of a picture: its main object and the pieces that belong to it.

    Parameters
    ----------
    pixels : ndarray of uint8, shape (height, width) or (height, width, 3)
    polarity : {"auto", "bright", "dark"}
    """
    pixels = unframed(pixels, polarity)
    rough = _main_shape(pixels, polarity, _LONGEST_SIDE)
    if max(pixels.shape) <= _LONGEST_SIDE:
        return rough
    if not len(rough.boxes):
        return _main_shape(pixels, polarity, None)
    corner, size = rough.boxes[0, 1:3], rough.boxes[0, 3:]
    if size.max() >= _LEAST_SIDE:
        return rough
    margin = max(size.max(), _LEAST_SIDE // 4)
    left, top = np.maximum(corner - margin, 0) // 4 * 4 * rough.step  # a multiple of any new step
    right, bottom = (corner + size + margin) * rough.step
    window = np.ascontiguousarray(pixels[top:bottom, left:right])
    fine = _main_shape(window, polarity, _LONGEST_SIDE)
    if not len(fine.boxes) or fine.cut[0] > rough.cut[0]:
        return rough
    fine.boxes[0, 1:3] += left // fine.step, top // fine.step
    return fine


def _main_shape(pixels: NDArray[np.uint8], polarity: str, longest: int | None) -> Regions:
    cover, contrast, _, speck, step = foreground(pixels, polarity, longest, one_shape=True)
    pieces = pieces_above(cover, coverage.SOLID)
    if speck and pieces.table[:, AREA].max(initial=0) * step**2 < speck:
        pieces = Pieces(pieces.runs, pieces.table[:0])
    elif len(pieces.table) > 1:
        runs = pieces.runs[_of_main_shape(pieces, contrast)[pieces.runs[:, PIECE]]]
        runs[:, PIECE] = 0
        pieces = described(runs, 1)
    return _cropped(cover, *pieces, step)


def from_labels(labels: ImageLike, *, min_area: float | None = None) -> Regions:
    """Return the objects of a label image, in order of id.

    Parameters
    ----------
    labels : array of shape (height, width), path or PIL image
        0 is the background. Ids may have gaps.
    min_area : float, optional
        Objects of fewer pixels are left out; none by default.
    """
    least = _amount(min_area, "min_area", 0)
    ids = as_label_image(labels)
    if not ids.size:
        raise ValueError(f"labels must be a 2-D image with pixels, not of shape {ids.shape}")
    runs, table = _labelled_pieces(ids)
    return _cropped(mask_planes(ids), runs, table[table[:, AREA] >= least], 1)


def _amount(value: object, name: str, default: float) -> float:
    if value is None:
        return default
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a number of pixels, 0 or more, not {value!r}")
    return float(value)


def _labelled_pieces(ids: NDArray[Any]) -> Pieces:
    width = ids.shape[1]
    begins = np.ones(ids.shape, bool)
    np.not_equal(ids[:, 1:], ids[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=ids.size)
    rows, columns = np.divmod(starts, width)
    values = ids[rows, columns]
    if values.min() < 0:
        raise ValueError(f"labels holds {values.min()}; use 0 for the background and ids above it")
    kept = values != 0
    runs = np.empty((np.count_nonzero(kept), RUN_COLUMNS), np.int32)
    runs[:, ROW], runs[:, START], runs[:, STOP] = (
        rows[kept],
        columns[kept],
        (columns + lengths)[kept],
    )
    distinct, runs[:, PIECE] = np.unique(values[kept], return_inverse=True)
    return described(runs, len(distinct))


def _mended(pieces: Pieces, shaded: Table) -> Pieces:
    """Join the chips of each shaded candidate, such as a screw's last threads, to its body."""
    runs, table = pieces
    if not len(shaded) or len(table) < 2:
        return pieces
    bodies = np.full(shaded[:, PIECE].max() + 1, -1, np.int32)
    return described(runs, mend(runs, table, shaded, bodies, np.empty((2, len(table)), np.int32)))


def _in_reading_order(table: Table) -> Table:
    """Sort pieces into lines, each from left to right."""
    extents = table[:, (TOP, BOTTOM)]
    lines, tangled = _lines(extents)
    if tangled:
        across = (table[:, LEFT] + table[:, RIGHT]) / 2
        lines, _ = _lines(extents - _tilt(across, extents) * across[:, None])
    return table[np.lexsort((table[:, LEFT], np.array(lines)))]


def _lines(extents: NDArray[Any]) -> tuple[list[int], bool]:
    """Return each piece's line, which one row crosses whole, and whether any lines share rows."""
    spans, lines = extents.tolist(), [0] * len(extents)
    line, end, lowest, tangled = 0, -math.inf, -math.inf, False
    for piece in extents[:, 0].argsort(kind="stable").tolist():
        top, bottom = spans[piece]
        if top >= end:
            line, end, tangled = line + 1, bottom, tangled or top < lowest
        lines[piece], end, lowest = line, min(end, bottom), max(lowest, bottom)
    return lines, tangled


def _tilt(across: NDArray[np.float64], extents: Table) -> float:
    """Return the slope along which the pieces' middles take up clearly the least room, or 0."""
    tops, bottoms = extents.T
    core = (bottoms - tops).mean() / 2
    middles = np.sort((tops + bottoms) / 2 - _SLOPES[:, None] * across)
    room = core + np.minimum(np.diff(middles), core).sum(axis=1)
    return float(_SLOPES[room.argmin()]) if room.min() < 0.7 * room[len(room) // 2] else 0.0


def _of_main_shape(pieces: Pieces, contrast: Planes) -> NDArray[np.bool_]:
    """Mark the weightiest piece, and those that are too large, near and clear to be dirt."""
    height, width = size_of(contrast)
    left, top, right, bottom, area, _ = pieces.table.T
    level = tones_of(contrast, pieces, 0.0)[:, coverage.LEVEL]
    cut = (left == 0) | (top == 0) | (right == width) | (bottom == height)
    main = np.argmax(area * level**2 / (1 + 3 * cut))
    size = max(right[main] - left[main], bottom[main] - top[main])
    apart = np.max(
        [left - right[main], left[main] - right, top - bottom[main], top[main] - bottom], 0
    )
    needed = area[main] * (0.015 + 0.1 * np.maximum(apart, 0) / size)
    return np.asarray((area >= needed) & (level >= 0.5 * level[main]) & (cut <= cut[main]))


def _cropped(cover: Planes, runs: Table, table: Table, step: int) -> Regions:
    height, width = size_of(cover)
    boxes, cut = np.empty((len(table), 5), np.int64), np.empty(len(table), bool)
    size = coverage.lay_out(table, width, height, boxes, cut)
    if boxes[:, 3] @ boxes[:, 4] > max(_MAX_OVERLAP * height * width, _SMALL_CROPS):
        raise ValueError(
            f"the boxes of these {len(table)} objects cover the picture more than {_MAX_OVERLAP} "
            "times over, as hatching or scattered labels do; crop it, or raise min_area"
        )
    pixels = np.empty(size, np.uint8)

    def work(start: int, stop: int) -> None:
        coverage.crop(cover, runs, table[start:stop], boxes[start:stop], pixels)

    run_blocks(work, len(table), _CROP_NS * size / max(len(table), 1))
    return Regions(pixels, boxes, cut, step)
