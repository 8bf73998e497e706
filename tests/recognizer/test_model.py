import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from sklearn.model_selection import cross_val_score

import fastetalon as fe
from fastetalon import scenes
from fastetalon.datasets import aircraft, render, views

SHAPES, NAMES = aircraft(160)
HOOK = np.zeros((90, 90), np.uint8)
HOOK[10:80, 20:35] = HOOK[65:80, 20:70] = HOOK[10:22, 20:48] = 255


@pytest.fixture(scope="module")
def model():
    return fe.Recognizer().fit(SHAPES, NAMES)


@pytest.fixture(scope="module")
def seen():
    return views(SHAPES, NAMES, 200, noise=0.03)


def test_an_example_matches_itself_exactly(model):
    match = model.recognize(SHAPES[2])
    assert (match.label, match.distance, match.scale, match.mirrored) == (NAMES[2], 0, 1, False)
    assert match.angle == pytest.approx(0, abs=1e-3)
    assert match.box == Image.fromarray((SHAPES[2] > 15) * np.uint8(255)).getbbox()
    assert match.runner_up in set(NAMES) - {NAMES[2]}
    assert not match.touches_border


@given(st.integers(0, 4), st.floats(-180, 180), st.floats(0.55, 0.75), st.floats(60, 68))
def test_the_pose_is_recovered(model, index, angle, scale, x):
    match = model.recognize(render(SHAPES[index], angle=angle, scale=scale, x=x, y=63, size=128))
    assert match.label == NAMES[index]
    assert -180 < match.angle <= 180
    assert abs((match.angle - angle + 180) % 360 - 180) < 0.3
    assert (match.x, match.y) == pytest.approx((x, 63), abs=0.1)
    assert match.scale == pytest.approx(scale, rel=0.005)


def test_angles_turn_as_pillow_does(model):
    turned = Image.fromarray(SHAPES[0]).rotate(40, Image.BILINEAR)
    assert model.recognize(turned).angle == pytest.approx(40, abs=0.1)


def test_a_reflection_is_another_shape_unless_mirror_is_on():
    flipped = ndimage.rotate(np.fliplr(HOOK), 25, order=1)
    assert fe.Recognizer().fit([HOOK], ["hook"]).recognize(flipped).label is None
    either = fe.Recognizer(mirror=True).fit([HOOK, SHAPES[0]], ["hook", "jet"])
    match = either.recognize(flipped)
    assert (match.label, match.mirrored, round(match.angle)) == ("hook", True, 25)
    assert not either.recognize(render(SHAPES[0], angle=70, scale=0.35)).mirrored


def test_angle_limits_tell_a_shape_from_itself_upside_down():
    limited = fe.Recognizer(angle=(-30, 30)).fit([HOOK, np.rot90(HOOK, 2)], [6, 9])
    tilted = [render(HOOK, angle=angle, size=128) for angle in (20, -160, 90)]
    assert [match.label for match in limited.recognize_each(tilted)] == [6, 9, None]
    assert -30 <= limited.recognize(tilted[2]).angle <= 30 + 1e-6


def test_scale_limits_tell_sizes_apart():
    small, large, between = (render(HOOK, scale=scale, size=128) for scale in (0.5, 1, 0.8))
    limited = fe.Recognizer(scale=(0.9, 1.1)).fit([small, large], ["small", "large"])
    assert limited.predict([large, small, between]).tolist() == ["large", "small", "large"]
    match = limited.recognize(between)
    assert (match.label, match.nearest, match.distance) == (None, "large", np.inf)


def test_answers_depend_on_neither_batch_form_nor_threads(model, seen):
    expected = [model.recognize(image) for image in seen.images]
    assert [match.label for match in expected] == seen.labels.tolist()
    forms = seen.images, list(seen.images), seen.images / 255, np.asfortranarray(seen.images)
    try:
        for threads in (1, 3):
            fe.set_threads(threads)
            for images in forms:
                assert model.recognize_each(images) == expected
    finally:
        fe.set_threads(None)


def test_a_batch_may_mix_paths_pictures_and_photographs(model, tmp_path):
    Image.fromarray(255 - SHAPES[0]).save(tmp_path / "a.png")
    noise = np.random.default_rng(0).normal(0, 6, SHAPES[2].shape)
    photo = np.linspace(120, 220, 160) * (1 - SHAPES[2] / 400) + noise
    images = [
        tmp_path / "a.png",
        Image.fromarray(SHAPES[1]).resize((70, 70)),
        photo,
        SHAPES[3] > 99,
    ]
    assert model.predict(images).tolist() == NAMES[:4].tolist()
    assert model.score(images, NAMES[[0, 1, 2, 2]]) == 0.75


def test_an_empty_batch_gives_empty_answers(model):
    assert model.predict([]).shape == (0,)
    assert model.distances(SHAPES[:0]).shape == (0, 5)


