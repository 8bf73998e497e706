"""From a picture to the coverage of everything that stands out from its background."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames import background, coverage
from fastetalon._kernels.frames.planes import LANES, Planes, flatness, survey_noise
from fastetalon._kernels.frames.runs import AREA, PIECE, RUN_COLUMNS, Table
from fastetalon._kernels.shapes.border import frame_line
from fastetalon._runtime.arrays import aligned
from fastetalon._runtime.threads import run_blocks
from fastetalon.segmentation.banding import FAINTEST_SURE, USUAL_BANDING, measured_banding
from fastetalon.segmentation.planes import (
    Pieces,
    as_planes,
    despeckled,
    halved,
    in_bands,
    mask_planes,
    new_planes,
    pieces_above,
    recycled_planes,
    size_of,
)
from fastetalon.segmentation.sheets import sheet_area

_POLARITIES = {"auto": 0, "bright": 1, "dark": -1}
_CONTRAST_NS, _PAINT_NS = 0.2, 0.07  # for one pixel of one channel
_TONE_NS = 60  # for one run


class Foreground(NamedTuple):
    """A plane of coverage and one of contrast, whose pixels are `step` frame pixels wide.

    `shaded` holds the runs of the candidates that are unevenly shaded, and so may fall apart.
    Salt and pepper may have left clumps of up to `speck` frame pixels.
    """

    cover: Planes
    contrast: Planes
    shaded: Table
    speck: int
    step: int


class _Grid(NamedTuple):
    """A picture in cells of 2**shift pixels, with their flatness."""

    cells: Planes
    shift: int
    flatness: Planes
    usual_slope: float
    steepest: int


def unframed(pixels: NDArray[np.uint8], polarity: str) -> NDArray[np.uint8]:
    """Return a copy with the paper spread over its frame line, or `pixels` if it has none."""
    height, width = pixels.shape[:2]
    channels = 1 if pixels.ndim == 2 else 3
    depth = frame_line(pixels.ravel(), width, height, channels, _sign(polarity))
    if not depth:
        return pixels
    margins = [(depth, depth), (depth, depth), (0, 0)][: pixels.ndim]
    return np.pad(pixels[depth:-depth, depth:-depth], margins, "edge")


def foreground(
    pixels: NDArray[np.uint8], polarity: str, longest: int | None = None, *, one_shape: bool = False
) -> Foreground:
    """Return the coverage of a picture, halved until no side is over `longest`."""
    sign = _sign(polarity)
    planes, noise, speck = _without_spikes(as_planes(_amplified(pixels)))
    step = 1
    while longest and max(size_of(planes)) > longest:
        planes, step = halved(planes), 2 * step
        noise = survey_noise(planes)[0]
    grid = _grid(planes, noise)
    while grid.steepest < 5 * noise and step < 4 and min(size_of(planes)) >= 96:
        planes, step = halved(planes), 2 * step
        noise = survey_noise(planes)[0]
        grid = _grid(planes, noise)

    def candidates(
        banding: float, least: float
    ) -> tuple[Planes, Table, NDArray[np.float64], float]:
        contrast, clutter = _contrast(planes, grid, sign, banding, one_shape=one_shape)
        threshold = max(2.2 * clutter, 1.2 * noise, least)
        pieces = pieces_above(contrast, threshold)
        tones = tones_of(contrast, pieces, noise)
        faintest = coverage.dismiss(pieces.table, tones, threshold, grid.steepest)
        return contrast, pieces.runs, tones, faintest

    usual = USUAL_BANDING[len(planes)]
    contrast, runs, tones, faintest = candidates(usual, 3.0)
    if faintest < FAINTEST_SURE and (banding := measured_banding(pixels)) > usual:
        contrast, runs, tones, _ = candidates(banding, max(banding / 2, 3.0))
        tones[tones[:, coverage.LEVEL] < banding, coverage.GAIN] = 0
    cover, (height, width) = planes[:1], size_of(planes)  # the picture is no longer needed
    in_bands(partial(coverage.paint, contrast, runs, tones, cover), height, _PAINT_NS * width)
    is_shaded = tones[:, coverage.SHADED]
    shaded = runs[is_shaded[runs[:, PIECE]] > 0] if np.count_nonzero(is_shaded) else runs[:0]
    return Foreground(cover, contrast, shaded, speck, step)


def mask_foreground(mask: NDArray[Any]) -> Foreground:
    """Return the coverage of a mask, in which all but 0 is an object, however much it covers."""
    cover, _, speck = _without_spikes(mask_planes(mask))
    return Foreground(cover, cover[:0], np.empty((0, RUN_COLUMNS), np.int32), speck, 1)


def tones_of(contrast: Planes, pieces: Pieces, noise: float) -> NDArray[np.float64]:
    """Return a row of `coverage.measure_tones` for each piece."""
    runs, table = pieces
    tones = np.empty((len(table), coverage.TONE_COLUMNS))

    def work(start: int, stop: int) -> None:
        coverage.measure_tones(contrast, runs, table[start:stop], noise, tones[start:stop])

    run_blocks(work, len(table), _TONE_NS * len(runs) / max(len(table), 1))
    return tones


def _sign(polarity: str) -> int:
    if polarity not in _POLARITIES:
        raise ValueError(f'polarity must be "auto", "bright" or "dark", not {polarity!r}')
    return _POLARITIES[polarity]


def _amplified(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Stretch a mask that uses only the lowest levels, such as 0 and 1.

    A mask leaps from 0 to its top. A dim photograph does not, and its steps would become edges.
    """
    if pixels.item(0) < 16 and 0 < (brightest := pixels.max()) < 16:
        steps = (np.diff(pixels.view(np.int8), axis=axis) for axis in (0, 1))
        if any((abs(step) == brightest).any() for step in steps):
            return pixels * np.uint8(255 // brightest)
    return pixels


def _without_spikes(planes: Planes) -> tuple[Planes, float, int]:
    """Remove any salt and pepper; return the noise that is left, and the area of its clumps."""
    noise, spikes, jumps = survey_noise(planes)
    if spikes < 0.001:
        return planes, noise, 0
    if jumps > 0.42:  # too dense for a median, but averaging still works
        return planes, max(noise, 200 * jumps), 0
    gentle = spikes < 0.012 and jumps < 0.2
    passes = 1 if gentle else 1 + int(10 * jumps)
    for _ in range(passes):
        planes = despeckled(planes, gentle=gentle)
    return planes, survey_noise(planes)[0], min(8 * passes**2, math.prod(size_of(planes)) // 80)


def _grid(planes: Planes, noise: float) -> _Grid:
    """Return the coarsest grid that suits the picture's size and still has flat cells."""
    longest = max(size_of(planes))
    pyramid = [planes]
    for side in (96, 400, 2048):
        if longest > side:
            pyramid.append(halved(pyramid[-1]))
    while True:
        cells, shift = pyramid.pop(), len(pyramid)
        flat = new_planes(2, *size_of(cells))
        usual, median, steepest = flatness(cells, flat)
        if not pyramid or median < 4 + 2 * noise / 2**shift:
            return _Grid(cells, shift, flat, usual, steepest)


def _contrast(
    planes: Planes, grid: _Grid, sign: int, banding: float, *, one_shape: bool
) -> tuple[Planes, float]:
    """Return the contrast, smoothed and as it is, and the level that the background's reaches."""
    height, width = size_of(planes)
    shift = max(3, (max(height, width) // 64).bit_length())
    tolerance = min(4, 1 + grid.steepest / 8) + 2.2 * grid.usual_slope
    patches = pieces_above(grid.flatness, 254 - max(int(tolerance), USUAL_BANDING[1]))
    work = np.zeros((3, -(-height >> shift), -(-width >> shift), 4), np.float32)
    background.border_level(planes, 0.5 - 0.35 * sign, work[0])
    taken = np.zeros(len(patches.table), bool)
    ratings = np.zeros((2, len(patches.table)))
    paper = background.rate_patches(grid.cells, *patches, 1 if grid.shift < 2 else 4, ratings)
    sheet = None
    if paper >= 0 and sign <= 0:
        sheet = sheet_area(
            planes, grid.cells, patches, paper, ratings[0], sign, one_shape=one_shape
        )
    if sheet is not None:
        ratings[0] = np.arange(len(taken)) == paper  # it is as good as the whole border
    for limits in _limits(grid, patches, ratings, max(tolerance, banding), sign):
        background.grow_background(grid.cells, *patches, limits, shift - grid.shift, work, taken)

    out = recycled_planes(2, height, width)

    def work_on(start: int, stop: int) -> None:
        lines = aligned((2, len(planes), width + -width % LANES))
        background.contrast(planes, work[0], shift, sign, lines, out, start, stop)

    in_bands(work_on, height, _CONTRAST_NS * len(planes) * width)
    if sheet is not None:
        out[:, :, 1 : width + 1] *= sheet
    return out, background.clutter(out, patches.runs, taken, grid.shift)


def _limits(
    grid: _Grid, patches: Pieces, ratings: NDArray[np.float64], tolerance: float, sign: int
) -> list[NDArray[np.float64]]:
    """Return how far each patch may be from the background and still be taken for it."""
    _, width = size_of(grid.cells)
    border, brightness = ratings
    area = patches.table[:, AREA]
    if sign:
        mean = grid.cells[len(grid.cells) // 2, :, 1 : width + 1].mean()
        border[sign * (brightness / area - mean) > tolerance] = 0
    limits = np.where(border > 0.1, max(tolerance, grid.steepest / 4), tolerance)
    if not len(border) or border.max() < (0.02 if sign else 0.25):
        return [limits]
    seed = np.full(len(border), -1.0)
    seed[border.argmax()] = np.inf
    return [seed, limits]
