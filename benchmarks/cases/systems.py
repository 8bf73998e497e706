"""The thesis's feature stages against their twins, and its systems against mahotas."""

from functools import partial

import numpy as np

import fastetalon as fe
from benchmarks.cases import Contest, Rival, sized
from benchmarks.cases.recognizer import PEER, mahotas_predict, twin_descriptors
from benchmarks.inputs import views

# The keys of `systems.FEATURES`, and their classes.
STAGES = {
    "edges": "EdgeFeatures",
    "pixels": "PixelFeatures",
    "zernike": "ZernikeFeatures",
    "pseudo-zernike": "PseudoZernikeFeatures",
    "plates": "PlateFeatures",
    "refined-plates": "PlateFeatures",
}
STACKS = {"small": [(20, 65)], "medium": [(100, 65)], "large": [(20, 256)]}


def within(share, ours, theirs):
    """Assert that the features differ by less than a share of their length."""
    assert np.linalg.norm(ours - theirs) < share * np.linalg.norm(theirs)


def mostly_equal(ours, theirs):
    """Assert that two recognisers give nearly all images the same label."""
    assert np.mean(ours == theirs) >= 0.9


def edge_magnitudes(images):
    """Return the magnitudes of the twin's harmonics."""
    return np.array([np.abs(each.harmonics).ravel() for each in twin_descriptors(images)])


def transform(name, count, side):
    """Set a feature stage against its twin, which is spared the foreground stage."""
    images, _ = views(5, count, side)
    features = fe.systems.FEATURES[name]().fit(images)
    twin = {
        "edges": edge_magnitudes,
        "pixels": fe.reference.pixel_features,
        "zernike": fe.reference.zernike_features,
        "pseudo-zernike": fe.reference.pseudo_zernike_features,
    }.get(name, partial(fe.reference.plate_features, fitted=features))
    # The foreground stage halves a large shape, and the twin does not.
    rival = Rival(lambda: partial(twin, images), partial(within, 0.01 if side <= 128 else 0.15))
    return Contest(partial(features.transform, images), rival)


def predict(name, count, side):
    """Set a system against mahotas's moments of order 12 and scikit-learn's nearest neighbour."""
    taught, (images, _) = views(5, 20, side, seed=0), views(5, count, side)
    ours = partial(fe.systems.SYSTEMS[name]().fit(*taught).predict, images)
    peer = Rival(partial(mahotas_predict, *taught, images), mostly_equal)
    return Contest(ours, peers={PEER: peer})


CASES = []
for _name, _kind in STAGES.items():
    _variant = _name + ", {0} of {1} x {1}"
    CASES += sized(f"{_kind}.transform", _variant, partial(transform, _name), STACKS, 10)
    if _name != "edges":
        CASES += sized("SYSTEMS.predict", _variant, partial(predict, _name), STACKS, 30)
