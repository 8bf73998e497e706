import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from fastetalon._kernels.frames.runs import AREA
from fastetalon.segmentation.planes import (
    as_planes,
    despeckled,
    halved,
    pieces_above,
    recycled_planes,
    size_of,
)

quick = settings(max_examples=40, deadline=None, derandomize=True)


@st.composite
def pictures(draw):
    shape = draw(st.integers(1, 12)), draw(st.integers(1, 140)), draw(st.sampled_from([1, 3]))
    picture = np.random.default_rng(draw(st.integers(0, 99))).integers(0, 256, shape, np.uint8)
    return picture if shape[2] == 3 else picture[..., 0].copy()


def pixels_of(planes):
    return planes[:, :, 1 : size_of(planes)[1] + 1]


def channels_of(picture):
    return np.atleast_3d(picture).transpose(2, 0, 1)


@quick
@given(pictures())
def test_halving_averages_blocks(picture):
    channels = channels_of(picture)
    even = np.pad(channels, [(0, 0)] + [(0, side % 2) for side in channels.shape[1:]], "edge")
    sums = even.reshape(len(even), even.shape[1] // 2, 2, -1, 2).sum((2, 4))
    assert np.array_equal(pixels_of(halved(as_planes(picture))), (sums + 2) // 4)


@quick
@given(pictures())
def test_despeckling_is_a_median_or_a_clamp(picture):
    channels, planes = channels_of(picture), as_planes(picture)
    median = ndimage.median_filter(channels, (1, 3, 3), mode="nearest")
    assert np.array_equal(pixels_of(despeckled(planes, gentle=False)), median)
    ring = np.arange(9).reshape(1, 3, 3) != 4
    low = ndimage.minimum_filter(channels, footprint=ring, mode="nearest")
    high = ndimage.maximum_filter(channels, footprint=ring, mode="nearest")
    assert np.array_equal(pixels_of(despeckled(planes, gentle=True)), channels.clip(low, high))


@quick
@given(pictures(), st.sampled_from([100, 170, 240]), st.integers(0, 4))
def test_pieces_are_connected_components(picture, threshold, gap):
    mask = channels_of(picture)[0] > threshold
    grown = ndimage.binary_dilation(np.pad(mask, gap), np.ones((gap + 1, gap + 1)))
    labels = ndimage.label(grown, np.ones((3, 3)))[0][np.pad(mask, gap)]
    pieces = pieces_above(as_planes(picture), threshold, gap)
    assert pieces.table[:, AREA].tolist() == np.bincount(labels)[1:].tolist()


def test_large_planes_are_recycled_only_when_no_view_is_left():
    view = recycled_planes(3, 600, 800)[:1]
    address = view.ctypes.data
    other = recycled_planes(3, 600, 800)
    assert not np.shares_memory(view, other)
    del view
    assert recycled_planes(2, 700, 700).ctypes.data == address
