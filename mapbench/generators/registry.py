"""Every family by name, and models from names, parameters and a seed."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from mapbench.errors import OptionError
from mapbench.generators.base import MAX_TABLE_ENTRIES, GraphFamily, PotentialFamily, check_limit
from mapbench.generators.doubling import Doubling
from mapbench.generators.expander import ExpanderGraph
from mapbench.generators.fractals import Laakso, Sierpinski
from mapbench.generators.geometric import Geometric
from mapbench.generators.given import given_graph
from mapbench.generators.lattices import Cycle, Grid, Path, Strip, Torus
from mapbench.generators.multilabel import Potts, RandomTables, TruncatedLinear
from mapbench.generators.permutations import Permutation, Planted
from mapbench.generators.trap import Trap
from mapbench.generators.two_labels import Gaussian, Hardcore, Ising, PlusMinusJ
from mapbench.graphs import Graph
from mapbench.model import Model
from mapbench.options import Options, checked

Family = TypeVar("Family")

GRAPH_FAMILIES: dict[str, type[GraphFamily]] = {
    "path": Path,
    "cycle": Cycle,
    "strip": Strip,
    "grid": Grid,
    "torus": Torus,
    "geometric": Geometric,
    "sierpinski": Sierpinski,
    "laakso": Laakso,
    "doubling": Doubling,
    "expander": ExpanderGraph,
}
POTENTIAL_FAMILIES: dict[str, type[PotentialFamily]] = {
    "ising": Ising,
    "hardcore": Hardcore,
    "pm-j": PlusMinusJ,
    "gaussian": Gaussian,
    "potts": Potts,
    "truncated-linear": TruncatedLinear,
    "random": RandomTables,
    "permutation": Permutation,
    "planted": Planted,
    "trap": Trap,
}


def generate(family: Any, potential: str = "ising", *, seed: int = 0, **parameters: Any) -> Model:
    """A random pairwise model. Each parameter, a value or its text, goes to the family that has its name.

    `family` may also be a networkx graph, a `Graph`, pairs of nodes, or the Path of an edge list.
    """
    graph_class = _named(family, GRAPH_FAMILIES, "graph") if isinstance(family, str) else Options
    potential_class = _named(potential, POTENTIAL_FAMILIES, "potential")
    for_graph, for_potential = _own(graph_class, parameters), _own(potential_class, parameters)
    for name in parameters:
        if name not in for_graph and name not in for_potential:
            of_graph = (
                f"{family} takes {', '.join(_names(graph_class))}, and " if isinstance(family, str) else ""
            )
            raise OptionError(
                f"no parameter is named {name!r}; {of_graph}{potential} takes "
                f"{', '.join(_names(potential_class))}"
            )
    potentials = potential_class.configure(for_potential, potential)
    graph_rng, potential_rng = _streams(seed)
    if isinstance(family, str):
        graphs = GRAPH_FAMILIES[family].configure(for_graph, family)
        check_limit(potentials.table_entries(*graphs.size()), MAX_TABLE_ENTRIES, "table entries")
        return potentials.build(graphs.build(graph_rng), potential_rng)
    graph, names = given_graph(family)
    check_limit(
        potentials.table_entries(graph.num_nodes, graph.num_edges), MAX_TABLE_ENTRIES, "table entries"
    )
    return dataclasses.replace(potentials.build(graph, potential_rng), variable_names=names)


def generate_graph(family: str, *, seed: int = 0, **parameters: Any) -> Graph:
    """The graph that `generate` uses for this family, seed and parameters, whatever the potentials."""
    return _named(family, GRAPH_FAMILIES, "graph").configure(parameters, family).build(_streams(seed)[0])


def _named(name: str, families: Mapping[str, Family], kind: str) -> Family:
    if not isinstance(name, str) or name not in families:
        raise OptionError(f"no {kind} family is named {name!r}; the families are {', '.join(families)}")
    return families[name]


def _names(family: type[Options]) -> list[str]:
    return [field.name for field in dataclasses.fields(family)]


def _own(family: type[Options], parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name.replace("-", "_") in _names(family)}


def _streams(seed: int) -> list[np.random.Generator]:
    """Independent generators for the graph and for its potentials."""
    seed = checked("seed", seed, int)
    if seed < 0:
        raise OptionError(f"seed must be at least 0, not {seed}")
    return np.random.default_rng(seed).spawn(2)
