"""Install the project in every supported way, outside the checkout, and check each install.

    python tools/check_installs.py [--python EXECUTABLE ...] [-- PYTEST_ARGUMENT ...]

The wheel, the sdist and the committed HEAD as a git URL each go into a bare environment and run
the demo. The tests then run on each interpreter with the newest dependencies, and on the first
with the lowest that pyproject.toml admits. Needs git, and the package `build`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command: object, cwd: Path) -> None:
    """Run a command that must succeed, with no way to import from the checkout."""
    print("+", *command, flush=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(list(map(str, command)), cwd=cwd, env=environment, check=True)


def install(python: str, folder: Path, *requirements: object) -> Path:
    """Make an environment with only `requirements`, and return the folder of its programs."""
    run(python, "-m", "venv", folder, cwd=folder.parent)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "pip", "install", "--quiet", "--no-compile", *requirements, cwd=folder)
    return programs


def lowest_versions() -> list[str]:
    """Return each dependency, pinned to its floor."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [requirement.replace(">=", "==") for requirement in project["dependencies"]]


def main() -> None:
    """Run the checks, stopping at the first failure."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", action="append", help="oldest first; may be repeated")
    parser.add_argument("--only", choices=["installs", "versions"], help="run half of the checks")
    parser.add_argument("pytest_arguments", nargs="*")
    arguments = parser.parse_args()
    pythons = arguments.python or [sys.executable]

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        run(sys.executable, "-m", "build", "--outdir", work, ROOT, cwd=work)
        (wheel,), (sdist,) = work.glob("*.whl"), work.glob("*.tar.gz")
        if arguments.only != "versions":
            for index, source in enumerate([wheel, sdist, f"git+{ROOT.as_uri()}"]):
                programs = install(pythons[0], work / f"bare-{index}", source)
                run(programs / "fastetalon", "demo", cwd=work)
        if arguments.only != "installs":
            shutil.unpack_archive(sdist, work / "source")
            (source,) = (work / "source").iterdir()
            matrix = [(pythons[0], lowest_versions()), *((python, []) for python in pythons)]
            for index, (python, pins) in enumerate(matrix):
                programs = install(python, work / f"tested-{index}", "-e", f"{source}[dev]", *pins)
                run(programs / "pytest", "-q", *arguments.pytest_arguments, cwd=source)


if __name__ == "__main__":
    main()
