"""What goes to stderr."""

import sys

from fastetalon._text import printable


class UsageError(Exception):
    """The command was called wrongly."""


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(printable(message), file=sys.stderr, flush=True)


def complain(error: Exception) -> None:
    """Report a fault in the user's files or call."""
    say(f"fastetalon: {explain(error)}")


def explain(error: Exception) -> str:
    """Return an error's message, without the number and quotes that the system's errors have."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
