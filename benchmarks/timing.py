"""Time the sides of a contest in turns, so that a noisy spell slows them all alike."""

import math
import os
import time
import timeit
import tracemalloc
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import fastetalon as fe
from benchmarks.cases import Call, Contest, Rival
from benchmarks.results import ONE_THREAD, TWIN

_TURN_SECONDS = 0.005  # a quick call is repeated for this long
_MOST_ROUNDS = 7
_ONCE_SECONDS = 1.5  # warming up is no part of a call this long, so the first is its only round
_SCALING_SECONDS = 0.01  # jobs this long are also timed on one thread


@dataclass
class Side:
    """A call, how often it runs in a turn, its turns left, and its best time so far."""

    call: Call
    repeats: int
    rounds: int
    best: float
    share: float = 1.0


class Race:
    """A contest whose answers have been checked, ready to be timed.

    Each side gets about `budget` seconds. `missing` names the peers that are not installed.
    """

    def __init__(self, contest: Contest, budget: float, clock: Call = time.perf_counter) -> None:
        self._budget, self._clock = budget, clock
        self.answer = contest.ours()  # which also compiles
        self.ours = self._plan(contest.ours, self._time(contest.ours))
        self.rivals: dict[str, Side] = {}
        self.missing: list[str] = []
        for name, rival in contest.peers.items():
            try:
                self._enter(name, rival)
            except ImportError:
                self.missing.append(name)
        if contest.twin:
            self._enter(TWIN, contest.twin)
        threads = int(os.environ.get("FASTETALON_THREADS", 1))
        if threads > 1 and self.ours.best * threads > _SCALING_SECONDS:
            alone = partial(_on_one_thread, contest.ours)
            self.rivals[ONE_THREAD] = Side(alone, self.ours.repeats, self.rounds, math.inf)

    def _enter(self, name: str, rival: Rival) -> None:
        call = rival.prepare()
        start = self._clock()
        theirs, seconds = call(), self._clock() - start
        try:
            rival.agrees(self.answer, theirs)
        except AssertionError as error:
            raise AssertionError(f"our answer differs from that of {name}: {error}") from error
        self.rivals[name] = side = self._plan(call, seconds, rival.share)
        if name == TWIN and seconds > self._budget:  # plain numpy has nothing to warm up
            side.rounds = 0
        _let_threads_rest()

    def _plan(self, call: Call, seconds: float, share: float = 1.0) -> Side:
        """Fit the turns of a call that took `seconds` into the budget."""
        if seconds > _ONCE_SECONDS:
            return Side(call, 1, 0, seconds, share)
        if seconds < self._budget:  # the first call may have been mostly imports and page faults
            seconds = min(seconds, self._time(call))
        repeats = math.ceil(_TURN_SECONDS / seconds)
        rounds = min(max(int(self._budget / (repeats * seconds)), 1), _MOST_ROUNDS)
        return Side(call, repeats, rounds, seconds, share)

    def _time(self, call: Call, repeats: int = 1) -> float:
        return timeit.timeit(call, timer=self._clock, number=repeats) / repeats

    def _take_turn(self, side: Side) -> None:
        side.rounds -= 1
        side.best = min(side.best, self._time(side.call, side.repeats))

    def rivals_turn(self) -> None:
        """Give a round to each rival that has one left."""
        for side in self.rivals.values():
            if side.rounds > 0:
                self._take_turn(side)
                _let_threads_rest()

    def run(self) -> None:
        """Take all the turns, ours included, for callers other than pytest-benchmark."""
        for _ in range(self.rounds):
            self._take_turn(self.ours)
            self.rivals_turn()

    @property
    def rounds(self) -> int:
        """How many rounds it takes until no side has one left."""
        return max(1, self.ours.rounds, *(side.rounds for side in self.rivals.values()))

    def rivals_seconds(self) -> dict[str, float]:
        """Return each rival's best time for the whole job."""
        return {name: side.best / side.share for name, side in self.rivals.items()}


def working_memory(call: Call) -> int:
    """Return the peak of the bytes that Python and numpy hold during a call, beyond its result.

    Kernels cannot allocate, so this misses only the buffers of Pillow and BLAS.
    """
    tracemalloc.start()
    try:
        _result = call()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak - kept


def array_bytes(value: Any) -> int:
    """Return the size of an array, or of the arrays in a tuple, list or dict."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return sum(map(array_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


def _on_one_thread(call: Call) -> None:
    """Change the variable that `settings.apply` set; `set_threads` would also end the pool."""
    threads = os.environ["FASTETALON_THREADS"]
    os.environ["FASTETALON_THREADS"] = "1"
    try:
        call()
    finally:
        os.environ["FASTETALON_THREADS"] = threads


def _let_threads_rest() -> None:
    """Wait while BLAS and OpenMP threads spin after their work: they would rob the next side."""
    pause = 0.005
    for _ in range(60 if fe.get_threads() > 1 else 0):
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 5:
            return
