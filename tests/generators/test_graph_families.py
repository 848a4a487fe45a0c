"""Each family builds the graph that it names."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from mapbench.generators import GRAPH_FAMILIES, generate_graph
from tests.generators.families import parameters_of


def edge_set(edges):
    return {frozenset(edge) for edge in edges}


@pytest.mark.parametrize("family", GRAPH_FAMILIES)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_graphs_are_simple_connected_and_as_large_as_forecast(family, data, seed):
    parameters = data.draw(parameters_of(family))
    graph = generate_graph(family, seed=seed, **parameters)
    simple = graph.to_networkx()
    nodes, edges = GRAPH_FAMILIES[family](**parameters).size()
    assert list(simple) == list(range(nodes))
    assert simple.number_of_edges() == graph.num_edges
    assert nx.number_of_selfloops(simple) == 0
    assert family == "geometric" or nx.is_connected(simple)
    assert family in ("geometric", "doubling") or graph.num_edges == edges


@pytest.mark.parametrize("family", ["geometric", "doubling"])
def test_random_edge_counts_are_near_their_forecast(family):
    _, edges = GRAPH_FAMILIES[family](n=20_000).size()
    assert generate_graph(family, n=20_000).num_edges == pytest.approx(edges, rel=0.04)


@pytest.mark.parametrize("family", ["grid", "torus"])
@given(parameters=parameters_of("grid"))
def test_lattices_join_the_cells_one_step_apart(family, parameters):
    graph, shape = generate_graph(family, **parameters), parameters["shape"]
    cells = np.array(list(np.ndindex(*shape)))
    steps = abs(cells[:, None] - cells)
    if family == "torus":
        steps = np.minimum(steps, shape - steps)
    assert edge_set(graph.edges.tolist()) == edge_set(np.argwhere(steps.sum(axis=2) == 1).tolist())
    assert graph.grid_shape == tuple(shape)


@pytest.mark.parametrize(
    ("family", "parameters", "expected"),
    [
        ("path", {"n": 7}, nx.path_graph(7)),
        ("cycle", {"n": 7}, nx.cycle_graph(7)),
        ("strip", {"length": 6, "width": 2}, nx.ladder_graph(6)),
        ("sierpinski", {"level": 0}, nx.complete_graph(3)),
        ("laakso", {"level": 1}, nx.Graph(["ab", "bc", "bd", "ce", "de", "ef"])),
        ("doubling", {"n": 9, "dimension": 1}, nx.path_graph(9)),
    ],
)
def test_known_small_graphs(family, parameters, expected):
    assert nx.is_isomorphic(generate_graph(family, **parameters).to_networkx(), expected)


def test_fractals_have_their_known_degrees_and_diameters():
    gasket, laakso = (generate_graph(family, level=3).to_networkx() for family in ("sierpinski", "laakso"))
    assert (nx.degree_histogram(gasket), nx.diameter(gasket)) == ([0, 0, 3, 0, 39], 2**3)
    assert (nx.degree_histogram(laakso), nx.diameter(laakso)) == ([0, 2, 86, 86], 4**3)


@given(parameters=parameters_of("geometric"), seed=st.integers(0, 2**32))
def test_geometric_points_keep_apart_and_near_ones_are_joined(parameters, seed):
    graph, family = (
        generate_graph("geometric", seed=seed, **parameters),
        GRAPH_FAMILIES["geometric"](**parameters),
    )
    distances = pdist(graph.positions)
    assert (distances >= family.separation).all()
    assert edge_set(graph.edges.tolist()) == edge_set(
        np.argwhere(squareform(distances <= family.reach())).tolist()
    )


@pytest.mark.parametrize(("degree", "separation"), [(3, 0.75), (6, 0.01), (12, 0.5)])
def test_geometric_mean_degree(degree, separation):
    graph = generate_graph("geometric", n=20_000, degree=degree, separation=separation)
    assert 2 * graph.num_edges / graph.num_nodes == pytest.approx(degree, rel=0.06)


@pytest.mark.parametrize("family", ["geometric", "doubling", "expander"])
def test_numbering_hides_the_geometry(family):
    edges = generate_graph(family, n=6000).edges
    assert abs(edges[:, 0] - edges[:, 1]).mean() == pytest.approx(6000 / 3, rel=0.05)


@pytest.mark.parametrize("family", ["geometric", "doubling", "expander"])
def test_seeds_change_more_than_the_numbering(family):
    assert len({nx.wiener_index(generate_graph(family, seed=seed).to_networkx()) for seed in range(4)}) > 1


@given(degree=st.integers(3, 12), spare=st.integers(0, 3), seed=st.integers(0, 2**32))
def test_expanders_are_regular_even_when_dense(degree, spare, seed):
    graph = generate_graph("expander", n=2 * (degree + spare), degree=degree, seed=seed).to_networkx()
    assert {count for _, count in graph.degree} == {degree}


def test_expanders_have_nearly_the_best_spectral_gap():
    matrix = nx.to_numpy_array(generate_graph("expander", n=400, degree=3).to_networkx())
    assert np.linalg.eigvalsh(matrix)[-2] < 2 * np.sqrt(2) + 0.05
