import numpy as np
import pytest

from fastetalon._state import State

ENTRIES = {
    "table": np.arange(6.0).reshape(2, 3),
    "codes": np.array([0, 2, -1]),
    "infinite": np.array([np.inf]),
    "nan": np.array([np.nan]),
    "empty": np.empty((0, 3)),
    "twice": np.array(["a", "a"]),
    "flag": True,
}


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda s: s.array("absent", float, (1,)), "absent is missing"),
        (lambda s: s.array("flag", bool, ()), "not ndarray"),
        (lambda s: s.array("table", np.float32, (2, 3)), "dtype"),
        (lambda s: s.array("table", float, ("n",)), "shape"),
        (lambda s: s.array("table", float, ("n", "n")), r"not \(2, 2\)"),
        (lambda s: s.array("table", float, (2, 3), high=4), "above 4"),
        (lambda s: s.array("codes", int, ("n",), indexes="n"), "below 0"),
        (lambda s: s.array("codes", int, ("n",), indexes=2, low=-1), "above 1"),
        (lambda s: s.array("infinite", float, (1,)), "infinity"),
        (lambda s: s.array("nan", float, (1,), finite=False), "NaN"),
        (lambda s: s.array("empty", float, ("n", 3)), "empty"),
        (lambda s: s.labels("twice"), "twice"),
        (lambda s: s.value("flag", int), "not int"),
    ],
)
def test_a_wrong_entry_is_refused(read, message):
    with pytest.raises(ValueError, match=message):
        read(State(ENTRIES))


def test_right_entries_pass_and_fix_the_free_dimensions():
    state = State(ENTRIES)
    state.array("table", (np.float32, np.float64), ("n", "d"), low=0, high=5)
    state.array("codes", int, ("d",), indexes="d", low=-1)
    state.array("infinite", float, (1,), finite=False)
    state.array("empty", float, ("none", "d"), allow_empty=True, low=0)
    assert state.sizes == {"n": 2, "d": 3, "none": 0}


def test_arrays_reach_kernels_in_one_layout():
    stored = np.asfortranarray(ENTRIES["table"], ">f8")
    stored.flags.writeable = False
    array = State({"a": stored}).array("a", np.float64, (2, 3))
    np.testing.assert_array_equal(array, ENTRIES["table"], strict=True)
    assert array.flags.carray
