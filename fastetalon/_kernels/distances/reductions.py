"""What becomes of the scores: stored as distances, compared with radii, or the k smallest kept.

A reduction comes in two forms, for a sweep whose items are Y's rows and for one whose items are
X's (`across`). The second wastes no lane on a short Y, and ranks many queries at once.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.distances import heaps
from fastetalon._kernels.distances.metrics import Helper
from fastetalon._kernels.distances.tiles import TILE_LINES
from fastetalon._runtime import cpu, simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd import Vector

NO_EXTRA = np.empty(0)
LONGEST_RANKING = 64
LAST_RANKED_ROW = 2**31 - 1
_SETTLING_ROWS = 16  # for each query of a panel; later, a better row is rare enough to branch on


class Job(NamedTuple):
    """A reduction's arguments and working space.

    `out` has a row for each row of X, and `offset` is the index of this sweep's first row of Y.
    `extra` holds the neighbours' indices, or the spheres' limits. A distance is the root of the
    score if `divisor` is 0, and otherwise their quotient.
    """

    out: NDArray[Any]
    extra: NDArray[Any]
    offset: int
    divisor: float
    scores: NDArray[Any]
    ranked: NDArray[Any]
    ranked_rows: NDArray[np.int32]


@helper
def _skip(job: Job, start: int, stop: int, count: int) -> None:
    pass


@helper
def _never(job: Job, row: int) -> bool:
    return False


class Reduction(NamedTuple):
    """The steps of a sweep.

    `take(job, at, row, first, count)` takes the scores, from `job.scores[at]` on, of `row` against
    `count` items from `first` on. `begin` and `end`, given `(job, start, stop, count)`, surround
    the work on items `start` to `stop` of `count`. A tile of several rows from `row` on is first
    offered to `take_tile(job, row)`, which tells whether it has dealt with all its lines.
    """

    take: Helper
    begin: Helper = _skip
    end: Helper = _skip
    take_tile: Helper = _never


@helper
def distances_of(scores: Vector, divisor: float) -> Vector:
    """Finish scores."""
    if divisor == 0:
        return simd.sqrt(scores)
    return scores if divisor == 1 else scores / divisor


@helper
def scores_of(distances: Vector, divisor: float) -> Vector:
    """Undo `distances_of`, up to rounding: no smaller distance has a larger score than this."""
    return distances * distances if divisor == 0 else distances * divisor


def _writer(values_of: Helper, dtype: Any, width: int, across: bool) -> Reduction:
    @helper
    def write_row(job: Job, at: int, row: int, first: int, count: int) -> None:
        values = values_of(job, at, row, first, count)
        if count == width:
            simd.store(job.out, (row, job.offset + first), values)
        else:
            simd.store_first(job.out, (row, job.offset + first), values, count)

    @helper
    def write_column(job: Job, at: int, row: int, first: int, count: int) -> None:
        values = simd.scratch(dtype, width)
        simd.store(values, 0, values_of(job, at, row, first, count))
        for lane in range(count):
            simd.store(job.out, (first + lane, job.offset + row), simd.load(values, lane, 1))

    return Reduction(write_column if across else write_row)


@cache
def store(score: Any, width: int, across: bool) -> Reduction:
    """Write every distance to `out`."""

    @helper
    def distances(job: Job, at: int, row: int, first: int, count: int) -> Vector:
        return distances_of(simd.load(job.scores, at, width), job.divisor)

    return _writer(distances, score, width, across)


@cache
def within(score: Any, width: int, across: bool) -> Reduction:
    """Write to `out` whether each score is at most its sphere's limit."""

    @helper
    def inside(job: Job, at: int, row: int, first: int, count: int) -> Vector:
        if across:
            limits = simd.splat(simd.item(job.extra, job.offset + row), width)
        else:
            limits = simd.load_first(job.extra, job.offset + first, width, count)
        return simd.convert(simd.load(job.scores, at, width) <= limits, np.uint8)

    return _writer(inside, np.uint8, width, across)


