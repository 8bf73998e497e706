"""Frame lines and sheets of paper, and the plates that look like them."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import fastetalon as fe
from fastetalon._foreground import silhouette

SHAPES, NAMES = fe.scenes.parts()
Y, X = np.indices((480, 640))


@pytest.fixture(scope="module")
def model():
    return fe.Recognizer().fit(SHAPES, NAMES)


def jpeg(picture, quality):
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def blend(ground, colour, cover):
    return np.add(ground, np.subtract(colour, ground) * cover[..., None])


def framed(picture, width, colour):
    picture = picture.copy()
    picture[:width] = picture[-width:] = picture[:, :width] = picture[:, -width:] = colour
    return picture


def box(image, polarity="auto"):
    shape = silhouette(image, polarity).shapes[0]
    return [shape[side] for side in ("left", "top", "right", "bottom")]


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(
    ("paper", "ink", "line"),
    [(255, 0, 0), (0, 255, 255), (255, 0, 210), (250, (0, 0, 200), (255, 0, 0))],
)
def test_a_frame_line_changes_nothing(model, width, paper, ink, line):
    cover = fe.datasets.render(SHAPES[3], angle=30, scale=0.3, size=100) / 255
    clean = blend(paper, ink, cover).round().astype(np.uint8).squeeze()
    picture = framed(clean, width, line)
    assert model.recognize(picture) == model.recognize(clean)
    assert model.find(picture) == model.find(clean)
    assert model.recognize_each(np.stack([clean, picture])) == model.recognize_each([clean] * 2)
    assert model.recognize(jpeg(picture, 60)).label == "key"


@pytest.mark.parametrize("invert", [0, 255])
def test_a_plate_with_a_thin_margin_is_no_frame(invert):
    plate = framed(np.full((60, 100), 255, np.uint8), 2, 0)
    assert box(plate ^ invert) == [2, 2, 98, 58]
    plate[np.hypot(X - 25, Y - 30)[:60, :100] < 9] = 0
    with pytest.raises(ValueError, match=r"frame line.*set foreground"):
        box(plate ^ invert)
    assert box(plate ^ invert, "dark" if invert else "bright") == [2, 2, 98, 58]
    assert box(plate ^ invert, "bright" if invert else "dark") == [17, 22, 34, 39]
    plate[20:40, 60:80] = 0
    assert box(plate ^ invert) == box(plate > 0) == [2, 2, 98, 58]


def test_a_thin_wall_that_holds_its_ink_is_part_of_the_shape():
    window = framed(np.zeros((60, 60), np.uint8), 2, 255)
    window[28:32] = window[:, 28:32] = 255
    assert np.array_equal(silhouette(window, "bright").crop(0), window)


def rectangle(x, y, width, height, degrees):
    places = (X - x + 1j * (Y - y)) * np.exp(1j * np.radians(degrees))
    return (abs(places.real) < width / 2) & (abs(places.imag) < height / 2)


def photograph(levels):
    lit = ndimage.gaussian_filter(levels, (0.7, 0.7, 0)) * (1 - X / 2500)[..., None]
    noisy = lit + np.random.default_rng(0).normal(0, 3, lit.shape)
    return jpeg(noisy.clip(0, 255).astype(np.uint8), 85)


SHEETS = {
    "round": rectangle(320, 240, 480, 340, 6),
    "beside": rectangle(500, 240, 760, 900, 4),
    "either side": rectangle(320, 240, 440, 900, -8),
    "corner": rectangle(500, 380, 800, 620, 8),
}


@pytest.mark.parametrize("sheet", SHEETS)
@pytest.mark.parametrize(
    ("part", "colour", "table"), [(0, 120, 35), (3, (70, 70, 80), (120, 80, 45)), (4, 50, 50)]
)
def test_a_part_on_a_sheet_on_a_table(model, sheet, part, colour, table):
    cover = fe.datasets.render(SHAPES[part], angle=20, scale=0.5, x=330, y=250, size=640)[:480]
    picture = photograph(blend(blend(table, (235, 232, 225), SHEETS[sheet]), colour, cover / 255))
    match = model.recognize(picture)
    assert match.label == NAMES[part]
    assert (match.x, match.y) == pytest.approx((330, 250), abs=1)
    assert [one.label for one in model.find(picture) if not one.touches_border] == [match.label]


@pytest.mark.parametrize("shade", [1.0, 0.4])
def test_a_plate_with_a_hole_is_no_sheet_unless_the_shape_is_dark(shade):
    plate, hole = rectangle(320, 240, 480, 340, 0), np.hypot(X - 250, Y - 240) < 30
    picture = photograph(blend(blend(80, (210,) * 3, plate), 80 * shade, hole))
    assert box(picture) == pytest.approx([80, 70, 560, 410], abs=3)
    assert box(picture, "dark") == pytest.approx([220, 210, 280, 270], abs=3)


def test_a_drawing_of_a_square_round_an_island_is_no_sheet():
    drawing = rectangle(320, 240, 400, 400, 0) & (abs(np.hypot(X - 320, Y - 240) - 80) > 20)
    assert box(jpeg(drawing * np.uint8(255), 50)) == pytest.approx([120, 40, 520, 440], abs=3)
