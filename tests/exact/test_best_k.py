"""Each rank against enumeration, by every method."""

import itertools
import math
import os
import signal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapbench as mb
from mapbench import ranking
from mapbench.solvers.ranking import cells, far_rank, listing, narrow, spread
from tests import oracle
from tests.strategies import any_penalised_models, constrained_models, models

ANY = st.one_of(models(), models(max_labels=2, max_variables=8), any_penalised_models(), constrained_models())


def assert_true_ranks(model, results, k, distance=1, proved=True):
    left = oracle.exact_totals(model)
    for result in results:
        oracle.assert_true_claims(model, left, result, result.assignment)
        assert result.status == "optimal" or not proved
        answer = result.assignment.tolist()
        left = {x: total for x, total in left.items() if sum(map(int.__ne__, x, answer)) >= distance}
    energies, lowest = [result.energy for result in results], min(left.values(), default=math.inf)
    assert energies == sorted(energies)
    assert len(results) <= k
    assert results.next_bound <= lowest or lowest >= model.cutoff
    if proved or results.stop_reason == "completed":
        assert len(results) == k or float(lowest) >= model.cutoff


def is_within_floats(model):
    """Whether it has no huge costs or offsets, which only exact elimination sees through."""
    tables = [costs[np.isfinite(costs)] for _, costs in oracle.factors_of(model) if np.isfinite(costs).any()]
    finest = min(filter(None, map(np.ptp, tables)), default=0)
    return sum(abs(costs).max() for costs in tables) <= min(1e5, 1e4 * finest)


def chain(count, labels=3, seed=0, whole=False):
    rng = np.random.default_rng(seed)
    unary, tables = rng.normal(size=(count, labels)), rng.normal(size=(count - 1, labels, labels))
    edges = list(itertools.pairwise(range(count)))
    return mb.Model.from_costs(unary.round() if whole else unary, edges, tables.round() if whole else tables)


@given(ANY, st.sampled_from([1, 2, 7, 40, 10**9]), st.sampled_from([1, 1, 2, 3]))
def test_ranks_match_enumeration(model, k, distance):
    assert_true_ranks(model, mb.best_k(model, k, min_distance=distance), k, distance)


@given(ANY, st.sampled_from([None, 0, 1, 2.5]))
def test_all_within_reach_of_the_optimum(model, within):
    totals = {x: total for x, total in oracle.exact_totals(model).items() if float(total) < model.cutoff}
    found = [tuple(result.assignment.tolist()) for result in mb.best_k(model, within=within)]
    if not totals:
        assert not found
        return
    highest = min(totals.values()) + Fraction(within or 0)
    assert len(set(found)) == len(found)
    assert set(found) >= {x for x, total in totals.items() if total <= highest}
    assert totals[found[-1]] - highest <= oracle.allowed_gap(model, min(totals.values()))


