"""The table of cases: a module a family, each with a list named CASES.

The tests check every small case against its twin, and the benchmarks time them all.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

import numpy as np

Call = Callable[[], Any]


def close(ours: Any, theirs: Any) -> None:
    """Assert that two answers are equal up to single-precision rounding."""
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@dataclass(frozen=True)
class Rival:
    """Another way to do a case's job.

    `prepare` imports what it needs (an ImportError skips it), does its untimed set-up and returns
    the call to time. `agrees(ours, theirs)` asserts that the two answers are the same.
    """

    prepare: Callable[[], Call]
    agrees: Callable[[Any, Any], None] = close


@dataclass(frozen=True)
class Contest:
    """One job on one input: our call through the public API, the numpy twin's, and the peers'."""

    ours: Call
    twin: Rival | None = None
    peers: dict[str, Rival] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """A contest, built on demand, and the speed-up we aim for over its fastest peer.

    Where there is no peer, the target is over the twin.
    """

    job: str
    variant: str
    size: Literal["small", "medium", "large"]
    build: Callable[[], Contest]
    target: float | None = None
    stretch: float | None = None

    @property
    def name(self) -> str:
        """The job and its variant, unique in the table."""
        return f"{self.job}[{self.variant}]"


def all_cases() -> list[Case]:
    """Return the cases of every family."""
    families = [
        import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    return [case for family in families for case in family.CASES]
