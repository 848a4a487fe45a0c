"""Any kind of graph as the adjacency arrays that kernels take."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mapbench.errors import InputError
from mapbench.graphs.graph import Graph
from mapbench.model import Model

if TYPE_CHECKING:
    import networkx as nx

    from mapbench.kernels.structure.adjacency import Adjacency

GraphLike: TypeAlias = "Graph | Model | Adjacency | nx.Graph"


def adjacency(graph: GraphLike) -> "Adjacency":
    """The simple undirected graph beneath `graph`: directions, loops and repeats are dropped.

    A model gives its primal graph, whatever the evidence. A networkx graph's nodes are numbered in its order.
    """
    from mapbench.kernels.structure.adjacency import Adjacency, adjacency_of, adjacency_of_edges, incidence_of

    if isinstance(graph, Adjacency):
        _check_indices(graph)
        return graph
    if isinstance(graph, Model):
        scopes = graph.scope_start, graph.scope_variables
        return adjacency_of(*scopes, incidence_of(graph.num_variables, *scopes))
    if not isinstance(graph, Graph):
        graph = from_networkx(graph)
    return adjacency_of_edges(graph.num_nodes, graph.edges)


def from_networkx(graph: "nx.Graph") -> Graph:
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise InputError(f"expected a Graph, a Model or a networkx graph, not {type(graph).__name__}")
    index = {node: i for i, node in enumerate(graph)}
    ends = np.fromiter((index[node] for edge in graph.edges() for node in edge), np.int32)
    return Graph(len(index), ends.reshape(-1, 2))


def _check_indices(graph: "Adjacency") -> None:
    start, neighbours = graph
    for array, dtype in ((start, np.int64), (neighbours, np.int32)):
        if not isinstance(array, np.ndarray) or array.dtype != dtype or array.ndim != 1:
            raise InputError("an Adjacency holds two flat arrays: int64 start and int32 neighbours")
    if len(start) == 0 or start[0] != 0 or start[-1] != len(neighbours) or (start[1:] < start[:-1]).any():
        raise InputError(f"an Adjacency's start must rise from 0 to {len(neighbours)}")
    if len(neighbours) and not 0 <= neighbours.min() <= neighbours.max() < graph.num_nodes:
        raise InputError(f"an Adjacency's neighbours must be nodes from 0 to {graph.num_nodes - 1}")
