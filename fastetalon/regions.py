"""Zernike magnitudes for every object of a label image."""

from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels import regions as kernels
from fastetalon._kernels.discs import Floats, Pixels
from fastetalon._kernels.regions import AREA, RADIUS, Integers, Runs, X, Y
from fastetalon._label_images import as_label_image
from fastetalon._runtime.threads import run_blocks
from fastetalon._weights import as_weights, fail, is_single
from fastetalon.images import ImageLike, as_grey, as_pixels
from fastetalon.moments import moments_job
from fastetalon.polynomials import zernike_indices

_ONES = np.empty((0, 0), np.uint8)


def measure(
    labels: ImageLike,
    intensity: ImageLike | None = None,
    *,
    order: int = 9,
    convention: Literal["fastetalon", "cellprofiler"] = "fastetalon",
) -> dict[str, NDArray[Any]]:
    """Measure the position, size and Zernike magnitudes of each labelled object.

    Parameters
    ----------
    labels : array of shape (height, width), path or PIL image
        Whole numbers: 0 for the background, and any positive id for each object.
    intensity : image of the same size, optional
        The weights. By default every pixel of an object weighs 1.
    order : int
        The highest n, from 0 to 100.
    convention : {"fastetalon", "cellprofiler"}
        "fastetalon" treats each object as `zernike_moments` does an image of it alone.
        "cellprofiler" gives the values of cp_measure's `get_zernike` or, with `intensity`,
        `get_radial_zernikes`: on the smallest enclosing circle, and NaN for a single pixel.

    Returns
    -------
    dict of arrays, each of shape (objects,)
        `label` (ascending), `x` and `y` (the centroid), `area` (in pixels), `radius`, and
        `zernike_n_m` for each pair. CellProfiler's convention with `intensity` adds `phase_n_m`.

    Raises
    ------
    ValueError
        If an object's intensity is not finite, or has no weight to find a centroid from.
    """
    if convention not in ("fastetalon", "cellprofiler"):
        raise ValueError(f'convention must be "fastetalon" or "cellprofiler", not {convention!r}')
    enclosed, job = convention == "cellprofiler", moments_job(order, False, True)
    image = as_label_image(labels)
    weights = _ONES if intensity is None else as_weights(as_grey(as_pixels(intensity, "intensity")))
    if intensity is not None and weights.shape != image.shape:
        raise ValueError(f"intensity has shape {weights.shape}, but labels has {image.shape}")

    runs, starts, ids = _objects(image)
    (pairs, names), count = _columns(order), len(ids)
    places, has_phases = np.empty((count, 4)), enclosed and intensity is not None
    values = np.empty(
        (len(pairs) * (1 + has_phases), count), np.float32 if is_single(weights) else float
    )

    def work(start: int, stop: int) -> None:
        objects = runs, starts[start : stop + 1]
        space = np.empty(kernels.largest_box(*objects), weights.dtype)
        extents, sums = np.empty((len(image), 2), np.int64), np.empty((stop - start, job.width))
        if failure := kernels.measure_objects(
            *objects, weights, enclosed, job.table, space, extents, places[start:stop], sums
        ):
            fail(f"the intensity of label {ids[start + failure // 8]}", failure % 8)
        if enclosed:
            values[:, start:stop] = _as_cellprofiler(sums, places[start:stop], pairs, has_phases).T
        else:
            values[:, start:stop] = np.abs(sums.view(np.complex128)).T

    run_blocks(work, count, 20 * len(pairs) + job.pixel_ns * image.size / max(count, 1))
    x, y, radius, area = places.T[[X, Y, RADIUS, AREA]]
    columns = {"label": ids, "x": x, "y": y, "area": area.astype(np.int64), "radius": radius}
    return columns | dict(zip(names, values, strict=False))


def _objects(image: Pixels) -> tuple[Runs, Integers, NDArray[Any]]:
    """Return the runs, object after object, with where each object starts, and its id."""
    unsigned = image.view(f"u{image.itemsize}")
    found: dict[int, tuple[Runs, NDArray[Any]]] = {}

    def work(top: int, bottom: int) -> None:
        room, count = -1, (bottom - top) * image.shape[1] // 32
        while count > room:
            room = count
            runs, ids = np.empty((room, 3), np.int32), np.empty(room, unsigned.dtype)
            count = kernels.find_runs(unsigned, top, bottom, runs, ids)
        found[top] = runs[:count], ids[:count].view(image.dtype)

    run_blocks(work, len(image), 0.2 * image.shape[1])
    blocks = [found[top] for top in sorted(found)]
    labels = np.concatenate([np.empty(0, image.dtype), *(ids for _, ids in blocks)])
    if labels.min(initial=0) < 0:
        raise ValueError(f"labels has the negative id {labels.min()}; make the background 0")
    # A counting sort, by the ids themselves unless they are too sparse for that.
    if (largest := int(labels.max(initial=0))) <= 4 * len(labels):
        ids, slots = np.arange(largest + 1, dtype=labels.dtype), labels.astype(np.int64, copy=False)
    else:
        ids, slots = np.unique(labels, return_inverse=True)
    counts = np.bincount(slots, minlength=len(ids))
    cursors, runs = counts.cumsum() - counts, np.empty((len(slots), 3), np.int32)
    starts = np.append(cursors[counts > 0], len(slots))
    for block, _ in blocks:
        kernels.group_runs(block, slots[: len(block)], cursors, runs)
        slots = slots[len(block) :]
    return runs, starts, ids[counts > 0].astype(np.int64 if largest < 2**63 else np.uint64)


def _as_cellprofiler(sums: Floats, places: Floats, pairs: Integers, has_phases: bool) -> Floats:
    """Turn textbook moments into CellProfiler's magnitudes, and phases if it had intensities."""
    n, m = pairs.T
    moments, radius = sums.view(np.complex128), places[:, RADIUS, None]
    magnitudes = np.abs(moments) / np.where(radius > 0, n + 1, np.nan)
    if not has_phases:
        return magnitudes
    magnitudes *= np.pi * radius**2 / places[:, AREA, None]
    turned = moments.conj() * np.array([1, 1j, -1, -1j])[m % 4]  # its angle starts from +y
    return np.hstack([magnitudes, np.arctan2(turned.real, turned.imag)])


@lru_cache(maxsize=8)
def _columns(order: int) -> tuple[Integers, list[str]]:
    pairs = zernike_indices(order)
    return pairs, [f"{kind}_{n}_{m}" for kind in ("zernike", "phase") for n, m in pairs.tolist()]
