"""Pictures of two-dimensional models. Needs matplotlib, from the extra ``plot``."""

from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from fastetalon._labels import encode_labels
from fastetalon._options import whole_number
from fastetalon._tables import as_table, check_finite
from fastetalon.classifiers._base import Classifier
from fastetalon.classifiers.etalon import NearestEtalon
from fastetalon.classifiers.lvq import LVQ
from fastetalon.classifiers.splitting import SplittingEtalons
from fastetalon.distances import pairwise_distances

Array = NDArray[Any]

_LONGEST_LEGEND = 12


def plot_model(
    model: Classifier,
    X: ArrayLike,
    y: object,
    *,
    level: int | None = None,
    spheres: bool = True,
    resolution: int = 400,
    ax: Axes | None = None,
) -> Axes:
    """Draw a classifier's decision regions, its etalons or prototypes, and its spheres.

    Parameters
    ----------
    model : classifier
        Fitted on two features. Where it refuses, the picture stays white.
    X : array_like of shape (n, 2)
    y : sequence of shape (n,)
        The objects to draw, and their labels. The picture is framed round them.
    level : int, optional
        For `SplittingEtalons`, an index into ``levels_``: only that level's etalons and spheres
        are drawn, and objects that it does not hold are faded.
    spheres : bool
        False leaves the spheres out.
    resolution : int
        The points along each side at which the model is asked.
    ax : matplotlib Axes, optional
        The current one by default.

    Returns
    -------
    matplotlib Axes
    """
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be one of fastetalon's classifiers, not {model!r}")
    points = as_table(model._rows(X), "X", np.float64)
    if points.shape[1] != 2 or not len(points):
        raise ValueError(f"only rows of two features can be drawn, not X of shape {points.shape}")
    check_finite(points, "X")
    colors, opacity = _colors(len(model.classes_)), np.ones(len(points))
    codes = _codes(model, y, len(points))
    etalons, labels, radii = _etalons(model, level)
    if isinstance(model, SplittingEtalons) and level is not None:
        opacity = np.where(np.isin(range(len(points)), model.level_objects(X)[level]), 1, 0.2)

    center, reach = (points.max(axis=0) + points.min(axis=0)) / 2, 0.65 * np.ptp(points, axis=0)
    reach[reach == 0] = reach.max() or 1
    is_to_scale = reach.max() < 4 * reach.min()
    reach = np.full(2, reach.max()) if is_to_scale else reach
    low, high = center - reach, center + reach
    xs, ys = np.linspace(low, high, whole_number(resolution, "resolution", 2)).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    grid[~grid.any(axis=1)] = 1e-6 * reach  # the origin has no cosine distance
    best, _, _, refused = model._rank(grid)
    regions = 0.78 + 0.22 * colors[best]
    if refused is not None:
        regions[refused] = 1

    ax = ax or pyplot.gca()
    ax.imshow(regions.reshape(len(ys), -1, 3), origin="lower", extent=(*xs[[0, -1]], *ys[[0, -1]]))
    ax.set_aspect("equal" if is_to_scale else "auto")
    ax.scatter(
        points[:, 0], points[:, 1], s=12, c=np.column_stack([colors[codes], opacity]), linewidths=0
    )
    if len(etalons):
        shades = colors[_codes(model, labels, len(labels))]
        across, up = etalons.T
        ax.scatter(across, up, 90, shades, marker="*", edgecolors="black", linewidths=0.6, zorder=3)
        for etalon, radius, shade in zip(etalons, radii if spheres else (), shades, strict=False):
            distances = pairwise_distances(grid, [etalon], metric=model._learnt["metric"])
            if distances.min() < radius < distances.max():
                contour = distances.reshape(len(ys), -1)
                ax.contour(xs, ys, contour, [radius], colors=[tuple(shade)], linewidths=1)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if len(colors) <= _LONGEST_LEGEND:
        legend = ax.legend([Patch(color=tuple(color)) for color in colors], [" "] * len(colors))
        for text, label in zip(legend.get_texts(), model.classes_.tolist(), strict=True):
            text.set(text=str(label), parse_math=False)
    return ax


def _colors(count: int) -> Array:
    """Return an RGB row for each class."""
    if count <= colormaps["tab10"].N:
        return colormaps["tab10"](np.arange(count))[:, :3]
    return colormaps["turbo"](np.linspace(0, 1, count))[:, :3]


def _codes(model: Classifier, labels: object, count: int) -> Array:
    classes, codes = encode_labels(labels, count, name="y")
    known = {label: code for code, label in enumerate(model.classes_.tolist())}
    if unknown := [label for label in classes.tolist() if label not in known]:
        raise ValueError(f"y holds {unknown[0]!r}, which is not one of the model's classes")
    return np.array([known[label] for label in classes.tolist()])[codes]


def _etalons(model: Classifier, level: int | None) -> tuple[Array, Array, Array]:
    """Return the points that stand for the classes, their labels, and their radii if any."""
    if isinstance(model, SplittingEtalons):
        levels = model.levels_
        if level is not None and level not in range(len(levels)):
            raise ValueError(f"level must be from 0 to {len(levels) - 1}, not {level!r}")
        shown = levels if level is None else [levels[level]]
        etalons, labels, radii = map(np.concatenate, zip(*shown, strict=True))
        return etalons, labels, radii
    if level is not None:
        raise ValueError(f"level is for SplittingEtalons; {type(model).__name__} has none")
    nothing = np.empty(0)
    if isinstance(model, NearestEtalon):
        return model.etalons_, model.classes_, nothing
    if isinstance(model, LVQ):
        return model.prototypes_, model.prototype_labels_, nothing
    return nothing, nothing, nothing
