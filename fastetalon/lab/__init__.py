"""The etalon lab: a desktop program that builds hyperspheres and recognises, a level at a time.

`Lab` holds the state and needs no Tk. Only the modules under `windows` import it.
"""

import os

from fastetalon.lab.example import example_lab
from fastetalon.lab.state import Lab

__all__ = ["Lab", "example_lab", "main"]


def main(folder: str | os.PathLike[str] | None = None) -> None:
    """Open the lab, and return when its window is closed.

    Parameters
    ----------
    folder : str or path, optional
        Training images, laid out as for `load_folder`. Without it, the built-in example.

    Raises
    ------
    OSError
        If Tk, a display or the folder is missing.
    ValueError
        If the folder holds no image files.
    """
    try:
        import tkinter as tk
    except ImportError as error:
        raise OSError(
            f"the lab needs Tk, which this Python lacks ({error}); install it with "
            "'apt install python3-tk', 'dnf install python3-tkinter' or 'brew install python-tk', "
            "or tick 'tcl/tk' in Python's installer"
        ) from None
    from fastetalon.lab.windows.training import TrainingWindow

    lab = example_lab() if folder is None else Lab()
    faults = [] if folder is None else lab.add_folder(folder)
    try:
        window = TrainingWindow(lab)
    except tk.TclError as error:
        raise OSError(
            f"the lab needs a display, and Tk could not open one ({error}); run it on a desktop, "
            "connect with 'ssh -X', or set DISPLAY to a running X server"
        ) from None
    window.after_idle(window.report_skipped, faults)
    window.mainloop()
