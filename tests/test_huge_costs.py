"""Small costs beside huge ones, against exact arithmetic. test_contract.py does the same for each solver."""

import dataclasses
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.certificates.fingerprint import fingerprint
from mapbench.model.arrays import exact_sum, partial_sums
from tests import oracle
from tests.strategies import (
    any_penalised_models,
    constrained_models,
    constrained_penalised_models,
    short_chains,
)


def tied_to_copies(unary, edges, couplings, penalty):
    """A QUBO, and the same with each variable x tied to a copy y by penalty · (x - y)²."""
    count, table = len(unary), [[0, 0], [0, 1]]
    plain = mb.Model.from_costs(np.outer(unary, [0, 1]), edges, table, couplings)
    ties = np.arange(2 * count).reshape(2, -1).T
    linear = np.outer(np.concatenate([unary, np.zeros(count)]) + penalty, [0, 1])
    weights = np.concatenate([couplings, np.full(count, -2.0 * penalty)])
    return plain, mb.Model.from_costs(linear, np.concatenate([edges, ties]), table, weights)


@given(
    seed=st.integers(0, 99), count=st.sampled_from([0, 3, 300, 20_000]), spread=st.sampled_from([0, 20, 250])
)
def test_sums_are_exact_at_any_number_of_terms(seed, count, spread):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=50) * 10.0 ** rng.uniform(-spread, spread, 50)
    chosen = rng.integers(100, size=count)
    net = np.bincount(chosen, minlength=100).reshape(2, 50).T @ [1, -1]
    expected = sum(Fraction(value) * int(times) for value, times in zip(values, net, strict=True))
    assert exact_sum(partial_sums(np.concatenate([values, -values])[chosen])) == expected


@pytest.mark.parametrize("models", [any_penalised_models, constrained_models, constrained_penalised_models])
@given(data=st.data(), seed=st.integers(0, 99))
@short_chains()
def test_verify_makes_no_false_claim(models, data, seed):
    model = data.draw(models())
    totals, result = oracle.exact_totals(model), mb.solve(model, certificate=True)
    checked = mb.verify(model, result.certificate)
    assert checked.valid, checked.reason
    assert checked.status == result.status == oracle.proved_status(model)
    oracle.assert_true_claims(model, totals, checked, result.assignment)

    other = np.array(list(totals)[np.random.default_rng(seed).integers(len(totals))])
    if (energy := model.energy(other)) < math.inf:
        swapped = dataclasses.replace(result.certificate, assignment=other, energy=energy)
        oracle.assert_true_claims(model, totals, mb.verify(model, swapped), other)


@given(model=any_penalised_models())
def test_sums_over_assignments_keep_the_small_costs(model):
    model = dataclasses.replace(model, cutoff=math.inf)
    (minus_log_z,), totals = oracle.summed_totals(model, []).values(), oracle.exact_totals(model)
    assert mb.log_partition(model) == pytest.approx(-float(minus_log_z), rel=1e-10, abs=1e-10)
    best = min(totals, key=totals.get)
    assert mb.probability(model, best) == pytest.approx(math.exp(minus_log_z - totals[best]), rel=1e-9)
    marginals, lowest = mb.marginals(model)[0], mb.max_marginals(model)[0]
    for (label,), total in oracle.summed_totals(model, [0]).items():
        assert marginals[label] == pytest.approx(math.exp(minus_log_z - total), abs=1e-9)
        expected = float(min(total for labels, total in totals.items() if labels[0] == label))
        assert lowest[label] == pytest.approx(expected, rel=1e-10, abs=1e-10 * (1 + abs(min(lowest))))


def test_evidence_that_rules_out_a_huge_reward():
    model = mb.Model.from_factors([2, 2], [((0, 1), [[0.05, 0], [-1e15, 0]])]).given({0: 0})
    assert mb.log_partition(model) == pytest.approx(math.log(1 + math.exp(-0.05)), rel=1e-14)
    result = mb.solve(dataclasses.replace(model, cutoff=0.01))
    assert (result.status, result.assignment.tolist(), result.energy) == ("optimal", [0, 1], 0)


