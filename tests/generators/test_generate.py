"""Names, parameters, seeds and limits."""

import dataclasses
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import mapbench as mb
from mapbench.generators import GRAPH_FAMILIES, POTENTIAL_FAMILIES, generate, generate_graph


def contents(model):
    return model.scope_variables.tobytes(), model.table_entries.tobytes(), model.weights.tobytes()


@pytest.mark.parametrize("potential", POTENTIAL_FAMILIES)
@pytest.mark.parametrize("family", GRAPH_FAMILIES)
def test_every_pair_gives_a_small_repeatable_model_on_the_familys_graph(family, potential):
    model, graph = generate(family, potential, seed=3), generate_graph(family, seed=3)
    assert model.num_variables == graph.num_nodes < 200
    assert np.array_equal(model.scope_variables[graph.num_nodes :], graph.edges.ravel())
    assert model.grid_shape == graph.grid_shape
    assert (model.grid_shape is not None) == (family in ("path", "strip", "grid", "torus"))
    assert len(model.table_entries) == POTENTIAL_FAMILIES[potential]().table_entries(
        graph.num_nodes, graph.num_edges
    )
    assert contents(model) == contents(generate(family, potential, seed=3))
    if potential != "trap":
        assert contents(model) != contents(generate(family, potential, seed=4))


@pytest.mark.parametrize("potential", POTENTIAL_FAMILIES)
def test_a_graph_without_edges(potential):
    assert generate("path", potential, n=1).num_factors == 1


def test_no_name_belongs_to_both_a_graph_and_a_potential():
    graphs, potentials = (
        {field.name for family in families.values() for field in dataclasses.fields(family)}
        for families in (GRAPH_FAMILIES, POTENTIAL_FAMILIES)
    )
    assert not graphs & potentials


def test_text_stands_for_values():
    typed = generate("torus", "random", seed="5", **{"shape": "3x4x5", "max-cost": "1e2", "integer": "true"})
    assert contents(typed) == contents(
        generate("torus", "random", seed=5, shape=(3, 4, 5), max_cost=100, integer=True)
    )


@pytest.mark.parametrize(
    ("names", "parameters", "message"),
    [
        (["tree"], {}, "no graph family is named 'tree'; the families are path, cycle"),
        (["grid", "isng"], {}, "no potential family is named 'isng'; the families are ising, hardcore"),
        (["grid"], {"n": 5}, "no parameter is named 'n'; grid takes shape, and ising takes alpha"),
        (["grid"], {"shape": "3x0"}, "grid: shape must be at least 1"),
        (["grid"], {"shape": ()}, "1 to 32 axes"),
        (["torus"], {"shape": [1] * 70}, "1 to 32 axes"),
        (["path"], {"n": 2.5}, "n must be a whole number"),
        (["cycle"], {"n": 2}, "n must be at least 3"),
        (["path"], {"alpha": "nan"}, "ising: alpha must be a number"),
        (["path"], {"seed": -1}, "seed must be at least 0"),
        (["path"], {"seed": None}, "seed must be a whole number"),
        (["geometric"], {"separation": 0.9}, "separation must be at most 0.75"),
        (["expander"], {"n": 101, "degree": 3}, "n must be even"),
        (["expander"], {"n": 7}, "at least twice the degree"),
        (["path"], {"n": 10**30}, "n must be at most"),
        (["laakso"], {"level": 10**9}, "level must be at most 9"),
        (["grid"], {"shape": "100000x100000"}, "10,000,000,000 nodes are more than the limit"),
        (["geometric"], {"n": 10**7, "degree": 100}, "edges are more than the limit"),
        (["grid", "random"], {"shape": "1000x1000", "labels": 100}, "table entries are more than the limit"),
        (["grid", "potts"], {"shape": "4000x4000", "labels": 100}, "table entries are more than the limit"),
    ],
)
def test_bad_requests_are_refused_before_allocating(names, parameters, message):
    tracemalloc.start()
    try:
        with pytest.raises(mb.OptionError, match=message):
            generate(*names, **parameters)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_generating_a_grid_loads_no_heavy_library():
    script = "import sys, mapbench as mb; mb.generators.generate('grid'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "scipy", "networkx"} & set(loaded.split())
