import pickle

import numpy as np
import pytest

import fastetalon as fe
from fastetalon import scenes
from fastetalon._state import State
from fastetalon.datasets import aircraft, render, views
from fastetalon.recognizer import condensing

SHAPES, NAMES = aircraft(128)
TRAIN = views(SHAPES, NAMES, 300, size=48, noise=0.12)
TEST = views(SHAPES, NAMES, 300, size=48, noise=0.12, random_state=1)


@pytest.fixture(scope="module")
def model():
    return fe.Recognizer(etalons=3).fit(TRAIN.images, TRAIN.labels)


def test_a_few_etalons_are_as_accurate_as_all_the_examples(model):
    whole = fe.Recognizer().fit(TRAIN.images, TRAIN.labels)
    assert np.bincount(model._known.judge.gallery.codes).tolist() == [3] * 5
    assert model.score(TEST.images, TEST.labels) >= whole.score(TEST.images, TEST.labels)
    np.testing.assert_array_equal(model.distances(SHAPES), whole.distances(SHAPES))


def test_taught_shapes_are_accepted_and_others_refused(model):
    assert np.mean([match.label is not None for match in model.recognize_each(TEST.images)]) > 0.95
    assert {match.label for match in model.recognize_each(scenes.parts()[0])} == {None}


def test_turned_and_mirrored_examples_average_to_the_first_in_its_pose():
    hook = np.zeros((90, 90), np.uint8)
    hook[10:80, 20:35] = hook[65:80, 20:70] = 255
    poses = [(0, False), (70, True), (-130, False), (200, True)]
    examples = [render(hook, angle=angle, mirrored=flip, size=128) for angle, flip in poses]
    condensed = fe.Recognizer(etalons=1, mirror=True).fit(examples, ["hook"] * 4)
    match = condensed.recognize(render(hook, angle=33, size=128))
    assert match.distance < 0.05
    assert (round(match.angle), match.mirrored) == (33, False)


def test_a_class_with_fewer_examples_than_etalons_keeps_them():
    matches = fe.Recognizer(etalons=8).fit(SHAPES, NAMES).recognize_each(SHAPES)
    assert [match.label for match in matches] == NAMES.tolist()
    assert max(match.distance for match in matches) < 0.01


def test_loading_does_not_train_again(model, tmp_path, monkeypatch):
    model.save(tmp_path / "m.npz")
    monkeypatch.delattr(condensing, "condense")
    for copy in (fe.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model))):
        assert copy.recognize_each(TEST.images) == model.recognize_each(TEST.images)


def test_etalons_made_from_other_features_are_derived_again(model):
    outdated = {"etalon_witness": np.ones(9, np.float32), "etalon_harmonics": np.ones(3)}
    copy = fe.Recognizer(etalons=3)
    copy._restore(State(model._state() | outdated))
    assert copy.recognize_each(TEST.images) == model.recognize_each(TEST.images)


@pytest.mark.parametrize("options", [{"etalons": 0}, {"etalons": 2, "classifier": fe.MLP()}])
def test_a_bad_use_is_named(options):
    with pytest.raises(ValueError, match="etalons"):
        fe.Recognizer(**options).fit(SHAPES, NAMES)
