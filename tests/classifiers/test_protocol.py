"""What holds for every classifier."""

import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fastetalon as fe
from fastetalon._estimator import clone
from fastetalon._state import State

MODELS = [
    fe.NearestEtalon(),
    fe.NearestEtalon(weighted=True),
    fe.SplittingEtalons(),
    fe.KNearestNeighbors(),
    fe.LVQ(),
    fe.MLP(),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def blobs(count=90, width=5, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(count) % classes
    return 4 * rng.normal(size=(classes, width))[y] + rng.normal(size=(count, width)), y


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:Skipping check")
def test_scikit_learn_accepts_it(model):
    check_estimator(model)


@pytest.mark.parametrize(
    ("stage", "option", "values"),
    [
        (fe.NearestEtalon(), "weighted", [False, True]),
        (fe.SplittingEtalons(), "epsilon", [0, 0.5]),
        (fe.KNearestNeighbors(), "k", [1, 5]),
        (fe.LVQ(), "rule", ["lvq1", "glvq"]),
        (fe.MLP(), "hidden", [5, 20]),
    ],
)
def test_it_is_tuned_inside_a_pipeline(stage, option, values):
    grid = {f"{type(stage).__name__.lower()}__{option}": values}
    search = GridSearchCV(make_pipeline(StandardScaler(), stage), grid, cv=3)
    assert search.fit(*load_wine(return_X_y=True)).best_score_ > 0.9


class Color(enum.Enum):
    RED, GREEN, BLUE = range(3)


@pytest.mark.parametrize(
    "names", [["z", "a", "=1"], [7, -1, 10**12], [(1, "a"), (1, "b"), (0, "a")], list(Color)]
)
def test_labels_come_back_as_they_were_given(model, names):
    X, y = blobs()
    labels = [names[code] for code in y]
    assert model.fit(X, labels).predict(X).tolist() == labels


@pytest.mark.parametrize(("classes", "width"), [(2, 1), (5, 47), (200, 47), (5, 4225)])
def test_one_example_a_class_is_enough(model, classes, width):
    rng = np.random.default_rng(0)
    X, y = rng.random((classes, width), np.float32), np.arange(classes)
    near = X + rng.normal(0, 0.002, X.shape).astype(np.float32)
    assert model.fit(X, y).score(near, y) == 1


def test_constant_features_and_equal_points_give_a_working_model(model):
    X = np.array([[0.1, 0], [0.1, 0], [0.1, 0], [0.1, 9], [0.1, 10]])
    model.fit(X, ["b", "b", "a", "c", "c"])
    assert model.predict([[0.1, 9.5]]) == ["c"]
    assert model.predict([[0.1, 0]]) != ["c"]
    assert model.fit(np.ones((4, 3)), [0, 1, 0, 1]).predict(np.ones((1, 3))) in (0, 1)


def test_a_single_class_is_always_the_answer(model):
    model.fit([[1.0, 2], [3, 4]], ["only", "only"])
    assert model.predict([[9, 9]]) == ["only"]
    assert model._rank([[9, 9]]).runner_up == [-1]


@pytest.mark.parametrize("count", [1, 4000])
def test_small_differences_between_large_float32_values_count(model, count):
    X = np.full((2, 64), 20000, np.float32)
    X[:, 5] += 3, 1
    queries = np.full((count, 64), 20000, np.float32)
    assert (model.fit(X, ["far", "near"]).predict(queries) == "near").all()


def test_small_differences_between_large_float64_values_count(model):
    assert model.fit([[1e9 + 3], [1e9 + 1]], ["far", "near"]).predict([[1e9]]) == ["near"]


def test_bytes_do_not_wrap_round(model):
    X = np.array([[10, 100], [255, 20]], np.uint8)
    assert model.fit(X, ["near", "far"]).predict(np.array([[3, 200]], np.uint8)) == ["near"]
    pictures = np.repeat(np.array([[0], [255]], np.uint8), 512 * 512, axis=1)
    model.set_params(**{"hidden": 3} if isinstance(model, fe.MLP) else {})
    model.set_params(**{"epochs": 1} if isinstance(model, fe.LVQ) else {})
    assert model.fit(pictures, [0, 1]).predict(pictures).tolist() == [0, 1]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_unit_of_the_features_does_not_matter(model, scale):
    X, y = blobs()
    assert model.fit(X * scale, y).score(X * scale, y) == 1


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.int32),
        np.ndarray.tolist,
        pd.DataFrame,
    ],
)
def test_any_layout_gives_the_answers_of_a_clean_array(model, disguise):
    X, y = blobs()
    X = np.rint(X)
    expected = clone(model).fit(X, y).predict(X)
    assert (model.fit(disguise(X), y).predict(disguise(X)) == expected).all()


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinite")])
@pytest.mark.parametrize("count", [9, 40_000])
def test_a_missing_value_is_named(model, value, word, count):
    X, y = blobs()
    bad, labels = blobs(count)
    bad[-2, 3] = value
    message = rf"X\[{count - 2}, 3\] is {word}"
    with pytest.raises(ValueError, match=message):
        model.fit(bad, labels)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).predict(bad)


