"""The entry that moments, grids and normalisation share: images in, a row of numbers each out."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Number
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from fastetalon._kernels import discs as kernels
from fastetalon._kernels.discs import MAX_HEIGHT, Floats, Pixels
from fastetalon._runtime.threads import run_blocks
from fastetalon.images import ImageBatch, ImageLike, Images, as_grey, as_pixels, image_name

_KERNEL_DTYPES = frozenset(map(np.dtype, (np.uint8, np.float32, np.float64)))
_CONVERSIONS = {"?": np.uint8, "f": np.float32}
_SINGLE = np.dtype(np.float32)
_OWN_DISC = np.full((1, len(kernels.Disc._fields)), np.nan)
_LARGEST = 1e15  # beyond it, float64 no longer tells neighbouring pixels apart
_LONG_IMAGE_NS = 3e6  # a longer image is cut into bands of rows, for threads and for Ctrl-C
_CHUNK_PIXELS = 1 << 19  # converted at a time
_HELD_SUMS = 1 << 20  # of the bands of one image
_FILE_NS = 2e5
_WORTH_A_THREAD_NS = 2e4  # shorter calls from two threads only contend for the GIL
_FAULTS = {
    kernels.NOT_FINITE: "has NaN or infinite pixels, or an infinite sum; replace them",
    kernels.BLANK: "is blank: every pixel is zero, so it has no shape",
    kernels.NO_MASS: "has weights whose sum is not positive; clip negative pixels to zero",
    kernels.EMPTY_DISC: "has no positive weight in its disc; check the center, (x, y), and radius",
}


class Job(NamedTuple):
    """A kernel made by `over_images`, its `table` and `option`, and what it fills a row with."""

    kernel: Callable[..., int]
    table: Floats
    option: int
    width: int
    pixel_ns: float
    normalizes: bool = False  # if so, `option` 0 gives sums, and the first is the weight / pi


def finite_numbers(value: ArrayLike, name: str, kinds: str = "buif") -> NDArray[Any]:
    """Return `value` as an array, having checked that it is finite and of one of the `kinds`."""
    if isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; choose values with its filled method")
    array = np.asarray(value)
    if array.dtype.kind not in kinds:
        raise ValueError(f"{name} has dtype {array.dtype}, but must hold real numbers")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name} has a NaN or infinite value at index {index}; replace it")
    return array


def as_weights(pixels: Pixels) -> Pixels:
    """Return grey pixels in a dtype and layout that the kernels take, with no value changed."""
    dtype = pixels.dtype
    if dtype in _KERNEL_DTYPES:
        flags = pixels.flags
        return pixels if flags.c_contiguous and flags.aligned else pixels.copy()
    # Even a bool is copied, since it can hide any nonzero byte: Pillow's are 255.
    return pixels.astype(_CONVERSIONS.get(dtype.char, np.float64), order="C")


def is_single(pixels: NDArray[Any]) -> bool:
    """Tell whether results from `pixels` are given in single precision."""
    return pixels.dtype.char == "f"


def fail(name: str, status: int) -> NoReturn:
    """Raise the error that a kernel's `status` stands for."""
    raise ValueError(f"{name} {_FAULTS[status]}")


def apply(
    job: Job, images: ImageLike | Images, center: ArrayLike | None, radius: ArrayLike | None
) -> NDArray[Any]:
    """Return the job's row for one image, or its rows for several."""
    if type(images) is np.ndarray and images.ndim == 2:
        name, is_ready = "the image", images.dtype in _KERNEL_DTYPES and images.size
        pixels = images if is_ready else as_pixels(images, name)
    elif _is_one_image(images):
        name = image_name(images, "the image")
        pixels = as_grey(as_pixels(images, name))  # type: ignore[arg-type]
    else:
        return _of_images(job, images, center, radius)
    discs = _OWN_DISC if center is None is radius else _given_discs(center, radius, 1)
    row = _of_image(job, pixels, discs, name)
    return row.astype(_SINGLE) if is_single(pixels) else row


