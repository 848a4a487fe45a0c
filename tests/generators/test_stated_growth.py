"""The (rho, C) that each family states holds at every size, and says something."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from mapbench.generators import GRAPH_FAMILIES, generate_graph
from mapbench.graphs import adjacency, ball_sizes, growth_constant
from tests.generators.families import family_graphs

# A family, its fixed parameters, and one parameter's values, whose node counts span at least 100x.
SWEEPS = [
    ("path", {}, "n", [100, 1000, 100_000]),
    ("cycle", {}, "n", [100, 1000, 100_000]),
    ("strip", {"width": 2}, "length", [15, 150, 1500]),
    ("strip", {"width": 5}, "length", [6, 60, 600]),
    ("grid", {}, "shape", ["6x6", "20x20", "60x60"]),
    ("grid", {}, "shape", ["3x3x3", "7x7x7", "15x15x15"]),
    ("torus", {}, "shape", ["6x6", "20x20", "60x60"]),
    ("geometric", {}, "n", [50, 500, 5000]),
    ("sierpinski", {}, "level", [3, 5, 8]),
    ("laakso", {}, "level", [2, 4, 6]),
    ("doubling", {"dimension": 1.25}, "n", [200, 2000, 20_000]),
    ("doubling", {"dimension": 1.5}, "n", [200, 2000, 20_000]),
    ("doubling", {"dimension": 2}, "n", [100, 1000, 10_000]),
    ("doubling", {"dimension": 2.6}, "n", [100, 1000, 10_000]),
]
IDS = [f"{family}-{fixed}-{values[-1]}" for family, fixed, _, values in SWEEPS]


def largest_ratio(graph, rho, centres):
    """At most the graph's constant: enough to refute a stated one."""
    profiles = (ball_sizes(graph, centre)[1:] for centre in centres)
    return max((sizes / np.arange(1, len(sizes) + 1) ** rho).max() for sizes in profiles)


def test_every_family_with_geometry_is_swept():
    assert {sweep[0] for sweep in SWEEPS} == {
        name for name, family in GRAPH_FAMILIES.items() if family().growth()
    }


def test_the_pairs_that_the_theorem_is_quoted_with():
    assert generate_graph("path").growth == (1, 2)
    assert generate_graph("grid").growth == (2, 2)
    assert generate_graph("grid", shape="1x9x1").growth == (1, 2)
    assert generate_graph("expander").growth is None


@pytest.mark.parametrize(("family", "fixed", "name", "values"), SWEEPS, ids=IDS)
def test_one_pair_holds_across_sizes_and_a_smaller_rho_does_not(family, fixed, name, values):
    graphs = [
        generate_graph(family, seed=seed, **fixed, **{name: value}) for seed, value in enumerate(values)
    ]
    assert graphs[-1].num_nodes >= 100 * graphs[0].num_nodes
    ((rho, constant),) = {graph.growth for graph in graphs}
    measured = [growth_constant(graph, rho) for graph in graphs]
    assert constant / 8 < max(measured) <= constant
    assert growth_constant(graphs[-1], rho * 2 / 3) > constant


def test_the_expander_fails_every_stated_pair():
    graph = generate_graph("expander", n=200_000, degree=6)
    for family, fixed, name, values in SWEEPS:
        rho, constant = GRAPH_FAMILIES[family](**fixed, **{name: values[0]}).growth()
        assert largest_ratio(graph, rho, [0]) > constant


@given(family_graphs([name for name in GRAPH_FAMILIES if name != "expander"]))
def test_the_pair_holds_for_any_parameters_and_seed(graph):
    assert growth_constant(graph, graph.growth.rho) <= graph.growth.C


def test_the_counts_behind_the_laakso_constant():
    """A copy of a lower level is an edge of a coarser Laakso graph, so copies met are line-graph balls."""
    copies = nx.line_graph(generate_graph("laakso", level=4).to_networkx())
    met = [
        max(len(nx.single_source_shortest_path_length(copies, copy, j)) for copy in copies) for j in (2, 3, 4)
    ]
    assert met == [11, 16, 22]


@pytest.mark.parametrize(
    ("dimension", "n"),
    [(1, 10**4), (1.2, 10**5), (1.5, 10**5), (1.75, 2 * 10**5), (2, 3 * 10**5), (2.5, 10**6)],
)
def test_the_chosen_dimension_is_the_slope_of_the_large_balls(dimension, n):
    """Below a radius of about 32, |B| / r^dimension is still climbing to its constant."""
    graph = adjacency(generate_graph("doubling", n=n, dimension=dimension))
    slopes = []
    for centre in range(5):
        sizes = ball_sizes(graph, centre)
        radii = np.geomspace(32, np.searchsorted(sizes, n / 2)).round().astype(int)
        slopes.append(np.polyfit(np.log(radii), np.log(sizes[radii]), 1)[0])
    assert np.mean(slopes) == pytest.approx(dimension, rel=0.08)


def half_radius_cover(graph, centre, radius):
    """How many balls of half the radius a greedy cover of one ball takes."""
    left, count = set(nx.single_source_shortest_path_length(graph, centre, radius)), 0
    while left:
        left -= set(nx.single_source_shortest_path_length(graph, min(left), radius // 2))
        count += 1
    return count


def test_doubling_graphs_need_few_half_balls_at_every_scale_and_expanders_do_not():
    doubling = generate_graph("doubling", n=20_000, dimension=1.5).to_networkx()
    covers = [half_radius_cover(doubling, centre, 2**scale) for centre in range(3) for scale in range(1, 10)]
    assert max(covers) <= 4**1.5 * 2
    assert half_radius_cover(generate_graph("expander", n=20_000).to_networkx(), 0, 8) > 100
