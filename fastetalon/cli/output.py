"""Results on stdout: a table for people, JSON lines or CSV for programs."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

from fastetalon._text import encodable, printable, spreadsheet_text

_STRICT = json.JSONEncoder(allow_nan=False, default=str)


def write_json(records: Iterable[Mapping[str, Any]]) -> None:
    """Write a line for each record, with null for a number that is not finite."""
    sys.stdout.write("".join(f"{_json(record)}\n" for record in records))
    sys.stdout.flush()


def _json(record: Mapping[str, Any]) -> str:
    """Encode a record; only one with an odd number, key or character needs making plain."""
    with suppress(ValueError, TypeError):
        if "\\ud" not in (line := _STRICT.encode(record)):
            return line
    return json.dumps(_plain(record))


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, dict):
        return {encodable(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return encodable(value)


def write_csv(rows: Iterable[Iterable[Any]], file: TextIO | None = None) -> None:
    """Write rows in which text stays text, None is an empty cell and a list is one cell."""
    file = file or sys.stdout
    cells = ([value if type(value) is float else _cell(value) for value in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(cells)
    file.flush()


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    return spreadsheet_text(", ".join(value) if isinstance(value, list) else value)


def write_records(format: str, records: Sequence[Mapping[str, Any]]) -> None:
    """Write a whole list of flat records as "json" or "csv"."""
    if format == "json":
        write_json(records)
    else:
        write_csv([list(records[0]), *(record.values() for record in records)])


class Column(NamedTuple):
    """A table's column: its title, the values that it must have room for, and its alignment."""

    title: str
    samples: Iterable[object] = ()
    is_number: bool = False


class Table:
    """A table that is written as its rows come, so its widths are settled beforehand.

    Nothing is cut short or wrapped: a name must stay whole to be copied or searched for.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        from rich.cells import cell_len
        from rich.console import Console

        self._columns, self._length, self._console = columns, cell_len, Console()
        self._widths = [
            max(cell_len(printable(value)) for value in (column.title, *column.samples))
            for column in columns
        ]
        self._heading = [([column.title for column in columns], "bold")]

    def write(self, rows: Iterable[tuple[Sequence[object], str]]) -> None:
        """Write rows, each as its cells and a rich style; the heading goes before the first."""
        from rich.segment import Segment, Segments
        from rich.style import Style

        lines = list(rows)
        if not lines:
            return
        segments: list[Segment] = []
        for cells, style in (*self._heading, *lines):
            segments += Segment(self._line(cells), Style.parse(style or "none")), Segment.line()
        with self._console.capture() as rendered:  # rich itself would exit on a closed pipe
            self._console.print(Segments(segments), crop=False)
        print(rendered.get(), end="", flush=True)
        self._heading = []

    def _line(self, cells: Sequence[object]) -> str:
        padded = []
        for cell, column, width in zip(cells, self._columns, self._widths, strict=True):
            text = printable(cell)
            gap = " " * (width - self._length(text))
            padded.append(gap + text if column.is_number else text + gap)
        return "  ".join(padded).rstrip()


def write_table(titles: Sequence[str], rows: Sequence[Sequence[object]], numbers: range) -> None:
    """Write a whole table; the columns in `numbers` are aligned right."""
    columns = [
        Column(title, [row[index] for row in rows], index in numbers)
        for index, title in enumerate(titles)
    ]
    Table(columns).write((row, "") for row in rows)
