"""Text for pictures: a font with many scripts, and escapes for the letters that it lacks."""

from contextlib import suppress
from functools import lru_cache

from PIL import ImageFont

from fastetalon._text import escaped, printable

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Those of Linux, macOS and Windows. Pillow's own has little more than ASCII.
_SYSTEM_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")
_NO_SUCH_LETTER = "\uffff"
_LONGEST = 48  # letters


@lru_cache(maxsize=64)
def font(size: int) -> Font:
    """Return the font whose lines are about `size` pixels high."""
    for name in _SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)


def legible(value: object) -> str:
    """Return `value` as a short line that the font can draw, so that no two look alike."""
    text = printable(value)
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}...{text[-_LONGEST // 3 :]}"
    return text if text.isascii() else "".join(map(_letter, text))


@lru_cache(maxsize=4096)
def _letter(character: str) -> str:
    drawn, missing = (bytes(font(16).getmask(c)) for c in (character, _NO_SUCH_LETTER))
    return escaped(character) if drawn == missing else character
