"""The solvers, the run that they report to, and their registry."""
