"""Radial polynomials, moments, `measure`, the circular grid and `normalize`."""

from functools import partial
from itertools import product

import numpy as np

import fastetalon as fe
from benchmarks.cases import Case, Contest, Rival, close


def blobs(count, side, levels):
    """Return lobed shapes that cover about a quarter of each image, in one level or in many."""
    rng = np.random.default_rng(0)
    y, x = np.indices((side, side))
    images = np.empty((count, side, side), np.float32 if levels == "float32" else np.uint8)
    for image in images:
        z = (x + 1j * y) / side - complex(*rng.uniform(0.46, 0.54, 2))
        phases = rng.uniform(0, 2 * np.pi, 3)
        lobes = sum(np.cos(k * np.angle(z) + phase) for k, phase in enumerate(phases, 2))
        weights = 1 if levels == "two-level" else rng.integers(1, 256, z.shape)
        image[:] = (np.abs(z) < 0.28 + 0.05 * lobes) * weights
    return images


def cells(side, count):
    """Return a label image of about `count` ellipses that cover a third of it."""
    rng, across = np.random.default_rng(0), round(count**0.5)
    (row, column), (y, x) = np.divmod(np.indices((side, side)) * across / side, 1)
    ids = (row * across + column).astype(np.int32)
    turn = np.exp(1j * rng.uniform(0, np.pi, across**2))
    long, short = rng.uniform([0.33, 0.22], [0.47, 0.33], (across**2, 2)).T
    z = (x - 0.5 + 1j * (y - 0.5)) * turn[ids]
    return np.where(np.hypot(z.real / long[ids], z.imag / short[ids]) < 1, ids + 1, 0)


def contest(name, *arguments, peers=None, agrees=close, **options):
    """Set a public function against its twin and the given peers."""
    ours = partial(getattr(fe, name), *arguments, **options)
    twin = Rival(lambda: partial(getattr(fe.reference, name), *arguments, **options), agrees)
    return Contest(ours, twin, peers or {}, flops=0)


def own_disc(image):
    """Return the default centre and radius."""
    y, x = np.nonzero(image)
    xc, yc = np.average(x, weights=image[y, x]), np.average(y, weights=image[y, x])
    return xc, yc, np.hypot(np.abs(x - xc) + 0.5, np.abs(y - yc) + 0.5).max()


