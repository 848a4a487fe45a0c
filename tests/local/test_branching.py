import itertools

import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.labels.discrepancy_search import search
from mapbench.kernels.labels.region_layout import gather, subproblem_for
from mapbench.kernels.labels.splicing import spliced
from mapbench.kernels.labels.table_rows import both_ways
from mapbench.solvers.start import untimed_run


def tangle(rng, forbidden, whole):
    sizes, factors = rng.integers(1, 6, 7), []
    for arity in rng.choice([1, 2, 2, 2, 2, 3, 4], 16):
        scope = rng.choice(7, arity, replace=False)
        table = rng.integers(0, 9, sizes[scope]).astype(float) if whole else rng.random(sizes[scope])
        table[rng.random(table.shape) < forbidden] = np.inf
        table.flat[rng.integers(table.size)] = 0
        factors.append((scope.tolist(), table))
    return untimed_run(mb.Model.from_factors(sizes, factors, "costs"))[0]


def laid_out(run, region, labels, room=4096):
    problem = subproblem_for(both_ways(run.graph), run.incidence, len(region), room)
    problem.status["variables"], problem.variables["origin"] = len(region), region
    problem.position[region] = np.arange(len(region))
    return problem, gather(problem, labels, np.inf)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("forbidden", [0, 0.1, 0.25])
def test_an_unlimited_search_agrees_with_brute_force(forbidden, whole):
    rng, feasible = np.random.default_rng(1), 0
    for _ in range(40):
        run = tangle(rng, forbidden, whole)
        graph, region = run.graph, rng.permutation(7)[: rng.integers(5, 8)]
        labels = rng.integers(graph.cardinalities).astype(np.int32)
        problem, _ = laid_out(run, region, labels)
        status = problem.status[0]
        status["ceiling"], status["step"], status["grain"] = 1000, 1e-9, rng.choice([1e-9, 0.3])
        status["discrepancies"] = 1 << 40
        while not search(problem, status["work"] + 500):
            pass
        labels[region] = problem.variables["best"]
        found, lowest = total_cost(graph, labels), np.inf
        for choice in itertools.product(*map(range, graph.cardinalities[region])):
            labels[region] = choice
            lowest = min(lowest, total_cost(graph, labels))
        assert status["complete"]
        assert found == pytest.approx(lowest)
        feasible += lowest < np.inf
    assert feasible >= 10


def test_a_search_that_skips_branches_is_not_complete():
    run = untimed_run(mb.generate("expander", "random", n=20, degree=6, labels=4))[0]
    problem, cost = laid_out(run, np.arange(20), np.zeros(20, np.int32))
    problem.status["ceiling"], problem.status["grain"] = cost, 0.01
    assert search(problem, 1 << 40)
    assert problem.status["found"]
    assert not problem.status["complete"]


def test_a_region_that_does_not_fit_is_refused():
    run = untimed_run(mb.generate("cycle", "random", n=20, labels=4))[0]
    assert laid_out(run, np.arange(20), np.zeros(20, np.int32), room=200)[1] == -1


def test_splicing_takes_the_better_of_each_patch():
    unary = np.array([[0, 1], [0, 0], [1, 0]], float)
    run = untimed_run(mb.Model.from_costs(unary, [(0, 1), (1, 2)], np.array([[0, 0], [0, 1.0]])))[0]
    old, new = np.array([[0, 0, 0], [1, 0, 1]], np.int32)
    assert spliced(run.graph, run.incidence, old, new).tolist() == [0, 0, 1]
