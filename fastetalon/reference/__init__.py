"""Plain numpy twins of the kernels, straight from the formulas: oracles and baselines."""

from fastetalon.reference.distances import in_spheres as in_spheres
from fastetalon.reference.distances import nearest as nearest
from fastetalon.reference.distances import pairwise_distances as pairwise_distances
