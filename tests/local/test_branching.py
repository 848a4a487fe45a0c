import itertools

import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.labels.depth_first import ENDED, FULL, search
from mapbench.kernels.labels.region_layout import fill, gather, region_for
from mapbench.kernels.labels.splicing import spliced
from mapbench.kernels.labels.workspace import Room, workspace_for
from mapbench.solvers.start import untimed_run
from tests.exact.tangles import tangle


def laid_out(run, members, labels, kind=np.int64, state=4096, tables=1 << 14):
    room = Room(len(members), 128, state, tables, 1000)
    space, region = workspace_for(room, kind, 40), region_for(run.graph.num_variables, room)
    space.status["variables"], space.variables["origin"] = len(members), members
    space.status["pause_at"] = space.status["halved"] = 1 << 60
    region.position[members] = np.arange(len(members))
    scale = 1.0 if kind is np.int32 else 2.0**40
    fits = gather(run.graph, run.incidence, space, region, labels, np.inf) >= 0
    space.status["wanted"] = 1000 * scale
    return space if fits and fill(run.graph, space, region, np.inf, scale) else None


def finish(space):
    while (outcome := search(space, space.status[0]["work"] + 500)) != ENDED:
        assert outcome != FULL


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("forbidden", [0, 0.1, 0.25])
def test_an_unlimited_search_agrees_with_brute_force(forbidden, whole):
    rng, feasible = np.random.default_rng(1), 0
    for _ in range(40):
        run = untimed_run(tangle(rng, rng.integers(1, 6, 7), 16, forbidden, whole))[0]
        graph, members = run.graph, rng.permutation(7)[: rng.integers(5, 8)]
        labels = rng.integers(graph.cardinalities).astype(np.int32)
        space = laid_out(run, members, labels, np.int32 if whole else np.int64)
        space.status["grain"] = rng.choice([0, 0.002]) * space.status["wanted"]
        space.status["discrepancies"] = 1 << 40
        finish(space)
        labels[members] = space.variables["best"]
        found, lowest = total_cost(graph, labels), np.inf
        for choice in itertools.product(*map(range, graph.cardinalities[members])):
            labels[members] = choice
            lowest = min(lowest, total_cost(graph, labels))
        assert found == pytest.approx(lowest)
        feasible += lowest < np.inf
    assert feasible >= 10


def test_a_search_without_discrepancies_makes_one_descent():
    run = untimed_run(mb.generate("expander", "random", n=20, degree=6, labels=4))[0]
    space = laid_out(run, np.arange(20), np.zeros(20, np.int32))
    finish(space)
    assert space.status["node"] <= 21
    assert space.status["ceiling"] < 1000 * 2**40


@pytest.mark.parametrize("room", [{"state": 200}, {"tables": 200}])
def test_a_region_that_does_not_fit_is_refused(room):
    run = untimed_run(mb.generate("cycle", "random", n=20, labels=4))[0]
    assert laid_out(run, np.arange(20), np.zeros(20, np.int32), **room) is None


def test_splicing_takes_the_better_of_each_patch():
    unary = np.array([[0, 1], [0, 0], [1, 0]], float)
    run = untimed_run(mb.Model.from_costs(unary, [(0, 1), (1, 2)], np.array([[0, 0], [0, 1.0]])))[0]
    old, new = np.array([[0, 0, 0], [1, 0, 1]], np.int32)
    assert spliced(run.graph, run.incidence, old, new).tolist() == [0, 0, 1]
