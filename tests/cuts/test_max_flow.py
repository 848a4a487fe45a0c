from itertools import repeat

import numpy as np
import pytest
from ortools.graph.python.max_flow import SimpleMaxFlow

import mapbench as mb
from mapbench.kernels.cuts.strong_components import strong_components
from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.reduction.propagation import UNTIMED
from mapbench.model.builders import lattice_edges
from mapbench.solvers.cuts.binary import submodular_form
from mapbench.solvers.cuts.cut import Cut
from tests.cuts.models import POTTS, flipped_submodular, graph_of, noisy_grid, random_edges


def cut_of(model):
    return Cut(submodular_form(graph_of(model)))


@pytest.mark.parametrize("seed", range(60))
def test_flow_and_smallest_cut_match_ortools(seed):
    rng = np.random.default_rng(seed)
    count = 900
    edges = [lattice_edges((30, 30)), lattice_edges((9, 10, 10)), random_edges(rng, count, 2500)][seed % 3]
    excess = rng.integers(-40, 41, count) * (rng.random(count) < rng.choice([0.03, 0.3, 1]))
    capacities = rng.integers(rng.choice([3, 20, 60]), size=(len(edges), 2))
    tables = np.zeros((len(edges), 2, 2))
    tables[:, 1, 0], tables[:, 0, 1] = capacities.T
    unary = np.maximum(excess[:, None] * [1, -1], 0)
    cut = cut_of(mb.Model.from_costs(unary, edges, tables))
    assert cut.maximise(UNTIMED)

    peer, nodes, source, sink = SimpleMaxFlow(), np.arange(count), count, count + 1
    peer.add_arcs_with_capacity(edges.ravel(), edges[:, ::-1].ravel(), capacities.ravel())
    peer.add_arcs_with_capacity(np.full(count, source), nodes, unary[:, 0])
    peer.add_arcs_with_capacity(nodes, np.full(count, sink), unary[:, 1])
    assert peer.solve(source, sink) == peer.OPTIMAL
    assert cut.network.flow == peer.optimal_flow()
    assert {*np.flatnonzero(cut.labels()), source} == set(peer.get_source_side_min_cut())


def test_slices_change_nothing():
    model = noisy_grid(np.random.default_rng(0), 25, POTTS)
    whole, sliced = cut_of(model), cut_of(model)
    assert whole.maximise(UNTIMED)
    assert sliced.maximise(repeat(1))
    assert (whole.network.arcs == sliced.network.arcs).all()
    assert whole.network.flow == sliced.network.flow


def test_an_unfinished_flow_gives_a_bound():
    model = noisy_grid(np.random.default_rng(0), 25, POTTS)
    whole, part = cut_of(model), cut_of(model)
    whole.maximise(UNTIMED)
    assert not part.maximise([500])
    assert 0 < part.bound(False) < whole.bound(False)


def test_stamps_may_wrap_around():
    model = noisy_grid(np.random.default_rng(0), 25, POTTS)
    plain, wrapped = cut_of(model), cut_of(model)

    def budgets():
        wrapped.network.state["stamp"] = 2**32 - 100
        yield from UNTIMED

    plain.maximise(UNTIMED)
    wrapped.maximise(budgets())
    assert wrapped.network.state["stamp"] < 2**31
    assert (plain.labels() == wrapped.labels()).all()


def test_messages_prove_the_flow():
    rng = np.random.default_rng(0)
    for _ in range(100):
        cut = cut_of(flipped_submodular(rng, [1.0], forbidden=0))
        cut.maximise(UNTIMED)
        assert dual_bound(cut.graph, cut.messages()) == pytest.approx(cut.network.flow, abs=1e-12)


def test_messages_take_over_when_the_worst_case_is_too_coarse():
    cut = cut_of(noisy_grid(np.random.default_rng(0), 25, POTTS))
    cut.maximise(UNTIMED)
    cut.network.state["exposed"] = 10**12
    assert cut.bound(False) == pytest.approx(cut.network.flow, rel=1e-13)


def test_strong_components_are_numbered_downstream_first():
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 3), (5, 0), (4, 6), (6, 5)]
    cut = cut_of(mb.Model.from_costs(np.zeros((7, 2)), edges, [[0, 0], [1, 0]]))
    assert strong_components(cut.network, np.arange(7) < 6).tolist() == [2, 2, 2, 1, 1, 3, 0]
