"""One run of a command: its threads, its progress, and the files that it could not use."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self, TypeVar

from numba.core import event

from fastetalon._foreground import silhouette
from fastetalon._runtime.threads import get_threads, run_blocks, set_threads
from fastetalon._silhouettes import Silhouettes, join
from fastetalon.cli.messages import UsageError, complain, explain, say

T = TypeVar("T")

_ROUND_SECONDS = 0.2  # how long results may wait to be written
_PATIENCE_SECONDS = 1.0  # a shorter job shows no progress bar
# A file that takes less is mostly Python, and threads would only fight for the interpreter.
_QUICK_FILE_SECONDS = 400e-6
_SLOW_FILE_SECONDS = 2e-3  # no such fight is this slow
_FILE_FAULTS = (OSError, ValueError, MemoryError)


class Run(event.Listener):  # type: ignore[misc]
    """The context of a command. It says so when Numba starts to compile.

    Attributes
    ----------
    failures : int
        How many faults were reported and passed over.
    """

    def __init__(self, threads: int | None) -> None:
        self.failures = 0
        self._threads = threads
        self._has_compiled = False

    def __enter__(self) -> Self:
        if self._threads:
            set_threads(self._threads)
        try:
            get_threads()
        except ValueError as error:
            raise UsageError(error) from None
        event.register("numba:compile", self)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compile", self)
        if self._threads:
            set_threads(None)

    def on_start(self, _: object) -> None:
        """Explain the wait, once."""
        if not self._has_compiled:
            self._has_compiled = True
            say("Compiling for this CPU, on first use only. This takes some seconds.")

    def on_end(self, _: object) -> None:
        """Do nothing when a compilation ends."""

    def fail(self, error: Exception) -> None:
        """Report a fault that does not stop the command."""
        self.failures += 1
        complain(error)

    def each(
        self, paths: Sequence[Path], work: Callable[[Path], T]
    ) -> Iterator[list[tuple[Path, T]]]:
        """Do `work` on the files in parallel, and yield the results in order, a round at a time.

        A round grows until it takes a moment, so that tiny files pay little for it and large
        ones are answered promptly. A file whose work fails is reported and left out.
        """
        threads, began = get_threads(), time.perf_counter()
        done, size, pace = 0, threads, 0.0
        while part := paths[done : done + size]:
            start = time.perf_counter()
            is_long = start - began > _PATIENCE_SECONDS
            with progress("files", done, len(paths)) if is_long else nullcontext():
                outcomes = _attempt(part, work, may_be_quick=pace < _SLOW_FILE_SECONDS)
            pace = (time.perf_counter() - start) / len(part)
            results = []
            for path, outcome in zip(part, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    self.fail(outcome)
                else:
                    results.append((path, outcome))
            yield results
            done += size
            spent = max(time.perf_counter() - start, 1e-6)  # with the caller's work on the results
            size = max(min(int(size * _ROUND_SECONDS / spent), 4 * size), 8 * threads)

    def shapes(
        self, paths: Sequence[Path], polarity: str
    ) -> Iterator[tuple[list[Path], Silhouettes]]:
        """Yield the usable files of each round, with the shape that is cut out of each."""
        for results in self.each(paths, lambda path: silhouette(path, polarity)):
            if results:
                yield [path for path, _ in results], join([shape for _, shape in results])


def progress(what: str, done: int, total: int) -> AbstractContextManager[object]:
    """Return a context in which a terminal shows a bar; leaving it clears the line for results."""
    if not sys.stderr.isatty():
        return nullcontext()

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    columns = BarColumn(), MofNCompleteColumn(), what
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    bar.add_task(what, completed=done, total=total)
    return bar


def _attempt(
    paths: Sequence[Path], work: Callable[[Path], T], may_be_quick: bool
) -> list[T | Exception]:
    """Work on one thread for as long as the files are quick, and then on all."""
    outcomes: list[Any] = [None] * len(paths)

    def attempt(start: int, stop: int) -> None:
        for index in range(start, stop):
            try:
                outcomes[index] = work(paths[index])
            except _FILE_FAULTS as error:
                # A new error, since the old one's traceback would keep the picture in memory.
                outcomes[index] = OSError(_naming(paths[index], error))

    done, began = 0, time.perf_counter()
    while may_be_quick and done < len(paths):
        attempt(done, done + 1)
        done += 1
        may_be_quick = time.perf_counter() - began < _QUICK_FILE_SECONDS * (done + 4)
    run_blocks(
        lambda start, stop: attempt(done + start, done + stop),
        len(paths) - done,
        _SLOW_FILE_SECONDS * 1e9,
    )
    return outcomes


def _naming(path: Path, error: Exception) -> str:
    reason = explain(error)
    return reason if str(path) in reason else f"{path}: {reason}"
