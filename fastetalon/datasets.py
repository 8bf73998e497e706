"""Shapes to try the library on, and views of any shape at known poses."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fastetalon._labels import encode_labels
from fastetalon._options import generator, whole_number
from fastetalon._outlines import AIRCRAFT
from fastetalon._runtime.threads import run_blocks
from fastetalon.images import ImageBatch, ImageLike, Images, as_grey, as_pixels, image_name

__all__ = ["Views", "aircraft", "noise_share", "render", "views"]

MAX_SIZE = 4096
_SIZES = 8, MAX_SIZE

_SAMPLES = 4  # along each side of an output pixel
_SAMPLE_NS = 1
_DEFAULT_FILL = (0.7, 1.0)  # of the largest scale at which a shape fits at every angle

Range = float | tuple[float, float]


class Views(NamedTuple):
    """The result of `views`.

    Attributes
    ----------
    images : ndarray of uint8, shape (n, size, size)
        White shapes on black.
    labels : ndarray, shape (n,)
    poses : record array, shape (n,)
        The fields ``x``, ``y``, ``angle`` and ``scale``, meant as in `fastetalon.Match`.
    """

    images: NDArray[np.uint8]
    labels: NDArray[Any]
    poses: np.recarray[Any, Any]


def aircraft(size: int = 65) -> tuple[NDArray[np.uint8], NDArray[np.str_]]:
    """Return top views of the B-1, F-117, F-22, MiG-29 and Rafale.

    Each is white on black with grey edges, has its nose up and its centroid at the centre, and
    can be turned to any angle without leaving the image.

    Parameters
    ----------
    size : int
        The side of the images, in pixels.

    Returns
    -------
    images : ndarray of uint8, shape (5, size, size)
    labels : ndarray of str, shape (5,)
    """
    size = whole_number(size, "size", *_SIZES)
    images = [_symmetric_polygon(np.array(half), size) for half in AIRCRAFT.values()]
    return np.stack(images), np.array(list(AIRCRAFT))


def render(
    shape: ImageLike,
    *,
    angle: float = 0.0,
    scale: float = 1.0,
    x: float | None = None,
    y: float | None = None,
    mirrored: bool = False,
    size: int = 65,
    two_level: bool = False,
) -> NDArray[np.uint8]:
    """Draw one shape at a pose, white on black. What falls outside the image is cut off.

    Parameters
    ----------
    shape : image
        A clean silhouette, light on dark or dark on light.
    angle : float
        Degrees anticlockwise.
    scale : float
        Relative to `shape`, in pixels.
    x, y : float, optional
        Where the centroid goes; the centre by default.
    mirrored : bool
        Flip the shape left to right before turning it.
    size : int
        The side of the image, in pixels.
    two_level : bool
        Give only 0 and 255, instead of grey edges.

    Returns
    -------
    ndarray of uint8, shape (size, size)
    """
    size = whole_number(size, "size", *_SIZES)
    x, y = ((size - 1) / 2 if value is None else value for value in (x, y))
    if not (np.isfinite([x, y, angle, scale]).all() and scale > 0):
        raise ValueError("x, y, angle and scale must be finite, and scale above 0")
    pixels = as_pixels(shape, "shape")
    stencil = _Stencil(pixels[:, ::-1] if mirrored else pixels, image_name(shape, "shape"))
    return stencil.draw(x, y, angle, scale, size, two_level).copy()


def views(
    shapes: Images,
    labels: object,
    n: int,
    *,
    angle: Range = (-180.0, 180.0),
    scale: Range | None = None,
    shift: Range | None = None,
    noise: float = 0.0,
    size: int = 65,
    two_level: bool = False,
    random_state: int | np.random.Generator | None = 0,
) -> Views:
    """Draw `n` views at random poses, taking the shapes in turn.

    A range is ``(low, high)``, sampled uniformly, or one fixed number.

    Parameters
    ----------
    shapes : images
        Clean silhouettes, light on dark or dark on light.
    labels : sequence
        One a shape.
    n : int
        The number of views in all.
    angle : range
        Degrees anticlockwise.
    scale : range, optional
        Relative to the shape, in pixels. By default 70% to 100% of the largest scale at which the
        shape fits in the image at every angle.
    shift : range, optional
        Pixels from the centre to the centroid, along each axis. By default anywhere that keeps
        the shape whole. An explicit `scale` or `shift` may cut it off.
    noise : float
        The share of the pixels to invert: exactly ``round(noise * size**2)`` distinct ones in each
        view. See `noise_share`. It does not change the poses that a seed gives.
    size : int
        The side of the images, in pixels.
    two_level : bool
        Give only 0 and 255, instead of grey edges.
    random_state : int, Generator or None

    Returns
    -------
    Views
        The images, their labels and their true poses.
    """
    size = whole_number(size, "size", *_SIZES)
    batch = ImageBatch(shapes, "shapes")
    classes, codes = encode_labels(labels, len(batch))
    if not len(batch) or operator.index(n) < 0:
        raise ValueError("shapes must hold at least one image, and n cannot be negative")
    if not 0 <= noise <= 1:
        raise ValueError(f"noise is a share from 0 to 1, not {noise}; noise_share converts from dB")
    rng = generator(random_state)
    angles = 180 - (180 - _sample(angle, n, rng, "angle")) % 360
    scales = _sample(_DEFAULT_FILL if scale is None else scale, n, rng, "scale")
    shifts = _sample((-1, 1) if shift is None else shift, (n, 2), rng, "shift")
    if (scales <= 0).any():
        raise ValueError(f"scale must be above 0, not {scale}")

    images = np.empty((n, size, size), np.uint8)
    room = size / 2 - 1  # leaves the border clear
    for index in range(min(n, len(batch))):
        stencil = _Stencil(batch[index], batch.name(index))
        own = slice(index, n, len(batch))
        if scale is None:
            scales[own] *= room / stencil.radius
        if shift is None:
            shifts[own] *= np.maximum(room - scales[own, None] * stencil.radius, 0)
        placed = np.column_stack([(size - 1) / 2 + shifts[own], angles[own], scales[own]])
        stencil.draw_each(placed, two_level, images[own])
    if flips := round(noise * size**2):
        for pixels in images.reshape(n, size**2):
            pixels[rng.choice(size**2, flips, replace=False, shuffle=False)] ^= 255
    columns = [*((size - 1) / 2 + shifts.T), angles, scales]
    poses = np.rec.fromarrays(columns, dtype=[(f, float) for f in ("x", "y", "angle", "scale")])
    return Views(images, classes[np.resize(codes, n)], poses)


def noise_share(decibels: float) -> float:
    """Return the share L / N of inverted pixels at the ratio ``20 log10((N - L) / L)`` dB."""
    return 1 / (1 + math.pow(10, decibels / 20))


class _Stencil:
    """A shape's coverage, centroid and radius, ready to be drawn at many poses."""

    def __init__(self, pixels: NDArray[Any], name: str) -> None:
        coverage = _coverage(pixels, name)
        rows, columns = np.nonzero(coverage)
        weights = coverage[rows, columns]
        self.x, self.y = np.average(columns, weights=weights), np.average(rows, weights=weights)
        self.radius = np.hypot(abs(columns - self.x) + 0.5, abs(rows - self.y) + 0.5).max()
        self._reduced = {1: Image.fromarray(coverage)}

    def draw_each(self, poses: NDArray[Any], two_level: bool, out: NDArray[np.uint8]) -> None:
        """Draw a view for each row of x, y, angle and scale; Pillow works without the GIL."""
        size = out.shape[1]

        def work(start: int, stop: int) -> None:
            for view, (x, y, angle, scale) in enumerate(poses[start:stop].tolist(), start):
                out[view] = self.draw(x, y, angle, scale, size, two_level)

        run_blocks(work, len(out), _SAMPLE_NS * (size * _SAMPLES) ** 2)

    def draw(
        self, x: float, y: float, angle: float, scale: float, size: int, two_level: bool
    ) -> NDArray[np.uint8]:
        """Return the share of each pixel that the shape covers, from a grid of samples in it."""
        # Where samples would step over the shape's pixels, those are averaged first.
        block = min(math.ceil(1 / (scale * _SAMPLES)), max(self._reduced[1].size))
        if block not in self._reduced:
            width, height = (side + -side % block for side in self._reduced[1].size)
            self._reduced[block] = self._reduced[1].crop((0, 0, width, height)).reduce(block)

        # Pillow maps output to input, with pixel centres at the halves.
        cos = math.cos(math.radians(angle)) / (scale * block)
        sin = math.sin(math.radians(angle)) / (scale * block)
        left = (self.x + 0.5) / block - cos * (x + 0.5) + sin * (y + 0.5)
        top = (self.y + 0.5) / block - sin * (x + 0.5) - cos * (y + 0.5)
        cos, sin = cos / _SAMPLES, sin / _SAMPLES
        samples = self._reduced[block].transform(
            (size * _SAMPLES, size * _SAMPLES),
            Image.Transform.AFFINE,
            (cos, -sin, left, sin, cos, top),
        )
        image = np.asarray(samples.reduce(_SAMPLES))
        return (image > 127) * np.uint8(255) if two_level else image


