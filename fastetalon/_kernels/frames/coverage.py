"""From contrast to coverage, object by object, and from coverage to crops."""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames.planes import BYTES, LANES, Planes, clear, quantile, width_of
from fastetalon._kernels.frames.runs import (
    AREA,
    BOTTOM,
    FIRST,
    LEFT,
    NEXT,
    PIECE,
    RIGHT,
    ROW,
    START,
    STOP,
    TOP,
    Table,
)
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector
from fastetalon._runtime.simd.prefetch import prefetch

# Coverage above this is an object's own. A stroke that falls between two pixels gives each 127.
SOLID = 110
FRINGE = 2  # how far an object's grey edge may reach beyond that
_OWN = 255  # the mark of an object's own pixel; one that is near it has 1

# The columns of a table of tones: an object's contrast, the level from which its coverage rises
# and how fast, the plane that they refer to, the step across its outline beyond the noise, and
# whether it is unevenly shaded, and too thin or mottled to have a plain inside.
LEVEL, LOW, GAIN, SOURCE, EDGE, SHADED, SLIGHT = range(7)
TONE_COLUMNS = 7

_SAMPLES = 600
_STRONG = 64  # a fainter patch with a soft outline is light or shade, not a blurred object
_AHEAD = 6  # rows: a piece is walked down the picture, which the CPU does not foresee


@helper
def _within(count: int) -> Vector:
    return simd.iota(np.int16, LANES) < min(count, LANES)


@helper
def _run_pixels(planes: Planes, plane: int, y: int, x: int, stop: int) -> Vector:
    return simd.select(_within(stop - x), simd.load(planes, (plane, y, x + 1), LANES), 0)


