"""The semidefinite bound, its branch and bound, and the checker's rule for both."""

import copy
import dataclasses
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import mapbench as mb
from mapbench.certificates import quadratic
from mapbench.certificates.fingerprint import fingerprint
from mapbench.runtime.blas import serial_blas
from mapbench.solvers.auto import portfolio
from mapbench.solvers.auto.prove import sdp_task
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.sdp import tree
from mapbench.solvers.sdp.sdp import Sdp
from mapbench.solvers.start import untimed_run
from tests import oracle
from tests.auto.shortcuts import deny_elimination
from tests.strategies import models, penalised_models

binary_models = models(max_labels=2, max_arity=2) | penalised_models(max_labels=2, max_arity=2)


def dense_model(count, seed, kind="gaussian"):
    rng, edges = np.random.default_rng(seed), np.transpose(np.triu_indices(count, 1))
    weights = rng.normal(size=len(edges)) if kind != "signs" else rng.choice([-1, 1], len(edges))
    unary = rng.normal(size=(count, 2)) * (kind == "fields")
    return mb.Model.from_costs(unary, edges, np.eye(2), weights)


def own_proof(model, **options):
    """The certificate of `sdp` alone, which `solve` would hand on to `auto` if the gap stayed open."""
    run, _ = untimed_run(model)
    run.wants_proof = True
    Sdp(**options).search(run)
    proof, bound = run.proof or ([[]], 0.0)
    return run, mb.Certificate(fingerprint(model), None, None, -1e300, proof), run.floor + bound


@given(model=binary_models, seed=st.integers(0, 99))
def test_bounds_are_true_and_checked_whatever_the_costs(model, seed):
    result = mb.solve(model, "sdp", certificate=True, seed=seed, threads=1)
    oracle.assert_honest(model, result)
    checked = mb.verify(model, result.certificate)
    assert checked.valid, checked.reason
    oracle.assert_true_claims(model, oracle.exact_totals(model), checked, result.assignment)


def any_tree(count, size, rng):
    if count > 1 and rng.random() < 0.4:
        pair = sorted(rng.permutation(count)[:2].tolist())
        return [{"pair": pair}, *any_tree(count - 1, size, rng), *any_tree(count - 1, size, rng)]
    terms = rng.integers(2 * count, size=(3, 7))
    terms[np.arange(7) >= rng.choice([1, 3, 5, 7], (3, 1))] = -1
    multipliers, diagonal = size * rng.random(3) * rng.choice([0, 0.1]), -size * rng.exponential(4, count)
    return [{"terms": terms.ravel(), "multipliers": multipliers, "diagonal": diagonal}]


@given(model=binary_models, seed=st.integers(0, 2**32))
def test_no_tree_gives_a_false_bound(model, seed):
    rng, optimum = np.random.default_rng(seed), min(oracle.exact_totals(model).values())
    free = int(((model.cardinalities == 2) & (model.observed < 0)).sum())
    for exponent, fields in itertools.product(
        rng.integers(-40, 30, 2).tolist(), [True, False][: 1 + (free > 0)]
    ):
        cap = 2 ** int(rng.integers(45))
        nodes = any_tree(free + fields, min(cap, 2.0**-exponent), rng)
        step = {"step": "sdp", "exponent": exponent, "cap": cap, "fields": fields, "tree": nodes}
        checked = mb.verify(model, mb.Certificate(fingerprint(model), None, None, -1e300, [[step]]))
        assert checked.valid, checked.reason
        assert checked.lower_bound <= optimum or checked.status == oracle.proved_status(model)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array, sparse.csc_array])
@given(seed=st.integers(0, 2**32), bits=st.integers(3, 58))
@settings(max_examples=settings().max_examples // 4)
def test_the_least_value_of_a_form_that_reaches_zero(kind, seed, bits):
    """A signed Laplacian is 0 at its signs, so only the added diagonal is left."""
    rng, count = np.random.default_rng(seed), 40
    weights = np.triu(rng.integers(1 << bits, size=(count, count)) >> rng.integers(3, 12, (count, 1)), 1)
    weights *= rng.random((count, count)) < 0.1
    weights, signs = weights + weights.T, rng.choice([-1, 1], count)
    added = rng.integers(1, 3, count) << max(0, bits - 18)
    matrix = np.diag(weights.sum(axis=1) + added) - weights * np.outer(signs, signs)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"FINE_ROWS": 6, "_BLOCK": 4, "_FLOPS_PER_ENTRY": 8}.items():
            patch.setattr(quadratic, name, value)
        assert -(2.0 ** (bits - 16)) - 1 <= quadratic.least_value(kind(matrix)) <= 0
        with pytest.raises(quadratic.NoFactor):
            quadratic.least_value(kind(matrix - 3 * np.diag(added)))


