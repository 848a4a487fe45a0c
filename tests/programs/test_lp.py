import dataclasses
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from scipy.optimize import linprog

import mapbench as mb
from tests import oracle
from tests.programs.chains import COSTS, chain, exact_optimum
from tests.strategies import models


def relaxation_value(model):
    """The local-polytope LP, written out densely from its definition."""
    factors = oracle.factors_of(model)
    columns = [("label", v, a) for v, size in enumerate(model.cardinalities) for a in range(size)]
    costs = [0.0] * len(columns)
    for f, (_, table) in enumerate(factors):
        columns += [("entry", f, x) for x in np.ndindex(table.shape) if table[x] < np.inf]
        costs += table[table < np.inf].tolist()
    rows = [[column[:2] == ("label", v) for column in columns] for v in range(model.num_variables)]
    for f, (scope, table) in enumerate(factors):
        for axis, v in enumerate(scope):
            rows += [
                [(c[:2] == ("entry", f) and c[2][axis] == a) - (c == ("label", v, a)) for c in columns]
                for a in range(table.shape[axis])
            ]
    answer = linprog(costs, A_eq=np.array(rows, float), b_eq=np.arange(len(rows)) < model.num_variables)
    return answer.fun if answer.success else math.inf


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e11])
def test_bound_is_the_value_of_the_relaxation(seed, scale):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 4, 6)
    scopes = [rng.permutation(6)[: rng.integers(1, 4)] for _ in range(16)]
    tables = [np.where(rng.random(sizes[s]) < 0.1, np.inf, rng.normal(size=sizes[s])) for s in scopes]
    model = mb.Model.from_factors(sizes, zip(scopes, tables, strict=True))
    result = mb.solve(dataclasses.replace(model, table_entries=scale * model.table_entries), "lp")
    assert result.lower_bound / scale == pytest.approx(relaxation_value(model), abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_a_big_m_gives_the_bound_of_a_forbidden_entry(seed):
    model = chain("big-M beside tiny", seed, 8, 3)
    entries = np.where(model.table_entries > 1, np.inf, 1e9 * model.table_entries)
    expected = relaxation_value(dataclasses.replace(model, table_entries=entries))
    bound = mb.solve(model, "lp").lower_bound
    assert bound > 1e11 if expected == math.inf else 1e9 * bound == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("kind", COSTS)
def test_bound_is_valid_at_any_scale(kind):
    model = chain(kind, 2)
    result = mb.solve(model, "lp")
    assert "rejected_bound" not in result.details
    assert result.lower_bound <= exact_optimum(model) <= result.energy


def test_a_frustrated_triangle_is_all_fractional():
    model = mb.Model.from_costs(np.zeros((3, 2)), list(itertools.combinations(range(3), 2)), np.eye(2))
    result = mb.solve(model, "lp")
    assert (result.lower_bound, result.energy, result.status) == (0, 1, "feasible")
    assert result.details["fractional_variables"] == 3


def test_an_empty_polytope_is_proved_by_its_ray():
    # Each table alone can be met, but each demands that a different label be on exactly one end.
    tables = [np.not_equal.outer(np.arange(3) == a, np.arange(3) == a) for a in range(3)]
    result = mb.solve(mb.Model.from_potentials(np.ones((2, 3)), [(0, 1)] * 3, tables), "lp")
    assert (result.status, result.bound_source) == ("infeasible", "dual solution")


@given(model=models(extras=False))
def test_rounding_finds_feasible_labels_on_small_models(model):
    result = mb.solve(model, "lp")
    assert (result.assignment is None) == (oracle.optimum(model) == math.inf)
    assert "back_end_failure" not in result.details


def test_unfinished_iterates_give_bounds():
    rows = []
    result = mb.solve(oracle.spin_glass(25, 25, field=1), "lp", progress=rows.append)
    assert len({row.lower_bound for row in rows}) > 2
    assert result.bound_source == "dual solution"
