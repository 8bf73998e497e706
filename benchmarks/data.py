"""Readers of the public data sets, in the layout that docs/benchmarks.md gives."""

import gzip
from pathlib import Path

import numpy as np

CREDITS = {
    "aircraft": "181 top views from RexKramer1's AircraftShapesSVG, filled and rasterised",
    "fasteners": "40 phone photographs by Valentin Andres Lopez Caruso",
    "kimia216": "Kimia-216, by Sebastian, Klein and Kimia, as PNG files by Burger and Burge",
    "mnist": "MNIST, by LeCun, Cortes and Burges",
    "mpeg7": "MPEG-7 CE-Shape-1 Part B, by Latecki, Lakämper and Eckhardt with the MPEG-7 group",
    "tables": "the UCI sets letter (Slate), optdigits (Alpaydin and Kaynak) and pendigits "
    "(Alpaydin and Alimoglu)",
}
_LETTERS_TAUGHT = 16_000


def table(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return a UCI table's training rows, their classes, its test rows and theirs."""
    if name == "letter":
        cells = np.loadtxt(folder / "letter-recognition.data", str, delimiter=",")
        parts = np.split(np.roll(cells, -1, axis=1), [_LETTERS_TAUGHT])  # the class comes first
    else:
        parts = [np.loadtxt(folder / f"{name}.{end}", int, delimiter=",") for end in ("tra", "tes")]
    training, test = ((part[:, :-1].astype(float), part[:, -1]) for part in parts)
    return *training, *test


def mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the images and labels of the part "train" or "t10k"."""

    def idx(kind: str, dimensions: int) -> np.ndarray:
        with gzip.open(folder / f"{part}-{kind}-idx{dimensions}-ubyte.gz") as file:
            _magic, *shape = np.frombuffer(file.read(4 + 4 * dimensions), ">u4")
            return np.frombuffer(file.read(), np.uint8).reshape(shape)

    return idx("images", 3), idx("labels", 1)
