"""Shapes cut out of their images: what the foreground stage gives and every feature stage takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.plane import SLACK
from fastetalon._kernels.shapes.silhouette import SHAPE, SIDE
from fastetalon._state import State


class Silhouettes(NamedTuple):
    """Coverage crops of at most 128 x 128 bytes, each with its place in its image.

    Attributes
    ----------
    pixels : ndarray of uint8
        The crops, row after row, followed by slack for vector loads.
    shapes : record array, shape (n,)
        Where each crop is in `pixels`, and the shape's centroid, radius and box in its image.
    """

    pixels: NDArray[np.uint8]
    shapes: NDArray[Any]

    def crop(self, index: int) -> NDArray[np.uint8]:
        """Return one silhouette as a 2-D view."""
        offset, width, height = self.shapes[index].item()[:3]
        return self.pixels[offset : offset + width * height].reshape(height, width)

    def take(self, chosen: Any) -> "Silhouettes":
        """Return the silhouettes that a slice, mask or index array picks, sharing the pixels."""
        return Silhouettes(self.pixels, self.shapes[chosen])

    def state(self) -> dict[str, Any]:
        """Return what a model file keeps."""
        return {
            "silhouettes": join([self]).pixels[:-SLACK],
            "silhouette_sizes": np.column_stack([self.shapes["width"], self.shapes["height"]]),
            "poses": np.column_stack([self.shapes[field] for field in ("x", "y", "radius")]),
        }


def join(parts: Sequence[Silhouettes]) -> Silhouettes:
    """Return the silhouettes of all the parts, in a new buffer with no gaps."""
    shapes = np.concatenate([part.shapes for part in parts], dtype=SHAPE)
    crops = [
        part.pixels[offset : offset + width * height]
        for part in parts
        for offset, width, height in part.shapes[["offset", "width", "height"]].tolist()
    ]
    return packed(crops, shapes)


def restore(state: State) -> Silhouettes:
    """Check and unpack `Silhouettes.state`; their number is the free dimension "examples"."""
    sizes = state.array("silhouette_sizes", np.int64, ("examples", 2), low=1, high=SIDE)
    pixels = state.array("silhouettes", np.uint8, (int(sizes.prod(axis=1).sum()),))
    shapes = np.zeros(len(sizes), SHAPE)
    shapes["width"], shapes["height"] = sizes.T
    poses = state.array("poses", np.float64, ("examples", 3), low=-1, high=1e12)
    shapes["x"], shapes["y"], shapes["radius"] = poses.T
    restored = packed([pixels], shapes)
    if not np.maximum.reduceat(pixels, shapes["offset"]).all() or shapes["radius"].min() < 0.1:
        raise ValueError("silhouettes holds an empty shape")
    return restored


def packed(crops: list[NDArray[np.uint8]], shapes: NDArray[Any]) -> Silhouettes:
    """Return flat crops as silhouettes, setting the offsets in `shapes` from its sizes."""
    areas = shapes["width"] * shapes["height"]
    shapes["offset"] = np.cumsum(areas) - areas
    return Silhouettes(np.concatenate([*crops, np.zeros(SLACK, np.uint8)]), shapes)
