"""The recognition window."""

import tkinter as tk
from functools import partial
from tkinter import filedialog, ttk

from fastetalon.lab.pictures import Picture, read_picture
from fastetalon.lab.projection import project
from fastetalon.lab.state import Lab, Recognition
from fastetalon.lab.tables import steps_table
from fastetalon.lab.windows import widgets
from fastetalon.lab.windows.sketch import Sketch
from fastetalon.lab.windows.widgets import GAP, button, enable


class RecognitionWindow(tk.Toplevel):
    """Takes one image down the levels of a trained lab, a step a press."""

    def __init__(self, parent: tk.Misc, lab: Lab) -> None:
        super().__init__(parent, background=widgets.PAPER, padx=GAP, pady=GAP)
        self.title("Etalon lab: recognition")
        line = widgets.line_height()
        self.geometry(f"{54 * line}x{34 * line}")
        self.minsize(48 * line, 28 * line)
        self._lab, self._model = lab, lab.model
        self._recognition: Recognition | None = None

        controls = ttk.Frame(self)
        button(controls, "Load image…", self._load)
        for picture in lab.test_pictures:
            button(controls, picture.name, partial(self._start, picture))
        self._step_button = button(controls, "Make a step", self._step, accent=True)
        self._step_button.pack(padx=(2 * GAP, GAP // 2))
        self._reset_button = button(controls, "Reset", partial(self._start, None))
        self.steps = widgets.TableView(self)
        self._export_button = button(controls, "Export CSV…", self.steps.export)
        self._export_button.pack(side="right", padx=0)
        self.matrix, self.sketch = widgets.MatrixView(self), Sketch(self)
        self.answer = widgets.banner(self)

        controls.grid(columnspan=2, sticky="ew")
        self.answer.grid(columnspan=2, sticky="ew", pady=GAP)
        self.steps.grid(row=2, column=0, sticky="nsew", pady=(0, GAP))
        self.matrix.grid(row=3, column=0, sticky="nsew")
        self.sketch.grid(row=2, column=1, rowspan=2, sticky="nsew", padx=(GAP, 0))
        self.rowconfigure(2, weight=2, minsize=7 * line)
        self.rowconfigure(3, weight=1)
        self.columnconfigure((0, 1), weight=1)
        self._show()

    def refresh(self) -> None:
        """Follow the lab: close if it is not trained, and start again if its model is new."""
        if not self._lab.is_trained:
            self.destroy()
        elif self._model is not self._lab.model:
            before, self._model = self._recognition, self._lab.model
            self._start(None)
            if before:
                self._start(before.picture)

    def _load(self) -> None:
        if path := filedialog.askopenfilename(parent=self, title="Image to recognise"):
            self._start(read_picture(path))

    def _start(self, picture: Picture | None) -> None:
        self._recognition = None if picture is None else self._lab.recognition(picture)
        self._show()

    def _step(self) -> None:
        if self._recognition:
            self._recognition.step()
        self._show()

    def _show(self) -> None:
        current = self._recognition
        steps, matrix = (current.steps, current.matrix) if current else ((), None)
        is_finished = current is not None and current.is_finished
        self.steps.show(steps_table(steps))
        self.steps.tree.yview_moveto(1)
        self.matrix.show(matrix, current.picture.name if current else "")
        self.sketch.show(project(self._lab, max(len(steps) - 1, 0), matrix), self._lab.classes)
        self.answer.configure(
            text=current.announcement() if current else "Load an image to recognise.",
            style="Done.Banner.TLabel" if is_finished else "Banner.TLabel",
        )
        enable(self._step_button, current is not None and not is_finished)
        enable(self._reset_button, current is not None)
        enable(self._export_button, bool(steps))
