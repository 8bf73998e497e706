"""Add to tests/models a file for each kind of model that has none in the current format.

Every later release must load these files and give their answers, so none is ever replaced. The
queries and their answers are in queries.npz: the labels and poses at which they were drawn.
"""

from pathlib import Path

import numpy as np

import fastetalon as fe
from fastetalon.modelfile import FORMAT

FOLDER = Path(__file__).parents[1] / "tests" / "models"
KNN = fe.KNearestNeighbors()
RECOGNIZERS = {
    "default": fe.Recognizer(),
    "limits": fe.Recognizer(angle=(-170, 170), scale=(0.5, 2), mirror=True, tolerance=1.5),
    "etalons": fe.Recognizer(etalons=1),
    "edges": fe.Recognizer(classifier=fe.NearestEtalon()),
    "zernike": fe.Recognizer(features=fe.ZernikeFeatures(), classifier=KNN),
    "pseudo-zernike": fe.Recognizer(features=fe.PseudoZernikeFeatures(), classifier=KNN),
    "pixels": fe.Recognizer(features=fe.PixelFeatures(size=13), classifier=KNN, turn_step=10),
    "plates": fe.Recognizer(features=fe.PlateFeatures(plates=16), classifier=KNN, turn_step=5),
}
CLASSIFIERS = {
    "knn": fe.KNearestNeighbors(k=3, metric="manhattan"),
    "etalon": fe.NearestEtalon(),
    "weighted-etalon": fe.NearestEtalon(weighted=True),
    "splitting": fe.SplittingEtalons(),
    "lvq": fe.LVQ(prototypes_per_class=2),
    "mlp": fe.MLP(hidden=5),
}


def blobs(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rows from three clouds that lie apart, and their labels."""
    codes = np.arange(count) % 3
    return np.random.default_rng(seed).normal(6 * np.eye(3, 4)[codes]), 10 * codes


def main() -> None:
    """Write the missing files."""
    shapes, names = (column[:3] for column in fe.datasets.aircraft())
    if not (FOLDER / "queries.npz").exists():
        views = fe.datasets.views(shapes, names, 9, angle=(-160, 160), scale=(0.9, 1.2), size=90)
        rows, row_labels = blobs(9, seed=1)
        np.savez_compressed(
            FOLDER / "queries.npz", **views._asdict(), rows=rows, row_labels=row_labels
        )
    for models, lessons in (RECOGNIZERS, (shapes, names)), (CLASSIFIERS, blobs(30, seed=0)):
        for name, model in models.items():
            if not (path := FOLDER / f"format-{FORMAT}-{name}.npz").exists():
                model.fit(*lessons).save(path)


if __name__ == "__main__":
    main()
