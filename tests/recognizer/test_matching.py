"""The descriptor and the matcher against their twins, and pruning against exhaustive search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import fastetalon as fe
from fastetalon import reference, scenes
from fastetalon._foreground import silhouette
from fastetalon.features.edges import describe


def polygon(seed, size=64):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0.15, 0.45, 9) * size * np.exp(1j * np.sort(rng.uniform(0, 6.28, 9)))
    page = Image.new("L", (size, size))
    ImageDraw.Draw(page).polygon((corners + size * (0.5 + 0.5j)).view(float).tolist(), 255)
    return np.asarray(page)


def twin(image):
    return reference.edge_descriptor(silhouette(image, "auto").crop(0) / 255)


@given(st.integers(0, 10**6), st.integers(12, 300))
def test_the_descriptor_matches_its_twin(seed, size):
    image = polygon(seed, size)
    harmonics, norms, _ = describe(silhouette(image, "auto"))
    expected = twin(image)
    ours = (harmonics[0, :, 0] + 1j * harmonics[0, :, 1]).reshape(expected.harmonics.shape)
    assert np.linalg.norm(ours - expected.harmonics) < 2e-3
    np.testing.assert_allclose(norms[0, -1], expected.detail, atol=5e-4)
    np.testing.assert_allclose(norms[0, :-1], np.linalg.norm(ours, axis=1), atol=1e-6)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("angle", [(-180, 180), (-22, 22), (100, 300), (30, 30)])
def test_distances_match_the_twin(angle, mirror):
    shapes = [*map(polygon, range(10)), *scenes.parts()[0]]
    queries = [np.rot90(shape) for shape in shapes[::2]] + [np.fliplr(shapes[1])]
    model = fe.Recognizer(angle=angle, mirror=mirror).fit(shapes, range(len(shapes)))
    expected = reference.aligned_distances(
        list(map(twin, queries)), list(map(twin, shapes)), angle=angle, mirror=mirror
    )
    np.testing.assert_allclose(model.distances(queries), expected, atol=3e-3)


@pytest.mark.parametrize("options", [{}, {"mirror": True}, {"angle": (0, 40), "scale": (0.8, 1.2)}])
def test_pruning_changes_no_answer(options):
    labels = np.arange(150) % 40
    model = fe.Recognizer(**options).fit([polygon(seed) for seed in range(150)], labels)
    queries = [polygon(seed) for seed in range(120, 220)]
    distances = model.distances(queries)
    some = np.isfinite(distances).any(axis=1)
    nearest = labels[distances.argmin(axis=1)]
    rivals = np.where(labels == nearest[:, None], np.inf, distances)
    two = np.isfinite(rivals).any(axis=1)
    matches = model.recognize_each(queries)
    np.testing.assert_array_equal(model.predict(queries)[some], nearest[some])
    np.testing.assert_allclose([m.distance for m in matches], distances.min(axis=1), atol=1e-5)
    runners_up = np.array([m.runner_up for m in matches])
    np.testing.assert_array_equal(runners_up[two], labels[rivals.argmin(axis=1)][two])


def test_edge_features_are_the_magnitudes_and_ignore_turns_and_reflections():
    image = polygon(3)
    vectors = fe.EdgeFeatures().fit_transform([image, np.rot90(image), np.fliplr(image)])
    np.testing.assert_allclose(vectors, [abs(twin(image).harmonics).ravel()] * 3, atol=1e-3)
