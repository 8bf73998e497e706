"""A forked child works, whatever the parent's other threads were doing."""

import os
import textwrap

import pytest
from PIL import Image

import fastetalon as fe

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PRELUDE = """
import os, signal, sys, threading, time, warnings
warnings.filterwarnings("ignore", "This process .* is multi-threaded")

def fork(job):
    if child := os.fork():
        return child
    signal.alarm(60)  # a child that hangs must not outlive the test
    try:
        job()
        os._exit(0)
    finally:
        os._exit(1)

def succeeded(child):
    return os.waitpid(child, 0)[1] == 0
"""


def program(source):
    return PRELUDE + textwrap.dedent(source)


def test_a_child_has_threads_of_its_own(python, model_path):
    source = """
        import fastetalon as fe
        fe.set_threads(2)
        model, (shapes, names) = fe.load(sys.argv[1]), fe.datasets.aircraft()

        def job():
            assert (model.predict(shapes.repeat(200, 0)) == names.repeat(200)).all()
            assert threading.active_count() == 2

        job()
        assert succeeded(fork(job))
        job()
    """
    python(program(source), model_path)


def test_a_fork_while_another_thread_compiles(install):
    source = """
        import numpy as np
        from numba.core import event
        from fastetalon._kernels.probe import report

        begun = threading.Event()

        class Listener(event.Listener):
            def on_start(self, _): begun.set()
            def on_end(self, _): pass

        event.register("numba:compile", Listener())
        threading.Thread(target=report).start()
        assert begun.wait(60)
        assert succeeded(fork(lambda: report(at=np.int32(1))))  # another signature, so it compiles
    """
    install(program(source))


@pytest.mark.parametrize("module", ["numba", "PIL.PngImagePlugin"])
def test_a_fork_while_another_thread_is_in_a_lazy_import(python, model_path, module):
    source = """
        import fastetalon as fe
        begun = threading.Event()

        def dawdle(event, arguments):
            importing = sys.modules.get(sys.argv[2])
            if event == "exec" and importing and not begun.is_set():
                begun.set()
                time.sleep(0.3)

        def job():
            assert fe.load(sys.argv[1]).recognize("query.png").label == "F-22"

        sys.addaudithook(dawdle)
        threading.Thread(target=job).start()
        assert begun.wait(60)
        assert succeeded(fork(job))
    """
    Image.fromarray(fe.datasets.aircraft()[0][2]).save(python.folder / "query.png")
    python(program(source), model_path, module)


def test_forks_all_through_another_threads_first_call(python, model_path):
    source = """
        import fastetalon as fe

        def job():
            shapes, names = fe.datasets.aircraft()
            assert (fe.load(sys.argv[1]).predict(shapes.repeat(200, 0)) == names.repeat(200)).all()

        thread, children = threading.Thread(target=job), []
        thread.start()
        while thread.is_alive() and len(children) < 8:
            children.append(fork(job))
            time.sleep(0.02)
        assert all([succeeded(child) for child in children])
    """
    python(program(source), model_path)
