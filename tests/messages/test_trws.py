import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given

import mapbench as mb
from mapbench.kernels.dual_bound import dual_bound, message_starts
from mapbench.solvers.messages.dual_ascent import DualAscent
from tests import oracle
from tests.messages.models import graph_of, image, pairwise, truncated
from tests.strategies import any_models


def exact_cost(graph, labels):
    total = sum(map(Fraction, graph.unary[graph.unary_start[:-1] + labels]))
    for f in range(graph.num_factors):
        scope = graph.scope[graph.scope_start[f] : graph.scope_start[f + 1]]
        entry = graph.table_offset[f] + np.ravel_multi_index(labels[scope], graph.cardinalities[scope])
        total += Fraction(graph.weight[f]) * Fraction(graph.tables[entry])
    return total


def exact_dual_bound(graph, messages):
    starts, messages = message_starts(graph), [Fraction(m) for m in messages]
    unary = np.split(graph.unary, graph.unary_start[1:-1])[: graph.num_variables]
    beliefs = [{a: Fraction(cost) for a, cost in enumerate(costs) if cost < math.inf} for costs in unary]
    for slot, v in enumerate(graph.scope):
        for a in beliefs[v]:
            beliefs[v][a] += messages[starts[slot] + a]
    total = sum(min(belief.values()) for belief in beliefs)
    for f in range(graph.num_factors):
        slots = slice(graph.scope_start[f], graph.scope_start[f + 1])
        shape = graph.cardinalities[graph.scope[slots]]
        table = graph.tables[graph.table_offset[f] :][: shape.prod()].reshape(shape)
        total += min(
            Fraction(graph.weight[f]) * Fraction(table[x]) - sum(messages[at] for at in starts[slots] + x)
            for x in itertools.product(*(beliefs[v] for v in graph.scope[slots]))
            if table[x] < math.inf
        )
    return total


@given(model=any_models())
def test_bound_holds_in_exact_arithmetic_even_mid_sweep(model):
    best = mb.solve(model, "brute-force").assignment
    assume(best is not None)
    graph = graph_of(model)
    optimum, ascent = exact_cost(graph, np.where(model.observed < 0, best, 0)), DualAscent(graph)
    for slices in ([30], itertools.repeat(1000)):
        ascent.sweep(8, slices)
        assert np.isfinite(ascent.messages).all()
        assert ascent.bound() <= optimum


@pytest.mark.parametrize(("power", "cap"), [(1, 1), (1, 3), (1, 9), (2, 20), (2, 100)])
def test_bound_of_recognised_tables_holds_in_exact_arithmetic(power, cap):
    noise = 1 + 2e-11 * np.random.default_rng(0).uniform(-1, 1, (11, 11))
    ascent = DualAscent(graph_of(image(0.1 * truncated(11, power, cap) * noise, shape=(3, 3))))
    ascent.sweep(5)
    assert 0 < ascent.bound() <= exact_dual_bound(ascent.graph, ascent.messages)


@given(model=any_models())
def test_bound_never_falls(model):
    ascent = DualAscent(graph_of(model))
    before = 0.0
    for _ in range(6):
        ascent.sweep()
        assume(ascent.bound() < math.inf)
        assert ascent.bound() >= before - 1e-12 * (before + abs(ascent.messages).sum())
        before = ascent.bound()


def test_slices_change_nothing():
    graph = graph_of(pairwise(0, 9, 3))
    whole, sliced = DualAscent(graph), DualAscent(graph)
    whole.sweep(3)
    while sliced.sweeps < 3:
        sliced.sweep(1, [1])
    assert sliced.messages.tolist() == whole.messages.tolist()
    assert sliced.round(itertools.repeat(1)).tolist() == whole.round().tolist()
    minima = whole.beliefs().reshape(9, 3).min(axis=1)
    assert minima.sum() == pytest.approx(dual_bound(graph, whole.messages))


@pytest.mark.parametrize("seed", range(6))
def test_never_passes_the_lp_bound(seed):
    model = pairwise(seed, 10, 3 + seed % 2)
    lp = mb.solve(model, "lp", threads=1).lower_bound
    assert mb.solve(model, "trws").lower_bound <= lp + 1e-6 * abs(lp)


@pytest.mark.parametrize(
    "model",
    [pairwise(seed, 25, 2, 0.1 + 0.05 * seed) for seed in range(5)]
    + [oracle.spin_glass(10, 10, field=field) for field in (0.1, 0.5, 2)],
)
def test_reaches_the_lp_bound_on_binary_models(model):
    lp = mb.solve(model, "lp", threads=1).lower_bound
    assert mb.solve(model, "trws").lower_bound == pytest.approx(lp, rel=1e-6)


def test_a_random_numbering_costs_few_iterations():
    rng = np.random.default_rng(0)
    cells = np.arange(900).reshape(30, 30)
    edges = np.concatenate([np.stack([c[:-1].ravel(), c[1:].ravel()], axis=1) for c in (cells, cells.T)])
    unary, names = rng.normal(size=(900, 2)), rng.permutation(900)
    tidy = mb.solve(mb.Model.from_costs(unary, edges, 1 - np.eye(2)), "trws")
    shuffled = mb.solve(mb.Model.from_costs(unary[np.argsort(names)], names[edges], 1 - np.eye(2)), "trws")
    assert tidy.status == shuffled.status == "optimal"
    assert shuffled.details["iterations"] <= 1.5 * tidy.details["iterations"]


def test_stops_at_the_iteration_limit():
    result = mb.solve(oracle.spin_glass(10, 10), "trws", max_iterations=19)
    assert (result.stop_reason, result.details["iterations"]) == ("iteration limit", 19)
