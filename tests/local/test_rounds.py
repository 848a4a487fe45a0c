import itertools

import numpy as np
import pytest

import mapbench as mb
from mapbench.solvers.local import packing, vns
from mapbench.solvers.start import untimed_run


def hardcore(**parameters):
    return mb.generate("expander", "hardcore", n=30, degree=4, **parameters)


def independent_set(table, flipped):
    """Whole weights on an expander, with the labels of the `flipped` variables exchanged."""
    edges = mb.generators.generate_graph("expander", n=30, degree=4).edges
    unary = np.stack([np.zeros(30), -np.random.default_rng(0).integers(0, 5, 30)], axis=1)
    order = [[1, 0] if flip else [0, 1] for flip in flipped]
    factors = [((v,), unary[v, order[v]]) for v in range(30)]
    factors += [((u, v), np.array(table)[np.ix_(order[u], order[v])]) for u, v in edges.tolist()]
    return mb.Model.from_factors([2] * 30, factors, "costs")


def photographs():
    """Three ways to take each, or none; some pairs and triples of ways clash."""
    rng = np.random.default_rng(0)
    factors = [((v,), [0, 0, 0, rng.choice([1, 2, 1000])]) for v in range(10)]
    for arity in [2] * 30 + [3] * 15:
        table = np.zeros([4] * arity)
        table[(slice(3),) * arity] = np.where(rng.random([3] * arity) < 0.5, np.inf, 0)
        factors.append((rng.choice(10, arity, replace=False).tolist(), table))
    return mb.Model.from_factors([4] * 10, factors, "costs")


PACKINGS = {
    "forbidden": hardcore,
    "penalty": lambda: hardcore(penalty=2),
    "mixed polarity": lambda: independent_set([[0, 0], [0, np.inf]], np.arange(30) % 3 == 0),
    "with margins": lambda: independent_set([[0, -1], [-1, 9.0]], [False] * 30),
    "flipped margins": lambda: independent_set([[0, -1], [-1, 9.0]], [True] * 30),
    "photographs": photographs,
}


@pytest.mark.parametrize("kind", PACKINGS)
@pytest.mark.parametrize("name", ["packing", "vns"])
def test_small_packings_are_solved(name, kind):
    model = PACKINGS[kind]()
    assert packing.applies(untimed_run(model)[0].graph)
    assert mb.solve(model, name).energy == pytest.approx(mb.solve(model, "elimination").energy)


@pytest.mark.parametrize(
    "model", [hardcore(penalty=0.1), mb.generate("grid", "ising"), mb.generate("grid", "random")]
)
def test_other_models_go_to_vns(model):
    assert not packing.applies(untimed_run(model)[0].graph)
    assert mb.solve(model, "packing", rounds=1).details["searches"] == ["vns"]


def test_vns_finds_the_optimum_among_many_forbidden_entries():
    model = mb.generate("strip", "random", length=12, width=3, labels=8, forbidden=0.6)
    result = mb.solve(model, "vns", start=np.zeros(36, int))
    assert result.energy == pytest.approx(mb.solve(model, "elimination").energy)


SEARCHES = [
    (packing, mb.generate("expander", "hardcore", n=1000, degree=8)),
    (vns, mb.generate("expander", "random", n=300, degree=6, labels=6, forbidden=0.1)),
]


@pytest.mark.parametrize(("module", "model"), SEARCHES)
def test_rounds_do_not_depend_on_the_slices(module, model):
    def costs(work):
        run = untimed_run(model)[0]
        run.slices = lambda *_: itertools.repeat(work)
        return [run.best_cost for _ in itertools.islice(module.rounds(run), 8)]

    assert costs(7001) == costs(1 << 30)
    assert len(set(costs(1 << 30))) > 1


def test_vns_improves_on_labels_that_arrive_between_rounds():
    model = mb.generate("grid", "random", shape=(30, 30), labels=5)
    better, run = mb.solve(model, "vns", rounds=20, seed=1), untimed_run(model)[0]
    search = vns.rounds(run)
    list(itertools.islice(search, 3))
    alone, given = run.best_cost, run.offer(better.assignment)
    list(itertools.islice(search, 5))
    assert run.best_cost < given < alone
