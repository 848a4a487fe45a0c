"""The rule that trades a model's constraints for prices on its labels."""

from dataclasses import replace

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import Problem, allowed_by_evidence
from mapbench.certificates.units import Units, numbers
from mapbench.model import Model


def priced(model: Model, raw: Problem, step: Step, units: Units) -> Problem:
    """The tables plus multiplier · (sum - bound) for each row, which is at most 0 where the row holds.

    Where a soft row is broken, that may pass its penalty. The most by which it can is taken off.
    """
    problem, rows = raw.counted_in(units), model.free_constraints()
    given = numbers(step.get("multipliers", np.zeros(rows.num_rows)), rows.num_rows)
    given = np.where(np.isfinite(np.where(given > 0, rows.upper, rows.lower)), given, 0)
    sides = np.select([given > 0, given < 0], [rows.upper, rows.lower])
    multipliers, row = units.of(given), rows.row_of_terms()
    prices = units.within(multipliers[row] * units.within(rows.coefficients.astype(np.int64)))
    allowances = units.within(multipliers * units.within(np.array([int(side) for side in sides], object)))

    firsts = rows.first_terms()
    dearest = np.maximum.reduceat(prices, firsts)
    has_unpriced = np.diff(firsts, append=len(row)) < model.cardinalities[rows.variables[firsts]]
    dearest[has_unpriced] = np.maximum(dearest[has_unpriced], 0)
    is_soft = rows.penalty < np.inf
    excesses = units.added(-allowances, row[firsts], dearest)[is_soft] - units.of(rows.penalty[is_soft])
    constant = -units.total(allowances) - units.total(np.maximum(excesses, 0))
    unary = units.added(problem.unary, problem.start[rows.variables] + rows.labels, prices)
    return replace(problem, constant=constant, unary=unary).keeping(allowed_by_evidence(model))


def penalties_of(model: Model) -> np.ndarray:
    """Of the soft constraints."""
    return model.constraints.penalty[model.constraints.penalty < np.inf] if model.constraints else np.zeros(0)
