"""The quantities in the analysis of LOC-ALGO. docs/theory.md has the definitions and proofs.

Kernels load on first use, so importing this needs no numba.
"""

from mapbench.theory.guarantees import ExpectedGap, cheapest_parameters, expected_gap, log10_expected_work
from mapbench.theory.objective import constant_energy, random_energy, shift, shifted
from mapbench.theory.probability import boundary_probability, truncation_term
from mapbench.theory.runs import GapBounds, boundary, gap_bounds, last_steps
from mapbench.theory.schedule import Parameters, RadiusLaw, iterations, log10_iteration_cost, parameters

__all__ = [
    "ExpectedGap",
    "GapBounds",
    "Parameters",
    "RadiusLaw",
    "boundary",
    "boundary_probability",
    "cheapest_parameters",
    "constant_energy",
    "expected_gap",
    "gap_bounds",
    "iterations",
    "last_steps",
    "log10_expected_work",
    "log10_iteration_cost",
    "parameters",
    "random_energy",
    "shift",
    "shifted",
    "truncation_term",
]
