"""LOC-ALGO on several threads is the run on one."""

import itertools
import threading

import networkx as nx
import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.structure.adjacency import adjacency_of_edges
from mapbench.kernels.structure.landmarks import landmark_places
from mapbench.solvers.local import loc, loc_crew, loc_search
from mapbench.solvers.local.loc_crew import LocCrew
from mapbench.solvers.run import Run
from mapbench.solvers.start import untimed_run
from tests.oracle import spin_glass


@pytest.fixture
def rounds(monkeypatch):
    """Has small models use threads from the second slice on. Lists each round's steps, None if undone."""
    monkeypatch.setattr(loc, "available_cores", lambda: 64)
    monkeypatch.setattr(loc_crew, "NODES_PER_THREAD", 1)
    monkeypatch.setattr(loc_crew, "MOST_TOUCHING", 64)
    monkeypatch.setattr(loc_search, "_WORTH_A_CREW", 0)
    monkeypatch.setattr(LocCrew, "is_ready", property(lambda crew: crew._laid_out.result()))
    sizes, advance = [], LocCrew.advance

    def counted(*arguments):
        taken = advance(*arguments)
        sizes.append(taken and len(taken[0]))
        return taken

    monkeypatch.setattr(LocCrew, "advance", counted)
    return sizes


def glass_on(graph):
    rng = np.random.default_rng(0)
    edges = rng.permutation(len(graph))[np.array(nx.convert_node_labels_to_integers(graph).edges)]
    return mb.Model.from_ising(rng.normal(size=len(graph)) / 10, edges, rng.normal(size=len(edges)))


def triples(count):
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 4, count)
    scopes = [[v, v + 1, v + 7] for v in range(count - 7)]
    return mb.Model.from_factors(sizes, [(scope, rng.integers(4, size=sizes[scope])) for scope in scopes])


def pieces(count):
    return glass_on(nx.disjoint_union_all([nx.cycle_graph(5 + index % 4) for index in range(count)]))


def assert_same(result, expected):
    assert np.array_equal(result.assignment, expected.assignment)
    for name in ("energy", "lower_bound", "status", "stop_reason"):
        assert getattr(result, name) == getattr(expected, name)
    np.testing.assert_equal(dict(result.details), dict(expected.details))


CASES = {
    "grid": (lambda: spin_glass(60, 60), {}),
    "single sites": (lambda: spin_glass(60, 60), {"radius": 1}),
    "radii in turn": (lambda: spin_glass(40, 40), {"radius": (2, 7, 3), "iterations": 2000, "skip": False}),
    "a long tail": (lambda: spin_glass(40, 40), {"phi": 0.6, "K": 10**6, "record": True}),
    "ties on a torus": (lambda: mb.generate("torus", "pm-j", shape=(12, 12, 12)), {"radius": 2}),
    "forbidden entries": (lambda: mb.generate("grid", "hardcore", shape=(50, 30)), {"record": True}),
    "evidence": (lambda: spin_glass(40, 40).given(dict.fromkeys(range(0, 1600, 3), 1)), {"radius": 3}),
    "shrunk": (lambda: mb.generate("grid", "potts", shape=(30, 30), labels=6), {"iterations": 1500}),
    "geometric": (lambda: mb.generate("geometric", "gaussian", n=2000), {"radius": 3}),
    "arity three": (lambda: triples(1500), {"radius": 2}),
    "a hub": (lambda: glass_on(nx.wheel_graph(1000)), {"iterations": 3000}),
    "dense": (lambda: glass_on(nx.complete_graph(30)), {"radius": (1, 1, 2), "memory_mb": 0.02}),
}


@pytest.mark.parametrize("case", CASES)
def test_any_number_of_threads_gives_the_run_of_one(rounds, case):
    model, options = CASES[case][0](), CASES[case][1]
    alone, before = mb.solve(model, "loc", threads=1, seed=3, **options), threading.active_count()
    for threads in (2, 5):
        rounds.clear()
        assert_same(mb.solve(model, "loc", threads=threads, seed=3, **options), alone)
        assert sum(rounds) > alone.details["iterations"] / 2
    assert threading.active_count() == before


def with_an_odd_cycle(model):
    """Beside the model, three variables that must all differ."""
    count, differ = model.num_variables, np.where(np.eye(2), np.inf, 0)
    factors = [(model.scope(factor), model.table(factor)) for factor in range(model.num_factors)]
    cycle = [((count + v, count + (v + 1) % 3), differ) for v in range(3)]
    return mb.Model.from_factors([2] * (count + 3), factors + cycle)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (lambda: pieces(300), {"radius": 5}),
        (lambda: pieces(300), {"radius": 5, "record": True}),
        (lambda: with_an_odd_cycle(spin_glass(30, 30)), {"radius": 2}),
        (
            lambda: spin_glass(20, 20),
            {"radius": (2,) * 1500 + (5,), "iterations": 4000, "too_wide": "exact", "memory_mb": 0.002},
        ),
    ],
)
def test_a_round_in_which_the_order_matters_is_undone(rounds, model, options):
    assert_same(
        mb.solve(model(), "loc", threads=3, **options), mb.solve(model(), "loc", threads=1, **options)
    )
    assert rounds[-1] is None


def test_a_run_that_is_stopped_is_a_prefix_and_can_go_on(rounds, monkeypatch):
    model, solver, total = spin_glass(60, 60), mb.solver("loc", radius=4), 20_000
    monkeypatch.setattr(loc_crew, "_WORK_BETWEEN_LOOKS", 1)
    together, alone = (solver.prepare(untimed_run(model)[0]) for _ in range(2))
    looks, stops = itertools.count(1), 0
    monkeypatch.setattr(
        Run, "out_of_time", property(lambda run: run is together.run and next(looks) % 40 == 0)
    )
    monkeypatch.setattr(LocCrew, "_size_next_round", lambda crew, *_: setattr(crew, "_round_size", 2000))
    while together.steps < total:
        stops += together.iterate(total, threads=3) == "time limit"
        alone.iterate(together.steps)
        np.testing.assert_equal(tuple(together.state), tuple(alone.state))
    assert sum(0 < size < 2000 for size in rounds) > 3


def test_threads_that_would_only_wait_or_have_no_room_are_not_used(rounds, monkeypatch):
    monkeypatch.setattr(loc_crew, "MOST_TOUCHING", 0.75)
    mb.solve(glass_on(nx.wheel_graph(1000)), "loc", threads=2, iterations=3000)
    monkeypatch.setattr(loc_crew, "affordable", lambda wanted, share: wanted - 1)
    mb.solve(spin_glass(60, 60), "loc", threads=2, radius=2)
    assert rounds == []


def test_a_system_with_no_thread_to_spare_gives_the_same_run(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(loc, "available_cores", lambda: 2)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    model = spin_glass(150, 150)
    assert_same(*(mb.solve(model, "loc", radius=2, threads=threads) for threads in (2, 1)))


@pytest.mark.parametrize(
    ("graph", "exact"),
    [(nx.grid_2d_graph(9, 14), True), (nx.random_geometric_graph(150, 0.12, seed=0), False)],
)
def test_places_never_overstate_a_distance(graph, exact):
    graph = nx.convert_node_labels_to_integers(graph)
    places, _ = landmark_places(adjacency_of_edges(len(graph), np.array(graph.edges)), np.zeros(1, np.int64))
    apart, distances = np.abs(places[:, None] - places).max(axis=2), nx.floyd_warshall_numpy(graph)
    assert (apart <= distances).all()
    assert not exact or apart.mean() > 0.9 * distances.mean()
