"""Kernels that tell the objects of a frame from its background."""
