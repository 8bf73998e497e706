import numpy as np
import pytest

import fastetalon as fe
from fastetalon import drawing
from fastetalon._lettering import legible

MATCH = fe.Match("a", "a", 0.1, None, 250.0, 200.0, 0.0, 1.0, False, (150, 100, 350, 300), False)
FRAME = np.zeros((400, 500), np.uint8)


def where(picture, colour):
    rows, columns = np.nonzero((np.asarray(picture) == colour).all(axis=2))
    return columns, rows


@pytest.mark.parametrize(("angle", "way"), [(0, (0, -1)), (90, (-1, 0)), (-135, (0.71, 0.71))])
def test_the_arrow_turns_anticlockwise_from_up(angle, way):
    x, y = where(drawing.annotate(FRAME, MATCH._replace(angle=angle)), drawing._ARROW)
    offset = np.array([x.mean() - MATCH.x, y.mean() - MATCH.y])
    assert offset / np.hypot(*offset) == pytest.approx(way, abs=0.05)


def test_an_unknown_shape_has_its_own_colour_and_no_arrow():
    picture = drawing.annotate(FRAME, [MATCH._replace(label=None)])
    colours = {colour for _, colour in picture.getcolors(10**6)}
    assert colours & {drawing._KNOWN, drawing._UNKNOWN, drawing._ARROW} == {drawing._UNKNOWN}


@pytest.mark.parametrize("convert", [lambda m: m, lambda m: m * np.uint16(900), lambda m: m / 7])
def test_any_depth_shows_the_same_picture(convert):
    mask = np.eye(100, dtype=bool)
    picture = drawing.annotate(convert(mask), []).convert("L")
    np.testing.assert_array_equal(picture, np.kron(mask, np.full((4, 4), 255)))


def test_the_callers_pixels_are_left_alone():
    frame = np.zeros((400, 500, 3), np.uint8)
    assert np.asarray(drawing.annotate(frame, MATCH)).any()
    assert not frame.any()


def test_letters_that_cannot_be_drawn_become_escapes():
    assert legible("\U00050000") == r"\U00050000"
    assert legible("a\n\udcff") == r"a\n\xff"
    assert len(legible("x" * 10_000)) < 50


@pytest.mark.parametrize("count", [2, 30, 500])
def test_a_mistake_is_drawn_in_its_true_row(count):
    matrix = np.eye(count, dtype=int)
    matrix[-1] = np.roll(matrix[-1], 1)  # the last class is taken for the first
    picture = drawing.confusion_picture(matrix, range(count))
    (x, y), (right_x, right_y) = where(picture, drawing._UNKNOWN), where(picture, drawing._KNOWN)
    assert x.min() == right_x.min()
    assert y.min() > right_y.max()
