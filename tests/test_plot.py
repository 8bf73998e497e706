import numpy as np
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import fastetalon as fe
from fastetalon.plot import plot_model

X = np.array([[3, 0], [-3, 0], [0, 1], [0, -1], [6, 4], [6, -4], [5, 0], [7, 0]], float)
y = ["$\\nope$"] * 4 + ["_b"] * 4


def draw(model, **options):
    return plot_model(model.fit(X, y), X, y, ax=Figure().subplots(), resolution=101, **options)


@pytest.mark.parametrize(
    ("model", "stars"),
    [(fe.NearestEtalon(), 2), (fe.LVQ(), 8), (fe.KNearestNeighbors(), 0), (fe.MLP(), 0)],
    ids=repr,
)
def test_regions_objects_and_etalons_are_drawn(model, stars):
    ax = draw(model)
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(X) + stars
    regions = ax.images[0].get_array()
    assert regions[50, 10, 2] > regions[50, 10, 0]  # blue on the left
    assert regions[50, 90, 2] < regions[50, 90, 0]  # orange on the right


@pytest.mark.parametrize(("metric", "order"), [("euclidean", 2), ("manhattan", 1)])
def test_spheres_have_the_metrics_shape_and_refusals_are_white(metric, order):
    model = fe.SplittingEtalons(metric=metric, fallback="refuse")
    ax = draw(model, level=0)
    outlines = [item for item in ax.collections if isinstance(item, ContourSet)]
    for outline, center, radius in zip(outlines, [(0, 0), (6, 0)], [3, 4], strict=True):
        reach = np.linalg.norm(outline.get_paths()[0].vertices - center, order, axis=1)
        np.testing.assert_allclose(reach, radius, rtol=0.01)
    assert (ax.images[0].get_array()[0, 0] == 1).all()


def test_labels_stay_text():
    ax = draw(fe.NearestEtalon())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [y[0], y[-1]]


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="level must be from 0 to 1"):
        draw(fe.SplittingEtalons(), level=2)
    with pytest.raises(ValueError, match="level is for"):
        draw(fe.LVQ(), level=0)
    with pytest.raises(ValueError, match="two features"):
        plot_model(fe.LVQ().fit(X[:, :1], y), X[:, :1], y)
    with pytest.raises(ValueError, match="not one of the model's classes"):
        plot_model(fe.LVQ().fit(X, y), X, range(8))
