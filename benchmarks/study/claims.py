"""The thesis's seven claims, each cut into parts that a fixed rule decides."""

from itertools import pairwise
from typing import NamedTuple

from benchmarks.study.results import is_positive, spread
from benchmarks.study.trials import FIVE, MOMENTS, PLATE_COUNT, PLATES

GOOD, GOOD_FOR_PLATES, ALIKE = 95, 91, 2  # percentages, and points


class Part(NamedTuple):
    """What the thesis says, the rule that decides it, our figure, and whether it holds."""

    says: str
    rule: str
    found: str
    holds: bool


def _each(names, text):
    return "; ".join(f"{name} {text(name)}" for name in names)


def _means(results, figure, names=FIVE):
    return {name: results.usual(name, figure).mean() for name in names}


def pixels(results):
    """Pixels into an MLP recognise fastest, but need a small angle step and long training."""
    times, fits = _means(results, "predict"), _means(results, "fit")
    on_t1 = {step: results["steps", "pixels", step, "T1"] for step in results.settings("steps")}
    yield Part(
        "Fastest to recognise",
        "The least time of the five",
        _each(FIVE, lambda name: f"{times[name]:.1f} µs"),
        min(times, key=times.get) == "pixels",
    )
    yield Part(
        "A step under 15° is needed",
        f"{GOOD}% on T1 at 10°, but not at 20°",
        _each((10, 15, 20, 30), lambda step: f"degrees {spread(on_t1[step])}%"),
        on_t1[10].mean() >= GOOD > on_t1[20].mean(),
    )
    yield Part(
        "Long training",
        "The most time of the five",
        _each(FIVE, lambda name: f"{fits[name]:.1f} ms"),
        max(fits, key=fits.get) == "pixels",
    )


def moments(results):
    """Moments need few examples and train much faster at the same accuracy, but are costly."""
    on_t1, fits, times = (_means(results, figure) for figure in ("T1", "fit", "features"))
    yield Part(
        "2 to 4 examples a class",
        f"{GOOD}% on T1 with 4",
        _each(MOMENTS, lambda name: f"{spread(results.usual(name, 'T1'))}%"),
        all(on_t1[name] >= GOOD for name in MOMENTS),
    )
    yield Part(
        "Train 10 to 20 times faster",
        "At least 10 times as fast as pixels",
        _each(MOMENTS, lambda name: f"{fits['pixels'] / fits[name]:.0f} times"),
        all(fits["pixels"] >= 10 * fits[name] for name in MOMENTS),
    )
    yield Part(
        "About the same accuracy",
        f"At most {ALIKE} points below pixels on T1",
        _each(MOMENTS, lambda name: f"{on_t1[name] - on_t1['pixels']:+.1f} points"),
        all(on_t1[name] >= on_t1["pixels"] - ALIKE for name in MOMENTS),
    )
    yield Part(
        "Costly to compute",
        "Slower than normalising the pixels",
        _each(("pixels", *MOMENTS), lambda name: f"{times[name]:.1f} µs"),
        all(times[name] > times["pixels"] for name in MOMENTS),
    )


def orders(results):
    """Higher orders reconstruct better, but resist noise worse."""
    errors = {
        name: [
            results["orders", name, order, "error"].mean() for order in results.settings("orders")
        ]
        for name in MOMENTS
    }
    yield Part(
        "Reconstruct better",
        "The error falls at each order tried, from 2 to 20",
        _each(MOMENTS, lambda name: f"from {errors[name][0]:.0f}% to {errors[name][-1]:.0f}%"),
        all(low > high for name in MOMENTS for low, high in pairwise(errors[name])),
    )
    losses = {
        name: results["orders", name, 8, "T2"] - results["orders", name, 20, "T2"]
        for name in MOMENTS
    }
    yield Part(
        "Resist noise worse",
        "Order 8 beats order 20 on T2",
        _each(MOMENTS, lambda name: f"by {spread(losses[name])} points"),
        all(map(is_positive, losses.values())),
    )


