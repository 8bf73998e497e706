import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import fastetalon as fe
from fastetalon.evaluation import Evaluation, cross_validate, deal, evaluate, time_stages

NAMES = st.sampled_from("abcd")


def answer(nearest, is_known):
    return fe.Match(nearest if is_known else None, nearest, *[None] * 9)


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(NAMES, NAMES, st.booleans()), min_size=1))
def test_the_counts_are_those_of_scikit_learn(cases):
    truth, predicted, known = zip(*cases, strict=True)
    result = Evaluation(truth, list(map(answer, predicted, known)))
    expected = metrics.confusion_matrix(truth, predicted, labels=result.classes)
    np.testing.assert_array_equal(result.confusion(), expected)
    assert result.accuracy == metrics.accuracy_score(truth, predicted)
    assert [report.label for report in result.by_class()] == sorted(set(truth))
    for label, images, right, unknown, others in result.by_class():
        row = dict(zip(result.classes, expected[list(result.classes).index(label)], strict=True))
        assert (images, right) == (truth.count(label), row.pop(label))
        assert others == {name: count for name, count in row.items() if count}
        assert unknown == sum(t == label and not k for t, _, k in cases)


@given(st.lists(st.integers(0, 5)), st.integers(2, 9))
def test_every_class_is_dealt_evenly_and_always_taught(extra, folds):
    codes = np.array([0, 0, *extra])
    fold_of = deal(codes, folds)
    for code in set(codes):
        own = fold_of[codes == code]
        if len(own) == 1:
            assert own == -1
        else:
            assert np.ptp(np.bincount(own, minlength=folds)) <= 1


def test_cross_validation_equals_fitting_each_fold():
    images, labels, _ = fe.datasets.views(*fe.datasets.aircraft(), 20)
    labels = np.random.default_rng(0).permutation(labels)  # only a leak would get these right
    fold_of, expected = deal(np.unique(labels, return_inverse=True)[1], 3), labels.copy()
    for held in (fold_of == fold for fold in range(3)):
        expected[held] = fe.Recognizer().fit(images[~held], labels[~held]).predict(images[held])
    result = cross_validate(fe.Recognizer(), images, labels, folds=3)
    np.testing.assert_array_equal(result.predicted, expected)
    assert result.accuracy < 0.5


def test_a_fitted_model_is_tested_and_timed():
    model = fe.Recognizer().fit(*fe.datasets.aircraft())
    images, labels, _ = fe.datasets.views(*fe.datasets.aircraft(), 10)
    assert evaluate(model, images, labels).accuracy == 1
    assert min(time_stages(model, images)) > 0
    with pytest.raises(ValueError, match="no image"):
        evaluate(model, [], [])
    with pytest.raises(ValueError, match="two images"):
        cross_validate(model, *fe.datasets.aircraft())
