import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import base, exceptions
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import fastetalon as fe
from fastetalon._estimator import clone
from tests.toy import LABELS, POINTS, Toy


def test_options_nest():
    model = Toy().set_params(inner__option=3, inner=Toy())
    assert model.get_params(deep=False).keys() == {"option", "inner"}
    assert model.get_params()["inner__option"] == 3
    assert repr(model) == "Toy(inner=Toy(option=3))"


@pytest.mark.parametrize(("key", "message"), [("typo", "option, inner"), ("inner__k", "is None")])
def test_unknown_options_are_refused(key, message):
    with pytest.raises(ValueError, match=message):
        Toy().set_params(**{key: 1})


@pytest.mark.parametrize("copier", [clone, base.clone])
def test_a_clone_is_unfitted_and_independent(copier):
    model = Toy(option=[1], inner=Toy()).fit(POINTS, LABELS)
    twin = copier(model)
    assert repr(twin) == repr(model)
    assert twin.option is not model.option
    assert twin.inner is not model.inner
    assert not hasattr(twin, "classes_")


@pytest.mark.parametrize("kind", [fe.NotFittedError, exceptions.NotFittedError, ValueError])
def test_an_unfitted_model_raises_what_callers_catch(kind):
    with pytest.raises(kind, match="Toy is not fitted") as caught:
        Toy().predict(POINTS)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), kind)


def test_scikit_learn_is_never_imported(pytestconfig):
    script = (
        "import sys, fastetalon; from tests.toy import Toy\n"
        "try: Toy().predict([[0]])\n"
        "except fastetalon.NotFittedError: print('sklearn' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert output.strip() == b"False"


def test_a_pickle_carries_the_state_and_not_the_derived_tables():
    data = pickle.dumps(Toy(option=(1, 2), inner=Toy()).fit(POINTS, LABELS))
    model = pickle.loads(data)
    assert len(data) < 2000 < model._derived.nbytes
    assert model.option == (1, 2)
    assert model.predict(POINTS).tolist() == model.inner_.predict(POINTS).tolist() == LABELS
    assert repr(pickle.loads(pickle.dumps(Toy(option=1)))) == "Toy(option=1)"


def test_a_pickle_keeps_what_a_user_added():
    model = Toy().fit(POINTS, LABELS)
    model.note, model.threshold_ = "line 3", 0.5
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.note, copy.threshold_) == ("line 3", 0.5)


@pytest.mark.parametrize(
    "check",
    [
        "check_classifiers_classes",
        "check_classifiers_regression_target",
        "check_estimators_pickle",
        "check_estimators_unfitted",
        "check_get_params_invariance",
        "check_requires_y_none",
        "check_set_params",
        "check_supervised_y_2d",
        "check_supervised_y_no_nan",
        "check_valid_tag_types",
    ],
)
def test_scikit_learn_accepts_the_protocol(check):
    getattr(estimator_checks, check)("Toy", Toy())


def test_a_grid_search_runs():
    X, y = np.arange(8.0)[:, None] % 2, [0, 1] * 4
    search = GridSearchCV(Toy(inner=Toy()), {"inner__option": [1, 2]}, scoring="accuracy", cv=2)
    assert base.is_classifier(Toy())
    assert search.fit(X, y).best_score_ == 1
