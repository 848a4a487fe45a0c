"""The quantities in the analysis of LOC-ALGO. docs/theory.md has the definitions and proofs."""

from mapbench.theory.schedule import Parameters, RadiusLaw, iterations, log10_iteration_cost, parameters

__all__ = ["Parameters", "RadiusLaw", "iterations", "log10_iteration_cost", "parameters"]
