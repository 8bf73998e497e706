"""Every case of the table: pytest-benchmark times our side, and the rivals run between rounds."""

from dataclasses import replace

from benchmarks.cases import all_cases as cases  # noqa: F401 (read by conftest.py)
from benchmarks.timing import Race, array_bytes, working_memory

QUICK_SECONDS, FULL_SECONDS = 0.03, 0.12  # for each side of a case


def test_speed(benchmark, case, pytestconfig):
    contest, full = case.build(), pytestconfig.getoption("full")
    if not (full or pytestconfig.getoption("case")) and case.size != "small" and contest.peers:
        contest = replace(contest, twin=None)
    race = Race(contest, FULL_SECONDS if full else QUICK_SECONDS)
    benchmark.pedantic(
        contest.ours, teardown=race.rivals_turn, rounds=race.rounds, iterations=race.ours.repeats
    )
    info = benchmark.extra_info
    info.update(rivals=race.rivals_seconds(), missing=race.missing)
    info.update(memory=working_memory(contest.ours))
    if contest.flops is not None:
        info.update(flops=contest.flops, bytes=array_bytes([contest.ours.args, race.answer]))
