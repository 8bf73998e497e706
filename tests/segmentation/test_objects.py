import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import fastetalon as fe
from fastetalon import datasets, scenes
from fastetalon.segmentation import from_labels, isolate, separate

SHAPES, NAMES = scenes.parts()
BELT = scenes.belt(SHAPES, NAMES, size=(640, 480))
COVER = BELT.coverage / 255
Y, X = np.indices(COVER.shape)
VIGNETTE = 1 - 0.5 * (np.hypot(X - 320, Y - 240) / 400) ** 2


def crops(regions):
    return [regions.pixels[at : at + w * h].reshape(h, w) for at, _, _, w, h in regions.boxes]


def pasted(regions, shape):
    page = np.zeros([-(-side // regions.step) for side in shape], np.uint8)
    for crop, (_, left, top, width, height) in zip(crops(regions), regions.boxes, strict=True):
        page[top : top + height, left : left + width] |= crop
    return page.repeat(regions.step, 0).repeat(regions.step, 1)[: shape[0], : shape[1]]


def overlap(regions, coverage):
    found, truth = pasted(regions, coverage.shape) > 127, coverage > 127
    return (found & truth).sum() / (found | truth).sum()


def sensed(levels, noise=3.0):
    noisy = levels + np.random.default_rng(0).normal(0, noise, levels.shape)
    return noisy.round().clip(0, 255).astype(np.uint8)


def jpeg(picture, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def flipped(mask, share):
    return (mask ^ (np.random.default_rng(0).random(mask.shape) < share)) * np.uint8(255)


def spot(x, y, radius):
    return np.exp(-(np.hypot(X - x, Y - y) ** 2) / (2 * radius**2))


def lit(n=12, **options):
    return scenes.belt(SHAPES, NAMES, n, size=(640, 480), **options).frame


FRAMES = {
    "dark parts": lambda: lit(falloff=0.8),
    "bright parts": lambda: lit(reflectance=3, falloff=0.7),
    "low contrast": lambda: lit(reflectance=0.88, falloff=0.3),
    "contrast of twice the noise": lambda: lit(reflectance=0.9, noise=10, falloff=0.2),
    "out of focus": lambda: lit(blur=3),
    "jpeg": lambda: jpeg(lit(noise=0), 30),
    "spotlight": lambda: sensed((50 + 190 * spot(250, 240, 130)) * (1 - 0.6 * COVER)),
    "glare": lambda: sensed(160 - 100 * COVER + 90 * spot(170, 150, 40)),
    "shaded": lambda: sensed(30 + COVER * (130 + 80 * np.sin(X / 13 + Y / 21))),
    "mixed brightness": lambda: sensed(125 + COVER * np.choose(X // 160, [-110, -30, 35, 120])),
    "hue alone": lambda: jpeg(sensed((60, 140, 60) + COVER[..., None] * (110, -55, 0)), 75),
    "1% flipped": lambda: flipped(COVER > 0.5, 0.01),
    "24% flipped": lambda: flipped(COVER > 0.5, 0.24),
    "dim": lambda: sensed(12 - 9 * COVER, 0.3),
    "a mask of ones": lambda: (COVER > 0.5).astype(np.uint8),
}


@pytest.mark.parametrize("name", FRAMES)
def test_every_part_is_found_at_its_true_size_and_in_reading_order(name):
    regions = separate(FRAMES[name](), "auto")
    assert len(regions.boxes) == 12
    assert not regions.cut.any()
    assert overlap(regions, BELT.coverage) > 0.94
    assert pasted(regions, COVER.shape).mean() == pytest.approx(BELT.coverage.mean(), rel=0.02)
    for crop, box, pose in zip(crops(regions), regions.boxes, BELT.poses, strict=True):
        centre = (ndimage.center_of_mass(crop)[::-1] + box[1:3] + 0.5) * regions.step - 0.5
        assert np.hypot(*(centre - (pose.x, pose.y))) < 2


EMPTY = {
    "blank": lambda: np.full((50, 70), 9, np.uint8),
    "noiseless": lambda: lit(0, noise=0, falloff=0.8),
    "noisy": lambda: lit(0, noise=8),
    "jpeg": lambda: jpeg(lit(0), 40),
    "glare": lambda: sensed(100 + 90 * spot(200, 100, 35)),
    "dim": lambda: sensed(12 * VIGNETTE, 0),
    "dim jpeg": lambda: jpeg(sensed(12 * VIGNETTE, 0.3), 60),
    "banded jpeg": lambda: jpeg(sensed(120 * VIGNETTE, 0.3), 40),
    "banded colours": lambda: jpeg(sensed(VIGNETTE[..., None] * (150, 120, 90), 1), 60),
    "coarse grey blocks": lambda: jpeg(sensed(160 * VIGNETTE, 2), 20),
    "green blocks": lambda: jpeg(sensed(VIGNETTE[..., None] * (60, 140, 60), 4), 30),
    "blue blocks": lambda: jpeg(sensed(VIGNETTE[..., None] * (40, 80, 170), 4), 40),
    "turned blocks": lambda: np.rot90(EMPTY["blue blocks"]()[3:, 5:]).copy(),
    "a band of shade": lambda: sensed(200 - 80 * np.exp(-(((Y - 220) / 35) ** 2))),
    "black with noise": lambda: sensed(0 * COVER, 8),
    "colour noise": lambda: np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8),
    "9% flipped": lambda: flipped(COVER > 1, 0.09),
    "50% flipped": lambda: flipped(COVER > 1, 0.5),
}


@pytest.mark.parametrize("name", EMPTY)
@pytest.mark.parametrize("find", [separate, isolate])
def test_an_empty_frame_has_no_objects(name, find):
    regions = find(EMPTY[name](), "auto")
    assert regions.boxes.shape == (0, 5)
    assert regions.pixels.size == regions.cut.size == 0


@pytest.mark.parametrize("inverted", [False, True])
def test_a_clean_frame_comes_out_as_it_is(inverted):
    page = BELT.coverage.copy()
    page[2, 20:300] = page[np.arange(150, 170), np.arange(150, 170)] = 255
    page[tuple(np.argwhere(ndimage.binary_erosion(page == 255, iterations=3))[0])] = 0
    regions = separate(~page if inverted else page, "auto")
    assert len(regions.boxes) == 14
    assert np.array_equal(pasted(regions, page.shape), page)


@pytest.mark.parametrize("height", range(14, 44, 5))
def test_thin_strokes_with_grey_edges_keep_their_coverage(height):
    page = Image.new("L", (640, 200))
    for place, glyph in enumerate("AB8eg5SW"):
        ImageDraw.Draw(page).text((20 + 75 * place, 60), glyph, 255, ImageFont.load_default(height))
    truth = np.asarray(page)
    regions = separate(~truth, "auto")
    assert len(regions.boxes) == 8
    assert abs(pasted(regions, truth.shape) - truth.astype(int)).sum() < 0.01 * truth.sum()


@pytest.mark.parametrize("reflectance", [0.4, 2])
def test_an_object_may_fill_most_of_the_frame(reflectance):
    plate = np.zeros(COVER.shape, np.uint8)
    plate[20:-20, 25:-25] = 255
    plate[200:260, 300:380] = 0
    light = lit(0, reflectance=reflectance, falloff=0.65, noise=0)
    regions = separate(sensed(light * np.where(plate, reflectance, 1)), "auto")
    assert regions.cut.tolist() == [False]
    assert overlap(regions, plate) > 0.995


def test_a_bar_across_the_frame_is_one_cut_object():
    bar = (X >= 250) & (X < 340)
    regions = separate(sensed(lit(0, falloff=0.7, noise=0) * (1 - 0.6 * bar)), "auto")
    assert regions.cut.tolist() == [True]
    assert overlap(regions, bar * 255) > 0.995


def test_only_an_object_on_the_border_is_cut():
    page = np.zeros((60, 90), np.uint8)
    page[1:20, 10:30] = page[30:50, 70:] = 200
    assert separate(page, "auto").cut.tolist() == [False, True]


@pytest.mark.parametrize("count", [100, 300, 1000])
def test_a_crowd_is_no_harder(count):
    scene = scenes.belt(SHAPES, NAMES, count, size=(640, 480), blur=0.3)
    regions = separate(scene.frame, "auto")
    assert len(regions.boxes) == count
    assert overlap(regions, scene.coverage) > 0.94


def test_a_large_frame_keeps_small_parts_with_any_number_of_threads():
    page = np.zeros((1500, 2200), np.uint8)
    page[100:900, 100:900] = page[1200:1210, 2000:2010] = 255
    frame = sensed(np.linspace(120, 220, 2200) * (1 - 0.6 * (page > 0)))
    try:
        results = [(fe.set_threads(n), separate(frame, "auto"))[1] for n in (1, 3)]
    finally:
        fe.set_threads(None)
    assert [round(crop.sum() / 255, -1) for crop in crops(results[0])][1:] == [100]
    assert np.array_equal(results[0].pixels, results[1].pixels)


def test_faint_parts_are_kept_where_there_are_no_blocks():
    page = np.full((160, 320, 3), (200, 220, 240), np.uint8)
    for left in range(16, 300, 32):
        page[64:96, left : left + 16] -= 10
    assert len(separate(page, "auto").boxes) == 9


def test_a_faint_scratch_is_no_object_but_a_needle_is():
    levels = 30 + 170.0 * (np.hypot(X - 320, Y - 240) < 70)
    stroke = ndimage.gaussian_filter(1.0 * (abs(X - 3 * Y) < 2) * (X < 160) * (X > 20), 0.7)
    counts = [len(separate(sensed(levels + gain * stroke, 1), "auto").boxes) for gain in (45, 200)]
    assert counts == [1, 2]


def test_polarity_chooses_the_objects():
    page = np.full((80, 120), 128, np.uint8)
    page[20:40, 20:40], page[20:40, 70:90] = 30, 220
    lefts = {p: separate(page, p).boxes[:, 1].tolist() for p in ("auto", "dark", "bright")}
    assert lefts == {"auto": [18, 68], "dark": [18], "bright": [68]}


def test_min_area_and_gap():
    page = np.zeros((80, 60), np.uint8)
    page[30:70, 20:26] = page[20:25, 20:26] = page[5:7, 50:52] = 255

    def areas(**options):
        return [crop.sum() // 255 for crop in crops(separate(page, "auto", **options))]

    assert areas() == areas(gap=4) == [30, 240]
    assert areas(gap=5) == [270]
    assert areas(min_area=4) == [4, 30, 240]
    assert areas(min_area=31) == [240]


def test_a_crop_holds_nothing_of_another_object():
    ring, disc = abs(np.hypot(X - 99, Y - 99) - 40) < 9, np.hypot(X - 99, Y - 99) < 29
    regions = separate((ring | disc) * np.uint8(255), "auto")
    assert sorted(crop.sum() // 255 for crop in crops(regions)) == sorted([ring.sum(), disc.sum()])


@pytest.mark.parametrize("size", [28, 65, 128])
@pytest.mark.parametrize("tight", [False, True])
def test_a_small_noisy_or_compressed_shape_is_isolated(size, tight):
    for view in datasets.views(SHAPES, NAMES, 6, size=size).images:
        truth = view[ndimage.find_objects((view > 0).astype(int))[0]] if tight else view
        for picture in sensed(200 - truth * 0.6, 8), jpeg(sensed(40 + truth * 0.6, 0), 50):
            regions = isolate(picture, "auto")
            assert len(regions.boxes) == 1
            assert overlap(regions, truth) > (0.75 if size == 28 else 0.95)


@pytest.mark.parametrize("glyph", "i%=?:")
def test_a_shape_keeps_its_pieces_but_not_the_dirt(glyph):
    page = Image.new("L", (400, 300))
    ImageDraw.Draw(page).text((200, 150), glyph, 255, ImageFont.load_default(150), "mm")
    truth = np.asarray(page)
    levels = np.linspace(150, 220, 400) - 0.5 * truth
    levels[20:23, 30:33] = levels[250:254, 300:303] = 30
    levels[280, 40:200] -= 40
    assert overlap(isolate(sensed(levels), "auto"), truth) > 0.97


def test_a_large_picture_of_one_shape_is_reduced():
    truth = np.pad(SHAPES[4].repeat(4, 0).repeat(4, 1), ((100, 77), (301, 200)))
    regions = isolate(sensed(60 + truth * 0.5), "auto")
    assert regions.step == 4
    assert overlap(regions, truth) > 0.99


@pytest.mark.parametrize(("top", "left"), [(101, 1203), (1037, 0)])
def test_a_small_shape_in_a_large_picture_keeps_its_detail(top, left):
    truth = np.zeros((1080, 1920), np.uint8)
    truth[top : top + 43, left : left + 43] = Image.fromarray(SHAPES[2]).resize((43, 43), Image.BOX)
    regions = isolate(sensed(200 - truth * 0.6), "auto")
    assert regions.step == 1
    assert overlap(regions, truth) > 0.95


@pytest.mark.parametrize(("size", "blur", "noise"), [(300, 6, 0), (600, 15, 0), (600, 12, 3)])
@pytest.mark.parametrize("find", [separate, isolate])
def test_a_blurred_shape_has_its_edge_at_half_its_contrast(size, blur, noise, find):
    y, x = np.indices((size, size)) / size
    bracket = (np.maximum(abs(x - 0.5), abs(y - 0.5)) < 0.3) & ((x < 0.4) | (y > 0.6))
    truth = ndimage.gaussian_filter(bracket * 255.0, blur)
    regions = find(sensed(240 - 0.9 * truth, noise), "auto")
    assert len(regions.boxes) == 1
    assert overlap(regions, truth) > 0.93


def test_true_is_the_object_whatever_it_covers():
    plate = np.ones((40, 70), bool)
    model = fe.Recognizer().fit([np.pad(plate, 5)], ["blank"])
    assert [match.label for match in model.find(plate)] == ["blank"]
    plate[10:20, 10:20] = False
    assert np.array_equal(pasted(separate(plate.view(np.uint8), "mask"), plate.shape), plate * 255)


@pytest.mark.parametrize("degrees", [-12, -4, 0, 2, 4, 8])
@pytest.mark.parametrize("lines", [1, 4])
def test_tilted_lines_are_read_in_order(degrees, lines):
    page, corners = np.zeros((600, 900), np.uint8), []
    for line, place in np.ndindex(lines, 20):
        left = 20 + 42 * place + 3 * line
        top = 200 + 40 * line - round(left * np.tan(np.radians(degrees)))
        page[top - 6 * (place % 3 == 0) : top + 18, left : left + 14] = 255
        corners.append(left - 2)
    assert separate(page, "auto").boxes[:, 1].tolist() == corners


def test_labels_may_be_a_file_or_a_palette_image(tmp_path):
    ids = ndimage.label(COVER > 0.5)[0].astype(np.uint8)
    image = Image.fromarray(ids)
    image.putpalette(np.random.default_rng(0).bytes(768))
    image.save(tmp_path / "cells.png")
    model = fe.Recognizer().fit(SHAPES, NAMES)
    expected = model.find(labels=ids)
    assert len(expected) == 12
    assert model.find(labels=image) == model.find(labels=tmp_path / "cells.png") == expected


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(1, 130), st.integers(1, 130), st.integers(1, 30), st.booleans(), st.data())
def test_any_picture_gives_crops_inside_it(height, width, block, colour, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    blocks = rng.integers(0, 256, (height, width, 3)[: 2 + colour], np.uint8)
    picture = blocks.repeat(block, 0)[:height].repeat(block, 1)[:, :width].copy()
    find = data.draw(st.sampled_from([separate, isolate]))
    regions = find(picture, data.draw(st.sampled_from(["auto", "bright", "dark"])))
    offset, left, top, across, down = regions.boxes.T
    assert (offset + across * down <= [*offset[1:], regions.pixels.size]).all()
    assert ((left + across - 1) * regions.step < width).all()
    assert ((top + down - 1) * regions.step < height).all()
    assert all(crop.any() for crop in crops(regions))


@pytest.mark.parametrize("dtype", [np.uint8, ">i4", np.uint64])
def test_labels_give_their_objects_in_order_of_id(dtype):
    ids = np.random.default_rng(0).choice([0, 0, 3, 7, 200], (9, 11)).repeat(5, 0).repeat(7, 1)
    regions = from_labels(np.asfortranarray(ids.astype(dtype)))
    assert len(regions.boxes) == 3
    for index, own in enumerate([3, 7, 200]):
        alone = regions._replace(boxes=regions.boxes[index : index + 1])
        assert np.array_equal(pasted(alone, ids.shape), (ids == own) * 255)
    largest = np.bincount(ids.ravel())[1:].max()
    assert len(from_labels(ids, min_area=largest).boxes) == 1
    assert len(from_labels(ids * 0).boxes) == 0


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: separate(BELT.frame, "grey"), ValueError, "polarity"),
        (lambda: separate(BELT.frame, "auto", gap=-1), ValueError, "gap"),
        (lambda: separate(BELT.frame, "auto", min_area=np.nan), ValueError, "min_area"),
        (lambda: from_labels(COVER), ValueError, "whole numbers"),
        (lambda: from_labels((X + 41 * Y) % 2999), ValueError, "times over"),
        (lambda: from_labels([1, 2]), ValueError, "height, width"),
        (lambda: from_labels([[0, -1]]), ValueError, "background"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
