"""From the start of a process to its first answer, against a process that only imports Numba."""

import os
import subprocess
import sys
import timeit
from functools import partial

import numpy as np
import pytest
from PIL import Image

import fastetalon as fe
from benchmarks.cases import Case

RECOGNIZE = "import fastetalon as fe; print(fe.load('model.npz').recognize('query.png').label)"
NEAREST = "import fastetalon as fe; print(fe.nearest([[4.0]], [[1.0], [5.0]])[0])"
COMMAND = ["-m", "fastetalon"]

# The arguments of `python`, and what the output must hold.
PROGRAMS = {
    "load + recognize": (["-c", RECOGNIZE], "F-22"),
    "fastetalon recognize": ([*COMMAND, "recognize", "model.npz", "query.png"], "F-22"),
    "nearest": (["-c", NEAREST], "[[1.]]"),
}
WARMUPS = {"small": ["recognizer"], "medium": ["recognizer", "features"], "large": []}


def cases(data):
    def start(cache, name, size, *aims):
        return Case(f"start, cache {cache}", name, size, lambda: PROGRAMS[name], *aims)

    def warmup(size, parts):
        program = [*COMMAND, "warmup", *parts], ""
        return Case("fastetalon warmup", " ".join(parts) or "all", size, lambda: program)

    return [
        *(start("warm", name, "small", 1 / 3, 1 / 2.5) for name in PROGRAMS),
        start("empty", "load + recognize", "large", 1 / 60, 1 / 30),
        *(warmup(size, parts) for size, parts in WARMUPS.items()),
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Return a folder with a model and a picture."""
    folder = tmp_path_factory.mktemp("start")
    shapes, names = fe.datasets.aircraft()
    fe.Recognizer().fit(shapes, names).save(folder / "model.npz")
    Image.fromarray(np.rot90(shapes[list(names).index("F-22")])).save(folder / "query.png")
    return folder


def test_start(benchmark, case, folder, tmp_path):
    def python(arguments, expected="", **variables):
        options = {"cwd": folder, "env": os.environ | variables, "text": True}
        done = subprocess.run([sys.executable, *arguments], capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        assert expected in done.stdout

    ours, yardstick, times = partial(python, *case.build()), ["-c", "import numba"], []

    def yardsticks_turn():
        times.append(timeit.timeit(partial(python, yardstick), number=1))

    if case.job.endswith("empty"):
        yardsticks_turn()
        benchmark.pedantic(partial(ours, NUMBA_CACHE_DIR=str(tmp_path)), teardown=yardsticks_turn)
    elif case.target:
        benchmark.pedantic(ours, teardown=yardsticks_turn, rounds=3)  # the first may compile
    else:
        benchmark.pedantic(ours, rounds=2)
    benchmark.extra_info["rivals"] = {"import numba": min(times)} if times else {}
