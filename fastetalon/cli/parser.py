"""The commands and their flags."""

import json
import math
import sys
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from fastetalon import __version__
from fastetalon._text import printable

# The keys of the tables in `systems`, which cannot be imported without Numba.
FEATURES = ("edges", "pixels", "zernike", "pseudo-zernike", "plates", "refined-plates")
CLASSIFIERS = ("knn", "etalon", "weighted-etalon", "splitting", "lvq", "mlp")

_START = """\
to begin:
  fastetalon demo
  fastetalon train shapes -o shapes.npz
  fastetalon recognize shapes.npz photos/ query.png

exit status: 0, or 1 if a file was bad (the rest are processed), or 2 for a wrong call"""
_LABELLED = "a subfolder, or one image, for each class"


def parse(argv: Sequence[str] | None) -> Namespace:
    """Return the arguments, with `module` and `command` naming the function to run."""
    parser = _Parser(
        prog="fastetalon",
        description="Recognise flat shapes at any position, size and angle, from one example.",
        epilog=_START,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"fastetalon {__version__}")
    commands = parser.add_subparsers(title="commands")
    for name, (module, add_flags, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        add_flags(command)
        command.add_argument(
            "--threads", type=_count, metavar="N", help="how many to use (default: every CPU)"
        )
        command.set_defaults(module=module, command=name, format="table")
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in _COMMANDS:
        parser.parse_args(words)  # ends with the help, the version or a complaint
        parser.exit(2, parser.format_help())
    # Only the intermixed parse allows flags between the files, but it loses a "--".
    command = commands.choices[words[0]]
    return (command.parse_args if "--" in words else command.parse_intermixed_args)(words[1:])


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PICTURE",
        help="where the picture goes (default: a new fastetalon-demo.png)",
    )
    parser.add_argument(
        "--views", type=_count, default=3000, metavar="N", help="how many (default: %(default)s)"
    )


def _train(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help=_LABELLED)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write"
    )
    _teaching(parser)
    _formats(parser, "a class")


def _recognize(parser: ArgumentParser, row: str = "an image") -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file written by train")
    _images(parser)
    parser.add_argument("--draw", type=Path, metavar="DIR", help="write annotated pictures there")
    _looking(parser, "the model's")
    _formats(parser, row)


def _find(parser: ArgumentParser) -> None:
    _recognize(parser, "an object")
    parser.add_argument("--min-area", type=_size, metavar="PIXELS", help="ignore smaller objects")
    parser.add_argument(
        "--gap", type=_size, metavar="PIXELS", help="pieces up to this far apart are one object"
    )


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        nargs="?",
        metavar="MODEL",
        help="a model file, or a folder to train on; without it, FOLDER is cross-validated",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help=_LABELLED)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--compare", **_SWITCH, help="try every system, and rank them")
    either.add_argument("--picture", type=Path, help="draw the confusion matrix in this file")
    parser.add_argument("--folds", type=_count, metavar="N", help="to cross-validate (default: 5)")
    _teaching(parser)
    _formats(parser, "a class (--csv) or for all (--json)")


def _features(parser: ArgumentParser) -> None:
    _images(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a .csv or .npz (default: CSV on stdout)"
    )
    parser.add_argument(
        "--kind",
        choices=["zernike", "pseudo-zernike", "grid"],
        default="zernike",
        help="moments, or the cells of a circular grid (default: %(default)s)",
    )
    weights = parser.add_mutually_exclusive_group()
    _foreground(weights, "auto")
    weights.add_argument(
        "--raw",
        action="store_true",
        help="weigh by the pixel values as they are, instead of cutting the shape out first",
    )
    moments, grid = parser.add_argument_group("moments"), parser.add_argument_group("grid")
    moments.add_argument("--order", type=int, metavar="N", help="the highest n (default: 12)")
    moments.add_argument("--complex", **_SWITCH, help="keep the phases, not only the magnitudes")
    grid.add_argument("--rings", type=_count, metavar="N", help="(default: 8)")
    grid.add_argument("--sectors", type=_count, metavar="N", help="(default: 12)")
    grid.add_argument("--refined", **_SWITCH, help="split outer rings into cells of one area")
    _formats(parser, "an image")


def _warmup(parser: ArgumentParser) -> None:
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help="recognizer, features, classifiers, moments or distances (default: all)",
    )
    parser.add_argument(
        "--metric",
        action="append",
        metavar="NAME",
        help="for classifiers and distances; may be repeated (default: euclidean)",
    )


