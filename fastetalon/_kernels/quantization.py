"""Learning vector quantisation: prototypes moved one training row at a time.

The prototypes are the columns of `prototypes` (d, padded m), so that one pass over a row's
features gives its distances to a whole vector of them. They are sorted by class, and padding
has the class -1.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd.prefetch import prefetch

Floats = NDArray[np.float32]
Codes = NDArray[np.int32]
Span = tuple[int, int]

K_MEANS, LVQ1, OLVQ1, LVQ21, LVQ3, GLVQ = range(6)

LANES = cpu.lanes(np.float32)
TILE = 4 * LANES
_LINE, _FETCHED = 16, 128  # features; the CPU fetches the rest of a long row by itself
_WINDOW = ((1 - 0.3) / (1 + 0.3)) ** 2  # on the ratio of squared distances
_SLOPE = 12.0  # of GLVQ's sigmoid


@helper
def _measure(X: Floats, row: int, prototypes: Floats, span: Span, squares: Floats) -> None:
    """Fill `squares` with the squared distances from a row to the prototypes in `span`."""
    for at in range(span[0] & -TILE, span[1], TILE):
        even = odd = simd.zeros(np.float32, TILE)  # one sum would wait for its own last step
        for feature in range(1, len(prototypes), 2):
            even = _add_square(even, X, row, prototypes, feature - 1, at)
            odd = _add_square(odd, X, row, prototypes, feature, at)
        if len(prototypes) & 1:
            even = _add_square(even, X, row, prototypes, len(prototypes) - 1, at)
        simd.store(squares, at, even + odd)


@helper
def _add_square(
    sums: simd.Vector, X: Floats, row: int, prototypes: Floats, feature: int, at: int
) -> simd.Vector:
    gap = simd.load(prototypes, (feature, at), TILE) - simd.item(X, (row, feature))
    return simd.fma(gap, gap, sums)


@helper
def _nearest(
    squares: Floats, owners: Codes, span: Span, code: int, right: bool, skipped: int
) -> Any:
    """Return the nearest prototype that is `right` for the class, or wrong, and its distance."""
    least, places = simd.splat(np.float32(np.inf), LANES), simd.zeros(np.int32, LANES)
    for at in range(span[0] & -LANES, span[1], LANES):
        owner, square = simd.load(owners, at, LANES), simd.load(squares, at, LANES)
        place = simd.iota(np.int32, LANES) + at
        counts = owner == code if right else (owner != code) & (owner >= 0)
        nearer = counts & (square < least) & (place != skipped)
        least, places = simd.select(nearer, square, least), simd.select(nearer, place, places)
    square = simd.smallest(least)
    return simd.smallest(simd.select(least == square, places, len(squares) - 1)), square


@helper
def _pull(X: Floats, row: int, prototypes: Floats, index: int, rate: float) -> None:
    """Move a prototype the share `rate` of the way to a row."""
    # Whole vectors are stored because the next row's loads would stall on a single changed lane.
    at = index & -LANES
    rates = simd.select(
        simd.iota(np.int32, LANES) == index - at, simd.splat(np.float32(rate), LANES), 0.0
    )
    for feature in range(len(prototypes)):
        old = simd.load(prototypes, (feature, at), LANES)
        simd.store(
            prototypes, (feature, at), simd.fma(simd.item(X, (row, feature)) - old, rates, old)
        )


@kernel
def train(
    X: Floats,
    codes: NDArray[np.intp],
    picks: NDArray[np.intp],
    prototypes: Floats,
    classes: tuple[Codes, NDArray[np.intp]],
    rule: int,
    schedule: tuple[float, float, int, NDArray[np.float64]],
    squares: Floats,
) -> None:
    """Apply `rule` to the rows `picks` in turn; `squares` is room for a row's distances.

    `classes` holds each prototype's class, and where each class begins and the last one ends.
    `schedule` holds the first rate, its fall at each step, the steps already taken, and a rate for
    each prototype, which K_MEANS and OLVQ1 use instead.
    """
    (owners, bounds), (rate, fall, taken, rates) = classes, schedule
    for step in range(len(picks)):
        row, coming = picks[step], picks[min(step + 2, len(picks) - 1)]
        for feature in range(0, min(X.shape[1], _FETCHED) + _LINE - 1, _LINE):
            prefetch(X, coming * X.shape[1] + feature)
        code = codes[row]
        own = bounds[code], bounds[code + 1]
        span = own if rule == K_MEANS else (bounds[0], bounds[-1])
        _measure(X, row, prototypes, span, squares)
        right, near = _nearest(squares, owners, own, code, True, -1)
        other, far = _nearest(squares, owners, span, code, False, -1)
        now, pull, push = rate - (taken + step) * fall, 0.0, 0.0
        if rule == K_MEANS:
            pull = rates[right] = rates[right] / (1 + rates[right])
        elif rule == GLVQ:
            if 0 < near + far < np.inf:
                share = near / (near + far)
                odds = math.exp(_SLOPE * (2 * share - 1))
                gain = 4 * now * odds / (1 + odds) ** 2
                pull, push = gain * (1 - share), gain * share
        elif rule == LVQ1:
            pull, push = (now, 0.0) if near <= far else (0.0, now)
        elif rule == OLVQ1:
            if near <= far:
                pull = rates[right] = rates[right] / (1 + rates[right])
            else:
                push = rates[other] = min(rate, rates[other] / (1 - rates[other]))
        else:
            second, next_square = _nearest(
                squares, owners, span, code, near <= far, right if near <= far else other
            )
            if next_square >= max(near, far):  # so of the two nearest, exactly one is right
                if min(near, far) > _WINDOW * max(near, far):
                    pull = push = now
            elif rule == LVQ3 and near <= far:
                other, pull, push = second, 0.1 * now, -0.1 * now
        if pull:
            _pull(X, row, prototypes, right, pull)
        if push:
            _pull(X, row, prototypes, other, -push)
