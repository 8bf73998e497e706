import pytest

from benchmarks.cases import all_cases

SMALL = [case for case in all_cases() if case.size == "small"]


@pytest.mark.parametrize("case", SMALL, ids=lambda case: case.name)
def test_a_small_case_agrees_with_its_twin(case):
    contest = case.build()
    if contest.twin is None:
        pytest.skip("this job has no twin")
    contest.twin.agrees(contest.ours(), contest.twin.prepare()())
