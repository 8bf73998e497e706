"""Image input: paths, PIL images and arrays, alone or in batches."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from fastetalon._decoding import decode_file, decode_image

PathLike: TypeAlias = str | os.PathLike[str]
ImageLike: TypeAlias = PathLike | Image.Image | ArrayLike
Images: TypeAlias = Iterable[ImageLike]

_PATH_TYPES = (str, bytes, os.PathLike)
_MAX_CHANNELS = 4
_ONE_IMAGE = "call recognize for one image, or put it in a list"


def read_image(path: PathLike) -> NDArray[Any]:
    """Read an image file as a viewer shows it, in grey.

    Palettes and EXIF orientation are applied. Transparent parts become white behind a dark
    picture and black behind a light one, so that the shape stays visible.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    ndarray, shape (height, width)
        uint8, or the file's own type if it is deeper, such as uint16 or float32.

    Raises
    ------
    OSError
        If the file is missing, damaged or no image.
    ValueError
        If it has several frames, or more than 89,478,485 pixels.
    """
    return np.require(as_grey(as_pixels(os.fsdecode(path))), requirements=["C", "W"])


def as_grey(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return the output of `as_pixels` in grey, on a background that keeps the shape visible."""
    if pixels.ndim == 2:
        return pixels
    channels = pixels.shape[2]
    grey = pixels[..., 0] if channels == 2 else _luma(pixels)
    if channels == 3:
        return grey
    white = float({"B": 255, "H": 65535}.get(pixels.dtype.char) or pixels.max() or 1)
    opacity = pixels[..., -1] / np.float32(white)
    shown = grey * opacity
    if shown.sum() <= opacity.sum() * white / 2:
        shown += white * (1 - opacity)
    return np.asarray(np.rint(shown) if grey.dtype.kind != "f" else shown, grey.dtype)


def _luma(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).convert("L"))
    return np.asarray(pixels[..., :3] @ (0.299, 0.587, 0.114))


def as_pixels(image: ImageLike, name: str = "image") -> NDArray[Any]:
    """Return the picture as displayed, in its own dtype; the result may be a read-only view.

    Parameters
    ----------
    image : path, PIL image or array
    name : str
        What errors call the image. A file is called by its path.

    Returns
    -------
    ndarray, shape (height, width) or (height, width, channels)
        The channels are grey and alpha, RGB, or RGBA. An alpha that hides nothing is dropped.
        Only a caller's bool array comes out as bool.
    """
    if type(image) is np.ndarray and image.ndim == 2 and image.dtype.kind in "buif" and image.size:
        return image
    if isinstance(image, _PATH_TYPES):
        pixels = decode_file(_path(image, name))
    elif isinstance(image, Image.Image):
        pixels = decode_image(image, image_name(image, name))
    else:
        pixels = _checked_image(image, name)
    return pixels if pixels.ndim == 2 else _without_idle_channels(pixels)


def image_name(image: object, name: str = "image") -> str:
    """Return what errors call `image`: its path if it is one, else `name`."""
    if isinstance(image, _PATH_TYPES):
        return os.fsdecode(image)
    filename = isinstance(image, Image.Image) and getattr(image, "filename", None)
    return f"{name} ({os.fsdecode(filename)})" if filename else name


class ImageBatch:
    """The argument "images", checked, with each image decoded only when it is asked for.

    Parameters
    ----------
    images : iterable of images, or array of shape (n, height, width[, channels])
    name : str
        What errors call the argument.

    Attributes
    ----------
    stack : ndarray or None
        The images if they came as one array, in its own dtype and layout.
    """

    def __init__(self, images: "Images | ImageBatch", name: str = "images") -> None:
        self._name = name
        self._items: Sequence[Any] | NDArray[Any] = (
            images._items if isinstance(images, ImageBatch) else _checked_batch(images, name)
        )
        self.stack = self._items if isinstance(self._items, np.ndarray) else None

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> NDArray[Any]:
        """Return image `index` as `as_pixels` does."""
        return as_pixels(self._items[index], f"{self._name}[{index}]")

    def array_size(self) -> int | None:
        """Return the first image's number of values, if it is an array and needs no decoding."""
        first = self._items[0] if len(self._items) else None
        return first.size if isinstance(first, np.ndarray) else None

    def name(self, index: int) -> str:
        """Return what errors call image `index`."""
        return image_name(self._items[index], f"{self._name}[{index}]")


def _path(path: Any, name: str) -> str:
    text = os.fsdecode(path)
    if "\0" in text:
        raise TypeError(f"{name} is no path; open encoded data with PIL.Image.open(BytesIO(data))")
    return text


def _real_array(value: object, name: str) -> NDArray[Any]:
    if isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; choose a background with its filled method")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal lengths") from None
    if array.dtype.kind == "O" and not array.ndim:
        raise TypeError(
            f"{name} must be a path, a PIL image or an array, not {type(value).__name__}"
        )
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name} has dtype {array.dtype}; pixels must be real numbers or bools")
    return array


def _checked_image(image: object, name: str) -> NDArray[Any]:
    if isinstance(image, list | tuple) and image and isinstance(image[0], _PATH_TYPES):
        raise TypeError(f"{name} is a list of paths; give one image, or call predict for several")
    array = _real_array(image, name)
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] > _MAX_CHANNELS):
        raise ValueError(
            f"{name} has shape {array.shape}, but one image is (height, width) or "
            "(height, width, channels) with up to 4 channels; call predict for a stack"
        )
    if not array.size:
        raise ValueError(f"{name} has no pixels: its shape is {array.shape}")
    return array


def _without_idle_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.shape[2] in (2, 4):
        # Arrays have no fixed level for "opaque" (1.0, 255, 65535); an even alpha hides nothing.
        alpha = pixels[..., -1]
        if 0 < alpha.min() == alpha.max():
            pixels = pixels[..., :-1]
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _checked_batch(images: Any, name: str) -> Sequence[Any] | NDArray[Any]:
    if isinstance(images, _PATH_TYPES):
        cure = "list a folder with load_folder" if os.path.isdir(images) else _ONE_IMAGE
        raise TypeError(f"{name} is one path, {os.fsdecode(images)}, not several images; {cure}")
    if isinstance(images, Image.Image):
        raise TypeError(f"{name} is one PIL image, not several; {_ONE_IMAGE}")
    if hasattr(images, "__array__"):
        array = np.asanyarray(images)
        if array.ndim == 1 and (array.dtype.kind in "OUST" or not array.size):
            return list(array.tolist())
        return _checked_stack(_real_array(array, name), name)
    if isinstance(images, Set | Mapping) or not isinstance(images, Iterable):
        raise TypeError(
            f"{name} must be a sequence of images or one stacked array, not {type(images).__name__}"
        )
    items = images if isinstance(images, Sequence) else list(images)
    first = items[0] if items else None
    if isinstance(first, list | tuple) and first and isinstance(first[0], Number):
        raise ValueError(f"{name} holds rows of numbers, so it is one image; {_ONE_IMAGE}")
    return items


def _checked_stack(array: NDArray[Any], name: str) -> NDArray[Any]:
    has_channels = array.ndim > 2 and array.shape[-1] <= _MAX_CHANNELS
    if array.ndim - has_channels == 2:
        raise ValueError(f"{name} has shape {array.shape}, which is one image; {_ONE_IMAGE}")
    if array.ndim - has_channels != 3 or 0 in array.shape[1:]:
        raise ValueError(
            f"{name} has shape {array.shape}, but a stack is (n, height, width) or "
            "(n, height, width, channels) with up to 4 channels"
        )
    return array[..., 0] if array.shape[3:] == (1,) else array
