"""Neural plates: a circular correlation along the rings of a grid, then a sum of sigmoids.

Plates lie along the lanes. With the cells listed sector after sector, and listed twice, the inputs
of neuron k are one run that starts k sectors on, so all the neurons are one matrix product. Each
adds its terms in the same order, so a shift by a sector permutes the neurons bit for bit.
"""

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels.network import LANES, Floats, Indices, multiply, squash
from fastetalon._runtime import simd
from fastetalon._runtime.jit import kernel


@kernel
def neuron_sums(
    cells: NDArray[np.float64], order: Indices, weights: Floats, twice: Floats, out: Floats
) -> None:
    """Fill `out` (n, sectors, plates) from `cells` (n, cells) and `weights` (cells, plates)."""
    count, sectors = len(order), out.shape[1]
    for i in range(len(cells)):
        for at in range(count):
            twice[at] = twice[count + at] = cells[i, order[at]]
        multiply(twice, (count // sectors, 1), weights, out[i], (sectors, count), False)


@kernel
def plate_outputs(sums: Floats, gains: Floats, biases: Floats, out: NDArray[np.float64]) -> None:
    """Fill `out` (n, plates) with the neurons' total output, overwriting their `sums`."""
    _, sectors, plates = sums.shape
    for i in range(len(sums)):
        neurons = sums[i]
        for sector in range(sectors):
            for at in range(0, plates, LANES):
                gain, bias = simd.load(gains, at, LANES), simd.load(biases, at, LANES)
                drive = simd.fma(simd.load(neurons, (sector, at), LANES), gain, bias)
                simd.store(neurons, (sector, at), drive)
        squash(neurons, sectors)
        for at in range(0, plates, LANES):
            total = simd.zeros(np.float64, LANES)
            for sector in range(sectors):
                # Adding one rounds to a fixed point, so the total is exact in any order.
                output = simd.load(neurons, (sector, at), LANES) + 1.0
                total += simd.convert(output, np.float64)
            simd.store(out, (i, at), total - sectors)
