import dataclasses
import os
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.loops import batch as batches
from mapbench.loops import plans
from tests import strategies
from tests.cuts.models import flipped_submodular
from tests.loops.fresh import KINDS, POTTS, assert_as_fresh, assert_proved, costs, rebuilt, row_of

CHAIN = mb.Model.from_grid(np.zeros((9, 4)), np.random.default_rng(0).random((4, 4)))
GRID = mb.Model.from_grid(np.zeros((6, 7, 2)), POTTS, 0.4)
CUTS = st.builds(
    flipped_submodular,
    st.integers(0, 2**32 - 1).map(np.random.default_rng),
    st.sampled_from([[1.0], [1.0], [1e-9, 1e12]]),
    st.sampled_from([0, 0.1]),
)


@pytest.fixture
def no_plain_solves(monkeypatch):
    monkeypatch.setattr(plans, "solve", lambda *_, **__: pytest.fail("a case went the slow way"))


@given(
    model=st.one_of(strategies.any_models(), strategies.any_penalised_models(), CUTS),
    seed=st.integers(0, 2**32 - 1),
    kind=st.sampled_from(KINDS),
    varied=st.sets(st.sampled_from(["unary", "tables", "evidence"]), min_size=1),
)
def test_each_row_is_true_of_its_own_model(model, seed, kind, varied):
    rng, sizes, count = np.random.default_rng(seed), model.cardinalities, 3
    unary = costs(rng, kind, (count, len(sizes), sizes.max(initial=0))) if "unary" in varied else None
    seen = np.where(rng.random((count, len(sizes))) < 0.4, rng.integers(sizes, size=(count, len(sizes))), -1)
    seen = np.where((model.observed < 0) & ("evidence" in varied), seen, model.observed)
    open_to_change = [f for f in range(model.num_factors) if unary is None or len(model.scope(f)) != 1]
    chosen = [f for f in open_to_change if "tables" in varied and model.weights[f] > 0][::3]
    tables = {f: costs(rng, kind, (count, *model.table(f).shape)) for f in chosen}
    batch = mb.solve_batch(model, unary=unary, tables=tables or None, evidence=seen)
    for case in range(count):
        own_tables = {f: model.weights[f] * table[case] for f, table in tables.items()}
        own_unary = None if unary is None else dict(enumerate(unary[case]))
        assert_proved(rebuilt(model, own_unary, own_tables, seen[case]), row_of(batch, case))


@pytest.mark.parametrize("kind", ["whole", "real", "tiny"])
@pytest.mark.parametrize(("model", "solver"), [(CHAIN, "auto"), (GRID, "auto"), (GRID, "elimination")])
@pytest.mark.usefixtures("no_plain_solves")
def test_ordinary_cases_need_no_plain_solve(model, solver, kind, monkeypatch):
    monkeypatch.setattr(batches, "_CHUNK_OPERATIONS", 1)
    rng, labels, edges = (
        np.random.default_rng(0),
        model.cardinalities[0],
        model.num_factors - model.num_variables,
    )
    unary, weights = costs(rng, kind, (37, *model.grid_shape, labels)), abs(costs(rng, kind, (37, edges)))
    seen = np.where(rng.random(unary.shape[:-1]) < 0.1, 1, -1)
    batch = mb.solve_batch(model, solver, unary=unary, weights=weights, evidence=seen, threads=3)
    assert batch.to_grids().shape == seen.shape
    for case in range(0, 37, 3):
        fresh = mb.Model.from_grid(unary[case], model.table(model.num_factors - 1) / model.weights[-1])
        fresh = dataclasses.replace(fresh, weights=np.append(np.ones(model.num_variables), weights[case]))
        assert_as_fresh(fresh.given(seen[case]), row_of(batch, case))


@pytest.mark.parametrize("shape", [(5, 2, 2), (5, 71, 2, 2)])
@pytest.mark.usefixtures("no_plain_solves")
def test_tables_that_no_cut_takes_go_on_to_elimination(shape):
    tables = np.random.default_rng(0).random(shape)
    tables[0] = POTTS
    batch = mb.solve_batch(GRID, tables=tables)
    for case, table in enumerate(tables):
        own = {42 + edge: 0.4 * table for edge, table in enumerate(np.broadcast_to(table, (71, 2, 2)))}
        assert_as_fresh(rebuilt(GRID, tables=own), row_of(batch, case))


