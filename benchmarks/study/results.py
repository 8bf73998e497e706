"""The study's figures, each with a value for every seed."""

import numpy as np

from benchmarks.study.data import B0, Data
from benchmarks.study.experiments import EXPERIMENTS


class Results:
    """Figures by experiment, series, setting and name; `results[those four]` has one a seed."""

    def __init__(self, seeds):
        self.seeds, self._values = seeds, {}

    @classmethod
    def measure(cls, seeds, test_views=B0):
        """Run every experiment for each seed, with `test_views` a class in each test set."""
        results = cls(seeds)
        for seed in range(seeds):
            data = Data(seed, test_views)
            for experiment in EXPERIMENTS:
                for series, setting, figures in experiment(data):
                    by_series = results._values.setdefault(experiment.__name__, {})
                    by_name = by_series.setdefault(series, {}).setdefault(setting, {})
                    for name, value in figures.items():
                        by_name.setdefault(name, []).append(value)
            print(f"seed {seed + 1} of {seeds} done", flush=True)
        return results

    def __getitem__(self, key):
        experiment, series, setting, name = key
        return np.array(self._values[experiment][series][setting][name], float)

    def series(self, experiment):
        """Return the systems that an experiment covers."""
        return list(self._values[experiment])

    def settings(self, experiment):
        """Return the values that an experiment tries."""
        return list(next(iter(self._values[experiment].values())))

    def usual(self, name, figure):
        """Return a figure of a system as the thesis builds and trains it."""
        return self["systems", name, "enough", figure]


def spread(values):
    """Write a mean with the standard deviation over the seeds."""
    return f"{values.mean():.1f} ± {values.std(ddof=1):.1f}"


def is_positive(differences):
    """Tell whether paired differences are above zero by more than two standard errors."""
    return differences.mean() > 2 * differences.std(ddof=1) / np.sqrt(len(differences))
