"""What only a real process shows, and what all the commands share."""

import os
import signal
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import pytest
from numba.core import event
from PIL import Image

import fastetalon as fe
from fastetalon import systems
from fastetalon.cli import parser
from fastetalon.cli.runs import Run

COMMAND = [sys.executable, "-m", "fastetalon"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


def modules_after(*calls):
    script = f"""
import contextlib, sys
from fastetalon.cli import main
for call in {[list(map(str, call)) for call in calls]}:
    with contextlib.suppress(SystemExit):
        assert main(call) == 0
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split()), done.stdout


def test_help_imports_nothing_heavy():
    modules, out = modules_after(["--help"], *([name, "--help"] for name in parser._COMMANDS))
    assert out.count("usage: fastetalon") == 1 + len(parser._COMMANDS)
    assert not modules & {"numba", "numpy", "PIL", "rich"}


def test_output_for_programs_does_not_import_rich(data):
    calls = (["recognize", data.model, data.shapes, flag] for flag in ("--json", "--csv"))
    modules, out = modules_after(*calls)
    assert len(out.splitlines()) == 11
    assert "rich" not in modules


def test_the_parser_knows_every_stage():
    assert tuple(systems.FEATURES) == parser.FEATURES
    assert tuple(systems.CLASSIFIERS) == parser.CLASSIFIERS


@posix_only
def test_a_closed_pipe_ends_quietly(data):
    reader, writer = os.pipe()
    os.close(reader)
    call = [*COMMAND, "recognize", data.model, data.views]
    done = subprocess.run(call, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_ctrl_c_ends_quietly(data, tmp_path):
    os.mkfifo(tmp_path / "slow.png")
    call = [*COMMAND, "recognize", data.model, tmp_path / "slow.png"]
    with (
        subprocess.Popen(
            call,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(tmp_path / "slow.png", "wb"),  # returns once the command is reading
    ):
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("", "usage:"),
        ("warmup everything", "recognizer"),
        ("classify", "invalid choice"),
        ("train {shapes}", "--output"),
        ("train {shapes} -o no/m.npz", "no folder"),
        ("train {shapes} -o .", "is a folder"),
        ("train {model} -o m.npz", "is a file"),
        ("train {shapes} -o m.npz --angle 30 -30", "LOW"),
        ("train {shapes} -o m.npz --angle 0 inf", "finite"),
        ("train {shapes} -o m.npz --features hog", "zernike"),
        ("train {shapes} -o m.npz --classifier mlp:colour=red", "colour"),
        ("train {shapes} -o m.npz --classifier mlp:hidden", "name=value"),
        ("train {shapes} -o m.npz --features zernike --scale 1 2", "scale"),
        ("recognize {shapes} {views}", "fastetalon train"),
        ("recognize {model} {views} --json --csv", "not allowed"),
        ("recognize {model} {views} --tolerance 0", "above 0"),
        ("recognize {model} {views} --threads 0", "whole number"),
        ("recognize {model} {views} --draw {model}", "is a file"),
        ("find {model} {views} --gap nan", "0 or more"),
        ("evaluate {shapes}", "two images"),
        ("evaluate {views} --folds 1", "folds"),
        ("evaluate {views} --picture matrix", ".png"),
        ("evaluate {views} --compare --features pixels", "--features"),
        ("evaluate {model} {views} --mirror", "--mirror"),
        ("evaluate {model} {views} --compare", "--compare"),
        ("evaluate {model} {views} --folds 3", "--folds"),
        ("features {views} --order 101", "order"),
        ("features {views} --rings 3", "--kind grid"),
        ("features {views} --kind grid --complex", "--complex"),
        ("features {views} --kind grid --rings 5000 --sectors 5000", "limit"),
        ("features {views} -o table.xlsx", ".csv"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(run, data, call, complaint):
    result = run(*(word.format(**vars(data)) for word in call.split()), status=2)
    assert complaint in result.err
    assert not result.out
    assert not os.listdir()


def test_compiling_is_announced_once(capsys):
    with Run(None):
        for _ in range(2):
            with event.trigger_event("numba:compile"):
                pass
    assert capsys.readouterr().err.count("Compiling") == 1


def test_slow_files_run_in_parallel_and_stream_in_order():
    paths, threads = [Path(str(number)) for number in range(60)], {}

    def work(path):
        time.sleep(0.003)
        threads[path] = threading.get_ident()
        return path.name

    with Run(2) as run:
        rounds = run.each(paths, work)
        results = next(rounds)
        assert len(threads) == len(results) < len(paths)
        results += [result for later in rounds for result in later]
    assert results == [(path, path.name) for path in paths]
    assert len(set(threads.values())) == 2


def test_rounds_stay_short_if_their_results_are_slow_to_use(monkeypatch):
    clock = types.SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("fastetalon.cli.runs.time", clock)
    with Run(1) as run:
        for results in run.each([Path()] * 500, str):
            assert len(results) <= 20
            clock.now += 0.01 * len(results)


def test_a_terminal_gets_a_progress_bar(run, data, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("fastetalon.cli.runs._PATIENCE_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    result = run("recognize", data.model, data.views, "--json")
    assert "/20" in result.err
    assert len(result.records()) == 20


def test_the_demo_needs_no_files_and_overwrites_none(run):
    Path("fastetalon-demo.png").write_text("mine")
    out = run("demo", "--views", 60).out
    assert "Accuracy: 100.0%" in out
    assert "images a second" in out
    assert Path("fastetalon-demo.png").read_text() == "mine"
    with Image.open("fastetalon-demo-2.png") as picture:
        assert picture.width > 1000


@pytest.mark.parametrize("temporary_is_writable", [True, False])
def test_the_demo_runs_in_a_read_only_folder(run, tmp_path, monkeypatch, temporary_is_writable):
    def save(picture, path):  # permissions would not stop a test that runs as root
        if not (temporary_is_writable and path.is_absolute()):
            raise PermissionError(path)
        path.touch()

    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(Image.Image, "save", save)
    out = run("demo", "--views", 1).out
    assert len(list(tmp_path.rglob("*.png"))) == out.count("Picture:") == temporary_is_writable


def test_lab_and_warmup_start_their_functions(run, monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "fastetalon.lab", types.SimpleNamespace(main=calls.append))
    monkeypatch.setitem(vars(fe), "warmup", lambda *parts, metrics: calls.append((parts, metrics)))
    for call in (
        ["lab"],
        ["lab", "shapes"],
        ["warmup"],
        ["warmup", "distances", "--metric", "cosine"],
    ):
        run(*call)
    assert calls == [None, Path("shapes"), ((), ["euclidean"]), (("distances",), ["cosine"])]
