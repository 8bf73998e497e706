import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import fastetalon as fe
from fastetalon._index import Index, screening, walk

METRICS = ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "hamming"]
examples = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@pytest.fixture(autouse=True)
def default_threads():
    yield
    fe.set_threads(None)


def table(rows, columns, dtype="float32", seed=0):
    """Return random rows, none of them all zeros, with some values and rows repeated."""
    rng = np.random.default_rng([seed, rows, columns])
    values = rng.normal(size=(rows, columns))
    values = np.where(rng.random(values.shape) < 0.3, np.round(values), values)
    values = {"bool": values > 0, "uint8": np.clip(128 + 80 * values, 0, 255)}.get(dtype, values)
    values = (values * 1000 if dtype.startswith("int") else values).astype(dtype)
    values[:, 0] += values[:, 0] == 0
    values[rows // 2 : rows // 2 + rows // 8] = values[: rows // 8]
    return values


def scipy_distances(X, Y, metric):
    return cdist(X.astype(float), Y.astype(float), metric.replace("manhattan", "cityblock"))


def assert_nearest_sorts(matrix, found):
    distances, indices = found
    order = np.argsort(matrix, axis=1, kind="stable")[:, : indices.shape[1]]
    np.testing.assert_array_equal(indices, order, strict=True)
    np.testing.assert_array_equal(distances, np.take_along_axis(matrix, order, 1), strict=True)


def assert_all_three_agree(X, Y, metric, ks):
    matrix = fe.pairwise_distances(X, Y, metric=metric)
    for k in ks:
        assert_nearest_sorts(matrix, fe.nearest(X, Y, k=k, metric=metric))
    exact = matrix[np.arange(len(Y)) % len(X), np.arange(len(Y))]
    for radii in (exact, np.nextafter(exact, 0), np.nextafter(exact.astype(float), 0)):
        inside = fe.in_spheres(X, Y, radii, metric=metric)
        np.testing.assert_array_equal(inside, matrix <= radii, strict=True)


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


@pytest.mark.parametrize(
    ("dtype", "metric", "columns"),
    [
        ("float32", "euclidean", 2),
        ("float32", "euclidean", 47),
        ("float32", "euclidean", 277),
        ("float32", "cosine", 47),
        ("float32", "hamming", 7),
        ("float64", "euclidean", 19),
        ("uint8", "euclidean", 301),
        ("bool", "hamming", 301),
    ],
)
def test_the_three_functions_agree_to_the_bit(dtype, metric, columns):
    for n, m in ((1, 333), (6, 70), (131, 5), (131, 333)):
        X, Y = table(n, columns, dtype), table(m, columns, dtype)
        assert_all_three_agree(X, Y, metric, {1, 3, min(m, 40), m})


@examples
@given(
    n=st.integers(1, 150),
    m=st.integers(1, 150),
    columns=st.integers(1, 300),
    k=st.integers(1, 12),
    dtype=st.sampled_from(["float32", "uint8"]),
)
def test_any_shape_is_right(n, m, columns, k, dtype):
    X, Y = table(n, columns, dtype), table(m, columns, dtype, seed=1)
    expected = scipy_distances(X, Y, "euclidean")
    np.testing.assert_allclose(fe.pairwise_distances(X, Y), expected, rtol=2e-6)
    assert_all_three_agree(X, Y, "euclidean", [min(k, m)])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("columns", [47, 277])
def test_no_bit_depends_on_batches_threads_or_roles(columns, metric):
    X, Y = table(700, columns), table(300, columns)
    whole = fe.pairwise_distances(X, Y, metric=metric)
    for threads in (1, 3):
        fe.set_threads(threads)
        np.testing.assert_array_equal(fe.pairwise_distances(Y, X, metric=metric).T, whole)
    for rows, items in ((np.s_[5:6], np.s_[:]), (np.s_[:], np.s_[9:14]), (np.s_[3:9], np.s_[7:8])):
        part = fe.pairwise_distances(X[rows], Y[items], metric=metric)
        np.testing.assert_array_equal(part, whole[rows, items])
    assert not fe.pairwise_distances(X, metric=metric).diagonal().any()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("n", [1, 70, 300])
def test_many_slabs_answer_as_one(n, threads, monkeypatch):
    X, Y = table(n, 6), table(1001, 6)
    whole = fe.pairwise_distances(X, Y)
    monkeypatch.setattr(Index(Y)._query(X)[1], "slab_rows", 100)
    fe.set_threads(threads)
    np.testing.assert_array_equal(fe.pairwise_distances(X, Y), whole)
    assert_all_three_agree(X, Y, "euclidean", [1, 7, 150])
    assert_nearest_sorts(whole, Index(Y).nearest(X, 7))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_tie_of_roots_goes_to_the_first_wherever_the_two_lie(dtype):
    X, just_over = np.zeros((64, 2), dtype), np.sqrt(np.finfo(dtype).eps)
    for first, second in [(0, 1), (1, 3), (2, 4), (3, 8), (5, 1100), (1100, 1101), (1099, 1102)]:
        Y = np.full((1103, 2), 2, dtype)
        Y[first], Y[second] = (1, just_over), (1, 0)
        assert (fe.nearest(X, Y)[1] == first).all()


@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("n", [1, 100])
def test_unequal_squares_with_one_root_are_a_tie(n, k):
    X, Y = np.zeros((n, 2), np.float32), np.float32([[1, 2**-11.5], [1, 0], [2, 0]])
    assert np.diff(fe.pairwise_distances(X, Y, metric="sqeuclidean")[0, :2]) < 0
    distances, indices = fe.nearest(X, Y, k=k)
    assert (distances == 1).all()
    assert (indices == np.arange(k)).all()


HARD_TO_SCREEN = {
    "plain": lambda rows: rows,
    "far from the origin": lambda rows: rows + 20000,
    "on a coarse lattice": np.round,
    "heavy tails": lambda rows: rows**7,
    "in tight clusters": lambda rows: rows * 1e-4 + np.arange(len(rows))[:, None] // 100,
    "one loud column": lambda rows: rows * np.r_[1e4, np.ones(rows.shape[1] - 1)],
    "all equal": np.ones_like,
    "in the grid's corners": lambda rows: np.sign(rows + 3 * rows[:, :1]),
    "nearly underflowing": lambda rows: rows * np.geomspace(1e-24, 1e-12, len(rows))[:, None],
}


@pytest.mark.parametrize("change", HARD_TO_SCREEN.values(), ids=HARD_TO_SCREEN)
@pytest.mark.parametrize(("dtype", "columns"), [("float32", 5), ("float32", 277), ("float64", 47)])
@pytest.mark.parametrize("saved_ns", [1e6, 50], ids=["never giving up", "giving up"])
def test_screening_is_exact(saved_ns, dtype, columns, change, monkeypatch):
    monkeypatch.setattr(walk, "screened_slab_rows", lambda *_: 250)
    monkeypatch.setattr(screening, "_saved_ns", lambda *_: saved_ns)
    X, Y = (change(table(rows, columns, dtype)).astype(dtype) for rows in (150, 520))
    X[:20] = Y[300:320]
    X[20:25] *= 3
    for metric in ("euclidean", "sqeuclidean"):
        matrix = fe.pairwise_distances(X, Y, metric=metric)
        for k in (1, 9):
            assert_nearest_sorts(matrix, fe.nearest(X, Y, k=k, metric=metric))


def test_a_large_search_is_screened_and_exact(monkeypatch):
    screens = []
    monkeypatch.setattr(walk, "Screen", lambda *a: screens.append(a) or screening.Screen(*a))
    X, Y = table(500, 784), table(5000, 784)
    matrix = fe.pairwise_distances(X, Y, metric="cosine")
    assert_nearest_sorts(matrix, fe.nearest(X, Y, k=3, metric="cosine"))
    assert screens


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


@pytest.mark.parametrize("columns", [1007, 1009, 4100])
def test_long_runs_of_differing_bits_do_not_overflow(columns):
    rows = np.repeat((np.arange(20) % 2 == 1)[:, None], columns, axis=1)
    expected = (rows[:, :1] != rows[:, 0]) * columns
    np.testing.assert_array_equal(fe.pairwise_distances(rows, metric="manhattan"), expected)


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


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X.astype(">f8"),
        lambda X: X.repeat(2, 1)[:, ::2],
    ],
)
def test_small_calls_answer_alike_in_any_layout(change):
    X, Y = table(12, 7, "float64"), table(9, 7, "float64")
    for call in (fe.pairwise_distances, fe.nearest, lambda X, Y: fe.in_spheres(X, Y, 3.5)):
        np.testing.assert_array_equal(call(change(X), change(Y)), call(X, Y), strict=True)


