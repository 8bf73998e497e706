"""The lab without a display."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import fastetalon as fe
from fastetalon.lab import Lab, main
from fastetalon.lab.pictures import read_picture
from fastetalon.lab.projection import project


def trained(lab):
    while not lab.is_trained:
        lab.build_level()
    return lab


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
def test_distances_are_scipys_and_circles_hold_their_objects(lab, metric):
    lab.set_conditions(metric=metric)
    etalons = trained(lab).levels[0].etalons
    expected = cdist(lab.vectors, etalons, metric.replace("manhattan", "cityblock"))
    assert lab.placement(0).distances == pytest.approx(expected)
    sketch = project(lab, 0)
    for dot in sketch.objects:
        circle = sketch.spheres[int(dot.label) - 1]
        assert np.hypot(dot.x - circle.x, dot.y - circle.y) <= circle.radius


def test_depth_colour_and_size_do_not_change_the_matrix(tmp_path):
    grey = np.random.default_rng(0).integers(0, 256, (6, 4), np.uint8)
    deep, large = grey.astype(np.uint16) * 257, grey.repeat(3, 0).repeat(3, 1)
    for index, pixels in enumerate([grey, deep, grey / np.float32(255), np.dstack([large] * 3)]):
        Image.fromarray(pixels).save(tmp_path / f"{index}.tif")
    lab = Lab()
    assert lab.add_folder(tmp_path) == []
    assert lab.vectors == pytest.approx(np.tile(grey.ravel(), (4, 1)), abs=1e-3)
    assert trained(lab).built == 1


def test_an_opened_model_recognises_as_the_saved_one(tmp_path, lab):
    random = np.random.default_rng(1)
    for name, shape in zip("abc", [(300, 90), (300, 90), (7, 11)], strict=True):
        Image.fromarray(random.integers(0, 65536, shape, np.uint16)).save(tmp_path / f"{name}.png")
    saved = Lab()
    saved.add_folder(tmp_path)
    trained(saved).save_model(tmp_path / "model.npz")
    lab.open_model(tmp_path / "model.npz")
    for name in "abc":
        picture = read_picture(tmp_path / f"{name}.png")
        before, after = (each.recognition(picture).explanation for each in (saved, lab))
        assert before[:2] == after[:2] == (name, "one sphere")
        assert (before.steps[0].distances == after.steps[0].distances).all()
    assert (lab.shape, len(lab.samples)) == ((65, 20), 16)


def test_a_model_from_elsewhere_is_refused(tmp_path, lab):
    fe.SplittingEtalons().fit(np.eye(4), list("abcd")).save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="the lab did not save"):
        trained(lab).open_model(tmp_path / "model.npz")
    assert lab.built == 2


def test_only_the_fallback_keeps_the_spheres(lab):
    trained(lab).set_conditions(fallback="previous")
    assert lab.recognition(lab.test_pictures[1]).explanation[:2] == ("2", "level before")
    radii = lab.levels[0].radii
    lab.set_conditions(epsilon=5.0)
    assert lab.built == 0
    assert trained(lab).levels[0].radii == pytest.approx(radii + 5)


def test_without_tk_the_state_works_and_main_says_so():
    script = (
        "import sys; sys.modules['tkinter'] = None; import fastetalon.lab as lab;"
        "print(len(lab.example_lab().vectors)); lab.main()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "16\n"
    assert "OSError: the lab needs Tk" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_main_says_so(monkeypatch):
    pytest.importorskip("tkinter")
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(OSError, match="needs a display"):
        main()
