"""From image files and PIL images to the pixels that a viewer would show."""

import os
import threading
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

MAX_PIXELS = 89_478_485  # where Pillow, by default, starts to suspect a decompression bomb

_NEW_SUBFILE_TYPE, _BITS_PER_SAMPLE, _PHOTOMETRIC, _SAMPLE_FORMAT = 254, 258, 262, 339  # TIFF tags
_METADATA = ("exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif")

# EXIF orientation -> whether to transpose, and then the step along the rows and the columns.
_UPRIGHT = (False, 1, 1)
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class _RefusedError(ValueError):
    """A picture that Pillow could decode, but that is too large or ambiguous."""


# A lazily opened PIL image may be shared between threads, and Pillow's loading is not safe for
# that. Each image maps to one of several locks, so that different images still load in parallel.
_locks: list[threading.Lock] = []


def _renew_locks() -> None:
    _locks[:] = [threading.Lock() for _ in range(61)]


_renew_locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def decode_file(path: str) -> NDArray[Any]:
    """Decode a file."""
    with open(path, "rb") as file:
        try:
            return _decode(Image.open(file))
        except Exception as error:  # Pillow's plugins fail in many ways
            raise _explained(error, path) from error


def decode_image(image: Image.Image, name: str) -> NDArray[Any]:
    """Decode a caller's PIL image, which is loaded if need be and otherwise left as it is."""
    with _locks[id(image) % len(_locks)]:
        try:
            return _decode(image)
        except Exception as error:
            raise _explained(error, name) from error


def _explained(error: Exception, name: str) -> Exception:
    if isinstance(error, _RefusedError):
        return ValueError(f"{name} {error}")
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return ValueError(f"{name} is past the limit on pixels; reduce it first ({error})")
    if isinstance(error, UnidentifiedImageError):
        return OSError(f"{name} is not an image that Pillow can read; convert it to PNG or JPEG")
    return OSError(f"cannot decode {name}, which is damaged, closed or unsupported: {error!r}")


def _decode(image: Image.Image) -> NDArray[Any]:
    _check_decodable(image)
    key = _transparent_key(image)
    _load(image)
    pixels = _levels(image, key)

    transposed, down, across = _orientation(image)
    if transposed:
        pixels = pixels.swapaxes(0, 1)
    if (transposed, down, across) != _UPRIGHT:
        pixels = np.ascontiguousarray(pixels[::down, ::across])
    return pixels


def _check_decodable(image: Image.Image) -> None:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise _RefusedError(
            f"has {width} x {height} pixels, past the limit of {MAX_PIXELS:,}; reduce it first"
        )
    if not width * height:
        raise _RefusedError("has no pixels")
    if image.format == "EPS":  # Pillow would run it as a program, through Ghostscript
        raise _RefusedError("is PostScript; convert it to PNG")
    if _has_several_frames(image):
        raise _RefusedError(
            "has several frames or pages; pass each as an image of its own, "
            "for example from PIL.ImageSequence.all_frames"
        )


def _has_several_frames(image: Any) -> bool:
    # A phone's JPEG (MPO) adds previews and depth maps to the picture, and Photoshop its layers.
    if image.format in ("MPO", "PSD"):
        return False
    try:
        if not getattr(image, "is_animated", False):
            return False
    except ValueError:  # loaded and then closed: the one frame in memory is all that is left
        return False
    if image.format != "TIFF" or image.tell():
        return True
    try:
        for page in range(1, image.n_frames):
            image.seek(page)
            if not image.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & 1:  # the bit that marks a thumbnail
                return True
    finally:
        image.seek(0)
    return False


def _load(image: Any) -> None:
    # Given a file name, Pillow maps a plain TIFF into memory, and scrambles it if it is turned.
    if image.format != "TIFF":
        image.load()
        return
    filename, image.filename = image.filename, ""
    try:
        image.load()
    finally:
        image.filename = filename


