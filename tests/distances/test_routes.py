import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastetalon as fe
from fastetalon._index import Index, screening, walk
from tests.distances.tables import (
    assert_all_three_agree,
    assert_nearest_sorts,
    scipy_distances,
    table,
)

examples = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@pytest.fixture(autouse=True)
def default_threads():
    yield
    fe.set_threads(None)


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
