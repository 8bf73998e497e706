import numpy as np
import pytest
from scipy import ndimage

import fastetalon as fe
from fastetalon import scenes

SHAPES, NAMES = scenes.parts()


def test_each_part_is_one_piece_with_its_holes():
    holes = {"clip": 0, "flange": 3, "gear": 1, "key": 1, "nut": 1, "washer": 1}
    assert [ndimage.label(shape > 127)[1] for shape in SHAPES] == [1] * 6
    assert [ndimage.label(shape < 128)[1] - 1 for shape in SHAPES] == [holes[n] for n in NAMES]


@pytest.mark.parametrize("teeth", [6, 12, 13])
def test_a_gear_has_its_teeth(teeth):
    y, x = np.indices((256, 256)) - 127.5
    assert ndimage.label((scenes.gear(teeth) > 127) & (np.hypot(x, y) > 110))[1] == teeth


def test_the_poses_are_those_of_the_objects():
    scene = scenes.belt(SHAPES, NAMES, 9, size=(500, 400))
    pieces, count = ndimage.label(scene.coverage, np.ones((3, 3)))
    assert scene.frame.shape == (400, 500)
    assert count == len(scene.labels) == 9
    for label, pose in zip(scene.labels, scene.poses, strict=True):
        own = scene.coverage * (pieces == _nearest_piece(pieces, pose))
        np.testing.assert_allclose(ndimage.center_of_mass(own), (pose.y, pose.x), atol=0.1)
        assert own.sum() == pytest.approx(SHAPES[label == NAMES].sum() * pose.scale**2, rel=0.01)


def _nearest_piece(pieces, pose):
    y, x = np.nonzero(pieces)
    return pieces[y, x][np.hypot(x - pose.x, y - pose.y).argmin()]


def test_a_seed_repeats_its_frame():
    first, again, other = (
        scenes.belt(SHAPES, NAMES, 2, size=(90, 60), random_state=seed).frame for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("options", [{"n": -1}, {"n": 10**6}, {"falloff": 2}, {"size": (0, 0)}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"negative|do not fit"):
        scenes.belt(SHAPES, NAMES, **options)


def test_a_frame_does_not_depend_on_the_threads():
    frames = []
    try:
        for threads in (1, 3):
            fe.set_threads(threads)
            frames.append(scenes.belt(*scenes.parts(), 30, size=(641, 483)).frame)
    finally:
        fe.set_threads(None)
    np.testing.assert_array_equal(*frames)