@helper
def _fetch_below(planes: Planes, plane: int, y: int, x: int) -> None:
    prefetch(planes, (plane * planes.shape[1] + y + _AHEAD) * planes.shape[2] + x + LANES // 2)


@helper
def _merge(out: NDArray[np.uint8], index: int | tuple[int, int, int], pixels: Vector) -> None:
    simd.store(out, index, simd.load(out, index, LANES) | pixels)


@helper
def _extremes(contrast: Planes, runs: Table, run: int) -> tuple[int, int]:
    """Return a piece's peak contrast, smoothed and as it is."""
    smooth = sharp = simd.zeros(np.uint8, LANES)
    while run >= 0:
        y, stop = runs[run, ROW], runs[run, STOP]
        for x in range(runs[run, START], stop, LANES):
            for plane in range(2):
                _fetch_below(contrast, plane, y, x)
            smooth = simd.maximum(smooth, _run_pixels(contrast, 0, y, x, stop))
            sharp = simd.maximum(sharp, _run_pixels(contrast, 1, y, x, stop))
        run = runs[run, NEXT]
    return simd.largest(smooth), simd.largest(sharp)


@helper
def _sample(
    contrast: Planes,
    plane: int,
    runs: Table,
    run: int,
    stride: int,
    span: int,
    floor: float,
    inner: Table,
) -> tuple[int, int, float]:
    """Fill the histogram `inner` with a piece's levels away from its edges, from a sample.

    Return how many those are, how many samples were above `floor`, and the step at the outline
    over `span` pixels.
    """
    height, width = contrast.shape[1], width_of(contrast)
    clear(inner)
    count = above = outline = steps = x = 0
    while run >= 0:
        y = runs[run, ROW]
        x += runs[run, START]
        while x < runs[run, STOP]:
            here = simd.item(contrast, (plane, y, x + 1))
            up = np.int64(simd.item(contrast, (plane, max(y - span, 0), x + 1)))
            down = np.int64(simd.item(contrast, (plane, min(y + span, height - 1), x + 1)))
            left = np.int64(simd.item(contrast, (plane, y, max(x + 1 - span, 1))))
            right = np.int64(simd.item(contrast, (plane, y, min(x + 1 + span, width))))
            slope, least = max(abs(up - down), abs(left - right)), min(up, down, left, right)
            is_inner = (min(least, here) > floor) & (slope < 0.4 * here)
            inner[here] += is_inner
            count += is_inner
            above += here > floor
            on_outline = (here > floor) & (least <= floor)
            outline += on_outline
            steps += on_outline * (here - least)
            x += stride
        x -= runs[run, STOP]
        run = runs[run, NEXT]
    return count, above, steps / outline if outline else np.inf


@helper
def _level_at(histogram: Table, count: int, share: float) -> float:
    return float(np.int64(quantile(histogram, count, share) + 0.5))


@kernel
def measure_tones(
    contrast: Planes, runs: Table, pieces: Table, noise: float, tones: NDArray[np.float64]
) -> None:
    """Put each piece's edge at half its contrast, or lower if parts of it are dimmer than that."""
    inner = simd.scratch(np.int32, 256)
    for piece in range(len(pieces)):
        first, stride = pieces[piece, FIRST], 1 + pieces[piece, AREA] // _SAMPLES
        peak, sharp_peak = _extremes(contrast, runs, first)
        source = 1 if sharp_peak > 12 * noise else 0
        spread = noise if source else 0.4 * noise
        floor = max(0.15 * peak, 3 * spread)
        # A blurred outline is still steep for the size of its object. That of a spot of glare is
        # not, and a band of light or shade crosses the picture.
        is_band = pieces[piece, RIGHT] - pieces[piece, LEFT] == width_of(contrast)
        is_band |= pieces[piece, BOTTOM] - pieces[piece, TOP] == contrast.shape[1]
        broad = int(pieces[piece, AREA] ** 0.5 / 12) if peak > _STRONG and not is_band else 0
        for span in (2, broad, 2):
            count, above, step = _sample(contrast, source, runs, first, stride, span, floor, inner)
            if broad <= 2 or step > 0.25 * peak:
                break
        level = dim = (sharp_peak if source else peak) - spread
        middle = 0.5 * level
        if count * 16 > above:
            level, dim = _level_at(inner, count, 0.6), _level_at(inner, count, 0.08)
            is_plain = _level_at(inner, count, 0.9) - _level_at(inner, count, 0.4) < 0.15 * level
            # A little of something faint beside a plain object is its shadow.
            own = _level_at(inner, count, 0.3) if is_plain and 3 * dim < level else dim
            middle = min(0.5 * level, 0.65 * own)
        # The ramp keeps clear of the scatter of both the background and the object.
        reach = max(min(middle - 3 * spread, 2 * dim - level - middle), 0.3 * middle, 0.5)
        tones[piece, LEVEL], tones[piece, SOURCE] = level, source
        excess = step**2 - (1.7 * spread) ** 2  # noise alone makes steps, too
        tones[piece, EDGE] = excess**0.5 if excess > max(1.75 * spread, 2.5) ** 2 else 0.0
        tones[piece, SHADED] = count > 30 and middle < 0.45 * level - spread
        tones[piece, SLIGHT] = noise > 0 and (count * 8 < above or dim < 0.6 * level)
        low, high = middle - reach, middle + reach
        tones[piece, LOW], tones[piece, GAIN] = low, 255 / (high - low)


@kernel
def dismiss(pieces: Table, tones: NDArray[np.float64], clutter: float, strongest: int) -> float:
    """Set the gain to zero for the pieces that are no objects; return the faintest level left.

    The smaller a piece, the more it must stand out from the `clutter`, and the nearer it must come
    to the `strongest` contrast, unlike dust and ringing. Unlike glare, it must have an edge.
    """
    largest, faintest = 0, np.inf
    for piece in range(len(pieces)):
        largest = max(largest, pieces[piece, AREA])
    for piece in range(len(pieces)):
        level, area = tones[piece, LEVEL], pieces[piece, AREA]
        share = 0.15 + 5 / area**0.5 if tones[piece, SHADED] else 0.05 + 1.5 / area**0.5
        if tones[piece, SLIGHT]:  # beside something much larger, a faint one is a scratch
            share = max(share, min((largest / area / 200) ** 0.5, 0.5))
        least = max(clutter * min(1.3 + 8 / area**0.5, 4), strongest * min(share, 0.6))
        is_soft = tones[piece, EDGE] < level * (0.15 if level > 3.5 * strongest else 0.03)
        if level < least or is_soft:
            tones[piece, GAIN] = 0
        else:
            faintest = min(faintest, level)
    return faintest


@kernel
def paint(
    contrast: Planes, runs: Table, tones: NDArray[np.float64], out: Planes, top: int, bottom: int
) -> None:
    """Write some rows of coverage, which is zero outside the runs."""
    run = 0
    while run < len(runs) and runs[run, ROW] < top:
        run += 1
    for y in range(top, bottom):
        for x in range(out.shape[2]):
            out[0, y, x] = 0
        while run < len(runs) and runs[run, ROW] == y:
            piece, stop = runs[run, PIECE], runs[run, STOP]
            source, low, gain = int(tones[piece, SOURCE]), tones[piece, LOW], tones[piece, GAIN]
            for x in range(runs[run, START], stop if gain else 0, LANES):
                _fetch_below(contrast, source, y, x)
                levels = simd.convert(_run_pixels(contrast, source, y, x, stop), np.float32)
                cover = simd.minimum(simd.maximum((levels - low) * gain + 0.5, 0), 255)
                _merge(out, (0, y, x + 1), simd.convert(simd.convert(cover, np.int32), np.uint8))
            run += 1


@kernel
def lay_out(
    pieces: Table, width: int, height: int, boxes: NDArray[np.int64], cut: NDArray[np.bool_]
) -> int:
    """Give each piece a box with room for its fringe, one after another; return their size."""
    size = 0
    for piece in range(len(pieces)):
        left, top = pieces[piece, LEFT], pieces[piece, TOP]
        right, bottom = pieces[piece, RIGHT], pieces[piece, BOTTOM]
        cut[piece] = min(left, top, width - right, height - bottom) == 0
        boxes[piece, 0] = size
        boxes[piece, 1], boxes[piece, 2] = max(left - FRINGE, 0), max(top - FRINGE, 0)
        boxes[piece, 3] = min(right + FRINGE, width) - boxes[piece, 1]
        boxes[piece, 4] = min(bottom + FRINGE, height) - boxes[piece, 2]
        # With room for its marks, and for a vector that overshoots them.
        size += boxes[piece, 3] * boxes[piece, 4] + _lead(boxes[piece, 3]) + BYTES
    return size


@kernel
def crop(
    cover: Planes, runs: Table, pieces: Table, boxes: NDArray[np.int64], out: NDArray[np.uint8]
) -> None:
    """Copy each piece's runs and the grey pixels near them into its box."""
    for piece in range(len(pieces)):
        offset, left, top = boxes[piece, 0], boxes[piece, 1], boxes[piece, 2]
        width, height = boxes[piece, 3], boxes[piece, 4]
        # The marks lie so far ahead in the crop's own space that each is read before it is lost.
        marks = out[offset + _lead(width) :]
        _mark(runs, pieces[piece, FIRST], left, top, width, height, marks)
        for y in range(height):
            for x in range(0, width, BYTES):
                _fetch_below(cover, 0, top + y, left + x)
                near = simd.zeros(np.uint8, BYTES)
                for shift in range(-FRINGE, FRINGE + 1):
                    near |= simd.load(marks, min(max(y + shift, 0), height - 1) * width + x, BYTES)
                is_own = simd.load(marks, y * width + x, BYTES) == _OWN
                pixels = simd.load(cover, (0, top + y, left + x + 1), BYTES)
                wanted = is_own | ((near != 0) & (pixels <= SOLID))
                simd.store(out, offset + y * width + x, simd.select(wanted, pixels, 0))
        for at in range(width * height, width * height + _lead(width) + BYTES):
            out[np.uint64(offset + at)] = 0


@helper
def _lead(width: int) -> int:
    return FRINGE * width + BYTES


@helper
def _mark(
    runs: Table, run: int, left: int, top: int, width: int, height: int, marks: NDArray[np.uint8]
) -> None:
    """Mark a piece's own pixels in its box, and those that are near them along a row."""
    for at in range(0, width * height, BYTES):
        simd.store(marks, at, simd.zeros(np.uint8, BYTES))
    marked = 0
    while run >= 0:
        row = (runs[run, ROW] - top) * width
        start, stop = row + runs[run, START] - left, row + runs[run, STOP] - left
        end = min(stop + FRINGE, row + width)
        # Runs come in order, so the zeros that overshoot fall where nothing is marked yet.
        for at in range(max(start - FRINGE, row, marked), end, BYTES):
            near = simd.convert(_first(end - at), np.uint8)
            simd.store(marks, at, simd.select(_first(stop - at) ^ _first(start - at), _OWN, near))
        marked, run = stop, runs[run, NEXT]


@helper
def _first(count: int) -> Vector:
    return simd.iota(np.int8, BYTES) < min(max(count, 0), BYTES)
