"""Condense many examples to a few etalons a class.

An etalon is a descriptor of unit length that starts as an example and keeps that example's pose.
Examples are always turned into its frame before they move it. First each class's etalons are split
and averaged, as in k-means; then all are refined by GLVQ, which works on the borders between
classes.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes import etalons as kernels
from fastetalon._kernels.shapes.matching import CLASSMATES, RIVALS
from fastetalon._state import State
from fastetalon.features.edges import Descriptors, joined
from fastetalon.recognizer.gallery import Gallery, distances_of
from fastetalon.recognizer.judge import Codes

_EPOCHS, _BATCH = 10, 128
_RATE, _SLOPE = 0.3, 10.0
_LONGEST_STEP = 0.2  # of an etalon in one batch, however many examples push it
_COVERED = 0.98  # the share of a class's examples that its etalons' spheres hold


class Condensed(NamedTuple):
    """The etalons, the example that each started as, and each class's radius round them."""

    gallery: Gallery
    seeds: Codes
    radii: NDArray[np.float64]

    def state(self, examples: Gallery) -> dict[str, Any]:
        """Return the etalons, with one example's descriptor to tell if they are still valid."""
        harmonics, norms, _ = self.gallery.descriptors
        return {
            "etalon_seeds": self.seeds,
            "etalon_harmonics": harmonics,
            "etalon_norms": norms,
            "etalon_radii": self.radii,
            "etalon_witness": examples.descriptors.harmonics[0].ravel(),
        }


def restore(state: State, examples: Gallery) -> Condensed | None:
    """Return the stored etalons, or None if they were made from other features than today's."""
    harmonics, norms, sizes = examples.descriptors
    witness = state.array("etalon_witness", np.float32, ("witness",))
    if witness.size != harmonics[0].size or np.linalg.norm(witness - harmonics[0].ravel()) > 0.005:
        return None
    seeds = state.array("etalon_seeds", np.int64, ("etalons",), indexes="examples")
    stored = Descriptors(
        state.array(
            "etalon_harmonics", np.float32, ("etalons", *harmonics.shape[1:]), low=-1, high=1
        ),
        state.array("etalon_norms", np.float32, ("etalons", *norms.shape[1:]), low=0, high=1),
        sizes[seeds],
    )
    if len(np.unique(examples.codes[seeds])) != state.sizes["classes"]:
        raise ValueError("etalon_seeds leaves a class with no etalon")
    gallery = Gallery(joined(stored), examples.codes[seeds], examples.invariances)
    return Condensed(gallery, seeds, state.array("etalon_radii", np.float64, ("classes",), low=0))


def condense(examples: Gallery, per_class: int) -> Condensed:
    """Return at most `per_class` etalons for each class; the same examples give the same ones."""
    rng, members = np.random.default_rng(0), examples.members()
    everyone = np.arange(len(examples.codes))
    seeds = np.array([group[0] for group in members])
    etalons = Gallery(
        joined(examples.descriptors.take(seeds)), examples.codes[seeds], examples.invariances
    )
    for splits_left in range(math.ceil(math.log2(per_class)) - 1, -3, -1):
        found = etalons.search_among(CLASSMATES, examples, everyone)
        # Adding whole examples dwarfs what an etalon was, and so leaves their mean direction.
        _move(etalons, examples, everyone, found, np.full(len(everyone), 1e3))
        if splits_left >= 0:
            wanted = -(-per_class // 2**splits_left) - np.bincount(etalons.codes)
            added = _worst_served(members, wanted, distances_of(found), seeds, rng)
            seeds = np.concatenate([seeds, added])
            grown = joined(etalons.descriptors, examples.descriptors.take(added))
            etalons = Gallery(grown, examples.codes[seeds], examples.invariances)

    order = np.concatenate([rng.permutation(everyone) for _ in range(_EPOCHS)])
    for start in range(0, len(order), _BATCH):
        _refine(etalons, examples, order[start : start + _BATCH], _RATE * (1 - start / len(order)))

    distances = distances_of(etalons.search_among(CLASSMATES, examples, everyone))
    radii = [np.quantile(np.minimum(distances[group], 1), _COVERED) for group in members]
    return Condensed(etalons, seeds, np.array(radii))


def _worst_served(
    members: list[Codes],
    wanted: Codes,
    distances: NDArray[Any],
    seeds: Codes,
    rng: np.random.Generator,
) -> Codes:
    """Draw new seeds for each class, with odds that grow with the distance from its etalons."""
    lots = rng.exponential(size=len(distances)) / (distances**2 + 1e-9)
    lots[seeds] = np.inf
    drawn = [group[lots[group].argsort()[:n]] for group, n in zip(members, wanted, strict=True)]
    return np.setdiff1d(np.concatenate(drawn), seeds)


def _refine(etalons: Gallery, examples: Gallery, batch: Codes, rate: float) -> None:
    """Descend on sigmoid((d+ - d-) / (d+ + d-)), with the squared distances to right and wrong."""
    right, wrong = etalons.search_among((CLASSMATES, RIVALS), examples, batch)
    near, far = distances_of(right) ** 2, distances_of(wrong) ** 2
    total = near + far + 1e-9
    steepness = rate / np.cosh(_SLOPE / 2 * (near - far) / total) ** 2 / total
    for found, weights in ((right, steepness * far), (wrong, -steepness * near)):
        steps = np.bincount(found["example"] + 1, abs(weights))[found["example"] + 1]
        _move(etalons, examples, batch, found, weights / np.maximum(steps / _LONGEST_STEP, 1))


def _move(
    etalons: Gallery, examples: Gallery, chosen: Codes, found: NDArray[Any], weights: NDArray[Any]
) -> None:
    kernels.move(*examples.descriptors[:2], chosen, found, weights, *etalons.descriptors[:2])
