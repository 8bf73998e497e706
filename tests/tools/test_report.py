import json

import pytest
from PIL import Image

from benchmarks.results import Run
from tools import report

# Our seconds, the target, and the rivals' seconds, in the order of the ratio to the target.
CASES = {
    "nearest[short]": (1, 2, {"faiss": 1.5, "one thread": 1.1}),
    "start[slower by design]": (2, 1 / 3, {"import numba": 1}),
    "LVQ.fit[twin only]": (1, 30, {"twin": 60}),
    "nearest[met]": (1, 2, {"faiss": 6, "blas": 9, "twin": 100, "one thread": 1.9}),
    "read_image[beaten]": (1, None, {"Pillow": 0.5}),
}


def saved(cpu="Zen", threads=1, cases=CASES, **info):
    machine = {"cpu": cpu, "threads": threads, "vector_bits": 512, "system": "Linux"}
    return {
        "machine_info": machine | {"versions": {}, "blas": [], "warnings": ["Slow BLAS."]},
        "peaks": {"flops": 100, "reading": [(10, 1000), (1000, 50)]},
        "profile": "quick",
        "avx2": False,
        "benchmarks": [
            {
                "name": name,
                "group": name.partition("[")[0],
                "stats": {"min": seconds},
                "extra_info": dict(size="small", target=target, stretch=None, rivals=rivals) | info,
            }
            for name, (seconds, target, rivals) in cases.items()
        ],
    }


def section(page, title):
    return page.partition(f"## {title}")[2].partition("\n## ")[0]


def test_misses_and_defeats_are_listed_and_nothing_else():
    short = section(report.page([Run.of(saved())], []), "Misses")
    assert [name for name in CASES if name in short] == ["nearest[short]", "read_image[beaten]"]
    assert "3 of 4 targets are met" in short
    assert "**Pillow wins**" in short


def test_cases_are_ordered_by_their_ratio_to_the_target():
    page = report.page([Run.of(saved(cases=dict(sorted(CASES.items()))))], [])
    order = sorted(CASES, key=section(page, "Every case").index)
    assert order == list(CASES)
    assert "Slow BLAS." in page


def test_the_twin_never_stands_in_for_a_missing_peer():
    assert Run.of(saved(missing=["prysm"])).rows["LVQ.fit[twin only]"].of_target is None


@pytest.mark.parametrize(
    ("flops", "size", "expected"), [(50, 20, (0.5, "arithmetic")), (0, 40, (0.8, "memory"))]
)
def test_the_share_of_the_peak_is_that_of_the_tighter_bound(flops, size, expected):
    run = Run.of(saved(flops=flops, bytes=size))
    assert run.share_of_peak(run.rows["nearest[met]"]) == expected


def test_runs_are_labelled_as_what_they_are():
    one, two, other = Run.of(saved()), Run.of(saved(threads=2)), Run.of(saved("Xeon"))
    assert report.labels_of([one, two]) == ["AVX-512, 1 thread", "AVX-512, 2 threads"]
    assert report.labels_of([one, other])[1] == "Xeon, AVX-512, 1 thread"
    assert len(set(report.labels_of([one, one]))) == 2
    assert "settings, not machines" in report.page([one, two], [])
    assert "settings, not machines" not in report.page([one, other], [])
    assert "1 reach the target of 1.7x" in report.page([two], [])


def test_runs_of_different_cases_make_one_page_and_chart(tmp_path):
    runs = {"a.json": saved(), "b.json": saved("Xeon", cases={"measure[new]": (1, 4, {"cp": 5})})}
    for name, run in runs.items():
        (tmp_path / name).write_text(json.dumps(run))
    page, chart = tmp_path / "page.md", tmp_path / "images" / "speed.png"
    report.main([*(str(tmp_path / name) for name in runs), "-o", str(page), "--chart", str(chart)])
    assert "](images/speed.png)" in page.read_text(encoding="utf-8")
    assert "| `measure[new]` | | 1.00 s, 5.00x |" in page.read_text(encoding="utf-8")
    with Image.open(chart) as picture:
        assert picture.width > 800


@pytest.mark.parametrize("text", ["", "[]", '{"benchmarks": []}'])
def test_another_file_is_refused_by_name(text, tmp_path, capsys):
    (tmp_path / "odd.json").write_text(text)
    with pytest.raises(SystemExit):
        report.main([str(tmp_path / "odd.json")])
    assert "odd.json" in capsys.readouterr().err
