"""The command `features`."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from fastetalon import _foreground
from fastetalon._files import replacing
from fastetalon._text import counted
from fastetalon.cli.messages import UsageError, say
from fastetalon.cli.models import blaming_the_call, refuse
from fastetalon.cli.output import write_csv, write_json
from fastetalon.cli.paths import check_output, input_files
from fastetalon.cli.runs import Run
from fastetalon.grid import circular_grid
from fastetalon.images import ImageLike
from fastetalon.moments import pseudo_zernike_moments, zernike_moments
from fastetalon.polynomials import pseudo_zernike_indices, zernike_indices

Measure = Callable[[ImageLike], NDArray[Any]]
Rounds = Iterator[list[tuple[Path, NDArray[Any]]]]

_ORDER, _RINGS, _SECTORS = 12, 8, 12


def features(arguments: Namespace, run: Run) -> None:
    """Write a row of moments or grid cells for each file."""
    with blaming_the_call():
        names, measure = _grid(arguments) if arguments.kind == "grid" else _moments(arguments)
    files, output = input_files(arguments.images, run), arguments.output
    if output:
        check_output(output, files)
        if output.suffix.lower() not in (".csv", ".npz") or arguments.format == "json":
            raise UsageError("-o writes a file named .csv or .npz; redirect stdout for JSON")
    if not arguments.raw:
        measure = partial(_of_shape, measure, arguments.foreground or "auto")
    rounds = run.each(files, measure)

    if arguments.format == "json":
        for results in rounds:
            write_json({"file": p, **dict(zip(names, r.tolist(), strict=True))} for p, r in results)
    elif not output:
        _write_rows(rounds, names, None)
    else:
        with replacing(str(output)) as file:
            if output.suffix.lower() == ".npz":
                count = _write_arrays(rounds, names, file)
            else:
                text = TextIOWrapper(file, "utf-8", newline="")
                count = _write_rows(rounds, names, text)
                text.detach()
            if not count:
                raise ValueError(f"none of the images could be used, so {output} was not written")
        say(f"Wrote {counted(len(names), 'feature')} of {counted(count, 'image')} to {output}")


def _moments(arguments: Namespace) -> tuple[list[str], Measure]:
    refuse(arguments, ("rings", "sectors", "refined"), "needs --kind grid")
    order = _ORDER if arguments.order is None else arguments.order
    is_pseudo = arguments.kind == "pseudo-zernike"
    pairs = (pseudo_zernike_indices if is_pseudo else zernike_indices)(order).tolist()
    moments = pseudo_zernike_moments if is_pseudo else zernike_moments
    names = [f"{arguments.kind.replace('-', '_')}_{n}_{m}" for n, m in pairs]
    if arguments.complex:
        names = [f"{name}_{part}" for name in names for part in ("real", "imag")]
        return names, lambda image: moments(image, order).astype(np.complex128).view(np.float64)
    return names, lambda image: np.abs(moments(image, order))


def _grid(arguments: Namespace) -> tuple[list[str], Measure]:
    refuse(arguments, ("order", "complex"), "is for moments, not --kind grid")
    rings, sectors = arguments.rings or _RINGS, arguments.sectors or _SECTORS
    parts = range(1, 2 * rings, 2) if arguments.refined else [1] * rings

    def measure(image: ImageLike) -> NDArray[Any]:
        cells = circular_grid(image, rings, sectors, subdivisions=parts)
        # A shape that was cut out may have been reduced, so only shares mean anything.
        return cells if arguments.raw else cells / cells.sum()

    measure(np.ones((1, 1), np.uint8))  # refuses too large a grid
    cells = ((ring, cell) for ring in range(rings) for cell in range(sectors * parts[ring]))
    return [f"grid_{ring}_{cell}" for ring, cell in cells], measure


def _of_shape(measure: Measure, polarity: str, image: ImageLike) -> NDArray[Any]:
    return measure(_foreground.silhouette(image, polarity).crop(0))


def _write_rows(rounds: Rounds, names: list[str], file: TextIO | None) -> int:
    write_csv([["file", *names]], file)
    count = 0
    for results in rounds:
        write_csv(([path, *row.tolist()] for path, row in results), file)
        count += len(results)
    return count


def _write_arrays(rounds: Rounds, names: list[str], file: Any) -> int:
    rows = {str(path): row for results in rounds for path, row in results}
    table = np.array(list(rows.values()), np.float64)
    np.savez(file, files=np.array(list(rows), str), columns=np.array(names), features=table)
    return len(rows)
