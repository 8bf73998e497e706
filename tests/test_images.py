import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps, ImageSequence, TiffImagePlugin

import fastetalon as fe
from fastetalon.images import ImageBatch, as_pixels

SHAPE = np.zeros((64, 72), bool)
SHAPE[8:56, 16:24] = SHAPE[48:56, 16:48] = True
GREY = SHAPE * np.uint8(255)


@pytest.fixture
def saved(tmp_path):
    def save(image, name="shape.png", **options):
        image = image if isinstance(image, Image.Image) else Image.fromarray(image)
        image.save(tmp_path / name, **options)
        return tmp_path / name

    return save


def paletted(*colours):
    image = Image.fromarray(SHAPE.astype(np.uint8))
    image.putpalette([level for colour in colours for level in colour])
    return image


def png(size, depth, colour_type, rows, transparency=None):
    """A PNG of a kind that Pillow reads but cannot write."""
    chunks = [b"IHDR" + struct.pack(">IIBBxxx", *size, depth, colour_type)]
    chunks += [b"tRNS" + transparency] if transparency else []
    chunks += [b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_every_mode_reads_alike(saved, mode, suffix):
    image = Image.fromarray(GREY).convert("RGB").convert(mode)
    pixels = fe.read_image(saved(image, f"shape.{suffix}"))
    assert_same(pixels, GREY)
    assert pixels.flags.carray
    assert_same(as_pixels(image), np.dstack([GREY] * 3) if "RGB" in mode else GREY)


@pytest.mark.parametrize(
    ("name", "dtype", "levels"),
    [
        ("a.png", "u2", (300, 4000)),
        ("a.tif", "<u2", (300, 4000)),
        ("a.tif", ">u2", (300, 4000)),
        ("a.tif", "i4", (-5, 100_000)),
        ("a.tif", "f4", (0.25, 0.5)),
    ],
)
def test_deep_levels_are_kept(saved, name, dtype, levels):
    pixels = np.where(SHAPE, *levels).astype(dtype)
    assert_same(fe.read_image(saved(pixels, name)), pixels.astype(dtype[-2:]))


def test_a_deep_tiff_whose_zero_is_white_is_shown_so(saved):
    path = saved(SHAPE * np.uint16(65535), "a.tif", tiffinfo={262: 0})
    assert_same(fe.read_image(path), ~SHAPE * np.uint16(65535))


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("kind", ["LA", "RGBA", "palette", "palette alphas", "gif"])
def test_a_shape_on_a_transparent_background_is_visible(saved, ink, kind):
    if kind in ("LA", "RGBA"):
        path = saved(np.dstack([np.full_like(GREY, ink)] * (len(kind) - 1) + [GREY]))
    else:
        transparency = b"\0\xfe" if kind == "palette alphas" else 0
        name = "a.gif" if kind == "gif" else "a.png"
        path = saved(
            paletted([ink] * 3, [ink] * 3), name, transparency=transparency, optimize=False
        )
    np.testing.assert_allclose(fe.read_image(path), np.where(SHAPE, ink, 255 - ink), atol=1)
    assert_same(as_pixels(path)[..., -1] > 0, SHAPE)


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key"),
    [
        (1, 0, b"\x80", [1]),
        (2, 0, b"\x60", [1]),
        (4, 0, b"\xf3", [15]),
        (8, 0, b"\x07\x09", [7]),
        (16, 0, b"\x01\x02\x01\x03", [258]),
        (8, 2, b"\1\2\3\1\2\4", [1, 2, 3]),
        (16, 2, b"\0\x09" * 3 + b"\x09\0" * 3, [9, 9, 9]),
    ],
)
def test_a_transparent_colour_is_found_at_any_depth(tmp_path, depth, colour_type, row, key):
    path = tmp_path / "a.png"
    path.write_bytes(png((2, 1), depth, colour_type, [row], struct.pack(f">{len(key)}H", *key)))
    pixels = as_pixels(path)
    assert pixels[0, :, -1].tolist() == [0, np.iinfo(pixels.dtype).max]
    assert fe.read_image(path).shape == (1, 2)


def test_palettes_and_ink_are_read_as_displayed(saved):
    assert_same(as_pixels(saved(paletted([255] * 3, [0] * 3))), ~GREY)
    colours = np.array([[0, 0, 200], [200, 0, 0]], np.uint8)
    assert_same(as_pixels(saved(paletted(*colours.tolist()))), colours[SHAPE.astype(int)])
    cmyk = saved(Image.fromarray(GREY).convert("CMYK"), "a.jpg", quality=95)
    np.testing.assert_allclose(fe.read_image(cmyk), GREY, atol=8)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_orientation_is_applied_once(saved, orientation, suffix):
    path = saved(GREY, f"a.{suffix}", exif=oriented(orientation))
    model = Image.fromarray(GREY)
    model.info["exif"] = oriented(orientation).tobytes()
    expected = np.asarray(ImageOps.exif_transpose(model)) > 127
    assert_same(fe.read_image(path) > 127, expected)
    with Image.open(path) as image:
        as_pixels(image)
        for each in (image, image.copy(), ImageOps.exif_transpose(image)):
            assert_same(np.atleast_3d(as_pixels(each))[..., 0] > 127, expected)


@pytest.mark.parametrize("suffix", ["gif", "png", "tif", "webp"])
def test_several_frames_are_refused_with_a_cure_that_works(saved, suffix):
    path = saved(GREY, f"a.{suffix}", save_all=True, append_images=[Image.fromarray(~GREY)])
    with pytest.raises(ValueError, match=rf"a\.{suffix} has several frames"):
        fe.read_image(path)
    with Image.open(path) as image:
        with pytest.raises(ValueError, match="all_frames"):
            as_pixels(image)
        assert image.tell() == 0
        frames = ImageBatch(ImageSequence.all_frames(image))
    assert frames[0].mean() < 127 < frames[1].mean()


