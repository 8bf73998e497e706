"""A long job as short chunks, on all threads, with the results in order."""

from collections.abc import Callable
from typing import TypeVar

from fastetalon._runtime.threads import run_blocks

T = TypeVar("T")

CHUNK_SHAPES = 64  # held at once: enough to hide Python's cost, few enough to stay in cache


def map_chunks(
    compute: Callable[[slice], T],
    count: int,
    item_ns: float,
    *,
    size: int = CHUNK_SHAPES,
    multiple: int = 1,
) -> list[T]:
    """Return `compute(chunk)` for slices of at most `size` items that cover `range(count)`.

    `item_ns` and `multiple` are as for `run_blocks`.
    """
    results: dict[int, T] = {}

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, size):
            results[first] = compute(slice(first, min(first + size, stop)))

    run_blocks(work, count, item_ns, multiple=multiple)
    return [results[first] for first in sorted(results)]
