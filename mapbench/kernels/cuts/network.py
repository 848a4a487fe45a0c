"""A flow network with float64 capacities, any of which may be +inf.

A node on the source's side of a cut has label 1. The network stands for the function

    flow + Σ_v (excess_v if it is positive and x_v = 0, -excess_v if it is negative and x_v = 1)
         + Σ residuals of the arcs from a 1 to a 0,

which pushing flow leaves unchanged. No term is negative, so one step that rounds each term once
changes the value at any x, less the flow, by a factor within 1 ± 2^-53, however the terms differ in size.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.sums import added
from mapbench.model.arrays import Ints

Index: TypeAlias = Any
"""An unsigned integer, which numba indexes with and does not check for wraparound."""

SOURCE, SINK, FREE = 0, 1, 2
ORPHANS, BACKLOG, DORMANT = 2, 3, 4
"""The queues after the two trees' queues of active nodes. The last two hold roots that have yet to grow."""
ROOT, ORPHAN = 2**32 - 1, 2**32 - 2
MAX_NODES = MAX_EDGES = 2**31 - 2

_NODE = np.dtype(
    [
        ("excess", np.float64),  # from the source if positive, to the sink if negative
        ("first", np.uint32),  # its arcs run up to the next node's first
        ("parent", np.uint32),  # a node, ROOT or ORPHAN
        ("link", np.uint32),  # the arc between it and its parent, pointing the way that flow goes
        ("stamp", np.uint32),  # when `depth` was last known to be right
        ("depth", np.uint32),
        ("queued", np.uint32),  # a bit for each tree's queue
    ],
    align=True,
)
_ARC = np.dtype([("residual", np.float64), ("head", np.uint32), ("sister", np.uint32)], align=True)
_STATE = np.dtype(
    [
        ("flow", np.float64),
        ("lost", np.float64),  # what the sum `flow` has lost to rounding
        ("paths", np.int64),  # how many were augmented
        ("steps", np.int64),  # half the roundings of all pushes
        ("wake_at", np.int64),  # the steps after which every root grows
        ("exposed", np.float64),  # the sum over those of the flow that was still to come
        ("most_arcs", np.uint32),  # at one node
        ("stamp", np.uint32),
        ("side", np.uint32),  # the scan that is under way: its tree, node and remaining arcs
        ("node", np.uint32),
        ("arc", np.uint32),
        ("end", np.uint32),
    ],
    align=True,
)
_ENDS = np.dtype([("front", np.uint32), ("back", np.uint32)], align=True)


class Network(NamedTuple):
    nodes: NDArray[Any]
    """(n + 1,) records; the last only ends the arcs of the one before."""
    arcs: NDArray[Any]
    tree: Ints
    """uint8 (n,): SOURCE, SINK or FREE. Apart from `nodes`, since scans mostly read nothing else."""
    queues: Ints
    """uint32 (5, n + 1): rings."""
    ends: NDArray[Any]
    state: NDArray[Any]
    """One record."""

    @property
    def flow(self) -> float:
        flow, lost = self.state.item(0)[:2]
        return flow + lost if flow < np.inf else flow


def network_for(num_nodes: int, ends: Ints) -> Network:
    """Room for the edges (ends[2e], ends[2e + 1]), each of which must then be given to `connect`."""
    if num_nodes > MAX_NODES or len(ends) > 2 * MAX_EDGES:
        raise UnsupportedModelError(f"graph cuts take up to {MAX_EDGES} nodes and edges; icm takes more")
    network = Network(
        nodes=np.zeros(num_nodes + 1, _NODE),
        arcs=np.empty(len(ends), _ARC),
        tree=np.full(num_nodes, FREE, np.uint8),
        queues=np.empty((5, num_nodes + 1), np.uint32),
        ends=np.zeros(5, _ENDS),
        state=np.zeros(1, _STATE),
    )
    _reserve_arcs(network, ends.view(np.uint32))
    return network


@kernel
def _reserve_arcs(network: Network, ends: Ints) -> None:
    nodes, total, most = network.nodes, 0, 0
    for slot in range(len(ends)):
        nodes[ends[slot]].first += 1
    for node in range(len(nodes)):
        total, most = total + nodes[node].first, max(most, nodes[node].first)
        nodes[node].first = total
    network.state[0].most_arcs = most


@inlined
def connect(network: Network, tail: Index, head: Index, forward: float, backward: float) -> Index:
    """Add an edge and return its forward arc. Each node's arcs fill from the last to the first."""
    nodes, arcs = network.nodes, network.arcs
    arc, sister = np.uint32(nodes[tail].first - 1), np.uint32(nodes[head].first - 1)
    nodes[tail].first, nodes[head].first = arc, sister
    arcs[arc].residual, arcs[arc].head, arcs[arc].sister = forward, head, sister
    arcs[sister].residual, arcs[sister].head, arcs[sister].sister = backward, tail, arc
    return arc


@inlined
def add_flow(network: Network, amount: float) -> None:
    state = network.state[0]
    state.flow, state.lost = added(state.flow, state.lost, amount)


@inlined
def charge(network: Network, node: Index, cost_of_zero: float, cost_of_one: float) -> None:
    """Add non-negative costs to a node's two labels."""
    excess = network.nodes[node].excess
    cost_of_zero += max(excess, 0.0)
    cost_of_one += max(-excess, 0.0)
    shared = min(cost_of_zero, cost_of_one)
    network.nodes[node].excess = cost_of_zero - cost_of_one if shared < np.inf else 0.0
    add_flow(network, shared)


@inlined
def push(arcs: NDArray[Any], arc: Index, amount: float) -> None:
    arcs[arc].residual -= amount
    arcs[arcs[arc].sister].residual += amount


@inlined
def enqueue(network: Network, queue: Index, node: Index) -> None:
    back = network.ends[queue].back
    network.queues[queue, back] = node
    network.ends[queue].back = back + 1 if back < len(network.tree) else 0


@inlined
def dequeue(network: Network, queue: Index) -> Index:
    front = network.ends[queue].front
    network.ends[queue].front = front + 1 if front < len(network.tree) else 0
    return network.queues[queue, front]


@inlined
def is_waiting(network: Network, queue: Index) -> bool:
    return network.ends[queue].front != network.ends[queue].back


@inlined
def activate(network: Network, side: int, node: Index) -> None:
    if not network.nodes[node].queued & (1 << side):
        network.nodes[node].queued |= 1 << side
        enqueue(network, side, node)
