"""Read a label image from an array, a file or a PIL image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fastetalon._weights import finite_numbers
from fastetalon.images import ImageLike, as_pixels


def as_label_image(labels: ImageLike) -> NDArray[Any]:
    """Return the labels as integers in a layout that the kernels take."""
    if isinstance(labels, Image.Image):
        image = np.asarray(labels)  # in a palette image, the indices are the labels
    elif isinstance(labels, str | bytes) or hasattr(labels, "__fspath__"):
        image = as_pixels(labels)
        with Image.open(labels) as file:  # type: ignore[arg-type]
            image = np.asarray(file) if file.mode == "P" else image
    else:
        image = labels if type(labels) is np.ndarray else finite_numbers(labels, "labels")
    if image.ndim != 2:
        raise ValueError(f"labels has shape {image.shape}; give one (height, width) image of ids")
    if max(image.shape) >= 2**31:
        raise ValueError(f"labels has shape {image.shape}; each side must be under 2**31")
    if image.dtype.kind not in "iu":
        if (finite_numbers(image, "labels") % 1).any() or (np.abs(image) > np.float64(2**53)).any():
            raise ValueError("labels must be whole numbers; label the objects of the image first")
        image = image.astype(np.uint8 if image.dtype == bool else np.int64)
    return np.require(image, image.dtype.newbyteorder("="), ["C", "A"])
