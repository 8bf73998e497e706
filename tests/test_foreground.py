import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

import fastetalon as fe
from fastetalon._foreground import silhouette

L = np.zeros((65, 65), bool)
L[10:55, 14:24] = L[45:55, 14:50] = True
BYTES = L * np.uint8(255)


def cut(image, polarity="auto"):
    found = silhouette(image, polarity)
    return found.crop(0), found.shapes[0]


def coloured(shape, background):
    return np.where(L[..., None], shape, background).astype(np.uint8)


def read_only(array):
    array.flags.writeable = False
    return array


SAME_PICTURE = {
    "bool": L,
    "0 and 1": L.astype(np.uint8),
    "dark on white": 255 - BYTES,
    "grey on grey": np.where(L, 100, 120).astype(np.uint8),
    "16 bits": np.where(L, 4000, 300).astype(np.uint16),
    "big-endian": np.where(L, 4000, 300).astype(">u2"),
    "negative": np.where(L, -5, 7),
    "float16": L.astype(np.float16),
    "tiny floats": L * 1e-300,
    "huge floats": np.where(L, 3e38, -3e38).astype(np.float32),
    "Fortran": np.asfortranarray(BYTES),
    "strided": BYTES.repeat(2, 1)[:, ::2],
    "read-only": read_only(BYTES.copy()),
    "lists": BYTES.tolist(),
    "1-bit PIL": Image.fromarray(~L),
    "red on white": coloured((200, 0, 0), 255),
    "black on transparent": coloured((0, 0, 0, 255), 0),
    "white on transparent": coloured(255, (255, 255, 255, 0)),
    "float RGBA": coloured((0, 0, 0, 255), 0) / 255,
}


@pytest.mark.parametrize("name", SAME_PICTURE)
def test_every_form_of_a_picture_gives_its_exact_shape(name):
    crop, shape = cut(SAME_PICTURE[name])
    np.testing.assert_array_equal(crop, BYTES[10:55, 14:50])
    assert (shape["y"], shape["x"]) == pytest.approx(ndimage.center_of_mass(L), abs=1e-5)


@pytest.mark.parametrize("invert", [0, 255])
def test_a_tight_crop_keeps_its_polarity(invert):
    crop, shape = cut(BYTES[10:55, 14:50] ^ invert)
    np.testing.assert_array_equal(crop, BYTES[10:55, 14:50])
    assert shape["touches_border"]


def test_polarity_can_be_chosen_except_in_a_bool_array():
    np.testing.assert_array_equal(cut(BYTES, "dark")[0], 255 - BYTES)
    np.testing.assert_array_equal(cut(~L, "dark")[0], 255 - BYTES)
    assert cut(np.ones((5, 9), bool))[0].tolist() == [[255] * 9] * 5


def test_thin_strokes_holes_and_loose_dots_are_left_alone():
    drawing = np.zeros((60, 60), np.uint8)
    drawing[10:30, 10:30] = drawing[40, 5:50] = drawing[50, 50] = drawing[5:7, 50:52] = 255
    drawing[20, 20] = 0
    drawing[np.arange(30, 50), np.arange(30, 10, -1)] = 255
    np.testing.assert_array_equal(cut(drawing)[0], drawing[5:51, 5:52])


def test_a_shape_made_of_loose_dots_is_not_noise():
    dots = np.zeros((60, 60), np.uint8)
    dots[10:50:8, 10:50:8] = 255
    np.testing.assert_array_equal(cut(dots)[0], dots[10:43, 10:43])


def test_a_far_speck_is_no_part_of_the_shape():
    page = np.zeros((900, 900), np.uint8)
    page[:65, :65], page[850, 880] = BYTES, 255
    np.testing.assert_array_equal(cut(page)[0], BYTES[10:55, 14:50])


@pytest.mark.parametrize(("noise", "pixels"), [(0.005, 0.2), (0.03, 0.35), (0.09, 0.7), (0.24, 2)])
def test_noise_is_estimated_and_removed(noise, pixels):
    rng = np.random.default_rng(0)
    for _ in range(10):
        _, shape = cut((L ^ (rng.random(L.shape) < noise)) * np.uint8(255))
        assert shape["noise"] == pytest.approx(noise, rel=0.2, abs=0.004)
        assert (shape["y"], shape["x"]) == pytest.approx(ndimage.center_of_mass(L), abs=pixels)


