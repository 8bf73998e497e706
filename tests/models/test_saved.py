"""Every release loads the models that earlier ones saved. tools/save_models.py adds to them."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import fastetalon as fe
from fastetalon._estimator import Estimator

FOLDER = Path(__file__).parent
PATHS = sorted(FOLDER.glob("format-*.npz"))
with np.load(FOLDER / "queries.npz") as archive:
    QUERIES = dict(archive)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_it_gives_the_true_answers(path):
    model = pickle.loads(pickle.dumps(fe.load(path)))
    if not isinstance(model, fe.Recognizer):
        assert model.predict(QUERIES["rows"]).tolist() == QUERIES["row_labels"].tolist()
        return
    matches = model.recognize_each(QUERIES["images"])
    found = {name: np.array([getattr(m, name) for m in matches]) for name in fe.Match._fields[:8]}
    assert found["label"].tolist() == QUERIES["labels"].tolist()
    assert found["x"] == pytest.approx(QUERIES["poses"]["x"], abs=0.3)
    assert found["y"] == pytest.approx(QUERIES["poses"]["y"], abs=0.3)
    if model.features is model.classifier is None:
        assert found["angle"] == pytest.approx(QUERIES["poses"]["angle"], abs=2)
        assert found["scale"] == pytest.approx(QUERIES["poses"]["scale"], rel=0.03)


def test_there_is_a_file_for_every_class():
    models = [fe.load(path) for path in PATHS]
    stages = [getattr(m, "features", None) or fe.EdgeFeatures() for m in models]
    public = [getattr(fe, name) for name in fe.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Estimator)}
    assert set(map(type, models + stages)) == kinds


def test_large_examples_save_and_pickle_small(tmp_path):
    images, labels, *_ = fe.datasets.views(*fe.datasets.aircraft(256), 50, size=256)
    model = fe.Recognizer().fit(images, labels)
    model.save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 2500 * len(images)
    assert len(pickle.dumps(model)) < 2500 * len(images)
