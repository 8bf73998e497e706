from math import factorial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastetalon as fe
from fastetalon import reference

FAMILIES = [
    (fe.zernike_moments, reference.zernike_moments, fe.zernike_indices),
    (fe.pseudo_zernike_moments, reference.pseudo_zernike_moments, fe.pseudo_zernike_indices),
]
both_families = pytest.mark.parametrize(("moments", "twin", "indices"), FAMILIES)


def letter():
    image = np.zeros((65, 65), np.uint8)
    image[10:55, 14:24] = image[45:55, 14:50] = 1
    return image


def assert_close(ours, theirs, atol=1e-9):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=atol)


def exact_zernike(image, n, m, center, radius):
    """A_nm in integers, for a whole centre and radius."""
    half, real, imaginary, mass = (n - m) // 2, 0, 0, 0
    coefficients = [
        (-1) ** s
        * factorial(n - s)
        // (factorial(s) * factorial(half - s) * factorial(half + m - s))
        * radius ** (2 * s)
        for s in range(half + 1)
    ]
    for y, x in np.argwhere(image).tolist():
        dx, dy, weight = x - center[0], y - center[1], int(image[y, x])
        if dx * dx + dy * dy <= radius * radius:
            a = b = 0
            for coefficient in coefficients:
                a = a * (dx * dx + dy * dy) + coefficient
            for _ in range(m):
                a, b = a * dx - b * dy, a * dy + b * dx
            real, imaginary, mass = real + weight * a, imaginary + weight * b, mass + weight
    return (n + 1) / np.pi * complex(real / (mass * radius**n), imaginary / (mass * radius**n))


@pytest.mark.parametrize("radius", [13, 35, 2000])
def test_high_orders_match_exact_integers(radius):
    pairs = fe.zernike_indices(100).tolist()
    found = fe.zernike_moments(letter(), 100, center=(25, 38), radius=radius)
    for n, m in [(20, 0), (50, 2), (60, 30), (99, 1), (100, 0), (100, 48), (100, 100)]:
        assert_close(found[pairs.index([n, m])], exact_zernike(letter(), n, m, (25, 38), radius))


SHAPES = {
    "letter": (letter(), {}),
    "row": (np.ones((1, 301)), {}),
    "column": (np.ones((301, 1)), {}),
    "diagonal": (np.eye(130), {}),
    "dot": (np.ones((1, 1)), {}),
    "cut": (letter(), {"center": (20.3, 44.1), "radius": 9.7}),
    "dwarfed": (letter(), {"radius": 1e5}),
    "at the rim": (letter(), {"center": (-950.2, 30.7), "radius": 1000}),
    "on the rim": (np.ones((11, 11)), {"center": (5, 5), "radius": 5}),
}


@both_families
@pytest.mark.parametrize("order", [0, 1, 9, 10, 100])
@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_shapes_and_discs(moments, twin, indices, order, shape):
    image, disc = SHAPES[shape]
    assert_close(moments(image, order, **disc), twin(image, order, **disc), 3e-9)


