"""The table of cases: a module a family, each with a list named CASES.

One that also has cases on public data sets returns them from `cases_on(data)`.
The tests check every small case against its twin, and the benchmarks time them all.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

Call = Callable[[], Any]
Size = Literal["small", "medium", "large"]


def close(ours: Any, theirs: Any) -> None:
    """Assert that two answers are equal up to single-precision rounding."""
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@dataclass(frozen=True)
class Rival:
    """Another way to do a case's job.

    `prepare` imports what it needs (an ImportError skips it), does its untimed set-up and returns
    the call to time. `agrees(ours, theirs)` asserts that the two answers are the same. A twin that
    would take too long does only the first `share` of the rows, and its time is scaled up.
    """

    prepare: Callable[[], Call]
    agrees: Callable[[Any, Any], None] = close
    share: float = 1.0


@dataclass(frozen=True)
class Contest:
    """One job on one input: our call through the public API, the numpy twin's, and the peers'.

    A job that can state its work gives `flops`, the float32 operations of its textbook formula,
    or 0 if only memory bounds it. `ours` is then a `partial`, whose arrays count as read once.
    """

    ours: Call
    twin: Rival | None = None
    peers: dict[str, Rival] = field(default_factory=dict)
    flops: float | None = None


@dataclass(frozen=True)
class Case:
    """A contest, built on demand, and the speed-up we aim for over its fastest peer.

    Where there is no peer, the target is over the twin.
    """

    job: str
    variant: str
    size: Size
    build: Callable[[], Contest]
    target: float | None = None
    stretch: float | None = None

    @property
    def name(self) -> str:
        """The job and its variant, unique in the table."""
        return f"{self.job}[{self.variant}]"


def sized(
    job: str, variant: str, build: Callable[..., Contest], shapes: dict[Size, Any], *aims: float
) -> list[Case]:
    """Return a case for each tuple in `shapes`, which is given to `build` and formats `variant`."""
    return [
        Case(job, variant.format(*shape), size, partial(build, *shape), *aims)
        for size, group in shapes.items()
        for shape in group
    ]


def all_cases(data: Path | None = None) -> list[Case]:
    """Return the cases of every family, with those on the data sets found in the folder `data`."""
    families = [
        import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    cases = [case for family in families for case in family.CASES]
    for family in families:
        if data and hasattr(family, "cases_on"):
            cases += family.cases_on(data)
    return cases
