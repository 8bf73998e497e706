"""Saved results of the suite, read back as ratios."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TWIN, ONE_THREAD = "twin", "one thread"  # the rivals that are no peers

_WIDTHS = {512: "AVX-512", 256: "AVX2"}


@dataclass(frozen=True)
class Row:
    """One case of one run. Times are the best seconds a call."""

    name: str
    job: str
    seconds: float
    size: str
    target: float | None
    stretch: float | None
    rivals: dict[str, float]
    missing: list[str] = field(default_factory=list)
    memory: int | None = None
    flops: float | None = None
    bytes: int | None = None

    @property
    def peer(self) -> str | None:
        """The fastest peer."""
        return min(self.rivals.keys() - {TWIN, ONE_THREAD}, key=self.rivals.get, default=None)

    @property
    def yardstick(self) -> str | None:
        """What the target is measured against: the twin only for a job that has no peer at all."""
        return self.peer or (TWIN if TWIN in self.rivals and not self.missing else None)

    def over(self, rival: str | None) -> float | None:
        """Return how many times as fast as `rival` we are, if it ran."""
        return self.rivals[rival] / self.seconds if rival in self.rivals else None

    @property
    def speedup(self) -> float | None:
        """The lead over the yardstick."""
        return self.over(self.yardstick)

    @property
    def of_target(self) -> float | None:
        """The speed-up as a multiple of the target; below 1 it is a miss."""
        return self.speedup / self.target if self.speedup and self.target else None

    @property
    def is_miss(self) -> bool:
        """Whether the case falls short of its target."""
        return (self.of_target or 1) < 1

    @property
    def is_beaten(self) -> bool:
        """Whether the yardstick is faster. One with a target below 1 does a smaller job."""
        return (self.speedup or 1) < 1 <= (self.target or 1)


@dataclass(frozen=True)
class Run:
    """One saved run of `pytest benchmarks`."""

    saved: dict[str, Any]
    rows: dict[str, Row]

    @classmethod
    def of(cls, saved: dict[str, Any]) -> "Run":
        """Read pytest-benchmark's JSON."""
        rows = [
            Row(each["name"], each["group"], each["stats"]["min"], **each["extra_info"])
            for each in saved["benchmarks"]
        ]
        return cls(saved, {row.name: row for row in rows})

    @property
    def machine(self) -> dict[str, Any]:
        """What `benchmarks.machine.describe` gave."""
        return self.saved["machine_info"]

    @property
    def setting(self) -> str:
        """The code's vector width and the threads, in words."""
        bits, threads = self.machine["vector_bits"], self.machine["threads"]
        code = _WIDTHS.get(bits, f"{bits}-bit vectors")
        held = "held to " * self.saved["avx2"]
        return f"{held}{code}, {threads} thread{'s' * (threads > 1)}"

    def share_of_peak(self, row: Row) -> tuple[float, str] | None:
        """Return the larger of a case's shares of the two peaks, and which one that is."""
        if row.flops is None or row.bytes is None:
            return None
        peaks = self.saved["peaks"]
        # The fastest buffer that is at least a quarter of the case's, so the share errs low.
        rates = [rate for size, rate in peaks["reading"] if 4 * size > row.bytes]
        reading = max(rates, default=peaks["reading"][-1][1])
        return max(
            (row.flops / peaks["flops"] / row.seconds, "arithmetic"),
            (row.bytes / reading / row.seconds, "memory"),
        )


def read(paths: list[Path]) -> tuple[list[Run], list[dict[str, Any]]]:
    """Return the speed runs and the accuracy runs in some files."""
    speed, accuracy = [], []
    for path in paths:
        try:
            saved = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is not JSON: {error}") from error
        if isinstance(saved, dict) and "peaks" in saved:
            speed.append(Run.of(saved))
        elif isinstance(saved, dict) and "protocols" in saved:
            accuracy.append(saved)
        else:
            raise ValueError(f"{path} is from neither `pytest benchmarks` nor benchmarks.accuracy")
    return speed, accuracy
