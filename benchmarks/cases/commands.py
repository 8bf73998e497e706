"""The commands, from their arguments to their output, in a process that has already started."""

import contextlib
import io
from functools import partial

import fastetalon as fe
from benchmarks.cases import Contest, sized
from benchmarks.inputs import as_files, labelled_folder, new_folder
from fastetalon.cli import main


def run(*words):
    """Run a command that must succeed, and return what it prints."""
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as messages,
    ):
        status = main(list(map(str, words)))
    assert status == 0, messages.getvalue()
    return output.getvalue()


def command(*words):
    """Return the contest of one command line."""
    return Contest(partial(run, *words))


def saved(images, labels):
    """Return the path of a model of these examples."""
    path = new_folder() / "model.npz"
    fe.Recognizer().fit(images, labels).save(path)
    return path


def demo(count):
    """Draw and recognise views, and write the picture."""
    return command("demo", "--views", count, "-o", new_folder() / "demo.png")


def train(count, classes):
    """Learn a folder."""
    return command("train", labelled_folder(classes, count, 65), "-o", new_folder() / "model.npz")


def recognize(count, classes):
    """Name every file in a folder."""
    model = saved(*fe.load_folder(labelled_folder(classes, classes, 65)))
    return command("recognize", model, labelled_folder(classes, count, 65), "--json")


def find(count, width, height):
    """Name the twelve parts in each of some frames."""
    parts = fe.scenes.parts()
    frames = as_files([fe.scenes.belt(*parts, size=(width, height)).frame] * count)
    return command("find", saved(*parts), *frames, "--json")


def evaluate(count, classes):
    """Cross-validate a folder."""
    return command("evaluate", labelled_folder(classes, count, 65), "--json")


def features(count, classes):
    """Write the Zernike moments of a folder as CSV."""
    return command("features", labelled_folder(classes, count, 65))


_FOLDERS = {"small": [(20, 5)], "medium": [(200, 5)], "large": [(1000, 20)]}
_VIEWS = {"small": [(30,)], "medium": [(300,)], "large": [(1500,)]}
_FRAMES = {"small": [(1, 640, 480)], "medium": [(10, 640, 480)], "large": [(10, 1920, 1080)]}

CASES = [
    *sized("fastetalon demo", "{} views", demo, _VIEWS),
    *sized("fastetalon find", "{} of {} x {}", find, _FRAMES),
]
for _build in (train, recognize, evaluate, features):
    CASES += sized(f"fastetalon {_build.__name__}", "{} files, {} classes", _build, _FOLDERS)
