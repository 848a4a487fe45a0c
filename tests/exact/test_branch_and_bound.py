"""The solver, its task in `auto`, and the checker's replay of its proofs."""

import dataclasses
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.certificates import search as replay
from mapbench.certificates.fingerprint import fingerprint
from mapbench.certificates.problem import whole_problem
from mapbench.certificates.units import Units
from mapbench.solvers.auto import portfolio
from mapbench.solvers.auto.auto import Auto
from mapbench.solvers.auto.prove import prover
from mapbench.solvers.exact import best_first
from mapbench.solvers.exact.branch_and_bound import BranchAndBound
from mapbench.solvers.start import untimed_run
from tests import oracle
from tests.auto.shortcuts import deny_elimination
from tests.exact.tangles import tangle
from tests.strategies import any_models, any_penalised_models

NAME, UNITS = "branch-and-bound", Units(1100)


@pytest.fixture
def short_dives(monkeypatch):
    monkeypatch.setattr(best_first, "_DIVE", 2)


def searched(model, **options):
    """Without the prover, which would otherwise finish what the search leaves."""
    run = untimed_run(model)[0]
    run.wants_proof = True
    BranchAndBound(**options).search(run)
    return run


def replayed(model, step):
    units = replay.searched(whole_problem(model, UNITS), step)
    return units if units == math.inf else Fraction(units, 1 << UNITS.bits) + Fraction(model.constant)


def wide(seed, whole=True):
    rng = np.random.default_rng(seed)
    return tangle(rng, [5] * 9, 40, whole=whole, arities=(2, 2, 3))


@pytest.mark.parametrize("models", [any_models, any_penalised_models])
@given(data=st.data())
def test_its_own_certificate_is_accepted_and_true(models, data):
    model = data.draw(models())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Auto, "search", lambda *_: None)
        result = mb.solve(model, NAME, certificate=True)
    checked = mb.verify(model, result.certificate)
    assert checked.valid, checked.reason
    oracle.assert_true_claims(model, oracle.exact_totals(model), checked, result.assignment)
    if models is any_models and result.certificate.proof != [[]]:
        assert checked.status == result.status == oracle.proved_status(model)


@pytest.mark.parametrize(
    ("sizes", "arities"),
    [((2, 5, 10), (1, 2, 2, 3, 5)), ((1, 8, 8), (1, 2, 2, 2, 3)), ((15, 70, 4), (1, 2, 2, 2))],
)
@pytest.mark.parametrize(("whole", "scale"), [(True, 1), (True, 100_001), (True, 3e11), (False, 1e-200)])
def test_it_agrees_with_elimination_and_its_proofs_hold(short_dives, sizes, arities, whole, scale):
    rng, fresh = np.random.default_rng(0), 0
    for forbidden in (0, 0, 0.05, 0.05, 0.2, 0.5):
        model = tangle(rng, rng.integers(*sizes), 24, forbidden, whole, arities, scale)
        result, exact = mb.solve(model, NAME, certificate=True), mb.solve(model, "elimination")
        checked = mb.verify(model, result.certificate)
        assert checked.status == result.status == exact.status, checked.reason
        assert result.energy == pytest.approx(exact.energy, rel=1e-9, abs=0)
        (step,) = result.certificate.proof[0]
        fresh += step["fresh"].sum()
    assert fresh


@pytest.mark.parametrize("whole", [True, False])
def test_a_search_cut_short_certifies_a_rising_bound(short_dives, whole):
    model = wide(1, whole)
    runs = [searched(model, dives=dives) for dives in (1, 10, 40)]
    bounds = [run.floor + run.bound for run in runs]
    assert bounds[0] < bounds[1] < bounds[2] < mb.solve(model, "elimination").energy
    assert [float(replayed(model, run.proof[0][0][0])) for run in runs] == pytest.approx(bounds, rel=1e-12)


def test_a_proof_that_outgrows_its_limit_keeps_its_last_checkable_bound(short_dives, monkeypatch):
    monkeypatch.setattr(best_first, "_MOST_MOVES", 3000)
    run = searched(model := wide(1))
    assert 0 < run.proof[1] < run.bound == run.best_cost
    assert replayed(model, run.proof[0][0][0]) == run.floor + run.proof[1]


def test_a_replay_in_little_room_gives_the_same_bound(monkeypatch, tmp_path):
    result = mb.solve(model := wide(2), NAME, certificate=True)
    result.certificate.save(tmp_path / "proof.json")
    monkeypatch.setattr(replay, "_HELD", 40_000)
    monkeypatch.setattr(replay, "_AT_ONCE", 300)
    assert mb.verify(model, tmp_path / "proof.json").status == "optimal"
    monkeypatch.setattr(replay, "_MOST_HELD", 1000)
    assert "too deep" in mb.verify(model, result.certificate).reason


