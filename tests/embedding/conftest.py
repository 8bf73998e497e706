import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastetalon as fe

PACKAGE = Path(fe.__file__).parent

# A kernel that compiles in a moment, with its helper in another file.
PROBE = {
    "probe_step.py": """
        from fastetalon._runtime.jit import helper

        @helper
        def step(values, at):
            return values[at] + 1
    """,
    "probe.py": """
        import numpy as np
        from fastetalon._kernels.probe_step import step
        from fastetalon._runtime.jit import kernel

        @kernel
        def stepped(values, at):
            return step(values, at)

        def report(at=0):
            value = stepped(np.array([10, 20]), at)
            print(value, "compiled" if stepped.stats.cache_misses else "cached")
    """,
}


class Python:
    """Runs programs in new interpreters, in an empty folder."""

    def __init__(self, folder, path):
        self.folder, self.environment = folder, os.environ | {"PYTHONPATH": str(path)}

    def start(self, source, *arguments, **environment):
        settings = {k: str(v) for k, v in (self.environment | environment).items() if v is not None}
        return subprocess.Popen(
            [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)],
            cwd=self.folder,
            env=settings,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def finish(self, process):
        """Return what the process printed. It must succeed, with nothing on stderr."""
        try:
            output, errors = process.communicate(timeout=600)
        finally:
            process.kill()
        assert not errors, errors
        assert process.returncode == 0
        return output.strip()

    def __call__(self, source, *arguments, **environment):
        return self.finish(self.start(source, *arguments, **environment))


@pytest.fixture
def python(tmp_path):
    """The package as it is, sharing this process's compiled kernels."""
    return Python(tmp_path, PACKAGE.parent)


@pytest.fixture
def install(tmp_path):
    """A copy of the package with the probe kernel, an empty cache and a home of its own."""
    site, home, work = (tmp_path / name for name in ("site", "home", "work"))
    shutil.copytree(PACKAGE, site / "fastetalon", ignore=shutil.ignore_patterns("__pycache__"))
    for name, source in PROBE.items():
        (site / "fastetalon" / "_kernels" / name).write_text(textwrap.dedent(source))
    home.mkdir()
    work.mkdir()
    python = Python(work, site)
    unset = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "NUMBA_BOUNDSCHECK"])
    python.environment |= {"HOME": home, **unset}
    python.site, python.home = site, home
    return python


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    """The aircraft's model. Making it compiles the kernels that the programs then load."""
    shapes, names = fe.datasets.aircraft()
    model, path = fe.Recognizer().fit(shapes, names), tmp_path_factory.mktemp("model") / "model.npz"
    model.recognize(shapes[0])
    model.save(path)
    return path