@cache
def limits_kernel(score: Any) -> Helper:
    """Make `find(radii, divisor, limits)`: the largest score within each radius, to the last bit.

    It returns False if a radius is negative or NaN.
    """
    lanes, integer = cpu.lanes(score), np.int32 if score is np.float32 else np.int64
    largest = float(np.finfo(score).max)

    @kernel
    def find_limits(radii: NDArray[np.float64], divisor: float, limits: NDArray[Any]) -> bool:
        for at in range(0, len(radii), lanes):
            radius = simd.load_first(radii, at, lanes, len(radii) - at)
            if simd.count_bits(simd.bits(radius >= 0)) < lanes:
                return False
            # Rounding leaves the answer within a few floats of the guess, so bisect those.
            guess = simd.minimum(scores_of(simd.absolute(radius), divisor), largest)
            bits = simd.reinterpret(simd.convert(guess, score), integer)
            bits = simd.maximum(bits - 4, 0)
            for nudge in (4, 2, 1):
                trial = distances_of(simd.reinterpret(bits + nudge, score), divisor)
                bits = simd.select(simd.convert(trial, np.float64) <= radius, bits + nudge, bits)
            simd.store_first(limits, at, simd.reinterpret(bits, score), len(radii) - at)
        return True

    return find_limits


@cache
def smallest(score: Any, width: int, across: bool) -> Reduction:
    """Write the smallest distances of each row of X to `out`, in order, and where they were.

    With an offset, it goes on from the outputs of the sweep over Y's earlier rows.
    """
    return _ranking(score, width) if across else _heaping(width)


def _heaping(width: int) -> Reduction:
    """Keep a heap for each query, in its rows of the outputs."""

    @helper
    def begin(job: Job, start: int, stop: int, count: int) -> None:
        if start == 0:
            for row in range(len(job.out)):
                heaps.begin(job.out, job.extra, row, job.offset > 0)

    @helper
    def take(job: Job, at: int, row: int, first: int, count: int) -> None:
        scores = simd.load(job.scores, at, width)
        worst = simd.splat(simd.item(job.out, (row, 0)), width)
        hopeful = simd.bits(scores <= scores_of(worst, job.divisor))
        if hopeful:  # the scores stay as they are, since the sweep judges the scale by them
            simd.store(job.ranked, 0, distances_of(scores, job.divisor))
            while simd.lowest_bit(hopeful) < count:
                lane = simd.lowest_bit(hopeful)
                distance = simd.item(job.ranked, lane)
                heaps.offer(job.out, job.extra, row, distance, job.offset + first + lane)
                hopeful &= hopeful - 1

    @helper
    def end(job: Job, start: int, stop: int, count: int) -> None:
        if stop == count:
            for row in range(len(job.out)):
                heaps.sort(job.out, job.extra, row)

    return Reduction(take, begin, end)


def _least(width: int) -> Helper:
    """Make a function that returns each item's smallest score in a tile."""

    @helper
    def least(job: Job) -> Vector:
        scores = simd.load(job.scores, 0, width)
        for line in range(1, TILE_LINES):
            scores = simd.minimum(scores, simd.load(job.scores, line * width, width))
        return scores

    return least


