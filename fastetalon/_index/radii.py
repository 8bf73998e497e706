"""Checking the radii of spheres, and turning them into limits on scores."""

import numpy as np
from numpy.typing import ArrayLike

from fastetalon._kernels.distances.reductions import limits_kernel
from fastetalon._spaces import Space, Table
from fastetalon._tables import as_real_array


def score_limits(given: ArrayLike, space: Space, m: int, name: str) -> Table:
    """Return the largest score inside each of the spheres round the m rows of the table `name`."""
    radii = as_real_array(given, "radii")
    if radii.shape not in ((), (m,)):
        raise ValueError(
            f"radii must be one number, or one for each of the {m} rows of {name}, "
            f"not of shape {radii.shape}"
        )
    radii = radii.astype(np.float64) if radii.ndim else np.full(m, radii, np.float64)
    limits = np.empty(m, space.score)
    if not limits_kernel(space.metric.score)(radii, space.divisor, limits):
        at = np.argmin(radii >= 0)
        raise ValueError(f"radii[{at}] is {radii[at]}, but a radius must be 0 or more")
    return limits
