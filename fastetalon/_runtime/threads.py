"""Run serial kernels on blocks of a job, from a plain thread pool.

The caller takes blocks too, and never waits for a block that nobody has started. So calls from
many threads, nested calls and calls in a forked child all finish, whatever the pool is doing.
"""

import contextlib
import math
import numbers
import os
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

# Below this a second thread costs more to wake than it saves.
_SMALL_JOB_NS = 250_000
# Long enough to hide the cost of a call, short enough for Ctrl-C and an even finish.
_SHORTEST_BLOCK_NS = 100_000
_LONGEST_BLOCK_NS = 20_000_000
_BLOCKS_PER_THREAD = 3  # of what is left, so blocks shrink towards the end
_GRACE_S = 0.2  # how long Ctrl-C waits for the blocks that other threads have begun

_chosen_threads: int | None = None


def set_threads(n: int | None) -> None:
    """Set how many threads a call may use.

    Parameters
    ----------
    n : int or None
        None restores the default: `FASTETALON_THREADS`, or else the CPUs this process may use.
    """
    global _chosen_threads
    if n is not None and (not isinstance(n, numbers.Integral) or n < 1):
        raise ValueError(f"n must be a whole number of threads, 1 or more, not {n!r}")
    _chosen_threads = None if n is None else int(n)
    _pool.dismiss()


def get_threads() -> int:
    """Return how many threads a call may use."""
    if _chosen_threads is not None:
        return _chosen_threads
    if setting := os.environ.get("FASTETALON_THREADS", "").strip():
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"FASTETALON_THREADS must be a number, 1 or more, not {setting!r}")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_blocks(
    work: Callable[[int, int], object], count: int, item_ns: float, *, multiple: int = 1
) -> None:
    """Call `work(start, stop)` on blocks that cover `range(count)`, in parallel if that pays.

    `item_ns` is a rough cost of one item in nanoseconds; each start is a multiple of `multiple`.
    If blocks fail, the error of the earliest is raised.
    """
    job_ns = count * item_ns
    if job_ns < _SMALL_JOB_NS or count <= multiple:
        if count:
            work(0, count)
        return

    threads = get_threads()
    blocks = [partial(work, *block) for block in _cut(count, item_ns, multiple, threads)]
    waiting = iter(blocks)
    errors: dict[int, BaseException] = {}

    def take_blocks(caught: type[BaseException] = BaseException) -> None:
        for block in waiting:
            try:
                block()
            except caught as error:
                errors[block.args[0]] = error
                blocks.clear()

    tickets = [threading.Lock() for _ in range(min(threads, len(blocks)) - 1)]
    try:
        _pool.offer(take_blocks, tickets)
        take_blocks(Exception)
        while tickets:
            tickets[-1].acquire()
            tickets.pop()
    except BaseException:
        blocks.clear()
        all(ticket.acquire(timeout=_GRACE_S) for ticket in tickets)
        raise
    blocks.clear()  # withdrawn offers wait in a busy pool's queue, and must keep no arrays alive
    if errors:
        raise errors.pop(min(errors))


def _cut(count: int, item_ns: float, multiple: int, threads: int) -> list[tuple[int, int]]:
    blocks, start = [], 0
    while start < count:
        share_ns = (count - start) * item_ns / (threads * _BLOCKS_PER_THREAD if threads > 1 else 1)
        block_ns = min(max(share_ns, _SHORTEST_BLOCK_NS), _LONGEST_BLOCK_NS)
        stop = min(start + multiple * math.ceil(block_ns / (item_ns * multiple)), count)
        blocks.append((start, stop))
        start = stop
    return blocks


class _Pool:
    """Threads that take up offers of work.

    `concurrent.futures` would do, but refuses all work once the main thread has ended. These are
    daemons, which is safe because they work only while a caller waits for them.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start again with no threads."""
        self._offers: SimpleQueue[tuple[Callable[[], None], threading.Lock] | None] = SimpleQueue()
        self._size, self._resizing = 0, threading.RLock()

    def offer(self, task: Callable[[], None], tickets: list[threading.Lock]) -> None:
        """Have a thread run `task` for each ticket, holding it; taking a ticket withdraws it."""
        # Where no thread can be started, the caller does the work.
        with self._resizing, contextlib.suppress(RuntimeError):
            while self._size < len(tickets):
                threading.Thread(target=self._serve, name="fastetalon", daemon=True).start()
                self._size += 1
        for ticket in tickets[: self._size]:
            self._offers.put((task, ticket))

    def dismiss(self) -> None:
        """Let the threads end."""
        with self._resizing:
            for _ in range(self._size):
                self._offers.put(None)
            self._size = 0

    def _serve(self) -> None:
        while offer := self._offers.get():
            task, ticket = offer
            if ticket.acquire(blocking=False):
                task()
                ticket.release()
            del offer, task  # an idle thread keeps no job's arrays alive


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # a child inherits no threads
