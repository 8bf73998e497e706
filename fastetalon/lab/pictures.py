"""How images of any size and depth become intensity matrices of one shape."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fastetalon.images import PathLike, read_image

Matrix = NDArray[np.float64]
Shape = tuple[int, int]

WHITE = 255
LONGEST_MATRIX_SIDE = 65
_LONGEST_KEPT_SIDE = 4 * LONGEST_MATRIX_SIDE  # a folder of photographs must fit in memory


class Picture(NamedTuple):
    """An image in grey levels from 0 to 255, reduced if it is large, and its original shape."""

    name: str
    levels: NDArray[np.float32]
    shape: Shape

    def matrix(self, shape: Shape) -> Matrix:
        """Return the intensity matrix: the whole picture, stretched to `shape`."""
        return _resized(self.levels, shape).astype(np.float64)


def read_picture(path: PathLike) -> Picture:
    """Read an image file."""
    pixels = read_image(path)
    if not np.isfinite(pixels).all():
        raise ValueError(f"{os.fspath(path)} has NaN or infinite pixels; fill them in")
    levels = _resized(_grey_levels(pixels), _within(pixels.shape, _LONGEST_KEPT_SIDE))
    return Picture(Path(path).name, levels, pixels.shape)


def common_shape(pictures: Iterable[Picture]) -> Shape:
    """Return the shape of the matrices: the commonest, or the largest of those, within a limit."""
    counts = Counter(picture.shape for picture in pictures)
    commonest = max(counts, key=lambda shape: (counts[shape], shape[0] * shape[1], shape))
    return _within(commonest, LONGEST_MATRIX_SIDE)


def _grey_levels(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Bring any depth to 0..255, by the image alone, so that other images never change it."""
    black, top = min(float(pixels.min()), 0), float(pixels.max())
    if pixels.dtype.kind == "f" and top < 2:  # filters overshoot a little
        white = max(top, 1)
    else:
        white = WHITE if top <= WHITE else max(top, 65535)
    return ((pixels.astype(np.float64) - black) * WHITE / (white - black)).astype(np.float32)


def _within(shape: Shape, longest: int) -> Shape:
    factor = min(longest / max(shape), 1)
    return max(round(shape[0] * factor), 1), max(round(shape[1] * factor), 1)


def _resized(levels: NDArray[np.float32], shape: Shape) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(levels).resize(shape[::-1], Image.Resampling.BOX))


class PixelTable:
    """Matrices as rows, with a column name for each pixel.

    A classifier stores its columns' names, so a model file tells the shape of its matrices.
    """

    def __init__(self, rows: Matrix, shape: Shape) -> None:
        self._rows, self.columns = rows, _pixel_names(shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._rows, dtype, copy=copy)


def named_shape(names: list[str]) -> Shape | None:
    """Return the shape that the columns of a `PixelTable` stand for, or None for other names."""
    width = sum(name.endswith("_y0") for name in names)
    if not width:
        return None
    shape = len(names) // width, width
    return shape if names == _pixel_names(shape) else None


def _pixel_names(shape: Shape) -> list[str]:
    return [f"x{x}_y{y}" for y, x in np.ndindex(shape)]
