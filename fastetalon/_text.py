"""Users' labels and file names, made fit to show."""

import re

# Bytes that a file name's encoding could not decode, which Python keeps as lone surrogates.
_UNDECODED = re.compile("[\ud800-\udfff]")
# Those, and whatever moves a cursor, starts a terminal command or reverses the reading order.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def encodable(value: object) -> str:
    """Return `value` as valid Unicode, with undecodable bytes as backslash escapes."""
    return _UNDECODED.sub(lambda found: escaped(found[0]), str(value))


def printable(value: object) -> str:
    """Return `value` as one line of inert text, with control characters as backslash escapes."""
    return _UNPRINTABLE.sub(lambda found: escaped(found[0]), str(value))


def escaped(character: str) -> str:
    """Return the backslash escape of a character, or of the byte that it stands for."""
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:x}"
    return character.encode("unicode_escape").decode()


def counted(count: int, noun: str) -> str:
    """Return "1 class" or "1,200 classes"."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
