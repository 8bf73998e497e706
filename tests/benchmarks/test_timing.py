import numpy as np
import pytest

import fastetalon as fe
from benchmarks import machine
from benchmarks.cases import Contest, Rival, all_cases
from benchmarks.timing import Race, array_bytes, working_memory
from fastetalon.cli.parser import _COMMANDS


def test_the_sides_take_turns():
    log = []

    def side(name):
        return lambda: log.append(name) if log[-1:] != [name] else None

    rivals = [Rival(lambda name=name: side(name), lambda *_: None) for name in "tp"]
    race = Race(Contest(side("o"), rivals[0], {"peer": rivals[1]}), 1000)
    log.clear()
    race.run()
    assert "".join(log).startswith("optoptopt")
    assert set(race.rivals_seconds()) == {"peer", "twin"}


def test_a_wrong_answer_is_refused_by_name():
    with pytest.raises(AssertionError, match="differs from that of liar"):
        Race(Contest(lambda: 1.0, peers={"liar": Rival(lambda: lambda: 2.0)}), 0.01)


def test_a_missing_peer_is_named_and_a_partial_twin_is_scaled():
    absent = Rival(lambda: __import__("no_such_peer"))
    race = Race(Contest(lambda: 1, Rival(lambda: lambda: 1, share=0.25), {"absent": absent}), 0.01)
    assert race.missing == ["absent"]
    assert race.rivals_seconds() == {"twin": 4 * race.rivals["twin"].best}


def test_working_memory_leaves_out_the_result():
    assert working_memory(lambda: np.ones(10**6)) < 10**4
    assert working_memory(lambda: np.ones(10**6).sum()) == pytest.approx(8e6, rel=0.01)


def test_array_bytes_looks_into_containers():
    assert array_bytes([(np.ones(2), 5), {"a": np.ones(3, np.uint8)}, "text"]) == 19


def test_a_slow_blas_kernel_is_reported():
    kernels = [("openblas", "Haswell"), ("openblas", "SkylakeX"), ("mkl", "")]
    (warning,) = machine.blas_warnings(kernels, 512)
    assert "Haswell" in warning
    assert machine.blas_warnings(kernels, 256) == []


def test_every_public_name_and_command_has_three_sizes():
    cases, sizes = all_cases(), {}
    for case in cases:
        sizes.setdefault(case.job, set()).add(case.size)
    assert [job for job in sizes if len(sizes[job]) < 3] == []
    assert len({case.name for case in cases}) == len(cases)
    no_work = {"Match", "NotFittedError", "get_threads", "set_threads", "fastetalon lab"}
    timed_by_process = {"warmup", "fastetalon warmup"}
    public = {*fe.__all__, *(f"fastetalon {command}" for command in _COMMANDS)}
    assert public - {job.partition(".")[0] for job in sizes} == no_work | timed_by_process
