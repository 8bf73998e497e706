"""Machine parts, and seeded camera frames of them on a conveyor belt."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFilter

from fastetalon._chunks import map_chunks
from fastetalon._options import generator, whole_number
from fastetalon.datasets import MAX_SIZE, views
from fastetalon.images import Images

__all__ = ["Scene", "belt", "gear", "parts"]

_SIDE = 256
_SAMPLES = 4  # along each side of a pixel
_SMALLEST_CELL = 12
_PIXEL_NS = 5

Outline = NDArray[np.float64]


class Scene(NamedTuple):
    """The result of `belt`.

    Attributes
    ----------
    frame : ndarray of uint8, shape (height, width)
    labels : ndarray, shape (n,)
        The objects' labels, in reading order.
    poses : record array, shape (n,)
        The fields ``x``, ``y``, ``angle`` and ``scale``, meant as in `fastetalon.Match`.
    coverage : ndarray of uint8, shape (height, width)
        The objects alone, white on black.
    """

    frame: NDArray[np.uint8]
    labels: NDArray[Any]
    poses: np.recarray[Any, Any]
    coverage: NDArray[np.uint8]


def parts() -> tuple[NDArray[np.uint8], NDArray[np.str_]]:
    """Return drawings of a clip, a flange, a gear, a key, a nut and a washer, white on black.

    Returns
    -------
    images : ndarray of uint8, shape (6, 256, 256)
    labels : ndarray of str, shape (6,)
    """
    key = _corners(-0.3, -0.14, 0.95, -0.14, 0.95, 0.42, 0.72, 0.42, 0.72, 0.14, -0.3, 0.14)
    flange = _corners(-0.95, -0.2, 0, -0.55, 0.95, -0.2, 0.95, 0.2, 0, 0.55, -0.95, 0.2)
    drawings = {
        "clip": _draw([_round(0.85)], [_round(0.52), _corners(0, 0, 1, -0.55, 1, 0.55)]),
        "flange": _draw([flange], [_round(0.28), _round(0.13, -0.66), _round(0.13, 0.66)]),
        "gear": gear(10),
        "key": _draw([key, _round(0.42, -0.52)], [_round(0.2, -0.56)]),
        "nut": _draw([_round(0.9, corners=6)], [_round(0.44)]),
        "washer": _draw([_round(0.85)], [_round(0.36)]),
    }
    return np.stack(list(drawings.values())), np.array(list(drawings))


def gear(teeth: int) -> NDArray[np.uint8]:
    """Return a drawing, shape (256, 256), of a gear with 6 to 60 teeth, white on black."""
    teeth = whole_number(teeth, "teeth", 6, 60)
    turns = (np.arange(teeth)[:, None] + (0, 0.12, 0.45, 0.57)) / teeth
    points = np.array([0.72, 0.95, 0.95, 0.72]) * np.exp(2j * np.pi * turns)
    return _draw([points.view(np.float64)], [_round(0.3)])


def belt(
    shapes: Images,
    labels: ArrayLike,
    n: int = 12,
    *,
    size: tuple[int, int] = (960, 720),
    reflectance: float = 0.4,
    falloff: float = 0.5,
    blur: float = 0.6,
    noise: float = 4.0,
    random_state: int | np.random.Generator | None = 0,
) -> Scene:
    """Photograph `n` objects that lie apart on an unevenly lit belt, taking the shapes in turn.

    Parameters
    ----------
    shapes : images
        Clean silhouettes, light on dark or dark on light.
    labels : sequence
        One a shape.
    n : int
        The number of objects; the more there are, the smaller they get.
    size : (int, int)
        The frame's width and height.
    reflectance : float
        The objects' brightness as a multiple of the belt's: below 1 they are dark.
    falloff : float
        The share of the light that the dimmest corner loses.
    blur, noise : float
        The standard deviations of the lens's blur, in pixels, and of the sensor's noise, in levels.
    random_state : int, Generator or None

    Returns
    -------
    Scene
        The frame, and the truth about it.
    """
    width, height = map(operator.index, size)
    if min(operator.index(n), reflectance, blur, noise) < 0 or not 0 <= falloff <= 1:
        raise ValueError("n, reflectance, blur and noise cannot be negative; falloff is 0 to 1")
    columns = math.ceil(math.sqrt(max(n, 1) * max(width, 1) / max(height, 1)))
    rows = math.ceil(max(n, 1) / columns)
    cell = min(width // columns, height // rows, MAX_SIZE)
    if cell < _SMALLEST_CELL:
        raise ValueError(f"{n} objects do not fit in a frame of size {size}")

    rng = generator(random_state)
    inner = cell * 7 // 8
    images, names, poses = views(shapes, labels, n, size=inner, random_state=rng)
    places = rng.permutation(rows * columns)[:n]
    coverage = np.zeros((height, width), np.uint8)
    for image, pose, place in zip(images, poses, places, strict=True):
        left = place % columns * width // columns + (width // columns - inner) // 2
        top = place // columns * height // rows + (height // rows - inner) // 2
        coverage[top : top + inner, left : left + inner] = image
        pose.x, pose.y = pose.x + left, pose.y + top

    frame, order = _photograph(coverage, reflectance, falloff, blur, noise, rng), places.argsort()
    return Scene(frame, names[order], poses[order].view(np.recarray), coverage)


def _photograph(
    coverage: NDArray[np.uint8],
    reflectance: float,
    falloff: float,
    blur: float,
    noise: float,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    height, width = coverage.shape
    across, down = ((np.arange(side) - rng.uniform(0, side)) ** 2 for side in (width, height))
    farthest = across.max() + down.max()
    # The random numbers come one after another, so the lens does its work beside them.
    jobs: list[Callable[[], Any]] = [
        lambda: rng.normal(0, noise, coverage.shape),
        lambda: np.asarray(Image.fromarray(coverage).filter(ImageFilter.GaussianBlur(blur))),
    ]
    item_ns = _PIXEL_NS * coverage.size
    grain, blurred = map_chunks(lambda at: jobs[at.start](), len(jobs), item_ns, size=1)

    def expose(rows: slice) -> NDArray[np.uint8]:
        light = 230 / max(reflectance, 1) * (1 - falloff * (across + down[rows, None]) / farthest)
        levels = light * (1 + (reflectance - 1) / 255 * blurred[rows]) + grain[rows]
        return np.asarray(levels.round().clip(0, 255), np.uint8)

    return np.concatenate(map_chunks(expose, height, _PIXEL_NS * width))


def _corners(*coordinates: float) -> Outline:
    return np.array(coordinates, np.float64)


def _round(radius: float, x: float = 0.0, corners: int = 120) -> Outline:
    return (x + radius * np.exp(2j * np.pi * np.arange(corners) / corners)).view(np.float64)


def _draw(solids: list[Outline], holes: list[Outline]) -> NDArray[np.uint8]:
    """Fill outlines, given as x, y, x, y... between -1 and 1."""
    page = Image.new("L", (_SIDE * _SAMPLES,) * 2)
    for outlines, level in ((solids, 255), (holes, 0)):
        for outline in outlines:
            ImageDraw.Draw(page).polygon(((outline.ravel() + 1) * page.width / 2).tolist(), level)
    return np.asarray(page.reduce(_SAMPLES))
