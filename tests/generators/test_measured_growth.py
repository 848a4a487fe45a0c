"""Balls and growth constants, against distances from networkx."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.generators import generate, generate_graph
from mapbench.graphs import Graph, adjacency, ball_sizes, estimate_growth, growth, growth_constant
from mapbench.kernels.structure.adjacency import Adjacency
from tests.generators.families import family_graphs


@st.composite
def awkward_graphs(draw):
    """Often in parts, with loops, repeats, long tails and dense spots."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    count = draw(st.integers(1, 80))
    nodes = np.arange(count)
    tree = np.stack([nodes, np.maximum(0, nodes - rng.geometric(rng.choice([0.2, 0.8, 1]), count))], axis=1)
    extra = rng.integers(rng.integers(count) + 1, size=(rng.choice([0, 0, 2, count]), 2))
    edges = np.vstack([tree[rng.random(count) < rng.choice([0.7, 0.95, 1])], extra])
    return Graph(count, rng.permutation(count)[edges])


def all_ball_sizes(graph):
    lengths = nx.all_pairs_shortest_path_length(graph.to_networkx())
    return [np.append(0, np.bincount(list(distances.values())).cumsum()) for _, distances in lengths]


def plain_constant(graph, rho):
    return max((sizes[1:] / np.arange(1.0, len(sizes)) ** rho).max() for sizes in all_ball_sizes(graph))


@given(awkward_graphs())
def test_balls_are_strict(graph):
    for centre, expected in enumerate(all_ball_sizes(graph)):
        assert ball_sizes(graph, centre).tolist() == expected.tolist()


@given(awkward_graphs() | family_graphs(), st.floats(0, 3) | st.sampled_from([1, 1.3, 2]))
def test_the_constant_is_the_largest_ratio(graph, rho):
    assert growth_constant(graph, rho) == pytest.approx(plain_constant(graph, rho), rel=1e-14)


def test_the_constant_does_not_depend_on_where_slices_fall(monkeypatch):
    graph = generate_graph("geometric", n=300)
    monkeypatch.setattr(growth, "_SLICE", 1)
    assert growth_constant(graph, 1.8) == pytest.approx(plain_constant(graph, 1.8), rel=1e-14)


def test_pruning_reads_a_small_share_of_what_a_search_from_every_node_would():
    graph = generate_graph("laakso", level=6)
    every_search = graph.num_nodes * (graph.num_nodes + 2 * graph.num_edges)
    _, finished = growth.search_constant(adjacency(graph), graph.growth.rho, every_search / 50)
    assert finished


@pytest.mark.parametrize(
    ("graph", "rho", "expected"),
    [
        (nx.empty_graph(0), 1, 0),
        (nx.empty_graph(3), 1, 1),
        (nx.star_graph(9), 1, 5),
        (nx.star_graph(9), 0, 10),
        (nx.star_graph(9), 1e6, 1),
        (nx.grid_2d_graph(9, 9), 2, 41 / 25),
    ],
)
def test_known_constants(graph, rho, expected):
    assert growth_constant(graph, rho) == expected


@given(awkward_graphs() | family_graphs())
def test_small_graphs_get_the_exact_constant_of_their_estimated_rate(graph):
    rho, constant, exact = estimate_growth(graph)
    assert exact
    assert constant == pytest.approx(plain_constant(graph, rho), rel=1e-14)


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("strip", {"length": 50_000}),
        ("grid", {"shape": "10x10"}),
        ("grid", {"shape": "600x600"}),
        ("grid", {"shape": "60x60x60"}),
        ("geometric", {"n": 50_000}),
        ("sierpinski", {"level": 9}),
        ("laakso", {"level": 6}),
        ("doubling", {"n": 100_000, "dimension": 1.5}),
    ],
)
def test_the_estimate_finds_the_stated_rate(family, parameters):
    graph = generate_graph(family, **parameters)
    assert estimate_growth(graph).rho == pytest.approx(graph.growth.rho, abs=0.11)


def test_an_estimate_that_ran_out_of_work_says_so():
    assert estimate_growth(generate("torus", shape="300x300")) == (2, pytest.approx(1.98, abs=0.01), False)


def test_the_estimated_rate_of_an_expander_rises_with_its_size():
    small, large = (estimate_growth(generate_graph("expander", n=n)).rho for n in (500, 50_000))
    assert large > small + 1 > 4


def test_every_kind_of_graph_gives_the_same_adjacency():
    edges = [(0, 1), (1, 0), (1, 2), (0, 2), (2, 2), (3, 2)]
    named = nx.MultiDiGraph()
    named.add_nodes_from("zyxwv")
    named.add_edges_from(("zyxwv"[u], "zyxwv"[v]) for u, v in edges)
    model = mb.Model.from_factors([2] * 5, [((2, 0, 1), np.zeros(8)), ((3, 2), np.zeros(4))]).given({2: 0})
    for graph in (Graph(5, edges), named, model, adjacency(model)):
        assert adjacency(graph).num_nodes == 5
        assert sorted(adjacency(graph).edges().tolist()) == [[0, 1], [0, 2], [1, 2], [2, 3]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph(2, [(0, 1), (0, 2)]), "edge 1 names node 2"),
        (lambda: Graph(2, [(-1, 0)]), "names node -1"),
        (lambda: Graph(-1, []), "num_nodes"),
        (lambda: Graph(3, [], grid_shape=(2, 2)), "does not hold 3 nodes"),
        (lambda: Graph(3, [], positions=[[0, 0]]), "positions must have shape"),
        (lambda: adjacency([(0, 1)]), "not list"),
        (lambda: adjacency(Adjacency(np.array([0, 1]), np.array([1], np.int32))), "nodes from 0 to 0"),
        (lambda: adjacency(Adjacency(np.array([0, 2]), np.array([0], np.int32))), "must rise"),
        (lambda: adjacency(Adjacency([0], [])), "flat arrays"),
        (lambda: ball_sizes(nx.path_graph(3), 3), "from 0 to 2"),
        (lambda: growth_constant(nx.path_graph(3), -1), "at least 0"),
        (lambda: growth_constant(nx.path_graph(3), float("nan")), "rho must be a number"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(mb.InputError, match=message):
        call()
