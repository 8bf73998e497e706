import numpy as np
import pytest
from scipy import ndimage

import fastetalon as fe
from fastetalon import scenes
from fastetalon.datasets import aircraft, render, views

SHAPES, NAMES = aircraft(256)


def accepted(model, images):
    return np.mean([match.label is not None for match in model.recognize_each(images)])


def bar(length, notch=0):
    image = np.zeros((200, 200), np.uint8)
    image[80:120, 20 : 20 + length] = 255
    image[80:105, 40 : 40 + notch] = 0
    return image


@pytest.mark.parametrize("size", [40, 65, 128])
@pytest.mark.parametrize("noise", [0, 0.03, 0.09])
def test_small_and_noisy_views_of_one_example_are_accepted(size, noise):
    seen = views(SHAPES, NAMES, 100, size=size, noise=noise, two_level=True)
    assert accepted(fe.Recognizer().fit(SHAPES, NAMES), seen.images) >= 0.95


@pytest.mark.parametrize("change", [ndimage.grey_dilation, ndimage.grey_erosion])
def test_a_pixel_fatter_or_thinner_is_accepted(change):
    images = change(views(SHAPES, NAMES, 100, size=96).images, (1, 3, 3))
    assert accepted(fe.Recognizer().fit(SHAPES, NAMES), images) >= 0.95


def test_other_shapes_are_refused_until_tolerance_is_raised():
    model = fe.Recognizer().fit(SHAPES, NAMES)
    others = views(*scenes.parts(), 60, size=96).images
    assert accepted(model, others) == 0
    assert set(model.predict(others)) <= set(NAMES)
    assert accepted(model.set_params(tolerance=10), others) == 1


@pytest.mark.parametrize("teeth", [8, 12, 19, 24])
def test_a_gear_with_one_more_tooth_is_refused(teeth):
    model = fe.Recognizer().fit([scenes.gear(teeth)], ["gear"])
    for count, label in ((teeth, "gear"), (teeth + 1, None)):
        view = render(scenes.gear(count), angle=11, scale=0.55, size=160)
        assert model.recognize(view).label == label


def test_a_class_whose_examples_vary_gets_a_wider_sphere():
    query = bar(150, notch=45)
    assert fe.Recognizer().fit([bar(150, 20)], ["bar"]).recognize(query).label is None
    varied = fe.Recognizer().fit([bar(150, 20), bar(150, 70)], ["bar", "bar"])
    assert varied.recognize(query).label == "bar"


def test_two_unrelated_shapes_under_one_name_do_not_widen_it():
    model = fe.Recognizer().fit([scenes.gear(12), SHAPES[0]], ["part", "part"])
    assert model.recognize(scenes.gear(13)).label is None


def test_inspect_finds_twins_with_their_cure():
    shape = bar(150, 30)
    pairs = {
        "b equals a at 180 degrees: limit the angle": np.rot90(shape, 2),
        "b equals a at 0.50 times the size: limit the scale": shape[::2, ::2],
        "b equals a in a mirror: turn mirror off": np.fliplr(shape),
        "b equals a: they can hardly be told apart": 255 - shape,
    }
    for sentence, twin in pairs.items():
        model = fe.Recognizer(mirror=True).fit([twin, shape, SHAPES[0]], ["b", "a", "c"])
        assert model.inspect().warnings() == [sentence]
    limited = fe.Recognizer(angle=(-45, 45)).fit([shape, np.rot90(shape, 2)], [6, 9])
    assert limited.inspect().twins == []


def test_inspect_gives_each_class_its_symmetry():
    y, x = np.mgrid[-60:60, -60:60]
    shapes = [np.hypot(x, y) < 50, SHAPES[3], bar(150), bar(40), scenes.gear(7), scenes.gear(22)]
    orders = [0, 1, 2, 4, 7, 22]
    assert fe.Recognizer().fit(shapes, orders).inspect().symmetry == {n: n for n in orders}
    assert fe.Recognizer(angle=(-30, 30)).fit([bar(150)], ["bar"]).inspect().warnings() == []


def test_dust_is_refused_though_a_pixel_is_much_of_it():
    rng = np.random.default_rng(0)
    specks = [np.pad(ndimage.gaussian_filter(rng.random((7, 7)), 1) > 0.5, 3) for _ in range(60)]
    assert accepted(fe.Recognizer().fit(SHAPES, NAMES), [s for s in specks if s.any()]) < 0.1


def test_a_class_that_varies_widely_does_not_take_in_unrelated_blots():
    rng = np.random.default_rng(0)
    blots = [np.pad(ndimage.gaussian_filter(rng.random((60, 60)), 10) > 0.5, 3) for _ in range(99)]
    blots = [blot for blot in blots if blot.any()]
    model = fe.Recognizer().fit(blots[:12], ["blot"] * 12)
    far = [match for match in model.recognize_each(blots[12:]) if match.distance > 0.72]
    assert far
    assert all(match.label is None for match in far)
