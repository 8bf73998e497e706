import numpy as np
import pytest

import fastetalon as fe
from tests.distances.tables import scipy_distances, table

METRICS = ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "hamming"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "bool", "int16"])
def test_values_are_scipys(dtype, metric):
    for n, columns in ((7, 1), (7, 3), (7, 47), (7, 277), (13, 1100)):
        X, Y = table(n, columns, dtype), table(83, columns, dtype)
        matrix = fe.pairwise_distances(X, Y, metric=metric)
        assert matrix.dtype == ("float32" if dtype == "float32" else "float64")
        tolerance = 1e-6 if dtype == "float32" else 1e-13
        expected = scipy_distances(X, Y, metric)
        np.testing.assert_allclose(matrix, expected, rtol=tolerance, atol=tolerance)
        if dtype[0] != "f" and metric != "cosine":
            np.testing.assert_array_equal(matrix, expected)


@pytest.mark.parametrize("metric", METRICS)
def test_the_twin_is_scipys_too(metric):
    X, Y = table(5, 9, "float64"), table(8, 9, "float64")
    matrix = fe.reference.pairwise_distances(X, Y, metric=metric)
    np.testing.assert_allclose(matrix, scipy_distances(X, Y, metric), atol=1e-14)


@pytest.mark.parametrize("queries", [1, 4000])
def test_float32_far_from_the_origin(queries):
    X, Y = np.full((queries, 64), 20000, np.float32), np.full((2, 64), 20000, np.float32)
    Y[:, 5] += [3, 1]
    assert (fe.pairwise_distances(X, Y, metric="sqeuclidean") == [9, 1]).all()
    assert (fe.nearest(X, Y, k=2, metric="sqeuclidean")[0] == [1, 9]).all()


def test_float64_far_from_the_origin():
    distances, indices = fe.nearest([[1e9]], [[1e9 + 3], [1e9 + 1]], k=2)
    assert (distances.tolist(), indices.tolist()) == ([[1, 3]], [[1, 0]])


def test_bytes_do_not_wrap():
    assert fe.pairwise_distances(np.uint8([[3, 200]]), np.uint8([[10, 100]])) == np.hypot(7, 100)


@pytest.mark.parametrize("columns", [33025, 33026, 512 * 512])
@pytest.mark.parametrize("pairs", [1, 5])
def test_long_rows_of_bytes_do_not_overflow(pairs, columns):
    levels = np.tile([0, 255], pairs)
    rows = np.repeat(levels.astype(np.uint8)[:, None], columns, axis=1)
    expected = (levels[:, None] - levels) ** 2 * columns
    np.testing.assert_array_equal(fe.pairwise_distances(rows, metric="sqeuclidean"), expected)
    assert fe.pairwise_distances(rows[1:2], metric="cosine") == 0


@pytest.mark.parametrize(
    ("dtype", "a", "b"),
    [
        ("int8", -128, 127),
        ("uint32", 0, 2**32 - 1),
        ("int64", 2**62, 2**62 + 1),
        ("int64", -(2**63), 2**63 - 1),
        ("uint64", 2**63 - 2, 2**63 + 3),
    ],
)
def test_integers_are_subtracted_exactly(dtype, a, b):
    X, Y = np.array([[a, b]], dtype), np.array([[b, b]], dtype)
    assert fe.pairwise_distances(X, Y, metric="manhattan") == float(b - a)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [("float32", "float64", "f8"), ("uint8", "float32", "f4"), ("bool", "int16", "f8")],
)
def test_mixed_dtypes_lose_nothing(first, second, result):
    X, Y = table(6, 9, first), table(7, 9, second)
    expected = fe.pairwise_distances(X.astype(result), Y.astype(result))
    np.testing.assert_array_equal(fe.pairwise_distances(X, Y), expected, strict=True)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_other_rows_values_change_no_bit_for_integers(metric):
    rows = table(20, 30, "uint8").astype(np.int64)
    alone = fe.pairwise_distances(rows, metric=metric)
    for other in (-1, 2**60):
        matrix = fe.pairwise_distances(np.vstack([rows, np.full(30, other)]), metric=metric)
        np.testing.assert_array_equal(matrix[:-1, :-1], alone)


def test_any_nonzero_byte_is_true():
    X = np.uint8([[255, 0, 2], [1, 0, 1]]).view(bool)
    for metric in METRICS:
        assert not fe.pairwise_distances(X, metric=metric).any()


@pytest.mark.parametrize("columns", [1, 63, 64, 65, 127, 128, 130])
def test_each_bool_counts_once(columns):
    distances = fe.pairwise_distances(np.eye(columns, dtype=bool), np.zeros((1, columns), bool))
    assert (distances == 1).all()


def test_cosine_takes_any_scale():
    X = np.array([[1e300, 1e300], [1e-320, 0], [0, -5.0]])
    expected = scipy_distances(np.sign(X), np.sign(X), "cosine")
    np.testing.assert_allclose(fe.pairwise_distances(X, metric="cosine"), expected, atol=1e-15)


def test_radii_may_be_one_number_zero_or_infinite():
    X = table(9, 3)
    assert fe.in_spheres(X, X, np.inf).all()
    np.testing.assert_array_equal(fe.in_spheres(X, X, 0), fe.pairwise_distances(X) == 0)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int64"])
def test_empty_tables(dtype):
    none, some = np.empty((0, 3), dtype), table(4, 3, dtype)
    assert fe.pairwise_distances(none, some).shape == (0, 4)
    assert fe.pairwise_distances(some, none).shape == (4, 0)
    assert fe.in_spheres(some, none, []).shape == (4, 0)
    assert [part.shape for part in fe.nearest(none, some, k=2)] == [(0, 2), (0, 2)]


@pytest.mark.parametrize("columns", [1007, 1009, 4100])
def test_long_runs_of_differing_bits_do_not_overflow(columns):
    rows = np.repeat((np.arange(20) % 2 == 1)[:, None], columns, axis=1)
    expected = (rows[:, :1] != rows[:, 0]) * columns
    np.testing.assert_array_equal(fe.pairwise_distances(rows, metric="manhattan"), expected)
