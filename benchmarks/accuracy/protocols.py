"""Each protocol takes its data set's folder and a generator, and yields its figures.

It sets only the options that a user would know from the task. Its docstring goes on the page.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import fastetalon as fe
from benchmarks import data


class Figure(NamedTuple):
    """A measured value and the bound that it should keep."""

    name: str
    value: float
    target: float
    is_error: bool = False  # so lower is better

    @property
    def met(self) -> bool:
        """Whether the value keeps the bound."""
        return bool(self.value <= self.target if self.is_error else self.value >= self.target)


class Protocol(NamedTuple):
    """A run, and the data set that it needs, if any."""

    run: Callable[[Path, np.random.Generator], Iterator[Figure]]
    data_set: str | None


PROTOCOLS: dict[str, Protocol] = {}


def _protocol(data_set=None):
    def register(run):
        PROTOCOLS[run.__name__] = Protocol(run, data_set)
        return run

    return register


def _percentage(name, outcomes, target):
    return Figure(f"{name}, %", 100 * float(np.mean(outcomes)), target)


def _labelled(folder):
    paths, labels = fe.load_folder(folder)
    return np.array(paths), np.array(labels)


def _from_one_example(shapes, side, views_each, noise, rng):
    """Return which two-level views are named rightly; a drawing spans 60% to 80% of a view."""
    labels, fit = np.arange(len(shapes)), side / max(shapes[0].shape)
    poses = {"scale": (0.6 * fit, 0.8 * fit), "shift": (-0.04 * side, 0.04 * side)}
    look = {"size": side, "noise": noise, "two_level": True, "random_state": rng}
    views = fe.datasets.views(shapes, labels, views_each * len(shapes), **poses, **look)
    return fe.Recognizer().fit(shapes, labels).predict(views.images) == views.labels


def _five_aircraft(shapes, rng):
    for noise, target in {0: 100, 0.03: 99.5, 0.09: 99, 0.24: 90}.items():
        right = _from_one_example(shapes, 65, 74, noise, rng)
        yield _percentage(f"{noise:.0%} of pixels inverted", right, target)


def _outlines(folder, names):
    return [fe.read_image(folder / f"{name}.png") for name in names.split()]


def _taught(labels, each, rng):
    """Return a mask of `each` random members of every class."""
    mask = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        mask[rng.permutation(np.flatnonzero(labels == label))[:each]] = True
    return mask


def _rankings(folder):
    """Return whether each image's neighbours, nearest first and without itself, share its class."""
    paths, labels = _labelled(folder)
    distances = fe.Recognizer(mirror=True).fit(list(paths), labels).distances(list(paths))
    np.fill_diagonal(distances, -1)
    return labels[distances.argsort(axis=1)[:, 1:]] == labels[:, None]


@_protocol()
def builtin(_, rng):
    """The library's five aircraft, one example each, in 370 views of 65 x 65."""
    return _five_aircraft(fe.datasets.aircraft(512)[0], rng)


@_protocol("aircraft")
def aircraft(folder, rng):
    """Five public aircraft outlines, one example each, in 370 views of 65 x 65."""
    return _five_aircraft(_outlines(folder, "B1_slow F15 F22 F35 RFAL"), rng)


@_protocol("aircraft")
def fleet(folder, rng):
    """All the aircraft outlines, one example each, in four views each of 128 x 128."""
    shapes = [fe.read_image(path) for path in fe.load_folder(folder)[0]]
    yield _percentage("clean", _from_one_example(shapes, 128, 4, 0, rng), 99)
    yield _percentage("9% of pixels inverted", _from_one_example(shapes, 128, 4, 0.09, rng), 94)


@_protocol("aircraft")
def pose(folder, rng):
    """The 95th percentile of the pose's error, over 200 aircraft about 90 pixels across."""
    shapes, labels = _outlines(folder, "A10 B52 F16 C130"), range(4)
    options = {"size": 128, "scale": (0.16, 0.2), "shift": (-4, 4), "random_state": rng}
    images, _, true = fe.datasets.views(shapes, labels, 200, **options)
    matches = fe.Recognizer().fit(shapes, labels).recognize_each(images)
    x, y, angle, scale = np.transpose([(m.x, m.y, m.angle, m.scale) for m in matches])
    for name, errors, target in (
        ("angle, degrees", np.angle(np.exp(1j * np.radians(angle - true.angle)), deg=True), 0.1),
        ("position, pixels", np.hypot(x - true.x, y - true.y), 0.05),
        ("scale, %", 100 * (scale / true.scale - 1), 0.3),
    ):
        yield Figure(name, float(np.percentile(np.abs(errors), 95)), target, is_error=True)


@_protocol("mpeg7")
def mpeg7(folder, _):
    """MPEG-7 with `mirror=True`. Bullseye is the share of a class among an image's best 40."""
    same = _rankings(folder)
    members = 1 + same[0].sum()
    found = 1 + same[:, : 2 * members - 1].sum(axis=1)  # by convention an image finds itself
    yield _percentage("leave-one-out", same[:, 0], 97.5)
    yield _percentage("bullseye", found / members, 84)


@_protocol("kimia216")
def kimia216(folder, _):
    """Kimia-216 with `mirror=True`."""
    yield _percentage("leave-one-out", _rankings(folder)[:, 0], 99)


