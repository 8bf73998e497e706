"""Which files a command reads, and where it may write."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from fastetalon.cli.messages import UsageError
from fastetalon.cli.runs import Run
from fastetalon.folders import image_files

_MARK = ".annotated"
_LONGEST_STEM = 200  # bytes; most file systems allow a name 255


def input_files(given: Sequence[Path], run: Run) -> list[Path]:
    """Return the files among `given` and the images below its folders, each once."""
    files: list[Path] = []
    for path in given:
        try:
            found = image_files([path])
        except OSError as error:
            run.fail(error)
            continue
        if not found:
            run.fail(ValueError(f"{path} holds no image files"))
        files += found
    return list(dict.fromkeys(files))


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, a file that is an input or has no folder to go in."""
    if output.is_dir():
        raise UsageError(f"{output} is a folder; name the file to write")
    if not output.parent.is_dir():
        raise UsageError(f"cannot write {output}, since there is no folder {output.parent}")
    if (identity := _identity(output)) and identity in map(_identity, inputs):
        raise UsageError(f"{output} is one of the inputs; choose another name for the output")


def check_picture(output: Path, inputs: Iterable[Path]) -> None:
    """Do as `check_output`, and refuse a name that does not say how to store a picture."""
    check_output(output, inputs)
    if output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".pdf"):
        raise UsageError(f"{output} must end in .png, .jpg, .webp, .tif or .pdf")


def without_drawings(files: list[Path], given: Sequence[Path], folder: Path) -> list[Path]:
    """Leave out what an earlier run drew in `folder`, unless it was asked for by name."""
    named, root = set(given), folder.resolve()
    return [
        path
        for path in files
        if path in named or not (path.stem.endswith(_MARK) and path.resolve().is_relative_to(root))
    ]


def drawing_paths(files: Sequence[Path], folder: Path, model: Path) -> dict[Path, Path]:
    """Give each file a picture of its own in `folder`, which repeats the inputs' subfolders."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"--draw needs a folder, but {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    inputs = set(map(_identity, [model, *files])) - {None}
    parents = [Path(os.path.abspath(path)).parent.parts[1:] for path in files]
    shared = len(os.path.commonprefix(parents))  # noqa: RUF071 (of names, not letters)
    targets, taken = {}, set()
    for path, parent in zip(files, parents, strict=True):
        stem = os.fsdecode(os.fsencode(path.stem)[:_LONGEST_STEM])
        suffix = ".jpg" if path.suffix.lower() in (".jpg", ".jpeg") else ".png"
        for number in count(1):
            name = f"{stem}{f'-{number}' if number > 1 else ''}{_MARK}{suffix}"
            target = folder.joinpath(*parent[shared:], name)
            key = unicodedata.normalize("NFC", str(target)).casefold()  # as macOS compares names
            if key not in taken and _identity(target) not in inputs:
                break
        taken.add(key)
        targets[path] = target
    return targets


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what all the names of one file share, links included; None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
