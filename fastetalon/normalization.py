"""Shift and scale normalisation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels import normalization as kernels
from fastetalon._options import whole_number
from fastetalon._weights import Job, apply
from fastetalon.images import ImageLike, Images

_MAX_SIZE = 8192
_NO_TABLE = np.empty(0)


def normalize(
    images: ImageLike | Images,
    size: int = 65,
    *,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
) -> NDArray[Any]:
    """Centre images, and scale them to one mass.

    Levels are divided by the image's largest, and the shape is scaled to the mass size^2 / 16.
    A shape so thin that it would then be clipped is made just small enough to fit, and brighter,
    so that it has that mass too. Each output pixel is the mean of the square that it covers.

    Parameters
    ----------
    images : image or images
        A 2-D array, a path or a PIL image; a sequence of images; or a stack (n, height, width).
    size : int
        The side of the result, from 3 to 8192.
    center : (x, y) or array of shape (n, 2), optional
        The point that goes to the middle. By default, each image's centroid.
    radius : float or array of shape (n,), optional
        Sets the scale instead of the mass: this many pixels become size / 2.

    Returns
    -------
    ndarray, shape (size, size) for one image or (n, size, size)
        float32 for float32 pixels, otherwise float64.

    Raises
    ------
    ValueError
        If an image is not finite, or has no positive weight.
    """
    size = whole_number(size, "size", 3, _MAX_SIZE)
    job = Job(kernels.normalize, _NO_TABLE, int(radius is None), size * size, 0.2)
    rows = apply(job, images, center, radius)
    return rows.reshape(*rows.shape[:-1], size, size)
