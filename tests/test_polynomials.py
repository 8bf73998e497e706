from fractions import Fraction
from math import factorial

import numpy as np
import pytest

import fastetalon as fe
from fastetalon import reference

FAMILIES = [
    (fe.zernike_indices, fe.zernike_radial, reference.zernike_radial),
    (fe.pseudo_zernike_indices, fe.pseudo_zernike_radial, reference.pseudo_zernike_radial),
]
both_families = pytest.mark.parametrize(("indices", "radial", "twin"), FAMILIES)


def exact_radial(n, m, rho, pseudo):
    """The textbook's factorial sum, in rationals."""
    if pseudo:
        terms = [(2 * n + 1 - s, s, n - m - s, n + m + 1 - s, n - s) for s in range(n - m + 1)]
    else:
        half = (n - m) // 2
        terms = [(n - s, s, half - s, half + m - s, n - 2 * s) for s in range(half + 1)]
    top, bottom = rho.as_integer_ratio()
    total = 0
    for above, s, a, b, power in terms:
        coefficient = factorial(above) // (factorial(s) * factorial(a) * factorial(b))
        total += (-1) ** s * coefficient * top**power * bottom ** (n - power)
    return float(Fraction(total, bottom**n))


def test_indices_are_sorted_by_n_then_m():
    assert fe.zernike_indices(3).tolist() == [[0, 0], [1, 1], [2, 0], [2, 2], [3, 1], [3, 3]]
    assert fe.pseudo_zernike_indices(1).tolist() == [[0, 0], [1, 0], [1, 1]]
    assert (len(fe.zernike_indices(12)), len(fe.pseudo_zernike_indices(9))) == (49, 55)
    np.testing.assert_array_equal(fe.zernike_indices(100), reference.zernike_indices(100))
    np.testing.assert_array_equal(fe.pseudo_zernike_indices(7), reference.pseudo_zernike_indices(7))


@both_families
def test_order_100_matches_exact_rationals(indices, radial, twin):
    rho = [0.0, 2.0**-14, 1 / 64, 0.3125, 0.75, 1 - 2.0**-12, 1.0]
    pairs, pseudo = indices(100), radial is fe.pseudo_zernike_radial
    chosen = np.flatnonzero((pairs[:, 0] >= 99) | (pairs[:, 0] <= 12) | (pairs[:, 1] <= 1))
    exact = [[exact_radial(n, m, r, pseudo) for r in rho] for n, m in pairs[chosen].tolist()]
    np.testing.assert_allclose(radial(rho, 100)[chosen], exact, rtol=0, atol=1e-10)
    np.testing.assert_allclose(twin(rho, 100)[chosen], exact, rtol=0, atol=1e-10)


@both_families
@pytest.mark.parametrize("shape", [(), (0,), (1,), (33,), (3, 7), (2, 0), (2049,), (40_001,)])
def test_radii_of_any_shape(indices, radial, twin, shape):
    rho = np.random.default_rng(0).random(shape)
    values = radial(rho.T, 6)
    assert values.shape == (len(indices(6)), *shape[::-1])
    np.testing.assert_allclose(values, twin(rho.T, 6), atol=1e-12)


@both_families
def test_single_precision_is_kept_and_loses_only_its_rounding(indices, radial, twin):
    rho = np.linspace(0, 1, 37, dtype=np.float32)
    values = radial(rho, 60)
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, twin(rho, 60), rtol=1e-6, atol=1e-9)


@both_families
def test_bad_input_is_refused(indices, radial, twin):
    for order in (-1, 101):
        with pytest.raises(ValueError, match="order must be from 0 to 100"):
            indices(order)
    with pytest.raises(TypeError, match="order must be a whole number"):
        radial([0.5], 2.0)
    with pytest.raises(ValueError, match=r"rho has a NaN .* \[1\]"):
        radial([0.5, np.nan], 2)
    with pytest.raises(ValueError, match="rho has dtype complex"):
        radial([0.5j], 2)
    with pytest.raises(ValueError, match="rho is a masked array"):
        radial(np.ma.array([0.5]), 2)


def test_a_result_on_huge_pages_repeats_a_small_one():
    rho = np.linspace(0, 1, 1001)
    found = fe.zernike_radial(np.tile(rho, 99), 12)
    assert (found.reshape(49, 99, 1001) == fe.zernike_radial(rho, 12)[:, None]).all()
