"""The command `demo`."""

import os
import tempfile
import timeit
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from fastetalon import datasets
from fastetalon._runtime.threads import get_threads
from fastetalon._text import counted, printable
from fastetalon.cli.messages import say
from fastetalon.cli.output import write_table
from fastetalon.cli.paths import check_picture
from fastetalon.cli.runs import Run
from fastetalon.drawing import gallery
from fastetalon.recognizer import Recognizer

_NOISES = (0.0, 0.03, 0.06)  # the shares of inverted pixels, a third of the views each
_SHOWN = 5  # views at each noise level
_NEXT = "Now teach it your own shapes: fastetalon train FOLDER -o shapes.npz"


def demo(arguments: Namespace, run: Run) -> None:
    """Teach five aircraft, recognise views of them, and draw some."""
    if arguments.output:
        check_picture(arguments.output, [])
    examples, names = datasets.aircraft()
    model = Recognizer().fit(examples, names)
    print(f"Taught {', '.join(names)} from one 65 x 65 picture each.")
    print(f"Recognising {counted(arguments.views, 'view')} at random places, sizes and angles:\n")

    outlines, _ = datasets.aircraft(260)
    sets = [
        datasets.views(outlines, names, size, noise=noise, random_state=seed)
        for seed, noise in enumerate(_NOISES)
        if (size := len(range(seed, arguments.views, len(_NOISES))))
    ]
    rows, shown, right = [], {}, 0
    for noise, views in zip(_NOISES, sets, strict=False):
        matches = model.recognize_each(views.images)
        hits = np.array([match.label for match in matches]) == views.labels
        turns = np.array([match.angle for match in matches]) - views.poses.angle
        error = np.median(abs((turns + 180) % 360 - 180))
        rows.append([f"{noise:.0%}", f"{len(hits):,}", f"{hits.mean():.1%}", f"{error:.2f} deg"])
        if noise in (min(_NOISES), max(_NOISES)):
            title = f"with {noise:.0%} of the pixels inverted" if noise else "turned and scaled"
            shown[f"recognised, {title}"] = list(zip(views.images[:_SHOWN], matches, strict=False))
        right += hits.sum()
    write_table(["pixels inverted", "views", "right", "median angle error"], rows, range(4))

    images = np.concatenate([views.images for views in sets])
    rate = len(images) / _seconds(lambda: model.predict(images))
    print(f"\nAccuracy: {right / len(images):.1%}")
    print(f"Speed:    {rate:,.0f} images a second, on {counted(get_threads(), 'thread')}")
    picture = gallery(list(zip(examples, names, strict=True)), shown)
    if path := _save(picture, arguments.output):
        print(f"Picture:  {printable(path)}")
    print(f"\n{_NEXT}")


def _seconds(work: Callable[[], object]) -> float:
    """Return the shortest of a few runs, since the first may have to load a kernel."""
    return min(timeit.repeat(work, number=1, repeat=3))


def _save(picture: Image.Image, chosen: Path | None) -> Path | None:
    """Save to the chosen file, or else to a new one, here if this folder can be written."""
    if chosen:
        picture.save(chosen)
        return chosen
    with suppress(OSError):
        return _save_as_new(picture, Path())
    with suppress(OSError):
        return _save_as_new(picture, Path(tempfile.mkdtemp(prefix="fastetalon-")))
    say("No folder here can be written, so there is no picture; name one with -o.")
    return None


def _save_as_new(picture: Image.Image, folder: Path) -> Path:
    names = (folder / f"fastetalon-demo{f'-{n}' if n > 1 else ''}.png" for n in count(1))
    path = next(name for name in names if not os.path.lexists(name))
    picture.save(path)
    return path
