"""The parts that the windows share."""

import io
import tkinter as tk
from collections.abc import Callable
from tkinter import filedialog, font, ttk
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fastetalon.lab.pictures import WHITE, Matrix
from fastetalon.lab.tables import Cell, Row, Table, write_csv

GAP = 8
PAPER, INK, FAINT, ACCENT = "#f3f4f6", "#1f2937", "#6b7280", "#1d5fae"
_TINTS = {"marked": "#fdeeb3", "etalon": "#e3eefb", "radii": "#dcf2e3"}
_WIDEST_COLUMN = 30  # in digits


def apply_theme(root: tk.Tk) -> None:
    """Give the lab one look on every system."""
    style, line = ttk.Style(root), line_height()
    style.theme_use("clam")
    style.configure(".", background=PAPER, foreground=INK, bordercolor="#c5cad3")
    style.configure("TButton", padding=(GAP, 3), width=-6, background="#e5e7eb")
    style.configure("Accent.TButton", background=ACCENT, foreground="white")
    style.map("Accent.TButton", background=[("disabled", "#e5e7eb"), ("active", "#2f74c8")])
    style.map(".", background=[("disabled", PAPER)])
    style.map("TCombobox", fieldbackground=[("disabled", PAPER), ("readonly", "white")])
    style.map("TCombobox", foreground=[("disabled", FAINT), ("readonly", INK)])
    style.configure("TLabelframe.Label", foreground=ACCENT, font="TkHeadingFont")
    style.configure("Treeview", rowheight=line + 2)
    style.configure("Treeview.Heading", background="#e5e7eb", relief="flat")
    style.configure("Banner.TLabel", background="white", padding=GAP, relief="solid")
    style.configure("Done.Banner.TLabel", background=_TINTS["radii"])


def line_height() -> int:
    """Return the unit of sizes, so that they follow the screen's resolution."""
    return font.nametofont("TkDefaultFont").metrics("linespace")


