import itertools
import time

import networkx as nx
import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.elimination import ordering
from mapbench.kernels.structure.adjacency import adjacency_of_edges
from mapbench.solvers.exact.orders import OrderSearch
from tests.oracle import spin_glass


def binary_model(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    return mb.Model.from_costs(np.zeros((len(graph), 2)), list(graph.edges), np.eye(2))


def width_of(graph, order):
    graph, width = graph.copy(), 0
    for node in order:
        width = max(width, graph.degree[node])
        graph.add_edges_from(itertools.combinations(graph[node], 2))
        graph.remove_node(node)
    return width


@pytest.mark.parametrize("name", ["elimination", "clique-tree"])
def test_a_wide_model_is_refused_with_its_width_and_bytes(name):
    with pytest.raises(mb.UnsupportedModelError, match=r"e\+1\d bytes at width 39"):
        mb.solve(binary_model(nx.complete_graph(40)), name)


@pytest.mark.parametrize("name", ["marginals", "log_partition", "max_marginals", "min_max", "probability"])
def test_a_refusal_names_no_solver_that_cannot_give_the_quantity(name):
    with pytest.raises(mb.UnsupportedModelError, match=r"at width 39 .* can still take$"):
        getattr(mb, name)(binary_model(nx.complete_graph(40)), *[[0] * 40] * (name == "probability"))


@pytest.mark.parametrize("name", ["elimination", "clique-tree", "brute-force", "loc"])
def test_ties_are_decoded_consistently(name):
    assert mb.solve(mb.Model.from_factors([2, 2], [((0, 1), [[1, 0], [0, 1]])]), name).energy == 0


@pytest.mark.parametrize("seed", range(10))
def test_forecast_states_the_true_width_of_its_order(seed):
    graph = nx.gnm_random_graph(60, 40 + 15 * seed, seed=seed)
    forecast = mb.forecast(binary_model(graph))
    assert sorted(forecast.order) == list(graph)
    assert forecast.width == width_of(graph, forecast.order.tolist())
    assert forecast.width <= nx.approximation.treewidth_min_fill_in(graph)[0] + 1


def test_a_lattice_in_any_numbering_gets_its_treewidth():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(20, 20))
    edges = np.random.default_rng(0).permutation(400)[np.array(grid.edges)]
    assert mb.forecast(mb.Model.from_costs(np.zeros((400, 2)), edges, np.eye(2))).width == 20


def with_hubs(edges, count, hubs):
    """The hubs are numbered first, and joined to every other node."""
    spokes = np.stack(np.meshgrid(np.arange(hubs), hubs + np.arange(count)), axis=2).reshape(-1, 2)
    edges = np.concatenate([spokes, hubs + np.array(edges, int).reshape(-1, 2)])
    return mb.Model.from_ising(
        np.zeros(hubs + count), edges, np.random.default_rng(0).normal(size=len(edges))
    )


@pytest.mark.parametrize(("hubs", "leaves"), [(2, 12_000), (4, 100_000)])
def test_hubs_and_leaves_have_the_width_of_the_hubs(hubs, leaves):
    result = mb.solve(with_hubs([], leaves, hubs), "elimination")
    assert (result.status, result.details["width"]) == ("optimal", hubs)


def test_hubs_add_only_their_number_to_a_lattices_width():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(16, 200))
    edges = np.random.default_rng(0).permutation(3200)[np.array(grid.edges)]
    assert mb.forecast(with_hubs(edges, 3200, 3)).width == mb.forecast(with_hubs(edges, 3200, 0)).width + 3


@pytest.mark.parametrize("rule", [ordering.MIN_SIZE, ordering.MIN_FILL, ordering.AS_GIVEN])
@pytest.mark.parametrize("seed", range(3))
def test_every_rule_states_the_true_width_beside_hubs_and_reads_them_seldom(rule, seed):
    rng, graph = np.random.default_rng(seed), nx.path_graph(1500)
    graph.add_edges_from((node, 1500 + hub) for node in range(1500) for hub in rng.choice(9, seed + 1))
    count = len(graph)
    search = OrderSearch(adjacency_of_edges(count, np.array(graph.edges)), np.full(count, 2, np.int32))
    limits = ordering.OrderLimits(np.inf, np.inf, shrink=False, work=1500 * count)
    forecast = search.attempt(np.arange(count), count, rule, limits)
    assert sorted(forecast.order) == list(range(count))
    assert forecast.width == width_of(graph, forecast.order.tolist()) <= 11


def test_small_components_numbered_at_random():
    cliques = 5 * np.arange(20_000)[:, None, None] + np.array(nx.complete_graph(5).edges)
    edges = np.random.default_rng(0).permutation(100_000)[cliques.reshape(-1, 2)]
    assert mb.forecast(mb.Model.from_costs(np.zeros((100_000, 5)), edges, np.eye(5))).width == 4


def test_a_search_for_an_order_that_the_time_cuts_short_is_no_refusal(monkeypatch):
    def until_stopped(*arguments):
        while not arguments[-2].stop[0]:
            time.sleep(0.001)
        return -1

    monkeypatch.setattr(ordering, "order_region", until_stopped)
    assert mb.solve(with_hubs([], 30_000, 2), "elimination", time_limit=0.05).stop_reason == "time limit"


def test_the_users_order_is_followed_and_checked():
    star = binary_model(nx.star_graph(5))
    assert mb.solve(star, "elimination").details["width"] == 1
    assert mb.solve(star, "elimination", order=range(6)).details["width"] == 5
    for order, fault in [
        ([0, 1], "variable 2 once"),
        ([0, 0, 1], "variable 0 once"),
        ([9], "names variable 9"),
    ]:
        with pytest.raises(mb.OptionError, match=fault):
            mb.solve(star, "elimination", order=order)


def test_two_orders_agree_on_a_long_strip_and_a_time_out_claims_nothing():
    model = spin_glass(200, 12)
    result = mb.solve(model, "elimination")
    by_rows = mb.solve(model, "clique-tree", order=range(model.num_variables))
    assert result.energy == by_rows.energy
    assert [min(row) for row in by_rows.details["max_marginals"]] == pytest.approx([result.energy] * 2400)
    cut_short = mb.solve(model, "elimination", time_limit=0)
    assert (cut_short.status, cut_short.stop_reason) == ("feasible", "time limit")
