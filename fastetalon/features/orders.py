"""Choose the order of the moments, by accuracy under noise or by reconstruction."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastetalon._estimator import clone
from fastetalon._foreground import all_silhouettes, check_polarity, silhouette
from fastetalon._kernels.zernike import MAX_ORDER
from fastetalon._labels import encode_labels
from fastetalon._options import flag, real, whole_number
from fastetalon._silhouettes import Silhouettes
from fastetalon.classifiers._base import Codes
from fastetalon.classifiers.neighbors import KNearestNeighbors
from fastetalon.datasets import views
from fastetalon.features._base import REACH, in_chunks, stacked
from fastetalon.features.moments import LEAST_ORDER, PseudoZernikeFeatures, ZernikeFeatures
from fastetalon.images import ImageBatch, Images
from fastetalon.moments import pseudo_zernike_moments, reconstruct, zernike_moments
from fastetalon.normalization import normalize
from fastetalon.polynomials import count_pairs

_SIZE = 65  # of the test views and of the reconstructions
_VIEWS = 500
_RECONSTRUCTION_NS = 1e6


def choose_order(
    images: Images,
    labels: object = None,
    *,
    accuracy: float | None = None,
    noise: float = 0.0,
    error: float | None = None,
    pseudo: bool = False,
    max_order: int = 20,
    classifier: Any = None,
    foreground: str = "auto",
    random_state: int | np.random.Generator | None = 0,
) -> int:
    """Return the lowest order of moments that reaches an `accuracy`, or else an `error`.

    Parameters
    ----------
    images : images
        Examples, one shape each.
    labels : sequence, optional
        Their classes; needed for `accuracy`.
    accuracy : float, optional
        The share of test views to get right, up to 1. The views are 65 x 65 pixels at random
        poses. They show every second example of a class, which is not taught, or its only one.
    noise : float
        The share of each test view's pixels that are inverted, below 0.5.
    error : float, optional
        The mean share of a shape's area that its reconstruction may get wrong.
    pseudo : bool
        Whether to choose for `PseudoZernikeFeatures` instead of `ZernikeFeatures`.
    max_order : int
        The highest order to try, up to 100.
    classifier : classifier, optional
        Judges the views; `KNearestNeighbors` by default.
    foreground : {"auto", "bright", "dark"}
    random_state : int, Generator or None
        Draws the views.

    Raises
    ------
    ValueError
        If no order up to `max_order` is good enough.
    """
    if (accuracy is None) == (error is None):
        raise TypeError("give choose_order either accuracy, with labels, or error")
    if accuracy is None and (noise or classifier is not None):
        raise TypeError("noise and classifier apply only to accuracy; leave them out with error")
    if accuracy is not None and real(accuracy, "accuracy", positive=True) > 1:
        raise ValueError(f"accuracy is a share, at most 1, not {accuracy!r}")
    limit = real(error, "error") if accuracy is None else 1 - accuracy
    noise, pseudo = real(noise, "noise", below=0.5), flag(pseudo, "pseudo")
    orders = range(LEAST_ORDER, whole_number(max_order, "max_order", LEAST_ORDER, MAX_ORDER) + 1)
    examples = all_silhouettes(ImageBatch(images), check_polarity(foreground))

    errors: Iterator[float]
    if accuracy is None:
        errors = (reconstruction_error(examples, order, pseudo) for order in orders)
    else:
        _, codes = encode_labels(labels, len(examples.shapes))
        judge = KNearestNeighbors() if classifier is None else clone(classifier)
        errors = _error_rates(examples, codes, orders, pseudo, judge, noise, random_state)
    missed = {}
    for order, found in zip(orders, errors, strict=True):
        if found <= limit + 1e-12:
            return order
        missed[order] = found
    best = min(missed, key=missed.__getitem__)
    name, score = ("error", missed[best]) if accuracy is None else ("accuracy", 1 - missed[best])
    raise ValueError(
        f"no order up to {orders[-1]} reaches the {name}: the best is {score:.3f}, at order "
        f"{best}; ask for less, or raise max_order"
    )


def reconstruction_error(shapes: Silhouettes, order: int, pseudo: bool) -> float:
    """Return the mean share of a shape's area where it and its reconstruction differ."""
    of_family = pseudo_zernike_moments if pseudo else zernike_moments

    def errors(chunk: Silhouettes) -> NDArray[np.float64]:
        images, centers, gyration = stacked(chunk)
        squares = normalize(images, _SIZE, center=centers, radius=REACH * gyration)
        squares /= squares.max(axis=(1, 2), keepdims=True)
        middle = (_SIZE // 2, _SIZE // 2)
        moments = of_family(squares, order, center=middle, radius=_SIZE / 2, normalize=False)
        shape, rebuilt = squares > 0.5, reconstruct(moments, _SIZE, pseudo=pseudo) > 0.5
        return np.asarray((shape != rebuilt).sum(axis=(1, 2)) / shape.sum(axis=(1, 2)))

    return float(in_chunks(errors, shapes, _RECONSTRUCTION_NS).mean())


def show_a_shape(images: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Tell which noisy views still have a bright shape once the noise is removed."""
    with suppress(ValueError):  # most often all do, which one batch tells far sooner
        all_silhouettes(ImageBatch(images), "bright")
        return np.ones(len(images), bool)
    seen = np.zeros(len(images), bool)
    for index, image in enumerate(images):
        with suppress(ValueError):
            silhouette(image, "bright")
            seen[index] = True
    return seen


def _error_rates(
    examples: Silhouettes,
    codes: Codes,
    orders: range,
    pseudo: bool,
    classifier: Any,
    noise: float,
    random_state: Any,
) -> Iterator[float]:
    """Yield the share of test views that the classifier gets wrong, for each order."""
    members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    taught = np.concatenate([indices[::2] for indices in members])
    tested = np.concatenate([indices[len(indices) > 1 :: 2] for indices in members])
    # The margin tells `views` which level is the background.
    shapes = [np.pad(examples.crop(index), 1) for index in tested]
    count = max(_VIEWS, len(tested))
    test = views(shapes, codes[tested], count, noise=noise, size=_SIZE, random_state=random_state)

    family = PseudoZernikeFeatures if pseudo else ZernikeFeatures
    features, seen = family(order=orders[-1], foreground="bright"), show_a_shape(test.images)
    if not seen.any():
        raise ValueError(f"a noise of {noise} leaves nothing of these shapes; lower it")
    queries = features.fit_transform(test.images[seen])
    lessons = in_chunks(features._vectors, examples.take(taught), features._item_ns)
    for order in orders:
        width = count_pairs(order, pseudo=pseudo) - 2  # a lower order's features come first
        classifier.fit(lessons[:, :width], codes[taught])
        yield 1 - np.sum(classifier.predict(queries[:, :width]) == test.labels[seen]) / count
