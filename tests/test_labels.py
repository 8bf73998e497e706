import enum
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastetalon._labels import accuracy, encode_labels


class Part(enum.StrEnum):
    NUT = "nut"
    BOLT = "bolt"


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "b"],
        [True, False],
        [2.0, -1.0],
        [b"a", b"a\0"],
        ["a", "a\0", ""],
        [1, "1", b"1", (1,)],
        [2**63, -1],
        [(1, "a"), (1, 2), (0, 0)],
        [Path("b"), Path("a")],
        [Part.NUT, Part.BOLT],
    ],
    ids=repr,
)
def test_labels_come_back_with_their_types(labels):
    classes, codes = encode_labels(labels, len(labels))
    assert repr(classes[codes].tolist()) == repr(labels)
    assert accuracy(classes[codes], labels) == 1


@given(st.lists(st.integers() | st.text() | st.binary() | st.tuples(st.integers(), st.text())))
def test_any_mixture_is_encoded_faithfully(labels):
    classes, codes = encode_labels(labels)
    assert classes[codes].tolist() == labels
    assert len(classes) == len(set(labels))
    assert encode_labels(labels[::-1])[0].tolist() == classes.tolist()


@pytest.mark.parametrize(
    "container", [list, iter, np.array, pd.Series, pd.Categorical, lambda x: list(np.array(x))]
)
@pytest.mark.parametrize("labels", [[10, 2, 10], ["z", "a", "z"]])
def test_containers_agree_with_numpy(container, labels):
    classes, codes = encode_labels(container(labels))
    np.testing.assert_array_equal(classes, np.unique(labels), strict=True)
    assert codes.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", None], r"labels\[1\] is None"),
        (np.array([1, np.nan]), r"labels\[1\] is nan"),
        (pd.Series(["a", pd.NA], dtype="string"), r"labels\[1\]"),
        (np.ma.array([1, 2], mask=[0, 1]), r"labels\[1\]"),
        ([1, 0.5], "continuous"),
        ([1, True], "another type"),
        ([1, {}], "Unknown label type"),
        ([1, 2, 3], "3 entries for 2"),
        (np.eye(2), "1d array"),
        ("ab", "in a list"),
        ({"a", "b"}, "sequence"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        encode_labels(labels, 2)


def test_accuracy_is_weighted_and_tells_types_apart():
    assert accuracy(np.array([1, 2]), [1, 3], [3, 1]) == 0.75
    assert accuracy(np.array(["1", "a"]), [1, "a"]) == 0.5
    assert accuracy(np.array(["1", "2"]), [1, 2]) == 0
