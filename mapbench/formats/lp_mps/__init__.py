"""Integer programs for other solvers, which are written and never read."""
