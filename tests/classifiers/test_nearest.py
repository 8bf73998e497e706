"""NearestEtalon and KNearestNeighbors."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import fastetalon as fe

RNG = np.random.default_rng(0)
y = np.arange(120) % 4
X = RNG.normal(size=(4, 11))[y] + RNG.normal(size=(120, 11)) * RNG.uniform(0.5, 2, (4, 11))[y]
QUERIES = RNG.normal(0, 2, (200, 11))
METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}


def test_etalons_are_scikit_learns_centroids():
    ours, theirs = fe.NearestEtalon().fit(X, y), NearestCentroid().fit(X, y)
    np.testing.assert_allclose(ours.etalons_, theirs.centroids_)
    assert (ours.predict(QUERIES) == theirs.predict(QUERIES)).all()


@pytest.mark.parametrize(
    ("metric", "weighted"),
    [(metric, True) for metric in [*METRICS, "sqeuclidean", "chebyshev"]]
    + [(metric, False) for metric in METRICS],
)
def test_the_ranking_is_scipys(metric, weighted):
    columns = []
    for rows in (X[y == code] for code in range(4)):
        spread = rows.std(axis=0) if weighted else 1
        name = METRICS.get(metric, metric)
        columns.append(cdist(QUERIES / spread, [rows.mean(axis=0) / spread], name))
    expected = np.hstack(columns)
    model = fe.NearestEtalon(metric=metric, weighted=weighted).fit(X, y)
    best, runner_up, distances, _ = model._rank(QUERIES)
    assert (np.column_stack([best, runner_up]) == expected.argsort()[:, :2]).all()
    assert (model.predict(QUERIES) == best).all()
    np.testing.assert_allclose(distances, expected.min(axis=1))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_hamming_etalon_holds_the_commonest_values(weighted):
    rows = [[1, 7, 0], [1, 5, 3], [2, 5, 3], [4, 4, 4], [4, 0, 4], [0, 4, 9]]
    model = fe.NearestEtalon(metric="hamming", weighted=weighted).fit(rows, list("aaabbb"))
    assert model.etalons_.tolist() == [[1, 5, 3], [4, 4, 4]]
    assert model.predict([[1, 5, 9], [4, 4, 1]]).tolist() == ["a", "b"]


def test_a_class_of_one_example_borrows_the_others_spread():
    rows = [[-1, 5], [0, 5], [1, 5], [10, 5]]
    model = fe.NearestEtalon(weighted=True).fit(rows, ["many"] * 3 + ["one"])
    assert model.predict([[7, 5], [3, 99]]).tolist() == ["one", "many"]


def test_rows_that_cancel_out_still_give_a_direction():
    model = fe.NearestEtalon(metric="cosine").fit([[1, 0], [-1, 0], [0, 1]], [0, 0, 1])
    assert model.predict([[0.1, 1]]) == [1]


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_vote_as_scikit_learns_do(metric):
    ours = fe.KNearestNeighbors(k=7, metric=metric).fit(X, y % 2)
    theirs = KNeighborsClassifier(7, metric=metric).fit(X, y % 2)
    assert (ours.predict(QUERIES) == theirs.predict(QUERIES)).all()


def test_a_tied_vote_goes_to_the_nearer():
    assert fe.KNearestNeighbors(k=2).fit([[5], [0.1]], ["a", "z"]).predict([[0]]) == ["z"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 3)), min_size=1, max_size=40), st.data()
)
def test_votes_and_runners_up_with_many_ties(examples, data):
    k = data.draw(st.integers(1, len(examples)))
    model = fe.KNearestNeighbors(k=k).fit(
        *zip(*(([float(x)], c) for x, c in examples), strict=True)
    )
    ordered = sorted(examples, key=lambda example: abs(example[0]))
    winner = Counter(code for _, code in ordered[:k]).most_common(1)[0][0]
    best, runner_up, distances, _ = model._rank([[0.0]])
    assert model.predict([[0.0]]) == model.classes_[best] == winner
    assert distances == min(abs(x) for x, code in examples if code == winner)
    others = [code for _, code in ordered if code != winner]
    assert model.classes_[runner_up] == others[0] if others else runner_up == -1
