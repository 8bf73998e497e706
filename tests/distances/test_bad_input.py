import numpy as np
import pytest

import fastetalon as fe
from fastetalon._index import Index
from tests.distances.tables import table


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine", "hamming"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinite")])
@pytest.mark.parametrize("name", ["X", "Y"])
def test_bad_values_are_named(name, value, word, metric):
    tables = {"X": table(7, 5), "Y": table(70, 5)}
    tables[name][6, 4] = value
    with pytest.raises(ValueError, match=rf"{name}\[6, 4\] is {word}"):
        fe.pairwise_distances(**tables, metric=metric)


@pytest.mark.parametrize(
    ("n", "m", "columns", "k"),
    [
        *(
            (n, m, columns, 1)
            for n, m in [(1, 9), (4, 9), (3000, 4), (3000, 5)]
            for columns in (3, 277)
        ),
        (2, 40_000, 47, 2),
        (500, 900, 277, 1),
        (9, 99, 3, 50),
    ],
)
@pytest.mark.parametrize("name", ["X", "Y"])
def test_every_route_sees_the_last_value(name, n, m, columns, k):
    tables = {"X": table(n, columns), "Y": table(m, columns)}
    tables[name][-1, -1] = np.nan
    with pytest.raises(ValueError, match=rf"{name}\[{len(tables[name]) - 1}, {columns - 1}\]"):
        fe.nearest(**tables, k=k)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
@pytest.mark.parametrize(("n", "m", "columns"), [(1, 300, 5), (6, 75, 5), (75, 6, 5), (5, 21, 277)])
def test_a_bad_value_is_seen_in_any_row(n, m, columns, value, metric):
    tables = {"X": table(n, columns), "Y": table(m, columns)}
    for name, rows in tables.items():
        for row in range(len(rows)):
            spoilt = rows.copy()
            spoilt[row, row % columns] = value
            with pytest.raises(ValueError, match=rf"{name}\[{row}, {row % columns}\]"):
                fe.nearest(**tables | {name: spoilt}, metric=metric)


@pytest.mark.parametrize("n", [1, 9])
def test_scale_is_judged_by_the_values_and_not_by_their_distances(n):
    X, Y = np.ones((n, 3), np.float32), np.ones((80, 3), np.float32)
    assert not fe.nearest(X, Y)[0].any()
    for scale, message in ((1e19, "overflow"), (1e-17, "underflow")):
        with pytest.raises(ValueError, match=message):
            fe.nearest(X * scale, Y * scale)
    Y[:-1] = 1e-17
    assert (fe.nearest(X * 1e-17, Y)[1] == 0).all()


@pytest.mark.parametrize("columns", [5, 300])
def test_tiny_values_are_refused_in_tables_of_any_length(columns):
    X, Y = table(11, columns) * 1e-19, table(90, columns)[::-1] * 1e-19
    for n in range(1, len(X)):
        for m in range(2, len(Y)):
            with pytest.raises(ValueError, match="underflow"):
                fe.nearest(X[:n], Y[:m], k=2)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "bool"])
def test_a_zero_row_has_no_cosine(dtype):
    X = table(4, 3, dtype)
    X[2] = 0
    with pytest.raises(ValueError, match=r"centers\[2\] is all zeros"):
        fe.in_spheres(X[:1], X, 1, metric="cosine")


ROWS = np.float32([[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fe.pairwise_distances(ROWS * 1e20), ValueError, r"X\[1, 1\] .* overflow .*64"),
        (lambda: fe.pairwise_distances(ROWS * 1e-25), ValueError, "underflow"),
        (lambda: fe.pairwise_distances(ROWS, metric="l2"), ValueError, "metric must be one of"),
        (lambda: fe.pairwise_distances(ROWS, [[1]]), ValueError, "X has 2 columns, but Y has 1"),
        (lambda: fe.nearest([[-1]], np.uint64([[2**63]])), ValueError, "no integer dtype"),
        (lambda: fe.nearest(ROWS, ROWS, k=0), ValueError, "k must be from 1 to the 2 rows"),
        (lambda: fe.nearest(ROWS, ROWS, k=3), ValueError, "k must be from 1 to the 2 rows"),
        (lambda: fe.nearest(ROWS, ROWS, k=1.5), TypeError, "k must be a whole number"),
        (lambda: fe.in_spheres(ROWS, ROWS, [1, np.nan]), ValueError, r"radii\[1\] is nan"),
        (lambda: fe.in_spheres(ROWS, ROWS, [-1, 1]), ValueError, r"radii\[0\] is -1"),
        (lambda: fe.in_spheres(ROWS, ROWS, [1]), ValueError, "one for each of the 2 rows"),
        (lambda: Index([[np.nan]], name="etalons"), ValueError, r"etalons\[0, 0\] is NaN"),
    ],
)
def test_bad_calls_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
