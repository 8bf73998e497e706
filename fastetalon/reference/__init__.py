"""Plain numpy twins of the kernels, straight from the formulas: oracles and baselines."""
