"""The thesis's experiments, run again: ``python -m benchmarks.study``."""
