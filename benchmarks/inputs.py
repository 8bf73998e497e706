"""Seeded pictures for the cases, in memory and as files."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import fastetalon as fe


@cache
def shapes(classes):
    """Return the five aircraft, then as many random mirror-symmetric outlines as needed."""
    drawings, rng = list(fe.datasets.aircraft(256)[0]), np.random.default_rng(0)
    while len(drawings) < classes:
        half = rng.uniform(25, 120, 7) * np.exp(1j * np.sort(rng.uniform(0, np.pi, 7)))
        page = Image.new("L", (256, 256))
        outline = np.concatenate([half, half[::-1].conj()]) + (128 + 128j)
        ImageDraw.Draw(page).polygon(outline.view(float).tolist(), 255)
        drawings.append(np.asarray(page))
    return drawings[:classes]


@cache
def views(classes, count, side, seed=1, noise=0.0):
    """Return two-level views of `classes` shapes in turn, and their labels."""
    options = {"size": side, "noise": noise, "two_level": True, "random_state": seed}
    return fe.datasets.views(shapes(classes), range(classes), count, **options)[:2]


def taught(classes, side):
    """Return a default recogniser that has seen one view of each class."""
    return fe.Recognizer().fit(*views(classes, classes, side, seed=0))


def new_folder():
    """Return an empty folder that lasts as long as the process."""
    folder = Path(tempfile.mkdtemp(prefix="fastetalon-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def as_files(images):
    """Return the paths of PNG copies, which share one folder."""
    folder = new_folder()
    paths = [folder / f"{index}.png" for index in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    return paths


@cache
def labelled_folder(classes, count, side):
    """Return a folder of views, with a subfolder a class."""
    folder = new_folder()
    for index, (image, label) in enumerate(zip(*views(classes, count, side), strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{index}.png")
    return folder
