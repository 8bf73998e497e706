"""The default features: edge directions on a circular grid, as angular harmonics."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import edges
from fastetalon._runtime.arrays import aligned
from fastetalon._runtime.threads import run_blocks
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.features._base import Features, Vectors

DESCRIBE_NS = 4000
_DESCRIPTOR = (edges.ROWS, 2, edges.HARMONICS)
_NORMS = (edges.RINGS + 1, edges.HARMONICS)


class Descriptors(NamedTuple):
    """Edge descriptors with their phase.

    Attributes
    ----------
    harmonics : ndarray, shape (n, rows, 2, orders)
    norms : ndarray, shape (n, rings + 1, orders)
        The harmonics' norms by ring, and then the detail.
    sizes : ndarray, shape (n,)
        Each shape's radius of gyration in its image.
    """

    harmonics: NDArray[np.float32]
    norms: NDArray[np.float32]
    sizes: NDArray[np.float64]

    def take(self, chosen: NDArray[np.int64]) -> "Descriptors":
        """Return copies of some descriptors."""
        return Descriptors(self.harmonics[chosen], self.norms[chosen], self.sizes[chosen])

    def dot(self, others: "Descriptors") -> NDArray[np.float32]:
        """Return the similarity of each descriptor to its counterpart, as they lie."""
        details = np.einsum("nm,nm->n", self.norms[:, -1], others.norms[:, -1])
        return np.asarray(np.einsum("nrpm,nrpm->n", self.harmonics, others.harmonics) + details)


def joined(*parts: Descriptors) -> Descriptors:
    """Return all the parts' descriptors, on cache lines."""
    harmonics, norms, sizes = zip(*parts, strict=True)
    out = _on_cache_lines(np.concatenate(sizes))
    np.concatenate(harmonics, out=out.harmonics)
    np.concatenate(norms, out=out.norms)
    return out


def _on_cache_lines(sizes: NDArray[np.float64]) -> Descriptors:
    return Descriptors(aligned((len(sizes), *_DESCRIPTOR)), aligned((len(sizes), *_NORMS)), sizes)


def describe(silhouettes: Silhouettes) -> Descriptors:
    """Return the descriptors of a few silhouettes."""
    pixels, shapes = silhouettes
    harmonics = np.empty((len(shapes), *_DESCRIPTOR), np.float32)
    norms = np.empty((len(shapes), *_NORMS), np.float32)
    edges.describe(pixels, shapes, harmonics, norms)
    return Descriptors(harmonics, norms, shapes["radius"].copy())


def describe_examples(silhouettes: Silhouettes) -> Descriptors:
    """Return the descriptors of many silhouettes, on cache lines, as they will be read often."""
    pixels, shapes = silhouettes
    harmonics, norms, _ = out = _on_cache_lines(shapes["radius"].copy())

    def work(start: int, stop: int) -> None:
        edges.describe(pixels, shapes[start:stop], harmonics[start:stop], norms[start:stop])

    run_blocks(work, len(shapes), DESCRIBE_NS)
    return out


class EdgeFeatures(Features):
    """Edge directions on a circular grid: the default recogniser's features.

    `transform` gives the magnitudes of the 768 harmonics, which do not change when a shape is
    turned or reflected. The default recogniser keeps their phases too.

    Parameters
    ----------
    foreground : {"auto", "bright", "dark"}
        Which level is the shape.
    """

    _sees_mirror: ClassVar[bool] = False

    def __init__(self, *, foreground: str = "auto") -> None:
        self.foreground = foreground

    def _learn(self, examples: Silhouettes | None = None) -> None:
        self.n_features_out_ = edges.ROWS * edges.HARMONICS

    def _vectors(self, silhouettes: Silhouettes) -> Vectors:
        harmonics = describe(silhouettes).harmonics
        out = np.empty((len(harmonics), self.n_features_out_), np.float32)
        edges.magnitudes(harmonics, out)
        return out

    def _state(self) -> dict[str, Any]:
        return {}

    def _restore(self, state: State) -> None:
        self._learn()
