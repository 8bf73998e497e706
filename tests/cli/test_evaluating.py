import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastetalon as fe
from fastetalon import systems


@pytest.fixture
def misfiled(data, tmp_path):
    """The views, with one B-1 among the Rafales."""
    folder = Path(shutil.copytree(data.views, tmp_path / "views"))
    (folder / "B-1/00.png").rename(folder / "Rafale/00.png")
    return folder


@pytest.mark.parametrize("source", [["model"], ["shapes"], []], ids=["model", "folder", "crossed"])
def test_the_one_mistake_is_found(run, data, misfiled, source):
    call = "evaluate", *(getattr(data, name) for name in source), misfiled
    (report,) = run(*call, "--json", "--picture", "matrix.png").records()
    if source:
        expected = np.diag([3, 4, 4, 4, 4])
        expected[4, 0] = 1
        assert (report["accuracy"], report["confusion"]) == (0.95, expected.tolist())
    mistake = {"file": str(misfiled / "Rafale/00.png"), "label": "Rafale", "nearest": "B-1"}
    assert mistake in report["mistakes"]
    assert report["errors"] == len(report["mistakes"])
    assert report["reading_seconds"] > 0
    with Image.open("matrix.png") as picture:
        assert picture.width == picture.height


def test_the_report_for_people_and_as_csv(run, data, misfiled):
    out = run("evaluate", data.model, misfiled).out
    assert "Accuracy: 95.0%, with 1 error in 20 images" in out
    assert ["Rafale", "1", ".", ".", ".", "4"] in map(str.split, out.splitlines())
    last = run("evaluate", data.model, misfiled, "--csv").rows()[-1]
    assert list(last.values()) == ["Rafale", "5", "4", "0", "B-1 (1)"]


def test_bad_files_and_untaught_classes_are_reported(run, data, misfiled):
    (misfiled / "F-22").rename(misfiled / "Raptor")
    (misfiled / "B-1/broken.png").write_text("no picture")
    result = run("evaluate", data.model, misfiled, "--json", status=1)
    assert "broken.png" in result.err
    assert "Raptor" in result.err
    assert result.records()[0]["errors"] == 5


def test_numbers_as_labels_match_their_folders(run, aircraft, save):
    fe.Recognizer().fit(list(aircraft.values()), range(5)).save("m.npz")
    for number, image in enumerate(aircraft.values()):
        save(image, Path("tests", str(number), "a.png"))
    assert run("evaluate", "m.npz", "tests", "--json").records()[0]["accuracy"] == 1


def test_compare_ranks_every_system(run, data):
    records = run("evaluate", data.shapes, data.views, "--compare", "--json").records()
    assert {record["system"] for record in records} == set(systems.SYSTEMS)
    accuracies = [record["accuracy"] for record in records]
    assert accuracies == sorted(accuracies, reverse=True)
    run("train", data.shapes, "-o", "m.npz", *records[-1]["train_flags"].split())
    assert fe.load("m.npz").score(*fe.load_folder(data.views)) == accuracies[-1]


def test_compare_leaves_out_what_cannot_honour_an_option(run, data):
    result = run("evaluate", data.views, "--compare", "--scale", 0.5, 2)
    assert result.out.splitlines()[1].split()[:2] == ["default", "100.0%"]
    assert result.err.count("Left out") == len(systems.SYSTEMS) - 1
