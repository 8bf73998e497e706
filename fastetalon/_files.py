"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{os.urandom(8).hex()}.tmp"
    try:
        # A rename would replace what a plain write leaves alone: devices and read-only files.
        if path.endswith(os.sep) or (target.exists() and not target.is_file()):
            raise OSError(errno.EINVAL, "Not a regular file; give the name of a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        file = temporary.open("xb")
        try:
            with file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), path) from error
