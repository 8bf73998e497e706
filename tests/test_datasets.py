import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fastetalon import datasets

SHAPES, NAMES = datasets.aircraft()
ELL = np.zeros((65, 65), np.uint8)
ELL[10:55, 14:24] = ELL[45:55, 14:50] = 255


def moments(image):
    """The mass, the centroid x + iy, and the moment that turns with the shape."""
    y, x = np.indices(image.shape)
    centroid = np.average(x + 1j * y, weights=image)
    z = np.conj(x + 1j * y - centroid)
    return image.sum(), centroid, np.average(z**2, weights=image)


@pytest.mark.parametrize("size", [32, 65, 200])
def test_aircraft_are_centred_symmetric_and_free_to_turn(size):
    images, labels = datasets.aircraft(size)
    assert labels.tolist() == ["B-1", "F-117", "F-22", "MiG-29", "Rafale"]
    assert (images.shape, images.dtype) == ((5, size, size), np.uint8)
    np.testing.assert_array_equal(images, images[..., ::-1])
    middle = (size - 1) / 2
    for image in images:
        assert moments(image)[1] == pytest.approx(middle + 1j * middle, abs=0.1)
        assert np.hypot(*(np.array(np.nonzero(image)) - middle)).max() < middle


def test_quarter_turns_and_flips_are_exact_and_agree_with_pillow():
    shape = SHAPES[4]
    np.testing.assert_array_equal(datasets.render(shape), shape)
    turned = np.asarray(Image.fromarray(shape).rotate(90))
    np.testing.assert_array_equal(datasets.render(shape, angle=90), turned)
    expected = datasets.render(np.rot90(np.fliplr(ELL)))
    np.testing.assert_array_equal(datasets.render(ELL, mirrored=True, angle=90), expected)


@given(st.floats(-180, 180), st.floats(0.5, 1.3), st.floats(45, 55), st.sampled_from([1, 3, 13]))
def test_a_rendering_has_the_pose_asked_for(angle, scale, x, zoom):
    source = np.kron(ELL, np.ones((zoom, zoom), np.uint8))
    image = datasets.render(source, angle=angle, scale=scale / zoom, x=x, y=48.3, size=101)
    (mass, centroid, axis), (source_mass, _, source_axis) = moments(image), moments(ELL)
    assert centroid == pytest.approx(x + 48.3j, abs=0.2)
    assert np.sqrt(mass / source_mass) == pytest.approx(scale, rel=0.02)
    assert abs(np.angle(axis / source_axis * np.exp(-2j * np.radians(angle)), deg=True)) < 2


def test_polarity_levels_and_colour_do_not_matter():
    clear = np.dstack([0 * ELL] * 3 + [ELL])
    for shape in (~ELL, ELL > 0, ELL / 1000 + 7, np.dstack([ELL / 255] * 3), clear, clear / 255):
        np.testing.assert_array_equal(datasets.render(shape), datasets.render(ELL))


def test_views_are_whole_and_show_their_labels_and_poses():
    shapes = [ELL, datasets.aircraft(300)[0][0]]
    images, labels, poses = datasets.views(shapes, [0, 1], 41, size=48)
    assert labels.tolist() == [0, 1] * 20 + [0]
    assert images[:, 1:-1, 1:-1].sum() == images.sum()
    assert np.ptp(poses.angle) > 300
    for image, label, (x, y, angle, scale) in zip(images, labels, poses.tolist(), strict=True):
        again = datasets.render(shapes[label], x=x, y=y, angle=angle, scale=scale, size=48)
        np.testing.assert_array_equal(image, again)


def test_ranges_are_kept_and_angles_wrapped():
    poses = datasets.views(SHAPES, NAMES, 50, angle=(170, 190), scale=0.5, shift=(1, 2)).poses
    assert ((abs(poses.angle) >= 170) & (abs(poses.angle) <= 180)).all()
    assert (poses.scale == 0.5).all()
    assert (abs(np.r_[poses.x, poses.y] - 33.5) <= 0.5).all()


@pytest.mark.parametrize("two_level", [False, True])
@pytest.mark.parametrize(("decibels", "flipped"), [(50, 13), (20, 384), (5, 1521)])
def test_noise_inverts_an_exact_number_of_pixels(two_level, decibels, flipped):
    clean = datasets.views(SHAPES, NAMES, 10, two_level=two_level).images
    share = datasets.noise_share(decibels)
    noisy = datasets.views(SHAPES, NAMES, 10, two_level=two_level, noise=share).images
    assert (len(np.unique(clean)) == 2) == two_level
    assert ((noisy == 255 - clean).sum(axis=(1, 2)) == flipped).all()
    assert (noisy != clean).sum() == 10 * flipped


def test_views_are_repeatable():
    first, again, other = (
        datasets.views(SHAPES, NAMES, 5, noise=0.1, **seed).images
        for seed in ({}, {}, {"random_state": 1})
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    "option", [{"noise": 20}, {"size": 10**6}, {"scale": 0}, {"angle": (5, 1)}, {"shift": np.nan}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        datasets.views(SHAPES, NAMES, 5, **option)


@pytest.mark.parametrize(("shape", "cause"), [(ELL * 0, "blank"), (ELL * np.nan, "NaN")])
def test_a_bad_shape_is_named(shape, cause):
    with pytest.raises(ValueError, match=rf"shapes\[1\].*{cause}"):
        datasets.views([ELL, shape], ["a", "b"], 2)
