"""The chart of speed-ups: a line a job, a dot a case."""

import statistics
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchmarks.results import Row, Run

_COLORS = ("#1764ab", "#e08214", "#1b9e77", "#7b3294", "#666666")
# How a job's cases begin, and the chart's words for it and its peer. The first that fits counts.
_JOBS = {
    "zernike_moments[one disc": ("Zernike moments in one fixed disc", "a stored basis and BLAS"),
    "zernike_moments[": ("Zernike moments", "mahotas"),
    "Recognizer.predict[": ("Recognise a stack", "mahotas + scikit-learn"),
    "Recognizer.recognize[": ("Recognise one image", "mahotas + scikit-learn"),
    "Recognizer.fit + distances[": ("Rank all pairs of shapes", "mahotas + cdist"),
    "Recognizer.find[": ("Find and name parts in a frame", "OpenCV's segmentation alone"),
    "circular_grid[": ("Circular grid", "numpy"),
    "measure[": ("Measure a label image", "cp_measure"),
    "zernike_radial[": ("Radial polynomials", "prysm"),
    "nearest[": ("Nearest neighbours", "best of faiss, scikit-learn, BLAS, NumKong"),
    "pairwise_distances[": ("Distance matrix", "best of faiss, scikit-learn, SciPy, NumKong"),
    "in_spheres[": ("Points in spheres", "best distance matrix"),
    "MLP.fit[": ("Train a perceptron", "scikit-learn's best solver"),
}


def _speedups(run: Run, job: str) -> list[float]:
    def is_shown(row: Row) -> bool:
        first = next(filter(row.name.startswith, _JOBS), None)
        return bool(first == job and row.target and row.peer)

    return [row.over(row.peer) for row in run.rows.values() if is_shown(row)]


def draw(runs: list[Run], labels: list[str], path: Path) -> None:
    """Write the chart of the cases that have a target and a peer, with a colour for each run."""
    jobs = [job for job in _JOBS if any(_speedups(run, job) for run in runs)]
    jobs.sort(key=lambda job: statistics.median(_speedups(runs[0], job) or [0]))
    figure = Figure(figsize=(9, 1.5 + 0.48 * len(jobs)), dpi=130, layout="constrained")
    axes = figure.subplots()
    beside = axes.get_yaxis_transform()
    for place, job in enumerate(jobs):
        title, peer = _JOBS[job]
        axes.text(-0.015, place, title, transform=beside, ha="right", va="bottom", weight="bold")
        note = {"ha": "right", "va": "top", "size": 8, "color": "#555555"}
        axes.text(-0.015, place - 0.06, f"against {peer}", transform=beside, **note)
        if place % 2 == 0:
            axes.axhspan(place - 0.5, place + 0.5, color="#f3f5f7", zorder=0)
        if first := _speedups(runs[0], job):
            median = f"{statistics.median(first):,.{int(statistics.median(first) < 10)}f}x"
            axes.text(1.015, place, median, transform=beside, va="center", color=_COLORS[0])
    for index, (run, label) in enumerate(zip(runs, labels, strict=True)):
        lift = 0.7 * (0.5 - (index + 0.5) / len(runs))
        points = [(x, place + lift) for place, job in enumerate(jobs) for x in _speedups(run, job)]
        style = {"color": _COLORS[index % len(_COLORS)], "alpha": 0.65, "linewidths": 0}
        axes.scatter([x for x, _ in points], [y for _, y in points], 26, label=label, **style)

    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", yticks=[], ylim=(-0.5, max(len(jobs), 1) - 0.5), axisbelow=True)
    axes.set_xlabel("times as fast as the peer; a dot is one case")
    axes.text(1.015, 1, "median", transform=axes.transAxes, size=8, color=_COLORS[0])
    axes.xaxis.set(major_formatter="{x:,g}x", minor_locator=NullLocator())
    axes.grid(axis="x", color="#d5d9dd")
    axes.spines[["top", "right", "left"]].set_visible(False)
    cpus = " and ".join(dict.fromkeys(run.machine["cpu"] for run in runs))
    figure.legend(loc="outside upper right", ncols=3, frameon=False, title=cpus, fontsize=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