def test_masked_complex_and_stacked_arrays_are_refused(model):
    X, y = blobs()
    model.fit(X, y)
    for bad, message in [
        (np.ma.masked_greater(X, 3), "masked"),
        (X + 1j, "Complex"),
        (X.reshape(9, 10, 5), "2-D"),
        (X[:, :4], "4 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(bad)


@pytest.mark.parametrize("columns", [list("abcde"), None])
def test_reordered_columns_are_an_error(model, columns, tmp_path):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=columns)
    model.fit(frame, y).save(tmp_path / "model.npz")
    for fitted in (model, fe.load(tmp_path / "model.npz")):
        assert fitted.score(frame, y) == fitted.score(X, y) == 1
        with pytest.raises(ValueError, match="feature names should match"):
            fitted.predict(frame.iloc[:, ::-1])


def test_answers_do_not_depend_on_the_batch_or_the_threads(model):
    X, y = blobs(300, classes=20)
    queries = np.random.default_rng(1).normal(0, 4, (30_000, 5))
    together = model.fit(X, y).predict(queries)
    assert model.predict(queries[:0]).shape == (0,)
    assert [model.predict(row[None])[0] for row in queries[:50]] == together[:50].tolist()
    try:
        for threads in (1, 3):
            fe.set_threads(threads)
            assert (model.predict(queries) == together).all()
    finally:
        fe.set_threads(None)


def test_a_fit_is_repeatable_and_independent_of_its_input(model):
    X, y = blobs(classes=9, width=2)
    queries = np.random.default_rng(1).normal(0, 4, (500, 2))
    expected = clone(model).fit(X.copy(), y).predict(queries)
    model.fit(X, y)
    X[:] = 0
    assert (model.predict(queries) == expected).all()


def test_the_ranking_agrees_with_predict(model):
    X, y = blobs(classes=30)
    queries = np.random.default_rng(1).normal(0, 4, (3000, 5)).astype(np.float32)
    best, runner_up, distances, refused = model.fit(X.astype(np.float32), y)._rank(queries)
    assert (best == model.predict(queries)).all()
    assert ((runner_up != best) & (runner_up >= 0) & (runner_up < 30)).all()
    assert (distances is None) == isinstance(model, fe.MLP)
    assert refused is None


def test_saving_and_pickling_keep_the_answers(model, tmp_path):
    X, y = blobs(classes=9, width=2)
    queries = np.random.default_rng(1).normal(0, 4, (500, 2))
    model.fit(X, np.array(list("abcdefghi"))[y]).save(tmp_path / "model.npz")
    for copy in (fe.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert repr(copy) == repr(model)
        assert (copy.predict(queries) == model.predict(queries)).all()


def test_a_damaged_state_is_refused(model):
    state = model.fit(*blobs(classes=9, width=2))._state()
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    damaged = [{"width": 3}]
    for name, array in arrays.items():
        if name != "losses":
            damaged.append({name: array[:-1]})
        if name != "classes":
            damaged.append({name: array + (np.nan if array.dtype.kind == "f" else 10**6)})
    for change in damaged:
        with pytest.raises(ValueError, match=r"shape|holds|must"):
            clone(model)._restore(State(state | change))


@pytest.mark.parametrize(
    "bad",
    [
        fe.NearestEtalon(metric="nope"),
        fe.NearestEtalon(weighted="yes"),
        fe.SplittingEtalons(epsilon=-1),
        fe.SplittingEtalons(fallback=None),
        fe.SplittingEtalons(max_etalons=0),
        fe.KNearestNeighbors(k=1.5),
        fe.KNearestNeighbors(k=91),
        fe.LVQ(rule="lvq4"),
        fe.LVQ(learning_rate=1),
        fe.LVQ(random_state="x"),
        fe.MLP(hidden=(5, 5)),
        fe.MLP(goal=np.nan),
        fe.MLP(solver="lbfgs"),
    ],
    ids=repr,
)
def test_a_bad_option_is_named_and_leaves_the_model_unfitted(bad):
    option = repr(bad).partition("(")[2].partition("=")[0]
    with pytest.raises(ValueError, match=f"^{option} "):
        bad.fit(*blobs())
    with pytest.raises(ValueError, match="not fitted"):
        bad.predict(blobs()[0])
