import json
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastetalon as fe
from benchmarks import data, results
from benchmarks.accuracy.__main__ import main as accuracy
from tools import report


def test_a_saved_run_becomes_a_report(tmp_path):
    saved = tmp_path / "run.json"
    options = ["--case", r"^zernike_radial\[1000 ", "--threads", "2", f"--benchmark-json={saved}"]
    command = [sys.executable, "-m", "pytest", "benchmarks", "-p", "no:cacheprovider", *options]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    (run,), _ = results.read([saved])
    (row,) = run.rows.values()
    assert {*row.rivals, *row.missing} >= {"twin", "prysm"}
    assert run.machine["threads"] == 2
    assert platform.node() not in run.machine.values()
    assert run.share_of_peak(row)[0] > 0
    assert "`zernike_radial[1000 radii]`" in report.page([run], [])


def test_accuracy_on_a_data_set_is_saved_with_its_credit(tmp_path):
    images, labels, _ = fe.datasets.views(*fe.datasets.aircraft(128), 15)
    labels[0] = labels[1]  # so the first image's nearest neighbour is of another class
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (tmp_path / "kimia216" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "kimia216" / label / f"{index}.png")
    saved = tmp_path / "accuracy.json"
    assert accuracy(["kimia216", "--data", str(tmp_path), "--json", str(saved)]) == 1

    (protocol,) = json.loads(saved.read_text())["protocols"]
    assert 80 <= protocol["figures"][0]["value"] <= 100 * 14 / 15
    page = report.page(*results.read([saved]))
    assert "**miss**" in page
    assert "Sebastian, Klein and Kimia" in page


def test_a_protocol_without_its_data_says_what_it_needs(capsys):
    with pytest.raises(SystemExit):
        accuracy(["digits"])
    assert "a folder named mnist" in capsys.readouterr().err


def test_the_class_of_a_letter_comes_first_and_that_of_a_digit_last(tmp_path):
    (tmp_path / "letter-recognition.data").write_text("A,1,2\nB,3,4\n")
    for end in ("tra", "tes"):
        (tmp_path / f"pendigits.{end}").write_text(" 1, 2, 8\n 3, 4, 9\n")
    for name, classes in {"letter": ["A", "B"], "pendigits": [8, 9]}.items():
        X, y, *_ = data.table(tmp_path, name)
        np.testing.assert_array_equal(X, [[1, 2], [3, 4]])
        assert y.tolist() == classes
