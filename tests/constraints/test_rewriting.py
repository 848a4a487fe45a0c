import math

import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from mapbench.model import rewriting
from tests import oracle, strategies


def allowed_extensions(model, labels):
    """Each new variable is the last of its table, so the tables decide them in turn."""
    found = [list(labels)]
    for variable in range(len(labels), model.num_variables):
        ((scope, table),) = [(s, t) for s, t in oracle.factors_of(model) if s[-1:] == (variable,)]
        found = [
            [*x, k] for x in found for k in np.flatnonzero(table[tuple(x[v] for v in scope[:-1])] < np.inf)
        ]
    return found


@given(strategies.constrained(strategies.models(max_variables=5, max_arity=1)))
def test_each_assignment_extends_in_one_way_with_its_energy(model):
    with strategies.short_chains():
        form = rewriting.rewritten(model)
    assert form.model.constraints is None
    for labels, total in oracle.exact_totals(model).items():
        extended = form.extended(np.array(labels, int))
        assert form.model.exact_total(extended) == total
        found = [x for x in allowed_extensions(form.model, labels) if form.model.exact_total(x) < math.inf]
        assert found == [extended.tolist()] * (total < math.inf)


@pytest.mark.parametrize("most", [0, 1, 5, 11])
@pytest.mark.parametrize("penalty", [None, 2])
def test_ln_z_counts_the_choices(most, penalty):
    model = mb.Model.from_factors([2] * 12, [])
    model = model.subject_to([mb.Linear({(v, 1): 1 for v in range(12)}, upper=most, penalty=penalty)])
    within = sum(math.comb(12, k) for k in range(most + 1))
    beyond = (2**12 - within) * math.exp(-(penalty or math.inf))
    assert mb.log_partition(model) == pytest.approx(math.log(within + beyond))


def test_no_sum_overlooks_a_cutoff_that_penalties_reach():
    model = mb.Model.from_factors([2, 2], [], cutoff=1).subject_to([mb.AllDifferent([0, 1], penalty=2)])
    for summed in (mb.log_partition, lambda model: mb.marginal_map(model, [0])):
        with pytest.raises(mb.UnsupportedModelError, match="cutoff"):
            summed(model)


def test_a_knapsack_with_many_sums_is_one_table():
    weights, choices = np.random.default_rng(0).random(16), np.indices([2] * 16).reshape(16, -1)
    model = mb.Model.from_factors([2] * 16, [])
    model = model.subject_to([mb.Linear({(v, 1): w for v, w in enumerate(weights)}, upper=4)])
    assert rewriting.rewritten(model).model.num_factors == 1
    assert mb.log_partition(model) == pytest.approx(math.log(np.count_nonzero(weights @ choices <= 4)))


def test_a_long_clause_shares_its_tables():
    count = 10_000
    model = mb.Model.from_costs(np.arange(count, 0, -1)[:, None] * [0, 1], [], np.zeros((2, 2)))
    model = model.subject_to([mb.Linear({(v, 1): 1 for v in range(count)}, lower=1)])
    assert len(rewriting.rewritten(model).model.table_entries) < len(model.table_entries) + 100
    result = mb.solve(model, "elimination")
    assert (result.status, result.energy, len(result.assignment)) == ("optimal", 1, count)


def test_tables_beyond_the_limit_are_refused_with_a_solver_that_needs_none():
    weights = np.random.default_rng(0).random(40)
    model = mb.Model.from_factors([2] * 40, [])
    model = model.subject_to([mb.Linear({(v, 1): w for v, w in enumerate(weights)}, upper=10)])
    with pytest.raises(mb.UnsupportedModelError, match=r"limit .* milp"):
        rewriting.rewritten(model, 10**5)


@pytest.mark.parametrize("consistency", ["forbid", "penalty"])
def test_the_pairwise_form_keeps_constraints(consistency):
    model = mb.Model.from_qubo(-np.eye(8)).subject_to([mb.Linear({(v, 1): 1 for v in range(8)}, upper=3)])
    form = mb.to_pairwise(model, consistency)
    assert [form.model.energy(form.lift(np.arange(8) < k)) for k in (3, 4)] == [-3, math.inf]
    assert model.energy(form.project(mb.solve(form.model).assignment)) == -3
