"""The command `train`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fastetalon import _foreground, _silhouettes
from fastetalon._labels import encode_labels
from fastetalon._text import counted
from fastetalon.cli.messages import UsageError, say
from fastetalon.cli.models import blaming_the_call, new_model
from fastetalon.cli.output import write_records, write_table
from fastetalon.cli.paths import check_output
from fastetalon.cli.runs import Run
from fastetalon.folders import load_folder
from fastetalon.recognizer import Recognizer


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
    model, labelled = new_model(arguments), labelled_files(arguments.folder)
    check_output(arguments.output, labelled)
    examples = read_examples(labelled, model._polarity(), run)
    examples.teach(model).save(arguments.output)

    counts = Counter(examples.labels)
    records = [{"label": label, "examples": count} for label, count in counts.items()]
    if arguments.format == "table":
        write_table(["class", "examples"], list(counts.items()), range(1, 2))
    else:
        write_records(arguments.format, records)
    learned = f"{counted(len(counts), 'class')} from {counted(counts.total(), 'image')}"
    say(f"Learned {learned}, and saved the model as {arguments.output}")


def labelled_files(folder: Path) -> dict[Path, str]:
    """Return the class of each image in `folder`."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file; give a folder with a subfolder or an image a class")
    return dict(zip(*load_folder(folder), strict=True))


def read_examples(labelled: dict[Path, str], polarity: str, run: Run) -> Examples:
    """Cut the shape out of each file, passing over the bad ones."""
    paths, parts = [], []
    for results in run.each(list(labelled), lambda path: _foreground.silhouette(path, polarity)):
        if results:
            paths += [path for path, _ in results]
            parts.append(_silhouettes.join([shape for _, shape in results]))
    if not paths:
        raise ValueError("none of the images could be used")
    return Examples(paths, [labelled[path] for path in paths], _silhouettes.join(parts))
