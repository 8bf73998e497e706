import os

import pytest

import fastetalon as fe
from fastetalon.folders import image_files


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_folders_and_files_are_classes_and_litter_is_skipped(tmp_path):
    root = tmp_path / ".hidden above"
    images = make(root, "M3.5 nut.jpeg", "a b/Y.PNG", "a b/deep/x.gif", "três/x.png", "z.png/1.tif")
    make(root, ".DS_Store", "._x.png", "a b/._Y.PNG", "a b/Thumbs.db", "notes.txt", "empty/a.pdf")
    make(root, ".ipynb_checkpoints/x.png", "__MACOSX/a b/x.png", "a b/.ipynb_checkpoints/x.png")
    assert fe.load_folder(root) == (images, ["M3.5 nut", "a b", "a b", "três", "z.png"])


def test_the_current_folder_and_split_accents(tmp_path, monkeypatch):
    make(tmp_path, "a.png", "tre\u0302s/x.png")
    monkeypatch.chdir(tmp_path)
    assert fe.load_folder(".")[1] == ["a", "três"]


@pytest.mark.skipif(os.name != "posix", reason="symbolic links")
def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "shapes/a/1.png", "elsewhere/2.png")
    (tmp_path / "shapes/b").symlink_to("../elsewhere")
    (tmp_path / "shapes/a/up").symlink_to("../..")
    assert fe.load_folder(tmp_path / "shapes")[1] == ["a", "b"]


def test_a_wrong_folder_is_named(tmp_path):
    (notes,) = make(tmp_path, "notes.txt")
    with pytest.raises(ValueError, match="holds no image files"):
        fe.load_folder(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        fe.load_folder(tmp_path / "absent")
    with pytest.raises(NotADirectoryError, match="notes"):
        fe.load_folder(notes)


def test_named_files_are_kept_and_folders_expanded(tmp_path):
    first, second, odd, _ = make(tmp_path, "d/1.png", "d/e/2.png", "scan", "d/notes.txt")
    absent = tmp_path / "absent.png"
    assert image_files([odd, str(tmp_path / "d"), first, absent]) == [odd, first, second, absent]
