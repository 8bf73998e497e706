"""From flags and files to a Recognizer."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastetalon.cli.messages import UsageError
from fastetalon.modelfile import load
from fastetalon.recognizer import Recognizer

ADJUSTABLE = ("foreground", "tolerance")  # without fitting again
LIMITS = ("angle", "scale", "mirror")
STAGES = ("features", "classifier", "turn_step")


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the named flags that the user gave."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def refuse(arguments: Namespace, names: tuple[str, ...], reason: str) -> None:
    """Refuse the named flags, if any was given: an option is never ignored."""
    for name in given(arguments, *names):
        raise UsageError(f"--{name.replace('_', '-')} {reason}")


@contextmanager
def blaming_the_call() -> Iterator[None]:
    """Treat the library's complaints as a wrong call, where no file can be at fault."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise UsageError(error) from None


def new_model(arguments: Namespace) -> Recognizer:
    """Return the unfitted model that the flags describe."""
    options = given(arguments, *ADJUSTABLE, *LIMITS, *STAGES)
    if arguments.features or arguments.classifier:
        from fastetalon import systems  # slow to import, with every classifier

        for stage, table in (("features", systems.FEATURES), ("classifier", systems.CLASSIFIERS)):
            if stage in options:
                name, settings = options[stage]
                with blaming_the_call():
                    options[stage] = table[name]().set_params(**settings)
        if arguments.features:
            options.setdefault("turn_step", systems.TURN_STEPS.get(arguments.features[0]))
    return Recognizer(**options)


def saved_model(path: Path, arguments: Namespace) -> Recognizer:
    """Load a model, and apply the flags that adjust it."""
    if path.is_dir():
        raise UsageError(
            f"{path} is a folder, but the model comes first; "
            f"make one with: fastetalon train {path} -o shapes.npz"
        )
    model = load(path)
    if not isinstance(model, Recognizer):
        raise ValueError(f"{path} holds a {type(model).__name__}, which takes no images")
    if changes := given(arguments, *ADJUSTABLE):
        model.set_params(**changes)
        with blaming_the_call():
            known = model._fitted()  # a model that cannot honour them would fail on every file
            model._polarity()
            known.matches(known.examples.take(slice(1)), model._tolerance())
    return model
