"""What the recogniser says about one shape."""

from typing import Any, NamedTuple


class Match(NamedTuple):
    """One recognised shape. What the chosen classifier cannot know is None.

    Attributes
    ----------
    label : label or None
        The class, or None for a shape that was not taught.
    nearest : label
        The best class, regardless.
    distance : float or None
        To the matched example: 0 for the same picture, about 1 for an unrelated shape, and
        infinite if no example is within the `scale` limits.
    runner_up : label or None
        The best other class, if there is one.
    x, y : float
        The centroid's column and row, with whole numbers at pixel centres.
    angle : float or None
        Degrees anticlockwise from the matched example, in (-180, 180].
    scale : float or None
        The size relative to the matched example.
    mirrored : bool or None
        Whether the example was flipped left to right before it was turned.
    box : tuple of int
        Left, top, right and bottom, the last two exclusive, as ``PIL.Image.crop`` takes them.
    touches_border : bool
        Whether the shape meets the edge of the image, and so may be cut off.
    """

    label: Any
    nearest: Any
    distance: float | None
    runner_up: Any
    x: float
    y: float
    angle: float | None
    scale: float | None
    mirrored: bool | None
    box: tuple[int, int, int, int]
    touches_border: bool