def radial(count):
    """Race prysm's Jacobi sequences, multiplied by the powers of rho."""
    rho = np.random.default_rng(0).random(count)

    def prysm():
        from prysm.polynomials import jacobi_sequence

        def call():
            x, power, found = 2 * rho * rho - 1, np.ones_like(rho), {}
            for m in range(13):
                for k, values in enumerate(jacobi_sequence(range((12 - m) // 2 + 1), 0, m, x)):
                    found[m + 2 * k, m] = power * values
                power = power * rho
            return [found[pair] for pair in sorted(found)]

        return call

    return contest("zernike_radial", rho, 12, peers={"prysm": Rival(prysm)})


def own_centre(count, side, levels, order):
    """Race mahotas, which is given each radius for nothing."""
    images = blobs(count, side, levels)

    def mahotas():
        from mahotas.features import zernike_moments

        radii = [own_disc(image)[2] for image in images]
        return lambda: [zernike_moments(*each, order) for each in zip(images, radii, strict=True)]

    peer = Rival(mahotas, lambda ours, theirs: close(np.abs(np.atleast_2d(ours)), theirs))
    given = images[0] if count == 1 else images
    return contest("zernike_moments", given, order, peers={"mahotas": peer})


def one_disc(count, levels):
    """Race a stored float32 basis times a stack that is float32 already."""
    images = blobs(count, 65, levels)
    if levels == "float32":
        images += 1  # no background to skip
    disc = {"center": (32, 32), "radius": 32.5, "normalize": False}

    def stored_basis():
        pixels = np.eye(65 * 65, dtype=np.float32).reshape(-1, 65, 65)
        basis = fe.zernike_moments(pixels, 12, **disc).view(np.float32)
        rows = images.reshape(count, -1).astype(np.float32)
        return lambda: (rows @ basis).view(np.complex64)

    peer = Rival(stored_basis, partial(np.testing.assert_allclose, atol=1e-3))
    return contest("zernike_moments", images, 12, peers={"BLAS": peer}, **disc)


def pseudo(count, side):
    """Race our own Zernike moments, with which only A_00 is shared."""
    images = blobs(count, side, "grey")
    given = images[0] if count == 1 else images
    peer = Rival(
        lambda: partial(fe.zernike_moments, given, 12),
        lambda ours, theirs: close(ours[..., 0], theirs[..., 0]),
    )
    return contest("pseudo_zernike_moments", given, 9, peers={"zernike_moments": peer})


def regions(side, count, convention="cellprofiler"):
    """Race cp_measure's Numba back end."""
    labels = cells(side, count)

    def cp_measure():
        from cp_measure.core.numba.measureobjectsizeshape import get_zernike

        get_zernike(labels)  # which compiles it
        return partial(get_zernike, labels)

    def same_columns(ours, theirs):
        for name, column in theirs.items():
            close(ours[name.lower()], column)

    def same_count(ours, theirs):
        assert len(ours["label"]) == len(theirs["Zernike_0_0"])

    peers = {
        "cp_measure": Rival(
            cp_measure, same_columns if convention == "cellprofiler" else same_count
        )
    }
    return contest("measure", labels, convention=convention, peers=peers, agrees=same_columns)


def grid(count, side, subdivisions=None):
    """Race numpy, which gives each pixel whole to one cell."""
    images = blobs(count, side, "grey")
    counts = 12 * np.array(subdivisions or [1] * 8)
    starts, (y, x) = counts.cumsum() - counts, np.indices((side, side), float)

    def binned(image):
        mass = image.sum()
        dx, dy = x - image.sum(axis=0) @ x[0] / mass, image.sum(axis=1) @ y[:, 0] / mass - y
        distance = np.hypot(dx, dy)
        ring = np.minimum(distance * (8 / (distance[image > 0].max() + 0.7)), 7).astype(int)
        turns = np.arctan2(-dy, -dx) * (0.5 / np.pi) + 0.5
        if subdivisions:
            cell = starts[ring] + (turns * counts[ring]).astype(int)
        else:
            cell = 12 * ring + (turns * 12).astype(int)
        return np.bincount(cell.ravel(), image.ravel(), counts.sum() + 1)[:-1]

    def roughly(ours, theirs):
        assert np.abs(ours - np.array(theirs)).sum() < 0.3 * ours.sum()

    peers = {"numpy": Rival(lambda: lambda: [binned(image) for image in images], roughly)}
    given = images[0] if count == 1 else images
    return contest("circular_grid", given, 8, 12, subdivisions=subdivisions, peers=peers)


def normalized(count, side):
    """Race the twin, which is two matrix products."""
    return contest("normalize", blobs(count, side, "grey"))


STACKS = {"small": (1, 65), "medium": (100, 65), "large": (1, 512)}
SIDES = [("small", 1, 65), ("medium", 50, 65), ("medium", 1, 256), ("large", 1, 1024)]
REFINED = list(range(1, 16, 2))

CASES = [
    Case("zernike_radial", f"{count} radii", size, partial(radial, count), 4, 8)
    for size, count in [("small", 1_000), ("medium", 100_000), ("large", 400_000)]
]
CASES += [
    Case(
        "zernike_moments",
        f"{count} x {side}, {levels}, order {order}",
        size,
        partial(own_centre, count, side, levels, order),
        200,
        1000,
    )
    for (size, count, side), (levels, order) in product(
        SIDES, [("two-level", 12), ("grey", 8), ("grey", 12), ("grey", 20)]
    )
]
CASES += [
    Case("zernike_moments", f"one disc, {count} x 65, {levels}", size, build, 2, 4)
    for size, count, levels in [
        ("small", 20, "grey"),
        ("medium", 1000, "grey"),
        ("medium", 1000, "float32"),
    ]
    for build in [partial(one_disc, count, levels)]
]
CASES += [
    Case(
        "pseudo_zernike_moments", f"{count} x {side}", size, partial(pseudo, count, side), 0.3, 0.5
    )
    for size, count, side in SIDES
]
CASES += [
    Case(
        "measure", f"{count} in {side}, {style}", size, partial(regions, side, count, style), 4, 10
    )
    for size, side, count, style in [
        ("small", 128, 16, "cellprofiler"),
        ("medium", 1024, 100, "cellprofiler"),
        ("medium", 1024, 1024, "cellprofiler"),
        ("medium", 1024, 1024, "fastetalon"),
        ("medium", 1024, 2025, "cellprofiler"),
        ("large", 3072, 9216, "cellprofiler"),
    ]
]
CASES += [
    Case(
        "circular_grid",
        f"{count} x {side}, {kind}",
        size,
        partial(grid, count, side, parts),
        10,
        30,
    )
    for size, (count, side) in STACKS.items()
    for kind, parts in [("plain", None), ("refined", REFINED)]
]
CASES += [
    Case("normalize", f"{count} x {side}", size, partial(normalized, count, side))
    for size, (count, side) in STACKS.items()
]
