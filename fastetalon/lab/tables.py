"""The tables of both windows, as plain values, and their export."""

import csv
import io
import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from fastetalon._files import replacing
from fastetalon._text import spreadsheet_text
from fastetalon.classifiers.splitting import Step
from fastetalon.images import PathLike
from fastetalon.lab.pictures import Matrix
from fastetalon.lab.state import Lab

Cell = str | int | float | None
Kind = Literal["plain", "marked", "etalon", "radii", "idle"]


class Row(NamedTuple):
    """A table's row, with the intensity matrix that it stands for and that matrix's title."""

    cells: list[Cell]
    kind: Kind = "plain"
    matrix: Matrix | None = None
    title: str = ""


class Table(NamedTuple):
    """Headings, and rows with a cell for each."""

    headings: list[str]
    rows: list[Row]


def training_table(lab: Lab, level: int) -> Table:
    """Return the objects, etalons and radii of a level, from 0; or, before any, the objects."""
    names = [str(label) for label in lab.levels[level].labels] if lab.built else lab.classes
    distances = (f"R → {name}" for name in names)
    headings = ["Object", "Etalon?", "Class", *distances, "Possible classes", "File name"]
    blanks: list[Cell] = [None] * len(names)
    if not lab.built:
        return Table(headings, [_object(lab, at, blanks, []) for at in range(len(lab.vectors))])

    rows = [
        _object(lab, int(index), distances.tolist(), [names[at] for at in np.flatnonzero(held)])
        for index, distances, held in zip(*lab.placement(level), strict=True)
    ]
    etalons, _, radii = lab.levels[level]
    first = 1 + len(lab.vectors) + sum(len(above.radii) for above in lab.levels[:level])
    for at, (name, etalon) in enumerate(zip(names, etalons, strict=True)):
        cells: list[Cell] = [first + at, "yes", name, *blanks[:at], 0.0, *blanks[at:], None]
        title = f"Etalon of class {name}, level {level + 1}"
        rows.append(Row(cells, "etalon", etalon.reshape(lab.shape), title))
    rows.append(Row([0, None, "Rmax", *radii.tolist(), None, None], "radii"))
    return Table(headings, rows)


def _object(lab: Lab, index: int, distances: list[Cell], holders: list[str]) -> Row:
    picture, label = lab.samples[index]
    cells = [index + 1, "no", label, *distances, ", ".join(holders), picture.name]
    kind: Kind = "marked" if len(holders) > 1 else "plain"
    return Row(cells, kind, lab.vectors[index].reshape(lab.shape), f"Object {index + 1}")


def steps_table(steps: Iterable[Step]) -> Table:
    """Return a row for each sphere that a recognition has met."""
    rows = []
    for number, step in enumerate(steps, 1):
        for label, distance, radius, competes, held in zip(*step, strict=True):
            kind: Kind = "marked" if held else "plain" if competes else "idle"
            verdict = "yes" if held else "no" if competes else "ruled out"
            rows.append(Row([number, str(label), float(distance), float(radius), verdict], kind))
    return Table(["Step", "Class", "Distance", "Radius", "In the sphere?"], rows)


def write_csv(table: Table, path: PathLike) -> None:
    """Write a table with every digit of its numbers, so that a spreadsheet runs none of it."""
    text = io.StringIO()
    lines: list[Iterable[Cell]] = [table.headings, *(row.cells for row in table.rows)]
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, line) for line in lines)
    with replacing(os.fspath(path)) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # Excel needs the signature


def _inert(cell: Cell) -> Cell:
    return spreadsheet_text(cell) if isinstance(cell, str) else cell
