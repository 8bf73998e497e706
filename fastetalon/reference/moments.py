"""Twins of the polynomials, the moments, `measure`, the circular grid and `normalize`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def pseudo_zernike_indices(order: int) -> Array:
    """Return every pair (n, m) up to `order`."""
    return np.array([(n, m) for n in range(order + 1) for m in range(n + 1)])


def zernike_indices(order: int) -> Array:
    """Return the pairs (n, m) with n - m even."""
    return np.array([(n, m) for n in range(order + 1) for m in range(n % 2, n + 1, 2)])


def _jacobi(degree: int, b: int, x: Array) -> list[Array]:
    """Return P_0 to P_degree, with the parameters (0, b)."""
    values = [np.ones_like(x), ((b + 2) * x - b) / 2]
    for k in range(2, degree + 1):
        c = 2 * k + b
        terms = (c - 1) * (c * (c - 2) * x - b * b) * values[-1]
        terms -= 2 * (k - 1) * (k + b - 1) * c * values[-2]
        values.append(terms / (2 * k * (k + b) * (c - 2)))
    return values


def zernike_radial(rho: ArrayLike, order: int) -> Array:
    """Return rho^m P_((n-m)/2)(2 rho^2 - 1) for each pair."""
    r = np.asarray(rho, float)
    jacobi = [_jacobi((order - m) // 2, m, 2 * r * r - 1) for m in range(order + 1)]
    return np.array([r**m * jacobi[m][(n - m) // 2] for n, m in zernike_indices(order)])


def pseudo_zernike_radial(rho: ArrayLike, order: int) -> Array:
    """Return rho^m P_(n-m)(2 rho - 1) for each pair."""
    r = np.asarray(rho, float)
    jacobi = [_jacobi(order - m, 2 * m + 1, 2 * r - 1) for m in range(order + 1)]
    return np.array([r**m * jacobi[m][n - m] for n, m in pseudo_zernike_indices(order)])


def _basis(z: Array, order: int, pseudo: bool) -> tuple[Array, Array]:
    """Return the pairs, and R_nm exp(i m theta) for each at the points z."""
    pairs = (pseudo_zernike_indices if pseudo else zernike_indices)(order)
    radial = (pseudo_zernike_radial if pseudo else zernike_radial)(np.abs(z), order)
    return pairs, radial * np.exp(1j * np.outer(np.arange(order + 1), np.angle(z)))[pairs[:, 1]]


def _disc(image: Array, center: Any = None, radius: Any = None) -> tuple[float, float, float]:
    y, x = np.nonzero(image)
    if center is None:
        center = np.average(x, weights=image[y, x]), np.average(y, weights=image[y, x])
    if radius is None:
        radius = np.hypot(np.abs(x - center[0]) + 0.5, np.abs(y - center[1]) + 0.5).max()
    return float(center[0]), float(center[1]), float(radius)


def _each(job: Callable[..., Array], images: Any, center: Any, radius: Any) -> Array:
    """Call `job(image, xc, yc, radius)` on a 2-D array, or on each of several."""
    if len(images) and np.ndim(images[0]) == 1:
        image = np.asarray(images, float)
        return job(image, *_disc(image, center, radius))
    centers = center if np.ndim(center) == 2 else [center] * len(images)
    radii = radius if np.ndim(radius) == 1 else [radius] * len(images)
    return np.array([_each(job, *each) for each in zip(images, centers, radii, strict=True)])


def _moments(images: Any, order: int, center: Any, radius: Any, unit: bool, pseudo: bool) -> Array:
    def job(image: Array, xc: float, yc: float, r: float) -> Array:
        y, x = np.nonzero(image)
        z = ((x - xc) + 1j * (yc - y)) / r
        inside = np.abs(z) <= 1 + 1e-15
        weights = image[y, x][inside]
        pairs, basis = _basis(z[inside], order, pseudo)
        sums = basis.conj() @ weights / (weights.sum() if unit else r * r)
        return np.asarray((pairs[:, 0] + 1) / np.pi * sums)

    return _each(job, images, center, radius)


def zernike_moments(
    images: Any,
    order: int = 12,
    *,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
    normalize: bool = True,
) -> Array:
    """Sum the Zernike polynomials over the pixels in the disc."""
    return _moments(images, order, center, radius, normalize, pseudo=False)


def pseudo_zernike_moments(
    images: Any,
    order: int = 12,
    *,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
    normalize: bool = True,
) -> Array:
    """Sum the pseudo-Zernike polynomials over the pixels in the disc."""
    return _moments(images, order, center, radius, normalize, pseudo=True)


def reconstruct(moments: ArrayLike, size: int, *, pseudo: bool = False) -> Array:
    """Sum A_nm R_nm exp(i m theta) over both signs of m."""
    given = np.asarray(moments)
    indices = pseudo_zernike_indices if pseudo else zernike_indices
    order = next(order for order in range(101) if len(indices(order)) == given.shape[-1])
    y, x = (np.indices((size, size)).reshape(2, -1) - (size - 1) / 2) / (size / 2)
    inside = np.hypot(x, y) <= 1
    pairs, basis = _basis((x - 1j * y) * inside, order, pseudo)
    images = ((given * np.where(pairs[:, 1], 2, 1)) @ basis).real * inside
    return np.reshape(images, (*given.shape[:-1], size, size))


def _enclosing_circle(z: Array) -> tuple[complex, float]:
    """Return the smallest circle round the points z, by Welzl's incremental method."""

    def grow(points: Array, rim: list[complex]) -> tuple[complex, float]:
        if len(rim) == 3:
            a, b = rim[1] - rim[0], rim[2] - rim[0]
            offset = a * b * (a - b).conjugate() / (2j * (a.conjugate() * b).imag)
            return rim[0] + offset, abs(offset)
        centre = sum(rim) / len(rim) if rim else points[0]
        radius = abs(rim[0] - centre) if rim else 0.0
        for index, point in enumerate(points):
            if abs(point - centre) > radius + 1e-9:
                centre, radius = grow(points[:index], [*rim, point])
        return centre, radius

    return grow(np.random.default_rng(0).permutation(z), [])


