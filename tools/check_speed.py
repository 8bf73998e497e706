"""Fail if a kernel has lost speed, judged by its lead over its numpy twin in the same run.

A ratio of two times taken in turns is steady on a noisy, shared machine, where neither time is.
"""

import argparse
import json
import platform
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import settings
from benchmarks.results import TWIN

BASELINE = Path(__file__).with_name("speed_baseline.json")
# Each spends most of its time in one family of kernels, and has a quick twin.
WATCHED = (
    "Recognizer.predict[50 of 65 x 65, 5 classes]",
    "LVQ.fit[185 x 47, 5 classes, 10 epochs]",
    "nearest[20000x70x47-float32-k=1]",
    "nearest[755x185x4225-uint8-k=1]",
    "nearest[755x185x4225-bool-k=1]",
    "pairwise_distances[1000x1000x47-float64-manhattan]",
    "in_spheres[20000x70x47-float32]",
    "zernike_moments[1 x 256, grey, order 12]",
    "pseudo_zernike_moments[1 x 256]",
    "circular_grid[1 x 512, plain]",
    "measure[16 in 128, cellprofiler]",
    "normalize[100 x 65]",
    "reconstruct[256 x 256, order 12]",
)
# How many times slower is a failure. Another model of CPU speeds numpy and kernels up unequally.
SAME_CPU_LIMIT, OTHER_CPU_LIMIT = 2.0, 4.0
_SECONDS = 0.4  # for each side
# CPU time leaves out the turns of other processes, but Windows counts it too coarsely.
_CLOCK = time.perf_counter if sys.platform == "win32" else time.process_time
_RETRIES = 2
_RECORDED_RUNS = 3

Ratios = dict[str, float]
Measures = dict[str, Callable[[], float]]


def hardware() -> tuple[str, str]:
    """Return the kind of code that Numba generates here, and the model of the CPU."""
    from llvmlite import binding

    from fastetalon._runtime import cpu

    width = f"{platform.machine()}, {8 * cpu.VECTOR_BYTES}-bit vectors"
    return width, binding.get_host_cpu_name()


def measures() -> Measures:
    """Return for each watched case the function that measures its lead over its twin."""
    from benchmarks.cases import Case, all_cases
    from benchmarks.timing import Race

    def lead(case: Case) -> float:
        race = Race(replace(case.build(), peers={}), _SECONDS, _CLOCK)
        race.run()
        return race.rivals_seconds()[TWIN] / race.ours.best

    cases = {case.name: case for case in all_cases()}
    return {name: partial(lead, cases[name]) for name in WATCHED}


def choose(baselines: dict[str, Ratios], model: str) -> tuple[Ratios, float, str]:
    """Return the ratios to expect, the limit and why, from the baselines of one vector width."""
    if model in baselines:
        return baselines[model], SAME_CPU_LIMIT, "The baseline is of this CPU model."
    advice = "Add one with --record."
    if not baselines:
        return {}, OTHER_CPU_LIMIT, f"No baseline for this hardware: nothing is judged. {advice}"
    other, ratios = next(iter(baselines.items()))
    return ratios, OTHER_CPU_LIMIT, f"No baseline for {model}, so that of {other} serves. {advice}"


def check(measures: Measures, expected: Ratios, limit: float) -> list[str]:
    """Print a line a case, and return the names of those more than `limit` times slower."""
    ratios = {name: measure() for name, measure in measures.items()}

    def slow() -> list[str]:
        return [name for name in ratios if ratios[name] * limit < expected.get(name, 0)]

    for _ in range(_RETRIES):  # a noisy spell passes, and a regression stays
        for name in slow():
            ratios[name] = max(ratios[name], measures[name]())
    print(f"{'times as fast as the twin':54} {'now':>8} {'baseline':>8} {'kept':>6}")
    for name, ratio in ratios.items():
        verdict = f"{expected[name]:8.1f} {ratio / expected[name]:6.0%}" if name in expected else ""
        print(f"{name:54} {ratio:8.1f} {verdict}{'  SLOWER' if name in slow() else ''}")
    return slow()


def main(argv: list[str] | None = None) -> int:
    """Check or record, and return the exit status."""
    parser = argparse.ArgumentParser("python -m tools.check_speed", description=__doc__)
    parser.add_argument("--record", action="store_true", help="store this machine's baseline")
    parser.add_argument("--avx2", action="store_true", help="as on a CPU that has only AVX2")
    parser.add_argument("--baseline", type=Path, default=BASELINE, metavar="FILE")
    options = parser.parse_args(argv)
    try:
        settings.apply(avx2=options.avx2)
        baselines = json.loads(options.baseline.read_text())
    except (OSError, ValueError) as error:
        parser.error(str(error))
    width, model = hardware()
    print(f"{width}, {model}.")

    if options.record:
        baselines.setdefault(width, {})[model] = {
            name: round(statistics.median(measure() for _ in range(_RECORDED_RUNS)), 1)
            for name, measure in measures().items()
        }
        options.baseline.write_text(json.dumps(baselines, indent=2) + "\n")
        print(f"Recorded in {options.baseline.name}.")
        return 0
    expected, limit, reason = choose(baselines.get(width, {}), model)
    print(reason)
    slow = check(measures(), expected, limit)
    if expected:
        print(f"{len(slow) or 'None'} of {len(WATCHED)} lost more than a factor of {limit:g}.")
    return int(bool(slow))


if __name__ == "__main__":
    sys.exit(main())
