import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastetalon as fe
from fastetalon import reference


def letter():
    image = np.zeros((65, 65), np.uint8)
    image[10:55, 14:24] = image[45:55, 14:50] = 1
    return image


@settings(max_examples=60)
@given(
    height=st.integers(1, 40),
    width=st.integers(1, 70) | st.just(2100),
    size=st.integers(3, 70),
    center=st.none() | st.tuples(st.floats(-5, 40), st.floats(-5, 40)),
    radius=st.none() | st.floats(0.5, 2000),
)
def test_any_image_matches_the_twin(height, width, size, center, radius):
    image = np.random.default_rng(height * width).integers(-100, 200, (height, width)).clip(0)
    image[height // 2, width // 2] = 1
    found = fe.normalize(image, size, center=center, radius=radius)
    expected = reference.normalize(image, size, center=center, radius=radius)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("image", [letter(), np.ones((1, 1)), np.ones((2, 300)), np.eye(50)])
def test_every_shape_is_centred_whole_and_of_one_mass(image):
    found = fe.normalize(image)
    assert found.sum() == pytest.approx(65**2 / 16)
    centroid = (np.indices(found.shape) * found).sum(axis=(1, 2)) / found.sum()
    np.testing.assert_allclose(centroid, 32, atol=0.05)
    assert found[1:-1, 1:-1].sum() == pytest.approx(found.sum())


def test_position_size_and_level_are_removed():
    expected = fe.normalize(letter())
    assert expected.max() == pytest.approx(1)
    for same in (letter()[10:, 14:], letter() * 255, np.kron(letter(), np.ones((3, 3)))):
        np.testing.assert_allclose(fe.normalize(same), expected, atol=1e-12)


def test_blank_bands_and_panels_add_nothing():
    image = np.zeros((900, 1500))
    image[0, 0] = image[-1, -1] = image[-1, 0] = 1
    for narrow in (image, image[:, :3]):
        np.testing.assert_allclose(fe.normalize(narrow), reference.normalize(narrow), atol=1e-9)


def test_a_given_disc_becomes_the_inscribed_one():
    found = fe.normalize(letter() * 9, 65, center=(32, 32), radius=32.5)
    np.testing.assert_allclose(found, letter(), atol=1e-15)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="size must be from 3"):
        fe.normalize(letter(), 2)
    with pytest.raises(ValueError, match="is blank"):
        fe.normalize(letter() * 0, center=(3, 3), radius=3)
    with pytest.raises(ValueError, match="no positive weight"):
        fe.normalize(letter() * -1.0, center=(3, 3))
