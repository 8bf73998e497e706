"""Measure accuracy, print each figure with its target, and exit with 1 if one is missed."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.accuracy.protocols import PROTOCOLS
from benchmarks.data import CREDITS


def main(argv: list[str] | None = None) -> int:
    """Run the protocols that `argv` names, or all whose data is there."""
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROTOCOL", help=", ".join(PROTOCOLS))
    parser.add_argument("--data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, help="save the figures there, for tools.report")
    options = parser.parse_args(argv)
    if strange := set(options.names) - set(PROTOCOLS):
        parser.error(f"no protocol is named {min(strange)}; choose from {', '.join(PROTOCOLS)}")
    if options.data and not options.data.is_dir():
        parser.error(f"--data must be a folder, and {options.data} is none")

    results = []
    for name in options.names or PROTOCOLS:
        run, data_set = PROTOCOLS[name]
        folder = options.data / data_set if options.data and data_set else None
        if data_set and not (folder and folder.is_dir()):
            complaint = f"{name} needs --data, with a folder named {data_set} in it"
            if options.names:
                parser.error(complaint)
            print(f"skipped: {complaint}", file=sys.stderr)
            continue
        figures = []
        for figure in run(folder, np.random.default_rng(options.seed)):
            verdict = f"target {figure.target:g}{'' if figure.met else ', MISSED'}"
            print(f"{name:9} {figure.name:36} {figure.value:7.2f}  {verdict}", flush=True)
            figures.append({**figure._asdict(), "met": figure.met})
        about = {"name": name, "method": run.__doc__, "credit": CREDITS.get(data_set)}
        results.append({**about, "figures": figures})
    if options.json:
        options.json.parent.mkdir(parents=True, exist_ok=True)
        options.json.write_text(json.dumps({"seed": options.seed, "protocols": results}, indent=1))
    return int(not all(figure["met"] for result in results for figure in result["figures"]))


if __name__ == "__main__":
    sys.exit(main())
