import math

import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.cuts.shortlisting import shortlisted
from mapbench.kernels.dual_bound import dual_bound
from mapbench.runtime.clock import Clock
from mapbench.solvers.cuts import shortlist
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.solvers.run import Run
from mapbench.spare_memory import TooLargeError
from tests import oracle
from tests.cuts.models import graph_of, montage, noisy_grid, random_pairwise, slope, truncated


def run_on(model):
    return Run(model, graph_of(model), True, Clock(), math.inf, np.random.default_rng(0), 1)


@pytest.mark.parametrize(("count", "labels"), [(7, 4), (4, 12)])
@pytest.mark.parametrize("forbidden", [0, 0.3])
def test_any_tables_give_an_honest_result(count, labels, forbidden):
    for seed in range(25):
        model = random_pairwise(np.random.default_rng(seed), count, labels, forbidden)
        oracle.assert_honest(model, mb.solve(model, "shortlist"))


@pytest.mark.parametrize("seed", range(3))
def test_a_truncated_quadratic_ends_near_the_bound_where_expansion_does_not(seed):
    model = slope(seed)
    bound = mb.solve(model, "trws", max_iterations=500).lower_bound
    assert mb.solve(model, "shortlist").energy < 1.005 * bound < mb.solve(model, "expansion").energy


def test_max_rounds():
    model = noisy_grid(np.random.default_rng(0), 30, truncated(12, 2), 0.5)
    result = mb.solve(model, "shortlist", max_rounds=1)
    assert (result.stop_reason, result.details["rounds"]) == ("iteration limit", 1)


def test_without_room_for_messages_the_cuts_go_on(monkeypatch):
    def refuse(*_, **__):
        raise TooLargeError

    monkeypatch.setattr(shortlist, "DualAscent", refuse)
    model = noisy_grid(np.random.default_rng(0), 20, truncated(12, 2), 0.5)
    result = mb.solve(model, "shortlist")
    assert mb.solve(model, "expansion", start=result.assignment).energy == result.energy


def test_labels_from_elsewhere_are_fused_in_during_a_cycle():
    model = slope(0)
    good = mb.solve(model, "shortlist").assignment
    alone, helped = run_on(model), run_on(model)
    next(shortlist.rounds(alone))
    half = np.where(np.arange(len(good)) < len(good) // 2, good, helped.cheapest_labels())
    helped.pause = lambda: helped.offer(half)
    next(shortlist.rounds(helped))
    assert helped.best_cost < min(alone.best_cost, alone.offer(half))


def test_it_applies_to_tables_that_favour_agreement():
    rng = np.random.default_rng(0)
    for model in (slope(0), montage(1e5), montage(np.inf), noisy_grid(rng, 9, truncated(60, 1))):
        assert shortlist.applies(graph_of(model))
    for table in (truncated(2, 1), np.eye(5), 1 - np.eye(5)[[1, 2, 3, 4, 0]], rng.random((9, 9))):
        assert not shortlist.applies(graph_of(noisy_grid(rng, 9, table)))
    assert not shortlist.applies(graph_of(random_pairwise(rng, 50, 6)))


def test_shortlists_are_longer_where_beliefs_are_flat():
    beliefs = np.concatenate([[7, 1007, np.inf], 5 + np.arange(40.0)[::-1], 1000 * np.arange(157.0)])
    alive = shortlisted(np.array([0, 3, 43, 200]), beliefs, 10)
    assert np.flatnonzero(alive).tolist() == [0, *range(27, 43), 43]


def test_momentum_raises_the_bound_sooner_and_keeps_it_valid():
    graph = graph_of(slope(0, side=48))
    plain, quick = DualAscent(graph), DualAscent(graph)
    plain.sweep(40)
    assert not quick.accelerate(3, lambda: [5000])
    quick.accelerate(25)
    assert plain.bound() < quick.bound() <= dual_bound(graph, quick.messages) * (1 + 1e-9)
