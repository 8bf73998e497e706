import csv
import io
import json
from types import SimpleNamespace

import pytest
from PIL import Image

import fastetalon as fe
from fastetalon.cli import main


def no_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Result(SimpleNamespace):
    def records(self):
        return [json.loads(line, parse_constant=no_constant) for line in self.out.splitlines()]

    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            actual = main(list(map(str, arguments)))
        except SystemExit as stop:
            actual = stop.code
        out, err = capsys.readouterr()
        assert actual == status, err
        return Result(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def save():
    def save(pixels, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
        return path

    return save


@pytest.fixture(scope="session")
def aircraft():
    images, labels = fe.datasets.aircraft()
    return dict(zip(labels.tolist(), images, strict=True))


@pytest.fixture(scope="session")
def data(tmp_path_factory, aircraft, save):
    """A folder of one example a class, its model, and a labelled folder of 20 views."""
    root = tmp_path_factory.mktemp("data")
    for label, image in aircraft.items():
        save(image, root / "shapes" / f"{label}.png")
    model = fe.Recognizer().fit(*fe.load_folder(root / "shapes"))
    model.save(root / "model.npz")
    views = fe.datasets.views(list(aircraft.values()), list(aircraft), 20)
    for index, (image, label) in enumerate(zip(views.images, views.labels, strict=True)):
        save(image, root / "views" / label / f"{index:02}.png")
    return SimpleNamespace(
        shapes=root / "shapes", model=root / "model.npz", views=root / "views", poses=views.poses
    )
