"""Finding the image files in folders."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

# Formats that need a Pillow plugin, such as HEIC, are listed too: a photograph that cannot be
# read must be reported, not skipped.
_SUFFIXES = frozenset(
    ".apng .avif .bmp .dib .gif .heic .heif .j2k .jfif .jp2 .jpe .jpeg .jpg .jxl .mpo .pbm .pcx "  # noqa: SIM905
    ".pfm .pgm .png .pnm .ppm .psd .qoi .tga .tif .tiff .webp .xbm".split()
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def load_folder(folder: str | os.PathLike[str]) -> tuple[list[Path], list[str]]:
    """List the images in a folder with their classes, without reading them.

    Each subfolder is a class, with every image at any depth below it. Each image directly in
    `folder` is a class, named as the file without its suffix. Hidden files, system files and
    files with no image suffix are skipped.

    Parameters
    ----------
    folder : str or path

    Returns
    -------
    images : list of Path
        In sorted order.
    labels : list of str
        The class of each.
    """
    root = Path(folder)
    images = list(_walk(root))
    if not images:
        raise ValueError(f"{root} holds no image files; it needs a folder or one image per class")
    depth = len(root.parts)
    names = (path.stem if path.parent == root else path.parts[depth] for path in images)
    # macOS splits accents from their letters in file names, so "três" would not equal "três".
    return images, [unicodedata.normalize("NFC", name) for name in names]


def image_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Return `paths` with each folder replaced by the images below it, and no path twice.

    Anything that is not a folder is kept, whatever its name, so that reading it reports the fault.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        found += _walk(path) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def _walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):  # a link that leads back up
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, (*ancestors, real))
        elif os.path.splitext(entry.name)[1].lower() in _SUFFIXES:
            yield folder / entry.name
