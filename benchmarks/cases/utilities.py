"""The public functions that have no peer and no target: timed so that a slowdown shows."""

from functools import partial

import numpy as np

import fastetalon as fe
from benchmarks.cases import Contest, sized
from benchmarks.cases.moments import blobs, contest
from benchmarks.inputs import shapes, taught, views


def _pseudo_radial(count):
    return contest("pseudo_zernike_radial", np.random.default_rng(0).random(count), 9)


def _reconstruct(side):
    return contest("reconstruct", fe.zernike_moments(blobs(1, 65, "grey")[0], 12), side)


def _choose_order(count):
    return Contest(partial(fe.choose_order, *views(5, count, 65), accuracy=0.95))


def _evaluate(count):
    return Contest(partial(fe.evaluation.evaluate, taught(5, 65), *views(5, count, 65)))


def _cross_validate(count):
    return Contest(partial(fe.evaluation.cross_validate, fe.Recognizer(), *views(5, count, 65)))


def _views(count):
    return Contest(partial(fe.datasets.views, shapes(5), range(5), count))


def _belt(width, height):
    return Contest(partial(fe.scenes.belt, *fe.scenes.parts(), size=(width, height)))


def _annotate(width, height):
    frame = _belt(width, height).ours().frame
    matches = fe.Recognizer().fit(*fe.scenes.parts()).find(frame)
    return Contest(partial(fe.drawing.annotate, frame, matches))


def _three(small, medium, large):
    return {"small": [(small,)], "medium": [(medium,)], "large": [(large,)]}


_FRAMES = {"small": [(320, 240)], "medium": [(960, 720)], "large": [(1920, 1080)]}

CASES = [
    *sized("pseudo_zernike_radial", "{} radii", _pseudo_radial, _three(1000, 30_000, 200_000)),
    *sized("reconstruct", "{0} x {0}, order 12", _reconstruct, _three(65, 256, 512)),
    *sized("choose_order", "{} examples", _choose_order, _three(5, 50, 200)),
    *sized("evaluation.evaluate", "{} of 65 x 65", _evaluate, _three(50, 200, 2000)),
    *sized("evaluation.cross_validate", "{} of 65 x 65", _cross_validate, _three(50, 200, 500)),
    *sized("datasets.views", "{} of 65 x 65", _views, _three(5, 100, 1000)),
    *sized("scenes.belt", "{} x {}", _belt, _FRAMES),
    *sized("drawing.annotate", "{} x {}, 12 parts", _annotate, _FRAMES),
]
for _name in ("zernike_indices", "pseudo_zernike_indices"):
    CASES += sized(_name, "order {}", partial(contest, _name), _three(4, 12, 60))