def test_arbitrary_numbers_in_a_record_prove_no_false_bound(short_dives):
    rng, weaker = np.random.default_rng(3), 0
    for _ in range(6):
        model = tangle(rng, [3] * 6, 14, 0.05, arities=(1, 2, 2, 3))
        step, optimum = searched(model).proof[0][0][0], oracle.optimum(model)
        # No ceiling now holds the bound down, so only sound rules can.
        step = step | {"ceiling": step["ceiling"] + rng.integers(1, 20)}
        for name in step.keys() - {"step", "bits"}:
            values = np.array(step[name])
            changed = np.where(rng.random(len(values)) < 0.3, rng.permutation(values), values)
            shown = replayed(model, step | {name: np.sort(changed) if name == "move_start" else changed})
            assert shown <= optimum
            weaker += shown < optimum
    assert weaker > 20


FORGERIES = {
    "higher costs": lambda step: {"costs": 2 * step["costs"], "ceiling": 2 * step["ceiling"]},
    "a larger unit": lambda step: {"bits": -1},
    "an enormous unit": lambda step: {"bits": -(10**12)},
    "lower ceilings": lambda step: {"ceiling": step["ceiling"] // 2},
    "no second branches": lambda step: {"second": 0 * step["second"]},
    "no moves": lambda step: {"moves": [], "move_start": 0 * step["move_start"]},
    "a node as its own parent": lambda step: {"parent": np.arange(1, len(step["ceiling"]))},
    "empty first branches": lambda step: {"high": step["low"]},
    "moves that overlap": lambda step: {"move_start": step["move_start"][::-1]},
    "too few costs": lambda step: {"costs": step["costs"][1:]},
    "negative costs": lambda step: {"costs": -step["costs"]},
    "costs that overflow": lambda step: {"costs": step["costs"].astype(np.int64) << 59},
}


@pytest.mark.parametrize("forge", FORGERIES.values(), ids=FORGERIES)
def test_a_forged_search_is_rejected(forge):
    model = tangle(np.random.default_rng(4), [4] * 7, 24, arities=(2, 2, 3))
    certificate = mb.solve(model, NAME, certificate=True).certificate
    (step,) = certificate.proof[0]
    assert mb.verify(model, certificate).status == "optimal"
    assert not mb.verify(model, dataclasses.replace(certificate, proof=[[step | forge(step)]])).valid


@pytest.mark.parametrize("whole", [True, False])
def test_its_task_finishes_the_proof_that_the_prover_began(monkeypatch, whole):
    deny_elimination(monkeypatch, 4)
    monkeypatch.setattr(prover.Prover, "_split", lambda *_: False)
    monkeypatch.setattr(
        portfolio, "TASKS", [task for task in portfolio.TASKS if task.name in ("prover", NAME)]
    )
    model = tangle(np.random.default_rng(5), [6] * 14, 45, 0.05, whole, arities=(1, 2, 2, 2))
    result = mb.solve(model, certificate=True, rounds=1000)
    steps = [step["step"] for step in result.certificate.proof[0]]
    assert len(steps) > 1
    assert steps[-1] == "search"
    assert mb.verify(model, result.certificate).status == "optimal"
    assert result.energy == pytest.approx(mb.solve(model, NAME).energy)


def test_shared_tables_with_different_weights_and_directions_stay_apart():
    rng = np.random.default_rng(6)
    edges = [rng.choice(7, 2, replace=False) for _ in range(25)]
    model = mb.Model.from_costs(rng.random((7, 4)), edges, rng.random((4, 4)), rng.choice([1, 1.001, 2], 25))
    result = mb.solve(model, NAME, certificate=True)
    assert mb.verify(model, result.certificate).status == "optimal"
    assert result.certificate.proof[0][0]["step"] == "search"


def test_one_node_cannot_stand_for_both_sides_of_a_split():
    model = mb.Model.from_costs([[0, 5], [0, 0]], [(0, 1)], np.zeros((2, 2)))
    step = {"step": "search", "bits": 0, "costs": [0, 0, 0, 0, 0, 5, 0, 0], "order": [0, 1], "factors": [0]}
    step |= {"moves": [], "move_start": [0, 0], "ceiling": [5, 5], "fresh": [0]}
    step |= {"parent": [0, 0], "second": [0, 1], "variable": [0, 0], "low": [0, 0], "high": [1, 1]}
    forged = mb.Certificate(fingerprint(model), [1, 0], 5.0, 5.0, [[step]])
    assert "once for each node" in mb.verify(model, forged).reason


@pytest.mark.parametrize(("task", "labels", "count"), [("sdp", 2, 32), ("branch-and-bound", 3, 14)])
def test_a_core_whose_costs_have_a_wider_step_than_the_models_is_certified(monkeypatch, task, labels, count):
    rng, pairs = np.random.default_rng(0), np.transpose(np.triu_indices(count, 1))
    unary = np.append(np.zeros((count, labels)), [np.arange(labels)], axis=0)
    model = mb.Model.from_costs(unary, pairs, np.eye(labels), 20 * rng.choice([-1, 1], len(pairs)))
    deny_elimination(monkeypatch, 16)
    monkeypatch.setattr(portfolio, "TASKS", [row for row in portfolio.TASKS if row.name in ("prover", task)])
    result = mb.solve(model, rounds=10_000, certificate=True)
    assert result.certificate.proof[0][-1]["step"] in ("sdp", "search")
    assert mb.verify(model, result.certificate).status == "optimal"