def combined(results):
    """The combined network needs about 5 examples a class and is fast, but weak under noise."""
    on_t1 = {count: results["sectors", "plates", count, "T1"] for count in (12, 18, 36, 72)}
    times = _means(results, "predict", ("plates", "zernike"))
    gap = results.usual("zernike", "T2") - results.usual("plates", "T2")
    yield Part(
        "About 5 examples a class",
        f"{GOOD_FOR_PLATES}% on T1 with 5, on each grid",
        _each(on_t1, lambda count: f"sectors {spread(on_t1[count])}%"),
        all(values.mean() >= GOOD_FOR_PLATES for values in on_t1.values()),
    )
    yield Part(
        "Fast",
        "Faster to recognise than Zernike moments",
        _each(times, lambda name: f"{times[name]:.1f} µs"),
        times["plates"] < times["zernike"],
    )
    yield Part(
        "Weak under noise",
        "Zernike moments beat it on T2",
        f"by {spread(gap)} points",
        is_positive(gap),
    )


def trainers(results):
    """Fletcher-Reeves trains about 12 times faster than plain backpropagation."""
    pair = "backprop", "fletcher-reeves"
    for name in results.series("trainers"):
        slow, fast = (results["trainers", name, solver, "fit"] for solver in pair)
        ratio = slow.mean() / fast.mean()
        long, short = (results["trainers", name, solver, "epochs"].mean() for solver in pair)
        found = f"{ratio:.1f} times, in {short:.0f} epochs against {long:.0f}"
        yield Part(f"12 times, on {name}", "At least 6 times as fast", found, ratio >= 6)


def refinement(results):
    """The refined grid beats the plain one, more so with more examples, more plates, less noise."""

    def lead(experiment, setting, figure="T1", plain_setting=None):
        plain = results[experiment, "plates", plain_setting or setting, figure]
        return results[experiment, "refined-plates", setting, figure] - plain

    yield Part(
        "91% against 85%, at 8 examples and 12 sectors",
        "Refined beats plain on T1",
        _each(PLATES, lambda name: f"{spread(results.usual(name, 'T1'))}%"),
        is_positive(lead("systems", "enough")),
    )
    trends = {
        "examples": ("2 to 20 examples", lead("examples", 2), lead("examples", 20)),
        "plates": ("4 to 32 plates", lead("plates", 4), lead("plates", 32)),
        "signal": ("10 to 50 dB", *(lead("systems", "enough", f"{q} dB") for q in (10, 50))),
    }
    for what, (span, before, after) in trends.items():
        found = f"from {spread(before)} to {spread(after)} points"
        yield Part(
            f"More so with more {what}",
            f"The lead grows from {span}, and ends above zero",
            found,
            is_positive(after - before) and is_positive(after),
        )
    left = {
        "7 more examples": lead("examples", 8, plain_setting=15),
        "4 more plates": lead("plates", PLATE_COUNT, plain_setting=PLATE_COUNT + 4),
    }
    yield Part(
        "The plain grid needs 10 more examples or 8 more plates",
        "Refined still leads on T1 when plain gets fewer than those",
        _each(left, lambda what: f"leave {spread(left[what])} points"),
        all(map(is_positive, left.values())),
    )


def choice(results):
    """LVQ can stand in for the MLP, and different systems suit different uses."""
    gaps = {
        name: results["classifiers", name, "LVQ", "T1"] - results["classifiers", name, "MLP", "T1"]
        for name in FIVE
    }
    yield Part(
        "LVQ rivals the MLP (no figures survive)",
        f"At most {ALIKE} points below it on T1",
        _each(FIVE, lambda name: f"{gaps[name].mean():+.1f} points"),
        all(gap.mean() >= -ALIKE for gap in gaps.values()),
    )
    criteria = {"T2": ("T2", max), "recognition time": ("predict", min), "size": ("weights", min)}
    best = {
        title: pick(FIVE, key=_means(results, figure).get)
        for title, (figure, pick) in criteria.items()
    }
    yield Part(
        "The best system depends on the use",
        "None of the five is best in all of T2, recognition time and size",
        _each(best, lambda title: f"is won by {best[title]}"),
        len(set(best.values())) > 1,
    )


CLAIMS = (pixels, moments, orders, combined, trainers, refinement, choice)