def _orientation(image: Image.Image) -> tuple[bool, int, int]:
    # Pillow turns a TIFF itself as it loads. Elsewhere, most files have no metadata to parse.
    if image.format != "TIFF" and not image.info.keys().isdisjoint(_METADATA):
        with suppress(Exception):  # viewers ignore broken metadata too
            return _ORIENTATIONS[image.getexif()[ExifTags.Base.Orientation]]
    return _UPRIGHT


def _transparent_key(image: Any) -> Any:
    """Return the colour that stands for "transparent", on the scale of the decoded pixels."""
    key = image.info.get("transparency")
    if key is None or image.mode == "P":
        return None
    # Pillow brings a PNG's samples to 8 bits but not its key. Loading forgets their depth.
    stored = image.tile[0][3] if image.format == "PNG" and image.tile else None
    if stored == "RGB;16B" or (image.mode == "RGB" and max(key) > 255):
        return tuple(level >> 8 for level in key)
    if image.mode == "1":
        return 255 * bool(key)
    if stored in ("L;2", "L;4"):
        top = 3 if stored == "L;2" else 15
        return (key & top) * (255 // top)
    return key


def _levels(image: Image.Image, key: Any) -> NDArray[Any]:
    """Return grey or RGB levels, followed by alpha if the mode or a transparent `key` gives one."""
    if image.mode == "P":
        return _through_palette(image)
    if image.mode == "1":
        pixels = _unpack(image.tobytes("raw", "L"), image)
    elif image.mode == "L":
        pixels = _unpack(image.tobytes(), image)
    elif image.mode == "RGBA" and image.getchannel("A").getextrema() == (255, 255):
        pixels = _unpack(image.tobytes("raw", "RGB"), image, 3)  # far quicker than numpy's slicing
    elif image.mode in ("LA", "RGB", "RGBA"):
        pixels = np.asarray(image)
    elif image.mode[0] in "IF":
        pixels = _deep_grey(image)
    else:
        shown = {"La": "LA", "PA": "RGBA", "RGBa": "RGBA"}.get(image.mode, "RGB")
        return np.asarray(image.convert(shown))
    if key is None or image.mode in ("LA", "RGBA"):
        return pixels
    opaque = np.atleast_3d(pixels != key).any(axis=2)
    top = 255 if pixels.dtype == np.uint8 else 65535
    return np.dstack([pixels, opaque * pixels.dtype.type(top)])


def _unpack(data: bytes, image: Image.Image, *channels: int) -> NDArray[np.uint8]:
    return np.ndarray((image.height, image.width, *channels), np.uint8, data)


def _deep_grey(image: Image.Image) -> NDArray[Any]:
    pixels = np.asarray(image)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    tags = getattr(image, "tag_v2", {})
    if tags.get(_BITS_PER_SAMPLE) == (32,) and tags.get(_SAMPLE_FORMAT, (1,)) == (1,):
        pixels = pixels.view(np.uint32) if pixels.dtype == np.int32 else pixels
    if tags.get(_PHOTOMETRIC) == 0:  # white is zero, which Pillow undoes only up to 8 bits
        return pixels.max() - pixels if image.mode == "F" else ~pixels
    return pixels


def _through_palette(image: Image.Image) -> NDArray[np.uint8]:
    colours = bytes(image.getpalette("RGBA") or ()).ljust(1024, b"\0")
    red, green, blue, alpha = (colours[channel::4] for channel in range(4))
    transparency = image.info.get("transparency")
    if isinstance(transparency, int):
        alpha = bytes(255 * (index != transparency) for index in range(256))
    elif transparency is not None:
        alpha = bytes(transparency[:256]).ljust(256, b"\xff")

    # Only the entries in use count: black and white from a palette of many colours are grey.
    grey = red == green == blue or all(
        red[index] == green[index] == blue[index] for index in np.flatnonzero(image.histogram())
    )
    tables = [red] if grey else [red, green, blue]
    if image.has_transparency_data:
        tables.append(alpha)
    indices = image.tobytes()
    planes = [_unpack(indices.translate(table), image) for table in tables]
    return planes[0] if len(planes) == 1 else np.dstack(planes)
