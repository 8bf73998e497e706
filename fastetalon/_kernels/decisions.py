"""From distances to classes: by votes, by the nearest etalon, or by a hierarchy of spheres.

`owners` holds the class of each column of `distances`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel

Indices = NDArray[np.intp]
Distances = NDArray[Any]

ONE_SPHERE, NEAREST_HOLDER, NEAREST_ETALON, LEVEL_BEFORE, REFUSED, NO_CLASS_LEFT = range(6)
LANES = cpu.lanes(np.float32)


@kernel
def vote(neighbors: Indices, owners: Indices, tally: Indices, best: Indices) -> None:
    """Fill `best` with each row's commonest class, or the nearer of equals; `tally` is zeros."""
    for row in range(len(neighbors)):
        for neighbor in neighbors[row]:
            tally[owners[neighbor]] += 1
        most = 0
        for neighbor in neighbors[row]:
            code = owners[neighbor]
            if tally[code] > most:
                best[row], most = code, tally[code]
            tally[code] = 0


@helper
def _below(distances: Distances, row: int, at: int, stop: int, limits: Any) -> int:
    """Return a bit for each column from `at`, up to `stop`, whose distance is within `limits`."""
    inside = simd.load_first(distances, (row, at), LANES, stop - at) <= limits
    return int(simd.bits(inside) & ((1 << min(stop - at, LANES)) - 1))


@helper
def _nearest(
    distances: Distances, row: int, span: Any, owners: Indices, marks: Indices, mark: int
) -> int:
    """Return the nearest column in `span` whose class is marked `mark` or higher, or else -1."""
    best, least = -1, np.inf
    for at in range(span[0], span[1], LANES):
        hopeful = _below(distances, row, at, span[1], least)
        while hopeful:
            column = at + simd.lowest_bit(hopeful)
            if marks[owners[column]] >= mark and distances[row, column] < least:
                best, least = column, distances[row, column]
            hopeful &= hopeful - 1
    return best


@kernel
def rank(
    distances: Distances, owners: Indices, marks: Indices, ranks: Indices, nearest: Distances
) -> None:
    """Complete `ranks` (n, 2), each row's class and the nearest other class or -1.

    A class given as -1 becomes the nearest. `nearest` (n,) gets the distance to the row's class;
    `marks` is a zero for each class.
    """
    span = 0, len(owners)
    for row in range(len(distances)):
        mark = 0
        if ranks[row, 0] >= 0:
            mark = marks[ranks[row, 0]] = 1
        column = max(_nearest(distances, row, span, owners, marks, mark), 0)
        code, nearest[row] = owners[column], distances[row, column]
        marks[code] = -1
        rival = _nearest(distances, row, span, owners, marks, 0)
        marks[code] = 0
        ranks[row, 0], ranks[row, 1] = code, owners[rival] if rival >= 0 else -1


@helper
def _holder(
    distances: Distances, row: int, span: Any, spheres: Any, marks: Indices, mark: int
) -> Any:
    """Return the nearest competing sphere that holds a row, and how many classes hold it.

    Those classes are marked for the next level.
    """
    (radii, owners), best, classes = spheres, -1, 0
    for at in range(span[0], span[1], LANES):
        held = _below(distances, row, at, span[1], simd.load_first(radii, at, LANES, span[1] - at))
        while held:
            column = at + simd.lowest_bit(held)
            if marks[owners[column]] >= mark:
                classes += marks[owners[column]] == mark
                marks[owners[column]] = mark + 1
                if best < 0 or distances[row, column] < distances[row, best]:
                    best = column
            held &= held - 1
    return best, classes


@kernel
def descend(
    distances: Distances,
    radii: Distances,
    owners: Indices,
    starts: Indices,
    fallback: int,
    marks: Indices,
    out: Indices,
) -> None:
    """Fill `out` (n, 3) with each row's class, the last level it reached, and the deciding rule.

    Level i is the columns from `starts[i]` to `starts[i + 1]`. A class competes at level i if
    its entry in `marks`, which is room, has reached i. A refused row gets its nearest class.
    """
    for row in range(len(distances)):
        for code in range(len(marks)):
            marks[code] = 0
        winner = rule = level = 0
        for level in range(len(starts) - 1):
            span = starts[level], starts[level + 1]
            holder, classes = _holder(distances, row, span, (radii, owners), marks, level)
            nearest = holder if classes else _nearest(distances, row, span, owners, marks, level)
            if classes:
                winner, rule = holder, ONE_SPHERE if classes == 1 else NEAREST_HOLDER
            elif nearest < 0:
                rule = NO_CLASS_LEFT
            elif fallback == LEVEL_BEFORE and level:
                rule = LEVEL_BEFORE
            else:
                winner, rule = nearest, REFUSED if fallback == REFUSED else NEAREST_ETALON
            if classes < 2:
                break
        out[row, 0], out[row, 1], out[row, 2] = owners[winner], level, rule
