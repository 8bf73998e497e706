import numpy as np
from scipy.spatial.distance import cdist

import fastetalon as fe


def table(rows, columns, dtype="float32", seed=0):
    """Return random rows, none of them all zeros, with some values and rows repeated."""
    rng = np.random.default_rng([seed, rows, columns])
    values = rng.normal(size=(rows, columns))
    values = np.where(rng.random(values.shape) < 0.3, np.round(values), values)
    values = {"bool": values > 0, "uint8": np.clip(128 + 80 * values, 0, 255)}.get(dtype, values)
    values = (values * 1000 if dtype.startswith("int") else values).astype(dtype)
    values[:, 0] += values[:, 0] == 0
    values[rows // 2 : rows // 2 + rows // 8] = values[: rows // 8]
    return values


def scipy_distances(X, Y, metric):
    return cdist(X.astype(float), Y.astype(float), metric.replace("manhattan", "cityblock"))


def assert_nearest_sorts(matrix, found):
    distances, indices = found
    order = np.argsort(matrix, axis=1, kind="stable")[:, : indices.shape[1]]
    np.testing.assert_array_equal(indices, order, strict=True)
    np.testing.assert_array_equal(distances, np.take_along_axis(matrix, order, 1), strict=True)


def assert_all_three_agree(X, Y, metric, ks):
    matrix = fe.pairwise_distances(X, Y, metric=metric)
    for k in ks:
        assert_nearest_sorts(matrix, fe.nearest(X, Y, k=k, metric=metric))
    exact = matrix[np.arange(len(Y)) % len(X), np.arange(len(Y))]
    for radii in (exact, np.nextafter(exact, 0), np.nextafter(exact.astype(float), 0)):
        inside = fe.in_spheres(X, Y, radii, metric=metric)
        np.testing.assert_array_equal(inside, matrix <= radii, strict=True)
