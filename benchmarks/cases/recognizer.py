"""The default recogniser against its twin, and against mahotas with scikit-learn."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import fastetalon as fe
from benchmarks.cases import Case, Contest, Rival
from fastetalon import reference

PEER = "mahotas + scikit-learn"


def shapes(classes):
    """Return the five aircraft, then as many random mirror-symmetric outlines as needed."""
    drawings, rng = list(fe.datasets.aircraft(256)[0]), np.random.default_rng(0)
    while len(drawings) < classes:
        half = rng.uniform(25, 120, 7) * np.exp(1j * np.sort(rng.uniform(0, np.pi, 7)))
        page = Image.new("L", (256, 256))
        outline = np.concatenate([half, half[::-1].conj()]) + (128 + 128j)
        ImageDraw.Draw(page).polygon(outline.view(float).tolist(), 255)
        drawings.append(np.asarray(page))
    return drawings[:classes]


def views(classes, count, side, seed=1, noise=0.0):
    """Return two-level views of `classes` shapes in turn, and their labels."""
    options = {"size": side, "noise": noise, "two_level": True, "random_state": seed}
    return fe.datasets.views(shapes(classes), range(classes), count, **options)[:2]


def mahotas_moments(images):
    """Return the magnitudes of order 12, in the disc about the centroid that holds each shape."""
    from mahotas.features import zernike_moments

    def describe(image):
        pixels = np.asarray(Image.open(image)) if isinstance(image, Path) else image
        y, x = np.nonzero(pixels)
        center = y.mean(), x.mean()
        return zernike_moments(pixels, np.hypot(y - center[0], x - center[1]).max(), 12, center)

    return [describe(image) for image in images]


def mahotas_predict(examples, labels, images):
    """Fit a nearest-neighbour classifier on mahotas's moments; return the call that predicts."""
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(1).fit(mahotas_moments(examples), labels)
    return lambda: model.predict(mahotas_moments(images))


def twin_descriptors(images):
    """Return the twin's descriptors of clean images."""
    return [reference.edge_descriptor(reference.silhouette(image)) for image in images]


def twin_predict(examples, labels, images):
    """Describe the examples with the twin; return the call that predicts."""
    known = twin_descriptors(examples)
    return lambda: labels[reference.aligned_distances(twin_descriptors(images), known).argmin(1)]


def at_least_as_right(truth, ours, theirs):
    """Assert that we name nearly all images rightly, and no fewer than a different method does."""
    assert np.mean(ours == truth) >= max(np.mean(theirs == truth), 0.9)


def predict(classes, count, side, form=np.asarray, noise=0.0):
    """Predict a batch of views from one example a class."""
    examples, labels = views(classes, classes, side, seed=0)
    images, truth = views(classes, count, side, noise=noise)
    batch = form(images)
    ours = partial(fe.Recognizer().fit(examples, labels).predict, batch)
    twin = None if noise else Rival(partial(twin_predict, examples, labels, images))
    peer = Rival(
        partial(mahotas_predict, examples, labels, batch), partial(at_least_as_right, truth)
    )
    return Contest(ours, twin, {PEER: peer})


def as_files(images):
    """Return the paths of PNG copies, which last as long as the list does."""

    class Files(list):
        folder = tempfile.TemporaryDirectory()

    paths = Files(Path(Files.folder.name, f"{index}.png") for index in range(len(images)))
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    return paths


def recognize(classes, side):
    """Recognise one view, with its pose and the test for unknown shapes."""
    examples, labels = views(classes, classes, side, seed=0)
    image = views(classes, 3, side)[0][2]
    model = fe.Recognizer().fit(examples, labels)
    twin = Rival(partial(twin_predict, examples, labels, [image]))
    peer = Rival(partial(mahotas_predict, examples, labels, [image]))
    return Contest(lambda: model.recognize(image).label, twin, {PEER: peer})


def all_pairs(classes, count, side):
    """Fit, then measure every image against every other, as for retrieval."""
    images, labels = views(classes, count, side)

    def twin():
        described = twin_descriptors(images)
        return reference.aligned_distances(described, described, mirror=True)

    def mahotas():
        import mahotas  # noqa: F401 (so that a missing peer is skipped)
        from scipy.spatial.distance import cdist

        return lambda: cdist(*[mahotas_moments(images)] * 2)

    def ranks_no_worse(*matrices):
        at_least_as_right(labels, *(labels[np.argsort(each)[:, 1]] for each in matrices))

    return Contest(
        lambda: fe.Recognizer(mirror=True).fit(images, labels).distances(images),
        Rival(lambda: twin, partial(np.testing.assert_allclose, atol=5e-3))
        if count < 100
        else None,
        {"mahotas + cdist": Rival(mahotas, ranks_no_worse)},
    )


CASES = [
    *(
        Case(
            "predict",
            f"{n} of {side} x {side}, {c} classes",
            size,
            partial(predict, c, n, side),
            50,
            150,
        )
        for size, c, n, side in (
            ("small", 5, 50, 65),
            ("medium", 5, 500, 65),
            ("medium", 200, 200, 65),
            ("medium", 40, 100, 128),
            ("large", 5, 20, 512),
            ("large", 200, 20, 256),
        )
    ),
    Case(
        "predict",
        "200 of 65 x 65, 9% flipped",
        "medium",
        partial(predict, 5, 200, 65, noise=0.09),
        50,
        150,
    ),
    Case("predict", "a list of 200 of 65 x 65", "medium", partial(predict, 5, 200, 65, list)),
    Case("predict", "200 PNG files of 65 x 65", "medium", partial(predict, 5, 200, 65, as_files)),
    Case("recognize", "65 x 65, 5 classes", "small", partial(recognize, 5, 65), 25, 60),
    Case("recognize", "128 x 128, 200 classes", "medium", partial(recognize, 200, 128)),
    Case("recognize", "1024 x 1024, 5 classes", "large", partial(recognize, 5, 1024)),
    Case("fit + distances", "20 of 65 x 65", "small", partial(all_pairs, 5, 20, 65)),
    Case(
        "fit + distances", "100 of 256 x 256", "medium", partial(all_pairs, 10, 100, 256), 30, 100
    ),
    Case("fit + distances", "400 of 320 x 320", "large", partial(all_pairs, 20, 400, 320), 30, 100),
]
