"""Cases and edits the slow way: as new models, from lists of factors."""

import math
from types import SimpleNamespace

import numpy as np

import mapbench as mb
from tests import oracle

POTTS = 1 - np.eye(2)
KINDS = ["whole", "real", "real", "huge", "tiny", "forbidding"]


def costs(rng, kind, shape):
    values = rng.integers(-3, 4, shape).astype(float) if kind == "whole" else rng.normal(size=shape)
    rare = {"huge": 1e13 * values, "forbidding": np.inf}.get(kind, values)
    return np.where(rng.random(shape) < 0.2, rare, values) * (1e-11 if kind == "tiny" else 1)


def rebuilt(model, unary=None, tables=None, observed=None):
    """With {variable: its unary costs} and {factor: its weighted table} in place of the model's."""
    unary, tables = unary or {}, tables or {}
    factors = [(scope, tables.get(f, table)) for f, (scope, table) in enumerate(oracle.factors_of(model))]
    factors = [(scope, table) for scope, table in factors if len(scope) != 1 or scope[0] not in unary]
    factors += [((v,), row[: model.cardinalities[v]]) for v, row in unary.items()]
    fields = {"constant": model.constant, "cutoff": model.cutoff, "constraints": model.constraints}
    observed = model.observed if observed is None else observed
    return mb.Model.from_factors(model.cardinalities, factors, observed=observed, **fields)


def row_of(batch, case):
    energy = float(batch.energies[case])
    assert (batch.assignments[case] == -1).all() or energy < math.inf
    return SimpleNamespace(
        assignment=batch.assignments[case] if energy < math.inf else None,
        energy=energy,
        lower_bound=float(batch.lower_bounds[case]),
        tolerance=float(batch.tolerances[case]),
        status=batch.statuses[case],
    )


def assert_proved(model, answer):
    """Against enumeration, in exact arithmetic."""
    totals = oracle.exact_totals(model)
    oracle.assert_true_claims(model, totals, answer, answer.assignment)
    assert answer.status == oracle.proved_status(model)
    if answer.status == "optimal":
        total = totals[tuple(answer.assignment.tolist())]
        assert total - min(totals.values()) <= answer.tolerance <= oracle.allowed_gap(model, total)


def assert_as_fresh(model, answer, solver="auto"):
    """Against a plain solve, for models that are too large to enumerate."""
    fresh = mb.solve(model, solver)
    assert answer.status == fresh.status
    if fresh.assignment is not None:
        assert answer.energy == model.energy(answer.assignment)
        assert abs(answer.energy - fresh.energy) <= fresh.tolerance
        assert answer.lower_bound <= fresh.energy
        assert math.isclose(answer.tolerance, fresh.tolerance, rel_tol=1e-6)
