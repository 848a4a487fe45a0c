"""Potentials on the user's own graph."""

import networkx as nx
import numpy as np
import pytest

import mapbench as mb
from mapbench import cli
from mapbench.generators import POTENTIAL_FAMILIES, generate, generate_graph


def edges_of(model):
    names = model.variable_names or range(model.num_variables)
    return [
        (names[u], names[v]) for u, v in model.scope_variables[model.num_variables :].reshape(-1, 2).tolist()
    ]


@pytest.mark.parametrize("potential", POTENTIAL_FAMILIES)
def test_every_form_of_a_graph_gets_the_potentials_of_its_family(potential):
    graph, expected = generate_graph("path", n=6), generate("path", potential, n=6, seed=2)
    for form in (graph, graph.edges, graph.edges.tolist(), graph.to_networkx(), graph.to_networkx().edges):
        model = generate(form, potential, seed=2)
        assert model.variable_names is None
        assert [model.table(f).tolist() for f in range(11)] == [expected.table(f).tolist() for f in range(11)]


def test_nodes_keep_their_names_and_loops_and_repeats_are_dropped():
    graph = nx.MultiDiGraph([("b", "a"), ("a", "b"), ("b", "a"), ("a", "a"), ("a", (1, 2))])
    graph.add_node("alone")
    model = generate(graph, "potts", labels=3)
    assert list(model.variable_names) == ["b", "a", (1, 2), "alone"]
    assert edges_of(model) == [("b", "a"), ("a", (1, 2))]


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 10\n",
        "\ufeffSource,Target,Weight\r\n1,2,0.5\r\n2,10,1\r\n,,\r\n",
        '"a";"b";"w"\n1;2;0,5\n2;10;1,5',
        "# nodes: 3\n% more\n\n1\t2\n2\t10 # last\n",
        "1 2 {'weight': 2, 'kind': 'x'}\n2 10 {}\n",
        "  1   2\n2\t10\n2 1\n",
        "1, 2\n2, 10\n",
    ],
)
def test_an_edge_list_as_users_save_it(tmp_path, text):
    (path := tmp_path / "edges.csv").write_bytes(text.encode())
    model = generate(path)
    assert (list(model.variable_names), edges_of(model)) == ([1, 2, 10], [(1, 2), (2, 10)])


def test_names_in_a_file(tmp_path):
    (path := tmp_path / "edges.csv").write_text('from,to\nNew York,"Paris, TX"\nLyon,New York\n')
    assert edges_of(generate(path)) == [("New York", "Paris, TX"), ("Lyon", "New York")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no edges"),
        (b"source,target\n", "no nodes"),
        (b"1 2\n3\n", "line 2: an edge needs two nodes"),
        (b"3 2\n1 2 1\n2 3 1\n", "line 2: 3 fields, but the first line has 2"),
        (b"a b\n\xe9 b\n", "line 2: this is not UTF-8"),
        (b"%%MatrixMarket matrix\n3 3 1\n1 2 1\n", "Matrix Market"),
    ],
)
def test_a_file_that_is_no_edge_list(tmp_path, content, message):
    (path := tmp_path / "edges.txt").write_bytes(content)
    with pytest.raises(mb.InputError, match=message):
        generate(path)


@pytest.mark.parametrize("graph", [None, 5, ["ab", "bc"], [(0, 1, 2)], np.zeros((3, 3)), [([0], [1])]])
def test_what_is_no_graph(graph):
    with pytest.raises(mb.InputError, match="a graph is"):
        generate(graph)


def test_the_command_takes_a_file_and_never_replaces_it(tmp_path):
    (edges := tmp_path / "edges.txt").write_text("0 1\n1 2\n")
    assert (
        cli.run(["generate", str(edges), "--potential", "planted", "--output", str(tmp_path / "m.npz")]) == 0
    )
    assert mb.solve(mb.read(tmp_path / "m.npz"), "brute-force").energy == -2
    assert cli.run(["generate", str(edges), "--output", str(edges), "--format", "uai"]) == 2
    assert edges.read_text() == "0 1\n1 2\n"
