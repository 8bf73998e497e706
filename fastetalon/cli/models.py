"""From flags and files to a Recognizer."""

import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastetalon.cli.messages import UsageError, say
from fastetalon.modelfile import load
from fastetalon.recognizer import Recognizer

ADJUSTABLE = ("foreground", "tolerance")  # without fitting again
LIMITS = ("angle", "scale", "mirror")
STAGES = ("features", "classifier", "turn_step", "etalons")

_MOST_PIXEL_COPIES = 6000  # each has thousands of features, and training holds them all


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


def new_model(arguments: Namespace, examples: int) -> Recognizer:
    """Return the unfitted model that the flags describe, for that many examples."""
    options = given(arguments, *ADJUSTABLE, *LIMITS, *STAGES)
    if arguments.features or arguments.classifier:
        from fastetalon import systems  # slow to import, with every classifier

        for stage, table in (("features", systems.FEATURES), ("classifier", systems.CLASSIFIERS)):
            if stage in options:
                name, settings = options[stage]
                with blaming_the_call():
                    options[stage] = table[name]().set_params(**settings)
        if arguments.features and not arguments.turn_step:
            options["turn_step"] = turn_step(arguments.features[0], examples, arguments.angle)
    return Recognizer(**options)


def turn_step(features: str, examples: int, angle: tuple[float, float] | None) -> float | None:
    """Return the step that the named features need, or a coarser one if memory demands it."""
    from fastetalon.systems import TURN_STEPS

    step = TURN_STEPS.get(features)
    span = min(360, angle[1] - angle[0]) if angle else 360
    if step and features == "pixels" and examples * span / step > _MOST_PIXEL_COPIES:
        step = min(math.ceil(examples * span / _MOST_PIXEL_COPIES), 360)
        say(f"With this many examples, pixels are taught at --turn-step {step}, to spare memory.")
    return step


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