@_protocol("mnist")
def digits(folder, rng):
    """MNIST at random angles: the first 12,000 digits are taught, and the 10,000 tested."""

    def turned(part):
        images, labels = (column[:12_000] for column in data.mnist(folder, part))
        turns = zip(map(Image.fromarray, images), rng.uniform(0, 360, len(images)), strict=True)
        return np.stack([each.rotate(by, Image.Resampling.BILINEAR) for each, by in turns]), labels

    examples, (images, truth) = turned("train"), turned("t10k")
    for name, etalons in {"all examples": None, "`etalons=50`": 50}.items():
        model = fe.Recognizer(etalons=etalons).fit(*examples)
        yield _percentage(name, model.predict(images) == truth, 94.5)


@_protocol()
def glyphs(_, rng):
    """Twenty glyphs such as 6, 9, b, d, i and !, tilted by up to 20°, with `angle=(-22, 22)`."""

    def typeset(glyph, pixels=96, tilt=0):
        paper = Image.new("L", (2 * pixels, 2 * pixels), "white")
        ImageDraw.Draw(paper).text(
            (pixels, pixels), glyph, fill="black", font=ImageFont.load_default(pixels), anchor="mm"
        )
        return paper.rotate(tilt, Image.Resampling.BICUBIC, fillcolor="white")

    labels = sorted("bdpq69nu7Lij!?<>+x=%")
    model = fe.Recognizer(angle=(-22, 22)).fit(list(map(typeset, labels)), labels)
    truth = np.repeat(labels, 20)
    sizes, tilts = rng.integers(20, 60, len(truth)).tolist(), rng.uniform(-20, 20, len(truth))
    yield _percentage("right", model.predict(list(map(typeset, truth, sizes, tilts))) == truth, 99)


@_protocol("mpeg7")
def unknown(folder, rng):
    """Three draws of 50 MPEG-7 classes, ten examples each; the other 20 should be refused."""
    paths, labels = _labelled(folder)
    named, refused = [], []
    for _ in range(3):
        strange = np.isin(labels, rng.choice(np.unique(labels), 20, replace=False))
        taught = _taught(labels, 10, rng) & ~strange
        model = fe.Recognizer(mirror=True).fit(list(paths[taught]), labels[taught])
        tested = ~taught & ~strange
        matches = model.recognize_each(list(paths[tested]))
        named += [m.label == label for m, label in zip(matches, labels[tested], strict=True)]
        refused += [m.label is None for m in model.recognize_each(list(paths[strange]))]
    yield _percentage("taught classes named", named, 86)
    yield _percentage("others refused", refused, 75)


@_protocol()
def frames(_, rng):
    """Thirty noisy, unevenly lit frames of 12 parts, a third of them untaught, and five empty."""
    shapes, names = fe.scenes.parts()
    model = fe.Recognizer().fit(shapes, names)
    strangers = [fe.scenes.gear(11), fe.scenes.gear(13), fe.datasets.aircraft(256)[0][1]]
    drawings, expected = np.concatenate([shapes, strangers]), [*names, None, None, None]
    named, refused, phantoms = [], [], 0
    for count in [12] * 30 + [0] * 5:
        picks = rng.integers(len(drawings), size=12)
        light = {"reflectance": 0.35, "falloff": 0.64, "blur": 0.7, "noise": 6}
        scene = fe.scenes.belt(drawings[picks], picks, count, **light, random_state=rng)
        matches = model.find(scene.frame)
        phantoms += max(len(matches) - count, 0)
        for pick, true in zip(scene.labels, scene.poses, strict=True):
            there = [m.label for m in matches if np.hypot(m.x - true.x, m.y - true.y) < 2]
            (named if expected[pick] else refused).append(there == [expected[pick]])
    yield _percentage("taught parts named", named, 99)
    yield _percentage("others refused", refused, 95)
    yield Figure("parts that are not there", phantoms, 0, is_error=True)


@_protocol("fasteners")
def photos(folder, rng):
    """Photographs of nails, nuts, screws and washers: five draws of three examples a class."""
    paths, labels = _labelled(folder)
    scores = [
        fe.Recognizer().fit(list(paths[t]), labels[t]).score(list(paths[~t]), labels[~t])
        for t in (_taught(labels, 3, rng) for _ in range(5))
    ]
    yield _percentage("right", scores, 96)


@_protocol("tables")
def tables(folder, rng):
    """UCI tables, unscaled, in their usual splits; LVQ has 10 prototypes a class, MLP 50 units."""
    seed = int(rng.integers(1000))
    models = (
        fe.KNearestNeighbors(),
        fe.SplittingEtalons(),
        fe.LVQ(prototypes_per_class=10, random_state=seed),
        fe.MLP(hidden=50, random_state=seed),
    )
    for name, targets in {
        "optdigits": (97.9, 96, 97, 95),
        "pendigits": (97.6, 95.5, 97, 95),
        "letter": (95.3, 93, 92, 90),
    }.items():
        X, y, X_test, truth = data.table(folder, name)
        for model, target in zip(models, targets, strict=True):
            right = model.fit(X, y).predict(X_test) == truth
            yield _percentage(f"{name}, `{type(model).__name__}`", right, target)
