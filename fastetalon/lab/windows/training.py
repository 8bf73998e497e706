"""The training window."""

import tkinter as tk
import traceback
from collections.abc import Callable
from tkinter import filedialog, messagebox, ttk
from types import TracebackType

from fastetalon._spaces import METRICS
from fastetalon.lab.projection import project
from fastetalon.lab.state import Lab
from fastetalon.lab.tables import Row, training_table
from fastetalon.lab.windows import widgets
from fastetalon.lab.windows.recognition import RecognitionWindow
from fastetalon.lab.windows.sketch import Sketch
from fastetalon.lab.windows.viewer import ImageViewer
from fastetalon.lab.windows.widgets import GAP, button, enable

_FALLBACKS = {"nearest": "nearest etalon", "previous": "level before", "refuse": "refuse"}
_MODEL_FILES = [("fastetalon models", "*.npz"), ("All files", "*")]
_MOST_FAULTS = 8


class TrainingWindow(tk.Tk):
    """The main window: it collects the objects and builds the spheres, a level a press."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(className="fastetalon")
        self.lab = lab
        self.viewer: ImageViewer | None = None
        self.recognition: RecognitionWindow | None = None
        widgets.apply_theme(self)
        self.title("Etalon lab: training")
        self.configure(background=widgets.PAPER, padx=GAP, pady=GAP)
        self.report_callback_exception = self._report

        top, self.status, panes = ttk.Frame(self), widgets.banner(self), self._panes()
        self._conditions(top).pack(side="left", fill="both", padx=(0, GAP))
        self._additions(top).pack(fill="both", expand=True)
        actions = self._actions()
        top.pack(fill="x")
        actions.pack(fill="x", pady=GAP)
        self.status.pack(side="bottom", fill="x", pady=(GAP, 0))
        panes.pack(fill="both", expand=True)

        self.refresh()
        self.update_idletasks()
        line = widgets.line_height()
        self.minsize(max(top.winfo_reqwidth(), actions.winfo_reqwidth()) + 2 * GAP, 34 * line)
        self.geometry(f"{70 * line}x{min(45 * line, self.winfo_screenheight() - 80)}")

    def _conditions(self, parent: tk.Misc) -> ttk.LabelFrame:
        box = ttk.LabelFrame(parent, text="Starting conditions", padding=GAP)
        self.class_count = ttk.Label(box, width=3)
        self.metric = ttk.Combobox(box, values=list(METRICS), state="readonly", width=11)
        self.epsilon = ttk.Entry(box, width=6)
        self.fallback = ttk.Combobox(box, values=[*_FALLBACKS.values()], state="readonly", width=13)
        _field("Classes", self.class_count)
        _field("Metric", self.metric)
        _field("Epsilon", self.epsilon)
        _field("Fallback", self.fallback)
        apply = self._action(lambda: None)
        for choice in (self.metric, self.fallback):
            choice.bind("<<ComboboxSelected>>", lambda _: apply())
        self.epsilon.bind("<Return>", lambda _: apply())
        return box

    def _additions(self, parent: tk.Misc) -> ttk.LabelFrame:
        box = ttk.LabelFrame(parent, text="Training images", padding=GAP)
        self.label = ttk.Combobox(box, width=8)
        _field("Class", self.label)
        button(box, "Add image…", self._action(self._add_images))
        button(box, "Add folder…", self._action(self._add_folder))
        button(box, "View images", self._view)
        return box

    def _actions(self) -> ttk.Frame:
        row, lab, act = ttk.Frame(self), self.lab, self._action
        self._build = button(row, "Build hyperspheres", act(lab.build_level), accent=True)
        self._go = button(row, "Go to recognition", act(self._recognise), accent=True)
        button(row, "Clear table", act(lab.clear_table)).pack(padx=(0, 2 * GAP))
        self.level = ttk.Combobox(row, state="readonly", width=3)
        self.level.bind("<<ComboboxSelected>>", lambda _: self._show_level())
        _field("Level shown", self.level)
        files = ttk.Frame(row)
        files.pack(side="right")
        button(files, "Open model…", act(self._open_model))
        self._save = button(files, "Save model…", act(self._save_model))
        button(files, "Export CSV…", self.table.export).pack(padx=0)
        return row

    def _panes(self) -> ttk.PanedWindow:
        panes = ttk.PanedWindow(self, orient="horizontal")
        left, right = ttk.Frame(panes), ttk.Frame(panes)
        self.table = widgets.TableView(left, self._show_row)
        self.table.configure(width=40 * widgets.line_height())
        box = ttk.LabelFrame(left, text="Etalons", padding=(GAP, GAP // 2))
        self.etalons = widgets.Gallery(box, self._choose_etalon)
        self.etalons.pack(fill="x")
        box.pack(side="bottom", fill="x", padx=(0, GAP // 2), pady=(GAP, 0))
        self.table.pack(fill="both", expand=True, padx=(0, GAP // 2))
        self.matrix, self.sketch = widgets.MatrixView(right), Sketch(right)
        right.configure(width=26 * widgets.line_height())
        right.grid_propagate(False)  # the pane keeps its width whichever image is shown
        right.columnconfigure(0, weight=1)
        right.rowconfigure((0, 1), weight=1, uniform="halves")
        self.matrix.grid(sticky="nsew")
        self.sketch.grid(sticky="nsew", pady=(GAP, 0))
        panes.add(left, weight=2)
        panes.add(right, weight=1)
        return panes

    def refresh(self) -> None:
        """Show the lab's state, here and in the other windows."""
        lab = self.lab
        self.class_count.configure(text=str(len(lab.classes)))
        self.label.configure(values=lab.classes)
        self.metric.set(lab.conditions.metric)
        self.fallback.set(_FALLBACKS[lab.conditions.fallback])
        enable(self.epsilon, True)
        self.epsilon.delete(0, "end")
        self.epsilon.insert(0, str(lab.conditions.epsilon).removesuffix(".0"))
        for condition in (self.metric, self.epsilon, self.fallback):
            enable(condition, not lab.is_opened)
        enable(self._build, bool(lab.samples) and not lab.is_trained)
        enable(self._go, lab.is_trained)
        enable(self._save, lab.is_trained)
        enable(self.level, lab.built > 1)
        self.level.configure(values=[str(level + 1) for level in range(lab.built)])
        self.level.set(lab.built or "")
        self._show_level()
        for window in (self.viewer, self.recognition):
            if window and window.winfo_exists():
                window.refresh()

    def report_skipped(self, faults: list[str]) -> None:
        """Tell which files could not be added."""
        if faults:
            more = [f"… and {len(faults) - _MOST_FAULTS} more"] * (len(faults) > _MOST_FAULTS)
            detail = "\n\n".join(faults[:_MOST_FAULTS] + more)
            message = f"Skipped {_count(len(faults), 'file')}."
            messagebox.showwarning("Etalon lab", message, detail=detail, parent=self)

    def _show_level(self) -> None:
        level = int(self.level.get() or 1) - 1
        table = training_table(self.lab, level)
        self.table.show(table)
        etalons = (row for row in table.rows if row.kind == "etalon")
        self.etalons.show([(str(r.cells[2]), r.matrix) for r in etalons if r.matrix is not None])
        self.sketch.show(project(self.lab, level), self.lab.classes)
        self.matrix.show(None)
        overlapping = [at for at, row in enumerate(table.rows) if row.kind == "marked"]
        if table.rows:
            self.table.select(overlapping[0] if overlapping else 0)
        self.status.configure(
            text=_progress(self.lab, level, len(overlapping)),
            style="Done.Banner.TLabel" if self.lab.is_trained else "Banner.TLabel",
        )

    def _show_row(self, row: Row) -> None:
        self.matrix.show(row.matrix, row.title)
        self.sketch.choose(str(row.cells[0]))

    def _choose_etalon(self, index: int) -> None:
        rows = self.table.table.rows
        self.table.select([at for at, row in enumerate(rows) if row.kind == "etalon"][index])

    def _action(self, change: Callable[[], None]) -> Callable[[], None]:
        """Return a command that takes up the conditions as typed, acts, and shows the result."""

        def command() -> None:
            self.status.configure(text="Working…")  # the first build compiles the kernels
            self.update_idletasks()
            try:
                self.lab.set_conditions(
                    metric=self.metric.get(),
                    epsilon=_number(self.epsilon.get()),
                    fallback=list(_FALLBACKS)[self.fallback.current()],
                )
                change()
            finally:
                self.refresh()

        return command

    def _add_images(self) -> None:
        if not (label := self.label.get().strip()):
            raise ValueError("Choose the images' class first, or type a new one.")
        paths = filedialog.askopenfilenames(parent=self, title=f"Images of class {label}")
        self.report_skipped(self.lab.add_files(paths, [label] * len(paths)))

    def _add_folder(self) -> None:
        title = "A folder with a subfolder or an image for each class"
        if folder := filedialog.askdirectory(parent=self, title=title, mustexist=True):
            self.report_skipped(self.lab.add_folder(folder))

    def _open_model(self) -> None:
        if path := filedialog.askopenfilename(parent=self, filetypes=_MODEL_FILES):
            self.lab.open_model(path)

    def _save_model(self) -> None:
        if self.lab.is_trained and (  # a newly typed epsilon discards the spheres
            path := filedialog.asksaveasfilename(
                parent=self, defaultextension=".npz", filetypes=_MODEL_FILES
            )
        ):
            self.lab.save_model(path)

    def _view(self) -> None:
        if not (self.viewer and self.viewer.winfo_exists()):
            self.viewer = ImageViewer(self, self.lab, self.refresh)
        self.viewer.deiconify()
        self.viewer.lift()

    def _recognise(self) -> None:
        if not self.lab.is_trained:
            return
        if not (self.recognition and self.recognition.winfo_exists()):
            self.recognition = RecognitionWindow(self, self.lab)
        self.recognition.deiconify()
        self.recognition.lift()

    def _report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if not isinstance(error, OSError | ValueError):
            traceback.print_exception(kind, error, trace)  # a bug, not the user's doing
        messagebox.showerror("Etalon lab", str(error) or kind.__name__, parent=self)


def _field(name: str, widget: ttk.Widget) -> None:
    ttk.Label(widget.master, text=name).pack(side="left", padx=(0, GAP // 2))
    widget.pack(side="left", padx=(0, GAP))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"epsilon must be a number such as 0 or 12.5, not {text!r}") from None


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _progress(lab: Lab, level: int, overlapping: int) -> str:
    if lab.is_opened:
        return f"An opened model of {_count(lab.built, 'level')}. Its file holds no objects."
    if not lab.samples:
        return "Add images with their classes, or a whole folder."
    if not lab.built:
        return f"{_count(len(lab.samples), 'image')} loaded. Build the hyperspheres of level 1."
    found = f"Level {level + 1}: {_count(overlapping, 'object')} in overlaps."
    if not lab.is_trained:
        return f"{found} Build the hyperspheres of level {lab.built + 1}."
    if overlapping and level + 1 == lab.built:
        found += " No further level parts them, so the nearest etalon decides."
    return f"{found} Training is finished: go to recognition."
