"""Cut the shapes out of a few pictures, on the calling thread."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._foreground.pictures import BYTE, READINGS, Pixels, as_bytes
from fastetalon._kernels.shapes import foreground as kernels
from fastetalon._kernels.shapes.plane import SLACK, plane_size
from fastetalon._kernels.shapes.silhouette import SHAPE, SIDE
from fastetalon._silhouettes import Silhouettes, join
from fastetalon.images import ImageLike, as_grey, as_pixels, image_name
from fastetalon.segmentation import Regions, isolate, plate_holes, unframed

_LEAST_GREY_RANGE = 32  # under this, a colour picture's shape differs in hue, not brightness


def silhouette(image: ImageLike, polarity: str) -> Silhouettes:
    """Return the one shape of an image."""
    picture, polarity_of_picture = as_bytes(as_pixels(image), polarity, lambda: image_name(image))
    return of_pictures([(picture, polarity_of_picture)], lambda _: image_name(image))


def of_coverages(coverages: list[NDArray[np.uint8]]) -> Silhouettes:
    """Return the silhouettes of C-contiguous pictures that already hold a shape's coverage."""
    return of_pictures([(coverage, "coverage") for coverage in coverages], "coverage {}".format)


def of_regions(regions: Regions) -> Silhouettes:
    """Return the silhouettes of segmented objects, placed in their frame."""
    offset, left, top, width, height = regions.boxes.T
    layout = np.column_stack([offset, width, height, np.full_like(offset, kernels.COVERAGE)])
    plane = int(np.max(plane_size(width, height), initial=0))
    found, _ = extract(regions.pixels, layout, plane, int((width * height).sum()))
    shapes, step = found.shapes, regions.step
    for fields, origin in ((("x", "left", "right"), left), (("y", "top", "bottom"), top)):
        for field in fields:
            shapes[field] = (shapes[field] + origin) * step
        shapes[fields[0]] += (step - 1) / 2
    shapes["radius"] *= step
    shapes["touches_border"] = regions.cut
    return found


def of_pictures(pictures: list[tuple[Pixels, str]], name: Callable[[int], str]) -> Silhouettes:
    greys: list[Any] = []
    layout, offset, plane, room = [], 0, 0, 0
    for picture, polarity in pictures:
        grey = picture if picture.ndim == 2 else _brightness(picture)
        height, width = grey.shape
        greys.append(grey)
        layout.append((offset, width, height, READINGS[polarity]))
        offset += width * height
        plane = max(plane, plane_size(width, height))
        room += min(width * height, SIDE * SIDE)
    # Joining bytes keeps the GIL, which is cheaper than handing it over for each small image.
    pixels = greys[0].ravel() if len(greys) == 1 else np.frombuffer(b"".join(greys), np.uint8)
    found, unfinished = extract(pixels, np.array(layout, np.int64), plane, room)
    return finish(found, pictures, name) if unfinished else found


def _brightness(picture: Pixels) -> Pixels:
    """Return a colour picture's grey, or a blank that sends it to `segmentation`."""
    grey = as_grey(picture)
    return grey if np.ptp(grey) >= _LEAST_GREY_RANGE else np.zeros((1, 1), np.uint8)


def extract(
    pixels: Pixels, layout: NDArray[np.int64], plane: int, room: int
) -> tuple[Silhouettes, int]:
    out, shapes = np.empty(room + SLACK, BYTE), np.empty(len(layout), SHAPE)
    planes = np.empty((kernels.PLANES, plane + -plane % 64), BYTE)
    return Silhouettes(out, shapes), kernels.extract(pixels, layout, planes, out, shapes)


def finish(
    found: Silhouettes, pictures: list[tuple[Pixels, str]], name: Callable[[int], str]
) -> Silhouettes:
    """Segment the pictures that are not drawings, and refuse those that show nothing."""
    parts = []
    for index, (picture, polarity) in enumerate(pictures):
        status, part = found.shapes["status"][index], found.take(slice(index, index + 1))
        if status == kernels.FRAMED and (bare := unframed(picture, polarity)) is not picture:
            part = _of_framed(picture, bare, polarity, name(index))
        elif status != kernels.DONE and (status != kernels.BLANK or picture.ndim == 3):
            part = of_regions(isolate(picture, polarity))
        if not len(part.shapes) or part.shapes["status"][0] != kernels.DONE:
            raise ValueError(
                f"{name(index)} is blank: no shape stands out from its background"
                + ("" if polarity in ("auto", "mask") else f" as {polarity}")
            )
        parts.append(part)
    return join(parts)


def _of_framed(picture: Pixels, bare: Pixels, polarity: str, name: str) -> Silhouettes:
    """Return the shape inside a frame line, unless the line is the thin margin of a plate."""
    holes, of_plate = plate_holes(picture, bare) if polarity == "auto" else (0, polarity)
    if holes == 1:
        raise ValueError(
            f"{name} may be a shape inside a frame line, or a {of_plate} plate with a hole; "
            "set foreground to 'bright' or 'dark', or crop the line off or widen the margin"
        )
    return of_pictures([(picture, of_plate) if holes else (bare, polarity)], lambda _: name)
