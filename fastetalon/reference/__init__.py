"""Plain numpy twins of the kernels, straight from the formulas: oracles and baselines."""

from fastetalon.reference.distances import in_spheres as in_spheres
from fastetalon.reference.distances import nearest as nearest
from fastetalon.reference.distances import pairwise_distances as pairwise_distances
from fastetalon.reference.features import pixel_features as pixel_features
from fastetalon.reference.features import plate_features as plate_features
from fastetalon.reference.features import pseudo_zernike_features as pseudo_zernike_features
from fastetalon.reference.features import zernike_features as zernike_features
from fastetalon.reference.lvq import LVQ as LVQ
from fastetalon.reference.mlp import mlp_descent as mlp_descent
from fastetalon.reference.mlp import mlp_gradient as mlp_gradient
from fastetalon.reference.mlp import mlp_outputs as mlp_outputs
from fastetalon.reference.moments import circular_grid as circular_grid
from fastetalon.reference.moments import measure as measure
from fastetalon.reference.moments import normalize as normalize
from fastetalon.reference.moments import pseudo_zernike_indices as pseudo_zernike_indices
from fastetalon.reference.moments import pseudo_zernike_moments as pseudo_zernike_moments
from fastetalon.reference.moments import pseudo_zernike_radial as pseudo_zernike_radial
from fastetalon.reference.moments import reconstruct as reconstruct
from fastetalon.reference.moments import zernike_indices as zernike_indices
from fastetalon.reference.moments import zernike_moments as zernike_moments
from fastetalon.reference.moments import zernike_radial as zernike_radial
from fastetalon.reference.shapes import aligned_distances as aligned_distances
from fastetalon.reference.shapes import edge_descriptor as edge_descriptor
from fastetalon.reference.shapes import silhouette as silhouette
