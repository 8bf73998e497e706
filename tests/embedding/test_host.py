"""The library leaves its host alone, and works however the host has set things up."""

import os
import sys

import pytest

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_importing_and_answering_change_nothing(python, model_path):
    source = """
        import gc, locale, logging, multiprocessing, os, pkgutil, random, signal, sys
        import threading, warnings
        import numba, numpy as np
        from numba.core import config, event
        from PIL import Image, ImageFile

        def settings():
            return repr([
                np.geterr(), np.get_printoptions(), np.random.get_state(), random.getstate(),
                {name: value for name, value in vars(config).items() if name.isupper()},
                Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES,
                logging.root.level, logging.root.handlers, warnings.filters, os.environ,
                multiprocessing.get_start_method(allow_none=True), locale.setlocale(locale.LC_ALL),
                signal.getsignal(signal.SIGINT), sys.getrecursionlimit(), sys.getswitchinterval(),
                gc.isenabled(), gc.get_threshold(), threading.stack_size(), sys.excepthook,
            ])

        before = settings()
        with event.install_recorder("numba:compile") as compilations:
            from fastetalon import *
        assert not compilations.buffer
        assert threading.active_count() == 1
        assert settings() == before

        import fastetalon as fe
        fe.set_threads(2)
        load(sys.argv[1]).predict(fe.datasets.aircraft()[0].repeat(200, 0))
        assert settings() == before
        assert not {"sklearn", "pandas", "rich", "dask", "matplotlib"} & set(sys.modules)
    """
    assert python(source, model_path) == ""


def test_the_package_and_the_help_do_not_import_numba(python):
    source = """
        import runpy, sys
        sys.argv = ["fastetalon", "--help"]
        try:
            runpy.run_module("fastetalon", run_name="__main__")
        finally:
            assert not {"numba", "numpy", "PIL"} & set(sys.modules)
    """
    assert "recognize" in python(source)


def test_it_compiles_without_scipy_with_the_jit_disabled_and_warnings_as_errors(python, tmp_path):
    source = """
        import sys
        sys.modules["scipy"] = None
        import numba, fastetalon as fe

        print(fe.nearest([[0.0, 0.0]], [[6.0, 8.0], [3.0, 4.0]])[0].item())
        assert numba.njit(plain := lambda: 0) is plain
    """
    host = {"NUMBA_DISABLE_JIT": 1, "PYTHONWARNINGS": "error", "NUMBA_CACHE_DIR": tmp_path}
    assert python(source, **host) == "5.0"


def test_one_model_serves_many_threads_from_their_first_call(python, model_path):
    source = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        import fastetalon as fe

        together, models = threading.Barrier(6), {}

        def job(_):
            together.wait()
            model = models.setdefault("shared", fe.load(sys.argv[1]))
            views = fe.datasets.views(*fe.datasets.aircraft(), 200)[0]
            return model.recognize_each(views), [model.recognize(view) for view in views]

        fe.set_threads(3)
        answers = list(ThreadPoolExecutor(6).map(job, range(6)))
        assert all(together == alone == answers[0][0] for together, alone in answers)
    """
    python(source, model_path)


def test_the_gil_is_released_while_a_kernel_works(python, model_path):
    source = """
        import sys, threading
        import fastetalon as fe

        model, shapes = fe.load(sys.argv[1]), fe.datasets.aircraft()[0].repeat(2000, 0)
        fe.set_threads(1)
        model.predict(shapes[:2])
        sys.setswitchinterval(1000)  # now the GIL changes hands only when it is given up
        thread = threading.Thread(target=model.predict, args=[shapes])
        thread.start()
        lines = set()
        while frame := sys._current_frames().get(thread.ident):
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            thread.join(0.0001)

        import linecache
        print(*(linecache.getline(*line) for line in lines))
    """
    assert "extract(" in python(source, model_path)


def test_a_thread_that_outlives_the_main_thread_makes_the_first_call(python, model_path):
    source = """
        import sys, threading
        import fastetalon as fe

        def job():
            threading.main_thread().join()
            fe.set_threads(2)
            shapes, names = fe.datasets.aircraft()
            print(fe.load(sys.argv[1]).score(shapes.repeat(200, 0), names.repeat(200)))

        threading.Thread(target=job).start()
    """
    assert python(source, model_path) == "1.0"


def test_the_documented_stack_is_enough(python, model_path):
    source = """
        import sys, threading
        import fastetalon as fe

        def job():
            shapes, names = fe.datasets.aircraft()
            print(fe.load(sys.argv[1]).score(shapes.repeat(200, 0), names.repeat(200)))

        fe.set_threads(2)
        threading.stack_size(512 * 1024)
        threading.Thread(target=job).start()
    """
    assert python(source, model_path) == "1.0"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_thread_count_follows_the_affinity(python):
    source = """
        import os, fastetalon as fe
        assert fe.get_threads() == len(cpus := os.sched_getaffinity(0))
        os.sched_setaffinity(0, [min(cpus)])
        print(fe.get_threads())
    """
    assert python(source, FASTETALON_THREADS=None) == "1"


@posix
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_jobs_that_would_take_hours(python, model_path, threads):
    source = """
        import os, signal, sys, threading, numpy as np, fastetalon as fe
        from numba.core.compiler_lock import global_compiler_lock

        model, shapes = fe.load(sys.argv[1]), fe.datasets.aircraft(512)[0]
        table = np.random.default_rng(0).random((2_000_000, 16), np.float32)
        jobs = [
            lambda n: model.predict(np.broadcast_to(shapes[0], (50 * n, 512, 512))),
            lambda n: fe.nearest(table[:n], table[:n], metric="manhattan"),
        ]

        def press_ctrl_c():
            with global_compiler_lock:  # LLVM's callbacks would swallow it during a compilation
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        for job in jobs:
            job(2)
            threading.Timer(0.2, press_ctrl_c).start()
            try:
                job(2_000_000)
            except KeyboardInterrupt:
                print("interrupted", len(job(2)))
    """
    output = python(source, model_path, FASTETALON_THREADS=threads)
    assert output.splitlines() == ["interrupted 100", "interrupted 2"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_million_calls_leave_memory_flat(python, model_path):
    source = """
        import sys, numpy as np, fastetalon as fe
        from fastetalon._runtime.threads import run_blocks

        def resident_pages():
            with open("/proc/self/statm") as statistics:
                return int(statistics.read().split()[1])

        model, shapes = fe.load(sys.argv[1]), fe.datasets.aircraft(24)[0]
        rows = np.eye(3, dtype=np.float32)
        fe.set_threads(2)

        def call(rounds):
            for _ in range(rounds):
                for _ in range(20):
                    fe.pairwise_distances(rows)
                for shape in shapes[:4]:
                    model.recognize(shape)
                run_blocks(max, 2, 1e9)

        call(1000)
        before = resident_pages()
        call(40_000)
        print(resident_pages() - before)
    """
    assert int(python(source, model_path)) < 100
