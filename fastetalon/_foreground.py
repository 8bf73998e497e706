"""The foreground stage: images of any kind in, silhouettes out.

A drawing, clean or with inverted pixels, takes one kernel. What that kernel finds to be a
photograph goes through `segmentation` first.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import foreground as kernels
from fastetalon._kernels.shapes.plane import SLACK, plane_size
from fastetalon._kernels.shapes.silhouette import SHAPE, SIDE
from fastetalon._runtime.threads import run_blocks
from fastetalon._silhouettes import Silhouettes, join
from fastetalon.images import ImageBatch, ImageLike, as_grey, as_pixels, image_name
from fastetalon.segmentation import Regions, isolate

T = TypeVar("T")
Pixels = NDArray[Any]

_POLARITIES = {"auto": kernels.AUTO, "bright": kernels.BRIGHT, "dark": kernels.DARK}
_READINGS = _POLARITIES | {"mask": kernels.MASK, "coverage": kernels.COVERAGE}
_BYTE = np.dtype(np.uint8)
# A chunk is held at once: enough to hide Python's cost, little enough to stay in cache.
CHUNK_IMAGES, _CHUNK_PIXELS = 64, 1 << 20
_FILE_NS, _TINY_FILE_NS, _TINY_FILE_PIXELS = 200_000, 50_000, 128 * 128
_CUT_OUT_SHARE = 0.05  # with this much transparent, a picture's shape is its alpha
_LEAST_GREY_RANGE = 32  # under this, a colour picture's shape differs in hue, not brightness


def check_polarity(foreground: object) -> str:
    """Return the option `foreground`, if it is valid."""
    if not isinstance(foreground, str) or foreground not in _POLARITIES:
        raise ValueError(f"foreground must be 'auto', 'bright' or 'dark', not {foreground!r}")
    return foreground


def silhouette(image: ImageLike, polarity: str) -> Silhouettes:
    """Return the one shape of an image."""
    picture, polarity_of_picture = as_bytes(as_pixels(image), polarity, lambda: image_name(image))
    return _of_pictures([(picture, polarity_of_picture)], lambda _: image_name(image))


def map_silhouettes(
    batch: ImageBatch, polarity: str, consume: Callable[[int, Silhouettes], T], item_ns: float
) -> list[T]:
    """Return `consume(start, silhouettes)` for each chunk of a batch, in order.

    The chunks run in parallel and are decoded as they are needed. `item_ns` is what `consume`
    costs an image.
    """
    results: dict[int, T] = {}
    chunks = _stack_chunks if batch.stack is not None and batch.stack.ndim == 3 else _list_chunks

    def work(start: int, stop: int) -> None:
        for first, silhouettes in chunks(batch, start, stop, polarity):
            results[first] = consume(first, silhouettes)

    if size := batch.array_size():
        run_blocks(work, len(batch), item_ns + 1000 + size / 4)
    elif item_ns < _TINY_FILE_NS and _are_tiny(batch):
        work(0, len(batch))
    else:
        run_blocks(work, len(batch), item_ns + _FILE_NS)
    return [results[start] for start in sorted(results)]


def all_silhouettes(batch: ImageBatch, polarity: str) -> Silhouettes:
    """Return the silhouettes of a batch of examples."""
    if not len(batch):
        raise ValueError("images is empty; give at least one example")
    return join(map_silhouettes(batch, polarity, lambda _, chunk: chunk, 0))


def of_coverages(coverages: list[NDArray[np.uint8]]) -> Silhouettes:
    """Return the silhouettes of C-contiguous pictures that already hold a shape's coverage."""
    return _of_pictures([(coverage, "coverage") for coverage in coverages], "coverage {}".format)


def of_regions(regions: Regions) -> Silhouettes:
    """Return the silhouettes of segmented objects, placed in their frame."""
    offset, left, top, width, height = regions.boxes.T
    layout = np.column_stack([offset, width, height, np.full_like(offset, kernels.COVERAGE)])
    plane = int(np.max(plane_size(width, height), initial=0))
    found, _ = _extract(regions.pixels, layout, plane, regions.pixels.size)
    shapes, step = found.shapes, regions.step
    for fields, origin in ((("x", "left", "right"), left), (("y", "top", "bottom"), top)):
        for field in fields:
            shapes[field] = (shapes[field] + origin) * step
        shapes[fields[0]] += (step - 1) / 2
    shapes["radius"] *= step
    shapes["touches_border"] = regions.cut
    return found


def as_bytes(pixels: Pixels, polarity: str, name: Callable[[], str]) -> tuple[Pixels, str]:
    """Return a picture as C-contiguous grey or RGB bytes, and the polarity of its shape there.

    The polarity "mask" marks a bool array, in which True is the shape even if it fills the array.
    """
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        alpha = pixels[..., -1]
        if np.mean(alpha <= alpha.max() / 2) >= _CUT_OUT_SHARE:
            pixels, polarity = alpha, "bright"
        else:
            pixels = as_grey(pixels)
    if pixels.dtype == _BYTE:
        return np.ascontiguousarray(pixels), polarity
    if pixels.dtype == bool:
        return np.ascontiguousarray(np.atleast_3d(pixels).any(axis=2), np.uint8), "mask"
    return _stretched(pixels[None], lambda _: name())[0], polarity


