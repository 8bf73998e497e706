"""The study's plots: a line is the mean over the seeds, and its band one standard deviation."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.study.data import RATIOS
from benchmarks.study.trials import ALL

COLOURS = dict(zip(ALL, ("#0072b2", "#009e73", "#56b4e9", "#e69f00", "#d55e00", "k"), strict=True))
TESTS = {"T1": "Clean (T1)", "T2": "Noisy (T2)"}
SWEEPS = {
    "examples": "Training views a class, 5° apart",
    "steps": "Degrees between training views",
    "hidden": "Hidden neurons",
    "sectors": "Sectors",
    "plates": "Plates",
}
RIGHT = "Right answers, %"


def draw(results, folder):
    """Write every plot to `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    figures = {name: _sweep(results, name, label, TESTS) for name, label in SWEEPS.items()}
    figures |= {"orders": _orders(results), "noise": _noise(results), "choice": _choice(results)}
    for name, figure in figures.items():
        lines, names = figure.axes[0].get_legend_handles_labels()
        figure.legend(lines, names, loc="outside lower center", ncols=len(names), frameon=False)
        figure.savefig(folder / f"study-{name}.png", dpi=90, metadata={"Software": None})


def _panels(titles, x_label):
    figure = Figure((max(9, 3.6 * len(titles)), 3.6), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(titles)), titles, strict=True):
        axes.set(title=title, xlabel=x_label, ylabel=RIGHT)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure


def _line(axes, name, settings, values):
    mean, spread = np.mean(values, axis=1), np.std(values, axis=1, ddof=1)
    style = {"linestyle": "--"} if name == "default" else {"marker": "o", "markersize": 3}
    axes.plot(settings, mean, color=COLOURS[name], label=name, **style)
    band = np.clip([mean - spread, mean + spread], 0, 100)
    axes.fill_between(settings, *band, color=COLOURS[name], alpha=0.15, linewidth=0)


def _sweep(results, experiment, x_label, titles):
    figure, settings = _panels(titles.values(), x_label), results.settings(experiment)
    for axes, test in zip(figure.axes, titles, strict=True):
        for name in results.series(experiment):
            _line(axes, name, settings, [results[experiment, name, at, test] for at in settings])
        if "default" not in results.series(experiment) and test != "error":
            _line(axes, "default", settings, [results.usual("default", test)] * len(settings))
        if experiment != "orders":
            axes.set_xscale("log")
            axes.minorticks_off()
        ticks = [at for at in settings if at not in (18, 24) or experiment == "sectors"]
        axes.set_xticks(ticks, ticks)
    return figure


def _orders(results):
    titles = {"T2": TESTS["T2"], "raw T2": "T2 with the noise left in", "error": "Reconstruction"}
    figure = _sweep(results, "orders", "Order", titles)
    figure.axes[-1].set(ylabel="Wrong area, % of the shape's", ylim=0)
    return figure


def _noise(results):
    titles = {"": "Noise removed", "raw ": "Noise left in"}
    figure = _panels(titles.values(), "Signal to noise, dB")
    for axes, prefix in zip(figure.axes, titles, strict=True):
        for name in ALL:
            _line(axes, name, RATIOS, [results.usual(name, f"{prefix}{q} dB") for q in RATIOS])
        axes.set(xticks=RATIOS, ylim=(0, 103))
    return figure


def _choice(results):
    costs = {"predict": "Recognition, µs an image", "fit": "Training, ms", "file": "Model file, kB"}
    figure = _panels([""] * len(costs), "")
    for axes, (cost, label) in zip(figure.axes, costs.items(), strict=True):
        for name in ALL:
            price, right = (results["ready", name, "one", key] for key in (cost, "T2"))
            style = {"color": COLOURS[name], "marker": "o", "linestyle": "", "label": name}
            axes.errorbar(price.mean(), right.mean(), right.std(ddof=1), **style)
        axes.set(xlabel=label, ylabel="Right answers on T2, %")
        axes.set_xscale("linear" if cost == "predict" else "log")
    return figure
