"""The thesis's feature stages against their twins, and its systems against mahotas."""

from functools import partial

import numpy as np

import fastetalon as fe
from benchmarks.cases import Case, Contest, Rival

STAGES = ("pixels", "zernike", "pseudo-zernike", "plates", "refined-plates")
STACKS = {"small": (20, 65), "medium": (200, 65), "large": (40, 256)}


def aircraft(count, side, seed):
    """Return two-level views of the five aircraft, and their labels."""
    shapes, names = fe.datasets.aircraft(2 * side)
    return fe.datasets.views(shapes, names, count, size=side, two_level=True, random_state=seed)[:2]


def within(share, ours, theirs):
    """Assert that the features differ by less than a share of their length."""
    assert np.linalg.norm(ours - theirs) < share * np.linalg.norm(theirs)


def mostly_equal(ours, theirs):
    """Assert that two recognisers give nearly all images the same label."""
    assert np.mean(ours == theirs) >= 0.9


def transform(name, count, side):
    """Set a feature stage against its twin, which is spared the foreground stage."""
    images, _ = aircraft(count, side, 0)
    features = fe.systems.FEATURES[name]().fit(images)
    twin = {
        "pixels": fe.reference.pixel_features,
        "zernike": fe.reference.zernike_features,
        "pseudo-zernike": fe.reference.pseudo_zernike_features,
    }.get(name, partial(fe.reference.plate_features, fitted=features))
    # The foreground stage halves a large shape, and the twin does not.
    rival = Rival(lambda: partial(twin, images), partial(within, 0.01 if side <= 128 else 0.15))
    return Contest(partial(features.transform, images), rival)


def predict(name, count, side):
    """Set a system against mahotas's moments of order 12 and scikit-learn's nearest neighbour."""
    (examples, names), (images, _) = aircraft(20, side, 1), aircraft(count, side, 0)

    def mahotas():
        from mahotas.features import zernike_moments
        from sklearn.neighbors import KNeighborsClassifier

        def describe(image):
            y, x = np.nonzero(image)
            center = y.mean(), x.mean()
            radius = np.hypot(y - center[0], x - center[1]).max()
            return zernike_moments(image, radius, 12, center)

        model = KNeighborsClassifier(1).fit([describe(image) for image in examples], names)
        return lambda: model.predict([describe(image) for image in images])

    ours = partial(fe.systems.SYSTEMS[name]().fit(examples, names).predict, images)
    return Contest(ours, peers={"mahotas + scikit-learn": Rival(mahotas, mostly_equal)})


CASES = [
    Case(
        job, f"{name}, {count} of {side} x {side}", size, partial(build, name, count, side), target
    )
    for job, build, target in (("features", transform, 10), ("system.predict", predict, 30))
    for name in STAGES
    for size, (count, side) in STACKS.items()
]
