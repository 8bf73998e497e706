import shutil
from pathlib import Path

import numpy as np
import pytest

import fastetalon as fe
from fastetalon import scenes
from fastetalon.cli.models import turn_step


def test_train_gives_the_model_that_fit_gives(run, data):
    flags = ["--angle", "-30", "40.5", "--scale", ".5", "2", "--mirror", "--tolerance", "2"]
    result = run("train", data.views, "-o", "m.npz", *flags, "--csv")
    assert [row["examples"] for row in result.rows()] == ["4"] * 5
    expected = fe.Recognizer(angle=(-30, 40.5), scale=(0.5, 2), mirror=True, tolerance=2)
    expected.fit(*fe.load_folder(data.views))
    saved, (queries, _) = fe.load("m.npz"), fe.load_folder(data.shapes)
    assert saved.get_params() == expected.get_params()
    assert saved.recognize_each(queries) == expected.recognize_each(queries)


def test_a_bad_example_is_left_out(run, data):
    shutil.copytree(data.shapes, "shapes")
    Path("shapes/broken.png").write_text("no picture")
    assert "broken.png" in run("train", "shapes", "-o", "m.npz", status=1).err
    assert len(fe.load("m.npz").classes_) == 5


@pytest.mark.parametrize(
    "call", ["train shapes -o", "features shapes -o", "evaluate shapes --picture"]
)
def test_an_input_is_never_the_output(run, data, call):
    shutil.copytree(data.shapes, "shapes")
    Path("link.png").hardlink_to("shapes/B-1.png")
    assert "one of the inputs" in run(*call.split(), "link.png", status=2).err
    assert Path("link.png").read_bytes() == (data.shapes / "B-1.png").read_bytes()


def test_train_reports_twins_and_symmetry(run, aircraft, save):
    parts = dict(zip(*scenes.parts()[::-1], strict=True))
    shapes = {"6": aircraft["B-1"], "9": np.rot90(aircraft["B-1"], 2)}
    for label, image in (shapes | {name: parts[name] for name in ("nut", "washer")}).items():
        save(image, Path("shapes", f"{label}.png"))
    call = "train", "shapes", "-o", "m.npz"
    result = run(*call)
    assert "at 180 degrees: limit the angle" in result.err
    assert "6-fold" in result.out
    records = {r["label"]: (r["symmetry"], r["twins"]) for r in run(*call, "--json").records()}
    assert (records["6"], records["9"]) == ((1, ["9"]), (1, ["6"]))
    assert (records["nut"][0], records["washer"][0]) == (6, 0)
    assert "180 degrees" not in run(*call, "--angle", -45, 45).err


def test_stages_are_chosen_by_name_with_options(run, data):
    stages = (
        "--features",
        "zernike:order=8",
        "--classifier",
        "etalon:metric=manhattan,weighted=False",
    )
    run("train", data.views, "-o", "m.npz", *stages)
    model = fe.load("m.npz")
    assert (type(model.features), model.features.order) == (fe.ZernikeFeatures, 8)
    assert (model.classifier.metric, model.classifier.weighted) == ("manhattan", False)
    assert run("recognize", "m.npz", data.shapes).out.count(" - ") >= 5  # no angle
    assert "tolerance" in run("recognize", "m.npz", data.views, "--tolerance", 2, status=2).err


def test_pixels_get_turned_copies_by_default(run, data):
    run("train", data.shapes, "-o", "m.npz", "--features", "pixels")
    assert fe.load("m.npz").score(*fe.load_folder(data.views)) >= 0.95


def test_the_copies_of_many_examples_are_bounded():
    assert turn_step("zernike", 1000, None) is None
    assert turn_step("pixels", 5, None) == turn_step("pixels", 1000, (-10, 10)) == 5
    assert turn_step("pixels", 1000, None) == 60
    assert turn_step("pixels", 10**6, None) == 360
