"""Twins of the default recogniser: silhouette, edge descriptor, and distance at the best angle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


class EdgeDescriptor(NamedTuple):
    """Complex harmonics (6 rings, 8 channels, 16 orders), and the magnitudes of 16 more."""

    harmonics: Array
    detail: Array


def silhouette(image: ArrayLike) -> Array:
    """Return a clean grey image's shape as coverage, cropped and reduced to at most 128 x 128."""
    grey = np.asarray(image, np.float64)
    grey = (grey - grey.min()) / np.ptp(grey)
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    coverage = 1 - grey if np.mean(border > 0.5) > 0.5 else grey
    coverage[coverage < 15.5 / 255] = 0
    rows, columns = np.nonzero(coverage)
    crop = coverage[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    factor = -(-max(crop.shape) // 128)
    crop = np.pad(crop, [(0, -side % factor) for side in crop.shape])
    return np.asarray(crop.reshape(len(crop) // factor, factor, -1, factor).mean(axis=(1, 3)))


def edge_descriptor(coverage: Array) -> EdgeDescriptor:
    """Return the descriptor of a silhouette, of unit length."""
    rows, columns = np.indices(coverage.shape).reshape(2, -1)
    places, weights = np.stack([columns, -rows]), coverage.ravel()
    centre = np.average(places, axis=1, weights=weights)
    covariance = np.cov(places, aweights=weights, bias=True) + np.eye(2) / 12
    step = np.sqrt(np.trace(covariance)) / 9.6
    down, across = map(_filter, coverage.shape, (-centre[1], centre[0]), (step, step))
    grid = down @ coverage @ across.T
    place, gradient, fade = _edge_points(grid / grid.max())

    spread, axes = np.linalg.eigh(covariance / np.trace(covariance))
    gains = (spread + 0.02) ** -0.2
    stretch = axes * (gains / np.sqrt(gains**2 @ spread)) @ axes.T
    place = np.array([1, 1j]) @ stretch @ place / 9.6
    gradient = np.array([1, 1j]) @ np.linalg.solve(stretch, gradient) * np.linalg.det(stretch)
    cells = _pooled(place, gradient, fade)

    mass = (np.roll(cells[:, :1], 1, 2) + 2 * cells[:, :1] + np.roll(cells[:, :1], -1, 2)) / 4
    spectrum = np.fft.fft(cells / np.sqrt(mass + 0.025))
    m, radii = np.arange(16), np.linspace(0.3, 1.8, 6)[:, None, None]
    damping = np.where(m, 0.35 + 0.65 * np.exp(-(m**2) / 50), 0.37) * np.exp(
        -((m / radii) ** 2) / 288
    )
    harmonics = spectrum[..., :16] * damping
    detail = abs(spectrum[2:, 3, 16:32].sum(axis=0)) * 0.35 * (1 + m / 16) ** 1.5
    length = np.hypot(np.linalg.norm(harmonics), np.linalg.norm(detail))
    return EdgeDescriptor(harmonics / length, detail / length)


def aligned_distances(
    queries: Sequence[EdgeDescriptor],
    examples: Sequence[EdgeDescriptor],
    *,
    angle: tuple[float, float] = (-180, 180),
    mirror: bool = False,
) -> Array:
    """Return the least distance of each pair over 3,601 turns, shape (queries, examples)."""
    m = np.arange(16)
    turns = np.exp(1j * np.outer(m, np.radians(np.linspace(*angle, 3601))))
    harmonics, details = map(np.array, zip(*examples, strict=True))
    flipped = harmonics.conj() * (-1) ** m * np.array([1, -1, 1, -1, 1, -1, 1, 1])[:, None]
    sides = np.array([harmonics, flipped] if mirror else [harmonics]).conj()
    similarity = [
        (np.einsum("rcm,sercm->sem", query, sides) @ turns).real.max(axis=(0, 2)) + details @ detail
        for query, detail in queries
    ]
    return np.asarray(np.sqrt(np.maximum(2 - 2 * np.array(similarity), 0)))


def _filter(size: int, centre: float, step: float) -> Array:
    """Return the weight of each pixel in each of 48 grid lines: a triweight filter's integral."""
    reach = 3 * np.sqrt(max((0.55 * step) ** 2 - 1 / 6, 0.2))
    lines = centre + (np.arange(48)[:, None] - 23.5) * step
    t = np.clip((np.arange(size + 1) - 0.5 - lines) / reach, -1, 1)
    return np.asarray(np.diff(35 * t - 35 * t**3 + 21 * t**5 - 5 * t**7) / 32)


def _edge_points(grid: Array) -> tuple[Array, Array, Array]:
    """Return the places (2, n), Scharr gradients (2, n) and fading of the points on an edge."""
    across, up = grid[:, 2:] - grid[:, :-2], grid[:-2] - grid[2:]
    gx = (3 * across[:-2] + 10 * across[1:-1] + 3 * across[2:]) / 16
    gy = (3 * up[:, :-2] + 10 * up[:, 1:-1] + 3 * up[:, 2:]) / 16
    x, y = np.meshgrid(np.arange(46) - 22.5, 22.5 - np.arange(46))
    to_rim = np.clip((22.5**2 - x**2 - y**2) / 80, 0, 1)
    fade = to_rim * (1 - 0.04 / np.maximum(np.hypot(gx, gy), 0.04))
    return np.stack([x, y])[:, fade > 0], np.stack([gx, gy])[:, fade > 0], fade[fade > 0]


def _pooled(place: Array, gradient: Array, fade: Array) -> Array:
    """Return the sums (rings, channels, sectors) of points given as complex numbers."""
    psi = np.round(np.angle(gradient / place) / (2 * np.pi) * 256) / 256 * 2 * np.pi
    channels = [1.2 * np.ones_like(psi)]
    for order, weight in enumerate([1.0, 1.3, 1.5], 1):
        channels += [weight * np.sin(order * psi), weight * np.cos(order * psi)]
    channels.append(1.1 * np.cos(4 * psi))
    strength = abs(gradient) * fade * np.minimum(abs(place) / 0.4, 1)
    ring, sector = np.clip(abs(place) / 0.3 - 1, 0, 5), np.angle(place) / (2 * np.pi) * 64
    in_ring = np.maximum(1 - abs(ring - np.arange(6)[:, None]), 0)
    in_sector = np.maximum(1 - abs((sector[:, None] - np.arange(64) + 32) % 64 - 32), 0)
    return np.asarray((in_ring[:, None] * np.array(channels) * strength) @ in_sector)
