import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_wine

import fastetalon as fe
from fastetalon.classifiers._hierarchy import _Search
from fastetalon.classifiers.splitting import FALLBACKS

# As in the manual: four classes of four, and only object 5 lies in two spheres, those of 2 and 3.
MANUAL = np.array(
    [
        *[(-21, 0), (-19, 0), (-20, 1), (-20, -1)],
        *[(3, 0), (-3, 0), (0, 1), (0, -1)],
        *[(6, 4), (6, -4), (5, 0), (7, 0)],
        *[(0, 19), (0, 21), (1, 20), (-1, 20)],
    ],
    float,
)
DIGITS = np.repeat([1, 2, 3, 4], 4)


def test_the_manuals_levels():
    model = fe.SplittingEtalons().fit(MANUAL, DIGITS)
    first, second = model.levels_
    assert first.etalons.tolist() == [[-20, 0], [0, 0], [6, 0], [0, 20]]
    assert (first.labels.tolist(), first.radii.tolist()) == ([1, 2, 3, 4], [1, 3, 4, 1])
    assert [part.tolist() for part in second] == [[[3, 0]], [2], [0]]
    assert [rows.tolist() for rows in model.level_objects(MANUAL)] == [list(range(16)), [4]]
    assert model.score(MANUAL, DIGITS) == 1


def test_the_manuals_recognitions():
    model = fe.SplittingEtalons().fit(MANUAL, DIGITS)
    label, rule, steps = model.explain([0, 20.5])
    assert (label, rule, len(steps)) == (4, "one sphere", 1)
    label, rule, (first, second) = model.explain([2.5, 0])
    assert (label, rule) == (2, "nearest etalon")
    assert first.labels[first.held].tolist() == [2, 3]
    assert first.distances[:3].tolist() == [22.5, 2.5, 3.5]
    assert (second.distances, second.radii, second.competing, second.held) == (0.5, 0, True, False)


def test_the_three_fallbacks():
    # Level 1: "a" spans -4 to 4, "b" 3 to 7 and "c" 20 alone. Level 2: "a" at 4, "b" at 3.
    X, y = np.array([[-4, 0, 4, 3, 5, 7, 20]]).T, list("aaabbbc")
    answers = {
        fallback: fe.SplittingEtalons(fallback=fallback)
        .fit(X, y)
        .predict([[3.9], [15], [1]])
        .tolist()
        for fallback in FALLBACKS
    }
    assert answers == {
        "nearest": ["a", "c", "a"],
        "previous": ["b", "c", "a"],
        "refuse": [None, None, "a"],
    }


def test_a_refusal_is_no_class_but_has_a_nearest_one():
    model = fe.SplittingEtalons(fallback="refuse").fit(MANUAL, DIGITS)
    queries = [[0, 22], [0, 20]]
    assert model.explain(queries[0])[:2] == (None, "refused")
    assert model.score(queries, [4, 4]) == 0.5
    best, _, distances, refused = model._rank(queries)
    assert (best.tolist(), distances.tolist(), refused.tolist()) == ([3, 3], [2, 0], [True, False])
    assert model.set_params(epsilon=1).fit(MANUAL, DIGITS).predict(queries).tolist() == [4, 4]


@pytest.mark.parametrize(("load", "sizes"), [(load_digits, [1797, 1796]), (load_wine, [178, 119])])
def test_the_literal_method_ends_where_it_sticks(load, sizes):
    X, y = load(return_X_y=True)
    model = fe.SplittingEtalons(split=False).fit(X, y)
    assert [len(rows) for rows in model.level_objects(X)] == sizes


def test_splitting_reads_digits_with_few_etalons():
    X, y = load_digits(return_X_y=True)
    model = fe.SplittingEtalons().fit(X[::2], y[::2])
    assert model.score(X[::2], y[::2]) == 1
    assert model.score(X[1::2], y[1::2]) > 0.96
    assert model.n_etalons_ < 0.15 * len(X[::2])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "hamming"])
