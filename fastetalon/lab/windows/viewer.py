"""The viewer of the loaded images."""

import tkinter as tk
from collections.abc import Callable
from tkinter import ttk

from fastetalon.lab.state import Lab, Sample
from fastetalon.lab.windows.widgets import GAP, button, enable, line_height, photo, scrolled


class ImageViewer(tk.Toplevel):
    """Lists the samples with their pictures, and removes them."""

    def __init__(self, parent: tk.Misc, lab: Lab, on_change: Callable[[], None]) -> None:
        super().__init__(parent)
        self.title("Etalon lab: loaded images")
        self._lab, self._on_change, self._side = lab, on_change, 3 * line_height()
        self._samples: list[Sample] | None = None
        self._photos: list[tk.PhotoImage] = []
        ttk.Style(self).configure("Pictures.Treeview", rowheight=self._side + GAP)

        controls, holder = ttk.Frame(self, padding=GAP), ttk.Frame(self)
        controls.pack(side="bottom", fill="x")
        holder.pack(fill="both", expand=True)
        headings = "Object", "Class", "Size", "File name"
        self.tree = ttk.Treeview(holder, columns=headings, style="Pictures.Treeview", height=8)
        self.tree.column("#0", width=2 * self._side, stretch=False)
        for heading, width in zip(headings, (4, 6, 7, 12), strict=True):
            self.tree.heading(heading, text=heading, anchor="w")
            self.tree.column(heading, width=width * line_height())
        scrolled(self.tree)
        remove = button(controls, "Remove selected", self._remove)
        button(controls, "Select all", lambda: self.tree.selection_set(self.tree.get_children()))
        button(controls, "Close", self.destroy).pack(side="right")
        enable(remove, False)
        self.tree.bind("<<TreeviewSelect>>", lambda _: enable(remove, bool(self.tree.selection())))
        self.refresh()

    def refresh(self) -> None:
        """Follow the lab's samples."""
        if self._samples is self._lab.samples:
            return
        self._samples, self._photos = self._lab.samples, []
        self.tree.delete(*self.tree.get_children())
        for index, ((name, levels, (height, width)), label) in enumerate(self._samples):
            self._photos.append(photo(self, levels, self._side))
            cells = index + 1, label, f"{width} by {height}", name
            self.tree.insert("", "end", str(index), image=self._photos[-1], values=cells)

    def _remove(self) -> None:
        self._lab.remove(map(int, self.tree.selection()))
        self._on_change()