def test_a_certificate_cannot_hide_behind_an_offset():
    model = mb.Model.from_factors([2], [((0,), [0, 0.75]), ((0,), [1e15, 1e15])], constant=-1e15)
    for claims, reason in [((0.75, 0.75), "claims the bound"), ((0.0, 0.0), "claims the energy")]:
        assert reason in mb.verify(model, mb.Certificate(fingerprint(model), [1], *claims, [[]])).reason


@pytest.mark.parametrize("penalty", [1e6, 1e9, 1e12])
def test_penalties_do_not_widen_the_tolerance_on_a_wide_model(penalty):
    rng, edges = (
        np.random.default_rng(0),
        mb.generate("torus", "gaussian", shape=(20, 20)).scope_variables[400:],
    )
    unary = rng.integers(-1000, 1000, 400) / 1024
    plain, tied = tied_to_copies(unary, edges.reshape(-1, 2), rng.normal(size=800), penalty)
    best, result = mb.solve(plain), mb.solve(tied, certificate=True)
    assert (best.status, result.stop_reason) == ("optimal", "completed")
    for claims in (result, mb.verify(tied, result.certificate)):
        assert claims.lower_bound <= best.energy
        assert claims.status == "feasible" or claims.energy <= best.energy + 1e-4
    assert result.gap < 1e-8 * penalty


@pytest.mark.parametrize("name", ["auto", "elimination"])
def test_whole_costs_are_exact_at_any_size_of_total(name):
    rng, count = np.random.default_rng(0), 5000
    edges = np.stack([np.arange(count - 1), np.arange(1, count)], axis=1)
    plain, tied = tied_to_copies(rng.integers(-9, 10, count), edges, rng.integers(-9, 10, count - 1), 1e12)
    best = mb.solve(plain).energy
    result = mb.solve(dataclasses.replace(tied, cutoff=best + 10), name)
    assert (result.status, result.energy, result.lower_bound) == ("optimal", best, best)


@pytest.mark.parametrize(
    ("name", "shape"), [("elimination", (400_000,)), ("mincut", (500, 500)), ("auto", (400_000,))]
)
def test_many_terms_do_not_cost_the_proof(name, shape):
    rng = np.random.default_rng(0)
    model = mb.Model.from_grid(255 * rng.random((*shape, 2)), 1 - np.eye(2), 40.1)
    result = mb.solve(model, name)
    assert result.status == "optimal"
    assert result.gap <= result.tolerance == 1e-4


def test_sums_that_neither_floats_nor_integers_can_take_are_refused(monkeypatch):
    monkeypatch.setattr("mapbench.solvers.exact.rebalancing.BRIEF_WORK", 0)
    _, tied = tied_to_copies(np.array([0.3, 0.4]), [(0, 1)], [0.1], 1e15)
    with pytest.raises(mb.UnsupportedModelError, match="too few digits"):
        mb.marginals(tied)


@pytest.mark.parametrize(
    ("matrix", "best"), [([[1e15, -2e15], [-0.05, 1e15]], -0.05), ([[2**53, -(2**54)], [-1, 2**53]], -1)]
)
def test_a_qubo_keeps_its_small_terms(matrix, best):
    result = mb.solve(mb.Model.from_qubo(matrix))
    assert (result.status, result.energy) == ("optimal", best)


def test_integers_that_would_round_are_refused():
    with pytest.raises(mb.ModelError, match="9007199254740993, which float64 would round"):
        mb.Model.from_costs([[2**53 + 1, 2**53]], [], np.zeros((2, 2)))


def test_a_bound_past_the_cutoff_ends_the_run():
    model = mb.generate("expander", "gaussian", n=300, degree=30)
    result = mb.solve(dataclasses.replace(model, cutoff=-1e5))
    assert (result.status, result.stop_reason) == ("infeasible", "completed")
