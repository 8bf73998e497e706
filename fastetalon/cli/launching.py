"""The commands `warmup` and `lab`, which only start another part of the package."""

import time
from argparse import Namespace

import fastetalon
from fastetalon.cli.messages import say
from fastetalon.cli.models import blaming_the_call
from fastetalon.cli.runs import Run


def warmup(arguments: Namespace, run: Run) -> None:
    """Fill the cache of compiled kernels."""
    start = time.monotonic()
    with blaming_the_call():
        fastetalon.warmup(*arguments.parts, metrics=arguments.metric or ["euclidean"])
    say(f"The kernels are ready, after {time.monotonic() - start:.1f} s.")


def lab(arguments: Namespace, run: Run) -> None:
    """Open the laboratory."""
    from fastetalon.lab import main

    main(arguments.folder)
