import atexit
import os
import shutil
import subprocess

import pytest

from fastetalon.lab import example_lab


@pytest.fixture
def lab():
    return example_lab()


@pytest.fixture(scope="session")
def display():
    """The name of a virtual screen of the tests' own."""
    give_up = pytest.fail if os.environ.get("FASTETALON_TEST_WINDOWS") else pytest.skip
    try:
        import tkinter  # noqa: F401
    except ImportError:
        give_up("the window tests need Tk (apt install python3-tk)")
    if not shutil.which("Xvfb"):
        give_up("the window tests need Xvfb (apt install xvfb)")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    server = subprocess.Popen([*command, "-dpi", "96"], stdout=subprocess.PIPE, text=True)
    # Tk never closes its connection, and Xlib ends a process whose server has gone.
    atexit.register(server.terminate)
    with server.stdout:
        number = server.stdout.readline().strip()
    assert number, "Xvfb did not start"
    return f":{number}"
