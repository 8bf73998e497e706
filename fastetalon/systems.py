"""The stages and the ready systems by name, as the command line and the study choose them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastetalon.classifiers._base import Classifier
from fastetalon.classifiers.etalon import NearestEtalon
from fastetalon.classifiers.lvq import LVQ
from fastetalon.classifiers.mlp import MLP
from fastetalon.classifiers.neighbors import KNearestNeighbors
from fastetalon.classifiers.splitting import SplittingEtalons
from fastetalon.features._base import Features
from fastetalon.features.edges import EdgeFeatures
from fastetalon.features.moments import PseudoZernikeFeatures, ZernikeFeatures
from fastetalon.features.pixels import PixelFeatures
from fastetalon.features.plates import PlateFeatures
from fastetalon.recognizer import Recognizer

__all__ = ["CLASSIFIERS", "FEATURES", "SYSTEMS", "TURN_STEPS"]

FEATURES: dict[str, Callable[..., Features]] = {
    "edges": EdgeFeatures,
    "pixels": PixelFeatures,
    "zernike": ZernikeFeatures,
    "pseudo-zernike": PseudoZernikeFeatures,
    "plates": partial(PlateFeatures, refined=False),
    "refined-plates": PlateFeatures,
}

CLASSIFIERS: dict[str, Callable[..., Classifier]] = {
    "knn": KNearestNeighbors,
    "etalon": NearestEtalon,
    "weighted-etalon": partial(NearestEtalon, weighted=True),
    "splitting": SplittingEtalons,
    "lvq": LVQ,
    "mlp": MLP,
}

# The `turn_step` with which the features that a turn changes learn a class from one example.
TURN_STEPS: dict[str, float] = {"pixels": 5, "plates": 5, "refined-plates": 2.5}


def _with_mlp(features: str, **options: Any) -> Recognizer:
    stages = {"features": FEATURES[features](), "classifier": MLP()}
    return Recognizer(**{**stages, "turn_step": TURN_STEPS.get(features), **options})


# Each factory takes the options of `Recognizer`.
SYSTEMS: dict[str, Callable[..., Recognizer]] = {
    "default": Recognizer,
    **{name: partial(_with_mlp, name) for name in FEATURES if name != "edges"},
}