def _is_one_image(images: Any) -> bool:
    if isinstance(images, list | tuple):
        first = images[0] if images else None
        if isinstance(first, list | tuple):
            return bool(first) and isinstance(first[0], Number | np.bool_)
        return getattr(first, "ndim", None) == 1
    is_file = isinstance(images, str | bytes | Image.Image) or hasattr(images, "__fspath__")
    return is_file or getattr(images, "ndim", None) == 2


def _given_discs(center: Any, radius: Any, count: int) -> Floats:
    """Return a `Disc` for each image, or one for all, with NaN for what is not given."""
    x = y = r = math.nan
    if _is_plain_disc(center, radius):
        x, y = (x, y) if center is None else center
        return np.array([(x, y, r if radius is None else radius, r, r)], np.float64)
    centers = np.array([x, y]) if center is None else finite_numbers(center, "center", "uif")
    radii = np.array(r) if radius is None else finite_numbers(radius, "radius", "uif")
    if centers.shape not in ((2,), (count, 2)):
        raise ValueError(f"center has shape {centers.shape}; give (x, y), or ({count}, 2) of them")
    if radii.shape not in ((), (count,)):
        raise ValueError(f"radius has shape {radii.shape}; give one number, or {count} of them")
    discs = _OWN_DISC.repeat(count if centers.ndim == 2 or radii.ndim else 1, axis=0)
    discs[:, :2], discs[:, 2] = centers, radii
    if (np.abs(discs) > _LARGEST).any() or (discs[:, 2] < 1 / _LARGEST).any():
        raise ValueError(f"radius must be positive, and it and center at most {_LARGEST:g}")
    return discs


def _is_plain_disc(center: Any, radius: Any) -> bool:
    """Tell, far sooner than numpy could, that the disc is valid and made of Python's numbers."""
    if radius is not None and not (type(radius) in (int, float) and 1 <= radius <= _LARGEST):
        return False
    if center is None:
        return True
    if type(center) is not tuple or len(center) != 2:
        return False
    x, y = center
    return isinstance(x, int | float) and isinstance(y, int | float) and abs(x) + abs(y) < _LARGEST


def _of_images(
    job: Job, images: Any, center: ArrayLike | None, radius: ArrayLike | None
) -> NDArray[Any]:
    batch = ImageBatch(images)
    discs = _given_discs(center, radius, len(batch))
    if batch.stack is not None and batch.stack.ndim == 3:
        return _of_stack(job, batch.stack, discs, batch)
    if not isinstance(images, list | tuple) or set(map(type, images)) != {np.ndarray}:
        return _of_sequence(job, batch, discs, _FILE_NS)
    if len({(image.shape, image.dtype) for image in images}) == 1 and images[0].ndim == 2:
        as_pixels(images[0], batch.name(0))  # what holds for one holds for all
        return _of_stack(job, images, discs, batch)
    image_ns = job.pixel_ns * sum(image.size for image in images) / len(images)
    return _of_sequence(job, batch, discs, image_ns if image_ns > _WORTH_A_THREAD_NS else 0)


def _of_image(job: Job, pixels: Pixels, discs: Floats, name: str) -> Floats:
    kernel, table, option, width, pixel_ns, _ = job
    if pixels.size * pixel_ns >= _LONG_IMAGE_NS or len(pixels) > MAX_HEIGHT:
        return _of_bands(job, pixels, discs[0], name)
    row = np.empty(width)
    if status := kernel(as_weights(pixels)[None], discs, table, option, row):
        fail(name, status)
    return row


