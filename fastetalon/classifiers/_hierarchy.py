"""Building the levels of hyperspheres of `SplittingEtalons`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._index import Index
from fastetalon.classifiers._base import Codes, Table
from fastetalon.classifiers._groups import etalons_of, members
from fastetalon.classifiers._stored import for_distances

# A level that settles a smaller share of its objects is split, so levels shrink geometrically.
_USEFUL_SHARE = 0.25
_MOST_ROUNDS = 100


class Spheres(NamedTuple):
    """One level."""

    etalons: Table
    owners: Codes
    radii: NDArray[Any]


class Recipe(NamedTuple):
    """The checked options of `SplittingEtalons`."""

    metric: str
    epsilon: float
    split: bool
    max_etalons: int


def levels(X: Table, codes: Codes, recipe: Recipe) -> Iterator[Spheres]:
    """Yield the levels for the float rows `X`, whose classes are `codes`."""
    room = recipe.max_etalons
    while len(X):
        owners, groups = np.unique(codes, return_inverse=True)
        etalons = etalons_of(X, groups, len(owners), recipe.metric)
        spheres = _enclose(X, groups, etalons, owners, recipe)
        unsettled = overlapping(X, spheres.etalons, spheres.radii, recipe.metric)
        left = np.count_nonzero(unsettled)
        stalls = left > (1 - _USEFUL_SHARE) * len(X) if recipe.split else left == len(X)
        if stalls or (left and room < 2 * len(owners)):
            yield _last_level(X, codes, recipe, room if recipe.split else 0)
            return
        yield spheres
        X, codes, room = X[unsettled], codes[unsettled], room - len(owners)


def overlapping(X: Table, etalons: Table, radii: NDArray[Any], metric: str) -> NDArray[np.bool_]:
    """Tell which rows lie in more than one sphere."""
    found = np.empty(len(X), np.bool_)

    def use(block: slice, distances: Table) -> None:
        found[block] = np.count_nonzero(distances <= radii, axis=1) > 1

    for_distances(Index(etalons, metric).distances, X, etalons.shape, use)
    return found


def _enclose(X: Table, groups: Codes, etalons: Table, owners: Codes, recipe: Recipe) -> Spheres:
    """Put a sphere round each etalon that holds its group, in the arithmetic of a query."""
    own = np.empty(len(X), X.dtype)

    def use(block: slice, distances: Table) -> None:
        own[block] = distances[np.arange(len(distances)), groups[block]]

    for_distances(Index(etalons, recipe.metric).distances, X, etalons.shape, use)
    radii = np.zeros(len(etalons), X.dtype)
    np.maximum.at(radii, groups, own)
    return Spheres(etalons, owners, radii + min(recipe.epsilon, float(np.finfo(X.dtype).max) / 2))


def _last_level(X: Table, codes: Codes, recipe: Recipe, most: int) -> Spheres:
    """Split etalons until each object's nearest is of its class, or there are `most` of them.

    In each round an object whose nearest etalon is right joins it, and the other objects of
    each etalon found a new one.
    """
    kept = _not_outvoted(X, codes)
    X, codes = X[kept], codes[kept]
    groups = _renumbered(codes)
    for rounds_left in range(_MOST_ROUNDS, -1, -1):
        count = int(groups.max()) + 1
        etalons, owners = etalons_of(X, groups, count, recipe.metric), codes[members(groups, count)]
        nearest = Index(etalons, recipe.metric).nearest(X)[1].ravel()
        wrong = owners[nearest] != codes
        groups = np.where(wrong, groups, nearest)
        # An etalon with no right object keeps one, or it would only be renamed.
        has_right = np.bincount(groups[~wrong], minlength=count) > 0
        keepers = members(groups[wrong], count)[np.unique(groups[wrong & ~has_right[groups]])]
        wrong[np.flatnonzero(wrong)[keepers]] = False
        errors = np.bincount(groups[wrong], minlength=count)
        if count >= most or not errors.any() or not rounds_left:
            break
        errors[np.argsort(-errors, kind="stable")[most - count :]] = 0
        groups = _renumbered(groups + count * (wrong & (errors[groups] > 0)))
    used, groups = np.unique(groups, return_inverse=True)
    return _enclose(X, groups, etalons[used], owners[used], recipe)


def _renumbered(groups: Codes) -> Codes:
    """Close the gaps in the groups' numbers."""
    numbers: Codes = np.cumsum(np.bincount(groups) > 0) - 1
    return numbers[groups]


def _not_outvoted(X: Table, codes: Codes) -> NDArray[np.bool_]:
    """Tell which rows have the commonest class among the rows identical to them."""
    as_bytes = (X + 0).view(f"V{X[0].nbytes}").ravel()  # adding zero turns -0.0 into 0.0
    places, classes = np.unique(as_bytes, return_inverse=True)[1], int(codes.max()) + 1
    pairs, votes = np.unique(places * classes + codes, return_counts=True)
    ranked = pairs[np.lexsort((-votes, pairs // classes))]
    winners = ranked[np.unique(ranked // classes, return_index=True)[1]] % classes
    kept: NDArray[np.bool_] = winners[places] == codes
    return kept
