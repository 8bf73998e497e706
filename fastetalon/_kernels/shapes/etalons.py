"""Move etalons toward, or away from, the examples that were matched to them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.shapes.edges import (
    CHANNELS,
    HARMONICS,
    IS_SINE,
    RINGS,
    ROWS,
    WIDTH,
    normalise,
)
from fastetalon._kernels.shapes.resample import Floats
from fastetalon._runtime import simd
from fastetalon._runtime.jit import kernel


@kernel
def move(
    examples: Floats,
    example_norms: Floats,
    chosen: NDArray[np.int64],
    found: NDArray[Any],
    weights: NDArray[np.float64],
    etalons: Floats,
    etalon_norms: Floats,
) -> None:
    """Add each chosen example to its etalon, weighted and in its frame; then normalise."""
    turn = simd.scratch(np.float32, WIDTH)
    for i in range(len(chosen)):
        e, target, mirrored = chosen[i], found[i]["example"], found[i]["mirrored"]
        if target < 0:
            continue
        cos, sin = math.cos(found[i]["angle"]), math.sin(found[i]["angle"])
        step, power = complex(cos, sin) * (-1 if mirrored else 1), complex(weights[i], 0)
        for m in range(HARMONICS):
            turn[m], turn[HARMONICS + m], power = power.real, power.imag, power * step
        cosines, sines = simd.load(turn, 0, HARMONICS), simd.load(turn, HARMONICS, HARMONICS)
        for row in range(ROWS):
            real = simd.load(examples, (e, row, 0, 0), HARMONICS)
            imaginary = simd.load(examples, (e, row, 1, 0), HARMONICS)
            # A reflection conjugates every row, and negates the sine rows.
            sign = -1 if mirrored and IS_SINE[row % CHANNELS] else 1
            turned = simd.concat(
                (real * cosines - imaginary * sines) * sign,
                (real * sines + imaginary * cosines) * (-sign if mirrored else sign),
            )
            at = (target, row, 0, 0)
            simd.store(etalons, at, simd.load(etalons, at, WIDTH) + turned)
        detail = simd.load(example_norms, (e, RINGS, 0), HARMONICS) * weights[i]
        detail += simd.load(etalon_norms, (target, RINGS, 0), HARMONICS)
        simd.store(etalon_norms, (target, RINGS, 0), simd.maximum(detail, 0))
    for target in range(len(etalons)):
        normalise(etalons[target], etalon_norms[target])
