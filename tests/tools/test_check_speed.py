import json

from benchmarks.cases import all_cases
from tools import check_speed


def measures(**ratios):
    return {name: iter(values).__next__ for name, values in ratios.items()}


def test_a_lasting_slowdown_fails_and_a_noisy_spell_does_not(capsys):
    given = measures(steady=[80], noisy=[20, 30, 95], slower=[33, 34, 33], new=[1])
    expected = dict.fromkeys(["steady", "noisy", "slower"], 100)
    assert check_speed.check(given, expected, check_speed.SAME_CPU_LIMIT) == ["slower"]
    assert capsys.readouterr().out.count("SLOWER") == 1


def test_other_hardware_is_judged_leniently_or_not_at_all():
    baselines = {"znver5": {"case": 100}}
    assert check_speed.choose(baselines, "znver5")[:2] == ({"case": 100}, 2)
    assert check_speed.choose(baselines, "icelake")[:2] == ({"case": 100}, 4)
    expected, limit, reason = check_speed.choose({}, "apple-m1")
    assert "No baseline" in reason
    assert check_speed.check(measures(case=[0.1]), expected, limit) == []


def test_the_baselines_hold_the_watched_cases():
    assert set(check_speed.WATCHED) <= {case.name for case in all_cases()}
    widths = json.loads(check_speed.BASELINE.read_text()).values()
    recorded = {tuple(ratios) for models in widths for ratios in models.values()}
    assert recorded == {check_speed.WATCHED}
