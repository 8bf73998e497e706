"""The command line.

`parser` imports nothing heavy, so help is instant. Each command is the function of its name in
the module that the parser names; it takes the arguments and a `Run`, which reads the files and
remembers whether one was bad.
"""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from fastetalon.cli.messages import UsageError, complain, say
from fastetalon.cli.parser import parse

_FAILED, _WRONG_CALL = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what a shell reports for those two signals


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or in the process's arguments, and return its exit status."""
    try:
        status = _run(argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more as it exits, and would report the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (UsageError, OSError, ValueError, MemoryError) as error:
        complain(error)
        return _WRONG_CALL if isinstance(error, UsageError) else _FAILED


def _run(argv: Sequence[str] | None) -> int:
    arguments = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if arguments.format == "table" else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")

    from fastetalon.cli.runs import Run

    command = getattr(import_module(f"fastetalon.cli.{arguments.module}"), arguments.command)
    with warnings.catch_warnings(), Run(arguments.threads) as run:
        # Pillow warns of huge pictures and odd metadata; what matters of that becomes an error.
        warnings.filterwarnings("ignore", module=r"PIL\b")
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        command(arguments, run)
    return _FAILED if run.failures else 0
