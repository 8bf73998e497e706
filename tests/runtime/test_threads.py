import threading
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastetalon as fe
from fastetalon._runtime.threads import get_threads, run_blocks


@pytest.fixture(autouse=True, scope="module")
def _three_threads():
    fe.set_threads(3)
    yield
    fe.set_threads(None)


@given(st.integers(0, 500), st.floats(1, 1e8), st.integers(1, 40))
def test_blocks_cover_every_item_once(count, item_ns, multiple):
    visits = np.zeros(count, int)

    def work(start, stop):
        assert start % multiple == 0
        visits[start:stop] += 1

    run_blocks(work, count, item_ns, multiple=multiple)
    assert (visits == 1).all()


def test_a_small_job_stays_on_the_calling_thread():
    threads = []
    run_blocks(lambda start, stop: threads.append(threading.current_thread()), 100, 10)
    assert threads == [threading.current_thread()]


def test_a_large_job_uses_every_thread():
    meeting = threading.Barrier(3, timeout=60)
    arrivals = []
    run_blocks(lambda start, stop: arrivals.append(meeting.wait()), 3, 1e9)
    assert sorted(arrivals) == [0, 1, 2]


def test_nested_jobs_finish():
    done = []
    run_blocks(lambda *_: run_blocks(lambda *_: done.append(1), 6, 1e9), 6, 1e9)
    assert len(done) == 36


def test_a_busy_pool_keeps_no_finished_job_alive():
    meeting, survivors = threading.Barrier(3, timeout=60), []

    def run_inner_job(start, stop):
        meeting.wait()
        array = np.zeros((7, 7))
        reference = weakref.ref(array)
        run_blocks(array.item, 6, 1e9)
        del array
        survivors.append(reference())
        meeting.wait()

    run_blocks(run_inner_job, 3, 1e9)
    assert survivors == [None] * 3


def test_the_earliest_error_is_raised():
    def work(start, stop):
        if start >= 7:
            raise ValueError(f"item {start}")

    with pytest.raises(ValueError, match=r"item 7$"):
        run_blocks(work, 50, 1e9)


def test_thread_count_comes_from_the_call_then_the_environment(monkeypatch):
    monkeypatch.setenv("FASTETALON_THREADS", "5")
    assert get_threads() == 3
    fe.set_threads(None)
    assert get_threads() == 5
    monkeypatch.setenv("FASTETALON_THREADS", "many")
    with pytest.raises(ValueError, match="FASTETALON_THREADS"):
        get_threads()
    with pytest.raises(ValueError, match="1 or more"):
        fe.set_threads(0)
    fe.set_threads(3)
