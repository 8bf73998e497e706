"""The whole of `Recognizer.find` against OpenCV's segmentation alone."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastetalon as fe
from benchmarks.cases import Call, Case, Contest, Rival, Size

_SPECK = 12  # pixels


def _opencv(frame: NDArray[np.uint8], part_size: int) -> Call:
    """Blur, take a closing as the background, divide by it, threshold by Otsu, and label."""
    import cv2

    # A closing must span a part's thickest limb; a square is OpenCV's fastest element.
    element = np.ones((max(part_size // 2, 9) | 1,) * 2, np.uint8)

    def segment() -> Any:
        blurred = cv2.GaussianBlur(frame, (3, 3), 0)
        background = cv2.morphologyEx(blurred, cv2.MORPH_CLOSE, element)
        even = cv2.divide(blurred, background, scale=255)
        _, mask = cv2.threshold(even, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
        _, _, stats, centroids = cv2.connectedComponentsWithStats(mask)
        return centroids[1:][stats[1:, cv2.CC_STAT_AREA] >= _SPECK]

    return segment


def _same_places(matches: Any, centroids: Any) -> None:
    assert abs(len(matches) - len(centroids)) <= len(matches) // 100
    for match in matches[:: 1 + len(matches) // 50]:
        assert np.hypot(*(centroids - (match.x, match.y)).T).min() < 2


def _contest(width: int, height: int, count: int) -> Contest:
    shapes, labels = fe.scenes.parts()
    model = fe.Recognizer().fit(shapes, labels)
    frame = fe.scenes.belt(shapes, labels, count, size=(width, height), noise=6).frame
    part_size = int(0.8 * (width * height / count) ** 0.5)
    peer = Rival(partial(_opencv, frame, part_size), _same_places)
    return Contest(partial(model.find, frame), peers={"OpenCV": peer})


def _case(size: Size, width: int, height: int, count: int) -> Case:
    # Among thousands of parts the time is recognition's, which the peer does not attempt.
    targets = (2, 4) if count == 12 else (None, None)
    variant = f"{width} x {height}, {count} parts"
    return Case("Recognizer.find", variant, size, partial(_contest, width, height, count), *targets)


CASES = [
    _case("small", 640, 480, 12),
    _case("medium", 960, 720, 12),
    _case("medium", 1920, 1080, 12),
    _case("large", 4000, 3000, 12),
    _case("large", 1920, 1080, 5000),
]
