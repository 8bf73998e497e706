"""Whatever a real model's file is changed to, it is refused or works, and nothing crashes.

With NUMBA_BOUNDSCHECK=1, a kernel that a file leads out of bounds raises an IndexError here.
"""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

import fastetalon as fe

FOLDER = Path(__file__).parent
PATHS = sorted(FOLDER.glob("format-*.npz"))
VALUES = [None, True, -1, 0, 2, 10**12, 1e300, "", [], {"float": "nan"}, {"tuple": [1]}]
with np.load(FOLDER / "queries.npz") as archive:
    IMAGES, ROWS = archive["images"][:2], archive["rows"]

pytestmark = pytest.mark.filterwarnings("ignore:overflow")
each_model = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def read(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write(path, header, arrays):
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.fixture(autouse=True)
def _memory_cap():
    """Allow one more gigabyte of address space than the process has now."""
    resource, statistics = pytest.importorskip("resource"), Path("/proc/self/statm")
    if not statistics.exists():
        pytest.skip("needs Linux")
    used = int(statistics.read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, limits[1]))
    fe.set_threads(1)  # each thread reserves address space
    yield
    fe.set_threads(None)
    resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.fixture
def attempt(tmp_path):
    """Load and use a file, or a header and its arrays; return whether it was accepted."""
    path = tmp_path / "changed.npz"

    def attempt(content, arrays=None):
        if arrays is None:
            path.write_bytes(content)
        else:
            write(path, content, arrays)
        try:
            model = fe.load(path)
        except ValueError as error:
            if path.name not in str(error) or isinstance(error.__cause__, MemoryError | IndexError):
                raise
            return False
        try:
            use(model)
        except ValueError:  # extreme values may overflow only with a query
            return False
        return True

    return attempt


def use(model):
    if isinstance(model, fe.Recognizer):
        assert {match.nearest for match in model.recognize_each(IMAGES)} <= set(model.classes_)
        assert model.distances(IMAGES).shape == (len(IMAGES), len(model.labels_))
    else:
        assert set(model.predict(ROWS)) <= set(model.classes_)
        model._rank(ROWS)


def changes(array):
    yield from (array[:-1], array[:0], np.concatenate([array, array]), array[None], array[::-1])
    yield from (array[..., :-1], array.T, array.astype("S2"), np.zeros_like(array))
    if array.dtype.kind in "iuf":
        info = (np.finfo if array.dtype.kind == "f" else np.iinfo)(array.dtype)
        yield from (array + 1, array.astype(np.int16), np.full_like(array, info.max))
        for value in (info.min, info.max, 0, info.tiny if array.dtype.kind == "f" else 1):
            changed = array.copy()
            changed.flat[-1] = value
            yield changed


def entries(node):
    """Each container in a header, with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from entries(node[key])


@each_model
def test_wrong_shapes_indices_and_values(path, attempt, tmp_path):
    # Saved anew, since etalons that were made from an older descriptor are ignored, not checked.
    fe.load(path).save(tmp_path / "current.npz")
    header, arrays = read(tmp_path / "current.npz")
    assert attempt(header, arrays)
    for name, array in arrays.items():
        accepted = [attempt(header, arrays | {name: changed}) for changed in changes(array)]
        # Stored etalons go unread once the descriptor has changed.
        assert not all(accepted) or name.startswith("state.etalon_"), name


@each_model
def test_wrong_headers(path, attempt):
    header, arrays = read(path)
    for container, key in entries(header):
        original = container[key]
        for container[key] in VALUES if not isinstance(original, dict) else [None]:
            attempt(header, arrays)
        container[key] = original
    assert not attempt(header | {"format": header["format"] + 1}, arrays)


@each_model
def test_truncations_and_flipped_bits(path, attempt):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for at in random.integers(len(whole), size=30):
        assert not attempt(whole[:at])
        attempt(whole[:at] + bytes([whole[at] ^ 1 << random.integers(8)]) + whole[at + 1 :])


@pytest.mark.parametrize("stage", ["features", "classifier"])
def test_a_stage_from_another_model_is_refused(stage, tmp_path):
    staged = [model for model in map(read, PATHS) if stage in model[0]["state"]]
    for (header, arrays), (other, its_arrays) in permutations(staged, 2):
        mixed = header | {"state": header["state"] | {stage: other["state"][stage]}}
        its_own = {name: its_arrays[name] for name in its_arrays if f"state.{stage}." in name}
        write(tmp_path / "mixed.npz", mixed, arrays | its_own)
        with pytest.raises(ValueError, match="not fitted on this model's features"):
            fe.load(tmp_path / "mixed.npz")
