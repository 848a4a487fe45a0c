"""The prover's every path, forced on small models by denying it a quick elimination."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from mapbench.solvers.auto.reduce import simplification
from tests import oracle
from tests.auto.shortcuts import deny_elimination, only_the_prover
from tests.strategies import any_models, any_penalised_models


@pytest.fixture(params=["simplified", "branching only"])
def no_shortcuts(request, monkeypatch):
    deny_elimination(monkeypatch, 4)
    only_the_prover(monkeypatch)
    if request.param == "branching only":
        for name in ("without_dominated", "without_low_degrees", "with_persistent_labels"):
            monkeypatch.setattr(simplification, name, lambda run, problem, *_: problem)


def assert_certified(model, result):
    checked = mb.verify(model, result.certificate)
    assert checked.valid, checked.reason
    assert checked.status == result.status
    assert checked.energy == result.energy
    return checked


@given(model=any_models() | any_penalised_models())
def test_small_models_get_checkable_proofs(no_shortcuts, model):
    result = mb.solve(model, rounds=10_000, search_too=False, certificate=True)
    oracle.assert_honest(model, result)
    assert_certified(model, result)
    if oracle.optimum(model) < math.inf:
        assert (result.status, result.bound_source) == ("optimal", "certificate")


@pytest.mark.parametrize("certificate", [False, True])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("family", "potential", "parameters"),
    [
        ("torus", "gaussian", {"shape": (6, 6)}),
        ("torus", "pm-j", {"shape": (3, 3, 3)}),
        ("expander", "hardcore", {"n": 30, "degree": 5}),
        ("expander", "random", {"n": 16, "labels": 3}),
        ("expander", "random", {"n": 14, "labels": 4, "integer": True, "forbidden": 0.4, "feasible": False}),
        ("geometric", "random", {"n": 60, "degree": 4, "separation": 0.01, "labels": 3}),
    ],
)
def test_frustrated_models_agree_with_elimination(
    no_shortcuts, family, potential, parameters, seed, certificate
):
    model = mb.generate(family, potential, seed=seed, **parameters)
    exact = mb.solve(model, "elimination")
    result = mb.solve(model, rounds=10_000, search_too=False, certificate=certificate)
    assert (result.status, result.energy) == (exact.status, pytest.approx(exact.energy, rel=1e-12))
    assert "rejected_bound" not in result.details
    if certificate:
        assert assert_certified(model, result).status == exact.status


@pytest.mark.parametrize("nodes", [1, 2, 5])
def test_a_proof_cut_short_still_verifies_its_bound(no_shortcuts, nodes):
    model = mb.generate("expander", "random", n=30, degree=6, labels=3)
    result = mb.solve(model, rounds=nodes, certificate=True)
    checked = assert_certified(model, result)
    assert result.status == "feasible"
    assert 0 < checked.lower_bound == pytest.approx(result.lower_bound, rel=1e-9)


def test_components_are_proved_one_at_a_time(no_shortcuts):
    rng = np.random.default_rng(0)
    clique = np.array([(u, v) for u in range(6) for v in range(u)])
    edges = np.concatenate([clique + 6 * copy for copy in range(12)])
    model = mb.Model.from_costs(np.zeros((72, 3)), edges, rng.random((len(edges), 3, 3)))
    result = mb.solve(model, rounds=500, search_too=False, certificate=True)
    assert assert_certified(model, result).status == "optimal"
    assert result.energy == pytest.approx(mb.solve(model, "elimination").energy)
    assert {"part", "eliminate"} & {step["step"] for step in result.certificate.proof[0]}


@pytest.mark.parametrize("scale", [1, 1e12])
def test_whole_costs_round_each_components_bound_up(no_shortcuts, scale):
    rng = np.random.default_rng(1)
    clique = np.array([(u, v) for u in range(9) for v in range(u)])
    edges = np.concatenate([clique + 9 * copy for copy in range(5)])
    model = mb.Model.from_ising(np.zeros(45), edges, scale * rng.choice([-1, 1], len(edges)))
    result = mb.solve(model, rounds=10_000, search_too=False, certificate=True)
    assert assert_certified(model, result).status == "optimal"
    assert result.lower_bound == mb.solve(model, "elimination").energy


def test_an_unfinished_proof_beside_a_huge_cost_is_no_proof_of_infeasibility(no_shortcuts):
    plain = mb.generate("expander", "random", n=16, degree=6, integer=True)
    unavoidable = [((0,), [0, 4e15, 4e15]), ((0,), [4e15, 0, 0])]
    model = mb.Model.from_factors(plain.cardinalities, oracle.factors_of(plain) + unavoidable)
    model = dataclasses.replace(model, cutoff=mb.solve(model, "elimination").energy + 1)
    for nodes in (1, 2):
        assert mb.solve(model, rounds=nodes, search_too=False).status != "infeasible"


@pytest.mark.parametrize("potential", ["gaussian", "hardcore"])
def test_labels_that_roof_duality_fixes_are_certified(monkeypatch, potential):
    deny_elimination(monkeypatch, 4)
    only_the_prover(monkeypatch)
    monkeypatch.setattr(simplification, "without_dominated", lambda run, problem, *_: problem)
    plain = mb.generate("expander", potential, n=40, degree=4)
    fields = [((v,), [0, cost]) for v, cost in enumerate(np.random.default_rng(0).normal(size=40) * 3)]
    model = mb.Model.from_factors(plain.cardinalities, [*oracle.factors_of(plain) * 2, *fields * 2])
    result = mb.solve(model, rounds=1000, search_too=False, certificate=True)
    assert {"merge", "fix"} <= {step["step"] for step in result.certificate.proof[0]}
    assert assert_certified(model, result).status == "optimal"
