"""Users' labels and file names, made fit to show."""

import re

# Bytes that a file name's encoding could not decode, which Python keeps as lone surrogates.
_UNDECODED = re.compile("[\ud800-\udfff]")
# Those, and whatever moves a cursor, starts a terminal command or reverses the reading order.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What a spreadsheet would run. Text that already begins with the guard gets another, so that a
# reader can always undo it. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)['\s]*[=+\-@]")


def encodable(value: object) -> str:
    """Return `value` as valid Unicode, with undecodable bytes as backslash escapes."""
    return _UNDECODED.sub(lambda found: escaped(found[0]), str(value))


def printable(value: object) -> str:
    """Return `value` as one line of inert text, with control characters as backslash escapes."""
    return _UNPRINTABLE.sub(lambda found: escaped(found[0]), str(value))


def spreadsheet_text(value: object) -> str:
    """Return `value` as printable text that no spreadsheet takes for a formula."""
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text


def escaped(character: str) -> str:
    """Return the backslash escape of a character, or of the byte that it stands for."""
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:x}"
    return character.encode("unicode_escape").decode()


def counted(count: int, noun: str) -> str:
    """Return "1 class" or "1,200 classes"."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
