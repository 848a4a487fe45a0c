"""Lemma 4: the exact boundary probability, and where the printed bound holds."""

import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.generators import generate_graph
from mapbench.graphs import adjacency
from mapbench.theory import boundary_probability, parameters, truncation_term
from tests.theory import cases
from tests.theory.cases import FAMILIES, seeds

graphs = st.builds(lambda *key: cases.medium_graph(*key).to_networkx(), st.sampled_from(FAMILIES), seeds)
graphs |= st.builds(nx.gnm_random_graph, st.integers(2, 12), st.integers(1, 20), seeds)
phis = st.sampled_from([1e-12, 0.001, 0.3, 0.9, 0.999, 1.0]) | st.floats(0.01, 1)
largest_radii = st.integers(1, 12) | st.sampled_from([25, 10**4, 10**30])


def by_definition(graph, phi, K):
    """The weight of the balls that hold one end, and of the truncation, over that of balls that hold any."""
    distance = nx.floyd_warshall_numpy(graph)
    ends = distance[np.array(graph.edges)]
    near, far, K = ends.min(axis=1), ends.max(axis=1), min(K, 10**6)
    touching, holding = (np.where(d < K, (1 - phi) ** d, 0) for d in (near, far))
    cut = ((near == K - 1) & (far == K)).sum(axis=1) * (1 - phi) ** K
    return (touching - holding).sum(axis=1) / touching.sum(axis=1), cut / touching.sum(axis=1)


@given(graphs, phis, largest_radii)
def test_the_searches_give_the_formula(graph, phi, K):
    probability, truncation = by_definition(graph, phi, K)
    assert boundary_probability(graph, phi, K) == pytest.approx(probability, rel=1e-12, abs=1e-15)
    assert truncation_term(graph, phi, K) == pytest.approx(truncation, rel=1e-12, abs=2e-16 * phi)


@given(graphs, phis, largest_radii)
def test_it_is_at_most_phi_plus_the_truncation_term_with_equality_if_bipartite(graph, phi, K):
    probability, limit = boundary_probability(graph, phi, K), phi + truncation_term(graph, phi, K)
    assert (probability <= limit).all()
    if nx.is_bipartite(graph):
        assert probability == pytest.approx(limit, rel=1e-12)


@given(graphs, phis, st.integers(1, 3))
def test_it_is_at_most_phi_once_k_exceeds_the_diameter(graph, phi, excess):
    diameter = max(nx.diameter(graph.subgraph(part)) for part in nx.connected_components(graph))
    assert (boundary_probability(graph, phi, diameter + excess) <= phi).all()
    assert (truncation_term(graph, phi, diameter + excess) == 0).all()


def test_counterexamples_to_lemma_4_as_printed():
    # Centres a, b and c touch the edge ab with weights 1, 1 and 1/2, and split it with weight 1/2 each.
    assert boundary_probability(nx.path_graph("abc"), 0.5, 2) == pytest.approx([0.6, 0.6])
    means = [boundary_probability(nx.grid_2d_graph(12, 12), 0.3, K).mean() for K in (3, 6, 1000)]
    assert means == pytest.approx([0.584, 0.382, 0.300], abs=5e-4)


def test_values_follow_each_kind_of_graphs_own_edge_order():
    edges = [(3, 2), (0, 1), (2, 0), (1, 2), (4, 3), (1, 0)]
    simple = nx.Graph(sorted(edges, key=sorted))
    simple = nx.compose(nx.empty_graph(5), simple)
    exact = dict(zip(map(frozenset, simple.edges), by_definition(simple, 0.3, 2)[0], strict=True))

    def assert_follows(graph, order):
        expected = [exact.get(frozenset(edge), 0) for edge in order]
        assert boundary_probability(graph, 0.3, 2) == pytest.approx(expected)

    for kind in (nx.Graph, nx.DiGraph, nx.MultiGraph):
        graph = kind([*edges, (4, 4)])
        assert_follows(nx.relabel_nodes(graph, lambda node: f"v{node}"), graph.edges())
    assert_follows(mb.graphs.Graph(5, edges), edges)
    assert_follows(mb.Model.from_costs(np.zeros((5, 2)), edges, np.eye(2)), edges)
    assert_follows(adjacency(simple), adjacency(simple).edges().tolist())
    assert boundary_probability(nx.empty_graph(3), 0.3, 2).shape == (0,)
    assert boundary_probability(nx.Graph(), 0.3, 2).shape == (0,)


def test_balls_do_not_grow_through_an_observed_variable():
    ring = mb.generate("cycle", n=5).given({0: 1})
    chain = boundary_probability(nx.path_graph(4), 0.3, 3)
    assert boundary_probability(ring, 0.3, 3) == pytest.approx([0, *chain, 0])
    assert mb.theory.boundary(ring, [0, 1, 1, 2, 2]).tolist() == [False, False, True, False, False]


def test_it_scales_to_100_000_nodes():
    grid = generate_graph("grid", shape=(317, 317))
    # Away from the border the layers around an edge hold 2, 6 and 10 nodes.
    inner = 0.3 + 10 * 0.7**3 / (2 + 6 * 0.7 + 10 * 0.7**2)
    assert np.median(boundary_probability(grid, 0.3, 3)) == pytest.approx(inner)
    phi, K = parameters(0.5, 2, 2)
    assert (boundary_probability(grid, phi, K) == phi).all()
    # An odd cycle is not bipartite, so here the searches run, and must stop where the terms vanish.
    assert boundary_probability(generate_graph("cycle", n=100_001), 0.5, 10**9) == pytest.approx(0.5, 1e-15)


@pytest.mark.parametrize(("phi", "K"), [(0, 3), (1.5, 3), (math.nan, 3), (0.3, 0), (0.3, 2.5), ("a", 3)])
def test_a_bad_law_is_refused(phi, K):
    with pytest.raises(mb.OptionError, match=r"^(phi|K) must"):
        boundary_probability(nx.path_graph(3), phi, K)
