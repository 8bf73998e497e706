"""A sheet of paper on a darker table: the background of what lies on it, and no object itself."""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames.planes import Planes
from fastetalon._kernels.frames.runs import AREA, PIECE, ROW, START, STOP, Table
from fastetalon.segmentation.holes import are_plain, pieces_of
from fastetalon.segmentation.planes import Pieces, size_of

Mask = NDArray[np.bool_]
Colour = NDArray[np.float64]

_RUNS_OFF = 0.35  # a share of the border
_DARKER = 0.85  # a table has less than this share of the paper's brightness
_RECTANGULAR = 0.88  # the share of its rectangle that a sheet fills, even in perspective
_BLACK, _WHITE = 12, 245  # a picture in just these is a drawing
_LEAST_PART, _LEAST_ISLAND = 150, 30  # pixels
_TURNS = np.radians(np.arange(0, 90, 3))


def sheet_area(
    planes: Planes,
    cells: Planes,
    patches: Pieces,
    patch: int,
    border: NDArray[np.float64],
    sign: int,
    *,
    one_shape: bool,
) -> Mask | None:
    """Return the pixels of a patch and what it encloses, if it is a rectangle with objects on it.

    `border` is each patch's share of the border.

    A plate with holes looks the same. So the objects must be known to be dark, or be unlike holes,
    or the rectangle must run off a picture that is meant to show one whole shape.
    """
    height, width = size_of(cells)
    runs_off = border[patch] > _RUNS_OFF
    if runs_off and not one_shape and patch == border.argmax():
        return None  # it is the background anyway, and what is cut by the border may be a part
    runs = patches.runs[patches.runs[:, PIECE] == patch]
    paper = _mask(runs, (height, width))
    others = pieces_of(~paper).runs
    is_outer = (others[:, ROW] % max(height - 1, 1) == 0) | (others[:, START] == 0)
    outer = others[is_outer | (others[:, STOP] == width), PIECE]
    enclosed = _mask(others[~np.isin(others[:, PIECE], outer)], paper.shape)
    if not enclosed.any():
        return None
    area, rectangle = paper | enclosed, _rectangle(runs, height, width)
    if rectangle.all() or area.sum() < _RECTANGULAR * rectangle.sum():
        return None

    colours = cells[:, :, 1 : width + 1].astype(np.float64)
    low, usual, high = np.quantile(colours[:, ~rectangle], (0.1, 0.5, 0.8), axis=1)
    white = np.median(colours[:, paper][:, ::16], axis=1)
    if usual.sum() > _DARKER * white.sum() or (usual.max() < _BLACK and white.min() > _WHITE):
        return None
    pixels = planes[:, :, 1 : size_of(planes)[1] + 1]
    limits = (white - (white - usual).max() / 3).astype(np.int16)[:, None, None]
    things = pieces_of(_enlarged(enclosed, planes) & (pixels < limits).any(axis=0))
    if things.table[:, AREA].max(initial=0) < _LEAST_PART:
        return None
    if not sign and not (one_shape and runs_off) and _is_hole(things, pixels, low, high):
        return None
    return _enlarged(area, planes)


def _is_hole(things: Pieces, pixels: Planes, low: Colour, high: Colour) -> bool:
    """Tell if the largest thing could be a hole that shows a table coloured `low` to `high`."""
    largest = things.table[:, AREA].argmax()
    if are_plain(things)[largest]:
        return True
    thing = _mask(things.runs[things.runs[:, PIECE] == largest], pixels.shape[1:])
    if np.count_nonzero(pieces_of(~thing).table[:, AREA] >= _LEAST_ISLAND) > 1:
        return False  # no island floats in a hole
    # A narrow hole shows the table only where it is darkest, and the light differs there.
    shades = np.quantile(pixels[:, thing], (0.05, 0.3, 0.6), axis=1)
    return bool(((shades > 0.55 * low) & (shades < 1.2 * high + 10)).all(axis=1).any())


def _mask(runs: Table, shape: tuple[int, ...]) -> Mask:
    ends = np.zeros((shape[0], shape[1] + 1), bool)
    ends[runs[:, ROW], runs[:, START]] = ends[runs[:, ROW], runs[:, STOP]] = True
    return np.logical_xor.accumulate(ends, axis=1)[:, :-1]


def _enlarged(cells: Mask, planes: Planes) -> Mask:
    height, width = size_of(planes)
    side = 1 << round(np.log2(max(height, width) / max(cells.shape)))
    return cells.repeat(side, 1).repeat(side, 0)[:height, :width]


def _rectangle(runs: Table, height: int, width: int) -> Mask:
    """Mark the cells of the turned rectangle round some runs that shows least in the picture."""
    ends = np.concatenate([runs[:, START], runs[:, STOP] - 1]) + 1j * np.tile(runs[:, ROW], 2)
    places = np.arange(width) + 1j * np.arange(height)[:, None]

    def marked(turn: float, stride: int = 1) -> Mask:
        own, every = ends * np.exp(1j * turn), places[::stride, ::stride] * np.exp(1j * turn)
        along = (every.real >= own.real.min()) & (every.real <= own.real.max())
        return np.asarray(along & (every.imag >= own.imag.min()) & (every.imag <= own.imag.max()))

    return marked(min(_TURNS, key=lambda turn: marked(turn, 1 + max(height, width) // 64).sum()))
