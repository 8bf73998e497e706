"""Draw the pictures of docs/classifiers.md and docs/splitting-etalons.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import fastetalon as fe
from fastetalon.plot import plot_model

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def blobs() -> tuple[np.ndarray, np.ndarray]:
    """Return three classes whose spheres overlap a little."""
    rng = np.random.default_rng(14)
    codes = np.arange(90) % 3
    centers = np.array([(0, 0), (3.6, 0.4), (1.6, 3.3)])
    return centers[codes] + 0.8 * rng.normal(size=(90, 2)), np.array(list("ABC"))[codes]


def spirals() -> tuple[np.ndarray, np.ndarray]:
    """Return three classes that no single etalon can stand for."""
    rng = np.random.default_rng(0)
    codes, along = np.arange(300) % 3, rng.uniform(0.2, 1, 300)
    points = along * np.exp(1j * (4 * along + codes * 2 * np.pi / 3))
    X = np.column_stack([points.real, points.imag]) + 0.045 * rng.normal(size=(300, 2))
    return X, np.array(list("ABC"))[codes]


def draw(name: str, data: tuple[np.ndarray, np.ndarray], panels: list[tuple]) -> None:
    """Save the (title, model, options) panels, three to a row."""
    rows = len(panels) // 3
    figure = Figure((10, 3.5 * rows), layout="constrained")
    for ax, (title, model, options) in zip(figure.subplots(rows, 3).flat, panels, strict=True):
        plot_model(model.fit(*data), *data, ax=ax, **options)
        ax.set(xticks=[], yticks=[])
        ax.set_title(title or repr(model), fontsize=10)
        ax.get_legend().remove()
    path = IMAGES / f"{name}.png"
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def main() -> None:
    """Draw them all."""
    models = [
        fe.NearestEtalon(),
        fe.SplittingEtalons(),
        fe.KNearestNeighbors(),
        fe.LVQ(prototypes_per_class=3),
        fe.LVQ(),
        fe.MLP(),
    ]
    draw("classifiers", spirals(), [("", model, {"spheres": False}) for model in models])
    model = fe.SplittingEtalons()
    levels = [(f"Level {level + 1}", model, {"level": level}) for level in range(3)]
    draw("splitting-levels", blobs(), levels)
    fallbacks = [
        (f'fallback="{name}"', fe.SplittingEtalons(fallback=name), {})
        for name in ("nearest", "previous", "refuse")
    ]
    draw("splitting-fallbacks", blobs(), fallbacks)


if __name__ == "__main__":
    main()
