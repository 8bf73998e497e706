import contextlib
import enum
import io
import json
import os
import signal
import stat
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastetalon as fe
from fastetalon import _archive
from tests.toy import LABELS, POINTS, Toy

posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX files and signals")


@pytest.fixture(autouse=True)
def _public_toy(monkeypatch):
    monkeypatch.setattr(fe, "Toy", Toy, raising=False)


@pytest.fixture
def path(tmp_path):
    Toy().fit(POINTS, LABELS).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, header=None, **members):
    """Replace header entries, and members given as arrays or as raw bytes."""
    with np.load(path) as archive:
        contents = dict(archive)
    text = json.dumps(json.loads(contents["header"].tobytes()) | (header or {}))
    contents["header"] = np.frombuffer(text.encode(), np.uint8)
    contents |= {f"state.{name}": member for name, member in members.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in contents.items():
            with archive.open(f"{name}.npy", "w") as stream:
                stream.write(member) if isinstance(member, bytes) else np.save(stream, member)


def assert_refused(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message) as caught:
            fe.load(path)
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()
    assert str(path) in str(caught.value)


def test_the_file_is_a_plain_npz_at_the_exact_path(path):
    assert os.listdir(path.parent) == ["model"]
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
        np.testing.assert_array_equal(archive["state.points"], POINTS)
    assert (header["format"], header["class"]) == (1, "Toy")
    assert header["parameters"] == {"option": None, "inner": None}
    assert fe.load(path).predict(POINTS).tolist() == LABELS


@pytest.mark.parametrize(
    "option",
    [
        (-22, 22.5),
        [1, (2,), {"array": "x"}],
        (np.float32(0.1), np.int8(3), np.True_, np.float64(2), np.str_("a")),
        np.array([1.5, 2]),
        float("inf"),
        2**70,
        "três\udcff",
    ],
    ids=ascii,
)
def test_options_and_inner_estimators_round_trip(path, option):
    model = Toy(option=option, inner=Toy(option=option)).fit(POINTS, LABELS)
    model.save(path)
    loaded = fe.load(path)
    assert repr(loaded) == repr(model)
    assert loaded.inner_.predict(POINTS).tolist() == LABELS
    assert not hasattr(loaded.inner, "classes_")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([1, 2, 3, 4], np.uint8),
        [True, False, True, True],
        [1.0, 2.0, 2.0, 3.0],
        [b"a", b"b", b"\xff", b""],
        [1, "1", (1, b"x"), Path("a/b")],
        ["", "", "", ""],
    ],
    ids=repr,
)
def test_labels_keep_their_types(path, labels):
    model = Toy().fit(POINTS, labels)
    model.save(path)
    assert repr(fe.load(path).predict(POINTS)) == repr(model.predict(POINTS))


def test_what_could_not_be_loaded_is_not_saved(path, monkeypatch):
    class Private(Toy):
        pass

    before = path.read_bytes()
    with pytest.raises(fe.NotFittedError):
        Toy().save(path)
    with pytest.raises(TypeError, match="Private is not one of"):
        Private().fit(POINTS, LABELS).save(path)
    with pytest.raises(TypeError, match="Part, which a model file cannot hold"):
        Toy().fit(POINTS, list(enum.IntEnum("Part", "a b c d"))).save(path)
    with pytest.raises(ValueError, match="header"):
        Toy(option="x" * 5 * 2**20).fit(POINTS, LABELS).save(path)
    with pytest.raises(ValueError, match="limit"):
        Toy(option=np.broadcast_to(0.0, 2**30)).fit(POINTS, LABELS).save(path)
    assert path.read_bytes() == before
    monkeypatch.setattr(_archive, "MAX_MODEL_BYTES", 100)
    assert_refused(path, "limit")


