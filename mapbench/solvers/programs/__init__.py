"""The local polytope, handed to outside solvers."""
