import numpy as np
import pytest
from sklearn.datasets import load_digits

import fastetalon as fe
from fastetalon.classifiers import lvq


def overlapping_classes(classes=3, count=240):
    rng = np.random.default_rng(1)
    y = np.arange(count) % classes
    return rng.normal(size=(classes, 6))[y] + rng.normal(size=(count, 6)), y


@pytest.mark.parametrize("rule", lvq.RULES)
@pytest.mark.parametrize(("classes", "per_class"), [(3, 2), (23, 3)])
def test_each_rule_moves_the_prototypes_as_its_twin_does(rule, classes, per_class):
    X, y = overlapping_classes(classes)
    options = {"rule": rule, "prototypes_per_class": per_class, "epochs": 2, "learning_rate": 0.05}
    ours, twin = fe.LVQ(**options).fit(X, y), fe.reference.LVQ(**options).fit(X, y)
    starts = fe.LVQ(**options | {"epochs": 0}).fit(X, y).prototypes_
    assert abs(ours.prototypes_ - starts).max() > 0.05
    np.testing.assert_allclose(ours.prototypes_, twin.prototypes_, atol=1e-3)
    assert (ours.prototype_labels_ == twin.prototype_labels_).all()


@pytest.mark.parametrize("rule", lvq.RULES)
def test_each_rule_reads_digits(rule):
    X, y = load_digits(return_X_y=True)
    assert fe.LVQ(rule=rule).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96


@pytest.mark.parametrize("rule", lvq.RULES)
def test_each_rule_stays_useful_on_heavily_overlapping_classes(rule):
    rng = np.random.default_rng(0)
    y = (rng.random(6000) < 0.3).astype(int)
    X = rng.normal(size=(6000, 2)) + y[:, None]
    assert fe.LVQ(rule=rule).fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.72


def test_a_small_class_gets_a_prototype_for_each_row():
    X, y = np.arange(12.0)[:, None], ["rare"] * 2 + ["common"] * 10
    labels = fe.LVQ(prototypes_per_class=4).fit(X, y).prototype_labels_.tolist()
    assert labels == ["common"] * 4 + ["rare"] * 2


def test_the_seed_matters_but_the_length_of_a_kernel_call_does_not(monkeypatch):
    X, y = overlapping_classes()
    expected = fe.LVQ(epochs=3).fit(X, y).prototypes_
    assert not np.allclose(fe.LVQ(epochs=3, random_state=1).fit(X, y).prototypes_, expected)
    monkeypatch.setattr(lvq, "WORK_PER_CALL", 5000)
    assert (fe.LVQ(epochs=3).fit(X, y).prototypes_ == expected).all()
