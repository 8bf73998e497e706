"""Turn saved benchmark and accuracy results into a Markdown page and a chart.

The first speed run is listed in full, and all are set side by side.
"""

import argparse
import math
import os
import re
import statistics
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.results import ONE_THREAD, TWIN, Row, Run, read

_SCALING_TARGET = 0.85  # of the number of threads
_SCALING_SECONDS = 0.01
_HUNGRIEST = 12

_METHOD = """\
Every figure is a ratio of two times from the same run, on the same data, through the public API.
The answers are compared first. The sides then take turns, and each keeps its best round; a slow
side gets fewer rounds. Every library is allowed the same number of threads, though mahotas,
prysm, SciPy's `cdist` and most of numpy use only one. The *peer* is the fastest other library for
that case. The *twin* is the plain numpy version in `fastetalon.reference`; on large inputs it does
a part of the rows, and its time is scaled up. A target is over the peer, or over the twin for a
job that has no peer. A target below 1 limits our cost against a smaller job, such as an import."""
_PEAK = """\
*Of peak* is the textbook formula's operations, or the bytes of the arguments and the result, a
second, as a share of the measured peak; the larger is shown. It exceeds 100% where a kernel does
less than the formula, as `nearest` does by screening in integers."""


def number(value: float) -> str:
    """Round to three significant digits, without an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}" if value else "0"


def _times(ratio: float | None) -> str:
    return f"{number(ratio)}x" if ratio else ""


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{number(seconds * scale)} {unit}"


def _target(row: Row) -> str:
    return "" if not row.target else f"{row.target:.3g}x"


def _verdict(row: Row) -> str:
    marks = {"**miss**": row.is_miss, f"**{row.yardstick} wins**": row.is_beaten}
    return ", ".join(mark for mark, applies in marks.items() if applies)


def _table(header: list[str], lines: Iterable[Iterable[object]]) -> str:
    cells = [header, ["---"] * len(header), *lines]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in cells
    )


def _folded(summary: str, table: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{table}\n\n</details>"


def _by_target(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row.of_target or math.inf, row.job))


def labels_of(runs: list[Run]) -> list[str]:
    """Name each run by what sets it apart."""
    one_cpu = len({run.machine["cpu"] for run in runs}) == 1
    labels = [run.setting if one_cpu else f"{run.machine['cpu']}, {run.setting}" for run in runs]
    return [
        f"{label}, run {index}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels, 1)
    ]


def _summary(runs: dict[str, Run]) -> Iterator[str]:
    def spread(rows: list[Row]) -> str:
        if not rows:
            return ""
        ratios, misses = sorted(row.speedup for row in rows), sum(row.is_miss for row in rows)
        ends = f" ({number(ratios[0])} to {number(ratios[-1])})" * (len(rows) > 1)
        missed = f", **{misses} of {len(rows)} missed**" * bool(misses)
        return _times(statistics.median(ratios)) + ends + missed

    groups: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for label, run in runs.items():
        for row in run.rows.values():
            if row.of_target:
                groups.setdefault((row.job, _target(row)), {}).setdefault(label, []).append(row)
    yield "## Speed-ups by job"
    yield "The median and the range, over the cases that have a target."
    yield _table(
        ["Job", "Against", "Target", *runs],
        (
            [
                f"`{job}`",
                ", ".join(sorted({row.yardstick for rows in group.values() for row in rows})),
                target,
                *(spread(group.get(label, [])) for label in runs),
            ]
            for (job, target), group in sorted(groups.items())
        ),
    )


def _hardware(runs: dict[str, Run]) -> Iterator[str]:
    def facts(run: Run) -> dict[str, str]:
        machine, peaks = run.machine, run.saved["peaks"]
        missing = sorted({peer for row in run.rows.values() for peer in row.missing})
        rates = [rate / 1e9 for _, rate in peaks["reading"]]
        return {
            "CPU": f"{machine['cpu']}, {machine['system']}",
            "Vectors of our code": f"{machine['vector_bits']} bits",
            "BLAS": ", ".join(machine["blas"]),
            "Peak arithmetic, float32": f"{peaks['flops'] / 1e9:.0f} GFLOP/s",
            "Peak reading, cache to memory": f"{max(rates):.0f} to {rates[-1]:.0f} GB/s",
            "Profile": f"{run.saved['profile']}, {len(run.rows)} cases",
            "Peers not installed": ", ".join(missing) or "none",
        }

    yield "## Method and hardware"
    yield _METHOD
    if len(runs) > 1 and len({run.machine["cpu"] for run in runs.values()}) == 1:
        yield "All the runs are of one CPU model: they compare settings, not machines."
    if any(run.saved["avx2"] for run in runs.values()):
        yield (
            '"Held to AVX2" is the same CPU with our code, numpy, OpenBLAS, faiss, NumKong and '
            "OpenCV told to use no AVX-512. It shows what the narrower code costs, and is not a "
            "measurement of an older CPU."
        )
    columns = [facts(run) for run in runs.values()]
    yield _table(["", *runs], ([key, *(each[key] for each in columns)] for key in columns[0]))
    versions = (run.machine["versions"].items() for run in runs.values())
    for text in dict.fromkeys(", ".join(map(" ".join, pairs)) for pairs in versions):
        yield f"Versions: {text}."
    for label, run in runs.items():
        yield from (f"**Warning for {label}:** {text}" for text in run.machine["warnings"])


def _cases(run: Run, rows: list[Row]) -> str:
    def line(row: Row) -> list[str]:
        peak = run.share_of_peak(row)
        return [
            *(f"`{row.name}`", _duration(row.seconds), _times(row.over(TWIN))),
            *(row.peer or "", _times(row.over(row.peer)), _target(row)),
            number(row.of_target) if row.of_target else "",
            f"{peak[0]:.0%} {peak[1]}" if peak else "",
            _verdict(row),
        ]

    header = ["Case", "Time", "Over twin", "Peer", "Over peer", "Target", "Of target", "Of peak"]
    return _table([*header, ""], map(line, _by_target(rows)))


def _shortfalls(runs: dict[str, Run]) -> Iterator[str]:
    yield "## Misses, and where a peer wins"
    for label, run in runs.items():
        rows = list(run.rows.values())
        judged, misses = sum(bool(r.of_target) for r in rows), sum(r.is_miss for r in rows)
        yield (
            f"**{label}:** {judged - misses} of {judged} targets are met, "
            f"and we are the slower side in {sum(row.is_beaten for row in rows)} of all cases."
        )
        if short := [row for row in rows if _verdict(row)]:
            yield _cases(run, short)


def _threads(runs: dict[str, Run]) -> Iterator[str]:
    for label, run in runs.items():
        rows = [r for r in run.rows.values() if r.rivals.get(ONE_THREAD, 0) > _SCALING_SECONDS]
        if not rows:
            continue
        rows.sort(key=lambda row: row.over(ONE_THREAD))
        gains, target = [r.over(ONE_THREAD) for r in rows], _SCALING_TARGET * run.machine["threads"]
        yield f"## Thread scaling: {label}"
        yield (
            f"The {len(rows)} jobs that take over 10 ms on one thread, timed both ways in one run, "
            f"gain a median of {_times(statistics.median(gains))}. "
            f"{sum(gain >= target for gain in gains)} reach the target of {target:g}x."
        )
        lines = (
            [f"`{r.name}`", _duration(r.rivals[ONE_THREAD]), _times(g), "**miss**" * (g < target)]
            for r, g in zip(rows, gains, strict=True)
        )
        yield _folded("Each job", _table(["Case", "On one thread", "Gain", ""], lines))


def _memory(run: Run) -> Iterator[str]:
    rows = sorted((row for row in run.rows.values() if row.memory), key=lambda row: -row.memory)
    if rows:
        yield "## Working memory"
        yield (
            "The peak that Python and numpy allocate during a call, beyond its arguments and its "
            "result; Pillow's own buffers are not counted. The median case takes "
            f"{number(rows[len(rows) // 2].memory / 1e6)} MB. These jobs take the most:"
        )
        worst = {row.job: row for row in reversed(rows)}.values()
        hungriest = sorted(worst, key=rows.index)[:_HUNGRIEST]
        yield _table(["Case", "MB"], ([f"`{r.name}`", number(r.memory / 1e6)] for r in hungriest))


def _every_case(runs: dict[str, Run]) -> Iterator[str]:
    def cell(row: Row | None) -> str:
        if row is None:
            return ""
        return ", ".join(filter(None, [_duration(row.seconds), _times(row.speedup), _verdict(row)]))

    label, first = next(iter(runs.items()))
    yield "## Every case"
    yield f"The furthest below its target comes first. {_PEAK}"
    yield _folded(label, _cases(first, list(first.rows.values())))
    if len(runs) > 1:
        rows = (row for run in runs.values() for row in run.rows.values())
        names = dict.fromkeys(row.name for row in _by_target(rows))
        lines = ([f"`{n}`", *(cell(run.rows.get(n)) for run in runs.values())] for n in names)
        yield _folded("Side by side: time and speed-up", _table(["Case", *runs], lines))


def _accuracy(saved: dict[str, Any]) -> Iterator[str]:
    protocols = saved["protocols"]
    yield f"## Accuracy, seed {saved['seed']}"
    yield _table(
        ["Protocol", "Figure", "Result", "Target", ""],
        (
            [
                *(protocol["name"], figure["name"]),
                f"{figure['value']:.{3 if figure['is_error'] else 2}f}",
                f"{'at most' if figure['is_error'] else 'at least'} {figure['target']:g}",
                "" if figure["met"] else "**miss**",
            ]
            for protocol in protocols
            for figure in protocol["figures"]
        ),
    )
    yield "\n".join(f"- **{each['name']}**: {each['method']}" for each in protocols)
    if credits := sorted({each["credit"] for each in protocols if each["credit"]}):
        yield f"The public data: {'; '.join(credits)}."


def page(speed: list[Run], accuracy: list[dict[str, Any]], chart: str | None = None) -> str:
    """Return the Markdown, showing the picture at the address `chart`."""
    runs = dict(zip(labels_of(speed), speed, strict=True))
    parts = [
        "# Performance",
        "`python -m tools.report` wrote this page from saved runs. "
        "`docs/benchmarks.md` has the commands that repeat them.",
    ]
    if chart:
        parts.append(f"![Speed-ups over the fastest peer, by job]({chart})")
    if runs:
        parts += [*_summary(runs), *_hardware(runs), *_shortfalls(runs)]
        parts += [*_threads(runs), *_memory(speed[0]), *_every_case(runs)]
    for saved in accuracy:
        parts += _accuracy(saved)
    return re.sub(r"\|  (?=\|)", "| ", "\n\n".join(parts)) + "\n"


def main(argv: list[str] | None = None) -> int:
    """Write the page and the chart."""
    parser = argparse.ArgumentParser("python -m tools.report", description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", metavar="JSON")
    parser.add_argument("-o", "--output", type=Path, metavar="PAGE", help="default: stdout")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="also draw the chart")
    options = parser.parse_args(argv)
    folder, address = options.output.parent if options.output else Path(), None
    try:
        speed, accuracy = read(options.results)
        if options.chart and speed:
            from tools.speed_chart import draw  # needs matplotlib

            draw(speed, labels_of(speed), options.chart)
            address = Path(os.path.relpath(options.chart, folder)).as_posix()
        if options.output:
            options.output.write_text(page(speed, accuracy, address), encoding="utf-8")
        else:
            print(page(speed, accuracy, address), end="")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main())
