"""The constraints of dimod's constrained quadratic models, as rows."""

import itertools
import math
from collections.abc import Hashable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.factors import Constraints, Floats

MAX_SOFT_TERMS = 1_000_000
"""Of the rows that stand for one soft constraint."""


def constraints_of(cqm: Any, values: Floats) -> Constraints | None:
    """`values` is (n, 2): what each variable's labels stand for."""
    parts = [_rows(cqm, name, values) for name in cqm.constraints]
    return Constraints.joined(parts) if parts else None


def _rows(cqm: Any, name: Hashable, values: Floats) -> Constraints:
    comparison = cqm.constraints[name]
    left, sense = comparison.lhs, comparison.sense.value
    if any(left.quadratic.values()):
        raise UnsupportedModelError(
            f"the constraint {name!r} is quadratic, but only linear ones are taken; "
            "give each product a variable of its own"
        )
    variables = np.array([cqm.variables.index(v) for v in left.linear], np.int64)
    terms = np.array(list(left.linear.values()), np.float64)[:, None] * values[variables]
    if not np.isfinite([*terms.ravel(), comparison.rhs, left.offset]).all():
        raise UnsupportedModelError(f"the constraint {name!r} holds a number that is not finite")
    level = _as_typed(comparison.rhs) - _as_typed(left.offset)
    signs = {"<=": (1,), ">=": (-1,), "==": (1, -1)}[sense]
    if left.is_soft():
        power = 2 if left.penalty() == "quadratic" else 1
        sides = [
            (-math.inf, bound, left.weight() * rise) if sign > 0 else (-bound, math.inf, left.weight() * rise)
            for sign in signs
            for bound, rise in _ladder(sign * terms, sign * level, power, name)
        ]
    else:
        sides = [
            (float(level) if -1 in signs else -math.inf, float(level) if 1 in signs else math.inf, math.inf)
        ]
    slots, labels = np.nonzero(terms)
    repeated: list[Any] = [np.tile(x, len(sides)) for x in (variables[slots], labels, terms[slots, labels])]
    return Constraints(np.arange(len(sides) + 1) * len(slots), *repeated, *np.reshape(sides, (-1, 3)).T)


def _ladder(terms: Floats, upper: Fraction, power: int, name: Hashable) -> Iterator[tuple[float, float]]:
    """dimod charges a power of the excess, and a row one penalty. So each possible excess gets a row.

    Its bound is the excess below, and it pays what the charge rises by from there.
    """
    ends = [(_as_typed(low), _as_typed(high)) for low, high in np.sort(terms).tolist()]
    largest = sum((high for _, high in ends), -upper)
    excesses = {largest} if largest > 0 else set()
    for low, high in ends:
        excesses |= {smaller for excess in excesses if (smaller := excess - high + low) > 0}
        if len(excesses) * len(ends) > MAX_SOFT_TERMS:
            raise UnsupportedModelError(
                f"the soft constraint {name!r} can be missed by too many different amounts, each with a "
                "penalty of its own; make it hard, or round its coefficients"
            )
    for below, excess in itertools.pairwise([Fraction(), *sorted(excesses)]):
        yield float(upper + below), float(excess**power - below**power)


def _as_typed(number: float) -> Fraction:
    """To 15 digits, so that 3 · 0.1 is 0.3."""
    return Fraction(int(number)) if number % 1 == 0 else Fraction(f"{number:.15g}")
