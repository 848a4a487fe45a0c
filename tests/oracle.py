"""Answers by plain enumeration that share no code with any solver."""

import itertools
import math
import sys

import numpy as np

import mapbench as mb


def factors_of(model):
    return [(tuple(model.scope(f).tolist()), model.table(f)) for f in range(model.num_factors)]


def energies(model):
    """{assignment: energy} over all that the evidence allows; +inf if forbidden or cut off."""
    factors = factors_of(model)
    choices = [
        range(size) if seen < 0 else [seen]
        for size, seen in zip(model.cardinalities.tolist(), model.observed.tolist(), strict=True)
    ]
    table = {}
    for labels in itertools.product(*choices):
        terms = [costs[tuple(labels[v] for v in scope)] for scope, costs in factors]
        total = math.fsum([model.constant, *terms])
        table[labels] = total if total < model.cutoff else math.inf
    return table


def optimum(model):
    return min(energies(model).values())


def optimality_tolerance(model, energy):
    """How far above the optimum an energy called optimal may be."""
    tables = [costs for _, costs in factors_of(model)]
    minima = [model.constant] + [costs.min() for costs in tables]
    excess = energy - math.fsum(minima)
    ulps = 8 * sys.float_info.epsilon * (excess + sum(map(abs, minima)))
    if all((costs == np.floor(costs)).all() for costs in tables) and excess < 2**53:
        return ulps
    return 1e-9 * excess + ulps


def assert_honest(model, result):
    """The contract of every solver: a valid assignment, its true energy, a valid bound, an honest status."""
    table = energies(model)
    best = min(table.values())
    assert "rejected_bound" not in result.details
    assert result.lower_bound <= best
    if result.assignment is None:
        assert result.energy == math.inf
        assert result.status in ("infeasible", "unknown")
    else:
        assert result.energy == table[tuple(result.assignment.tolist())] < math.inf
        assert result.status in ("optimal", "feasible")
    if result.status == "infeasible":
        assert best == math.inf
    if result.status == "optimal":
        assert result.energy - result.lower_bound <= optimality_tolerance(model, result.energy)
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