@both_families
@settings(max_examples=60)
@given(
    height=st.integers(1, 40),
    width=st.integers(1, 210),
    order=st.integers(0, 14),
    density=st.sampled_from([0.02, 0.5, 1]),
    dtype=st.sampled_from([np.uint8, np.float64]),
    center=st.none() | st.tuples(*[st.integers(-8, 160).map(lambda quarters: quarters / 4)] * 2),
    radius=st.none() | st.floats(1, 200),
)
def test_any_image_matches_the_twin(
    moments, twin, indices, height, width, order, density, dtype, center, radius
):
    rng = np.random.default_rng(height * width)
    stack = rng.integers(1, 256, (2, height, width)) * (rng.random((2, height, width)) < density)
    stack[:, height // 2, width // 3] = 7
    options = {"center": center, "radius": radius, "normalize": False}
    expected = twin(stack, order, **options)
    found = moments(list(stack.astype(dtype)), order, **options)
    assert_close(found, expected, 1e-8 * np.abs(expected[:, 0]).max())


@pytest.mark.parametrize("shape", [(50_000, 1), (1, 50_000)])
def test_rounding_does_not_build_up_over_many_pixels(shape):
    arguments, disc = (np.full(shape, 0.1), 9), {"radius": 1e8}
    expected = reference.pseudo_zernike_moments(*arguments, **disc)
    assert_close(fe.pseudo_zernike_moments(*arguments, **disc), expected, 1e-8)


def test_one_pixel_has_the_closed_form():
    image = np.zeros((9, 9))
    image[1, 7] = 5  # 3 to the right of the centre and 4 above it
    rho, turn = 0.5, np.exp(-1j * np.arctan2(4, 3))
    zernike = [1, 2 * rho * turn, 3 * (2 * rho**2 - 1), 3 * rho**2 * turn**2]
    pseudo = [1, 2 * (3 * rho - 2), 2 * rho * turn]
    disc = {"center": (4, 5), "radius": 10}
    assert_close(fe.zernike_moments(image, 2, **disc) * np.pi, zernike)
    assert_close(fe.pseudo_zernike_moments(image, 1, **disc) * np.pi, pseudo)
    integral = fe.zernike_moments(image, 2, normalize=False, **disc)
    assert_close(integral * np.pi, np.multiply(zernike, 5 / 10**2))


@both_families
def test_a_turn_changes_only_the_phases(moments, twin, indices):
    m = indices(9)[:, 1]
    assert_close(moments(np.rot90(letter()), 9), moments(letter(), 9) * np.exp(-0.5j * np.pi * m))


@both_families
def test_frame_levels_and_size_do_not_matter(moments, twin, indices):
    expected = moments(letter())
    for same in (letter()[10:55, 14:50], np.pad(letter(), (3, 90)), letter() * 255, letter() > 0):
        assert_close(moments(same), expected, 1e-12)
    assert_close(moments(np.kron(letter(), np.ones((2, 2)))), expected, 0.02)


def test_a_distant_bar_counts():
    disc = np.hypot(*np.ogrid[-40:41, -40:141]) < 20
    with_bar = disc.copy()
    with_bar[30:50, 170:173] = True
    assert np.abs(fe.zernike_moments(disc) - fe.zernike_moments(with_bar)).max() > 0.1


@pytest.mark.parametrize("radius", [13, 20, 40.5])
def test_magnitudes_equal_those_of_mahotas(radius):
    features = pytest.importorskip("mahotas.features")
    image = letter() * np.random.default_rng(0).integers(1, 200, (65, 65))
    for center, cm in [(None, None), ((20, 40), (40, 20))]:
        ours = fe.zernike_moments(image, 20, center=center, radius=radius)
        assert_close(np.abs(ours), features.zernike_moments(image, radius, 20, cm), 1e-8)


@pytest.mark.parametrize("pseudo", [False, True])
def test_reconstruction_gives_back_a_polynomial_image(pseudo):
    y, x = (np.indices((200, 200)) - 99.5) / 100
    image = (1 - x * x - y * y).clip(0) * (2 + x - 3 * y * x + y)
    moments = FAMILIES[pseudo][0](image, 6, center=(99.5, 99.5), radius=100, normalize=False)
    assert_close(fe.reconstruct(moments, 200, pseudo=pseudo), image, 0.01)
    stack = np.stack([moments, 1j * moments])
    expected = reference.reconstruct(stack, 33, pseudo=pseudo)
    assert_close(fe.reconstruct(stack, 33, pseudo=pseudo), expected)


def test_reconstruction_checks_its_input():
    assert fe.reconstruct(np.zeros((0, 49), np.complex64), 5).shape == (0, 5, 5)
    assert fe.reconstruct(np.ones(49, np.complex64), 5).dtype == np.float32
    with pytest.raises(ValueError, match="fits no order"):
        fe.reconstruct(np.ones(47), 65)
    with pytest.raises(ValueError, match="size must be from 1"):
        fe.reconstruct(np.ones(49), 0)
    with pytest.raises(ValueError, match="moments has a NaN"):
        fe.reconstruct([np.nan], 5)


@both_families
def test_an_order_past_the_limit_is_refused(moments, twin, indices):
    with pytest.raises(ValueError, match="order must be from 0 to 100, not 101"):
        moments(letter(), 101)
    with pytest.raises(TypeError, match="order must be a whole number"):
        moments(letter(), 12.0)


@both_families
def test_a_disc_that_misses_the_shape_cannot_be_normalised(moments, twin, indices):
    disc = {"center": (60, 5), "radius": 4}
    with pytest.raises(ValueError, match="no positive weight in its disc"):
        moments(letter(), **disc)
    assert not moments(letter(), normalize=False, **disc).any()


def test_threads_change_no_bit_of_a_large_image():
    image = np.random.default_rng(0).random((1500, 1500))
    try:
        found = [fe.set_threads(threads) or fe.zernike_moments(image, 20) for threads in (1, 2, 5)]
    finally:
        fe.set_threads(None)
    np.testing.assert_array_equal(found[1:], [found[0]] * 2)
