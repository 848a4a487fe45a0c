"""The one rule for a status, which `solve`, `marginal_map` and `verify` share. It works on exact numbers."""

import math
from enum import StrEnum
from fractions import Fraction

Exact = Fraction | float
"""A float stands for itself. Only an infinite one may take part in arithmetic."""

RELATIVE_GAP, ABSOLUTE_GAP = 1e-9, 1e-4


class Status(StrEnum):
    """What is known about a model, whatever ended the run."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"


def tolerance(excess: Exact, whole_costs: bool = False) -> float:
    """How far above the optimum an energy may be, given its excess over the sum of the tables' minima.

    The cap is there because the excess can consist of penalties that cancel one another.
    """
    return 0.0 if whole_costs or excess == math.inf else min(RELATIVE_GAP * float(excess), ABSOLUTE_GAP)


def status_of(energy: Exact, bound: Exact, allowed_gap: float, cutoff: float) -> Status:
    """From the energy of an assignment, or +inf without one, and a rigorous bound on every energy."""
    if float(energy) < cutoff:
        return Status.OPTIMAL if energy - bound <= allowed_gap else Status.FEASIBLE
    return Status.INFEASIBLE if bound >= cutoff else Status.UNKNOWN


def rounded_down(value: Exact) -> float:
    if isinstance(value, float):
        return float(value)
    # In whole numbers, as comparing a fraction with a float is slow.
    top, bottom = value.as_integer_ratio()
    above, below = (nearest := top / bottom).as_integer_ratio()
    return nearest if above * bottom <= top * below else math.nextafter(nearest, -math.inf)
