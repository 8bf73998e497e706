"""Show where a benchmark case spends its time: in which kernel, and in which module's Python."""

import argparse
import cProfile
import os
import pstats
import re
import sys
import timeit
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks import settings

_PROFILED_SECONDS = 0.5
_SMALLEST_SHARE = 0.005


def stage_of(file: str, function: str) -> str:
    """Name the stage that a profiled function belongs to."""
    parts = Path(file).with_suffix("").parts if file.endswith(".py") else ()
    if "fastetalon" not in parts or "benchmarks" in parts:
        return f"other   {'/'.join(parts[-2:]) or function}"
    inside = parts[len(parts) - parts[::-1].index("fastetalon") :]
    if inside[0] == "_kernels":
        return f"kernel  {'.'.join(inside[1:])}.{function}"
    return f"Python  {'.'.join(inside)}"


def profile(call: Callable[[], object], repeats: int) -> pstats.Stats:
    """Run `call` under cProfile, to which Numba reports its kernels too."""
    with cProfile.Profile() as profiler:
        for _ in range(repeats):
            call()
    return pstats.Stats(profiler)


def stage_seconds(stats: pstats.Stats) -> Counter[str]:
    """Add up the time in each stage, without that in the functions that it calls."""
    seconds: Counter[str] = Counter()
    for (file, _, function), (_, _, own_seconds, *_) in stats.stats.items():
        seconds[stage_of(file, function)] += own_seconds
    return seconds


def main(argv: list[str] | None = None) -> int:
    """Profile the cases that `argv` chooses."""
    parser = argparse.ArgumentParser("python -m tools.profile_case", description=__doc__)
    parser.add_argument("case", nargs="?", help="a name or a regex; without it, list the cases")
    parser.add_argument("--data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--avx2", action="store_true", help="as on a CPU that has only AVX2")
    parser.add_argument("-o", "--output", type=Path, help="save the profile, for snakeviz")
    options = parser.parse_args(argv)
    settings.apply(avx2=options.avx2)  # and one thread, the only one that cProfile follows
    os.environ["NUMBA_ENABLE_SYS_MONITORING"] = "1"  # or Python 3.12 and later see no kernels
    from benchmarks.cases import all_cases

    cases = {case.name: case for case in all_cases(options.data)}
    if options.case is None:
        print(*cases, sep="\n")
        return 0
    try:
        names = [options.case] if options.case in cases else None
        names = names or [name for name in cases if re.search(options.case, name)]
    except re.error as error:
        parser.error(f"{options.case} is neither a case's name nor a regex: {error}")
    if not names:
        parser.error(f"no case matches {options.case}; run this without one for the list")

    everything = pstats.Stats()
    for name in names:
        call = cases[name].build().ours
        seconds = min(timeit.repeat(call, number=1))  # the first call compiles
        repeats = max(1, int(_PROFILED_SECONDS / seconds))
        stats = profile(call, repeats)
        everything.add(stats)
        stages = stage_seconds(stats)
        total = stages.total()
        print(f"{name}: {1e6 * seconds:,.1f} us, or {1e6 * total / repeats:,.1f} us profiled")
        for stage, spent in stages.most_common():
            if spent > _SMALLEST_SHARE * total:
                print(f"{spent / total:7.1%} {1e6 * spent / repeats:12,.1f} us  {stage}")
    if options.output:
        everything.dump_stats(options.output)
    return 0


if __name__ == "__main__":
    sys.exit(main())