def test_many_files_take_memory_for_a_few(model, tmp_path):
    Image.fromarray(SHAPES[0]).resize((1000, 1000), Image.NEAREST).save(tmp_path / "big.png")
    fe.set_threads(2)
    tracemalloc.start()
    try:
        model.predict([tmp_path / "big.png"] * 80)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        fe.set_threads(None)
    assert peak < 25e6


def test_add_and_remove_equal_a_fresh_fit(model, seen):
    grown = fe.Recognizer().add(SHAPES[:2], NAMES[:2]).add([HOOK], ["a much longer name"])
    assert grown.recognize(HOOK).label == "a much longer name"
    grown.add(SHAPES[2:], NAMES[2:]).remove("a much longer name")
    assert grown.labels_.tolist() == NAMES.tolist()
    assert grown.recognize_each(seen.images) == model.recognize_each(seen.images)
    with pytest.raises(ValueError, match="'hook' is not among"):
        grown.remove("hook")
    with pytest.raises(ValueError, match="only class"):
        fe.Recognizer().fit([HOOK], [1]).remove(1)


def test_a_saved_or_pickled_model_gives_the_same_matches(seen, tmp_path):
    taught = fe.Recognizer(angle=(-90, 120), scale=(0.1, np.inf), mirror=True).fit(SHAPES, range(5))
    taught.save(tmp_path / "m.npz")
    for copy in (fe.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(taught))):
        assert copy.get_params() == taught.get_params()
        assert copy.recognize_each(seen.images) == taught.recognize_each(seen.images)


def test_it_works_in_scikit_learn(seen):
    assert cross_val_score(fe.Recognizer(), seen.images, seen.labels, cv=2).min() > 0.98


def test_find_names_and_places_every_part():
    drawings, names = scenes.parts()
    sorter = fe.Recognizer().fit(drawings, names)
    frame, labels, poses, *_ = scenes.belt(drawings, names)
    matches = sorter.find(frame)
    assert len(matches) == len(labels)
    for label, pose in zip(labels, poses, strict=True):
        match = min(matches, key=lambda m, pose=pose: np.hypot(m.x - pose.x, m.y - pose.y))
        assert match.label == label
        assert (match.x, match.y) == pytest.approx((pose.x, pose.y), abs=0.3)
        assert match.scale == pytest.approx(pose.scale, rel=0.02)
    assert sorter.find(np.zeros((50, 50))) == []


def test_find_takes_a_label_image_and_flags_the_border(model):
    ids = np.hstack([(SHAPES[1] > 127) * 70, (SHAPES[4] > 127) * 3, (SHAPES[0][:, :80] > 127) * 99])
    matches = model.find(labels=ids)
    assert [match.label for match in matches] == [NAMES[4], NAMES[1], None]
    assert [match.touches_border for match in matches] == [False, False, True]
    assert (matches[0].y, matches[0].x) == pytest.approx(ndimage.center_of_mass(ids == 3))
    with pytest.raises(TypeError, match="either a frame"):
        model.find(ids, labels=ids)


@pytest.mark.parametrize("as_batch", [np.array, list])
@pytest.mark.parametrize(("fill", "cause"), [(7, "is blank"), (np.nan, "holds NaN")])
def test_a_bad_image_is_named_by_index(model, seen, as_batch, fill, cause):
    images = seen.images.astype(np.float32)
    images[150] = fill
    with pytest.raises(ValueError, match=rf"images\[150\] {cause}"):
        model.predict(as_batch(images))


def test_a_failed_fit_names_the_file_and_leaves_the_model(tmp_path):
    Image.new("RGB", (40, 40), "red").save(tmp_path / "empty.png")
    taught = fe.Recognizer().fit([HOOK], ["hook"])
    with pytest.raises(ValueError, match=r"empty\.png is blank"):
        taught.fit([HOOK, tmp_path / "empty.png"], ["a", "b"])
    assert taught.predict([HOOK]).tolist() == ["hook"]


def test_misuse_is_explained(model):
    with pytest.raises(fe.NotFittedError):
        fe.Recognizer().recognize(HOOK)
    with pytest.raises(ValueError, match="recognize"):
        model.predict(np.dstack([HOOK] * 3))
    with pytest.raises(ValueError, match="images is empty"):
        fe.Recognizer().fit([], [])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("angle", 20),
        ("angle", (30, -30)),
        ("angle", (0, np.inf)),
        ("angle", ("a", "b")),
        ("scale", (-1, 1)),
        ("scale", (np.nan, 1)),
        ("mirror", "yes"),
        ("foreground", "black"),
        ("tolerance", 0),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises((ValueError, TypeError), match=option):
        fe.Recognizer(**{option: value}).fit([HOOK], ["hook"])
