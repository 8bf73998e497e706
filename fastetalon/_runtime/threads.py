"""Run serial kernels on blocks of a job, from a plain thread pool.

The caller takes blocks too, and never waits for a block that nobody has started. So calls from
many threads, nested calls and calls in a forked child all finish, whatever the pool is doing.
"""

import contextlib
import numbers
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

# Below this a second thread costs more to wake than it saves.
_SMALL_JOB_NS = 250_000
# Long enough to hide the cost of a call, short enough for Ctrl-C and an even finish.
_SHORTEST_BLOCK_NS = 100_000
_LONGEST_BLOCK_NS = 20_000_000
_BLOCKS_PER_THREAD = 12

_chosen_threads: int | None = None
_pools: dict[int, ThreadPoolExecutor] = {}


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
    _pools.clear()  # an executor's threads end once nothing refers to it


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
    share_ns = job_ns if threads == 1 else job_ns / (threads * _BLOCKS_PER_THREAD)
    block_ns = min(max(share_ns, _SHORTEST_BLOCK_NS), _LONGEST_BLOCK_NS)
    size = multiple * max(1, round(block_ns / (item_ns * multiple)))
    blocks = range(0, count, size)
    starts = iter(blocks)
    errors: dict[int, BaseException] = {}

    def take_blocks() -> None:
        while not errors and (start := next(starts, None)) is not None:
            try:
                work(start, min(start + size, count))
            except Exception as error:
                errors[start] = error

    assistants: list[Future[None]] = []
    try:
        # The pool takes no work during interpreter shutdown, or when no thread can be started.
        with contextlib.suppress(RuntimeError):
            for _ in range(min(threads, len(blocks)) - 1):
                assistants.append(_pool(threads - 1).submit(take_blocks))
        take_blocks()
    except BaseException as interruption:
        errors[-1] = interruption
    wait([assistant for assistant in assistants if not assistant.cancel()])
    if errors:
        raise errors[min(errors)]


def _pool(workers: int) -> ThreadPoolExecutor:
    pool = _pools.get(workers)
    return pool or _pools.setdefault(workers, ThreadPoolExecutor(workers, "fastetalon"))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)  # a child inherits no threads