@pytest.mark.parametrize("noise", [1e-9, 1e-3, 0.05])
def test_a_wrong_hint_is_paid_for(noise, monkeypatch):
    rng, cholesky = np.random.default_rng(0), np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda a: cholesky(a) * (1 + noise * rng.normal(size=a.shape)))
    matrix = (np.eye(8, dtype=np.int64) * 8 - 1 << 40) + np.eye(8, dtype=np.int64) * 1000
    assert all(quadratic.least_value(matrix) <= 8000 for _ in range(50))


@pytest.mark.parametrize("inequalities", [1, 3, 7])
@pytest.mark.parametrize("kind", ["gaussian", "signs", "fields"])
def test_branching_finds_and_proves_the_optimum(kind, inequalities, monkeypatch, tmp_path):
    monkeypatch.setattr(tree, "_MOST_TURNS", 3)
    model = dense_model(20, inequalities, kind)
    result = mb.solve(model, "sdp", certificate=True, inequalities=inequalities, seed=0)
    assert (result.status, result.energy) == ("optimal", mb.solve(model, "elimination").energy)
    assert [step["step"] for step in result.certificate.proof[0]] == ["sdp"]
    result.certificate.save(tmp_path / "proof.json")
    assert mb.verify(model, tmp_path / "proof.json").status == "optimal"


def test_the_basic_bound_of_a_five_cycle_and_what_inequalities_add():
    cycle = mb.Model.from_costs(np.zeros((5, 2)), [(v, (v + 1) % 5) for v in range(5)], 0.1 * np.eye(2))
    basic = mb.solve(cycle, "sdp", max_nodes=0)
    assert basic.lower_bound == pytest.approx(0.25 * (1 - math.cos(math.pi / 5)), rel=1e-3)
    assert mb.solve(cycle, "sdp", max_nodes=1).lower_bound == pytest.approx(0.1, rel=1e-3)


def test_a_node_limit_leaves_the_roots_bound_which_larger_inequalities_raise():
    model = dense_model(80, 0, "signs")
    results = [mb.solve(model, "sdp", max_nodes=1, inequalities=size, seed=0) for size in (1, 3, 7)]
    assert results[0].lower_bound < results[1].lower_bound < results[2].lower_bound <= results[2].energy
    assert (results[0].stop_reason, results[0].details["nodes"]) == ("iteration limit", 1)


@pytest.mark.parametrize("potential", ["pm-j", "ising"])
def test_a_large_sparse_bound_is_checked(potential):
    model = mb.generate("expander", potential, n=1500, degree=6, seed=1)
    run, certificate, bound = own_proof(model)
    assert 0.5 * run.best_cost < bound - run.floor < run.best_cost
    assert bound <= mb.verify(model, certificate).lower_bound <= bound + 0.001 * run.best_cost


def test_terms_that_just_fit_a_byte_survive_saving(tmp_path):
    _, certificate, bound = own_proof(model := dense_model(64, 0, "signs"), max_nodes=1)
    assert max(leaf["terms"].max() for leaf in certificate.proof[0][0]["tree"]) == 127
    certificate.save(tmp_path / "proof.json")
    assert mb.verify(model, tmp_path / "proof.json").lower_bound == bound


def test_a_factor_that_is_too_dense_leaves_the_labels(monkeypatch):
    model = mb.generate("expander", "pm-j", n=1500, degree=6, seed=1)
    _, certificate, _ = own_proof(model, max_sweeps=5)
    monkeypatch.setattr(quadratic, "MAX_DENSE_ROWS", 100)
    result = mb.solve(model, "sdp")
    assert (result.status, result.bound_source) == ("feasible", "table minima")
    assert "more than 100 rows" in result.details["left_out"]["bound"]
    assert "too dense" in mb.verify(model, certificate).reason


@pytest.mark.parametrize("penalty", [1e15, np.inf])
def test_penalties_do_not_cost_the_proof(penalty):
    plain = dense_model(14, 0, "fields")
    factors = [(plain.scope(f), plain.table(f)) for f in range(plain.num_factors)]
    model = mb.Model.from_factors(
        [2] * 14, factors + [((v, v + 1), [[0, 0], [0, penalty]]) for v in range(4)]
    )
    result = mb.solve(model, "sdp", certificate=True, start=np.ones(14, int), seed=0)
    assert result.energy == mb.solve(model, "elimination").energy
    assert (result.certificate.proof[0][0]["step"], mb.verify(model, result.certificate).status) == (
        "sdp",
        "optimal",
    )


