import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastetalon as fe
from fastetalon import reference
from fastetalon.grid import refined_subdivisions


@pytest.fixture
def image():
    return np.random.default_rng(0).integers(0, 256, (31, 38)).astype(np.uint8)


@settings(max_examples=80)
@given(
    height=st.integers(1, 30),
    width=st.integers(1, 90),
    sectors=st.integers(1, 40),
    subdivisions=st.lists(st.integers(1, 5), min_size=1, max_size=9),
    center=st.none() | st.tuples(*[st.integers(-8, 120).map(lambda quarters: quarters / 4)] * 2),
    radius=st.none() | st.floats(0.1, 200),
)
def test_any_grid_matches_the_twin(height, width, sectors, subdivisions, center, radius):
    image = np.random.default_rng(height * width).integers(-100, 200, (height, width)).clip(0)
    image[height // 2, width // 2] = 1
    arguments = image, len(subdivisions), sectors
    options = {"subdivisions": subdivisions, "center": center, "radius": radius}
    cells = fe.circular_grid(*arguments, **options)
    np.testing.assert_allclose(cells, reference.circular_grid(*arguments, **options), atol=1e-8)
    assert cells.min() >= 0
    if radius is None:
        assert cells.sum() == pytest.approx(image.sum(), rel=1e-12)


def test_shares_are_areas(image):
    fine = (np.indices((31 * 24, 38 * 24)) + 0.5) / 24 - 0.5
    z = (fine[1] - 18.3) + 1j * (14.8 - fine[0])
    cell = (np.abs(z) / 3.5).astype(int) * 7 + (np.angle(z) / (2 * np.pi) % 1 * 7).astype(int)
    sampled = np.bincount(cell.ravel(), np.kron(image, np.ones((24, 24))).ravel())[:28] / 24**2
    cells = fe.circular_grid(image, 4, 7, center=(18.3, 14.8), radius=14)
    np.testing.assert_allclose(cells, sampled, atol=0.1 * 255)


def test_odd_subdivisions_give_cells_of_one_area():
    disc = {"center": (40.2, 39.6), "radius": 36}
    cells = fe.circular_grid(np.ones((80, 80)), 4, 6, subdivisions=[1, 3, 5, 7], **disc)
    np.testing.assert_allclose(cells, np.full(96, np.pi * 36**2 / 96), rtol=0.003)


def test_cells_run_anticlockwise_from_the_right_and_outwards():
    image = np.zeros((21, 21))
    image[8, 12], image[3, 6], image[10, 18] = 1, 2, 8
    cells = fe.circular_grid(image, 2, 4, center=(10, 10), radius=10)
    assert cells.tolist() == [1, 0, 0, 0, 4, 2, 0, 4]


def test_a_turn_shifts_each_ring_by_its_subdivisions(image):
    plain, turned = (
        np.split(fe.circular_grid(each, 3, 4, subdivisions=[1, 3, 5]), [4, 16])
        for each in (image, np.rot90(image))
    )
    for before, after, parts in zip(plain, turned, [1, 3, 5], strict=True):
        np.testing.assert_allclose(after, np.roll(before, parts))


def test_a_given_disc_may_be_empty():
    assert not fe.circular_grid(np.zeros((5, 5)), 2, 3, center=(2, 2), radius=2).any()
    assert not fe.circular_grid(np.ones((5, 5)), 2, 3, center=(-1e14, 2), radius=2).any()


def test_refined_cells_are_no_narrower_than_a_pixel():
    assert refined_subdivisions(4, 12, 32) == (1, 3, 5, 7)
    assert refined_subdivisions(4, 72, 32) == (1, 1, 1, 2)


def test_bad_grids_are_refused(image):
    for rings, sectors, subdivisions, message in [
        (0, 4, None, "rings must be from 1"),
        (2, -4, None, "sectors must be from 1"),
        (2, 4, [1], "1 numbers for 2 rings"),
        (2, 4, [1, 0], "subdivisions must be from 1"),
        (2000, 2000, None, "the limit is"),
        (2, 1 << 20, [1 << 20] * 2, "the limit is"),
    ]:
        with pytest.raises(ValueError, match=message):
            fe.circular_grid(image, rings, sectors, subdivisions=subdivisions)
    with pytest.raises(TypeError, match="subdivisions must"):
        fe.circular_grid(image, 2, 4, subdivisions=[1, 1.5])
