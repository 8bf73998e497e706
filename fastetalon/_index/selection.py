"""The k smallest of each row of a matrix, for a k so large that numpy's sorts beat a heap."""

import numpy as np

from fastetalon._kernels.distances.selection import gather_smallest
from fastetalon._spaces import Table


def select_smallest(matrix: Table, out: Table, indices: Table) -> None:
    """Fill `out` with each row's smallest values in order, and `indices` with their columns."""
    k = out.shape[1]
    gather_smallest(matrix, np.partition(matrix, k - 1), out, indices)
    columns = np.take_along_axis(indices, out.argsort(), axis=1)
    out.sort()
    # The fast sorts are not stable, so sort again by run of equal values, then by column.
    runs = np.zeros_like(indices)
    np.cumsum(out[:, 1:] != out[:, :-1], axis=1, out=runs[:, 1:])
    runs *= matrix.shape[1]
    np.subtract(np.sort(runs + columns), runs, out=indices)