@pytest.mark.parametrize("solver", ["auto", "brute-force"])
def test_constraints_hold_in_every_case(solver):
    model = mb.Model.from_grid(np.zeros((4, 4)), 0.3 - 0.3 * np.eye(4))
    model = model.subject_to([mb.AllDifferent([0, 1, 2]), mb.Linear({(3, 0): 1}, lower=1, penalty=0.5)])
    unary, seen = (
        np.random.default_rng(0).random((3, 4, 4)),
        np.array([[-1] * 4, [2, 2, -1, -1], [0, -1, -1, 1]]),
    )
    batch = mb.solve_batch(model, solver, unary=unary, evidence=seen)
    assert batch.statuses.tolist() == ["optimal", "infeasible", "optimal"]
    for case in range(3):
        assert_proved(rebuilt(model, dict(enumerate(unary[case])), observed=seen[case]), row_of(batch, case))


def test_a_case_against_the_models_evidence_or_its_solver_loses_no_other(caplog):
    seen, weights = np.full((3, 42), -1), np.ones((3, 71))
    seen[1, 5], weights[2, 9] = 0, -1
    batch = mb.solve_batch(GRID.given({5: 1}), "mincut", evidence=seen, weights=weights)
    assert batch.statuses.tolist() == ["optimal", "infeasible", "unknown"]
    assert batch.lower_bounds.tolist() == [0, np.inf, -np.inf]
    assert "Case 2 has no answer: mincut takes submodular" in caplog.text
    with pytest.raises(mb.UnsupportedModelError):
        mb.solve_batch(CHAIN, "mincut", unary=np.zeros((2, 9, 4)))


@pytest.mark.parametrize("solver", ["auto", "trws"])
def test_ctrl_c_keeps_the_finished_rows(solver, monkeypatch):
    monkeypatch.setattr(batches, "_CHUNK_OPERATIONS", 1)
    unary = np.random.default_rng(0).random((200, 9, 4))

    def press(done, total):
        os.kill(os.getpid(), signal.SIGINT)
        while not batches.Clock.current().interrupted:
            pass

    batch = mb.solve_batch(CHAIN, solver, unary=unary, progress=press, threads=1)
    is_done = batch.stop_reasons == "completed"
    assert batch.interrupted
    assert 0 < is_done.sum() < 200
    assert batch.energies[is_done].tolist() == mb.solve_batch(CHAIN, unary=unary).energies[is_done].tolist()
    assert set(batch.statuses[~is_done]) == {"unknown"}
    assert set(batch.stop_reasons[~is_done]) == {"interrupted"}
    assert (batch.assignments[~is_done] == -1).all()


def test_progress_ends_at_the_total_and_an_empty_batch_is_empty():
    calls = []
    mb.solve_batch(CHAIN, unary=np.zeros((5, 9, 4)), progress=lambda *counts: calls.append(counts))
    assert calls[-1] == (5, 5)
    empty = mb.solve_batch(CHAIN, unary=np.zeros((0, 9, 4)))
    assert (empty.assignments.shape, len(empty.to_frame())) == ((0, 9), 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "needs unary, tables, weights or evidence"),
        ({"unary": np.zeros((9, 4))}, r"shape \(B, 9, 4\)"),
        ({"unary": np.zeros((2, 9, 4)), "weights": np.ones((3, 8))}, "unary has 2 and weights has 3"),
        ({"unary": [np.zeros((9, 4)), np.full((9, 4), np.nan)]}, "case 1: factor 0 .* nan"),
        ({"unary": np.full((1, 9, 4), -np.inf)}, "case 0: .* -inf"),
        ({"unary": np.full((1, 9, 4), 1e300)}, "case 0: costs this large"),
        ({"weights": np.full((1, 8), np.inf)}, "a weight is finite"),
        ({"tables": np.full((1, 4, 4), np.inf), "weights": np.zeros((1, 8))}, "must be positive"),
        ({"tables": {17: np.zeros((1, 4, 4))}}, "factors, 0 to 16"),
        ({"evidence": np.full((2, 9), 4)}, "case 0: variable 0 has labels 0 to 3, not 4"),
        ({"evidence": {0: 1}}, "list of dicts"),
    ],
)
def test_bad_cases_are_refused_before_any_work(given, message):
    with pytest.raises(mb.InputError, match=message):
        mb.solve_batch(CHAIN, **given)
