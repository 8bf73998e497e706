"""The suite's options, and what its saved results say about the machine.

Nothing that loads numpy is imported at the top: the options must reach the environment first.
"""

import re
from functools import cache
from pathlib import Path

import pytest

from benchmarks import settings

_MISSING = pytest.StashKey[set[str]]()


def pytest_addoption(parser):
    """Add the suite's options."""
    add = parser.getgroup("fastetalon").addoption
    add("--full", action="store_true", help="all sizes and the cold start, with more rounds")
    add("--threads", type=int, default=1, help="for every side (default: 1)")
    add("--avx2", action="store_true", help="hold our code and the peers to AVX2")
    add("--data", type=Path, help="a folder of public data sets, for the cases that use them")
    add("--case", default="", metavar="REGEX", help="only the cases with such a name, of any size")


def pytest_configure(config):
    """Apply the options."""
    data = config.getoption("data")
    if data and not data.is_dir():
        raise pytest.UsageError(f"--data must be a folder, and {data} is none")
    try:
        settings.apply(config.getoption("threads"), config.getoption("avx2"))
    except ValueError as error:
        raise pytest.UsageError(error) from error
    config.stash[_MISSING] = set()
    # scikit-learn suspects a regression when it is given one example a class.
    config.addinivalue_line("filterwarnings", "ignore:The number of unique classes")


def _is_quick(case):
    return case.size == "small" or (case.size == "medium" and case.target is not None)


def pytest_generate_tests(metafunc):
    """Give a test those of its module's `cases(data)` that the options choose."""
    option = metafunc.config.getoption
    every_size = option("full") or option("case")
    chosen = [
        case
        for case in metafunc.module.cases(option("data"))
        if re.search(option("case"), case.name) and (every_size or _is_quick(case))
    ]
    metafunc.parametrize("case", chosen, ids=[case.name for case in chosen], indirect=True)


@pytest.fixture
def case(request, benchmark):
    """Return the case, and label the benchmark with it."""
    case = request.param
    benchmark.name, benchmark.group, benchmark.params = case.name, case.job, None
    benchmark.extra_info.update(size=case.size, target=case.target, stretch=case.stretch)
    yield case
    request.config.stash[_MISSING].update(benchmark.extra_info.get("missing", ()))


@cache
def _machine():
    from benchmarks import machine

    return machine.describe()


def pytest_benchmark_generate_machine_info():
    """Describe the machine, once the peers have loaded their own BLAS."""
    return _machine()


def pytest_benchmark_update_json(config, output_json):
    """Save the machine's peaks with the results."""
    from benchmarks import machine

    profile = "full" if config.getoption("full") else "quick"
    if config.getoption("case"):
        profile = "a selection"
    output_json.update(peaks=machine.peaks(), profile=profile, avx2=config.getoption("avx2"))


def pytest_terminal_summary(terminalreporter, config):
    """Say what makes the comparison incomplete or unfair."""
    for peer in sorted(config.stash[_MISSING]):
        terminalreporter.write_line(f"Skipped {peer}, which is not installed.", yellow=True)
    for warning in _machine()["warnings"]:
        terminalreporter.write_line(warning, yellow=True)
