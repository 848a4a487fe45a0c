"""The methods that take constraints as rows. test_contract.py draws constraints for every solver."""

import itertools
import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import mapbench as mb
from mapbench.kernels.rows import state as kernels
from mapbench.runtime.clock import Clock
from mapbench.solvers import verdict
from mapbench.solvers.auto.auto import Auto
from mapbench.solvers.auto.prove import pricing
from mapbench.solvers.rows import layout, searches, swaps
from mapbench.solvers.rows.propagation import live_labels
from mapbench.solvers.start import Budget, run_on
from tests import oracle, strategies

FEWER = settings(max_examples=settings().max_examples // 4)
with_rows = strategies.constrained_models().filter(lambda model: model.constraints and model.num_variables)


def run_of(model):
    return run_on(model, Clock(), Budget())


def assignment(side):
    costs = np.random.default_rng(0).integers(1, 100, (side, side))
    model = mb.Model.from_costs(costs, [], np.zeros((side, side))).subject_to([mb.AllDifferent(range(side))])
    return model, costs[linear_sum_assignment(costs)].sum()


def choice(count=16, chosen=4):
    costs = np.triu(np.random.default_rng(0).integers(-100, 101, (count, count)), 1)
    model = mb.Model.from_qubo(costs).subject_to(
        [mb.Linear({(v, 1): 1 for v in range(count)}, chosen, chosen)]
    )
    return model, min(costs[np.ix_(x, x)].sum() for x in itertools.combinations(range(count), chosen))


@given(with_rows)
def test_propagation_keeps_every_feasible_label(model):
    run = run_of(model)
    feasible = [labels for labels, total in oracle.exact_totals(model).items() if total < math.inf]
    alive = live_labels(run)
    for labels in feasible:
        assert alive[run.graph.unary_start[:-1] + np.where(model.observed < 0, labels, 0)].all()


def test_propagation_follows_implications():
    model = mb.Model.from_factors([4] * 4, []).subject_to([mb.AllDifferent(range(4))]).given({0: 2})
    model = model.subject_to(
        [mb.Linear({(1, 0): 3, (1, 3): 5, (2, 3): 1}, lower=5), mb.Linear({(2, 0): 1}, upper=0)]
    )
    assert live_labels(run_of(model)).tolist() == [1, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0, 0]
    assert live_labels(run_of(model.given({3: 1}))) is None


@given(with_rows, st.integers(0, 99))
def test_a_move_costs_what_was_foreseen(model, seed):
    run, rng = run_of(model), np.random.default_rng(seed)
    if (alive := live_labels(run)) is None:
        return
    state = layout.state_of(run, alive)
    for variable in rng.integers(model.num_variables, size=5).tolist():
        kernels.move(state, variable, int(rng.integers(run.graph.cardinalities[variable])))
    kept = state.costs.copy(), state.sums.copy(), state.counts[:2].copy(), state.levels[kernels.COST]
    layout.restart(state, state.labels.copy())
    for moved, fresh in zip(
        kept, (state.costs, state.sums, state.counts[:2], state.levels[kernels.COST]), strict=True
    ):
        assert moved == pytest.approx(fresh, abs=1e-4)
    is_alive = alive[run.graph.unary_start[:-1] + state.labels].all()
    assert (state.counts[kernels.HARD] == 0) == (is_alive and run.cost(state.labels) < math.inf)


@pytest.mark.parametrize("rounds", [searches.chain_rounds, searches.weighting_rounds])
@pytest.mark.parametrize("case", [lambda: assignment(8), choice])
def test_each_search_crosses_equalities(rounds, case):
    model, optimum = case()
    run = run_of(model)
    assert any(run.floor + run.best_cost == optimum for _ in itertools.islice(rounds(run), 20))


@pytest.mark.parametrize("sides", [(4, 4), (None, 4), (12, None)])
def test_swaps_keep_a_count_of_either_label(sides):
    costs = np.triu(np.random.default_rng(0).integers(-100, 101, (16, 16)), 1)
    count = mb.Linear({(v, int(sides[0] != 12)): 1 for v in range(16)}, *sides)
    run = run_of(mb.Model.from_qubo(costs).subject_to([count]))
    run.offer(np.arange(16) < 4)
    assert len(list(itertools.islice(swaps.rounds(run), 3))) == 3
    assert run.floor + run.best_cost == choice()[1]


def test_loc_conditions_on_a_count():
    model, optimum = choice()
    assert mb.solve(model, "loc").energy == optimum
    alone = mb.solve(model, "loc", radius=1, start=(start := np.arange(16) < 4))
    assert alone.assignment.tolist() == start.tolist()


@FEWER
@given(st.one_of(with_rows, strategies.constrained_penalised_models()), st.booleans())
def test_auto_is_honest_where_tables_would_be_too_large(model, certificate):
    with mock.patch.object(Auto, "rewriting", return_value=None):
        result = mb.solve(model, rounds=4, certificate=certificate)
    oracle.assert_honest(model, result)
    if certificate and model.constraints:
        checked = mb.verify(model, result.certificate)
        assert checked.valid, checked.reason
        oracle.assert_true_claims(model, oracle.exact_totals(model), checked, result.assignment)


@FEWER
@given(with_rows, st.sampled_from(["loc", "icm", "lp"]))
def test_any_solver_ends_with_a_certificate(model, name):
    rows = []
    with strategies.short_chains():
        result = mb.solve(model, name, certificate=True, progress=rows.append)
        assert mb.verify(model, result.certificate).status == result.status == oracle.proved_status(model)
    oracle.assert_honest(model, result)
    assert all(row.lower_bound <= oracle.optimum(model) for row in rows)


@FEWER
@given(strategies.constrained(strategies.models(extras=False)).filter(lambda model: model.num_variables))
@strategies.short_chains()
def test_sums_count_each_assignment_once(model):
    (minus_log_z,), totals = oracle.summed_totals(model, []).values(), oracle.summed_totals(model, [0])
    assert mb.log_partition(model) == pytest.approx(-float(minus_log_z), rel=1e-9, abs=1e-9)
    result = mb.marginal_map(model, [0])
    assert result.energy == pytest.approx(float(min(totals.values())), rel=1e-9, abs=1e-4)
    if minus_log_z < math.inf:
        marginals = mb.marginals(model)
        assert len(marginals) == len(mb.max_marginals(model)) == model.num_variables
        assert marginals[0] == pytest.approx([math.exp(minus_log_z - t) for t in totals.values()], abs=1e-8)


@pytest.mark.parametrize("most", [100, 900])
def test_a_price_on_an_area_gives_a_checkable_bound(most):
    unary = np.random.default_rng(0).normal(size=(30, 30, 2))
    image = mb.Model.from_grid(unary, 1 - np.eye(2), 0.2)
    model = image.subject_to([mb.Linear({(v, 1): 1 for v in range(900)}, upper=most)])
    run = run_of(model)
    run.wants_proof = True
    for _ in pricing.rounds(run):
        pass
    result = verdict.conclude(run, "auto", 0, "completed")
    checked = mb.verify(model, result.certificate)
    assert checked.valid, checked.reason
    assert checked.status == "optimal" if most == 900 else checked.gap < 2


def test_an_assignment_is_proved_without_its_chains():
    model, optimum = assignment(70)
    assert Auto().rewriting(model) is None
    result = mb.solve(model)
    assert (result.status, result.energy) == ("optimal", optimum)
