"""A Recognizer with chosen features and a chosen classifier."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastetalon as fe
from fastetalon.recognizer.copies import turns
from fastetalon.recognizer.stages import Stages
from fastetalon.systems import CLASSIFIERS, FEATURES, SYSTEMS

SHAPES, NAMES = fe.datasets.aircraft()
TRAINING = fe.datasets.views(SHAPES, NAMES, 30, angle=(0, 10))[:2]
VIEWS, LABELS, _ = fe.datasets.views(SHAPES, NAMES, 20, angle=(0, 10), random_state=1)
ELL = np.zeros((65, 65), np.uint8)
ELL[10:55, 14:24] = ELL[45:55, 14:50] = 255


def system(features, classifier="knn", **options):
    stages = {"features": FEATURES[features](), "classifier": CLASSIFIERS[classifier]()}
    return fe.Recognizer(**stages, **options)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("features", FEATURES)
def test_every_pair_learns_forgets_and_is_stored(features, classifier, tmp_path):
    model, (images, _) = system(features, classifier).fit(*TRAINING), TRAINING
    matches, distances = model.recognize_each(VIEWS), model.distances(VIEWS)
    assert model.score(VIEWS, LABELS) >= 0.9
    assert [match.nearest for match in matches] == model.predict(VIEWS).tolist()
    assert (matches[0].angle, matches[0].scale, matches[0].mirrored) == (None, None, None)
    assert (matches[0].distance is None) == (classifier == "mlp")

    pipeline = make_pipeline(FEATURES[features](), CLASSIFIERS[classifier]()).fit(*TRAINING)
    assert (pipeline.predict(VIEWS) == model.predict(VIEWS)).all()
    vectors = pipeline[0].transform
    np.testing.assert_allclose(distances, cdist(vectors(VIEWS), vectors(images)), rtol=1e-4)

    model.save(tmp_path / "model.npz")
    loaded = fe.load(tmp_path / "model.npz")
    for copy in loaded, pickle.loads(pickle.dumps(model)):
        assert copy.recognize_each(VIEWS) == matches
        assert (copy.distances(VIEWS) == distances).all()

    assert loaded.add([ELL], ["ell"]).recognize(ELL).nearest == "ell"
    assert loaded.remove("ell").recognize_each(VIEWS) == matches


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_ready_system_learns_from_one_example(name):
    views, labels, _ = fe.datasets.views(SHAPES, NAMES, 100, two_level=True)
    assert SYSTEMS[name]().fit(SHAPES, NAMES).score(views, labels) >= 0.95


@pytest.mark.parametrize(
    ("name", "count"),
    [("pixels", 37), ("zernike", 4), ("pseudo-zernike", 4), ("refined-plates", 8)],
)
def test_the_training_sets_of_the_thesis_are_enough(name, count):
    images = [fe.datasets.render(shape, angle=5 * k) for shape in SHAPES for k in range(count)]
    views, labels, _ = fe.datasets.views(SHAPES, NAMES, 185, angle=(0, 180))
    assert system(name, "mlp").fit(images, NAMES.repeat(count)).score(views, labels) >= 0.95


def test_find_works_with_chosen_stages():
    model = SYSTEMS["zernike"]().fit(SHAPES, NAMES)
    frame = np.pad(np.hstack(SHAPES[:3]), 30)
    found = sorted(model.find(frame), key=lambda match: match.x)
    assert [match.label for match in found] == NAMES[:3].tolist()


def test_a_refusing_classifier_gives_no_label():
    classifier = fe.SplittingEtalons(fallback="refuse")
    model = fe.Recognizer(features=fe.ZernikeFeatures(), classifier=classifier).fit(*TRAINING)
    assert model.recognize(ELL).label is None
    assert model.recognize(TRAINING[0][0]).label == NAMES[0]


def test_scikit_learn_supplies_classifiers_and_searches():
    model = fe.Recognizer(features=fe.ZernikeFeatures(), classifier=LogisticRegression())
    search = GridSearchCV(model, {"features__order": [2, 8]}, cv=2).fit(*TRAINING)
    assert search.best_estimator_.recognize(VIEWS[0]).label == LABELS[0]
    pipeline = make_pipeline(fe.PlateFeatures(), fe.KNearestNeighbors())
    search = GridSearchCV(pipeline, {"platefeatures__plates": [1, 32]}, cv=2).fit(*TRAINING)
    assert search.best_params_ == {"platefeatures__plates": 32}


@pytest.mark.parametrize(
    ("step", "limits", "period", "expected"),
    [
        (None, None, 360, [0]),
        (90, None, 360, [0, 90, 180, 270]),
        (100, (-180, 180), 360, [0, 90, 180, 270]),
        (10, None, 30, [0, 10, 20]),
        (45, None, 30, [0]),
        (15, (-10, 10), 360, [350, 0, 10]),
        (5, (20, 20), 360, [20]),
    ],
)
def test_copies_are_at_most_a_step_apart(step, limits, period, expected):
    np.testing.assert_allclose(turns(step, limits, period), expected)


def test_copies_turn_anticlockwise_within_the_angle_limits():
    six, nine = ELL, np.rot90(ELL, 2)
    model = system("pixels", angle=(0, 90), turn_step=5).fit([six, nine], [6, 9])
    queries = [fe.datasets.render(six, angle=angle, size=90) for angle in (62, 242, -62)]
    assert model.predict(queries[:2]).tolist() == [6, 9]
    inside, _, outside = model.distances(queries)[:, 0]
    assert inside < outside / 3


@pytest.mark.parametrize("features", ["pixels", "refined-plates"])
def test_flipped_copies_honour_mirror(features, tmp_path):
    images, flipped = [ELL, *SHAPES], [ELL[:, ::-1]]
    plain, either = (
        system(features, mirror=mirror, turn_step=10).fit(images, range(6))
        for mirror in (False, True)
    )
    assert either.distances(flipped)[0, 0] < plain.distances(flipped)[0, 0] / 10
    either.save(tmp_path / "model.npz")
    assert (fe.load(tmp_path / "model.npz").distances(VIEWS) == either.distances(VIEWS)).all()


@pytest.mark.parametrize("features", FEATURES)
def test_the_largest_and_the_faintest_shapes_can_be_turned(features):
    images = [np.ones((128, 128), bool), np.ones((1, 1), bool), np.eye(2000, dtype=bool)]
    model = system(features, turn_step=15).fit(images, ["square", "dot", "line"])
    assert model.predict(images[::2]).tolist() == ["square", "line"]


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ("zernike", {"mirror": False}, "cannot honour mirror=False"),
        ("edges", {"mirror": False}, "cannot honour mirror=False"),
        ("zernike", {"angle": (0, 9), "turn_step": 5}, "cannot honour angle"),
        ("plates", {"angle": (0, 9), "turn_step": 5}, "cannot honour angle"),
        ("pixels", {"angle": (0, 9)}, "give turn_step too"),
        ("pixels", {"scale": (1, 2)}, "honours scale"),
        ("pixels", {"tolerance": 2}, "honours tolerance"),
        *(("pixels", {"turn_step": bad}, "turn_step must") for bad in (0, 1e-9, np.nan, "5", True)),
    ],
)
def test_an_option_that_cannot_be_honoured_is_an_error(features, options, message):
    with pytest.raises(ValueError, match=message):
        system(features, **options).fit(SHAPES, NAMES)


def test_other_wrong_choices_are_errors():
    with pytest.raises(ValueError, match="limit is 1 GB; raise turn_step"):
        fe.Recognizer(features=fe.PixelFeatures(size=512), turn_step=1).fit(SHAPES, NAMES)
    with pytest.raises(ValueError, match="leave turn_step out"):
        fe.Recognizer(turn_step=5).fit(SHAPES, NAMES)
    with pytest.raises(TypeError, match="features must be a feature stage"):
        fe.Recognizer(features=fe.ZernikeFeatures).fit(SHAPES, NAMES)
    with pytest.raises(TypeError, match="classifier must be a classifier"):
        fe.Recognizer(classifier="mlp").fit(SHAPES, NAMES)
    with pytest.raises(ValueError, match="honours tolerance"):
        system("zernike").fit(SHAPES, NAMES).set_params(tolerance=2).recognize(ELL)


@pytest.mark.parametrize(
    ("features", "owner", "entry", "damage"),
    [
        ("plates", fe.PlateFeatures, "weights", lambda weights: weights[1:]),
        ("plates", fe.PlateFeatures, "gains", lambda gains: gains[1:]),
        ("plates", fe.PlateFeatures, "spreads", lambda spreads: 0 * spreads),
        ("plates", fe.PlateFeatures, "subdivisions", lambda parts: -parts),
        ("plates", fe.PlateFeatures, "sectors", lambda _: 0),
        ("pixels", fe.PixelFeatures, "size", lambda _: 10**6),
        ("zernike", fe.ZernikeFeatures, "order", lambda _: 500),
        ("zernike", Stages, "turns", lambda angles: np.nan * angles),
        ("zernike", Stages, "turns", lambda angles: angles.repeat(10**4)),
        ("zernike", Stages, "features", lambda _: fe.ZernikeFeatures(order=4).fit(SHAPES)),
        ("zernike", Stages, "classifier", lambda _: fe.MLP().fit(np.eye(2, 47), [0, 1])),
    ],
)
def test_a_damaged_file_is_refused(features, owner, entry, damage, tmp_path, monkeypatch):
    method = "state" if owner is Stages else "_state"
    sound = getattr(owner, method)
    monkeypatch.setattr(
        owner, method, lambda self: sound(self) | {entry: damage(sound(self)[entry])}
    )
    system(features).fit(SHAPES, NAMES).save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=rf"model\.npz: .*{entry}"):
        fe.load(tmp_path / "model.npz")
