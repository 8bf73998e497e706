"""The command `train`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fastetalon import _silhouettes
from fastetalon._labels import encode_labels
from fastetalon._text import counted
from fastetalon.cli.messages import UsageError, say
from fastetalon.cli.models import blaming_the_call, new_model
from fastetalon.cli.output import write_records, write_table
from fastetalon.cli.paths import check_output
from fastetalon.cli.runs import Run
from fastetalon.folders import load_folder
from fastetalon.recognizer import Recognizer
from fastetalon.recognizer.inspection import Inspection


class Examples(NamedTuple):
    """The usable files of a labelled folder, with their shapes cut out."""

    paths: list[Path]
    labels: list[str]
    shapes: _silhouettes.Silhouettes

    def teach(self, model: Recognizer) -> Recognizer:
        """Fit `model` to them."""
        with blaming_the_call():
            return model._teach(self.shapes, *encode_labels(self.labels))


def train(arguments: Namespace, run: Run) -> None:
    """Learn a folder, save the model, and report on its classes."""
    labelled = labelled_files(arguments.folder)
    check_output(arguments.output, labelled)
    model = new_model(arguments, len(labelled))
    examples = read_examples(labelled, model._polarity(), run)
    examples.teach(model).save(arguments.output)

    counts, inspection = Counter(examples.labels), model.inspect()
    _write_classes(arguments.format, counts, inspection)
    for twins in inspection.twins:
        say(f"warning: {twins}")
    learned = f"{counted(len(counts), 'class')} from {counted(counts.total(), 'image')}"
    say(f"Learned {learned}, and saved the model as {arguments.output}")


def _write_classes(format: str, counts: Counter[str], inspection: Inspection) -> None:
    if format == "table":
        rows = [[name, counts[name], _in_words(n)] for name, n in inspection.symmetry.items()]
        write_table(["class", "examples", "symmetry"], rows, range(1, 2))
        return
    twins: dict[str, list[str]] = {name: [] for name in counts}
    for pair in inspection.twins:
        twins[pair.first].append(pair.second)
        twins[pair.second].append(pair.first)
    records = [
        {"label": name, "examples": counts[name], "symmetry": order, "twins": twins[name]}
        for name, order in inspection.symmetry.items()
    ]
    write_records(format, records)


def _in_words(symmetry: int) -> str:
    if symmetry < 2:
        return "none" if symmetry else "round: it has no angle"
    return f"{symmetry}-fold: its angle is known only up to {360 / symmetry:.4g} degrees"


def labelled_files(folder: Path) -> dict[Path, str]:
    """Return the class of each image in `folder`."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file; give a folder with a subfolder or an image a class")
    return dict(zip(*load_folder(folder), strict=True))


def read_examples(labelled: dict[Path, str], polarity: str, run: Run) -> Examples:
    """Cut the shape out of each file, passing over the bad ones."""
    rounds = list(run.shapes(list(labelled), polarity))
    paths, parts = [path for usable, _ in rounds for path in usable], [part for _, part in rounds]
    if not paths:
        raise ValueError("none of the images could be used")
    return Examples(paths, [labelled[path] for path in paths], _silhouettes.join(parts))
