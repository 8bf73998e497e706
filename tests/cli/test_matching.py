import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastetalon as fe
from fastetalon import scenes

AWKWARD = ["=1+1", "[bold]", "a,b", "../x", 'say "a"', "três 漢", "\x1b[2J\n", "\udcff", "-1", "'@"]
SHOWN = ["=1+1", "[bold]", "a,b", "../x", 'say "a"', "três 漢", r"\x1b[2J\n", r"\xff", "-1", "'@"]


def test_recognize_gives_the_true_poses_in_input_order(run, data):
    files = fe.load_folder(data.views)[0][::-1]
    records = run("recognize", data.model, *files, "--json").records()
    assert [record["file"] for record in records] == list(map(str, files))
    for path, record in zip(files, records, strict=True):
        pose = data.poses[int(path.stem)]
        assert list(record) == ["file", *fe.Match._fields]
        assert record["label"] == path.parent.name
        assert abs((record["angle"] - pose.angle + 180) % 360 - 180) < 1
        assert (record["x"], record["y"]) == pytest.approx((pose.x, pose.y), abs=0.3)


def test_flags_go_anywhere_and_two_dashes_end_them(run, data, aircraft, save):
    save(aircraft["B-1"], Path("-a.png"))
    assert len(run("recognize", data.model, data.shapes, "--json", ".").records()) == 6
    assert len(run("recognize", "--json", data.model, "--", "-a.png").records()) == 1


def test_the_formats_agree(run, data):
    call = "recognize", data.model, data.views
    records, rows = run(*call, "--json").records(), run(*call, "--csv").rows()
    heading, *lines = run(*call).out.splitlines()
    for record, row, line in zip(records, rows, lines, strict=True):
        assert [int(row[edge]) for edge in ("left", "top", "right", "bottom")] == record.pop("box")
        assert {name: str(value) for name, value in record.items()}.items() <= row.items()
        assert line.startswith(record["file"])
        assert line[heading.index(" label ") :].split()[0] == record["label"]


@pytest.mark.parametrize("draw", [[], ["--draw", "out"]])
def test_bad_files_are_named_and_the_rest_processed(run, data, save, draw):
    good = data.shapes / "F-22.png"
    Path("cut.png").write_bytes(good.read_bytes()[:150])
    Path("text.png").write_text("no picture")
    Path("empty").mkdir()
    save(np.zeros((9, 9), np.uint8), Path("blank.png"))
    bad = ["empty", "cut.png", "text.png", "blank.png", "missing.png"]
    result = run("recognize", data.model, *bad, good, "--json", *draw, status=1)
    assert [record["label"] for record in result.records()] == ["F-22"]
    complaints = [line for line in result.err.splitlines() if line.startswith("fastetalon:")]
    assert all(name in line for name, line in zip(bad, complaints, strict=True))


def test_a_huge_picture_gives_an_error_and_no_warning(run, data):
    Path("huge.pbm").write_bytes(b"P4 10000 10000 \0")
    (line,) = run("recognize", data.model, "huge.pbm", status=1).err.splitlines()
    assert "huge.pbm has 10000 x 10000 pixels" in line


def test_a_file_that_is_no_recognizer_is_named(run, data):
    fe.KNearestNeighbors().fit([[0.0], [1.0]], ["a", "b"]).save("vectors.npz")
    for model in ("vectors.npz", "missing.npz", data.shapes / "B-1.png"):
        assert str(model) in run("recognize", model, data.views, status=1).err


def test_an_unknown_shape_is_told_from_a_class(run, data, save):
    call = "recognize", data.model, save(scenes.gear(9), Path("gear.png"))
    (record,) = run(*call, "--json").records()
    assert record["label"] is None
    assert run(*call, "--csv").rows()[0]["label"] == ""
    assert f"unknown (nearest: {record['nearest']})" in run(*call).out
    assert run(*call, "--json", "--tolerance", 100).records()[0]["label"] == record["nearest"]


def test_an_infinite_distance_is_null(run, data):
    run("train", data.shapes, "-o", "m.npz", "--scale", 5, 6)
    assert run("recognize", "m.npz", data.views, "--json").records()[0]["distance"] is None


@pytest.mark.parametrize(("label", "shown"), list(zip(AWKWARD, SHOWN, strict=True)), ids=ascii)
def test_labels_stay_text(run, aircraft, save, label, shown):
    fe.Recognizer().fit([aircraft["B-1"]], [label]).save("m.npz")
    call = "recognize", "m.npz", save(aircraft["B-1"], Path("a.png"))
    assert f"  {shown}  " in run(*call, "--draw", "out").out
    assert sorted(map(str, Path().rglob("*.png"))) == ["a.png", str(Path("out/a.annotated.png"))]
    assert run(*call, "--csv").rows()[0]["label"] == "'" * (label in ("=1+1", "'@")) + shown
    assert run(*call, "--json").records()[0]["label"] == (shown if label == "\udcff" else label)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_stay_text(run, data, aircraft, save):
    good = save(aircraft["B-1"], Path(os.fsdecode(b"=\xff\x1b[2J.png")))
    result = run("recognize", data.model, good, "\x1b[2J", "--csv", "--draw", ".", status=1)
    assert result.rows()[0]["file"] == r"'=\xff\x1b[2J.png"
    assert r"\x1b[2J: No such file" in result.err
    assert len(os.listdir()) == 2


def test_drawings_overwrite_neither_inputs_nor_each_other(run, data, aircraft, save):
    names = ["in/a/x.png", "in/a/x.bmp", "in/b/x.png", "in/a/x.annotated.png"]
    inputs = {save(aircraft["B-1"], Path(name)): Path(name).read_bytes() for name in names}
    run("recognize", data.model, *inputs, "--draw", "in")
    assert len(list(Path("in").rglob("*.*"))) == 8
    assert {path: path.read_bytes() for path in inputs} == inputs


def test_drawing_again_does_not_read_the_drawings(run, data, aircraft, save):
    save(aircraft["B-1"], Path("a.png"))
    for _ in range(2):
        assert len(run("find", data.model, ".", "--draw", "out", "--json").records()) == 1
    assert os.listdir("out") == ["a.annotated.png"]


def test_find_reports_each_object_and_empty_frames(run, data, aircraft, save):
    frame = np.zeros((200, 400), np.uint8)
    save(frame, Path("empty.png"))
    frame[20:85, 30:95], frame[100:165, 250:315] = aircraft["F-117"], np.rot90(aircraft["B-1"])
    call = "find", data.model, save(frame, Path("frame.png")), "empty.png", "--json"
    result = run(*call, "--draw", "out")
    found = [(r["label"], *(round(r[k]) for k in ("x", "y", "angle"))) for r in result.records()]
    assert found == [("F-117", 62, 52, 0), ("B-1", 282, 132, 90)]
    assert "empty.png: no objects" in result.err
    with Image.open("out/frame.annotated.png") as picture:
        assert picture.size == (400, 200)
    assert [r["label"] for r in run(*call, "--min-area", 600).records()] == ["F-117"]
    assert len(run(*call, "--gap", 250).records()) == 1
