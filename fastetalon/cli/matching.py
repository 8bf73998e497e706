"""The commands `recognize` and `find`."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fastetalon.cli.messages import say
from fastetalon.cli.models import saved_model
from fastetalon.cli.output import Column, Table, write_csv, write_json
from fastetalon.cli.paths import drawing_paths, input_files, without_drawings
from fastetalon.cli.runs import Run
from fastetalon.images import ImageLike, as_pixels
from fastetalon.match import Match
from fastetalon.recognizer import Recognizer

Found = list[tuple[Path, Match]]

_BOX = Match._fields.index("box")
_CSV_HEADER = ("file", *Match._fields[:_BOX], "left", "top", "right", "bottom", "touches_border")
# Each number's format, and a value as wide as it usually gets.
_NUMBERS = {
    "distance": ("z.3f", ""),
    "x": ("z.1f", "1000.0"),
    "y": ("z.1f", "1000.0"),
    "angle": ("z.1f", "-180.0"),
    "scale": ("z.2f", ""),
}


def recognize(arguments: Namespace, run: Run) -> None:
    """Report the one shape in each file."""
    model = saved_model(arguments.model, arguments)
    if arguments.draw:
        _look_at_each(arguments, run, model, lambda image: [model.recognize(image)])
        return
    files = input_files(arguments.images, run)
    write = _writer(arguments.format, files, model.classes_.tolist())
    for found in recognized(model, files, run):
        write(found)


def recognized(model: Recognizer, files: Sequence[Path], run: Run) -> Iterator[Found]:
    """Yield the match of each usable file, a round at a time, which is quicker than one by one."""
    known, tolerance = model._fitted(), model._tolerance()
    for paths, shapes in run.shapes(files, model._polarity()):
        yield list(zip(paths, known.all_matches(shapes, tolerance), strict=True))


def find(arguments: Namespace, run: Run) -> None:
    """Report every object in each file."""
    model = saved_model(arguments.model, arguments)
    look = partial(model.find, min_area=arguments.min_area, gap=arguments.gap)
    _look_at_each(arguments, run, model, look)


def _look_at_each(
    arguments: Namespace, run: Run, model: Recognizer, look: Callable[[ImageLike], list[Match]]
) -> None:
    files = input_files(arguments.images, run)
    work: Callable[[Path], list[Match]] = look
    if arguments.draw:
        files = without_drawings(files, arguments.images, arguments.draw)
        work = partial(_look_and_draw, look, drawing_paths(files, arguments.draw, arguments.model))
    write = _writer(arguments.format, files, model.classes_.tolist())
    for results in run.each(files, work):
        write([(path, match) for path, matches in results for match in matches])
        for path, matches in results:
            if not matches:
                say(f"{path}: no objects")


def _look_and_draw(
    look: Callable[[ImageLike], list[Match]], targets: dict[Path, Path], path: Path
) -> list[Match]:
    from fastetalon.drawing import annotate

    pixels = as_pixels(path)
    matches = look(pixels)
    targets[path].parent.mkdir(parents=True, exist_ok=True)
    annotate(pixels, matches).save(targets[path], quality=90, compress_level=1)
    return matches


def _writer(format: str, files: Sequence[Path], classes: list[Any]) -> Callable[[Found], None]:
    if format == "json":
        return lambda found: write_json({"file": path, **match._asdict()} for path, match in found)
    if format == "csv":
        write_csv([_CSV_HEADER])
        return lambda found: write_csv(
            (path, *match[:_BOX], *match.box, match.touches_border) for path, match in found
        )
    numbers = [Column(name, [widest], True) for name, (_, widest) in _NUMBERS.items()]
    table = Table([Column("file", files), Column("label", classes), *numbers, Column("")])
    return lambda found: table.write(_table_row(path, match) for path, match in found)


def _table_row(path: Path, match: Match) -> tuple[list[object], str]:
    is_unknown = match.label is None
    numbers = [
        "-" if (value := getattr(match, name)) is None else format(value, form)
        for name, (form, _) in _NUMBERS.items()
    ]
    notes = {
        f"unknown (nearest: {match.nearest})": is_unknown,
        "mirrored": match.mirrored,
        "at the border": match.touches_border,
    }
    note = ", ".join(text for text, holds in notes.items() if holds)
    return [path, "?" if is_unknown else match.label, *numbers, note], "yellow" * is_unknown
