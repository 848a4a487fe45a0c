"""Lemmas 2, 3 and 5, and the growth on which Theorem 1 rests."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import mapbench as mb
from mapbench import theory
from tests import oracle
from tests.strategies import models
from tests.theory import cases
from tests.theory.cases import FAMILIES, family_models, laws, seeds


def edge_tables(model):
    return [table for scope, table in oracle.factors_of(model) if len(scope) == 2]


def largest_mixed_difference(table):
    rows, columns = (itertools.product(range(size), repeat=2) for size in table.shape)
    pairs = itertools.product(rows, columns)
    return max(table[a, b] + table[c, d] - table[a, d] - table[c, b] for (a, c), (b, d) in pairs)


@given(family_models(finite=True), seeds, st.sampled_from([0.01, 0.3, 3]))
def test_lemma_2_changing_node_potentials_costs_at_most_twice_the_changes(model, seed, size):
    factors, rng = oracle.factors_of(model), np.random.default_rng(seed)
    size *= np.ptp(model.table_entries)
    changes = [((v,), rng.uniform(-size, size, labels)) for v, labels in enumerate(model.cardinalities)]
    changed = mb.Model.from_factors(model.cardinalities, factors + changes)
    whole_graph = mb.solve(changed, "loc", radius=model.num_variables, iterations=1000)
    assert whole_graph.status == "optimal"
    loss = model.energy(whole_graph.assignment) - cases.optimum(model)
    assert loss <= 2 * sum(np.abs(change).max() for _, change in changes) + cases.rounding(model)


@given(family_models(finite=True), seeds, laws)
def test_lemma_3_holds_with_5_with_2_and_with_mixed_differences(model, seed, law):
    result, record = cases.recorded(model, seed, **law)
    assume((record["last_step"] >= 0).all())
    tables = list(itertools.compress(edge_tables(model), theory.boundary(model, record["last_step"])))
    ranges, mixed = sum(map(np.ptp, tables)), sum(map(largest_mixed_difference, tables))
    bounds, slack = theory.gap_bounds(model, record["last_step"]), cases.rounding(model)
    assert bounds == pytest.approx((5 * ranges, 2 * ranges, mixed), abs=slack)
    assert result.energy - cases.optimum(model) - slack <= bounds.sharpened <= bounds.twice_range


@given(models(max_arity=2), seeds, laws, st.integers(0, 20))
def test_lemma_3_holds_with_evidence_repeated_edges_and_forbidden_entries(model, seed, law, steps):
    result, record = cases.recorded(model, seed, iterations=steps, **law)
    assume(result.energy < math.inf)
    slack = cases.rounding(model) + 1e-15 * abs(model.constant)
    assert result.energy - oracle.optimum(model) <= theory.gap_bounds(model, record["last_step"])[2] + slack


def test_the_constant_2_cannot_be_lowered():
    """Each end is optimal when its turn comes, and the gap is the whole mixed difference."""
    model = mb.Model.from_costs([[0, 1], [0, 2]], [(0, 1)], [[0, 1], [1, 0]])
    search = cases.prepared(model, [1, 1], radius=1)
    cases.take(search, [0, 1], [1, 1])
    assert model.energy(search.state.labels) - cases.optimum(model) == 2
    assert theory.gap_bounds(model, search.state.last_step) == (5, 2, 2)


@given(family_models(finite=True))
def test_lemma_5_the_ranges_sum_to_at_most_degree_plus_one_optima(model):
    degree = (cases.distances(model) == 1).sum(axis=1).max()
    best = theory.shift(model) - cases.optimum(model)
    assert sum(map(np.ptp, edge_tables(model))) <= (degree + 1) * best + cases.rounding(model)


def test_lemma_5_needs_the_shift():
    model = mb.Model.from_log_potentials(np.zeros((2, 2)), [(0, 1)], [[0, -1], [-1, -1]])
    assert -cases.optimum(model) == 0 < np.ptp(model.table(2)) == -cases.optimum(theory.shifted(model))


@given(st.sampled_from([family for family in FAMILIES if family != "expander"]), seeds)
def test_the_solvers_balls_keep_to_the_stated_growth(family, seed):
    graph, model = cases.medium_graph(family, seed), cases.medium_model(family, seed=seed)
    rho, constant = graph.growth
    distance = nx.floyd_warshall_numpy(graph.to_networkx())
    for radius in (1, 2, 3, 5):
        result, record = cases.recorded(model, seed, radius=radius, skip=False, iterations=40)
        sizes = (distance < radius).sum(axis=1)
        assert result.details["largest_region"] == sizes[record["centres"]].max()
        assert sizes.max() <= constant * radius**rho


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: theory.last_steps(m, [0, 9], [1, 1]), "centre 1 is 9"),
        (lambda m: theory.last_steps(m, [-1], [1]), "centre 0 is -1"),
        (lambda m: theory.last_steps(m, [0], [0]), "radius 0 is 0"),
        (lambda m: theory.last_steps(m, [0], [1, 2]), "one length"),
        (lambda m: theory.last_steps(m, [0.5], [1]), "whole numbers"),
        (lambda m: theory.boundary(m, [0, 1]), "each of 9 nodes"),
        (lambda m: theory.gap_bounds(m, [-2] * 9), "-1 means never"),
        (lambda m: theory.gap_bounds(nx.path_graph(2), [0, 0]), "expected a Model"),
        (lambda m: theory.boundary_probability([(0, 1)], 0.5, 2), "expected a Graph"),
        (lambda m: theory.cheapest_parameters(m, 0), "gap must be above 0"),
        (lambda m: theory.cheapest_parameters(m, math.nan), "gap must be a number"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(mb.InputError, match=message):
        call(cases.tiny_model("path"))


@pytest.mark.parametrize("function", [theory.boundary, theory.gap_bounds])
def test_a_larger_factor_is_named(function):
    with pytest.raises(mb.InputError, match=r"factor 0 over \(0, 1, 2\)"):
        function(mb.Model.from_factors([2, 2, 2], [((0, 1, 2), np.arange(8))]), [0, 0, 0])
