"""The hyperspheres outside which a shape is unknown.

The radius round an example is the larger of two. One is its class's: how far the class's examples
lie from each other, within a share of the gap to other classes. The other is what the picture alone
can explain: an outline that is off by a pixel, and inverted pixels, which both matter more the
smaller the shape is.
"""

import math
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from fastetalon._chunks import CHUNK_SHAPES, map_chunks
from fastetalon._foreground import of_coverages
from fastetalon._kernels.shapes.matching import RIVALS
from fastetalon._silhouettes import Silhouettes
from fastetalon.features.edges import DESCRIBE_NS, describe
from fastetalon.recognizer.gallery import Gallery, distances_of
from fastetalon.recognizer.judge import Codes, Invariances

_LONE_RADIUS, _LONE_GAP_SHARE = 0.3, 0.5  # a class whose examples show no spread
_SPREADS, _GAP_SHARE = 1.8, 0.83
_UNRELATED = 0.8  # examples farther apart are two shapes under one name, not a spread
_OUTLINE_ERROR = 1.45  # pixels
_NOISE_ERROR = 18.0  # distance times radius in pixels, at a noise share of 1
_DRAWING_ERROR = 0.12  # what remains between two fine renderings of one shape
# A speck of dust is about 0.8 from anything, so only noise may widen a sphere that far.
_WIDEST, _WIDENING_BY_NOISE, _WIDEST_IN_NOISE = 0.72, 4.0, 0.95
_UNDONE_SHARE = 0.9
# Each class is sized from a few of its examples, so that the cost of fitting stays linear.
_SAMPLES, _SAMPLES_PER_CLASS = 1200, 16


class Spheres:
    """The radii of the classes of a `gallery` of examples, round the entries that are `searched`.

    No class's radius is under `least`.
    """

    def __init__(
        self, examples: Silhouettes, gallery: Gallery, searched: Gallery, least: NDArray[np.float64]
    ) -> None:
        self._searched = searched
        members = gallery.members()
        each = min(max(_SAMPLES // len(members), 1), _SAMPLES_PER_CLASS)
        samples = [group[:: -(-len(group) // each)] for group in members]
        chosen = np.concatenate(samples)
        starts = np.cumsum([0, *map(len, samples[:-1])])

        rivals = gallery.search_among(RIVALS, gallery, chosen, _UNRELATED / _GAP_SHARE)
        gaps = np.add.reduceat(distances_of(rivals), starts) / list(map(len, samples))
        spreads = np.array([_spread(gallery, *pair) for pair in zip(samples, members, strict=True)])
        radii = np.maximum(
            np.minimum(_LONE_RADIUS, _LONE_GAP_SHARE * gaps),
            np.minimum(_SPREADS * spreads, _GAP_SHARE * gaps).clip(max=_WIDEST),
        )
        self._radii: list[float] = np.maximum(radii, least).tolist()
        sensitivity = np.maximum.reduceat(_sensitivity(examples, gallery, chosen), starts)
        self._outline_errors: list[float] = (_OUTLINE_ERROR * sensitivity).tolist()

    def hold(
        self,
        code: int,
        distance: float,
        size: float,
        query: Silhouettes,
        index: int,
        tolerance: float,
    ) -> bool:
        """Tell if a query's silhouette lies in the sphere of its nearest class.

        `size` is its radius of gyration in pixels, or the example's if that is smaller.
        """
        if distance < tolerance * self._radii[code]:
            return True
        noise = query.shapes["noise"].item(index)
        error = math.sqrt(self._outline_errors[code] ** 2 + _NOISE_ERROR**2 * noise)
        if not distance < tolerance * math.hypot(_DRAWING_ERROR, error / size):
            return False
        widest = tolerance * min(_WIDEST + _WIDENING_BY_NOISE * noise, _WIDEST_IN_NOISE)
        if distance < widest:
            return True
        # A pixel could explain this distance, but so could anything: see if undoing one helps.
        crops = [_outlines_moved([query.crop(index)], way)[0] for way in (np.maximum, np.minimum)]
        undone = describe(of_coverages([crop for crop in crops if crop.any()]))
        undone.sizes[:] = query.shapes["radius"][index]
        found = self._searched.search(undone, with_rival=False)
        agrees = self._searched.codes[found["example"]] == code
        return bool(np.any(agrees & (distances_of(found) < _UNDONE_SHARE * widest)))


def _spread(gallery: Gallery, sample: Codes, members: Codes) -> float:
    """Return the farthest that a sampled example lies from its nearest classmate, in any pose."""
    if len(members) == 1:
        return 0.0
    classmates = gallery.subset(members, Invariances(None, None, gallery.invariances.mirror))
    nearest = distances_of(
        classmates.search_among(RIVALS, classmates, np.searchsorted(members, sample))
    )
    return float(nearest[nearest < _UNRELATED].max(initial=0))


def _sensitivity(examples: Silhouettes, gallery: Gallery, chosen: Codes) -> NDArray[np.float64]:
    """Return how far a pixel of fattening moves each example, times its radius in pixels."""

    def measure(part: slice) -> NDArray[np.float64]:
        crops = [examples.crop(index) for index in chosen[part].tolist()]
        fatter = of_coverages(_outlines_moved(crops, np.maximum))
        similarity = describe(fatter).dot(gallery.descriptors.take(chosen[part]))
        return np.asarray(np.sqrt(np.maximum(2 - 2 * similarity, 0)) * fatter.shapes["radius"])

    return np.concatenate(map_chunks(measure, len(chosen), 2 * DESCRIBE_NS, multiple=CHUNK_SHAPES))


def _outlines_moved(crops: list[NDArray[np.uint8]], way: np.ufunc) -> list[NDArray[np.uint8]]:
    """Return shapes a pixel fatter, by np.maximum, or a pixel thinner, by np.minimum."""
    # One below the other inside a blank margin, so that all are filtered as one flat array.
    edges = list(accumulate((len(crop) + 2 for crop in crops), initial=1))
    stride = max(crop.shape[1] for crop in crops) + 2
    sheet = np.zeros((edges[-1] + 1, stride), np.uint8)
    moved = [sheet[top:bottom] for top, bottom in pairwise(edges)]
    for crop, place in zip(crops, moved, strict=True):
        place[1:-1, 1 : 1 + crop.shape[1]] = crop
    flat = sheet.ravel()
    for step in (stride, 1):
        flat[step:-step] = way(way(flat[: -2 * step], flat[2 * step :]), flat[step:-step])
    return moved
