from pathlib import Path

import numpy as np
import pytest

import fastetalon as fe
from fastetalon import reference


def numbers(result):
    return np.array([list(row.values())[1:] for row in result.rows()], float)


@pytest.mark.parametrize(
    ("flags", "twin"),
    [
        ("", lambda image: abs(reference.zernike_moments(image))),
        ("--order 3 --complex", lambda image: reference.zernike_moments(image, 3).view(float)),
        ("--kind pseudo-zernike --order 4", lambda x: abs(reference.pseudo_zernike_moments(x, 4))),
        (
            "--kind grid --rings 2 --sectors 4 --refined",
            lambda image: reference.circular_grid(image, 2, 4, subdivisions=[1, 3]),
        ),
    ],
)
def test_raw_features_are_those_of_the_twins(run, data, flags, twin):
    path = data.views / "B-1/00.png"
    (row,) = numbers(run("features", path, "--raw", *flags.split()))
    np.testing.assert_allclose(row, twin(fe.read_image(path)), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("kind", ["zernike", "grid"])
def test_the_background_does_not_matter(run, aircraft, save, kind):
    shape = aircraft["F-22"] > 127
    for index, (ink, paper) in enumerate([(255, 0), (0, 255), (90, 160)]):
        save(np.where(shape, ink, paper).astype(np.uint8), Path(f"{index}.png"))
    expected = abs(fe.zernike_moments(shape))
    if kind == "grid":
        expected = fe.circular_grid(shape, 8, 12) / shape.sum()
    np.testing.assert_allclose(
        numbers(run("features", ".", "--kind", kind)), [expected] * 3, atol=1e-8
    )


def test_every_output_holds_the_same_table(run, data):
    result = run("features", data.shapes)
    assert list(result.rows()[0])[:4] == ["file", "zernike_0_0", "zernike_1_1", "zernike_2_0"]
    run("features", data.shapes, "-o", "table.csv")
    assert Path("table.csv").read_text(encoding="utf-8") == result.out
    records = run("features", data.shapes, "--json").records()
    assert [{key: str(value) for key, value in r.items()} for r in records] == result.rows()
    run("features", data.shapes, "missing.png", "-o", "table.npz", status=1)
    with np.load("table.npz") as table:
        np.testing.assert_array_equal(table["features"], numbers(result))
        assert table["files"].tolist() == [row["file"] for row in result.rows()]
        assert ["file", *table["columns"]] == list(result.rows()[0])


def test_a_run_with_no_result_keeps_the_old_file(run):
    Path("table.csv").write_text("old")
    run("features", "missing.png", "-o", "table.csv", status=1)
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
