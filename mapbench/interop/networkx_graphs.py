"""To and from networkx graphs, whose attributes hold the tables."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.factors import Factors
from mapbench.interop.refusals import check_unshared_size, exported_names

if TYPE_CHECKING:
    import networkx as nx

_MARK = "mapbench"
"""The graph attribute with the model's own fields. Without it, `observed` and the like may mean anything."""
_FIELDS = ("constant", "cutoff", "grid_shape", "objective", "bayesian")


@dataclass(frozen=True)
class Factor:
    """The node of a factor that is neither unary nor pairwise. It equals no variable's name."""

    index: int


def networkx_graph(model: Factors) -> "nx.DiGraph":
    import networkx as nx

    check_unshared_size(model, "a networkx graph")
    names = exported_names(model, "a networkx graph")
    nodes: dict[Hashable, dict[str, Any]] = {}
    for v, name in enumerate(names):
        nodes[name] = {"cardinality": int(model.cardinalities[v])}
        if model.state_names:
            nodes[name]["states"] = model.state_names[v]
        if model.observed[v] >= 0:
            nodes[name]["observed"] = int(model.observed[v])
    edges: list[tuple[Hashable, Hashable, dict[str, Any]]] = []
    for f in range(model.num_factors):
        scope, table = [names[v] for v in model.scope(f).tolist()], model.table(f)
        if len(scope) == 1:
            nodes[scope[0]]["unary"] = nodes[scope[0]].get("unary", 0) + table
        elif len(scope) == 2:
            edges.append((scope[0], scope[1], {"pairwise": table}))
        else:
            nodes[Factor(f)] = {"table": table}
            edges += [(Factor(f), name, {"axis": axis}) for axis, name in enumerate(scope)]
    graph = nx.MultiDiGraph() if len({edge[:2] for edge in edges}) < len(edges) else nx.DiGraph()
    graph.graph[_MARK] = {key: getattr(model, key) for key in _FIELDS}
    graph.graph[_MARK]["named"] = model.variable_names is not None
    graph.add_nodes_from(nodes.items())
    graph.add_edges_from(edges)
    return graph


def graph_factors(graph: "nx.Graph", unary: str, pairwise: str) -> dict[str, Any]:
    if not hasattr(graph, "is_directed"):
        raise ModelError(f"a networkx graph is needed, not a {type(graph).__name__}")
    is_marked = _MARK in graph.graph
    variables = [node for node, given in graph.nodes(data=True) if not (is_marked and "table" in given)]
    index_of = {node: index for index, node in enumerate(variables)}
    factors: list[tuple[Any, Any]] = []
    for node, given in graph.nodes(data=True):
        if node not in index_of:
            factors.append(_factor_of_node(graph, node, index_of))
        elif given.get(unary) is not None:
            factors.append(([index_of[node]], _table(given[unary], 1, f"{unary!r} of node {node!r}")))
    for source, target, given in graph.edges(data=pairwise):
        if source not in index_of or target not in index_of:
            continue
        name = f"{pairwise!r} of edge ({source!r}, {target!r})"
        table = _table(given, 2, name)
        # An undirected graph forgets the order in which an edge's ends were given.
        square = table.shape[0] == table.shape[1]
        if not graph.is_directed() and not (square and ((table == table.T) | (table != table)).all()):
            raise ModelError(f"{name} is not symmetric; use a DiGraph, whose sources index the rows")
        factors.append(([index_of[source], index_of[target]], table))
    sizes = [graph.nodes[node].get("cardinality") if is_marked else None for node in variables]
    for scope, table in factors:
        for variable, size in zip(scope, table.shape, strict=True):
            sizes[variable] = sizes[variable] or size
    if None in sizes:
        node = variables[sizes.index(None)]
        raise ModelError(f"node {node!r} has neither {unary!r} nor an edge, so its labels are unknown")
    arrays = {"cardinalities": sizes, "factors": factors, "variable_names": variables}
    return arrays | _marked_fields(graph, variables, sizes) if is_marked else arrays


def _factor_of_node(graph: "nx.Graph", node: Hashable, index_of: dict[Hashable, int]) -> tuple[Any, Any]:
    table = _table(graph.nodes[node]["table"], None, f"'table' of node {node!r}")
    ends = [(axis, index_of.get(end)) for _, end, axis in graph.edges(node, data="axis")]
    scope = [dict(ends).get(axis) for axis in range(table.ndim)]
    if len(ends) != table.ndim or None in scope:
        raise ModelError(f"node {node!r} needs one edge to a variable for each 'axis' of its table")
    return scope, table


def _marked_fields(graph: "nx.Graph", variables: list[Hashable], sizes: list[Any]) -> dict[str, Any]:
    """The graph may have been edited since it was made, so names and shape are kept only while they fit."""
    mark, nodes = graph.graph[_MARK], [graph.nodes[node] for node in variables]
    if not isinstance(mark, dict):
        raise ModelError(f"the graph attribute {_MARK!r} must be a dict, not a {type(mark).__name__}")
    fields = {key: mark[key] for key in _FIELDS if key in mark}
    if math.prod(fields.get("grid_shape") or ()) != len(variables):
        fields.pop("grid_shape", None)
    if not mark.get("named", True) and variables == list(range(len(variables))):
        fields["variable_names"] = None
    if any("states" in node for node in nodes):
        fields["state_names"] = [node.get("states", range(n)) for node, n in zip(nodes, sizes, strict=True)]
    return fields | {"observed": [node.get("observed", -1) for node in nodes]}


def _table(values: Any, dimensions: int | None, name: str) -> Any:
    if values is None:
        raise ModelError(f"{name} is missing")
    try:
        table = np.asanyarray(values)
    except ValueError:
        raise ModelError(f"{name} must be a rectangular array of numbers") from None
    if dimensions not in (None, table.ndim):
        raise ModelError(f"{name} must have {dimensions} dimensions, not shape {table.shape}")
    return table