def _ranking(score: Any, width: int) -> Reduction:
    """Keep a sorted list in each lane, for one panel of queries, by insertion without branches.

    Rank r lies at `ranked[r * width]`, and after the last rank come the scores to beat.
    """
    lanes = cpu.lanes(score)
    one_register, least = (1 << lanes) - 1, _least(width)

    @helper
    def begin(job: Job, start: int, stop: int, count: int) -> None:
        k = job.out.shape[1]
        for rank in range(k):
            simd.store(job.ranked, rank * width, simd.splat(score(np.inf), width))
            for lane in range(stop - start if job.offset else 0):
                job.ranked[rank * width + lane] = job.out[start + lane, rank]
                job.ranked_rows[rank * width + lane] = job.extra[start + lane, rank]
        worst = simd.load(job.ranked, (k - 1) * width, width)
        simd.store(job.ranked, k * width, scores_of(worst, job.divisor))

    @helper
    def insert(job: Job, scores: Vector, row: int, lane: int) -> None:
        k = job.out.shape[1]
        new = distances_of(scores, job.divisor)
        new_rows = simd.splat(np.int32(row), lanes)
        above, above_rows = simd.splat(score(-np.inf), lanes), new_rows
        for at in range(lane, min(k, row + 1) * width, width):
            held = simd.load(job.ranked, at, lanes)
            held_rows = simd.load(job.ranked_rows, at, lanes)
            rows = simd.select(
                new < above, above_rows, simd.select(new < held, new_rows, held_rows)
            )
            simd.store(job.ranked, at, simd.minimum(simd.maximum(above, new), held))
            simd.store(job.ranked_rows, at, rows)
            above, above_rows = held, held_rows
        worst = simd.load(job.ranked, (k - 1) * width + lane, lanes)
        simd.store(job.ranked, k * width + lane, scores_of(worst, job.divisor))

    @helper
    def take(job: Job, at: int, row: int, first: int, count: int) -> None:
        to_beat = simd.load(job.ranked, job.out.shape[1] * width, width)
        hopeful = simd.bits(simd.load(job.scores, at, width) <= to_beat)
        while simd.lowest_bit(hopeful) < count:
            lane = simd.lowest_bit(hopeful) & -lanes
            insert(job, simd.load(job.scores, at + lane, lanes), job.offset + row, lane)
            hopeful &= ~(one_register << lane)

    @helper
    def end(job: Job, start: int, stop: int, count: int) -> None:
        for rank in range(job.out.shape[1]):
            for lane in range(stop - start):
                at, to = rank * width + lane, (start + lane, rank)
                rows = simd.convert(simd.load(job.ranked_rows, at, 1), np.int64)
                simd.store(job.out, to, simd.load(job.ranked, at, 1))
                simd.store(job.extra, to, rows)

    @helper
    def take_tile(job: Job, row: int) -> bool:
        return not simd.bits(least(job) <= simd.load(job.ranked, job.out.shape[1] * width, width))

    return Reduction(take, begin, end, take_tile)


@cache
def closest(score: Any, width: int, across: bool) -> Reduction:
    """Do as `smallest` across, for k = 1, with few roots and few unpredictable branches."""
    just_over, tiny = 1 + 8 * float(np.finfo(score).eps), float(np.finfo(score).tiny)
    least = _least(width)

    @helper
    def begin(job: Job, start: int, stop: int, count: int) -> None:
        simd.store(job.ranked, 0, simd.splat(score(np.inf), width))
        simd.store(job.ranked_rows, 0, simd.zeros(np.int32, width))

    @helper
    def take(job: Job, at: int, row: int, first: int, count: int) -> None:
        scores, best = simd.load(job.scores, at, width), simd.load(job.ranked, 0, width)
        # A score just under the best may finish as the same distance, and then loses the tie.
        wins = distances_of(scores, job.divisor) < distances_of(best, job.divisor)
        rows = simd.select(wins, row, simd.load(job.ranked_rows, 0, width))
        simd.store(job.ranked_rows, 0, rows)
        simd.store(job.ranked, 0, simd.minimum(scores, best))

    @helper
    def end(job: Job, start: int, stop: int, count: int) -> None:
        distances = distances_of(simd.load(job.ranked, 0, width), job.divisor)
        rows = simd.convert(simd.load(job.ranked_rows, 0, width), np.int64) + job.offset
        if job.offset:
            earlier = simd.load_first(job.out, start, width, stop - start)
            earlier_rows = simd.load_first(job.extra, start, width, stop - start)
            rows = simd.select(distances < earlier, rows, earlier_rows)
            distances = simd.minimum(distances, earlier)
        simd.store_first(job.out, start, distances, stop - start)
        simd.store_first(job.extra, start, rows, stop - start)

    @helper
    def take_tile(job: Job, row: int) -> bool:
        """Keep the first score that is about the least, unless a later one is just under it."""
        earlier, lowest = simd.load(job.ranked, 0, width), least(job)
        if row > _SETTLING_ROWS * width and not simd.bits(lowest < earlier):
            return True
        best = simd.minimum(lowest, earlier)
        about, first, lines = simd.fma(best, just_over, tiny), best, simd.zeros(np.int32, width)
        for line in range(TILE_LINES - 1, -1, -1):
            scores = simd.load(job.scores, line * width, width)
            first = simd.select(scores <= about, scores, first)
            lines = simd.select(scores <= about, line, lines)
        if simd.bits(simd.select(earlier <= about, earlier, first) != best):
            return False
        rows = simd.select(best < earlier, lines + row, simd.load(job.ranked_rows, 0, width))
        simd.store(job.ranked_rows, 0, rows)
        simd.store(job.ranked, 0, best)
        return True

    return Reduction(take, begin, end, take_tile)
