"""Reading pictures and folders, and saving and loading models."""

from functools import partial

import numpy as np
from PIL import Image

import fastetalon as fe
from benchmarks.cases import Contest, Rival, sized
from benchmarks.cases.recognizer import STACK
from benchmarks.inputs import labelled_folder, new_folder, views


def read_image(width, height, suffix):
    """Race the one-liners of Pillow and OpenCV, on a plain grey file that they read rightly."""
    path = new_folder() / f"frame.{suffix}"
    Image.fromarray(fe.scenes.belt(*fe.scenes.parts(), 1, size=(width, height)).frame).save(path)

    def opencv():
        import cv2

        return partial(cv2.imread, str(path), cv2.IMREAD_GRAYSCALE)

    peers = {
        "Pillow": Rival(lambda: lambda: np.asarray(Image.open(path))),
        "OpenCV": Rival(opencv, partial(np.testing.assert_allclose, atol=2)),
    }
    return Contest(partial(fe.read_image, path), peers=peers)


def load_folder(count, classes):
    """Race a sorted glob."""
    folder = labelled_folder(classes, count, 65)

    def glob():
        paths = sorted(folder.glob("*/*.png"))
        return paths, [path.parent.name for path in paths]

    def same(ours, theirs):
        assert set(zip(*ours, strict=True)) == set(zip(*theirs, strict=True))

    return Contest(partial(fe.load_folder, folder), peers={"glob": Rival(lambda: glob, same)})


def save(count, side, classes):
    """Write a default recogniser."""
    model = fe.Recognizer().fit(*views(classes, count, side, seed=0))
    return Contest(partial(model.save, new_folder() / "model.npz"))


def load(count, side, classes):
    """Read one back, which derives its features and radii."""
    saving = save(count, side, classes).ours
    saving()
    return Contest(partial(fe.load, *saving.args))


_PICTURES = {
    "small": [(65, 65, "png")],
    "medium": [(640, 480, "png")],
    "large": [(1920, 1080, "jpg")],
}
_FOLDERS = {"small": [(20, 5)], "medium": [(200, 5)], "large": [(1000, 20)]}
_MODELS = {"small": [(5, 65, 5)], "medium": [(100, 128, 20)], "large": [(1000, 65, 20)]}

CASES = [
    *sized("read_image", "{} x {}, {}", read_image, _PICTURES),
    *sized("load_folder", "{} files, {} classes", load_folder, _FOLDERS),
    *sized("Recognizer.save", STACK, save, _MODELS),
    *sized("load", STACK, load, _MODELS),
]
