"""`nearest`, `pairwise_distances` and `in_spheres` against faiss, scikit-learn, BLAS and others."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np

import fastetalon as fe
from benchmarks.cases import Case, Contest, Rival

BLAS_CHUNK_PAIRS = 1 << 18
TWIN_TERMS = 1 << 23
TREE_DIMENSIONS = 15  # up to which scikit-learn chooses a k-d tree

thread_pool = cache(ThreadPoolExecutor)


def tables(n, m, d, dtype):
    """Return Gaussian features, or for long rows noisy images of a few smooth patterns."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((n + m, d), np.float32)
    if d >= 512:
        patterns = np.sin(rng.uniform(0, 0.3, (12, 1)) * np.arange(d), dtype=np.float32)
        smooth = rng.standard_normal((n + m, 12), np.float32) @ patterns
        rows = np.clip(0.4 + 0.15 * smooth + 0.1 * rows, 0, 1)
    rows = {"bool": rows > 0.5, "uint8": rows * 255}.get(dtype, rows).astype(dtype)
    return rows[:n], rows[n:]


def floats(table):
    """Convert for a peer that has no path for integers."""
    return table if table.dtype.kind == "f" else table.astype(np.float32)


def smallest(matrix, k):
    """Return the k smallest values of each row, in order, and their columns."""
    if k == 1:
        columns = matrix.argmin(axis=1)[:, None]
    else:
        columns = np.argpartition(matrix, k - 1, axis=1)[:, :k]
        order = np.take_along_axis(matrix, columns, axis=1).argsort(axis=1)
        columns = np.take_along_axis(columns, order, axis=1)
    return np.take_along_axis(matrix, columns, axis=1), columns


def spread(work, items):
    """Map on the run's threads, for a peer that releases the GIL and has none of its own."""
    threads = min(fe.get_threads(), len(items))
    return list((thread_pool(threads).map if threads > 1 else map)(work, items))


