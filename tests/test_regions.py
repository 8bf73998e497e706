import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fastetalon as fe
from benchmarks.cases.moments import cells
from fastetalon import reference

CONVENTIONS = ["fastetalon", "cellprofiler"]


@pytest.fixture
def labels():
    labels = cells(101, 16)
    labels[0, 0], labels[0, 40:47], labels[96:, 94:] = 17, 18, 19  # a dot, a line and a rectangle
    return labels


def assert_same_table(ours, theirs):
    assert list(ours) == list(theirs)
    for name, column in theirs.items():
        if name.startswith("phase"):
            sizes = theirs[name.replace("phase", "zernike")]
            turned = sizes * np.exp(1j * ours[name]), sizes * np.exp(1j * column)
            np.testing.assert_allclose(*turned, atol=1e-8, err_msg=name)
        else:
            np.testing.assert_allclose(ours[name], column, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("convention", CONVENTIONS)
@settings(max_examples=40)
@given(
    height=st.integers(1, 20),
    width=st.integers(1, 70),
    objects=st.integers(1, 12),
    density=st.sampled_from([0.05, 0.5, 1]),
    weighted=st.booleans(),
)
def test_scattered_objects_match_the_twin(convention, height, width, objects, density, weighted):
    rng, shape = np.random.default_rng(height * width), (height, width)
    labels = 1000 * rng.integers(1, objects + 1, shape) * (rng.random(shape) < density)
    arguments = labels, rng.random(shape) if weighted else None
    options = {"order": 5, "convention": convention}
    assert_same_table(fe.measure(*arguments, **options), reference.measure(*arguments, **options))


def test_a_row_is_the_moments_of_that_object_alone(labels):
    table = fe.measure(labels)
    assert list(table)[:7] == ["label", "x", "y", "area", "radius", "zernike_0_0", "zernike_1_1"]
    row = [column[-1] for column in table.values()]
    assert row[:5] == [19, 97, 98, 35, pytest.approx(np.hypot(3.5, 2.5))]
    np.testing.assert_allclose(row[5:], np.abs(fe.zernike_moments(labels == 19, 9)), atol=1e-12)


def test_the_cellprofiler_convention_equals_cp_measure(labels):
    shapes = pytest.importorskip("cp_measure.core.measureobjectsizeshape")
    levels = pytest.importorskip("cp_measure.core.measureobjectintensitydistribution")
    ours = fe.measure(labels, convention="cellprofiler")
    for name, column in shapes.get_zernike(labels).items():
        np.testing.assert_allclose(ours[name.lower()], column, atol=1e-10, err_msg=name)

    intensity = np.random.default_rng(0).random(labels.shape) * (labels != 3)
    ours = fe.measure(labels, intensity, convention="cellprofiler")
    theirs = dict(ours)
    for name, column in levels.get_radial_zernikes(labels, intensity).items():
        _, kind, n, m = name.split("_")
        theirs[f"{'phase' if kind == 'ZernikePhase' else 'zernike'}_{n}_{m}"] = column
    assert_same_table(ours, theirs)


def test_ids_may_be_of_any_type_and_size(labels):
    expected = fe.measure(labels)
    for same in (
        labels.astype(">u2"),
        labels.astype(float),
        np.asfortranarray(labels),
        labels.tolist(),
    ):
        assert_same_table(fe.measure(same), expected)
    huge = fe.measure(labels.astype(np.uint64) << np.uint64(59))
    assert huge["label"].tolist() == [label << 59 for label in range(1, 20)]
    assert fe.measure(labels > 0)["area"].tolist() == [np.count_nonzero(labels)]


def test_a_palette_file_is_read_as_its_indices(labels, tmp_path):
    picture = Image.fromarray(labels.astype(np.uint8))
    picture.save(tmp_path / "grey.png")
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save(tmp_path / "palette.png")
    for same in (tmp_path / "grey.png", tmp_path / "palette.png", picture):
        assert_same_table(fe.measure(same), fe.measure(labels))


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (7, 40)])
def test_no_objects_give_empty_columns(convention, shape):
    table = fe.measure(np.zeros(shape, int), convention=convention)
    assert [len(column) for column in table.values()] == [0] * 35


def test_threads_do_not_change_the_result():
    labels, tables = cells(1500, 900), []
    for threads in (1, 2):
        fe.set_threads(threads)
        tables.append(fe.measure(labels))
    fe.set_threads(None)
    assert_same_table(*tables)
    np.testing.assert_array_equal(tables[0]["area"], np.bincount(labels.ravel())[1:])


def test_bad_input_is_named(labels):
    for arguments, message in [
        ((labels - 1,), "negative id -1"),
        ((labels / 2,), "whole numbers"),
        ((labels * np.nan,), "labels has a NaN"),
        ((np.ma.array(labels),), "masked"),
        ((labels[None],), "labels has shape"),
        ((labels, labels[1:]), "intensity has shape"),
        ((labels, np.where(labels == 5, np.nan, 1)), "label 5 has NaN"),
        ((labels, labels != 7), "label 7 is blank"),
    ]:
        with pytest.raises(ValueError, match=message):
            fe.measure(*arguments)
    with pytest.raises(ValueError, match="convention must be"):
        fe.measure(labels, convention="mahotas")