def _lab(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER", help=_LABELLED)


def _images(parser: ArgumentParser) -> None:
    parser.add_argument(
        "images", type=Path, nargs="+", metavar="IMAGE", help="files, or folders to search"
    )


def _teaching(parser: ArgumentParser) -> None:
    """Add the options of `Recognizer`, each None unless it is given."""
    group = parser.add_argument_group("what counts as the same shape")
    limits: dict[str, Any] = {"type": float, "nargs": 2, "action": _Limits}
    limits["metavar"] = ("LOW", "HIGH")
    group.add_argument("--angle", **limits, help="degrees from the example: --angle -30 30")
    group.add_argument("--scale", **limits, help="size relative to the example: --scale 0.8 1.2")
    group.add_argument(
        "--mirror", action=BooleanOptionalAction, help="whether a reflection is the same shape"
    )
    _looking(group, None)
    group = parser.add_argument_group(
        "other systems",
        "By default, edges are matched to the examples at the best angle, and unknown "
        "shapes are refused. A stage takes options after a colon: --classifier mlp:hidden=20",
    )
    for flag, names in (("--features", FEATURES), ("--classifier", CLASSIFIERS)):
        group.add_argument(flag, type=partial(_stage, names), metavar="NAME", help=", ".join(names))
    group.add_argument(
        "--turn-step",
        type=_factor,
        metavar="DEGREES",
        help="also teach turned copies (default: as pixels and plates need; 360 for none)",
    )
    group.add_argument(
        "--etalons",
        type=_count,
        metavar="N",
        help="without other stages: condense each class to at most N prototypes",
    )


def _stage(names: tuple[str, ...], text: str) -> tuple[str, dict[str, Any]]:
    """Split "mlp:hidden=5,solver=momentum" into the name and its options."""
    name, _, settings = text.partition(":")
    if name not in names:
        raise ArgumentTypeError(f"must be one of {', '.join(names)}, not {name}")
    options = {}
    for setting in filter(None, settings.split(",")):
        key, equals, value = setting.partition("=")
        if not equals:
            raise ArgumentTypeError(f"an option is written name=value, not {setting}")
        try:
            options[key] = json.loads(value.lower().replace("none", "null"))
        except ValueError:
            options[key] = value
    return name, options


def _looking(parser: Any, default: str | None) -> None:
    """Add the options that a fitted model can change."""
    _foreground(parser, default or "auto")
    parser.add_argument(
        "--tolerance",
        type=_factor,
        metavar="FACTOR",
        help=f"above 1, fewer shapes are called unknown (default: {default or 1})",
    )


def _foreground(parser: Any, default: str) -> None:
    parser.add_argument(
        "--foreground",
        choices=["auto", "bright", "dark"],
        help=f"which level is the shape (default: {default})",
    )


def _formats(parser: ArgumentParser, row: str) -> None:
    group = parser.add_argument_group(f"output for programs, a line for {row}")
    either = group.add_mutually_exclusive_group()
    for name, what in (("json", "JSON objects"), ("csv", "CSV with a header")):
        either.add_argument(f"--{name}", dest="format", action="store_const", const=name, help=what)


def _number(kind: type[float], is_valid: Callable[[float], bool], what: str) -> Any:
    def convert(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not is_valid(value):
            raise ArgumentTypeError(f"must be {what}, not {text}")
        return value

    return convert


_count = _number(int, lambda value: 1 <= value <= 1_000_000, "a whole number from 1 to a million")
_size = _number(float, lambda value: 0 <= value < math.inf, "a number, 0 or more")
_factor = _number(float, lambda value: value > 0, "a number above 0")
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


class _Limits(Action):
    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> None:
        if not values[0] <= values[1]:
            parser.error(f"argument {flag}: LOW must not be above HIGH")
        setattr(namespace, self.dest, tuple(values))


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}\nSee '{self.prog} --help'.\n")


_COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None], str]] = {
    "demo": ("demo", _demo, "teach five aircraft and recognise thousands of views"),
    "train": ("training", _train, "learn a folder of examples and save the model"),
    "recognize": ("matching", _recognize, "name the one shape in each image, with its pose"),
    "find": ("matching", _find, "name every separate object in each image, with its pose"),
    "evaluate": ("evaluating", _evaluate, "measure accuracy and speed on a labelled folder"),
    "features": ("measuring", _features, "write the moments or grid cells of images"),
    "warmup": ("launching", _warmup, "compile now, so that no later run has to"),
    "lab": ("launching", _lab, "build and try splitting etalons in a window"),
}