def in_chunks(search, X, m, apply=map):
    """Join the results of `search` on as many rows of X at a time as suit the cache."""
    step = max(256, BLAS_CHUNK_PAIRS // m)
    parts = apply(search, [X[start : start + step] for start in range(0, len(X), step)])
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def faiss_nearest(X, Y, k):
    """Search by brute force."""
    import faiss

    def search():
        if X.dtype == bool:
            counts, indices = faiss.knn_hamming(np.packbits(X, axis=1), np.packbits(Y, axis=1), k)
            return counts / X.shape[1], indices
        squares, indices = faiss.knn(floats(X), floats(Y), k)
        return np.sqrt(squares), indices

    return search


def sklearn_nearest(X, Y, k, algorithm="brute"):
    """Fit and search; for brute force, fitting only checks Y."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=k, algorithm=algorithm, n_jobs=fe.get_threads())
    return lambda: search.fit(floats(Y)).kneighbors(floats(X))


def blas_nearest(X, Y, k):
    """Rank by |y|^2 / 2 - x.y, and add |x|^2 to the winners only."""

    def search():
        items = floats(Y)
        halves = np.einsum("ij,ij->i", items, items) / 2

        def search_chunk(rows):
            rows = floats(rows)
            products = rows @ items.T
            scores, indices = smallest(np.subtract(halves, products, out=products), k)
            squares = 2 * scores + np.einsum("ij,ij->i", rows, rows)[:, None]
            return np.sqrt(np.maximum(squares, 0)), indices

        return in_chunks(search_chunk, X, len(Y))

    return search


def numkong_nearest(X, Y, k):
    """Pack Y once for its byte kernels."""
    import numkong

    def search():
        packed = numkong.dots_pack(Y)

        def search_chunk(rows):
            return smallest(np.asarray(numkong.euclideans_packed(rows, packed)), k)

        return in_chunks(search_chunk, X, len(Y), spread)

    return search


def faiss_matrix(X, Y, metric):
    """Take the root of its squared distances in place."""
    import faiss

    def matrix():
        squares = faiss.pairwise_distances(X, Y)
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)

    return matrix


def sklearn_matrix(X, Y, metric):
    """Call its function for this metric directly."""
    from sklearn.metrics.pairwise import euclidean_distances

    return partial(euclidean_distances, X, Y)


def numkong_matrix(X, Y, metric):
    """Use its packed kernels, which are its fastest."""
    import numkong

    def whole():
        return np.asarray(numkong.euclideans_packed(X, numkong.dots_pack(Y)))

    threads = fe.get_threads()
    if threads == 1 or len(X) * len(Y) < BLAS_CHUNK_PAIRS:
        return whole
    dtype, ends = whole().dtype.name, np.linspace(0, len(X), threads + 1, dtype=int)

    def in_bands():
        packed, out = numkong.dots_pack(Y), numkong.empty((len(X), len(Y)), dtype=dtype)

        def fill(band):
            rows = {"start_row": int(ends[band]), "end_row": int(ends[band + 1])}
            numkong.euclideans_packed(X, packed, out=out, **rows)

        spread(fill, range(threads))
        return np.asarray(out)

    return in_bands


def scipy_matrix(X, Y, metric):
    """Call cdist."""
    from scipy.spatial.distance import cdist

    return partial(cdist, X, Y, metric.replace("manhattan", "cityblock"))


def matrix_peers(dtype, metric):
    """Return the peers that compute this metric; faiss has no float64."""
    if metric != "euclidean":
        return {"SciPy": scipy_matrix}
    peers = {"scikit-learn": sklearn_matrix, "NumKong": numkong_matrix, "SciPy": scipy_matrix}
    return peers | ({"faiss": faiss_matrix} if dtype == "float32" else {})


def same_distances(ours, theirs):
    """Allow for the cancellation in the peers' dot products."""
    np.testing.assert_allclose(ours**2, np.square(theirs), rtol=1e-3, atol=1e-4)


def same_neighbors(ours, theirs):
    """Compare distances only, since peers break near ties in their own ways."""
    same_distances(ours[0], theirs[0])


def same_members(ours, theirs):
    """Allow for points within rounding of a surface."""
    assert np.mean(ours != theirs) < 1e-4


def contest(name, X, Y, *more, agrees, peers, **options):
    """Set a function against its peers, and against its twin on the first rows of X."""
    rows = min(max(TWIN_TERMS // Y.size, 1), len(X))

    def agrees_there(ours, theirs):
        agrees([part[:rows] for part in ours] if isinstance(ours, tuple) else ours[:rows], theirs)

    twin = partial(getattr(fe.reference, name), X[:rows], Y, *more, **options)
    operations = 2 * len(X) * Y.size * {"float32": 1, "float64": 2}.get(X.dtype.name, 0)
    return Contest(
        partial(getattr(fe, name), X, Y, *more, **options),
        Rival(lambda: twin, agrees_there, share=rows / len(X)),
        {peer: Rival(prepare, agrees) for peer, prepare in peers.items()},
        flops=operations,
    )


def nearest_contest(n, m, d, dtype, k):
    """Race `nearest`, by Hamming distance for bools."""
    X, Y = tables(n, m, d, dtype)
    options = {"k": k, "metric": "hamming" if dtype == "bool" else "euclidean"}
    peers = {"faiss": faiss_nearest} if dtype != "float64" else {}
    if dtype != "bool":
        peers |= {"scikit-learn": sklearn_nearest, "BLAS": blas_nearest}
    if dtype == "uint8":
        peers["NumKong"] = numkong_nearest
    if d <= TREE_DIMENSIONS:
        peers["scikit-learn tree"] = partial(sklearn_nearest, algorithm="kd_tree")
    peers = {name: partial(peer, X, Y, k) for name, peer in peers.items()}
    return contest("nearest", X, Y, agrees=same_neighbors, peers=peers, **options)


def matrix_contest(n, m, d, dtype, metric):
    """Race `pairwise_distances`."""
    X, Y = tables(n, m, d, dtype)
    peers = {name: partial(f, X, Y, metric) for name, f in matrix_peers(dtype, metric).items()}
    return contest("pairwise_distances", X, Y, agrees=same_distances, peers=peers, metric=metric)


def spheres_contest(n, m, d, dtype):
    """Race `in_spheres` against a distance matrix compared with the radii."""
    X, Y = tables(n, m, d, dtype)
    radii = np.linspace(0.8, 1.2, m, dtype=dtype) * (2 * d) ** 0.5

    def compared(peer):
        matrix = peer(X, Y, "euclidean")
        return lambda: matrix() <= radii

    peers = {name: partial(compared, f) for name, f in matrix_peers(dtype, "euclidean").items()}
    return contest("in_spheres", X, Y, radii, agrees=same_members, peers=peers)


def case(job, build, shape, options, goals):
    """Name and size a contest on tables of `shape` (n, m, d)."""
    n, m, d = shape
    size = "small" if n * m * d <= 2e6 else "medium" if n * m * d <= 3e8 else "large"
    words = [f"k={option}" if isinstance(option, int) else option for option in options]
    variant = "-".join([f"{n}x{m}x{d}", *words])
    return Case(job, variant, size, partial(build, *shape, *options), *goals)


def nearest_goals(m, d, dtype, k):
    """Return the target and the stretch."""
    if dtype in ("uint8", "bool"):
        return (1.5, 3) if dtype == "uint8" else (3, 5)
    if k > 10:
        return 1, 2
    return (1, 2) if d > 64 else (2, 3) if m <= 1000 else (1.5, 3)


NEAREST = [
    ((1, 5, 47), "float32", 1),
    ((1, 1000, 47), "float32", 1),
    ((1, 100_000, 47), "float32", 10),
    ((200, 70, 47), "float32", 1),
    ((100_000, 5, 2), "float32", 1),
    ((100_000, 5, 47), "float32", 1),
    ((100_000, 5, 47), "float64", 1),
    ((20_000, 70, 47), "float32", 1),
    ((20_000, 70, 16), "float32", 10),
    ((10_000, 1000, 2), "float32", 1),
    ((10_000, 1000, 2), "float32", 10),
    ((10_000, 1000, 16), "float32", 1),
    ((5000, 1000, 64), "float32", 1),
    ((5000, 1000, 64), "float32", 10),
    ((5000, 1000, 64), "float64", 1),
    ((2000, 2000, 8), "float32", 1),
    ((5000, 10_000, 47), "float32", 1),
    ((2000, 20_000, 64), "float32", 1),
    ((2000, 20_000, 64), "float32", 10),
    ((2000, 10_000, 64), "float64", 1),
    ((200, 20_000, 47), "float32", 1000),
    ((1, 2000, 784), "float32", 1),
    ((2000, 5, 4225), "float32", 1),
    ((2000, 5000, 784), "float32", 1),
    ((1000, 5000, 784), "float32", 10),
    ((1000, 2000, 784), "float64", 1),
    ((755, 185, 4225), "float32", 1),
    ((1, 2000, 784), "uint8", 1),
    ((2000, 5, 4225), "uint8", 1),
    ((2000, 5000, 784), "uint8", 1),
    ((755, 185, 4225), "uint8", 1),
    ((1, 2000, 784), "bool", 1),
    ((2000, 5, 4225), "bool", 1),
    ((2000, 5000, 784), "bool", 1),
    ((755, 185, 4225), "bool", 1),
]
LOW_DIMENSIONAL = [
    ((1, 1000, 47), "float32"),
    ((200, 70, 47), "float32"),
    ((100_000, 5, 47), "float32"),
    ((20_000, 70, 47), "float32"),
    ((2000, 2000, 2), "float32"),
    ((2000, 2000, 64), "float32"),
    ((2000, 2000, 64), "float64"),
    ((4000, 2000, 47), "float32"),
]
UNSQUARED = [
    ((200, 70, 47), "float64", "manhattan"),
    ((20_000, 5, 47), "float64", "manhattan"),
    ((2000, 2000, 2), "float64", "manhattan"),
    ((1000, 1000, 47), "float64", "manhattan"),
    ((1000, 1000, 47), "float64", "chebyshev"),
    ((1000, 1000, 47), "float32", "chebyshev"),
    ((300, 185, 4225), "float64", "manhattan"),
    ((500, 500, 784), "uint8", "manhattan"),
]

CASES = [
    *(
        case("nearest", nearest_contest, shape, options, nearest_goals(*shape[1:], *options))
        for shape, *options in NEAREST
    ),
    *(
        case("pairwise_distances", matrix_contest, shape, (dtype, "euclidean"), (1.5, 2.5))
        for shape, dtype in LOW_DIMENSIONAL
    ),
    *(
        case("pairwise_distances", matrix_contest, shape, options, (5, 10))
        for shape, *options in UNSQUARED
    ),
    *(
        case("in_spheres", spheres_contest, shape, (dtype,), (2, 4))
        for shape, dtype in LOW_DIMENSIONAL
    ),
]
