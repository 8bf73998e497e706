"""Connected components, held as runs of pixels."""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.frames.planes import BYTES, Planes, width_of
from fastetalon._runtime import simd
from fastetalon._runtime.jit import helper, kernel
from fastetalon._runtime.simd.prefetch import prefetch

Table = NDArray[np.int32]

# The columns of a table of runs; NEXT chains the runs of one piece and ends with -1.
ROW, START, STOP, PIECE, NEXT = range(5)
RUN_COLUMNS = 5
# The columns of a table of pieces; FIRST is the head of that chain.
LEFT, TOP, RIGHT, BOTTOM, AREA, FIRST = range(6)
PIECE_COLUMNS = 6


@kernel
def find_runs(plane: Planes, threshold: int, top: int, bottom: int, runs: Table) -> int:
    """List the runs of pixels above `threshold`; return their number, even if they do not fit."""
    width = width_of(plane)
    ends = 0
    for y in range(top, bottom):
        inside = 0
        for x in range(0, width + 1, 64):
            prefetch(plane, (y + 2) * plane.shape[2] + x)  # past the branches that are mispredicted
            word = 0
            for part in range(0, 64, BYTES):
                above = simd.load(plane, (0, y, x + part + 1), BYTES) > threshold
                word |= simd.bits(above) << part
            if width - x < 64:
                word &= (1 << (width - x)) - 1
            changes = word ^ (word << 1 | inside)
            inside = word >> 63 & 1
            while changes:
                if ends >> 1 < len(runs):
                    runs[ends >> 1, ROW] = y
                    runs[ends >> 1, START + (ends & 1)] = x + simd.lowest_bit(changes)
                ends += 1
                changes &= changes - 1
    return ends >> 1


@helper
def _root(runs: Table, run: int) -> int:
    while runs[run, PIECE] != run:
        runs[run, PIECE] = runs[runs[run, PIECE], PIECE]
        run = runs[run, PIECE]
    return run


@kernel
def connect(runs: Table, gap: int) -> int:
    """Number the pieces in order of their first pixel, and return how many there are.

    Runs with at most `gap` pixels between them, along both axes, are of one piece.
    """
    count = len(runs)
    for run in range(count):
        runs[run, PIECE] = run
    for rise in range(0 if gap else 1, gap + 2):
        upper = lower = 0
        while lower < count and upper < count:
            lag = runs[lower, ROW] - rise - runs[upper, ROW]
            apart = max(
                runs[upper, START] - runs[lower, STOP], runs[lower, START] - runs[upper, STOP]
            )
            if lag == 0 and apart <= gap:
                a, b = _root(runs, upper), _root(runs, lower)
                runs[max(a, b), PIECE] = min(a, b)
            if lag > 0 or (lag == 0 and runs[upper, STOP] < runs[lower, STOP]):
                upper += 1
            else:
                lower += 1
    pieces = 0
    for run in range(count):
        parent = runs[run, PIECE]
        runs[run, PIECE] = pieces if parent == run else runs[parent, PIECE]
        pieces += parent == run
    return pieces


@kernel
def describe(runs: Table, pieces: Table) -> None:
    """Fill in each piece's box and area, and chain its runs."""
    for piece in range(len(pieces)):
        pieces[piece, LEFT] = pieces[piece, TOP] = 2**31 - 1
        pieces[piece, RIGHT] = pieces[piece, BOTTOM] = pieces[piece, AREA] = 0
        pieces[piece, FIRST] = -1
    for run in range(len(runs) - 1, -1, -1):
        piece = runs[run, PIECE]
        pieces[piece, LEFT] = min(pieces[piece, LEFT], runs[run, START])
        pieces[piece, RIGHT] = max(pieces[piece, RIGHT], runs[run, STOP])
        pieces[piece, TOP] = runs[run, ROW]
        pieces[piece, BOTTOM] = max(pieces[piece, BOTTOM], runs[run, ROW] + 1)
        pieces[piece, AREA] += runs[run, STOP] - runs[run, START]
        runs[run, NEXT] = pieces[piece, FIRST]
        pieces[piece, FIRST] = run


@kernel
def mend(runs: Table, pieces: Table, hosts: Table, bodies: Table, scratch: Table) -> int:
    """Join each piece that begins in a host to that host's largest, if it is under a fifth of it.

    `hosts` holds runs, and `bodies` a -1 for each host. Renumber the `runs`; return the new count.
    """
    host_of, numbers = scratch[0], scratch[1]
    at = count = 0
    for piece in range(len(pieces)):
        head = runs[pieces[piece, FIRST], ROW], runs[pieces[piece, FIRST], START]
        while at < len(hosts) - 1 and (hosts[at, ROW], hosts[at, STOP]) <= head:
            at += 1
        host_of[piece] = -1
        if hosts[at, ROW] == head[0] and hosts[at, START] <= head[1] < hosts[at, STOP]:
            host = host_of[piece] = hosts[at, PIECE]
            if bodies[host] < 0 or pieces[piece, AREA] > pieces[bodies[host], AREA]:
                bodies[host] = piece
    for piece, host in enumerate(host_of):
        is_chip = host >= 0 and pieces[piece, AREA] < pieces[bodies[host], AREA] / 5
        numbers[piece] = -1 if is_chip else count
        count += not is_chip
    for run in range(len(runs)):
        piece = runs[run, PIECE]
        runs[run, PIECE] = numbers[bodies[host_of[piece]] if numbers[piece] < 0 else piece]
    return count