@settings(max_examples=settings().max_examples // 2)
@given(ANY, st.sampled_from([1, 3, 8]), st.sampled_from([0, 1, 3]), st.sampled_from([8, 1e7]))
def test_the_method_for_wide_models(model, k, region, operations):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(narrow, "REGION_OPERATIONS", operations)
        patch.setattr(ranking, "affordable_order", lambda _: None)
        patch.setattr(cells, "_REGION_SIZE", region)
        patch.setattr(cells, "_REGION_SIZE_PER_RANK", 0)
        assert_true_ranks(model, mb.best_k(model, k, threads=1), k, proved=is_within_floats(model))


@settings(max_examples=settings().max_examples // 2)
@given(ANY, st.sampled_from([2, 4]), st.sampled_from([2, 3]), st.booleans())
def test_the_method_for_distances_beyond_the_list(model, k, distance, is_wide):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spread.Spread, "sift", lambda *_: None)
        if is_wide:
            patch.setattr(far_rank, "_REGION_SIZE", 1 - 2 * distance)
            patch.setattr(ranking, "affordable_order", lambda _: None)
        results = mb.best_k(model, k, min_distance=distance, threads=1)
    assert_true_ranks(model, results, k, distance, proved=is_within_floats(model))


@pytest.mark.parametrize("seed", range(8))
def test_clusters_that_overshoot_a_distance_and_regions_under_a_budget(seed, monkeypatch):
    model = oracle.spin_glass(2, 5, seed, field=0.5)
    monkeypatch.setattr(spread.Spread, "sift", lambda *_: None)
    assert_true_ranks(model, mb.best_k(model, 8, min_distance=3, threads=1), 8, 3)
    model = model.subject_to([mb.Linear({(v, 1): 1 + v % 2 for v in range(10)}, lower=5, upper=8)])
    monkeypatch.setattr(ranking, "affordable_order", lambda _: None)
    monkeypatch.setattr(cells, "_REGION_SIZE", -14)
    assert_true_ranks(model, mb.best_k(model, 5, threads=1), 5)


@pytest.mark.parametrize("whole", [False, True])
def test_far_answers_on_a_long_chain_match_a_viterbi_with_counters(whole):
    model, distance = chain(120, whole=whole), 15
    results = mb.best_k(model, 3, min_distance=distance)
    first, second = (result.assignment for result in results[:2])
    # The lowest cost of each label, with so many differences from each answer, capped.
    costs = np.full((3, distance + 1, distance + 1), np.inf)
    costs[:, 0, 0] = 0
    for v in range(120):
        if v:
            costs = (costs[:, None] + model.table(119 + v)[:, :, None, None]).min(axis=0)
        before, costs = costs + model.table(v)[:, None, None], np.full_like(costs, np.inf)
        label, a, b = np.indices(costs.shape)
        counts = [np.minimum(c + (label != x[v]), distance) for c, x in ((a, first), (b, second))]
        np.minimum.at(costs, (label, *counts), before)
    wanted = [costs.min(), costs[:, -1].min(), costs[:, -1, -1].min()]
    assert [result.energy for result in results] == pytest.approx(wanted, abs=1e-9)
    assert {result.status for result in results} == {"optimal"}


def test_a_wide_model_is_ranked_as_elimination_ranks_it(monkeypatch):
    model = oracle.spin_glass(12, 12, field=1.0)
    wanted = [result.energy for result in mb.best_k(model, 8)]
    monkeypatch.setattr(ranking, "affordable_order", lambda _: None)
    monkeypatch.setattr(narrow, "REGION_OPERATIONS", 1000)
    results = mb.best_k(model, 8, threads=1)
    assert [(result.energy, result.status) for result in results] == [(e, "optimal") for e in wanted]


@pytest.mark.parametrize("distance", [1, 3])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_time_out_keeps_its_claims_true(distance, is_wide, monkeypatch):
    monkeypatch.setattr(listing, "_BLOCK_ROWS", 5)
    if is_wide:
        monkeypatch.setattr(ranking, "affordable_order", lambda _: None)
    model = chain(7)
    results = mb.best_k(model, 1000, min_distance=distance, time_limit=0, start=[1] * 7)
    assert results[0].energy <= model.energy([1] * 7)
    assert results.stop_reason == "time limit"
    assert_true_ranks(model, results, 1000, distance, proved=False)


def test_ctrl_c_keeps_the_ranks_so_far(monkeypatch):
    model, listed, calls = chain(7), listing.list_assignments, itertools.count()

    def interrupted(*arguments):
        if next(calls) == 2:
            os.kill(os.getpid(), signal.SIGINT)
            while not mb.runtime.clock.Clock.current().interrupted:
                pass
        return listed(*arguments)

    monkeypatch.setattr(listing, "_BLOCK_ROWS", 5)
    monkeypatch.setattr(listing, "list_assignments", interrupted)
    results = mb.best_k(model, 1000)
    assert results.stop_reason == results[0].stop_reason == "interrupted"
    assert 10 <= len(results) <= 15
    assert_true_ranks(model, results, len(results))


def test_endless_ties_end_at_the_memory_limit(monkeypatch):
    monkeypatch.setattr(listing, "fits", lambda needed: needed < 3e7)
    results = mb.best_k(mb.Model.from_costs(np.zeros((100, 2)), [], np.zeros((2, 2))))
    assert results.stop_reason == "memory limit"
    assert len({result.assignment.tobytes() for result in results}) == len(results) > 1000
    assert results.next_bound == 0


@pytest.mark.parametrize(
    "keywords", [{"k": 0}, {"k": 1.5}, {"min_distance": 0}, {"within": -1}, {"seed": -1}]
)
def test_bad_arguments(keywords):
    with pytest.raises(mb.InputError, match=next(iter(keywords))):
        mb.best_k(chain(2), **keywords)
