import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastetalon._tables import as_table, check_finite

CLEAN = np.arange(12, dtype=np.float32).reshape(3, 4)
FORMS = {
    "Fortran order": np.asfortranarray(CLEAN),
    "strided": np.repeat(CLEAN, 2, axis=1)[:, ::2],
    "big-endian": CLEAN.astype(">f4"),
    "float16": CLEAN.astype(np.float16),
    "unaligned": np.frombuffer(b"." + CLEAN.tobytes(), np.float32, offset=1).reshape(3, 4),
    "nothing masked": np.ma.masked_array(CLEAN),
    "data frame": pd.DataFrame(CLEAN),
}


@pytest.mark.parametrize("values", FORMS.values(), ids=FORMS)
def test_any_form_becomes_the_clean_array(values):
    table = as_table(values, "X")
    np.testing.assert_array_equal(table, CLEAN, strict=True)
    assert type(table) is np.ndarray
    assert table.flags.c_contiguous
    assert table.flags.aligned


@pytest.mark.parametrize("values", [CLEAN.tolist(), CLEAN.astype(object), CLEAN.astype("g")])
def test_other_numbers_become_float64(values):
    np.testing.assert_array_equal(as_table(values, "X"), CLEAN.astype(float), strict=True)


def test_a_clean_array_is_copied_only_for_another_dtype():
    assert as_table(CLEAN, "X") is CLEAN
    assert as_table(CLEAN, "X", np.float64).dtype == np.float64


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (CLEAN[0], ValueError, r"Y must be 2-D.*reshape\(1, -1\)"),
        (CLEAN[None], ValueError, "Y must be 2-D.*flatten"),
        (CLEAN[:, :0], ValueError, "Y has 0 feature"),
        (CLEAN * 1j, ValueError, r"Complex data.*abs\(Y\)"),
        (np.ma.masked_equal(CLEAN, 6), ValueError, r"Y\[1, 2\] is masked"),
        (list(np.ma.masked_equal(CLEAN, 6)), ValueError, r"Y\[1, 2\] is masked"),
        ([[1, 2], [3]], ValueError, "Y must hold numbers, in rows of one length"),
        ([["1", "2"]], ValueError, "Y must hold numbers"),
        ([[{}]], TypeError, "Y must hold numbers"),
        (sparse.csr_array(CLEAN), TypeError, r"Y is sparse.*toarray"),
    ],
)
def test_what_is_no_table_is_explained(values, error, message):
    with pytest.raises(error, match=message):
        as_table(values, "Y")


def test_the_first_bad_value_is_named():
    table = np.zeros((200_000, 3))
    check_finite(table, "X")
    table[150_000, 2], table[160_000, 0] = np.inf, np.nan
    with pytest.raises(ValueError, match=r"X\[150000, 2\] is infinite"):
        check_finite(table, "X")