def _coverage(pixels: NDArray[Any], name: str) -> NDArray[np.uint8]:
    """Stretch a clean silhouette to 0..255, taking most of its border for the background."""
    grey = as_grey(pixels).astype(np.float64)
    low, high = grey.min(), grey.max()
    if not np.isfinite(high - low):
        raise ValueError(f"{name} holds NaN or infinity")
    if pixels.dtype == bool and high:
        return (grey > 0) * np.uint8(255)
    if low == high:
        raise ValueError(f"{name} is blank, so it shows no shape")
    grey = (grey - low) / (high - low)
    on_white = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]).mean() > 0.5
    return np.asarray(np.rint(255 * (1 - grey if on_white else grey)), np.uint8)


def _symmetric_polygon(half: NDArray[np.float64], size: int) -> NDArray[np.uint8]:
    """Fill a right half and its mirror image, centred on the centroid."""
    x, y = half.T
    cross = x[:-1] * y[1:] - x[1:] * y[:-1]  # the closing edge lies on the axis and adds nothing
    y = y - (cross * (y[:-1] + y[1:])).sum() / (3 * cross.sum())
    samples = 2 * math.ceil(1024 / size)
    middle = size * samples // 2
    points = np.column_stack([x, y]) * (0.92 * middle / np.hypot(x, y).max()) + (0, middle)
    right = Image.new("L", (middle, 2 * middle))
    ImageDraw.Draw(right).polygon(points.ravel().tolist(), fill=255)
    whole = np.hstack([np.fliplr(np.asarray(right)), np.asarray(right)])
    return np.asarray(Image.fromarray(whole).reduce(samples))


def _sample(
    limits: Range, shape: int | tuple[int, int], rng: np.random.Generator, name: str
) -> NDArray[np.float64]:
    ends = np.asarray(limits, np.float64).ravel()
    if len(ends) not in (1, 2) or not np.isfinite(ends).all() or ends[0] > ends[-1]:
        raise ValueError(f"{name} must be a number or a finite (low, high), not {limits}")
    return rng.uniform(ends[0], ends[-1], shape)
