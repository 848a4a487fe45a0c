"""A model's arrays from the attributes of a networkx graph."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.model.arrays import Kind, as_floats
from mapbench.model.builders import factor_arrays

if TYPE_CHECKING:
    import networkx as nx


def networkx_arrays(graph: "nx.Graph", kind: Kind, unary: str, pairwise: str) -> dict[str, Any]:
    if not hasattr(graph, "is_directed"):
        raise ModelError(f"a networkx graph is needed, not a {type(graph).__name__}")
    index_of = {node: index for index, node in enumerate(graph)}
    factors: list[tuple[Any, Any]] = []
    for node, table in graph.nodes(data=unary):
        if table is not None:
            factors.append(([index_of[node]], _table(table, 1, f"{unary!r} of node {node!r}")))
    for source, target, given in graph.edges(data=pairwise):
        name = f"{pairwise!r} of edge ({source!r}, {target!r})"
        table = _table(given, 2, name)
        # An undirected graph forgets the order in which an edge's ends were given.
        square = table.shape[0] == table.shape[1]
        if not graph.is_directed() and not (square and np.array_equal(table, table.T, equal_nan=True)):
            raise ModelError(f"{name} is not symmetric; use a DiGraph, whose sources index the rows")
        factors.append(([index_of[source], index_of[target]], table))
    sizes: dict[int, int] = {}
    for scope, table in factors:
        for variable, size in zip(scope, table.shape, strict=True):
            sizes.setdefault(variable, size)
    for node, index in index_of.items():
        if index not in sizes:
            raise ModelError(f"node {node!r} has neither {unary!r} nor an edge, so its labels are unknown")
    cardinalities = [sizes[index] for index in range(len(index_of))]
    return factor_arrays(cardinalities, factors, kind) | {"variable_names": list(index_of)}


def _table(values: Any, dimensions: int, name: str) -> Any:
    if values is None:
        raise ModelError(f"{name} is missing")
    table = as_floats(values, name)
    if table.ndim != dimensions:
        raise ModelError(f"{name} must have {dimensions} dimensions, not shape {table.shape}")
    return table
