import numpy as np
import pytest

import fastetalon as fe

SHAPES, NAMES = fe.datasets.aircraft()


@pytest.mark.parametrize("pseudo", [False, True])
def test_the_chosen_order_is_the_lowest_that_is_accurate_enough(pseudo):
    options = {"accuracy": 0.98, "noise": 0.1, "pseudo": pseudo}
    order = fe.choose_order(SHAPES, NAMES, **options, max_order=9)
    with pytest.raises(ValueError, match=f"no order up to {order - 1} reaches the accuracy"):
        fe.choose_order(SHAPES, NAMES, **options, max_order=order - 1)
    family = fe.PseudoZernikeFeatures if pseudo else fe.ZernikeFeatures
    views, labels, _ = fe.datasets.views(SHAPES, NAMES, 200, noise=0.1, random_state=1)
    model = fe.Recognizer(features=family(order=order)).fit(SHAPES, NAMES)
    assert model.score(views, labels) > 0.94


def test_examples_are_not_tested_on_themselves():
    with pytest.raises(ValueError, match=r"the best is 0\.[0-5]"):
        fe.choose_order(SHAPES[[0, 1, 1, 0]], list("aabb"), accuracy=0.9, max_order=6)


def test_noise_that_erases_shapes_counts_as_errors():
    with pytest.raises(ValueError, match="no order up to 3"):
        fe.choose_order(SHAPES, NAMES, accuracy=0.9, noise=0.4, max_order=3, classifier=fe.LVQ())


def test_finer_shapes_and_closer_reconstructions_need_higher_orders():
    disc = np.hypot(*np.indices((65, 65)) - 32) < 25
    assert fe.choose_order([disc], error=0.1) <= 6
    assert 6 < fe.choose_order(SHAPES, error=0.2) < fe.choose_order(SHAPES, error=0.12)
    with pytest.raises(ValueError, match="no order up to 4 reaches the error"):
        fe.choose_order(SHAPES, error=0.01, max_order=4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either accuracy"),
        ({"accuracy": 0.9, "error": 0.1}, "either accuracy"),
        ({"accuracy": 95}, "at most 1"),
        ({"accuracy": 0.9, "noise": 20}, "noise must"),
        ({"accuracy": 0.9, "labels": None}, "labels"),
        ({"error": 0.1, "noise": 0.1}, "apply only to accuracy"),
        ({"error": -1}, "error must"),
        ({"error": 0.1, "max_order": 1}, "max_order must"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fe.choose_order(SHAPES, **{"labels": NAMES} | options)
