"""The command `evaluate`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fastetalon._labels import encode_labels
from fastetalon._text import counted
from fastetalon.cli.matching import recognized
from fastetalon.cli.messages import UsageError, say
from fastetalon.cli.models import (
    ADJUSTABLE,
    LIMITS,
    STAGES,
    blaming_the_call,
    given,
    new_model,
    refuse,
    saved_model,
    turn_step,
)
from fastetalon.cli.output import write_json, write_records, write_table
from fastetalon.cli.paths import check_picture
from fastetalon.cli.runs import Run, progress
from fastetalon.cli.training import Examples, labelled_files, read_examples
from fastetalon.drawing import confusion_picture
from fastetalon.evaluation import Evaluation, StageTimes, deal, tested_folds, time_stages
from fastetalon.match import Match
from fastetalon.recognizer import Recognizer
from fastetalon.systems import SYSTEMS

_FOLDS = 5
_PRINTED_CLASSES = 12  # a larger confusion matrix is for --picture
_NAMED_MISTAKES = 4


class Outcome(NamedTuple):
    """The files on which a model was tested, and how it did."""

    paths: list[Path]
    evaluation: Evaluation
    times: StageTimes


class Trial:
    """The files of an evaluation, on which any number of models can be tried."""

    def __init__(self, arguments: Namespace, run: Run) -> None:
        self._run, self._folds = run, arguments.folds or _FOLDS
        self._polarity = arguments.foreground or "auto"
        self._tests = labelled_files(arguments.folder)
        self._is_crossed = arguments.source is None
        self.lessons: dict[Path, str] = self._tests if self._is_crossed else {}
        if arguments.source and arguments.source.is_dir():
            self.lessons = labelled_files(arguments.source)
        self.files = [*self._tests, *self.lessons, *filter(None, [arguments.source])]

    def prepare(self) -> None:
        """Read the examples, once for all the models."""
        self._examples: Examples = read_examples(self.lessons, self._polarity, self._run)
        if self._is_crossed:
            with blaming_the_call():
                self._fold_of = deal(encode_labels(self._examples.labels)[1], self._folds)
            if lone := int((self._fold_of < 0).sum()):
                say(f"Taught but not tested: {counted(lone, 'class')} with only one image.")

    def train_and_test(self, model: Recognizer, name: str = "") -> Outcome:
        """Try an unfitted model."""
        if not self._is_crossed:
            with progress(f"{name} training", 0, 1):
                self._examples.teach(model)
            return self.test(model)
        paths, labels, shapes = self._examples
        classes, codes = encode_labels(labels)
        folds = tested_folds(model, shapes, classes[codes], self._fold_of)
        matches: dict[int, Match] = {}
        for done in range(total := self._fold_of.max() + 1):
            with progress(f"{name} folds", done, total), blaming_the_call():
                model, answers = next(folds)
            matches |= answers
        # Timed on images that the last model was not taught: its own examples are easier.
        times = time_stages(model, [paths[index] for index in answers])
        tested = {paths[index]: matches[index] for index in sorted(matches)}
        return Outcome(list(tested), self._evaluation(tested), times)

    def test(self, model: Recognizer) -> Outcome:
        """Try a fitted model."""
        rounds = recognized(model, list(self._tests), self._run)
        matches = {path: match for results in rounds for path, match in results}
        self._tests = {path: self._tests[path] for path in matches}  # report a bad file only once
        if untaught := set(self._tests.values()) - set(map(str, model.classes_.tolist())):
            say(f"Never taught, so counted as errors: {', '.join(sorted(untaught)):.300}")
        return Outcome(list(matches), self._evaluation(matches), time_stages(model, list(matches)))

    def _evaluation(self, matches: dict[Path, Match]) -> Evaluation:
        # A model that was fitted in Python may have labels such as 7, whose folder is "7".
        answers = [match._replace(nearest=str(match.nearest)) for match in matches.values()]
        return Evaluation([self._tests[path] for path in matches], answers)


def evaluate(arguments: Namespace, run: Run) -> None:
    """Test a model, or every system, on a labelled folder."""
    if arguments.source:
        refuse(arguments, ("folds",), "is for cross-validation, which takes one folder alone")
    if arguments.compare:
        refuse(arguments, STAGES, "cannot go with --compare, which tries every system")
    trial = Trial(arguments, run)
    if arguments.picture:
        check_picture(arguments.picture, trial.files)

    if arguments.source and not arguments.source.is_dir():
        refuse(arguments, (*LIMITS, *STAGES, "compare"), "needs a folder to train on, not a model")
        outcome = trial.test(saved_model(arguments.source, arguments))
    elif arguments.compare:
        trial.prepare()
        _write_comparison(arguments.format, list(_compare(trial, arguments)))
        return
    else:
        model = new_model(arguments, len(trial.lessons))
        trial.prepare()
        outcome = trial.train_and_test(model)

    if arguments.picture:
        evaluation = outcome.evaluation
        confusion_picture(evaluation.confusion(), evaluation.classes).save(arguments.picture)
    {"table": _write_report, "json": _write_json, "csv": _write_csv}[arguments.format](outcome)


def _compare(trial: Trial, arguments: Namespace) -> Iterator[dict[str, Any]]:
    options = given(arguments, *ADJUSTABLE, *LIMITS)
    for name, system in SYSTEMS.items():
        step = turn_step(name, len(trial.lessons), arguments.angle)
        try:
            _, evaluation, times = trial.train_and_test(system(**options, turn_step=step), name)
        except UsageError as error:
            if name == "default":  # it honours every valid option
                raise
            say(f"Left out {name}: {error}")
            continue
        flags = "" if name == "default" else f"--features {name} --classifier mlp"
        yield {"system": name, **_summary(evaluation), **_seconds(times), "train_flags": flags}


def _summary(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "accuracy": evaluation.accuracy,
        "images": len(evaluation.truth),
        "errors": int((evaluation.truth != evaluation.predicted).sum()),
        "unknown": int(evaluation.unknown.sum()),
    }


def _seconds(times: StageTimes) -> dict[str, float]:
    return {f"{stage}_seconds": seconds for stage, seconds in times._asdict().items()}


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:,.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def _write_comparison(format: str, records: list[dict[str, Any]]) -> None:
    records.sort(key=lambda record: -record["accuracy"])
    if format != "table":
        write_records(format, records)
        return
    rows = [
        [
            *(record["system"], f"{record['accuracy']:.1%}", f"{record['errors']:,}"),
            *(_duration(record[f"{stage}_seconds"]) for stage in ("features", "classifier")),
            record["train_flags"] or "(none)",
        ]
        for record in records
    ]
    titles = ["system", "accuracy", "errors", "features", "classifier", "flags for train"]
    write_table(titles, rows, range(1, 5))
    shared = records[0]["reading_seconds"] + records[0]["foreground_seconds"]
    print(f"\nOf {counted(records[0]['images'], 'image')}. Times are for one image;", end=" ")
    print(f"reading it and cutting its shape out add {_duration(shared)}.")


def _write_json(outcome: Outcome) -> None:
    paths, evaluation, times = outcome
    answers = zip(paths, evaluation.truth.tolist(), evaluation.predicted.tolist(), strict=True)
    details = {
        "by_class": [report._asdict() for report in evaluation.by_class()],
        "classes": evaluation.classes.tolist(),
        "confusion": evaluation.confusion().tolist(),
        "mistakes": [
            {"file": path, "label": label, "nearest": nearest}
            for path, label, nearest in answers
            if label != nearest
        ],
    }
    write_json([_summary(evaluation) | _seconds(times) | details])


def _write_csv(outcome: Outcome) -> None:
    reports = outcome.evaluation.by_class()
    records = [
        report._asdict() | {"mistaken_for": _listed(list(report.mistaken_for.items()))}
        for report in reports
    ]
    write_records("csv", records)


def _listed(mistakes: list[tuple[str, int]], most: int | None = None) -> str:
    more = ["..."] if most and len(mistakes) > most else []
    return ", ".join([f"{label} ({count})" for label, count in mistakes[:most]] + more)


def _write_report(outcome: Outcome) -> None:
    _, evaluation, times = outcome
    rows = [
        [label, images, right, images - right, unknown, _listed([*others.items()], _NAMED_MISTAKES)]
        for label, images, right, unknown, others in evaluation.by_class()
    ]
    write_table(
        ["class", "images", "right", "errors", "unknown", "mistaken for"], rows, range(1, 5)
    )

    classes = evaluation.classes.tolist()
    if len(classes) <= _PRINTED_CLASSES:
        counts = evaluation.confusion().tolist()
        rows = [[name, *(n or "." for n in row)] for name, row in zip(classes, counts, strict=True)]
        print()
        write_table(["true \\ nearest", *classes], rows, range(1, len(classes) + 1))

    print()
    stages = [*times._asdict().items(), ("total", sum(times))]
    write_table(["stage", "an image"], [[name, _duration(t)] for name, t in stages], range(1, 2))
    accuracy, images, errors, unknown = _summary(evaluation).values()
    print(f"\nAccuracy: {accuracy:.1%}, with {counted(errors, 'error')} in", end=" ")
    print(f"{counted(images, 'image')}; {unknown:,} refused as unknown.")
