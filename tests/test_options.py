import numpy as np
import pytest

import fastetalon as fe
from fastetalon._options import flag, whole_number


@pytest.mark.parametrize("caught", [TypeError, ValueError])
def test_a_wrong_type_is_caught_as_either_error(caught):
    for value in (1.0, True, "1", None):
        with pytest.raises(caught, match="k must be a whole number"):
            whole_number(value, "k")
    with pytest.raises(caught, match="split must be True or False"):
        flag("no", "split")


def test_limits_are_inclusive_and_named():
    assert [whole_number(np.int8(n), "k", 2, 5) for n in (2, 5)] == [2, 5]
    with pytest.raises(ValueError, match="k must be from 2 to 5, not 6"):
        whole_number(6, "k", 2, 5)
    with pytest.raises(ValueError, match="k must be 1 or more, not 0"):
        whole_number(0, "k")


@pytest.mark.parametrize("draw", [fe.datasets.views, fe.scenes.belt])
def test_sample_data_takes_a_random_state_as_classifiers_do(draw):
    shapes, names = fe.datasets.aircraft()
    first, again = (draw(shapes, names, 2, random_state=np.random.RandomState(1)) for _ in range(2))
    assert np.array_equal(first[0], again[0])
    with pytest.raises(ValueError, match="random_state must be"):
        draw(shapes, names, 2, random_state="x")
