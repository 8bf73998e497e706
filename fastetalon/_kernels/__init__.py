"""Numba kernels: arrays in, `out` filled, no validation and no allocation."""
