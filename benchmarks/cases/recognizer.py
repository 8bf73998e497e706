"""The default recogniser against its twin, and against mahotas with scikit-learn."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import fastetalon as fe
from benchmarks.cases import Case, Contest, Rival, sized
from benchmarks.inputs import as_files, taught, views
from fastetalon import reference

PEER = "mahotas + scikit-learn"
# The twin neither reads files nor removes noise, and takes long over more than these.
_TWIN_CLASSES, _TWIN_IMAGES = 40, 20


def mahotas_moments(images):
    """Return the magnitudes of order 12, in the disc about the centroid that holds each shape."""
    from mahotas.features import zernike_moments

    def describe(image):
        pixels = np.asarray(Image.open(image)) if isinstance(image, Path) else image
        y, x = np.nonzero(pixels)
        center = y.mean(), x.mean()
        return zernike_moments(pixels, np.hypot(y - center[0], x - center[1]).max(), 12, center)

    return [describe(image) for image in images]


def mahotas_fit(examples, labels):
    """Import scikit-learn and mahotas; return the call that fits a nearest-neighbour classifier."""
    from sklearn.neighbors import KNeighborsClassifier

    mahotas_moments([])
    return lambda: KNeighborsClassifier(1).fit(mahotas_moments(examples), labels)


def mahotas_predict(examples, labels, images):
    """Fit; return the call that predicts."""
    model = mahotas_fit(examples, labels)()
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


def predict(count, side, classes, form=np.asarray, noise=0.0):
    """Predict a batch of views from one example a class."""
    examples, labels = views(classes, classes, side, seed=0)
    images, truth = views(classes, count, side, noise=noise)
    batch, few = form(images), images[:_TWIN_IMAGES]
    twin = Rival(
        partial(twin_predict, examples, labels, few),
        lambda ours, theirs: np.testing.assert_array_equal(ours[: len(few)], theirs),
        share=len(few) / count,
    )
    peer = Rival(
        partial(mahotas_predict, examples, labels, batch), partial(at_least_as_right, truth)
    )
    has_twin = form is np.asarray and not noise and classes <= _TWIN_CLASSES
    return Contest(
        partial(taught(classes, side).predict, batch), twin if has_twin else None, {PEER: peer}
    )


def recognize(side, classes):
    """Recognise one view, with its pose and the test for unknown shapes."""
    examples, labels = views(classes, classes, side, seed=0)
    image, model = views(classes, 3, side)[0][2], taught(classes, side)
    twin = Rival(partial(twin_predict, examples, labels, [image]))
    peer = Rival(partial(mahotas_predict, examples, labels, [image]))
    return Contest(lambda: model.recognize(image).label, twin, {PEER: peer})


def recognize_each(count, side, classes):
    """Recognise a batch, with poses, against a peer that only names the classes."""
    images, truth = views(classes, count, side)
    peer = Rival(
        partial(mahotas_predict, *views(classes, classes, side, seed=0), images),
        lambda ours, theirs: at_least_as_right(truth, [match.nearest for match in ours], theirs),
    )
    return Contest(partial(taught(classes, side).recognize_each, images), peers={PEER: peer})


def fit(count, side, classes, **options):
    """Learn a stack of examples."""
    examples, labels = views(classes, count, side, seed=0)
    images, truth = views(classes, 40, side)

    def agrees(ours, theirs):
        at_least_as_right(truth, ours.predict(images), theirs.predict(mahotas_moments(images)))

    peer = Rival(partial(mahotas_fit, examples, labels), agrees)
    return Contest(partial(fe.Recognizer(**options).fit, examples, labels), peers={PEER: peer})


def add_and_remove(count, side, classes):
    """Teach one more class to a model of `count` examples, and forget it again."""
    images, labels = views(classes, count, side, seed=0)
    model = fe.Recognizer().fit(images[labels > 0], labels[labels > 0])
    return Contest(lambda: model.add(images[:1], [0]).remove(0))


def inspect(count, side, classes):
    """Look for twins and symmetry among the examples."""
    return Contest(fe.Recognizer().fit(*views(classes, count, side, seed=0)).inspect)


def all_pairs(images, labels):
    """Fit, then measure every image against every other, as for retrieval."""

    def twin():
        described = twin_descriptors(images)
        return reference.aligned_distances(described, described, mirror=True)

    def mahotas():
        from scipy.spatial.distance import cdist

        mahotas_moments([])
        return lambda: cdist(*[mahotas_moments(images)] * 2)

    def ranks_no_worse(*matrices):
        at_least_as_right(labels, *(labels[np.argsort(each)[:, 1]] for each in matrices))

    same = partial(np.testing.assert_allclose, atol=5e-3)
    return Contest(
        lambda: fe.Recognizer(mirror=True).fit(images, labels).distances(images),
        Rival(lambda: twin, same) if len(images) <= _TWIN_IMAGES else None,
        {"mahotas + cdist": Rival(mahotas, ranks_no_worse)},
    )


def drawn_pairs(count, side, classes):
    """Measure all pairs of drawn views."""
    return all_pairs(*views(classes, count, side))


def cases_on(data):
    """Return all pairs of MPEG-7, decoded beforehand."""

    def build():
        paths, labels = fe.load_folder(data / "mpeg7")
        return all_pairs(list(map(fe.read_image, paths)), np.array(labels))

    case = Case("Recognizer.fit + distances", "MPEG-7, decoded", "large", build, 30, 100)
    return [case] if (data / "mpeg7").is_dir() else []


STACK = "{0} of {1} x {1}, {2} classes"
_BATCHES = {
    "small": [(50, 65, 5)],
    "medium": [(500, 65, 5), (200, 65, 200), (100, 128, 40)],
    "large": [(20, 512, 5), (20, 256, 200)],
}
_EXAMPLES = {"small": [(5, 65, 5)], "medium": [(100, 128, 20)], "large": [(1000, 65, 20)]}
_TYPICAL = {"medium": [(200, 65, 5)]}

CASES = [
    *sized("Recognizer.predict", STACK, predict, _BATCHES, 50, 150),
    *sized(
        "Recognizer.predict",
        f"{STACK}, 9% flipped",
        partial(predict, noise=0.09),
        _TYPICAL,
        50,
        150,
    ),
    *sized("Recognizer.predict", f"{STACK}, a list", partial(predict, form=list), _TYPICAL),
    *sized("Recognizer.predict", f"{STACK}, PNG files", partial(predict, form=as_files), _TYPICAL),
    Case("Recognizer.recognize", "65 x 65, 5 classes", "small", partial(recognize, 65, 5), 25, 60),
    Case("Recognizer.recognize", "128 x 128, 40 classes", "medium", partial(recognize, 128, 40)),
    Case("Recognizer.recognize", "1024 x 1024, 5 classes", "large", partial(recognize, 1024, 5)),
    *sized("Recognizer.recognize_each", STACK, recognize_each, _EXAMPLES),
    *sized("Recognizer.fit", STACK, fit, _EXAMPLES),
    *sized(
        "Recognizer.fit",
        f"{STACK}, etalons=10",
        partial(fit, etalons=10),
        {"large": [(1000, 65, 5)]},
    ),
    *sized("Recognizer.add + remove", STACK, add_and_remove, _EXAMPLES),
    *sized("Recognizer.inspect", STACK, inspect, _EXAMPLES),
    *sized("Recognizer.fit + distances", STACK, drawn_pairs, {"small": [(20, 65, 5)]}),
    *sized(
        "Recognizer.fit + distances",
        STACK,
        drawn_pairs,
        {"medium": [(100, 256, 10)], "large": [(100, 384, 20)]},
        30,
        100,
    ),
]
