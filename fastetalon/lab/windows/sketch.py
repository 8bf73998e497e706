"""The drawing of a projection."""

import tkinter as tk
from itertools import cycle
from tkinter import ttk

from fastetalon.lab.projection import Mark, Projection
from fastetalon.lab.windows.widgets import FAINT, GAP, INK, line_height

_COLOURS = "#0072b2", "#d55e00", "#009e73", "#aa4499", "#b8860b", "#332288", "#882255", "#44aa99"
_PAST = "#c5cad3"
_MOST_NAMED = 8  # more captions would hide each other


class Sketch(ttk.LabelFrame):
    """Objects as dots, etalons as crosses and spheres as circles, in a colour a class."""

    def __init__(self, parent: tk.Misc) -> None:
        super().__init__(parent, text="Sketch: a projection on two dimensions", padding=GAP)
        self._projection = Projection([], [], [], [])
        self._colours: dict[str, str] = {}
        self._chosen = ""
        note = "Circles can overlap where the spheres do not."
        ttk.Label(self, text=note, foreground=FAINT).pack(side="bottom", anchor="w")
        self.canvas = tk.Canvas(self, width=1, height=1, background="white", highlightthickness=0)
        self.canvas.pack(fill="both", expand=True)
        self.canvas.bind("<Configure>", lambda _: self._draw())

    def show(self, projection: Projection, classes: list[str]) -> None:
        """Replace the drawing."""
        self._projection, self._colours = projection, dict(zip(classes, cycle(_COLOURS)))
        self.choose("")

    def choose(self, name: str) -> None:
        """Point out the object with this number."""
        self._chosen = name
        self._draw()

    def _draw(self) -> None:
        canvas, (objects, settled, spheres, earlier, query) = self.canvas, self._projection
        canvas.delete("all")
        marks = objects + settled + spheres + earlier + ([query] if query else [])
        if not marks:
            return
        width, height, margin = canvas.winfo_width(), canvas.winfo_height(), 2 * line_height()
        left, right = min(m.x - m.radius for m in marks), max(m.x + m.radius for m in marks)
        low, high = min(m.y - m.radius for m in marks), max(m.y + m.radius for m in marks)
        scale = min((width - margin) / (right - left or 1), (height - margin) / (high - low or 1))

        def place(mark: Mark) -> tuple[float, float]:
            x, y = mark.x - (left + right) / 2, mark.y - (low + high) / 2
            return width / 2 + x * scale, height / 2 - y * scale

        def circle(mark: Mark, radius: float, outline: str, fill: str = "") -> None:
            x, y = place(mark)
            canvas.create_oval(
                x - radius, y - radius, x + radius, y + radius, outline=outline, fill=fill
            )

        def caption(mark: Mark, text: str, colour: str, above: float) -> None:
            x, y = place(mark)
            canvas.create_text(x, y - above, text=text, fill=colour, anchor="s")

        for mark in earlier:
            circle(mark, mark.radius * scale, _PAST)
            if len(earlier) <= _MOST_NAMED:
                caption(mark, mark.name, FAINT, mark.radius * scale)
        for mark in settled:
            circle(mark, 2, _PAST, _PAST)
        for mark in objects:
            circle(mark, 3, "white", self._colours[mark.label])
            if mark.name == self._chosen or len(objects) <= _MOST_NAMED:
                circle(mark, 6, INK)
                caption(mark, f"no. {mark.name}", INK, -GAP - line_height())
        for mark in spheres:
            (x, y), colour = place(mark), self._colours[mark.label]
            circle(mark, mark.radius * scale, colour)
            canvas.create_line(x - 5, y, x + 6, y, fill=colour)
            canvas.create_line(x, y - 5, x, y + 6, fill=colour)
            if len(spheres) <= _MOST_NAMED:
                caption(mark, mark.name, colour, max(mark.radius * scale, GAP))
        if query:
            circle(query, 4, INK, INK)
            x, y = place(query)
            canvas.create_text(x + 1.5 * GAP, y, text=query.name, fill=INK, anchor="w")
