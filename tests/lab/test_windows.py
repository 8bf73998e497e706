"""The real windows, driven by mouse events on a virtual screen."""

import csv

import numpy as np
import pytest
from PIL import Image

from fastetalon.lab import main


@pytest.fixture
def messages(display, monkeypatch):
    shown = []
    monkeypatch.setenv("DISPLAY", display)
    for name in ("showerror", "showwarning"):
        monkeypatch.setattr(
            f"tkinter.messagebox.{name}",
            lambda _, text, detail="", parent=None: shown.append(text + detail),
        )
    return shown


@pytest.fixture
def window(messages, lab):
    from fastetalon.lab.windows.training import TrainingWindow

    window = TrainingWindow(lab)
    window.update()
    yield window
    window.destroy()
    assert messages == []


@pytest.fixture
def pick(monkeypatch):
    def answer(dialog, path):
        result = (str(path),) if dialog.endswith("names") else str(path)
        monkeypatch.setattr(f"tkinter.filedialog.{dialog}", lambda **_: result)

    return answer


def descendants(widget):
    for child in widget.winfo_children():
        if child.winfo_class() != "Toplevel":
            yield child
            yield from descendants(child)


def press(window, text):
    buttons = (each for each in descendants(window) if each.winfo_class() == "TButton")
    (button,) = (each for each in buttons if each["text"] == text)
    for event in ("<Enter>", "<ButtonPress-1>", "<ButtonRelease-1>"):
        button.event_generate(event, x=5, y=5)
    window.update()


def choose(box, text):
    box.set(text)
    box.event_generate("<<ComboboxSelected>>")
    box.update()


def cells(tree):
    return [[str(tree.set(row, at)) for at in tree["columns"]] for row in tree.get_children()]


def numbers(rows, first, stop):
    return pytest.approx(np.array([row[first:stop] for row in rows], float), abs=0.051)


def matrix(view):
    return np.loadtxt(view.numbers.get("1.0", "end").splitlines())


def test_the_whole_example(window, lab, pick, tmp_path):
    images = np.array([sample.picture.levels for sample in lab.samples], float)
    four, two = (picture.levels for picture in lab.test_pictures)
    means = images.reshape(4, 4, 16, 12).mean(axis=1)
    distances = np.linalg.norm(images[:, None] - means, axis=(2, 3))
    radii = distances.reshape(4, 4, 4).max(axis=1).diagonal()
    table = window.table.tree
    assert [row[2] for row in cells(table)] == list("1111222233334444")

    press(window, "Build hyperspheres")
    rows = cells(table)
    assert distances == numbers(rows[:16], 3, 7)
    assert [row[7] for row in rows[:16]] == [*"1111", "2, 3", *"22233334444"]
    assert [row[:3] for row in rows[16:20]] == [[str(17 + k), "yes", str(1 + k)] for k in range(4)]
    assert rows[20][2] == "Rmax"
    assert radii[None] == numbers(rows[20:], 3, 7)
    assert (matrix(window.matrix) == images[4]).all()
    window.etalons.canvas.event_generate("<Button-1>", x=20, y=20)
    window.update()
    assert matrix(window.matrix) == pytest.approx(means[0], abs=0.51)
    press(window, "Go to recognition")
    assert window.recognition is None

    press(window, "Build hyperspheres")
    assert [row[:3] for row in cells(table)[:2]] == [["5", "no", "2"], ["21", "yes", "2"]]
    assert np.zeros((3, 1)) == numbers(cells(table), 3, 4)

    press(window, "Go to recognition")
    second = window.recognition
    press(second, "Test digit 4")
    press(second, "Make a step")
    assert (matrix(second.matrix) == four).all()
    expected = np.c_[np.linalg.norm(four - means, axis=(1, 2)), radii]
    assert expected == numbers(cells(second.steps.tree), 2, 4)
    assert second.answer["text"].startswith("Class 4, at step 1: only its sphere")
    press(second, "Reset")
    assert cells(second.steps.tree) == []

    Image.fromarray(two.astype(np.uint8)).convert("RGB").save(tmp_path / "two.png")
    pick("askopenfilename", tmp_path / "two.png")
    press(second, "Load image…")
    press(second, "Make a step")
    assert [row[4] for row in cells(second.steps.tree)] == ["no", "yes", "yes", "no"]
    press(second, "Make a step")
    steps = cells(second.steps.tree)
    reach = [*np.linalg.norm(two - means, axis=(1, 2)), np.linalg.norm(two - images[4])]
    assert np.c_[reach, [*radii, 0]] == numbers(steps, 2, 4)
    assert second.answer["text"].startswith("Class 2, at step 2: no sphere")

    choose(window.fallback, "refuse")
    for dialog in ("asksaveasfilename", "askopenfilename"):
        pick(dialog, tmp_path / "model.npz")
    press(window, "Save model…")
    press(window, "Clear table")
    assert (cells(table), second.winfo_exists()) == ([], False)
    choose(window.metric, "manhattan")
    press(window, "Build hyperspheres")
    assert abs(images[:, None] - means).sum(axis=(2, 3)) == numbers(cells(table)[:16], 3, 7)
    press(window, "Open model…")
    press(window, "Go to recognition")
    for text in ("Test digit 2", "Make a step", "Make a step"):
        press(window.recognition, text)
    assert cells(window.recognition.steps.tree) == steps
    assert window.recognition.answer["text"].startswith("Not recognised, at step 2")


def test_names_stay_text(window, pick, tmp_path):
    press(window, "View images")
    press(window.viewer, "Select all")
    press(window.viewer, "Remove selected")
    names = ["=1+1", "a b{", "007", "[x] $y\\", '"q']
    for level, name in enumerate(names):
        Image.new("L", (3 + level, 4), 40 * level).save(tmp_path / f"{name}.png")
        pick("askopenfilenames", tmp_path / f"{name}.png")
        window.label.set(name)
        press(window, "Add image…")
    press(window, "Build hyperspheres")
    expected = [(name, f"{name}.png") for name in names]
    assert [(row[2], row[-1]) for row in cells(window.table.tree)[:5]] == expected
    assert [(row[1], row[-1]) for row in cells(window.viewer.tree)] == expected
    pick("asksaveasfilename", tmp_path / "table.csv")
    press(window, "Export CSV…")
    rows = list(csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert [row[2] for row in rows[1:6]] == ["'=1+1", *names[1:]]
    assert rows[1][-2:] == ["'=1+1", "'=1+1.png"]


def test_bad_input_gives_a_message_and_loses_nothing(window, messages, pick, tmp_path):
    press(window, "Build hyperspheres")
    before = cells(window.table.tree)
    (tmp_path / "bad.png").write_text("no picture")
    pick("askdirectory", tmp_path)
    pick("askopenfilename", tmp_path / "bad.png")
    for text in ("Add folder…", "Open model…"):
        press(window, text)
        assert "bad.png" in messages.pop()
    window.epsilon.insert(0, "x")
    press(window, "Build hyperspheres")
    assert "epsilon" in messages.pop()
    assert cells(window.table.tree) == before


def test_main_opens_a_folder(messages, monkeypatch, tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "dark.png")
    (tmp_path / "bad.png").write_text("no picture")
    rows = []

    def look_and_close(window):
        window.update()
        rows.extend(cells(window.table.tree))
        window.destroy()

    monkeypatch.setattr("tkinter.Tk.mainloop", look_and_close)
    main(tmp_path)
    assert [row[2] for row in rows] == ["dark"]
    assert "bad.png" in messages.pop()
