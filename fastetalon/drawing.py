"""Pictures of results, drawn with Pillow."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from fastetalon._lettering import font, legible
from fastetalon.images import ImageLike, as_grey, as_pixels
from fastetalon.match import Match

__all__ = ["annotate", "confusion_picture", "gallery"]

_KNOWN, _UNKNOWN, _ARROW = (52, 211, 153), (251, 113, 133), (251, 176, 36)
_NIGHT, _TILE, _SHAPE = (15, 23, 42), (30, 41, 59), (226, 232, 240)
_MUTED = (148, 163, 184)
_SMALLEST_TEXT = 11
_MOST_NAMES = 400
_SHORTEST_SIDE = 400  # a smaller picture is enlarged, to make room for text


def annotate(image: ImageLike, matches: Match | Iterable[Match]) -> Image.Image:
    """Draw matches on a copy of the image in which they were found.

    A known shape gets a green box, its label and angle, and an arrow from its centroid that
    points to where its example's top is. An unknown one gets a red box with only its corners.

    Parameters
    ----------
    image : image
    matches : Match or iterable of Match
        From `Recognizer.recognize` or `Recognizer.find`.

    Returns
    -------
    PIL.Image.Image
        RGB. If both sides are under 400 pixels, it is enlarged by a whole factor.
    """
    matches = [matches] if isinstance(matches, Match) else list(matches)
    picture = _as_rgb(as_pixels(image))
    zoom = math.ceil(_SHORTEST_SIDE / max(picture.size))
    if zoom > 1:
        size = picture.width * zoom, picture.height * zoom
        picture = picture.resize(size, Image.Resampling.NEAREST)
    pen, marks = ImageDraw.Draw(picture), []
    for match in matches:
        left, top, right, bottom = box = [zoom * edge for edge in match.box]
        # Text grows with the picture, but not so much that it hides a small object.
        fitting = min(max(*picture.size, 600) / 36, max(right - left, bottom - top) / 4)
        text_size = round(max(fitting, _SMALLEST_TEXT))
        line = round(text_size / 9)
        _draw_box(pen, box, line, match.label is not None)
        _draw_arrow(pen, match, zoom, line)
        marks.append((text_size, match, left - line, top - line))
    for text_size, match, left, top in sorted(marks, key=lambda mark: mark[0]):  # largest on top
        _draw_tag(pen, match, left, top, text_size, picture.width)
    return picture


def _as_rgb(pixels: NDArray[Any]) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        pixels = as_grey(pixels)
    if pixels.dtype != np.uint8:
        levels = pixels.astype(np.float64)
        levels -= levels.min()
        pixels = np.rint(levels * (255 / (levels.max() or 1))).astype(np.uint8)
    picture = Image.fromarray(pixels)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _caption(match: Match) -> str:
    if match.label is None:
        return "? unknown"
    angle = "" if match.angle is None else f"  {match.angle:z.0f}°"
    return f"{legible(match.label)}{angle}{' mirrored' if match.mirrored else ''}"


def _draw_box(pen: ImageDraw.ImageDraw, box: list[int], line: int, is_known: bool) -> None:
    left, top, right, bottom = box[0] - line, box[1] - line, box[2] + line - 1, box[3] + line - 1
    if is_known:
        pen.rectangle((left, top, right, bottom), outline=_KNOWN, width=line)
        return
    arm = min(right - left, bottom - top) / 4
    for x, across in ((left, arm), (right, -arm)):
        for y, down in ((top, arm), (bottom, -arm)):
            pen.line([(x + across, y), (x, y), (x, y + down)], _UNKNOWN, line + 1)


def _draw_arrow(pen: ImageDraw.ImageDraw, match: Match, zoom: float, line: int) -> None:
    if match.label is None or match.angle is None:
        return
    left, top, right, bottom = match.box
    length = 0.4 * zoom * max(right - left, bottom - top)
    start = complex(match.x + 0.5, match.y + 0.5) * zoom
    ahead = -1j * np.exp(-1j * math.radians(match.angle))  # up, turned; y runs down
    head = min(5 * line, length / 2)
    neck = start + ahead * (length - head)
    barbs = neck + ahead * head * np.array([1, 0.5j, -0.5j])
    pen.line([(start.real, start.imag), (neck.real, neck.imag)], _ARROW, line)
    pen.polygon([(point.real, point.imag) for point in barbs], _ARROW)
    pen.circle((start.real, start.imag), 1.3 * line, _ARROW)


def _draw_tag(
    pen: ImageDraw.ImageDraw, match: Match, left: int, bottom: int, size: int, limit: int
) -> None:
    """Write the caption above its box, or as near to there as the picture's edges allow."""
    text = _caption(match)
    width, height = font(size).getlength(text) + 0.6 * size, 1.4 * size
    x, y = max(min(left, limit - width), 0), max(bottom - height, 0)
    pen.rectangle((x, y, x + width, y + height), _UNKNOWN if match.label is None else _KNOWN)
    pen.text((x + width / 2, y + height / 2), text, _NIGHT, font(size), "mm")


