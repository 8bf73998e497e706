"""Allocate planes and tables for the kernels, and run those."""

import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames import planes as filters
from fastetalon._kernels.frames import runs as components
from fastetalon._kernels.frames.planes import PAD, Planes
from fastetalon._kernels.frames.runs import PIECE_COLUMNS, RUN_COLUMNS, Table
from fastetalon._runtime.threads import run_blocks

_FILTER_NS = 0.07  # for one pixel of one channel
_BAND_ROWS = 128
# The allocator hands a frame's worth of memory back to the system. To fault it in again takes
# longer than to segment the frame, above all from several threads, so a few blocks are kept.
_RECYCLED_BYTES = range(1 << 17, 80 << 20)
_spare_blocks: deque[memoryview] = deque(maxlen=4)


class Pieces(NamedTuple):
    """Connected components: a table of their runs, and one with a row for each."""

    runs: Table
    table: Table


def in_bands(work: Callable[[int, int], object], height: int, row_ns: float) -> None:
    """Share rows among the threads in broad bands."""
    run_blocks(work, height, row_ns, multiple=_BAND_ROWS)


def size_of(planes: Planes) -> tuple[int, int]:
    """Return the height and width of the picture in `planes`."""
    return planes.shape[1], planes.shape[2] - PAD


def new_planes(channels: int, height: int, width: int) -> Planes:
    """Return uninitialised planes."""
    return np.empty((channels, height, width + PAD), np.uint8)


def recycled_planes(channels: int, height: int, width: int) -> Planes:
    """Return uninitialised planes, whose memory passes to a later call once no view is left."""
    size = channels * height * (width + PAD)
    if size not in _RECYCLED_BYTES:
        return new_planes(channels, height, width)
    try:
        while len(block := _spare_blocks.pop()) < size:
            pass
    except IndexError:
        block = np.empty(size, np.uint8).data
    flat = np.frombuffer(block, np.uint8, size)  # the base of every view
    weakref.finalize(flat, _spare_blocks.append, block)
    return flat.reshape(channels, height, -1)


def as_planes(pixels: NDArray[np.uint8]) -> Planes:
    """Split a grey or RGB picture into planes."""
    height, width = pixels.shape[:2]
    out = recycled_planes(1 if pixels.ndim == 2 else 3, height, width)
    return _filtered(filters.unpack, pixels.reshape(height, -1), out)


def mask_planes(mask: NDArray[Any]) -> Planes:
    """Return a plane that is 255 wherever `mask` is not 0."""
    return as_planes(np.multiply(mask != 0, np.uint8(255), order="C"))


def halved(planes: Planes) -> Planes:
    """Return the picture at half its size, rounded up."""
    height, width = size_of(planes)
    out = new_planes(len(planes), (height + 1) // 2, (width + 1) // 2)
    return _filtered(filters.halve, planes, out)


def despeckled(planes: Planes, *, gentle: bool) -> Planes:
    """Return the picture without its lone spikes if `gentle`, else after a median filter."""
    return _filtered(partial(filters.median, gentle), planes, np.empty_like(planes))


def pieces_above(plane: Planes, threshold: float, gap: int = 0) -> Pieces:
    """Return the connected components of the first plane's pixels above `threshold`."""
    level = min(max(int(threshold), 0), 255)
    height, width = size_of(plane)
    bands = {}

    def scan(top: int, bottom: int) -> None:
        pixels = (bottom - top) * width
        runs = np.empty((min(pixels // 4, 16384 + pixels // 128), RUN_COLUMNS), np.int32)
        while (count := components.find_runs(plane, level, top, bottom, runs)) > len(runs):
            runs = np.empty((count, RUN_COLUMNS), np.int32)
        bands[top] = runs[:count]

    in_bands(scan, height, _FILTER_NS * width)
    runs = bands[0] if len(bands) == 1 else np.concatenate([bands[top] for top in sorted(bands)])
    return described(runs, components.connect(runs, gap))


def described(runs: Table, count: int) -> Pieces:
    """Return the `count` pieces that the runs are numbered with."""
    table = np.empty((count, PIECE_COLUMNS), np.int32)
    components.describe(runs, table)
    return Pieces(runs, table)


def _filtered(kernel: Callable[..., None], source: NDArray[np.uint8], out: Planes) -> Planes:
    height = out.shape[1]
    in_bands(partial(kernel, source, out), height, _FILTER_NS * source.size / height)
    return out
