"""Which variables and edges take part in a move."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.cuts.network import Network, connect
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints

OUTSIDE, INNER, RIM = 0, 1, 2

_VARIABLE = np.dtype(
    [
        ("zero", np.uint32),  # the labels for x = 0 and x = 1; both the current one if it has no choice
        ("one", np.uint32),
        ("size", np.uint32),
        ("role", np.uint32),
    ],
    align=True,
)
_EDGE = np.dtype(
    [
        ("weight", np.float64),
        ("table", np.uint64),
        ("tail", np.uint32),
        ("head", np.uint32),
        ("forward", np.uint32),
        ("backward", np.uint32),
    ],
    align=True,
)


class MoveSpace(NamedTuple):
    """A graph laid out for moves. Between moves no variable has a choice and no arc has room."""

    variables: NDArray[Any]
    edges: NDArray[Any]
    edge_of_arc: Ints
    """uint32."""
    members: Ints
    """uint32: room for the variables of a region."""
    member_edges: Ints
    """uint32: room for its edges."""


def move_space(graph: FactorGraph, network: Network, labels: Ints) -> MoveSpace:
    """Also connects the new `network`."""
    variables = np.zeros(graph.num_variables, _VARIABLE)
    variables["zero"], variables["one"], variables["size"] = labels, labels, graph.cardinalities
    space = MoveSpace(
        variables=variables,
        edges=np.empty(graph.num_factors, _EDGE),
        edge_of_arc=np.empty(len(graph.scope), np.uint32),
        members=np.empty(graph.num_variables, np.uint32),
        member_edges=np.empty(graph.num_factors, np.uint32),
    )
    _connect_edges(graph, network, space)
    return space


def region(network: Network, space: MoveSpace, seeds: Ints, radius: int) -> tuple[Ints, Ints]:
    """The variables within `radius` of the distinct int64 `seeds` with a rim around them, and their edges.

    Edges between two variables of the rim, or from the rim outwards, are left out.
    """
    members, edges = _collect_region(network, space, seeds, radius)
    return space.members[:members], space.member_edges[:edges]


@kernel
def _connect_edges(graph: FactorGraph, network: Network, space: MoveSpace) -> None:
    for index in range(len(space.edges)):
        edge = space.edges[index]
        edge.weight, edge.table = graph.weight[index], graph.table_offset[index]
        edge.tail, edge.head = graph.scope[2 * index], graph.scope[2 * index + 1]
        edge.forward = connect(network, edge.tail, edge.head, 0.0, 0.0)
        edge.backward = network.arcs[edge.forward].sister
        space.edge_of_arc[edge.forward] = space.edge_of_arc[edge.backward] = index


@kernel
def _collect_region(network: Network, space: MoveSpace, seeds: Ints, radius: int) -> tuple[int, int]:
    variables, members = space.variables, space.members
    for index in range(len(seeds)):
        members[index], variables[seeds[index]].role = seeds[index], RIM
    done, count, edges = 0, len(seeds), 0
    for _ in range(radius + 1):
        layer, done = members[done:count], count
        for index in range(len(layer)):
            node = layer[index]
            variables[node].role = INNER
            for arc in range(np.uint64(network.nodes[node].first), np.uint64(network.nodes[node + 1].first)):
                other = network.arcs[arc].head
                if variables[other].role != INNER:
                    space.member_edges[edges] = space.edge_of_arc[arc]
                    edges += 1
                    if variables[other].role == OUTSIDE:
                        members[count], variables[other].role = other, RIM
                        count += 1
    return count, edges