def test_previews_are_not_frames(saved):
    preview = Image.new("L", (8, 8))
    phone = saved(GREY, "a.jpg", format="MPO", save_all=True, append_images=[preview])
    assert_same(fe.read_image(phone) > 127, SHAPE)
    scan = saved(GREY, "a.tif")
    with scan.open("r+b") as file, TiffImagePlugin.AppendingTiffWriter(file) as pages:
        preview.copy().save(pages, "TIFF", tiffinfo={254: 1})
        pages.newFrame()
    with Image.open(scan) as image:
        assert image.n_frames == 2
    assert_same(fe.read_image(scan), GREY)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["png", "gif", "jpg", "bmp", "tif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.7])
def test_a_truncated_file_is_named(saved, suffix, kept):
    path = saved(np.random.default_rng(0).integers(256, size=(64, 64), dtype="u1"), f"a.{suffix}")
    data = path.read_bytes()
    path.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(OSError, match=rf"a\.{suffix}"):
        fe.read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_500, 100_000])
@pytest.mark.parametrize("pillow_limit", [Image.MAX_IMAGE_PIXELS, None])
def test_too_many_pixels_are_refused_before_decoding(tmp_path, monkeypatch, side, pillow_limit):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", pillow_limit)
    (tmp_path / "huge.png").write_bytes(png((side, side), 8, 0, []))
    with pytest.raises(ValueError, match=r"huge\.png .*past the limit"):
        fe.read_image(tmp_path / "huge.png")


@pytest.mark.parametrize("suffix", ["png", "gif", "tif", "jpg"])
def test_a_lazy_pil_image_is_shared_safely_and_stays_usable(saved, suffix):
    path = saved(np.kron(GREY, np.ones((8, 8), np.uint8)), f"a.{suffix}")
    with Image.open(path) as image, ThreadPoolExecutor(4) as pool:
        before = image.mode, image.size, dict(image.info)
        for pixels in pool.map(ImageBatch([image] * 8).__getitem__, range(8)):
            assert_same(pixels, as_pixels(path))
        assert (image.mode, image.size, image.info) == before
    assert_same(as_pixels(image), as_pixels(path))


@pytest.mark.parametrize("suffix", ["png", "gif", "tif"])
def test_a_pil_image_closed_after_loading_works_and_before_is_named(saved, suffix):
    path = saved(GREY, f"a.{suffix}")
    with Image.open(path) as loaded, Image.open(path) as unread:
        loaded.load()
    assert_same(as_pixels(loaded), GREY)
    with pytest.raises(OSError, match=rf"images\[0\] \(.*a\.{suffix}\).*closed"):
        ImageBatch([unread])[0]


def test_arrays_keep_their_values():
    assert as_pixels(GREY) is GREY
    assert as_pixels(SHAPE) is SHAPE
    assert_same(as_pixels(SHAPE.tolist()), SHAPE)
    assert_same(as_pixels(GREY[..., None]), GREY)
    assert_same(as_pixels(np.dstack([GREY / 255, np.ones(GREY.shape)])), GREY / 255)
    assert as_pixels(np.dstack([GREY] * 4)).shape[2] == 4


@pytest.mark.parametrize(
    "image",
    [
        np.ma.array(GREY, mask=SHAPE),
        GREY.astype(complex),
        GREY.astype(object),
        GREY[:0],
        GREY[0],
        np.stack([GREY] * 3),
        [[1, 2], [3]],
        ["a.png"],
        None,
        b"\x89PNG\0",
        Image.new("L", (0, 0)),
    ],
    ids=lambda image: type(image).__name__,
)
def test_what_is_no_image_is_named_by_its_index(image):
    with pytest.raises((ValueError, TypeError), match=r"images\[1\]"):
        ImageBatch([GREY, image])[1]


@pytest.mark.parametrize("container", [list, tuple, iter, lambda x: pd.Series(x, index=[7, 5, 3])])
def test_a_batch_mixes_kinds_and_decodes_lazily(saved, container):
    batch = ImageBatch(container([saved(GREY), GREY[:9], "absent.png"]))
    assert (len(batch), batch.stack) == (3, None)
    assert [batch.name(1), batch.name(2)] == ["images[1]", "absent.png"]
    assert_same(batch[0], GREY)
    assert_same(batch[1], GREY[:9])
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        batch[2]


def test_a_stack_is_kept_whole(saved):
    for stack in (np.stack([GREY] * 3), np.zeros((2, 9, 9, 3)), np.zeros((0, 9, 9))):
        batch = ImageBatch(stack)
        assert batch.stack is stack is ImageBatch(batch).stack
        assert len(batch) == len(stack)
    assert_same(ImageBatch(np.array([str(saved(GREY))]))[0], GREY)


@pytest.mark.parametrize(
    ("images", "cure"),
    [
        (GREY, "recognize"),
        (GREY.tolist(), "recognize"),
        (np.dstack([GREY] * 3), "recognize"),
        (Image.fromarray(GREY), "recognize"),
        ("a.png", "recognize"),
        (".", "load_folder"),
        ({"a.png"}, "sequence"),
        (None, "sequence"),
        (np.zeros((2, 3, 9, 9)), "a stack is"),
        (np.ma.zeros((2, 9, 9)), "masked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_batch_gets_its_cure(images, cure):
    with pytest.raises((ValueError, TypeError), match=cure):
        ImageBatch(images)
