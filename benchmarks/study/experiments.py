"""The experiments. Each yields (series, setting, figures) for one seed's data."""

import fastetalon as fe
from benchmarks.study import trials
from benchmarks.study.data import SETS
from benchmarks.study.trials import (
    ALL,
    ENOUGH,
    FIVE,
    MOMENTS,
    PLATES,
    accuracies,
    costs,
    seconds,
    system,
)
from fastetalon.features.orders import reconstruction_error

SOLVERS = ("backprop", "momentum", "adaptive", "fletcher-reeves", "polak-ribiere", "adam")


def systems(data):
    """Measure each system on the training set that the thesis calls enough."""
    for name in ALL:
        model, training = system(name, data.seed), data.training(ENOUGH[name])
        figures = accuracies(model, training, data, raw=True) | costs(model, training, data)
        stage = fe.EdgeFeatures() if name == "default" else trials.features(name, data.seed)
        vectors, images = stage.fit_transform(training.images), data.clean.images
        figures["features"] = 1e6 * seconds(stage.transform, images, repeats=5) / len(images)
        if name != "default":
            network = trials.network(name, data.seed).fit(vectors, training.labels)
            layers = [
                *network.coefs_,
                *network.intercepts_,
                getattr(stage, "weights_", vectors[:0]),
            ]
            figures["weights"] = sum(layer.size for layer in layers)
        yield name, "enough", figures


def ready(data):
    """Measure `fastetalon.systems` as they come: on those sets, and on one example a class."""
    for name in ALL:
        for setting, views, options in (
            ("enough", ENOUGH[name], {"turn_step": None}),
            ("one", 1, {}),
        ):
            model, training = fe.systems.SYSTEMS[name](**options), data.training(views)
            figures = accuracies(model, training, data) | costs(model, training, data)
            yield name, setting, figures | {"file": trials.file_size(model)}


def examples(data):
    """Vary the views a class; B0 to B5 are among them."""
    for name in ALL:
        for views in sorted({*SETS.values(), 2, 3, 4, 8, 18}):
            yield name, views, accuracies(system(name, data.seed), data.training(views), data)


def steps(data):
    """Vary the angle between the training views, which span 0 to 180 degrees."""
    for name in ALL:
        for step in (5, 10, 15, 20, 30, 45, 60, 90):
            yield name, step, accuracies(system(name, data.seed), data.training(step=step), data)


def hidden(data):
    """Vary the hidden neurons."""
    for name in FIVE:
        for neurons in (2, 3, 5, 10, 20, 50):
            model = system(name, data.seed, trials.network(name, data.seed, hidden=neurons))
            yield name, neurons, accuracies(model, data.training(ENOUGH[name]), data)


def orders(data):
    """Vary the moments' order."""
    shapes = fe.ZernikeFeatures()._examples(data.training(1).images)
    for name in MOMENTS:
        for order in (2, 4, 6, 8, 12, 16, 20):
            model, training = system(name, data.seed, order=order), data.training(ENOUGH[name])
            error = 100 * reconstruction_error(shapes, order, name == "pseudo-zernike")
            yield name, order, accuracies(model, training, data, raw=True) | {"error": error}


def sectors(data):
    """Vary the sectors, with five views a class."""
    for name in PLATES:
        for count in (6, 12, 18, 36, 72):
            model = system(name, data.seed, sectors=count)
            yield name, count, accuracies(model, data.training(5), data)


def plates(data):
    """Vary the plates, with 12 sectors and eight views a class."""
    for name in PLATES:
        for count in (2, 4, 8, 16, 20, 24, 32, 64):
            model = system(name, data.seed, plates=count)
            yield name, count, accuracies(model, data.training(ENOUGH[name]), data)


def trainers(data):
    """Time each trainer to the same error, on ready features."""
    for name in ("pixels", "zernike", "refined-plates"):
        images, labels = data.training(ENOUGH[name])
        vectors = trials.features(name, data.seed).fit_transform(images)
        for solver in SOLVERS:
            network = trials.network(name, data.seed, solver=solver)
            time = 1e3 * seconds(network.fit, vectors, labels, repeats=2)
            reached = int(network.loss_curve_[-1] <= trials.GOAL)
            yield name, solver, {"fit": time, "epochs": network.n_iter_, "reached": reached}


def classifiers(data):
    """Put LVQ and both baselines in the perceptron's place."""
    rivals = {
        "MLP": None,
        "LVQ": fe.LVQ(random_state=data.seed),
        "nearest neighbour": fe.KNearestNeighbors(),
        "minimum mean distance": fe.NearestEtalon(weighted=True),
    }
    for name in FIVE:
        for title, classifier in rivals.items():
            model, training = system(name, data.seed, classifier), data.training(ENOUGH[name])
            yield name, title, accuracies(model, training, data) | costs(model, training, data)


EXPERIMENTS = (
    systems,
    ready,
    examples,
    steps,
    hidden,
    orders,
    sectors,
    plates,
    trainers,
    classifiers,
)