@pytest.mark.parametrize("width", range(57, 65))
def test_the_noise_level_is_a_count_that_no_vector_width_changes(width):
    image = (L ^ (np.random.default_rng(0).random(L.shape) < 0.05))[:, :width]
    image[:, 0] = False
    # A column of the blank margin on the right is counted too.
    beside = np.pad(image, ((0, 0), (0, 1)))
    cross = ndimage.convolve(beside * 1, [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="constant")[1:-1]
    agreed, dissenting = (cross % 4 == 0).sum(), (cross == 4 * ~beside[1:-1]).sum()
    assert cut(image * np.uint8(255))[1]["noise"] == pytest.approx(dissenting / agreed)


def test_light_noise_costs_no_thin_stroke():
    cross = np.zeros((65, 65), bool)
    cross[32, 8:57] = cross[8:57, 32] = True
    crop, _ = cut(cross ^ (np.random.default_rng(0).random(cross.shape) < 0.01))
    assert crop.sum() / 255 == pytest.approx(cross.sum(), rel=0.1)


def jpeg(pixels, quality):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(stream)


def sensor_noise(sigma, low, high):
    noise = np.random.default_rng(0).normal(0, sigma, L.shape)
    return (np.where(L, high, low) + noise).clip(0, 255).astype(np.uint8)


def with_hot_pixel():
    pixels = np.where(L, 4000, 300).astype(np.uint16)
    pixels[9, 20] = 65535
    return pixels


def with_shadow():
    alpha = np.maximum(BYTES, ndimage.gaussian_filter(np.roll(L, (6, 6), (0, 1)) * 130.0, 2))
    return np.dstack([np.zeros_like(BYTES), alpha.astype(np.uint8)])


def with_transparent_corners():
    pixels = coloured((0, 0, 0, 255), 255)
    pixels[:9, :9] = pixels[-9:, -9:] = 0
    return pixels


DISTURBED = {
    "hot pixel": with_hot_pixel(),
    "drop shadow": with_shadow(),
    "transparent corners": with_transparent_corners(),
    "dither": Image.fromarray(coloured((200, 30, 30), (230, 230, 215))).convert("P"),
    "JPEG": jpeg(255 - BYTES, 40),
    "grey JPEG": jpeg(np.where(L, 90, 150).astype(np.uint8), 60),
    "sensor noise": sensor_noise(8, 60, 180),
    "clipped noise": sensor_noise(20, 0, 255),
    "faint noise": sensor_noise(8, 0, 255),
    "uneven light": (np.linspace(100, 250, 65) * np.where(L, 0.4, 1)).astype(np.uint8),
    "hue alone": coloured((200, 70, 70), (60, 140, 80)),
}


@pytest.mark.parametrize("name", DISTURBED)
def test_a_disturbed_picture_gives_nearly_the_same_shape(name):
    (_, clean), (_, shape) = cut(L), cut(DISTURBED[name])
    for field in ("x", "y", "radius"):
        assert shape[field] == pytest.approx(clean[field], abs=0.3)


@pytest.mark.parametrize("size", [40, 127, 200, 700])
def test_silhouettes_match_the_twin(size):
    image = fe.datasets.aircraft(size)[0][3]
    crop, shape = cut(image)
    np.testing.assert_allclose(crop / 255, fe.reference.silhouette(image), atol=1 / 255)
    assert (shape["y"], shape["x"]) == pytest.approx(ndimage.center_of_mass(image), abs=0.02)


@given(arrays(np.uint8, st.tuples(st.integers(1, 70), st.integers(1, 70))))
def test_any_bytes_give_a_shape_inside_the_image_or_an_error(image):
    try:
        crop, shape = cut(image)
    except ValueError as error:
        assert "blank" in str(error)  # noqa: PT017
    else:
        assert crop.any()
        assert -0.5 <= shape["x"] < image.shape[1]
        assert -0.5 <= shape["y"] < image.shape[0]
