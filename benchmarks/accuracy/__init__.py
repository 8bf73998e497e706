"""The accuracy runs: the public API with its defaults, on public and on drawn data."""
