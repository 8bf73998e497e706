"""Cut the shapes out of many pictures, a chunk at a time and on all threads."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

import numpy as np

from fastetalon._chunks import CHUNK_SHAPES, map_chunks
from fastetalon._foreground.extraction import extract, finish, of_pictures, of_regions
from fastetalon._foreground.pictures import BYTE, READINGS, Pixels, as_bytes, stretched
from fastetalon._kernels.shapes.plane import plane_size
from fastetalon._kernels.shapes.silhouette import SIDE
from fastetalon._runtime.threads import run_blocks
from fastetalon._silhouettes import Silhouettes, join
from fastetalon.images import ImageBatch
from fastetalon.segmentation import Regions

T = TypeVar("T")

_CHUNK_PIXELS = 1 << 20  # a chunk of large pictures ends sooner
# A block hands the GIL over a dozen times; with less work than this, threads only queue for it.
_SHORTEST_BLOCK_NS = 400_000
_FILE_NS, _TINY_FILE_NS, _TINY_FILE_PIXELS = 200_000, 50_000, 128 * 128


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
        cost = item_ns + 1000 + size / 4
        run_blocks(work, len(batch), cost, multiple=math.ceil(_SHORTEST_BLOCK_NS / cost))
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


def map_regions(regions: Regions, consume: Callable[[Silhouettes], T], item_ns: float) -> list[T]:
    """Return `consume(silhouettes)` for each chunk of a frame's objects, in order."""

    def compute(chunk: slice) -> T:
        part = regions._replace(boxes=regions.boxes[chunk], cut=regions.cut[chunk])
        return consume(of_regions(part))

    # A block pays for a dozen numpy calls under the GIL, so it should hold several small objects.
    count = len(regions.boxes)
    pixels = regions.pixels.size // max(count, 1)
    multiple = min(1 + _CHUNK_PIXELS // (pixels + 1), 32)
    return map_chunks(compute, count, item_ns + pixels / 4, multiple=multiple)


def _are_tiny(batch: ImageBatch) -> bool:
    """Tell by a few of many files if decoding is mostly Python, which threads would fight over."""
    sample = range(0, len(batch), len(batch) // 3) if len(batch) > CHUNK_SHAPES else []
    with suppress(OSError, ValueError, TypeError):  # a bad file is reported in its turn
        return bool(sample) and all(batch[index].size <= _TINY_FILE_PIXELS for index in sample)
    return False


def _stack_chunks(
    batch: ImageBatch, start: int, stop: int, polarity: str
) -> Iterator[tuple[int, Silhouettes]]:
    assert batch.stack is not None
    _, height, width = batch.stack.shape
    size = min(max(_CHUNK_PIXELS // (height * width), 1), CHUNK_SHAPES, stop - start)
    polarity = "mask" if batch.stack.dtype == bool else polarity
    layout = np.empty((size, 4), np.int64)
    layout[:] = 0, width, height, READINGS[polarity]
    layout[:, 0] = np.arange(0, size * height * width, height * width)
    for first in range(start, stop, size):

        def name(index: int, first: int = first) -> str:
            return batch.name(first + index)

        chunk = batch.stack[first : min(first + size, stop)]
        is_bytes = chunk.dtype in (BYTE, bool)
        chunk = np.ascontiguousarray(chunk, np.uint8) if is_bytes else stretched(chunk, name)
        room = len(chunk) * min(width, SIDE) * min(height, SIDE)
        found, unfinished = extract(
            chunk.ravel(), layout[: len(chunk)], plane_size(width, height), room
        )
        yield (
            first,
            finish(found, [(one, polarity) for one in chunk], name) if unfinished else found,
        )


def _list_chunks(
    batch: ImageBatch, start: int, stop: int, polarity: str
) -> Iterator[tuple[int, Silhouettes]]:
    pictures: list[tuple[Pixels, str]] = []
    held = 0
    for index in range(start, stop):
        pictures.append(as_bytes(batch[index], polarity, lambda: batch.name(index)))  # noqa: B023
        held += pictures[-1][0].size
        if held >= _CHUNK_PIXELS or len(pictures) == CHUNK_SHAPES or index == stop - 1:
            yield start, of_pictures(pictures, lambda at: batch.name(start + at))  # noqa: B023
            start, pictures, held = index + 1, [], 0
