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
_PATIENT_ROUNDS, _MOST_ROUNDS = 25, 100
# While etalons are a smaller share of the objects than this, close calls are split off too: objects
# whose distance to their etalon is over that share of the distance to another class's.
_SPARE_SHARE, _CLOSE_CALL = 0.08, 0.85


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
        owners, groups = _close_gaps(codes)
        etalons = etalons_of(X, groups, len(owners), recipe.metric)
        spheres = _enclose(X, codes, etalons, owners, recipe)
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


def _enclose(X: Table, codes: Codes, etalons: Table, owners: Codes, recipe: Recipe) -> Spheres:
    """Put spheres round the etalons that just hold their classes, in the arithmetic of a query.

    The spheres of a class share one radius, or an etalon of one object could never win.
    """
    radii = np.empty(len(etalons), X.dtype)
    for code in np.unique(owners):
        index = Index(etalons[owners == code], recipe.metric)
        radii[owners == code] = index.nearest(X[codes == code])[0].max()
    return Spheres(etalons, owners, radii + min(recipe.epsilon, float(np.finfo(X.dtype).max) / 2))


def _last_level(X: Table, codes: Codes, recipe: Recipe, most: int) -> Spheres:
    """Split etalons until each object's nearest is of its class, or there are `most` of them.

    In each round an object whose nearest etalon is right joins it. The others of an etalon go
    to new ones by the rival that took them, which keeps each new etalon among its objects.
    """
    kept, metric = _not_outvoted(X, codes), recipe.metric
    if not kept.all():
        X, codes = X[kept], codes[kept]
    groups, search = codes, _Search(X, metric)
    for turn in range(_MOST_ROUNDS + 1):
        numbers, groups = _close_gaps(groups)
        count = len(numbers)
        etalons, owners = etalons_of(X, groups, count, metric), codes[members(groups, count)]
        has_spare = 1 < count < _SPARE_SHARE * len(X)
        distances, nearest = search.two(etalons) if has_spare else search.one(etalons, numbers)
        right = owners[nearest[:, 0]] == codes
        groups, rivals = np.where(right, nearest[:, 0], groups), np.where(right, -1, nearest[:, 0])
        if has_spare:
            is_close = right & (distances[:, 0] > _CLOSE_CALL * distances[:, 1])
            rivals = np.where(is_close & (owners[nearest[:, 1]] != codes), nearest[:, 1], rivals)
        room = most - count if turn < _MOST_ROUNDS else 0
        if not _split(groups, rivals, count, room, is_patient=turn < _PATIENT_ROUNDS):
            break
    used = np.unique(groups)
    return _enclose(X, codes, etalons[used], owners[used], recipe)


class _Search:
    """Finds each object's nearest etalons, round after round, as `Index.nearest` would."""

    def __init__(self, X: Table, metric: str) -> None:
        self._rows, self._metric, self._etalons = X, metric, X[:0]

    def two(self, etalons: Table) -> tuple[Table, Codes]:
        """Return the distances to the nearest two, and their indices."""
        return self._keep(etalons, *Index(etalons, self._metric).nearest(self._rows, 2))

    def one(self, etalons: Table, numbers: Codes) -> tuple[Table, Codes]:
        """Do the same for the nearest, given the `numbers` that the etalons had a round ago.

        Few etalons move in the later rounds, and most objects need to meet only those.
        """
        old = np.count_nonzero(numbers < len(self._etalons))
        stayed = np.flatnonzero((etalons[:old] == self._etalons[numbers[:old]]).all(axis=1))
        moved, index = np.delete(np.arange(len(etalons)), stayed), Index(etalons, self._metric)
        if not 0 < len(moved) < len(stayed):
            return self._keep(etalons, *index.nearest(self._rows))
        renumbered = np.full(len(self._etalons), -1)
        renumbered[numbers[stayed]] = stayed
        before, nearest = self._distances, renumbered[self._nearest]
        found, indices = Index(etalons[moved], self._metric).nearest(self._rows)
        nearer = found < before
        distances, nearest = np.minimum(found, before), np.where(nearer, moved[indices], nearest)
        unsure = ((nearest < 0) | (found == before)).ravel()
        distances[unsure], nearest[unsure] = index.nearest(self._rows[unsure])
        return self._keep(etalons, distances, nearest)

    def _keep(self, etalons: Table, distances: Table, nearest: Codes) -> tuple[Table, Codes]:
        self._etalons, self._distances, self._nearest = etalons, distances[:, :1], nearest[:, :1]
        return distances, nearest


def _split(groups: Codes, rivals: Codes, count: int, room: int, *, is_patient: bool) -> bool:
    """Give at most `room` new groups to objects that have a rival; tell whether any moved.

    Objects with the same group and rival go together, the largest parties first. Patience lets
    only one party leave each group, which takes more rounds but ends with fewer etalons.
    """
    leaving = np.flatnonzero(rivals >= 0)
    pairs = groups[leaving] * count + rivals[leaving]
    parties, party, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    first = len(party) - 1 - members(party[::-1], len(parties))  # numpy's own needs a slower sort
    # If a whole group left, it would only be renamed, so one object stays.
    is_whole = sizes == np.bincount(groups)[parties // count]
    chosen = np.argsort(-sizes, kind="stable")
    chosen = chosen[(sizes > is_whole)[chosen]]
    if is_patient:
        chosen = chosen[np.sort(np.unique(parties[chosen] // count, return_index=True)[1])]
    moves = np.isin(party, chosen[: max(room, 0)], kind="table")
    moves[first[is_whole]] = False
    groups[leaving[moves]] = count + party[moves]
    return bool(moves.any())


def _close_gaps(groups: Codes) -> tuple[Codes, Codes]:
    """Return the group numbers in use, and the groups renumbered without gaps."""
    in_use = np.bincount(groups) > 0
    return np.flatnonzero(in_use), (np.cumsum(in_use) - 1)[groups]


def _not_outvoted(X: Table, codes: Codes) -> NDArray[np.bool_]:
    """Tell which rows have the commonest class among the rows identical to them."""
    # Sorting rows is slow, so only those that share a hash are. Even factors hide a zero's sign.
    words = X.view(np.uint32)
    factors = (
        4 * np.random.default_rng(0).integers(1 << 30, size=words.shape[1], dtype=np.uint32) + 2
    )
    hashed = np.einsum("ij,j->i", words, factors)
    _, hashes, sizes = np.unique(hashed, return_inverse=True, return_counts=True)
    kept: NDArray[np.bool_] = sizes[hashes] == 1
    if not kept.all():
        kept[~kept] = _wins_vote(X[~kept], codes[~kept])
    return kept


def _wins_vote(X: Table, codes: Codes) -> NDArray[np.bool_]:
    as_bytes = (X + 0).view(f"V{X[0].nbytes}").ravel()  # adding zero turns -0.0 into 0.0
    places, classes = np.unique(as_bytes, return_inverse=True)[1], int(codes.max()) + 1
    pairs, votes = np.unique(places * classes + codes, return_counts=True)
    ranked = pairs[np.lexsort((-votes, pairs // classes))]
    winners = ranked[np.unique(ranked // classes, return_index=True)[1]] % classes
    kept: NDArray[np.bool_] = winners[places] == codes
    return kept