def _of_stack(
    job: Job, stack: Pixels | Sequence[Pixels], discs: Floats, batch: ImageBatch
) -> NDArray[Any]:
    """Take grey arrays of one shape and dtype many to a call."""
    first_image = stack[0] if len(stack) else np.asarray(stack)
    height, width = first_image.shape[-2:]
    image_ns = height * width * job.pixel_ns
    if image_ns >= _LONG_IMAGE_NS or height > MAX_HEIGHT:
        return _of_sequence(job, batch, discs, image_ns)
    out = np.empty((len(stack), job.width), _SINGLE if is_single(first_image) else np.float64)

    def work(start: int, stop: int) -> None:
        chunk = _CHUNK_PIXELS // max(height * width, job.width) + 1
        for first in range(start, stop, chunk):
            part = slice(first, min(first + chunk, stop))
            rows = out[part] if out.dtype == np.float64 else np.empty(out[part].shape)
            given = discs[part] if len(discs) > 1 else discs
            pixels = as_weights(np.asarray(stack[part]))
            if failure := job.kernel(pixels, given, job.table, job.option, rows.ravel()):
                fail(batch.name(first + failure // 8), failure % 8)
            if rows.base is not out:
                out[part] = rows

    run_blocks(work, len(stack), image_ns + job.width)
    return out


def _of_sequence(job: Job, batch: ImageBatch, discs: Floats, image_ns: float) -> NDArray[Any]:
    out = np.empty((len(batch), job.width))
    singles = np.zeros(len(batch), bool)

    def work(start: int, stop: int) -> None:
        for index in range(start, stop):
            pixels = as_grey(batch[index])
            singles[index] = is_single(pixels)
            out[index] = _of_image(job, pixels, discs[index % len(discs), None], batch.name(index))

    run_blocks(work, len(batch), image_ns)
    return out.astype(_SINGLE) if len(out) and singles.all() else out


def _of_bands(job: Job, image: Pixels, given: Floats, name: str) -> Floats:
    """Locate one large image, then add up the job's results for its bands of rows."""
    height, width = image.shape
    extents = np.empty((height, 2), np.int64)
    band = min(max(1, int(_LONG_IMAGE_NS / 8 / (width * job.pixel_ns) / 8)) * 8, MAX_HEIGHT)
    tops = range(0, height, band)
    sums = np.empty((len(tops), 4))

    def weigh(start: int, stop: int) -> None:
        for index in range(start, stop):
            rows = slice(tops[index], tops[index] + band)
            sums[index] = kernels.weigh(as_weights(image[rows]), extents[rows], True)[1]

    run_blocks(weigh, len(tops), band * width * 0.2)
    with np.errstate(invalid="ignore", over="ignore"):
        mass, x_moment, y_moment, _ = sums.sum(axis=0)
        totals = mass, x_moment, y_moment + sums[:, 0] @ tops, sums[:, 3].max()
    box = kernels.Box(0, 0, width, height if extents[:, 1].any() else 0)
    status, disc = kernels.complete(given, extents, box, totals)
    if status:
        fail(name, status)

    out, option = np.zeros(job.width), 0 if job.normalizes else job.option

    def fill(some: range, rows: Floats, start: int, stop: int) -> None:
        for top, row in zip(some[start:stop], rows[start:stop], strict=True):
            pixels, shifted = as_weights(image[top : top + band]), disc._replace(y=disc.y - top)
            if job.kernel(pixels[None], np.array([shifted]), job.table, option, row):
                fail(name, kernels.EMPTY_DISC if box.bottom else kernels.BLANK)

    step = _HELD_SUMS // job.width + 1
    for first in range(0, len(tops), step):  # added in order, so that threads change no bit
        some = tops[first : first + step]
        rows = np.empty((len(some), job.width))
        run_blocks(partial(fill, some, rows), len(some), band * width * job.pixel_ns)
        out += rows.sum(axis=0)
    if job.normalizes and out[0] <= 0:
        fail(name, kernels.EMPTY_DISC if box.bottom else kernels.BLANK)
    return out / (math.pi * out[0]) if job.normalizes else out
