"""Answers by plain enumeration that share no code with any solver."""

import decimal
import itertools
import math
import sys
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import numpy as np

import mapbench as mb


def factors_of(model):
    return [(tuple(model.scope(f).tolist()), model.table(f)) for f in range(model.num_factors)]


def rows_of(model):
    """(terms as (variable, label, coefficient), lower, upper, penalty) for each constraint."""
    if model.constraints is None:
        return []
    start, variables, labels, coefficients, *sides = (array.tolist() for array in model.constraints)
    terms = list(zip(variables, labels, map(int, coefficients), strict=True))
    return list(zip([terms[a:b] for a, b in itertools.pairwise(start)], *sides, strict=True))


def penalties_paid(rows, labels):
    return [
        penalty
        for terms, lower, upper, penalty in rows
        if not lower <= sum(coefficient for v, label, coefficient in terms if labels[v] == label) <= upper
    ]


def exact_totals(model):
    """{assignment: its total as a fraction} over all that the evidence allows; +inf if forbidden."""
    factors, rows = factors_of(model), rows_of(model)
    choices = [
        range(size) if seen < 0 else [seen]
        for size, seen in zip(model.cardinalities.tolist(), model.observed.tolist(), strict=True)
    ]
    # Whole numbers over one denominator add far faster than fractions.
    values = {model.constant, *(cost for _, costs in factors for cost in costs.ravel().tolist())}
    values = (values | {row[-1] for row in rows}) - {math.inf}
    denominator = max(Fraction(value).denominator for value in values)
    units = {value: int(Fraction(value) * denominator) for value in values}
    table = {}
    for labels in itertools.product(*choices):
        terms = [model.constant, *(costs[tuple(labels[v] for v in scope)] for scope, costs in factors)]
        terms += penalties_paid(rows, labels)
        table[labels] = math.inf if math.inf in terms else Fraction(sum(map(units.get, terms)), denominator)
    return table


def energies(model):
    """{assignment: energy} over all that the evidence allows; +inf if forbidden or cut off."""
    rounded = {labels: float(total) for labels, total in exact_totals(model).items()}
    return {labels: energy if energy < model.cutoff else math.inf for labels, energy in rounded.items()}


def optimum(model):
    return min(energies(model).values())


def summed_totals(model, query):
    """{labels of the query: -ln of the sum over all other variables}, to 40 digits after the point."""
    groups, table = defaultdict(list), {}
    for labels, total in exact_totals(model).items():
        groups[tuple(labels[v] for v in query)].append(total)
    with decimal.localcontext(prec=50):
        for key, totals in groups.items():
            table[key] = lowest = min(totals)
            rises = [lowest - total for total in totals if total < math.inf and total - lowest < 100]
            if len(rises) > 1:
                terms = ((Decimal(rise.numerator) / rise.denominator).exp() for rise in rises)
                table[key] -= Fraction(sum(terms).ln())
    return table


def allowed_gap(model, total):
    """The documented rule: how far above the optimum a total called optimal may be."""
    left = [slice(None) if seen < 0 else seen for seen in model.observed.tolist()]
    tables = [np.asarray(costs[tuple(left[v] for v in scope)]) for scope, costs in factors_of(model)]
    costs = [costs for _, costs in factors_of(model)] + [row[-1] for row in rows_of(model)]
    if all(np.all(cost == np.floor(cost)) for cost in costs):
        return 0
    excess = Fraction(total) - sum(Fraction(costs.min()) for costs in tables) - Fraction(model.constant)
    return min(1e-9 * float(excess) * (1 + 1e-12), 1e-4)


def optimality_tolerance(model, energy):
    """For comparing energies that were found in floating point."""
    minima = [model.constant] + [costs.min() for _, costs in factors_of(model)]
    excess = energy - math.fsum(minima)
    return max(0, allowed_gap(model, energy)) + 8 * sys.float_info.epsilon * (excess + sum(map(abs, minima)))


def assert_true_claims(model, totals, claims, assignment):
    """`claims` is a result or a verification. Every comparison is exact."""
    best = min(totals.values())
    if claims.status == "infeasible":
        assert best >= model.cutoff
    else:
        assert claims.lower_bound <= best
    if assignment is None:
        assert claims.energy == math.inf
        assert claims.status in ("infeasible", "unknown")
        return
    total = totals[tuple(assignment.tolist())]
    assert claims.energy == float(total) < model.cutoff
    assert claims.status in ("optimal", "feasible")
    if claims.status == "optimal":
        allowed = allowed_gap(model, total)
        assert total - best <= allowed
        assert claims.energy - claims.lower_bound <= allowed + 2 * math.ulp(claims.energy)


def proved_status(model):
    """What an exact solver must say. An optimum that reaches the cutoff only when rounded is neither."""
    best = min(exact_totals(model).values())
    return "optimal" if float(best) < model.cutoff else "infeasible" if best >= model.cutoff else "unknown"


def assert_honest(model, result):
    """The contract of every solver: a valid assignment, its true energy, a valid bound, an honest status."""
    totals = exact_totals(model)
    assert "rejected_bound" not in result.details
    assert_true_claims(model, totals, result, result.assignment)
    if result.status == "optimal":
        total = totals[tuple(result.assignment.tolist())]
        assert total - min(totals.values()) <= result.tolerance <= allowed_gap(model, total)
    seconds, traced, bounds = (list(column) for column in zip(*result.trace, strict=True))
    assert seconds == sorted(seconds)
    assert traced == sorted(traced, reverse=True)
    assert bounds == sorted(bounds)
    assert result.trace[-1] == (result.seconds, result.energy, result.lower_bound)


def spin_glass(rows, columns, seed=0, field=0.1):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=(rows - 1, columns)), rng.normal(size=(rows, columns - 1))]
    unary = field * rng.normal(size=(rows, columns, 1)) * [-1, 1]
    return mb.Model.from_grid(unary, [[1, -1], [-1, 1]], weights)