def _stretched(stack: Pixels, name: Callable[[int], str]) -> Pixels:
    """Map each image's own range to 0..255."""
    is_narrow = stack.dtype.itemsize < 4 or stack.dtype == np.float32
    floats = np.require(stack, np.float32 if is_narrow else np.float64, ["C", "A"])
    out = np.empty(stack.shape, np.uint8)
    bad = kernels.to_bytes(floats.reshape(len(stack), -1), out.reshape(len(stack), -1))
    if bad >= 0:
        raise ValueError(
            f"{name(bad)} holds NaN or infinity; fill those pixels with the background"
        )
    return out


def _are_tiny(batch: ImageBatch) -> bool:
    """Tell by a few of many files if decoding is mostly Python, which threads would fight over."""
    sample = range(0, len(batch), len(batch) // 3) if len(batch) > CHUNK_IMAGES else []
    with suppress(OSError, ValueError, TypeError):  # a bad file is reported in its turn
        return bool(sample) and all(batch[index].size <= _TINY_FILE_PIXELS for index in sample)
    return False


def _stack_chunks(
    batch: ImageBatch, start: int, stop: int, polarity: str
) -> Iterator[tuple[int, Silhouettes]]:
    assert batch.stack is not None
    _, height, width = batch.stack.shape
    size = min(max(_CHUNK_PIXELS // (height * width), 1), CHUNK_IMAGES, stop - start)
    polarity = "mask" if batch.stack.dtype == bool else polarity
    layout = np.empty((size, 4), np.int64)
    layout[:] = 0, width, height, _READINGS[polarity]
    layout[:, 0] = np.arange(0, size * height * width, height * width)
    for first in range(start, stop, size):

        def name(index: int, first: int = first) -> str:
            return batch.name(first + index)

        chunk = batch.stack[first : min(first + size, stop)]
        is_bytes = chunk.dtype in (_BYTE, bool)
        chunk = np.ascontiguousarray(chunk, np.uint8) if is_bytes else _stretched(chunk, name)
        room = len(chunk) * min(width, SIDE) * min(height, SIDE)
        found, unfinished = _extract(
            chunk.ravel(), layout[: len(chunk)], plane_size(width, height), room
        )
        yield (
            first,
            _finish(found, [(one, polarity) for one in chunk], name) if unfinished else found,
        )


def _list_chunks(
    batch: ImageBatch, start: int, stop: int, polarity: str
) -> Iterator[tuple[int, Silhouettes]]:
    pictures: list[tuple[Pixels, str]] = []
    held = 0
    for index in range(start, stop):
        pictures.append(as_bytes(batch[index], polarity, lambda: batch.name(index)))  # noqa: B023
        held += pictures[-1][0].size
        if held >= _CHUNK_PIXELS or len(pictures) == CHUNK_IMAGES or index == stop - 1:
            yield start, _of_pictures(pictures, lambda at: batch.name(start + at))  # noqa: B023
            start, pictures, held = index + 1, [], 0


def _of_pictures(pictures: list[tuple[Pixels, str]], name: Callable[[int], str]) -> Silhouettes:
    greys: list[Any] = []
    layout, offset, plane, room = [], 0, 0, 0
    for picture, polarity in pictures:
        grey = picture if picture.ndim == 2 else _brightness(picture)
        height, width = grey.shape
        greys.append(grey)
        layout.append((offset, width, height, _READINGS[polarity]))
        offset += width * height
        plane = max(plane, plane_size(width, height))
        room += min(width * height, SIDE * SIDE)
    # Joining bytes keeps the GIL, which is cheaper than handing it over for each small image.
    pixels = greys[0].ravel() if len(greys) == 1 else np.frombuffer(b"".join(greys), np.uint8)
    found, unfinished = _extract(pixels, np.array(layout, np.int64), plane, room)
    return _finish(found, pictures, name) if unfinished else found


def _brightness(picture: Pixels) -> Pixels:
    """Return a colour picture's grey, or a blank that sends it to `segmentation`."""
    grey = as_grey(picture)
    return grey if np.ptp(grey) >= _LEAST_GREY_RANGE else np.zeros((1, 1), np.uint8)


def _extract(
    pixels: Pixels, layout: NDArray[np.int64], plane: int, room: int
) -> tuple[Silhouettes, int]:
    out, shapes = np.empty(room + SLACK, _BYTE), np.empty(len(layout), SHAPE)
    planes = np.empty((kernels.PLANES, plane + -plane % 64), _BYTE)
    return Silhouettes(out, shapes), kernels.extract(pixels, layout, planes, out, shapes)


def _finish(
    found: Silhouettes, pictures: list[tuple[Pixels, str]], name: Callable[[int], str]
) -> Silhouettes:
    """Segment the pictures that are not drawings, and refuse those that show nothing."""
    parts = []
    for index, (picture, polarity) in enumerate(pictures):
        status, part = found.shapes["status"][index], found.take(slice(index, index + 1))
        if status == kernels.PHOTO or (status == kernels.BLANK and picture.ndim == 3):
            part = of_regions(isolate(picture, polarity))
        if not len(part.shapes) or part.shapes["status"][0] != kernels.DONE:
            raise ValueError(
                f"{name(index)} is blank: no shape stands out from its background"
                + ("" if polarity in ("auto", "mask") else f" as {polarity}")
            )
        parts.append(part)
    return join(parts)