def test_an_index_answers_as_the_functions_do_even_once_pickled():
    Y = table(70, 47)
    index = Index(Y)
    for X in (table(1, 47), table(1, 47, seed=1), table(1, 47, "float64"), table(200, 47)):
        for copy in (index, pickle.loads(pickle.dumps(index))):
            matrix = fe.pairwise_distances(X, Y)
            np.testing.assert_array_equal(copy.distances(X), matrix, strict=True)
            np.testing.assert_array_equal(copy.in_spheres(X, 9.0), matrix <= 9)
            assert_nearest_sorts(matrix, copy.nearest(X, 3))
    with pytest.raises(ValueError, match=r"X\[0, 0\] is NaN"):
        index.nearest(np.full((1, 47), np.nan, np.float32))


@pytest.mark.parametrize(
    ("dtype", "metric"), [("float32", "euclidean"), ("float32", "cosine"), ("uint8", "euclidean")]
)
def test_nearest_holds_no_matrix_and_no_copy_of_a_table(dtype, metric):
    Y = np.tile(table(1000, 600, dtype), (60, 1))
    fe.set_threads(2)
    fe.nearest(Y[:300], Y[:1000], metric=metric)
    tracemalloc.start()
    fe.nearest(Y[:300], Y, metric=metric)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < min(Y.nbytes, 80e6)