def test_random_labels_are_learnt_unless_etalons_run_out(metric):
    rng = np.random.default_rng(0)
    X, y = rng.integers(1, 5, (400, 20)).astype(float), rng.integers(0, 3, 400)
    assert fe.SplittingEtalons(metric=metric).fit(X, y).score(X, y) == 1
    assert 40 < fe.SplittingEtalons(metric=metric, max_etalons=50).fit(X, y).n_etalons_ <= 50


@pytest.mark.parametrize("split", [False, True])
def test_of_identical_objects_the_majority_wins(split):
    X, y = [[0.0], [-0.0], [0.0], [9], [9], [9]], ["a", "b", "b", "c", "c", "d"]
    assert fe.SplittingEtalons(split=split).fit(X, y).predict([[0], [9]]).tolist() == ["b", "c"]


def test_objects_that_differ_only_in_sign_do_not_vote_together():
    X, y = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1], [1, 1]]), list("aabba")
    assert fe.SplittingEtalons().fit(X, y).predict(X).tolist() == y


def test_the_farthest_float32_object_lies_in_its_sphere_in_any_dtype():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 20
    X = (rng.normal(0, 9, (20, 30))[y] + rng.normal(size=(200, 30))).astype(np.float32)
    model = fe.SplittingEtalons(fallback="refuse").fit(X, y)
    assert model.score(X, y) == model.score(X.tolist(), y) == 1


def test_explain_takes_one_row_and_checks_its_names():
    frame = pd.DataFrame(MANUAL, columns=["x", "y"])
    model = fe.SplittingEtalons().fit(frame, DIGITS)
    assert model.explain(frame.iloc[0]).label == 1
    with pytest.raises(ValueError, match="feature names"):
        model.explain(frame.iloc[0, ::-1])
    with pytest.raises(ValueError, match="one row"):
        model.explain(MANUAL)


def by_the_book(model, x):
    rivals, before = set(model.classes_), None
    for etalons, labels, radii in model.levels_:
        distances = np.sqrt(((etalons - x) ** 2).sum(axis=1))
        competing = [at for at in np.argsort(distances, kind="stable") if labels[at] in rivals]
        holders = [labels[at] for at in competing if distances[at] <= radii[at]]
        if not competing:
            return before, "no class left"
        if not holders and model.fallback == "refuse":
            return None, "refused"
        if not holders and model.fallback == "previous" and before is not None:
            return before, "level before"
        if not holders:
            return labels[competing[0]], "nearest etalon"
        rivals, before = set(holders), holders[0]
        if len(rivals) == 1:
            return before, "one sphere"
    return before, "nearest holder"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 25), st.sampled_from(list(FALLBACKS)), st.booleans())
def test_decisions_follow_the_method(seed, classes, fallback, split):
    rng = np.random.default_rng(seed)
    y = np.arange(6 * classes) % classes
    X = rng.normal(0, classes**0.5, (classes, 2))[y] + rng.normal(size=(len(y), 2))
    model = fe.SplittingEtalons(fallback=fallback, split=split, epsilon=1e-9).fit(X, y)
    queries = X[:25] + rng.normal(0, 0.5, X[:25].shape)
    expected = [by_the_book(model, x) for x in queries]
    assert [model.explain(x)[:2] for x in queries] == expected
    assert model.predict(queries).tolist() == [label for label, _ in expected]
    assert not split or model.score(X, y) == 1


def test_the_search_follows_etalons_that_move_vanish_and_appear():
    rng = np.random.default_rng(0)
    X, etalons = (rng.integers(0, 9, (count, 2)).astype(float) for count in (200, 40))
    search, numbers = _Search(X, "euclidean"), np.arange(40)
    for _ in range(20):
        for ours, exact in zip(search.one(etalons, numbers), fe.nearest(X, etalons), strict=True):
            assert (ours == exact).all()
        numbers = np.delete(np.arange(43), rng.choice(40, 3, replace=False))
        etalons = np.vstack([etalons, X[rng.choice(200, 3)]])[numbers]
        etalons[rng.choice(40, 3)] += 1