def gallery(
    examples: Sequence[tuple[ImageLike, Any]],
    rows: Mapping[str, Sequence[tuple[ImageLike, Match]]],
) -> Image.Image:
    """Lay out a few small, square pictures: what was taught, and below it what was recognised.

    Parameters
    ----------
    examples : sequence of (image, label)
    rows : mapping from a title to a sequence of (image, Match)

    Returns
    -------
    PIL.Image.Image
    """
    sections: dict[str, Sequence[tuple[ImageLike, Any]]] = {"taught from these": examples, **rows}
    fine = 2  # drawn larger and then reduced, which smooths the arrows
    side, gap, title, caption = (fine * length for length in (195, 14, 34, 34))
    step, columns = title + side + caption, max(map(len, sections.values()))
    sheet = Image.new("RGB", (columns * (side + gap) + gap, len(sections) * step + gap), _NIGHT)
    pen = ImageDraw.Draw(sheet)
    for row, (heading, tiles) in enumerate(sections.items()):
        top = row * step + title
        pen.text((gap, top - 0.4 * title), legible(heading), _MUTED, font(14 * fine), "lm")
        for column, (image, match) in enumerate(tiles):
            left, grey = gap + column * (side + gap), _as_rgb(as_pixels(image)).convert("L")
            tile = Image.new("RGB", (side, side), _TILE)
            tile.paste(_SHAPE, mask=grey.resize(tile.size, Image.Resampling.NEAREST))
            text, colour = legible(match), _SHAPE
            if isinstance(match, Match):
                _draw_arrow(ImageDraw.Draw(tile), match, side / grey.width, 3 * fine)
                text, colour = _caption(match), _UNKNOWN if match.label is None else _KNOWN
            pen.rounded_rectangle(
                (left, top, left + side - 1, top + side + caption), gap / 2, _TILE
            )
            sheet.paste(tile, (left, top))
            middle = left + side / 2, top + side + caption / 2
            pen.text(middle, text, colour, font(17 * fine), "mm")
    return sheet.reduce(fine)


def confusion_picture(matrix: ArrayLike, classes: Iterable[Any]) -> Image.Image:
    """Draw a confusion matrix: right answers in green, mistakes in red.

    Parameters
    ----------
    matrix : array, shape (classes, classes)
        Counts, with a row for each true class. A cell's depth of colour is its share of its row.
    classes : sequence of labels
        They are written if there are up to 400.

    Returns
    -------
    PIL.Image.Image
    """
    counts, names = np.asarray(matrix), [legible(name) for name in classes]
    if not names or counts.shape != (len(names),) * 2:
        raise ValueError(f"matrix has shape {counts.shape}, but there are {len(names)} classes")
    is_named = len(names) <= _MOST_NAMES
    cell = max(min(56, 900 // len(names)), 16) if is_named else max(3200 // len(names), 1)
    text, grid, pad = font(min(16, round(0.75 * cell)) or 1), cell * len(names), 44
    margin = pad + (math.ceil(max(map(text.getlength, names))) + 8 if is_named else 0)

    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    depth = np.where(counts > 0, 0.25 + 0.75 * shares, 0)  # even one mistake must show
    levels = np.rint(127 * depth).astype(np.uint8) + np.eye(len(names), dtype=np.uint8) * 128
    cells = Image.fromarray(levels).resize((grid, grid), Image.Resampling.NEAREST)
    ramps = [np.linspace((248, 250, 252), colour, 128) for colour in (_UNKNOWN, _KNOWN)]
    cells.putpalette(np.concatenate(ramps).astype(np.uint8).tobytes())

    sheet = Image.new("RGB", (margin + grid + pad // 2,) * 2, "white")
    sheet.paste(cells, (margin, margin))
    pen, middles = ImageDraw.Draw(sheet), margin + cell * (np.arange(len(names)) + 0.5)
    if is_named:
        top = Image.new("RGB", (margin, grid), "white")  # written upright, and then turned
        for name, middle in zip(names, middles.tolist(), strict=True):
            pen.text((margin - 8, middle), name, _NIGHT, text, "rm")
            ImageDraw.Draw(top).text((8, middle - margin), name, _NIGHT, text, "lm")
        sheet.paste(top.transpose(Image.Transpose.ROTATE_90), (margin, 0))
        for edge in range(margin, margin + grid, cell):
            pen.line([(edge, margin), (edge, margin + grid)], "white")
            pen.line([(margin, edge), (margin + grid, edge)], "white")
        digits = font(max(min(16, round(1.4 * cell / max(len(str(counts.max())), 2))), 1))
        for row, column in np.argwhere(counts).tolist():
            pen.text(
                (middles[column], middles[row]), str(counts[row, column]), _NIGHT, digits, "mm"
            )
    pen.text((8, 8), "rows: true\ncolumns: nearest", _TILE, font(13))
    return sheet
