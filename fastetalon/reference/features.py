"""Twins of the feature stages, for a stack of clean shapes that are bright on black."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon.reference import moments

Array = NDArray[Any]


def _discs(images: Array) -> dict[str, Any]:
    """Return each centroid, and 2.2 radii of gyration; a pixel is a unit square."""
    centers, radii = [], []
    for image in images:
        y, x = np.nonzero(image)
        weights = image[y, x].astype(float)
        xc, yc = np.average(x, weights=weights), np.average(y, weights=weights)
        centers.append((xc, yc))
        radii.append(np.average((x - xc) ** 2 + (y - yc) ** 2, weights=weights) + 1 / 6)
    return {"center": np.array(centers), "radius": 2.2 * np.sqrt(radii)}


def _magnitudes(found: Array, pairs: Array) -> Array:
    return np.asarray(np.abs(found)[:, [pair not in ([0, 0], [1, 1]) for pair in pairs.tolist()]])


def pixel_features(images: Array, size: int = 65) -> Array:
    """Return the coverage of the square round each disc, to the nearest quarter."""
    squares = moments.normalize(images, size, **_discs(images))
    return np.asarray(np.round(4 * squares) / 4).reshape(len(images), -1)


def zernike_features(images: Array, order: int = 12) -> Array:
    """Return the magnitudes without A00 and A11."""
    found = moments.zernike_moments(images, order, **_discs(images))
    return _magnitudes(found, moments.zernike_indices(order))


def pseudo_zernike_features(images: Array, order: int = 9) -> Array:
    """Return the magnitudes without A00 and A11."""
    found = moments.pseudo_zernike_moments(images, order, **_discs(images))
    return _magnitudes(found, moments.pseudo_zernike_indices(order))


def plate_features(images: Array, fitted: Any) -> Array:
    """Return the standardised outputs of the plates of a `fitted` PlateFeatures."""
    parts, sectors = fitted.subdivisions_, fitted.sectors
    cells = moments.circular_grid(images, len(parts), sectors, subdivisions=parts, **_discs(images))
    cells /= cells.sum(axis=1, keepdims=True)
    rings = np.split(fitted.weights_, sectors * np.cumsum(parts)[:-1])
    outputs = np.zeros((len(images), len(fitted.gains_)))
    for neuron in range(sectors):
        turned = [np.roll(ring, neuron * k, axis=0) for ring, k in zip(rings, parts, strict=True)]
        drive = fitted.gains_ * (cells @ np.concatenate(turned)) + fitted.biases_
        outputs += (1 + np.tanh(drive / 2)) / 2
    return np.asarray((outputs - fitted.means_) / fitted.spreads_)
