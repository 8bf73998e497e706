"""Recognise flat shapes at any position, size and angle, from one example, in microseconds."""

from importlib import import_module
from typing import TYPE_CHECKING

from fastetalon._runtime import forks as _forks  # noqa: F401 (it must precede any lazy import)

__version__ = "0.1.0"

# Each name is imported on first use, so a program pays only for the parts that it calls.
_MODULES = ("datasets", "drawing", "evaluation", "reference", "scenes", "systems")
_HOMES = {
    "NotFittedError": "_estimator",
    "set_threads": "_runtime.threads",
    "get_threads": "_runtime.threads",
    "NearestEtalon": "classifiers.etalon",
    "LVQ": "classifiers.lvq",
    "MLP": "classifiers.mlp",
    "KNearestNeighbors": "classifiers.neighbors",
    "SplittingEtalons": "classifiers.splitting",
    "in_spheres": "distances",
    "nearest": "distances",
    "pairwise_distances": "distances",
    "EdgeFeatures": "features.edges",
    "PseudoZernikeFeatures": "features.moments",
    "ZernikeFeatures": "features.moments",
    "choose_order": "features.orders",
    "PixelFeatures": "features.pixels",
    "PlateFeatures": "features.plates",
    "load_folder": "folders",
    "circular_grid": "grid",
    "read_image": "images",
    "Match": "match",
    "load": "modelfile",
    "pseudo_zernike_moments": "moments",
    "reconstruct": "moments",
    "zernike_moments": "moments",
    "normalize": "normalization",
    "pseudo_zernike_indices": "polynomials",
    "pseudo_zernike_radial": "polynomials",
    "zernike_indices": "polynomials",
    "zernike_radial": "polynomials",
    "Recognizer": "recognizer",
    "measure": "regions",
    "warmup": "startup",
}

if TYPE_CHECKING:
    from fastetalon import datasets as datasets
    from fastetalon import drawing as drawing
    from fastetalon import evaluation as evaluation
    from fastetalon import reference as reference
    from fastetalon import scenes as scenes
    from fastetalon import systems as systems
    from fastetalon._estimator import NotFittedError as NotFittedError
    from fastetalon._runtime.threads import get_threads as get_threads
    from fastetalon._runtime.threads import set_threads as set_threads
    from fastetalon.classifiers.etalon import NearestEtalon as NearestEtalon
    from fastetalon.classifiers.lvq import LVQ as LVQ
    from fastetalon.classifiers.mlp import MLP as MLP
    from fastetalon.classifiers.neighbors import KNearestNeighbors as KNearestNeighbors
    from fastetalon.classifiers.splitting import SplittingEtalons as SplittingEtalons
    from fastetalon.distances import in_spheres as in_spheres
    from fastetalon.distances import nearest as nearest
    from fastetalon.distances import pairwise_distances as pairwise_distances
    from fastetalon.features.edges import EdgeFeatures as EdgeFeatures
    from fastetalon.features.moments import PseudoZernikeFeatures as PseudoZernikeFeatures
    from fastetalon.features.moments import ZernikeFeatures as ZernikeFeatures
    from fastetalon.features.orders import choose_order as choose_order
    from fastetalon.features.pixels import PixelFeatures as PixelFeatures
    from fastetalon.features.plates import PlateFeatures as PlateFeatures
    from fastetalon.folders import load_folder as load_folder
    from fastetalon.grid import circular_grid as circular_grid
    from fastetalon.images import read_image as read_image
    from fastetalon.match import Match as Match
    from fastetalon.modelfile import load as load
    from fastetalon.moments import pseudo_zernike_moments as pseudo_zernike_moments
    from fastetalon.moments import reconstruct as reconstruct
    from fastetalon.moments import zernike_moments as zernike_moments
    from fastetalon.normalization import normalize as normalize
    from fastetalon.polynomials import pseudo_zernike_indices as pseudo_zernike_indices
    from fastetalon.polynomials import pseudo_zernike_radial as pseudo_zernike_radial
    from fastetalon.polynomials import zernike_indices as zernike_indices
    from fastetalon.polynomials import zernike_radial as zernike_radial
    from fastetalon.recognizer import Recognizer as Recognizer
    from fastetalon.regions import measure as measure
    from fastetalon.startup import warmup as warmup
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES, *_MODULES})
