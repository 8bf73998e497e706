"""What every feature stage must do, and what each kind does."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastetalon as fe
from fastetalon import reference
from fastetalon.systems import FEATURES

SHAPES, NAMES = fe.datasets.aircraft()
VIEWS, LABELS, _ = fe.datasets.views(SHAPES, NAMES, 70, two_level=True)
ELL = np.zeros((65, 65), np.uint8)
ELL[10:55, 14:24] = ELL[45:55, 14:50] = 255

each_stage = pytest.mark.parametrize("name", FEATURES)


def fitted(name, **options):
    return FEATURES[name](**options).fit(VIEWS)


def pinwheel(*blades):
    """Blades of one size at the given angles, so every such shape has the same ring masses."""
    y, x = np.indices((101, 101)) - 50
    z = x - 1j * y
    off_axis = np.abs(np.angle(z[..., None] / np.exp(1j * np.radians(blades)))).min(axis=2)
    return (np.abs(z) < 45) & (off_axis < np.radians(15))


@pytest.mark.parametrize(
    ("stage", "twin"),
    [
        (fe.ZernikeFeatures(), reference.zernike_features),
        (fe.ZernikeFeatures(order=2), lambda images: reference.zernike_features(images, 2)),
        (fe.PseudoZernikeFeatures(), reference.pseudo_zernike_features),
    ],
)
def test_moments_agree_with_their_twins(stage, twin):
    np.testing.assert_allclose(stage.fit_transform(VIEWS[:8]), twin(VIEWS[:8]), atol=1e-5)


@pytest.mark.parametrize("size", [3, 32, 65, 100])
def test_pixels_agree_with_their_twin(size):
    ours = fe.PixelFeatures(size=size).fit_transform(VIEWS[:8])
    assert np.mean(ours != reference.pixel_features(VIEWS[:8], size)) < 1e-4


@pytest.mark.parametrize(
    "options",
    [{}, {"refined": False}, {"rings": 3, "sectors": 7, "plates": 5}, {"sectors": 1, "plates": 81}],
)
def test_plates_agree_with_their_twin(options):
    stage = fe.PlateFeatures(**options).fit(VIEWS)
    expected = reference.plate_features(VIEWS[:8], stage)
    np.testing.assert_allclose(stage.transform(VIEWS[:8]), expected, atol=2e-3)


def test_the_thesis_has_47_zernike_magnitudes():
    stage = fitted("zernike")
    assert stage.n_features_out_ == 47
    assert stage.indices_.tolist() == fe.zernike_indices(12)[2:].tolist()
    assert stage.get_feature_names_out()[-1] == "zernike_12_12"
    assert fitted("pseudo-zernike").indices_[:2].tolist() == [[1, 0], [2, 0]]


@each_stage
def test_every_column_has_its_own_name(name):
    stage = fitted(name)
    assert len(set(stage.get_feature_names_out())) == stage.transform(VIEWS[:1]).shape[1]


@each_stage
def test_place_polarity_and_file_format_do_not_matter(name, tmp_path):
    Image.fromarray(255 - ELL).convert("RGB").save(path := tmp_path / "ell.png")
    forms = [ELL, ELL > 0, ELL / 255, np.pad(ELL, ((3, 40), (90, 1))), np.asfortranarray(ELL), path]
    vectors = fitted(name).transform(forms)
    assert vectors.dtype == np.float32
    assert (vectors == vectors[0]).all()


@each_stage
def test_size_and_noise_matter_far_less_than_shape(name):
    noisy = ELL ^ np.uint8(255) * (np.random.default_rng(0).random(ELL.shape) < 0.02)
    ell, *others = fitted(name).transform([ELL, ELL.repeat(5, 0).repeat(5, 1), noisy, SHAPES[0]])
    larger, cleaned, aircraft = np.linalg.norm(others - ell, axis=1)
    assert max(larger, cleaned) < aircraft / 3


@each_stage
def test_a_vector_does_not_depend_on_its_batch(name):
    stage = fitted(name)
    together = stage.transform(VIEWS)
    assert (together == FEATURES[name]().fit_transform(VIEWS)).all()
    assert (together[-1] == stage.transform(VIEWS[-1:])[0]).all()
    assert (together[0] == stage.transform([np.pad(np.ones((120, 99)), 2), VIEWS[0]])[1]).all()
    assert stage.transform([]).shape == (0, stage.n_features_out_)


@each_stage
@given(height=st.integers(1, 140), width=st.integers(1, 140))
def test_any_rectangle_is_a_usable_only_example(name, height, width):
    stage = FEATURES[name]().fit([np.ones((height, width), bool)])
    assert np.isfinite(stage.transform([np.ones((width, height), bool), ELL])).all()


@pytest.mark.parametrize("name", ["zernike", "pseudo-zernike"])
def test_magnitudes_ignore_turns_and_flips(name):
    turned = fe.datasets.render(ELL, angle=33, size=90)
    ell, quarter, flipped, oblique = fitted(name).transform([ELL, np.rot90(ELL), ELL.T, turned])
    np.testing.assert_allclose([quarter, flipped], [ell, ell], atol=1e-5)
    assert np.linalg.norm(oblique - ell) < 0.03 * np.linalg.norm(ell)


def test_pixels_can_stay_where_they_are():
    stage = fe.PixelFeatures(normalize=False)
    np.testing.assert_allclose(stage.fit_transform(VIEWS), VIEWS.reshape(70, -1) / 255)
    with pytest.raises(ValueError, match="set size to the side of the images"):
        stage.transform([np.pad(ELL, 20)])
    large = ELL.repeat(4, 0).repeat(4, 1)
    found = fe.PixelFeatures(size=260, normalize=False).fit_transform([large])
    assert np.abs(found - large.ravel() / 255).mean() < 1e-3


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize("sectors", [5, 12, 72])
def test_plates_are_exactly_invariant_to_a_shift_of_one_sector(refined, sectors):
    stage = fe.PlateFeatures(sectors=sectors, refined=refined).fit(VIEWS)
    parts = stage.subdivisions_
    cells = stage._plates.cells(stage._examples(VIEWS[:5]))
    rings = np.split(cells, sectors * np.cumsum(parts)[:-1], axis=1)
    shifted = np.hstack([np.roll(ring, k, axis=1) for ring, k in zip(rings, parts, strict=True)])
    assert (stage._of_cells(shifted) == stage._of_cells(cells)).all()
    assert (stage._of_cells(np.roll(cells, 1, axis=1)) != stage._of_cells(cells)).any()


@pytest.mark.parametrize("name", ["plates", "refined-plates"])
def test_plates_tell_apart_shapes_whose_rings_have_equal_masses(name):
    cross, bowtie = pinwheel(15, 105, 195, 285), pinwheel(15, 75, 195, 255)
    masses = fe.circular_grid([cross, bowtie], 8, 1, radius=46)
    np.testing.assert_allclose(*masses / masses.sum(axis=1, keepdims=True), atol=0.004)
    one, other, turned = fitted(name).transform([cross, bowtie, pinwheel(45, 105, 225, 285)])
    assert np.linalg.norm(one - other) > 5 * np.linalg.norm(turned - other)


@pytest.mark.parametrize("name", ["plates", "refined-plates"])
def test_plates_are_calibrated(name):
    stage = fitted(name)
    drive = stage._plates.sums(stage._plates.cells(stage._examples(VIEWS))) * stage.gains_
    assert np.mean(np.abs(drive + stage.biases_) > 4) < 0.01  # where a sigmoid is flat
    vectors = stage.transform(VIEWS)
    np.testing.assert_allclose(vectors.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(vectors.std(axis=0), 1, atol=1e-3)
    assert (fitted(name, random_state=1).weights_ != stage.weights_).any()


@each_stage
def test_a_stage_survives_saving_and_pickling(name, tmp_path):
    stage = fitted(name)
    stage.save(tmp_path / "stage.npz")
    for copy in fe.load(tmp_path / "stage.npz"), pickle.loads(pickle.dumps(stage)):
        assert (copy.transform(VIEWS) == stage.transform(VIEWS)).all()


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("pixels", "size", 2),
        ("pixels", "size", 10**6),
        ("pixels", "normalize", "no"),
        ("zernike", "order", 1),
        ("zernike", "order", 4.5),
        ("pseudo-zernike", "order", 101),
        ("plates", "rings", 0),
        ("plates", "sectors", 361),
        ("plates", "plates", None),
        ("plates", "refined", 1),
        ("plates", "random_state", -1),
        ("plates", "foreground", "white"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(name, option, value):
    stage = fitted(name)
    before, foreground = stage.transform(SHAPES), stage.foreground
    with pytest.raises((TypeError, ValueError), match=f"^{option} must"):
        stage.set_params(**{option: value}).fit(SHAPES)
    assert (stage.set_params(foreground=foreground).transform(SHAPES) == before).all()


@each_stage
def test_bad_calls_are_explained(name):
    with pytest.raises(fe.NotFittedError):
        FEATURES[name]().transform(SHAPES)
    with pytest.raises(ValueError, match=r"images\[1\] is blank"):
        fitted(name).transform([ELL, 0 * ELL])
    with pytest.raises(ValueError, match="images is empty"):
        FEATURES[name]().fit([])
