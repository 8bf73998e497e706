"""The thesis's training and test sets, drawn from the built-in aircraft."""

from typing import NamedTuple

import numpy as np

from fastetalon import datasets
from fastetalon.features.orders import show_a_shape

RATIOS = (50, 40, 30, 20, 10, 5)  # of signal to noise, in dB
ANGLES = np.arange(0, 181, 5)
B0 = len(ANGLES)  # views a class, as for B1 to B5
SETS = {"B1": 1, "B2": 5, "B3": 10, "B4": 15, "B5": 20, "B0": B0}


class Sample(NamedTuple):
    """Two-level images of 65 x 65 pixels, each at a random place and size, and their labels."""

    images: np.ndarray
    labels: np.ndarray


class Data:
    """One seed's sets: `clean` is T1, and `noisy` is T2 by ratio; not all `survives` cleaning."""

    def __init__(self, seed, test_views=B0):
        self.seed = seed
        (shapes, names), rng = datasets.aircraft(260), np.random.default_rng(seed)

        def draw(count, **options):
            found = datasets.views(
                shapes, names, count, two_level=True, random_state=rng, **options
            )
            return Sample(found.images, found.labels)

        self._by_angle = [draw(len(names), angle=angle) for angle in ANGLES]
        count = test_views * len(names)
        self.clean = draw(count, angle=(0, 180))
        self.noisy = {q: draw(count, angle=(0, 180), noise=datasets.noise_share(q)) for q in RATIOS}
        self.survives = {q: show_a_shape(self.noisy[q].images) for q in RATIOS}

    def training(self, views=B0, step=5):
        """Return up to `views` clean views a class, `step` degrees apart from 0 to at most 180."""
        chosen = self._by_angle[:: step // 5][:views]
        return Sample(*map(np.concatenate, zip(*chosen, strict=True)))