@pytest.fixture(scope="module")
def branched():
    model = dense_model(16, 0, "fields")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree, "_MOST_TURNS", 2)
        return model, mb.solve(model, "sdp", certificate=True, seed=0).certificate


def each_leaf(field, change):
    def forge(step):
        for node in step["tree"]:
            if field in node:
                node[field] = change(np.array(node[field]))

    return forge


@pytest.mark.parametrize(
    ("forge", "reason"),
    [
        (lambda step: step["tree"].pop(), "is missing"),
        (lambda step: step["tree"][0].update(pair=[3, 3]), "joins spins"),
        (lambda step: step["tree"][0].update(pair=[0, 17]), "out of range"),
        (lambda step: step.update(cap=step["cap"] // 2), "claims the bound"),
        (lambda step: step.update(cap=-1), "out of range"),
        (lambda step: step.update(exponent=10**9), "out of range"),
        (lambda step: step.update(exponent=step["exponent"] - 9, cap=2**56), "unit is too small"),
        (lambda step: step.update(exponent=step["exponent"] + 1), "claims the bound"),
        (each_leaf("diagonal", lambda values: values * 0.9), "claims the bound"),
        (each_leaf("diagonal", lambda values: values * 1e9), "too large"),
        (each_leaf("diagonal", lambda values: values[1:]), "numbers"),
        (each_leaf("diagonal", lambda values: values * np.nan), "finite"),
        (each_leaf("multipliers", lambda values: -values), "negative"),
        (each_leaf("multipliers", lambda values: values + 2.0**56), "too large"),
        (each_leaf("terms", lambda terms: np.where(np.arange(len(terms)) % 7, terms, -1)), "even number"),
        (each_leaf("terms", lambda terms: np.where(terms < 0, -1, 34)), "out of range"),
    ],
)
def test_forgeries_are_rejected(branched, forge, reason):
    model, certificate = branched
    assert mb.verify(model, certificate).status == "optimal"
    forge((proof := copy.deepcopy(certificate.proof))[0][0])
    assert reason in mb.verify(model, dataclasses.replace(certificate, proof=proof)).reason


@pytest.mark.parametrize(("sizes", "scope"), [([3, 2], (0, 1)), ([2, 2, 2], (0, 1, 2))])
def test_other_models_are_refused_by_solver_and_checker(sizes, scope):
    model = mb.Model.from_factors(sizes, [(scope, np.arange(math.prod(sizes)).reshape(sizes))])
    with pytest.raises(mb.UnsupportedModelError, match="sdp takes"):
        mb.solve(model, "sdp")
    certificate = mb.Certificate(fingerprint(model), None, None, 0.0, [[{"step": "sdp"}]])
    assert "binary pairwise" in mb.verify(model, certificate).reason


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
@pytest.mark.parametrize("potential", ["gaussian", "pm-j", "ising"])
@pytest.mark.parametrize("seed", range(2))
def test_the_task_alone_finds_and_proves_the_optimum(potential, seed, scale, monkeypatch):
    model = mb.generate("expander", potential, n=22, degree=10, seed=seed)
    model = dataclasses.replace(model, table_entries=scale * model.table_entries)
    deny_elimination(monkeypatch, 4)
    monkeypatch.setattr(portfolio, "TASKS", [task for task in portfolio.TASKS if task.name == "sdp"])
    result = mb.solve(model, certificate=bool(seed))
    assert (result.status, result.energy) == ("optimal", mb.solve(model, "elimination").energy)
    assert not seed or mb.verify(model, result.certificate).status == "optimal"


@pytest.mark.parametrize(
    ("graph", "options", "applies"),
    [
        ("torus", {"shape": (12, 12)}, False),
        ("torus", {"shape": (60, 60)}, False),
        ("expander", {"n": 150, "degree": 5}, True),
        ("expander", {"n": 3000, "degree": 3}, True),
    ],
)
def test_the_task_leaves_the_plane_to_cycle_inequalities(graph, options, applies):
    run, _ = untimed_run(mb.generate(graph, "gaussian", **options))
    assert bool(sdp_task.share(Subproblem.root(run.links))) == applies


def test_blas_is_serial_until_the_last_user_leaves():
    def fewest():
        return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        before, first, second = fewest(), serial_blas(), serial_blas()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert fewest() == 1
        second.__exit__(None, None, None)
        assert fewest() == before