def measure(
    labels: ArrayLike,
    intensity: ArrayLike | None = None,
    *,
    order: int = 9,
    convention: str = "fastetalon",
) -> dict[str, Array]:
    """Measure each object on its own, with all others blanked."""
    labels, pairs, rows = np.asarray(labels), zernike_indices(order), []
    levels = np.ones(labels.shape) if intensity is None else np.asarray(intensity, float)
    names = ["x", "y", "radius", *(f"zernike_{n}_{m}" for n, m in pairs)]
    has_phases = convention == "cellprofiler" and intensity is not None
    names += [f"phase_{n}_{m}" for n, m in pairs if has_phases]
    ids, areas = np.unique(labels[labels != 0], return_counts=True)
    for label in ids:
        image = np.where(labels == label, levels, 0)
        if convention == "cellprofiler":
            y, x = np.nonzero(labels == label)
            centre, r = _enclosing_circle(y + 1j * x)
            with np.errstate(invalid="ignore"):
                sums = _basis((y + 1j * x - centre) / r, order, False)[1] @ image[y, x]
                sums /= np.pi * r * r if intensity is None else len(x)
            phases = np.arctan2(sums.real, sums.imag) if has_phases else []
            rows.append([x.mean(), y.mean(), r, *np.abs(sums), *phases])
        else:
            rows.append([*_disc(image), *np.abs(zernike_moments(image, order))])
    columns = dict(zip(names, np.reshape(rows, (len(ids), len(names))).T, strict=True))
    return {"label": ids, "x": columns["x"], "y": columns["y"], "area": areas} | columns


def _area_below(limit: Array, a: Array, b: Array) -> Array:
    """Return the area of the unit square where a s + b t <= limit."""
    low, high = np.minimum(a, b), np.maximum(a, b)

    def ramp(d: Array) -> Array:
        return np.asarray(np.clip(d, 0, low) ** 2 / (2 * low) + np.maximum(d - low, 0))

    limit = np.clip(limit, 0, low + high)
    return np.asarray((ramp(limit) - ramp(limit - high)) / high)


def circular_grid(
    images: Any,
    rings: int,
    sectors: int,
    *,
    subdivisions: Iterable[int] | None = None,
    center: ArrayLike | None = None,
    radius: ArrayLike | None = None,
) -> Array:
    """Give each cell, in each quadrant, a pixel's share of the ring times that of the sector."""
    counts = sectors * np.array([1] * rings if subdivisions is None else list(subdivisions))

    def job(image: Array, xc: float, yc: float, r: float) -> Array:
        y, x = np.nonzero(image)
        sums = [np.zeros(count) for count in counts]
        for quadrant, turn in enumerate([1, -1j, -1, 1j]):
            z = ((x - xc) + 1j * (yc - y)) * turn
            kept = (z.real > -0.5) & (z.imag > -0.5)
            u1, v1 = z.real[kept] + 0.5, z.imag[kept] + 0.5
            u0, v0 = np.maximum(u1 - 1, 0), np.maximum(v1 - 1, 0)
            weights = image[y, x][kept] * (u1 - u0) * (v1 - v0)
            radii = np.arange(rings + 1)[:, None] * r / rings
            within = _area_below(radii**2 - u0**2 - v0**2, u1**2 - u0**2, v1**2 - v0**2)
            within += within * (1 - within) / np.maximum(radii, 1)
            for cells, in_ring in zip(sums, np.diff(within, axis=0) * weights, strict=True):
                quarters = 4 * np.arange(len(cells) + 1)[:, None] / len(cells) - quadrant
                angles = np.clip(quarters * np.pi / 2, 1e-100, np.pi / 2)
                sin, cos = np.sin(angles), np.cos(angles)
                before = _area_below(u1 * sin - v0 * cos, (u1 - u0) * sin, (v1 - v0) * cos)
                cells += np.diff(before, axis=0) @ in_ring
        return np.concatenate(sums)

    return _each(job, images, center, radius)


def normalize(
    images: Any, size: int = 65, *, center: ArrayLike | None = None, radius: ArrayLike | None = None
) -> Array:
    """Average the image over the square that each output pixel covers."""

    def job(image: Array, xc: float, yc: float, r: float) -> Array:
        step, gain = 2 * r / size, (size / (2 * r)) ** 2 / image.max()
        if radius is None:
            gain = size**2 / 16 / image.sum()
            step = max((gain * image.max()) ** -0.5, r / (size / 2 - 1))

        def overlaps(middle: float, length: int) -> Array:
            edges = middle + (np.arange(size + 1)[:, None] - size / 2) * step
            return np.diff(np.clip(edges - np.arange(length), -0.5, 0.5), axis=0)

        return np.asarray(gain * overlaps(yc, len(image)) @ image @ overlaps(xc, len(image.T)).T)

    return _each(job, images, center, radius)
