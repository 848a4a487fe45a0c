"""Max-cut and independent-set models."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import mapbench as mb
from tests.formats.samples import all_energies


@pytest.fixture
def graph():
    graph = nx.Graph([("a", "b"), ("c", "c")])
    graph.add_weighted_edges_from([("b", "d", 2.5), ("d", "a", -4)])
    graph.add_node("e", weight=3)
    return graph


def subsets(graph):
    return [
        {node for node, label in zip(graph, x, strict=True) if label} for x in np.ndindex(*[2] * len(graph))
    ]


def forms_of(graph):
    matrix = nx.to_scipy_sparse_array(graph)
    return (
        graph,
        matrix,
        sparse.triu(matrix),
        sparse.tril(matrix),
        matrix.toarray(),
        nx.to_pandas_adjacency(graph),
    )


@pytest.mark.parametrize("weight", ["weight", None])
def test_max_cut(graph, weight):
    cuts = [-nx.cut_size(graph, side, weight=weight) for side in subsets(graph)]
    for form in forms_of(graph):
        assert all_energies(mb.Model.from_max_cut(form, weight)).tolist() == cuts
    assert mb.Model.from_max_cut(graph).variable_names == tuple(graph)


def test_every_edge_of_a_graph_counts():
    assert mb.Model.from_max_cut(nx.MultiDiGraph([(0, 1), (1, 0), (0, 1)])).energy([0, 1]) == -3


def test_independent_set(graph):
    weights = dict(graph.nodes(data="weight", default=1))
    totals = [math.inf if graph.subgraph(s).edges else -sum(map(weights.get, s)) for s in subsets(graph)]
    models = [mb.Model.from_independent_set(form, list(weights.values())) for form in forms_of(graph)]
    models += [mb.Model.from_independent_set(graph), mb.Model.from_independent_set(graph, weights)]
    for model in models:
        assert all_energies(model).tolist() == totals
    assert mb.Model.from_independent_set(graph, None).energy([0, 0, 0, 0, 1]) == -1


def test_a_stored_zero_is_no_edge():
    assert mb.Model.from_independent_set(sparse.coo_array(([0], ([0], [1])), (2, 2))).energy([1, 1]) == -2


def test_bad_input(graph):
    for build, cause in [
        (lambda: mb.Model.from_max_cut([[0, 1], [2, 0]]), r"has 1 at \(0, 1\) and 2 at \(1, 0\)"),
        (lambda: mb.Model.from_max_cut(np.ones((2, 3))), "must be square"),
        (lambda: mb.Model.from_max_cut(nx.Graph([(0, 1, {"weight": "heavy"})])), "real numbers"),
        (lambda: mb.Model.from_independent_set(graph, [1, 2]), r"shape \(5,\)"),
        (lambda: mb.Model.from_independent_set(graph, {"a": 1}), "no value for node 'b'"),
    ]:
        with pytest.raises(mb.ModelError, match=cause):
            build()
