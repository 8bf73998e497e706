"""After `warmup`, no use of the parts that it was given needs another kernel."""

import shutil
from itertools import product

import numpy as np
import pytest

import fastetalon as fe
from fastetalon._runtime import jit
from fastetalon.classifiers._training import SOLVERS

PIXELS = ["?", "u1", "i2", ">u2", "i8", "f2", "f4", "f8"]
TABLES = ["?", "u1", "i2", "i8", "f4", "f8"]


def photographs():
    shapes, names = fe.scenes.parts()
    for size, noise, count in [((200, 150), 2, 1), ((1920, 1080), 12, 12), ((900, 900), 40, 1)]:
        frame = fe.scenes.belt(shapes, names, count, size=size, noise=noise)[0]
        yield from (frame, np.dstack([frame, frame // 2, 255 - frame]), frame.astype("f4"))


def use_recognizer(random):
    shapes, names = fe.datasets.aircraft(200)
    images, labels, *_ = fe.datasets.views(shapes, names, 100, size=300, noise=0.1)
    for options in [{}, {"mirror": True, "angle": (-9, 9), "scale": (1, 2)}, {"etalons": 3}]:
        model = fe.Recognizer(**options).fit(images, labels).add(shapes, names)
        model.inspect()
        for dtype in PIXELS:
            model.recognize(np.asfortranarray(shapes[0].astype(dtype)))
            model.distances(shapes.astype(dtype))
            model.predict(list(shapes.astype(dtype)))
        for dtype in ["?", "i1", "u2", "u4", "i8"]:
            model.find(labels=(shapes[0] > 0).astype(dtype), min_area=3)
    for frame in photographs():
        model.find(frame, gap=2, min_area=30)
        model.recognize(frame)


def use_features(random):
    shapes, names = fe.datasets.aircraft(100)
    stages = [make() for make in fe.systems.FEATURES.values()]
    stages += [fe.ZernikeFeatures(order=n) for n in (3, 25, 60)]
    stages += [fe.PseudoZernikeFeatures(order=14), fe.PixelFeatures(size=100, normalize=False)]
    for stage, dtype in product(stages, ["?", "f8"]):
        stage.fit(shapes.astype(dtype), names).transform(shapes.astype(dtype))
    stages[0].transform(list(photographs()))


def use_classifiers(random):
    models = [make() for make in fe.systems.CLASSIFIERS.values()]
    models += [fe.KNearestNeighbors(k=40), fe.LVQ(rule="lvq1"), fe.MLP(loss="mse", epochs=2)]
    models += [fe.MLP(solver=solver, epochs=2) for solver in SOLVERS]
    for model, dtype, columns in product(models, TABLES, [2, 200]):
        X = random.integers(0, 3, (300, columns)).astype(dtype)
        model.fit(X, random.integers(0, 4, len(X)))
        for rows in (X, X[:1], X.astype(random.choice(TABLES))):
            model.predict(rows)
            model._rank(rows)


def use_moments(random):
    for dtype, size in product(PIXELS, [30, 1500]):
        images = (random.random((2, size, size)) < 0.5).astype(dtype)
        order = int(random.integers(30))
        for function in (fe.zernike_moments, fe.pseudo_zernike_moments):
            function(images, order)
            function(images[0].T, order, center=(9, 9), radius=8, normalize=False)
        fe.reconstruct(fe.zernike_moments(images[0], order), 20)
        fe.circular_grid(images, 3, 5, subdivisions=[1, 2, 3])
        fe.normalize(list(images), 20)
        fe.measure(images[0], images[0], order=order, convention="cellprofiler")
        fe.measure(images[0, :30])
    for dtype in ("f4", "f8"):
        fe.pseudo_zernike_radial(random.random((5, 5)).astype(dtype), 7)


def use_distances(random):
    for _ in range(400):
        n, m, columns = (int(most ** random.random()) for most in (3000, 3000, 1000))
        dtypes = random.choice(TABLES, 2) if random.random() < 0.3 else [random.choice(TABLES)] * 2
        X, Y = (
            random.integers(0, 9, (rows, columns)).astype(dtype)
            for rows, dtype in zip((n, m), dtypes, strict=True)
        )
        fe.pairwise_distances(X, Y)
        fe.in_spheres(X, Y, random.random(m))
        for k in (1, int(m ** random.random())):
            fe.nearest(X, Y, k=k)


USES = {name[4:]: use for name, use in list(globals().items()) if name.startswith("use_")}


def kernels_missed_by(part):
    fe.warmup(part)
    missed, load = [], jit._Cache.load_overload

    def recording(cache, signature, context):
        missed.append(f"{cache._function.__qualname__}{signature}")
        return load(cache, signature, context)

    jit._Cache.load_overload = recording
    USES[part](np.random.default_rng(0))
    return missed


@pytest.mark.parametrize("part", USES)
def test_nothing_is_left_to_compile(python, part):
    # A new process holds only the kernels that warmup asks for, though it finds most on disk.
    source = "import sys, test_warmup; print(test_warmup.kernels_missed_by(sys.argv[1]))"
    shutil.copy(__file__, python.folder)
    assert python(source, part) == "[]"


@pytest.mark.parametrize(
    ("parts", "metrics", "complaint"),
    [(["everything"], "euclidean", "recognizer, features"), (["moments"], ["l2"], "metric")],
)
def test_a_wrong_name_is_refused(parts, metrics, complaint):
    with pytest.raises(ValueError, match=complaint):
        fe.warmup(*parts, metrics=metrics)