def button(
    parent: tk.Misc, text: str, command: Callable[[], object], *, accent: bool = False
) -> ttk.Button:
    """Add a button to a row of controls."""
    made = ttk.Button(parent, text=text, command=command, style="Accent.TButton" if accent else "")
    made.pack(side="left", padx=(0, GAP // 2))
    return made


def enable(widget: ttk.Widget, is_enabled: bool) -> None:
    """Enable a control or grey it out."""
    widget.state(["!disabled" if is_enabled else "disabled"])


def banner(parent: tk.Misc) -> ttk.Label:
    """Return a line for messages, which wraps at any width."""
    label = ttk.Label(parent, style="Banner.TLabel", width=1)
    label.bind("<Configure>", lambda event: label.configure(wraplength=event.width - 3 * GAP))
    return label


def scrolled(widget: ttk.Treeview | tk.Text | tk.Canvas) -> None:
    """Let `widget` fill its parent, with scroll bars that show when they are needed."""
    parent = widget.master
    parent.rowconfigure(0, weight=1)
    parent.columnconfigure(0, weight=1)
    widget.grid(row=0, column=0, sticky="nsew")
    across = ttk.Scrollbar(parent, orient="horizontal", command=widget.xview)
    down = ttk.Scrollbar(parent, command=widget.yview)
    across.grid(row=1, column=0, sticky="ew")
    down.grid(row=0, column=1, sticky="ns")

    def follower(bar: ttk.Scrollbar) -> Callable[[float, float], None]:
        def follow(first: float, last: float) -> None:
            bar.set(first, last)
            (bar.grid if float(last) - float(first) < 1 else bar.grid_remove)()

        return follow

    widget.configure(xscrollcommand=follower(across), yscrollcommand=follower(down))


def photo(owner: tk.Misc, levels: NDArray[Any], side: int) -> tk.PhotoImage:
    """Return grey `levels` as an image that fits a square. Tk shows it while it is referred to."""
    factor = side / max(levels.shape)
    height, width = (max(round(length * factor), 1) for length in levels.shape)
    image = Image.fromarray(np.rint(levels).clip(0, WHITE).astype(np.uint8))
    data = io.BytesIO()
    image.resize((width, height), Image.Resampling.BOX).save(data, "PPM")
    return tk.PhotoImage(master=owner, data=data.getvalue())


class TableView(ttk.Frame):
    """Shows a `Table`, and tells `on_select` which row is chosen."""

    def __init__(self, parent: tk.Misc, on_select: Callable[[Row], None] | None = None) -> None:
        super().__init__(parent)
        self.table, self._on_select = Table([], []), on_select
        self.grid_propagate(False)  # the window's layout decides the size, not the columns
        self.tree = ttk.Treeview(self, show="headings", selectmode="browse")
        scrolled(self.tree)
        for kind, tint in _TINTS.items():
            self.tree.tag_configure(kind, background=tint)
        self.tree.tag_configure("idle", foreground=FAINT)
        self.tree.bind("<<TreeviewSelect>>", lambda _: self._selected())

    def show(self, table: Table) -> None:
        """Replace the contents."""
        self.table, tree = table, self.tree
        tree.delete(*tree.get_children())
        tree.configure(columns=list(range(len(table.headings))))
        # Cosine and Hamming distances lie near 0, and the others run to thousands.
        numbers = (cell for row in table.rows for cell in row.cells if isinstance(cell, float))
        decimals = 1 if max(numbers, default=0) >= 100 else 4
        lines = [[_text(cell, decimals) for cell in row.cells] for row in table.rows]
        for index, (row, line) in enumerate(zip(table.rows, lines, strict=True)):
            tree.insert("", "end", str(index), values=line, tags=row.kind)
        measure = font.nametofont("TkHeadingFont").measure
        for at, column in enumerate(zip(table.headings, *lines, strict=True)):
            width = min(measure(max(column, key=len)), measure("0" * _WIDEST_COLUMN)) + 2 * GAP
            is_numeric = any(isinstance(row.cells[at], float) for row in table.rows)
            tree.heading(at, text=column[0], anchor="e" if is_numeric else "center")
            tree.column(at, minwidth=width, anchor="e" if is_numeric else "center")
        # Tk stretches columns only when its own width changes.
        widths = [tree.column(at, "minwidth") for at in range(len(table.headings))]
        spare = max(tree.winfo_width() - sum(widths) - GAP // 2, 0) // len(widths)
        for at, width in enumerate(widths):
            tree.column(at, width=width + spare)

    def select(self, index: int) -> None:
        """Choose a row and bring it into view."""
        self.tree.selection_set(str(index))
        self.tree.focus(str(index))
        self.tree.see(str(index))

    def export(self) -> None:
        """Ask for a file, and write the table to it."""
        path = filedialog.asksaveasfilename(
            parent=self, defaultextension=".csv", filetypes=[("CSV tables", "*.csv")]
        )
        if path:
            write_csv(self.table, path)

    def _selected(self) -> None:
        if self._on_select and (chosen := self.tree.selection()):
            self._on_select(self.table.rows[int(chosen[0])])


def _text(cell: Cell, decimals: int) -> str:
    return "" if cell is None else f"{cell:.{decimals}f}" if isinstance(cell, float) else str(cell)


class MatrixView(ttk.LabelFrame):
    """An image beside its intensity matrix."""

    def __init__(self, parent: tk.Misc) -> None:
        super().__init__(parent, padding=GAP)
        self._side = 7 * line_height()
        self._photo: tk.PhotoImage | None = None
        self.picture = ttk.Label(self)
        self.picture.pack(side="left", anchor="n", padx=(0, GAP))
        holder = ttk.Frame(self)
        holder.pack(fill="both", expand=True)
        self._font = font.nametofont("TkFixedFont").copy()
        self._font.configure(size=8)
        self.numbers = tk.Text(holder, width=49, height=17, wrap="none", font=self._font)
        self.numbers.configure(relief="flat", highlightthickness=0, foreground=INK, bg="white")
        scrolled(self.numbers)
        self.show(None)

    def show(self, matrix: Matrix | None, title: str = "") -> None:
        """Show a matrix, or nothing."""
        self.numbers.configure(state="normal")
        self.numbers.delete("1.0", "end")
        if matrix is None:
            self._photo, title = None, "Image and intensity matrix"
        else:
            self._photo = photo(self, matrix, self._side)
            title = f"{title}: image and intensity matrix, {matrix.shape[1]} by {matrix.shape[0]}"
            lines = (" ".join(f"{level:3.0f}" for level in row) for row in matrix.tolist())
            self.numbers.insert("1.0", "\n".join(lines))
        self.numbers.configure(state="disabled")
        self.picture.configure(image=self._photo or "", relief="solid" if self._photo else "flat")
        self.configure(text=title)


class Gallery(ttk.Frame):
    """A row of captioned pictures, which tells `on_click` the index of a clicked one."""

    def __init__(self, parent: tk.Misc, on_click: Callable[[int], None]) -> None:
        super().__init__(parent)
        self._side, self._on_click = 4 * line_height(), on_click
        self._pitch = self._side + 2 * GAP
        self._photos: list[tk.PhotoImage] = []
        self.canvas = tk.Canvas(self, width=1, height=self._side + line_height() + GAP)
        self.canvas.configure(background=PAPER, highlightthickness=0)
        self.canvas.bind("<Button-1>", lambda event: self._clicked(event.x))
        scrolled(self.canvas)

    def show(self, pictures: list[tuple[str, Matrix]]) -> None:
        """Replace the pictures."""
        self.canvas.delete("all")
        self._photos = [photo(self, levels, self._side) for _, levels in pictures]
        for index, (caption, _) in enumerate(pictures):
            x, y = (index + 0.5) * self._pitch, self._side / 2 + 1
            item = self.canvas.create_image(x, y, image=self._photos[index])
            self.canvas.create_rectangle(self.canvas.bbox(item), outline=FAINT)
            short = caption if len(caption) <= 9 else f"{caption[:8]}…"
            self.canvas.create_text(x, self._side + GAP / 2, text=short, anchor="n", fill=INK)
        self.canvas.configure(scrollregion=(0, 0, len(pictures) * self._pitch, self._side))

    def _clicked(self, x: int) -> None:
        index = int(self.canvas.canvasx(x) // self._pitch)
        if 0 <= index < len(self._photos):
            self._on_click(index)