def test_a_full_disk_leaves_the_old_file_and_no_other(path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model"):
        Toy().fit(POINTS, range(4)).save(path)
    assert os.listdir(path.parent) == ["model"]
    assert fe.load(path).predict(POINTS).tolist() == LABELS


@posix_only
@pytest.mark.parametrize("step", ["numpy.lib.format.write_array", "os.replace"])
def test_a_killed_save_leaves_the_old_file(path, step, pytestconfig):
    script = (
        "import fastetalon, numpy, os, sys; from tests.toy import *; fastetalon.Toy = Toy\n"
        f"{step} = lambda *_, **__: os.kill(os.getpid(), 9)\n"
        "Toy().fit(POINTS, range(4)).save(sys.argv[1])"
    )
    child = subprocess.run([sys.executable, "-c", script, path], cwd=pytestconfig.rootpath)
    assert child.returncode == -signal.SIGKILL
    assert fe.load(path).predict(POINTS).tolist() == LABELS


@posix_only
def test_permissions_and_links_behave_as_for_a_plain_write(path):
    plain, link = path.with_name("plain"), path.with_name("link")
    plain.touch()
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path.name)
    Toy().fit(POINTS, range(4)).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert fe.load(path).classes_.tolist() == [0, 1, 2, 3]


def test_a_wrong_destination_is_named(tmp_path):
    model = Toy().fit(POINTS, LABELS)
    with pytest.raises(FileNotFoundError, match="absent"):
        model.save(tmp_path / "absent" / "model")
    with pytest.raises(OSError, match="Not a regular file"):
        model.save(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        fe.load(tmp_path / "absent")


def test_every_truncation_is_refused(path):
    data = path.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="cannot load the model"):
            fe.load(path)


def test_a_flipped_bit_is_refused_or_harmless(path):
    data, expected = path.read_bytes(), repr(fe.load(path)._state())
    outcomes = set()
    for index, bit in enumerate(np.random.default_rng(0).integers(8, size=len(data))):
        path.write_bytes(data[:index] + bytes([data[index] ^ 1 << bit]) + data[index + 1 :])
        try:
            outcomes.add(repr(fe.load(path)._state()))
        except ValueError as error:
            outcomes.add(str(path) in str(error) and "refused")
    assert outcomes == {expected, "refused"}


def declaring(shape, descr="<f8"):
    stream = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": {"format": 2}}, "upgrade fastetalon"),
        ({"header": {"format": "1"}}, "no version"),
        ({"header": {"class": "load"}}, "no model class"),
        ({"header": {"class": "os.system"}}, "no model class"),
        ({"header": {"parameters": {"typo": 1}}}, "typo"),
        ({"header": {"state": {}}}, "classes is missing"),
        ({"header": {"state": {"a": {"array": "header"}}}}, "missing"),
        ({"points": POINTS[:3]}, "codes has shape"),
        ({"points": POINTS * np.nan}, "NaN"),
        ({"codes": np.array([0, 1, 2, 3])}, "above 2"),
        ({"classes": np.array([Path("runs"), 1, 2])}, "dtype object"),
        ({"points": declaring((2**20, 2**20))}, "declares"),
        ({"classes": declaring((2**40,), "<U0")}, "dtype"),
        ({"points": np.broadcast_to(0.0, (4, 2**21))}, "would unpack"),
    ],
)
def test_a_wrong_content_is_refused_in_little_memory(path, change, message):
    rewrite(path, **change)
    assert_refused(path, message)


KEYS = st.sampled_from(["tuple", "array", "scalar", "estimator", "objects", "class", "codes"])
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["Toy", "state.codes", "state.points"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


@given(key=st.sampled_from(["format", "class", "parameters", "state"]), value=JSON)
def test_any_header_gives_a_working_model_or_a_value_error(path, key, value):
    Toy().fit(POINTS, LABELS).save(path)
    rewrite(path, {key: value})
    model = None
    with contextlib.suppress(ValueError):
        model = fe.load(path)
    assert model is None or model.predict(POINTS).tolist() == LABELS


def test_other_files_are_not_models(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=POINTS)
    np.save(tmp_path / "array.npy", POINTS)
    assert_refused(tmp_path / "arrays.npz", "not a fastetalon model")
    assert_refused(tmp_path / "array.npy", "not a fastetalon model")


def test_a_model_that_packs_like_a_bomb_still_loads(path):
    Toy().fit(np.zeros((4, 2**20 + 1)), LABELS).save(path)
    assert fe.load(path).points_.shape == (4, 2**20 + 1)
