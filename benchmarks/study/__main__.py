"""Run the study, and write docs/study.md and docs/choosing.md with their plots."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

import fastetalon as fe
from benchmarks.study import pages, plots
from benchmarks.study.results import Results

parser = argparse.ArgumentParser("python -m benchmarks.study", description=__doc__)
parser.add_argument("--seeds", type=int, default=20, help="repetitions, 2 or more (default: 20)")
parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs")
options = parser.parse_args()
if options.seeds < 2:
    parser.error("a spread needs at least 2 seeds")

# Times are the process's CPU time, so every thread would count.
fe.set_threads(1)
with threadpool_limits(1):
    results = Results.measure(options.seeds)
plots.draw(results, options.docs / "images")
pages.write(results, options.docs)
