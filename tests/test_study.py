import re

import numpy as np

from benchmarks.study import pages, plots
from benchmarks.study.data import Data
from benchmarks.study.results import Results, is_positive


def test_the_sets_have_the_sizes_of_the_thesis():
    data = Data(0)
    assert len(data.training().images) == len(data.clean.images) == 185
    assert sum(len(sample.images) for sample in data.noisy.values()) == 1110
    assert len(data.training(5).images) == 25
    assert len(data.training(step=45).images) == 25


def test_a_difference_must_exceed_its_spread():
    assert is_positive(np.array([1.0, 1.2, 0.9]))
    assert not is_positive(np.array([3.0, -2.0, 1.0]))
    assert not is_positive(np.zeros(3))


def test_a_small_run_writes_both_pages_with_their_plots(tmp_path):
    results = Results.measure(2, test_views=1)
    plots.draw(results, tmp_path / "images")
    pages.write(results, tmp_path)
    study, choosing = ((tmp_path / name).read_text("utf-8") for name in ("study.md", "choosing.md"))
    assert len(re.findall(r"^\| \d \|.*confirmed", study, re.MULTILINE)) == 7
    assert "nan" not in (study + choosing).split()
    shown = set(re.findall(r"\(images/(.*?)\)", study + choosing))
    assert shown == {path.name for path in (tmp_path / "images").iterdir()}
