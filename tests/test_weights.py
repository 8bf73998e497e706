"""The entry that the moments, the grid and `normalize` share."""

from functools import partial

import numpy as np
import pytest
from PIL import Image

import fastetalon as fe
from fastetalon import _weights, reference
from fastetalon._kernels.discs import MAX_HEIGHT
from fastetalon._kernels.zernike import zernike_moments as zernike_kernel

JOBS = {
    "zernike_moments": {},
    "pseudo_zernike_moments": {"order": 10},
    "circular_grid": {"rings": 3, "sectors": 5},
    "normalize": {"size": 17},
}


@pytest.fixture(params=JOBS)
def name(request):
    return request.param


@pytest.fixture
def job(name):
    return partial(getattr(fe, name), **JOBS[name])


@pytest.fixture
def twin(name):
    return partial(getattr(reference, name), **JOBS[name])


@pytest.fixture
def stack():
    levels = np.random.default_rng(0).integers(-100, 100, (3, 29, 43))
    return np.pad(levels.clip(0), [(0, 0), (2, 5), (3, 1)]).astype(np.uint8)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-10)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.astype(float).tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "Fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda array: array.astype(">f8"),
    "float16": lambda array: array.astype(np.float16),
    "int64": lambda array: array.astype(np.int64),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array_gives_the_same_result(job, twin, stack, form):
    assert_close(job(FORMS[form](stack)), twin(stack))
    assert_close(job(FORMS[form](stack[1])), twin(stack[1]))


def test_forms_of_array_share_three_compilations(stack):
    for form in FORMS.values():
        fe.zernike_moments(form(stack))
    assert len(zernike_kernel.overloads) <= 3


def test_a_bool_is_one_whatever_its_byte(stack):
    mask = np.asarray(Image.fromarray(stack[0] > 0))
    assert_close(fe.circular_grid(mask, 1, 1), np.count_nonzero(mask))


def test_single_precision_is_kept(job, twin, stack):
    single = stack.astype(np.float32)
    for images, index in [(single, ...), (list(single), ...), (single[0], 0), (single[:1], [0])]:
        found = job(images)
        assert found.real.dtype == np.float32
        np.testing.assert_allclose(found, twin(stack)[index], rtol=1e-6, atol=1e-9)


def test_files_pil_images_and_colour_arrays_of_mixed_sizes(job, twin, stack, tmp_path):
    Image.fromarray(stack[0]).save(tmp_path / "a.png")
    images = [tmp_path / "a.png", Image.fromarray(stack[1, 4:]), np.dstack([stack[2, :, 9:]] * 3)]
    expected = twin([stack[0], stack[1, 4:], stack[2, :, 9:]])
    assert_close(job(images), expected)
    assert_close(job(iter(images)), expected)
    assert_close(job(str(images[0])), expected[0])
    assert_close(job(images[1]), expected[1])
    assert_close(job(np.stack([stack] * 3, axis=-1)), twin(stack))


def test_each_image_may_have_its_own_disc(job, twin, stack):
    centers, radii = np.array([[20, 15], [22.5, 11], [9.1, 20]]), np.array([9, 30.5, 14])
    for disc in (
        {"center": centers, "radius": radii},
        {"center": centers},
        {"center": [20, 15], "radius": radii},
        {"radius": np.float32(12)},
    ):
        assert_close(job(stack, **disc), twin(stack, **disc))
        assert_close(job(list(stack), **disc), twin(stack, **disc))


def test_no_images_give_no_rows(job, stack):
    assert job([]).shape == job(stack[:0]).shape == (0, *job(stack[0]).shape)


def test_a_long_stack_on_two_threads_equals_single_calls(job, stack):
    images = np.stack([np.roll(stack[index % 3], index) for index in range(700)])
    radii = np.linspace(10, 30, 700)
    fe.set_threads(2)
    try:
        found = job(images, radius=radii)
        images[[450, 690]] = 0
        with pytest.raises(ValueError, match=r"images\[450\] is blank"):
            job(images)
    finally:
        fe.set_threads(None)
    for index in (0, 349, 699):
        np.testing.assert_array_equal(found[index], job(images[index], radius=radii[index]))


@pytest.mark.parametrize("disc", [{}, {"center": (20, 15.5), "radius": 11}])
def test_an_image_cut_into_bands_gives_the_same_result(job, twin, stack, disc, monkeypatch):
    monkeypatch.setattr(_weights, "_LONG_IMAGE_NS", 1)
    stack[:, 8:16] = 0
    assert_close(job(stack, **disc), twin(stack, **disc))
    with pytest.raises(ValueError, match="the image is blank"):
        job(stack[0] * 0)
    with pytest.raises(ValueError, match="the image has NaN"):
        job(np.where(stack[0] == 99, np.inf, stack[0]), **disc)


@pytest.mark.parametrize("disc", [{}, {"center": (20, 15), "radius": 3}])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_pixel_that_is_not_finite_is_reported_wherever_it_lies(job, stack, value, disc):
    for place in [(1, 0, 0), (1, 15, 20), (1, -1, -1)]:
        images = stack.astype(float)
        images[place] = value
        with pytest.raises(ValueError, match=r"images\[1\] has NaN or infinite"):
            job(images, **disc)


def test_bad_images_are_named(job, stack, tmp_path):
    Image.new("L", (5, 5)).save(tmp_path / "black.png")
    for images, message in [
        ([stack[0], tmp_path / "black.png"], r"black\.png is blank"),
        (np.zeros((5, 5)), "the image is blank"),
        (-1.0 * stack, r"images\[0\] has weights whose sum is not positive"),
        (np.ma.array(stack[0]), "masked"),
        (np.ma.array(stack), "masked"),
        (stack[0] * 1j, "complex"),
        (np.zeros((0, 5)), "no pixels"),
        (np.ones((9, 9, 3)), "one image"),
        (np.ones(9), "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            job(images)


@pytest.mark.parametrize(
    "disc",
    [
        *({"radius": bad} for bad in (0, -1.0, np.nan, np.inf, 1e300, 10**400, "5", [4, 4], True)),
        *({"center": bad} for bad in (5, (1, 2, 3), (1, np.nan), (1e300, 0), np.ones((2, 2)))),
    ],
)
def test_a_bad_disc_is_refused(stack, disc):
    for images in (stack, stack[0]):
        with pytest.raises(ValueError, match=next(iter(disc))):
            fe.zernike_moments(images, **disc)


def test_an_image_taller_than_the_kernels_take(job, twin):
    tall = np.random.default_rng(0).integers(0, 256, (2, MAX_HEIGHT + 1, 5), np.uint8)
    for images in (tall, tall[0], tall[0, 1:]):
        assert_close(job(images), twin(images))
