import numpy as np
import pytest

from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel

LANES = 16
reverse = simd.shuffler(tuple(range(LANES))[::-1])


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    # These kernels' source is not part of the cache's seal.
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))


@helper
def hypot(a, b):
    return simd.sqrt(simd.fma(a, a, b * b))


@kernel
def float_functions(x, out):
    a, b = simd.load(x, (0, 0), LANES), simd.load(x, LANES, LANES)
    simd.store(out, (0, 0), (2 - a) * b / 4 + 1)
    simd.store(out, (1, 0), hypot(a, b))
    simd.store(out, (2, 0), simd.select((a < b) & (a >= 0), simd.absolute(b), 7))
    simd.store(out, (3, 0), simd.minimum(a, 0) + simd.maximum(a, b) + simd.floor(b))
    simd.store(out, (4, 0), reverse(a, a))
    simd.store(out, (5, 0), simd.concat(simd.second_half(a), simd.first_half(b)))
    return simd.total(a), simd.smallest(a), simd.largest(a), simd.lane(a, 3), simd.item(x, (1, 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_match_numpy(dtype):
    a, b = x = np.random.default_rng(0).normal(size=(2, LANES)).astype(dtype)
    out = np.empty((6, LANES), dtype)
    scalars = float_functions(x, out)
    expected = [
        (2 - a) * b / 4 + 1,
        np.hypot(a, b),
        np.where((a < b) & (a >= 0), abs(b), 7),
        np.minimum(a, 0) + np.maximum(a, b) + np.floor(b),
        a[::-1],
        np.r_[a[8:], b[:8]],
    ]
    np.testing.assert_allclose(out, expected, atol=1e-6)
    np.testing.assert_allclose(scalars, [a.sum(), a.min(), a.max(), a[3], b[2]], atol=1e-6)


@kernel
def integer_functions(x, out):
    a = simd.load(x, 0, LANES)
    wide = simd.convert(a, np.int32)
    simd.store(out, (0, 0), simd.absolute(simd.iota(np.int32, LANES) - wide) << 1)
    simd.store(out, (1, 0), simd.convert(simd.popcount(a >> 1), np.int32))
    simd.store(out, (2, 0), simd.reinterpret(simd.convert(a, np.float32), np.int32))
    simd.store(out, (3, 0), simd.convert(a > 127, np.int32) + simd.zeros(np.int32, LANES))
    mask = simd.bits(a > simd.splat(np.uint8(127), LANES))
    return simd.count_bits(mask), simd.lowest_bit(mask)


def test_unsigned_bytes_stay_unsigned():
    x = np.arange(0, 256, 16, dtype=np.uint8)
    out = np.empty((4, LANES), np.int32)
    assert integer_functions(x, out) == (8, 8)
    expected = [
        abs(np.arange(LANES) - x) * 2,
        np.bitwise_count(x >> 1),
        x.astype(np.float32).view(np.int32),
        x > 127,
    ]
    np.testing.assert_array_equal(out, expected)


@kernel
def copy_first(x, count, out):
    staged = simd.scratch(np.float32, LANES)
    simd.store(staged, 0, simd.load_first(x, 0, LANES, count))
    simd.store_first(out, 0, simd.load(staged, 0, LANES), count)
    return simd.total(simd.load(staged, 0, LANES))


@pytest.mark.parametrize("count", [-3, 0, 5, 16, 2**40])
def test_partial_accesses_touch_only_the_first_lanes(count):
    out = np.zeros(LANES + 1, np.float32)
    kept = np.clip(count, 0, LANES)
    assert copy_first(np.ones(LANES, np.float32), count, out) == kept
    np.testing.assert_array_equal(out, np.arange(LANES + 1) < kept)


def test_an_access_past_the_end_is_caught_with_bounds_checking(monkeypatch):
    monkeypatch.setattr("numba.core.config.BOUNDSCHECK", 1)

    @kernel
    def sum_from(x, start):
        return simd.total(simd.load(x, start, LANES))

    assert sum_from(np.ones(20), 4) == LANES
    for start in (5, -1):
        with pytest.raises(IndexError):
            sum_from(np.ones(20), start)


def test_read_only_arrays_reuse_the_compiled_code_and_strided_ones_are_refused():
    x = np.ones(LANES, np.float32)
    x.flags.writeable = False
    assert copy_first(x, 2, x.copy()) == copy_first(x.copy(), 2, x.copy()) == 2
    assert len(copy_first.signatures) == 1
    with pytest.raises(TypeError, match="C-contiguous"):
        copy_first(x[::2], 2, x.copy())


def test_a_helper_cannot_be_called_from_python():
    with pytest.raises(TypeError, match="only from a kernel"):
        hypot(1.0, 2.0)
