"""Make a fork wait until no other thread is importing or compiling for this library.

The child has only the thread that forked, so it would wait for ever on a lock that another held.
The first call of most functions imports something: our own modules, Numba's, Pillow's plugins.
"""

import _imp
import _thread
import contextlib
import logging  # noqa: F401
import os
import sys
import time
from types import FrameType
from typing import Any

# Importing Numba brings in this module and `logging`, which have fork hooks too. The latest hook
# runs first, and ours must, since imports need their locks. This module also cannot be imported
# once the main thread has ended, which may be before our first call.
with contextlib.suppress(RuntimeError):
    import concurrent.futures.thread  # noqa: F401

# Locks that a child needs, added by the modules that use them.
LOCKS: list[Any] = []

_PAUSE_S, _PATIENCE_S = 0.005, 60
_releases: list[Any] = []


def _is_importing(frame: FrameType | None) -> bool:
    """Tell whether a thread runs one of our modules, or an import that our code has led to."""
    in_import = False
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package == "fastetalon" and (in_import or frame.f_code.co_name == "<module>"):
            return True
        in_import |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        frame = frame.f_back
    return False


def _others_are_importing() -> bool:
    frames = sys._current_frames()
    del frames[_thread.get_ident()]
    return any(map(_is_importing, frames.values()))


def _hold() -> None:
    deadline = time.monotonic() + _PATIENCE_S  # the import may be waiting for this very thread
    while True:
        locks = LOCKS.copy()
        for lock in locks:
            lock.acquire()
        _imp.acquire_lock()  # no new import can begin
        _releases.extend([*(lock.release for lock in locks), _imp.release_lock][::-1])
        if (locks == LOCKS and not _others_are_importing()) or time.monotonic() > deadline:
            return
        _release()
        time.sleep(_PAUSE_S)


def _release() -> None:
    releases = _releases.copy()
    _releases.clear()  # while the locks still keep other forks out
    for release in releases:
        release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_release)
