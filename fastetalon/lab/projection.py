"""A level's objects and spheres, projected on the plane of two principal components."""

from typing import NamedTuple

import numpy as np

from fastetalon.distances import pairwise_distances
from fastetalon.lab.pictures import Matrix
from fastetalon.lab.state import Lab

_MOST_ROWS = 200  # enough to find a plane for a sketch


class Mark(NamedTuple):
    """A named point of the plane; for an etalon, with the radius of its circle."""

    x: float
    y: float
    name: str
    label: str = ""
    radius: float = 0.0


class Projection(NamedTuple):
    """What a sketch shows."""

    objects: list[Mark]
    settled: list[Mark]  # the objects that an earlier level settled
    spheres: list[Mark]
    earlier: list[Mark]  # the spheres of the level before
    query: Mark | None = None


def project(lab: Lab, level: int, query: Matrix | None = None) -> Projection:
    """Project a level, from 0, or before any just the objects. All levels share the plane."""
    rows = lab.model.etalons_ if lab.model and lab.is_opened else lab.vectors
    if not len(rows):
        return Projection([], [], [], [])
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    centre, axes = rows.mean(axis=0), np.zeros((2, rows.shape[1]))
    found = np.linalg.svd(rows - centre, full_matrices=False)[2][:2]
    axes[: len(found)] = found

    def mark(vector: Matrix, name: str, label: str = "", radius: float = 0) -> Mark:
        x, y = (axes @ (vector.ravel() - centre)).tolist()
        return Mark(x, y, name, label, radius)

    marks = [mark(row, str(at + 1), lab.samples[at].label) for at, row in enumerate(lab.vectors)]
    if not lab.built:
        return Projection(marks, [], [], [])

    def spheres(at: int) -> list[Mark]:
        names = [str(label) for label in lab.levels[at].labels]
        return list(map(mark, lab.levels[at].etalons, names, names, _circles(lab, at).tolist()))

    objects = lab.placement(level).objects
    return Projection(
        [marks[at] for at in objects],
        [marks[at] for at in np.setdiff1d(np.arange(len(marks)), objects)],
        spheres(level),
        spheres(level - 1) if level else [],
        None if query is None else mark(query, "image"),
    )


def _circles(lab: Lab, level: int) -> Matrix:
    """Return the radii of the spheres' shadows; where those are not round, of their objects'."""
    etalons, _, radii = lab.levels[level]
    if lab.conditions.metric == "euclidean":
        return radii
    if lab.conditions.metric == "sqeuclidean":
        return np.asarray(np.sqrt(radii))
    objects, _, held = lab.placement(level)
    lengths = pairwise_distances(lab.vectors[objects], etalons)
    return np.asarray(lengths.max(axis=0, where=held, initial=0))
