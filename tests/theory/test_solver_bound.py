"""The `lower_bound` of `loc` is Lemma 3's, and never passes the optimum."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from tests import oracle
from tests.strategies import models
from tests.theory import cases
from tests.theory.cases import FAMILIES, family_models, laws, seeds

INF = math.inf
runs = st.fixed_dictionaries(
    {
        "iterations": st.just("lemma") | st.integers(1, 20),
        "memory_mb": st.sampled_from([256, 1e-6, 1e-4, 3e-4, 1e-3]),
        "skip": st.booleans(),
        "record": st.booleans(),
    }
)
squares = st.fixed_dictionaries(
    {"square": st.integers(1, 3), "border": st.sampled_from(["clipped", "shifted", "wrapped", "inside"])}
)


def with_loose_minima(model):
    """Two tables that sum to a constant put the tables' minima far down, so that Lemma 3 gives the bound."""
    size = 100 * np.abs(model.table_entries[model.table_entries < INF]).max()
    first = np.arange(model.cardinalities[0]) == 0
    factors = [*oracle.factors_of(model), ((0,), size * first), ((0,), size * ~first)]
    return mb.Model.from_factors(model.cardinalities, factors, grid_shape=model.grid_shape)


def bounded_models(*families):
    return family_models(*families) | family_models(*families).map(with_loose_minima)


def assert_valid(model, best, seed, **options):
    result = mb.solve(model, "loc", seed=seed, start=cases.random_start(model, seed), **options)
    assert "rejected_bound" not in result.details
    assert result.lower_bound <= best
    if result.status == "optimal":
        assert result.energy - best <= oracle.optimality_tolerance(model, result.energy)
    return result


@given(bounded_models(), seeds, laws, runs)
def test_with_small_or_shrunk_balls_any_start_and_mixed_scales(model, seed, law, options):
    assert_valid(model, cases.optimum(model), seed, **law, **options)


@given(models(), seeds, laws, runs)
def test_with_evidence_cutoffs_and_any_arity(model, seed, law, options):
    oracle.assert_honest(model, assert_valid(model, oracle.optimum(model), seed, **law, **options))


@given(bounded_models(("path", "strip", "grid", "torus")), seeds, squares, runs)
def test_with_squares(model, seed, square, options):
    assert_valid(model, cases.optimum(model), seed, **square, **options)


@given(bounded_models(), seeds, laws)
def test_with_balls_solved_by_milp(model, seed, law):
    options = {"too_wide": "exact", "memory_mb": 2e-4, "iterations": 10, "threads": 1}
    assert_valid(model, cases.optimum(model), seed, **law, **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_covered_run_returns_the_sharpened_bound(family):
    model = with_loose_minima(cases.medium_model(family, "random"))
    best = mb.solve(model, "milp", threads=1).energy
    for options in ({}, {"memory_mb": 3e-4}):
        result = assert_valid(model, best, 0, phi=0.3, K=3, record=True, **options)
        gap = mb.theory.gap_bounds(model, result.details["record"]["last_step"]).sharpened
        assert result.details["covered"]
        assert (result.details["shrunk"] > 0) == bool(options)
        assert result.bound_source == "exact method"
        assert 0 < result.gap == pytest.approx(gap)


@pytest.mark.parametrize("scale", [1, 0.1, 1e-9, 1e12 / 7])
def test_where_lemma_3_is_tight_the_bound_is_the_optimum_and_no_more(scale):
    unary, table = scale * np.array([[[0, 1], [0, 2]], [[0, 1], [1, 0]]])
    model = with_loose_minima(mb.Model.from_costs(unary * [[1 - 1e-9], [1 + 1e-9]], [(0, 1)], table))
    search = cases.prepared(model, [1, 1], radius=1)
    cases.take(search, [0, 1], [1, 1])
    search.iterate(search.steps)
    best = cases.optimum(model)
    assert search.run.best_cost == pytest.approx(best + 2 * scale)
    assert best - 1e-8 * scale <= search.run.bound <= best


def test_an_uncovered_run_proves_nothing():
    model = cases.medium_model("path", alpha=0.01)
    result, record = cases.recorded(model, phi=0.5, K=2, iterations=10)
    assert (result.details["covered"], result.bound_source) == (False, "table minima")
    assert mb.theory.gap_bounds(model, record["last_step"]) == (INF, INF, INF)


def test_a_ball_with_no_finite_labelling_does_not_count():
    """Counting the ball {a, b} would leave only the edge ab on the boundary, and prove a gap of 0."""
    factors = [((0,), [5, 0]), ((0, 1), np.zeros((2, 2))), ((1, 2), [[INF, 0], [INF, 0]])]
    model = mb.Model.from_factors([2, 2, 2], factors)
    search = cases.prepared(model, [0, 0, 0], radius=2)
    cases.take(search, [0, 2], [2, 2])
    search.iterate(search.steps)
    assert search.state.last_step.tolist() == [-1, 1, 1]
    assert (search.run.details["covered"], search.run.bound) == (False, 0)
    assert mb.theory.gap_bounds(model, search.state.last_step).sharpened == INF
    assert mb.theory.gap_bounds(model, mb.theory.last_steps(model, [0, 2], [2, 2])).sharpened == 0


def test_an_infeasible_ball_voids_the_last_step_of_just_the_labels_that_it_changes():
    factors = [((0, 1), 1 - np.eye(2)), ((0,), [0, 0.5]), ((1, 2), [[INF, 0], [INF, 0]])]
    model = mb.Model.from_factors([2, 2, 2], factors)
    for start, expected in (([0, 0, 0], [0, -1, -1]), ([1, 1, 0], [-1, -1, -1])):
        search = cases.prepared(model, start, radius=2)
        cases.take(search, [0, 0], [1, 2])
        assert search.state.labels.tolist() == [0, 0, 0]
        assert search.state.last_step.tolist() == expected


def test_a_forbidden_entry_on_the_boundary_leaves_no_bound():
    model = mb.Model.from_costs([[0, -1], [0, -9]], [(0, 1)], [[0, 0], [0, INF]])
    result = mb.solve(model, "loc", radius=1, start=[1, 0], iterations=20, record=True)
    assert (result.energy, result.lower_bound, result.details["covered"]) == (-1, -10, True)
    assert mb.theory.gap_bounds(model, result.details["record"]["last_step"]) == (INF, INF, INF)
    assert mb.theory.gap_bounds(model, [3, 3]) == (0, 0, 0)
