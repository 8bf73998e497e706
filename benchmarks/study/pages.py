"""Fill the study's two pages in from its results."""

import platform
from pathlib import Path
from string import Template

from llvmlite.binding import get_host_cpu_name

from benchmarks.study.claims import CLAIMS
from benchmarks.study.data import RATIOS, SETS
from benchmarks.study.results import spread
from benchmarks.study.trials import ALL, ENOUGH, FIVE

TEMPLATES = Path(__file__).parent / "templates"


def write(results, folder):
    """Write study.md and choosing.md to `folder`."""
    machine = f"one thread of an {platform.machine()} CPU of type `{get_host_cpu_name()}`"
    shared = {"seeds": results.seeds, "machine": machine}
    for name, fields in {"study.md": _study(results), "choosing.md": _choosing(results)}.items():
        template = Template((TEMPLATES / f"{name}.in").read_text("utf-8"))
        (folder / name).write_text(template.substitute(shared | fields), "utf-8")


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _verdict(holds):
    return "confirmed" if holds else "**not confirmed**"


def _claims(results):
    summary, details = [], []
    for number, claim in enumerate(CLAIMS, 1):
        parts = list(claim(results))
        held = sum(part.holds for part in parts)
        summary.append(
            [number, claim.__doc__, _verdict(held == len(parts)), f"{held} of {len(parts)}"]
        )
        rows = [[part.says, part.rule, part.found, _verdict(part.holds)] for part in parts]
        table = _table(["The thesis", "Rule", "Our figure", "Verdict"], rows)
        details.append(f"### {number}. {claim.__doc__.removesuffix('.')}\n\n{table}")
    header = ["", "Claim", "Verdict", "Parts that hold"]
    return {"verdicts": _table(header, summary), "claims": "\n\n".join(details)}


def _system_rows(results, experiment, setting):
    def figure(name, key):
        return results[experiment, name, setting, key]

    return {
        name: [
            *(spread(figure(name, test)) for test in ("T1", "T2")),
            *(f"{figure(name, cost).mean():.1f}" for cost in ("fit", "predict")),
        ]
        for name in ALL
    }


_SYSTEM_HEADER = ["T1, %", "T2, %", "Training, ms", "Recognition, µs"]


def _grid(results, experiment, corner, cell):
    """Tabulate `cell(series, setting)`, with a row for each setting."""
    names = results.series(experiment)
    rows = [[at, *(cell(name, at) for name in names)] for at in results.settings(experiment)]
    return _table([corner, *names], rows)


def _study(results):
    def trainer(name, solver):
        time, epochs, reached = (
            results["trainers", name, solver, key] for key in ("fit", "epochs", "reached")
        )
        missed = "" if reached.all() else f", {(1 - reached).sum():.0f} runs short of the goal"
        return f"{time.mean():.2f} ± {time.std(ddof=1):.2f} ({epochs.mean():.0f}{missed})"

    def classifier_table(test):
        def cell(name, title):
            return spread(results["classifiers", name, title, test])

        return _grid(results, "classifiers", f"{test}, %", cell)

    usual, ready = (_system_rows(results, kind, "enough") for kind in ("systems", "ready"))
    weights = {name: f"{results.usual(name, 'weights').mean():,.0f}" for name in FIVE}
    sets = [
        [title, views, *(spread(results["examples", name, views, "T1"]) for name in ALL)]
        for title, views in SETS.items()
    ]
    header = ["System", "Views a class", *_SYSTEM_HEADER]
    return _claims(results) | {
        "systems": _table(
            [*header, "Weights"],
            [[name, ENOUGH[name], *usual[name], weights.get(name, "none")] for name in ALL],
        ),
        "ready": _table(header, [[name, ENOUGH[name], *ready[name]] for name in ALL]),
        "sets": _table(["T1, %", "Views a class", *ALL], sets),
        "trainers": _grid(results, "trainers", "Milliseconds (epochs)", trainer),
        "classifiers": "\n\n".join(map(classifier_table, ("T1", "T2"))),
        "default_t1": spread(results.usual("default", "T1")),
        "default_t2": spread(results.usual("default", "T2")),
        "default_fit": f"{results.usual('default', 'fit').mean():.2f}",
    }


def _choosing(results):
    def figure(name, key):
        return results["ready", name, "one", key]

    def leaders(key, unit, pick):
        ranked = sorted(ALL, key=lambda name: pick * figure(name, key).mean())
        return [f"`{name}`: {figure(name, key).mean():.1f}{unit}" for name in ranked[:2]]

    jobs = {
        "Most right answers under noise (T2)": leaders("T2", "%", -1),
        "Most right answers with a quarter of the pixels inverted": leaders("10 dB", "%", -1),
        "Fastest recognition": leaders("predict", " µs", 1),
        "Fastest training": leaders("fit", " ms", 1),
        "Smallest model file": leaders("file", " kB", 1),
    }
    rows = _system_rows(results, "ready", "one")
    noise = [[f"`{name}`", *(spread(figure(name, f"{q} dB")) for q in RATIOS)] for name in ALL]
    return {
        "jobs": _table(["Need", "Best", "Next"], [[job, *best] for job, best in jobs.items()]),
        "systems": _table(
            ["System", *_SYSTEM_HEADER, "File, kB"],
            [[f"`{name}`", *rows[name], f"{figure(name, 'file').mean():.0f}"] for name in ALL],
        ),
        "noise": _table(["Right answers, %", *(f"{q} dB" for q in RATIOS)], noise),
    }
