"""The circular grid: pixel sums over rings and sectors."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastetalon._kernels import grid as kernels
from fastetalon._options import whole_number
from fastetalon._weights import Job, apply
from fastetalon.images import ImageLike, Images

_MAX_CELLS = 1 << 20


def circular_grid(
    images: ImageLike | Images,
    rings: int,
    sectors: int,
    *,
    subdivisions: Iterable[int] | None = None,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
) -> NDArray[Any]:
    """Sum the pixels in each cell of a disc that is cut into rings and sectors.

    A pixel is a unit square, shared by area among the cells that it overlaps. Turning a shape
    by one sector shifts every ring by one sector's cells.

    Parameters
    ----------
    images : image or images
        A 2-D array, a path or a PIL image; a sequence of images; or a stack (n, height, width).
    rings, sectors : int
        The rings have equal widths. The grid may have up to 1,048,576 cells.
    subdivisions : sequence of `rings` ints, optional
        The refined grid: into how many equal cells each ring's sectors are split, from the
        centre outwards. 1, 3, 5 and so on gives cells of one area.
    center : (x, y) or array of shape (n, 2), optional
        By default, each image's centroid.
    radius : float or array of shape (n,), optional
        By default, the smallest that holds every nonzero pixel whole, so no mass is lost.

    Returns
    -------
    ndarray, shape (cells,) for one image or (n, cells)
        Ring after ring from the centre, each anticlockwise from the direction of +x;
        float32 for float32 pixels, otherwise float64.

    Raises
    ------
    ValueError
        If an image is not finite, or has no weight to find a disc from.
    """
    if subdivisions is not None:
        if not hasattr(subdivisions, "__iter__"):
            raise TypeError(f"subdivisions must have a number for each ring, not {subdivisions!r}")
        subdivisions = tuple(subdivisions)
    return apply(_grid_job(rings, sectors, subdivisions), images, center, radius)


def refined_subdivisions(rings: int, sectors: int, radius: float) -> tuple[int, ...]:
    """Return 1, 3, 5 and so on, less where that makes cells narrower than a pixel at `radius`."""
    arcs = (2 * math.pi * radius * (ring + 0.5) / (rings * sectors) for ring in range(rings))
    return tuple(max(1, min(2 * ring + 1, int(arc))) for ring, arc in enumerate(arcs))


@lru_cache(maxsize=32, typed=True)
def _grid_job(rings: int, sectors: int, subdivisions: tuple[int, ...] | None) -> Job:
    rings = whole_number(rings, "rings", 1, _MAX_CELLS)
    counts = np.full(rings, whole_number(sectors, "sectors", 1, _MAX_CELLS))
    if subdivisions is not None:
        if len(subdivisions) != rings:
            raise ValueError(f"subdivisions has {len(subdivisions)} numbers for {rings} rings")
        counts *= [whole_number(parts, "subdivisions", 1, _MAX_CELLS) for parts in subdivisions]
    cells = sum(counts.tolist())
    if cells > _MAX_CELLS:
        raise ValueError(f"rings and sectors make {cells} cells; the limit is {_MAX_CELLS}")

    starts, in_ring = counts.cumsum() - counts, counts.repeat(counts)
    # The angle within its quadrant of the ray that ends each cell. Rays on an axis are not read.
    quarters = np.maximum(4 * (np.arange(cells) - starts.repeat(counts) + 1) % in_ring, 0.5)
    slopes = np.tan(np.pi / 2 * quarters / in_ring)
    table = np.vstack([np.column_stack([starts, counts]), np.column_stack([slopes, 1 / slopes])])
    return Job(kernels.circular_grid, table, rings, cells, 1.0)
