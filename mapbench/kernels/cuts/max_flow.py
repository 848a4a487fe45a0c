"""Maximum flow by two search trees that are kept from one augmentation to the next.

The method is Boykov and Kolmogorov's ("An Experimental Comparison of Min-Cut/Max-Flow Algorithms
for Energy Minimization in Vision", 2004). Here the trees take turns, and the search ends as soon as
the source's cannot grow: that tree is then the smallest source side of a minimum cut.

Where most nodes are roots, as in a segmentation, most paths are short. The source's roots then grow a block
at a time, which stays in the cache, and the sink's lie dormant, until the paths turn out to be long.
"""

from collections.abc import Iterable

import numpy as np

from mapbench.kernels.cuts.network import (
    BACKLOG,
    DORMANT,
    FREE,
    ROOT,
    SINK,
    SOURCE,
    Index,
    Network,
    activate,
    add_flow,
    dequeue,
    enqueue,
    is_waiting,
    push,
)
from mapbench.kernels.cuts.trees import augment
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Ints

_BLOCK = 1024
_SHORT_STEPS = 2
"""For each node: what the paths of an easy flow add up to."""
_NEVER = 2**62


def maximise_flow(network: Network, members: Ints, budgets: Iterable[int]) -> bool:
    """Push flow among the uint32 `members`, which no arc with room joins to another node.

    True if the flow is maximal (it may be +inf), and False if the budgets ran out first.
    """
    plant(network, members)
    return any(search(network, work) for work in budgets)


@inlined
def _drain(network: Network, node: Index) -> None:
    """Send a node's excess straight to its neighbours' deficits; activate it if it could grow."""
    nodes, arcs = network.nodes, network.arcs
    first, end = np.uint64(nodes[node].first), np.uint64(nodes[node + 1].first)
    excess, open_ended = nodes[node].excess, False
    for arc in range(first, end):
        other = arcs[arc].head
        if network.tree[other] != SOURCE and arcs[arc].residual > 0:
            amount = min(excess, arcs[arc].residual, -nodes[other].excess)
            if amount > 0:
                add_flow(network, amount)
                if amount == np.inf:
                    return
                push(arcs, arc, amount)
                network.state[0].steps += 2
                excess -= amount
                nodes[other].excess += amount
                if nodes[other].excess == 0:
                    network.tree[other] = FREE
            open_ended |= arcs[arc].residual > 0
    nodes[node].excess = excess
    if excess == 0:
        network.tree[node] = FREE
        for arc in range(first, end):
            other = arcs[arc].head
            if network.tree[other] == SOURCE:
                activate(network, SOURCE, other)
    elif open_ended:
        activate(network, SOURCE, node)


@kernel
def plant(network: Network, members: Ints) -> None:
    """Make a root of every node with an excess or a deficit."""
    nodes, state = network.nodes, network.state[0]
    state.stamp = state.arc = state.end = state.side = 0
    for queue in range(len(network.ends)):
        network.ends[queue].front = network.ends[queue].back = 0
    sinks = free = 0
    for index in range(len(members)):
        node = members[index]
        excess = nodes[node].excess
        network.tree[node] = FREE - 2 * (excess > 0) - (excess < 0)
        nodes[node].parent, nodes[node].stamp, nodes[node].depth = ROOT, 0, 1
        nodes[node].queued = 0
        network.queues[DORMANT, sinks] = node
        sinks, free = sinks + (excess < 0), free + (excess == 0)
    network.ends[DORMANT].back = sinks
    for index in range(len(members)):
        if network.tree[members[index]] == SOURCE:
            _drain(network, members[index])
    while is_waiting(network, SOURCE):
        enqueue(network, BACKLOG, dequeue(network, SOURCE))
    state.wake_at = state.steps + (_SHORT_STEPS * len(members) if sinks > free else 0)


@inlined
def _release(network: Network) -> None:
    """Start the source's next block of roots; or, if it is time, all the roots of both trees."""
    state, count = network.state[0], _BLOCK
    if state.steps >= state.wake_at:
        state.wake_at, count = _NEVER, len(network.tree)
        while is_waiting(network, DORMANT):
            node = dequeue(network, DORMANT)
            if network.tree[node] == SINK:
                activate(network, SINK, node)
    while count and is_waiting(network, BACKLOG):
        enqueue(network, SOURCE, dequeue(network, BACKLOG))
        count -= 1


@inlined
def _grow(network: Network, side: int, node: Index, first: Index, end: Index) -> Index:
    """Take in the node's free neighbours, up to the first arc that reaches the other tree, else `end`."""
    nodes, arcs, tree = network.nodes, network.arcs, network.tree
    for arc in range(first, end):
        other = arcs[arc].head
        link = np.uint32(arc) if side == SOURCE else arcs[arc].sister
        if tree[other] != side and arcs[link].residual > 0:
            if tree[other] != FREE:
                return arc
            tree[other] = side
            nodes[other].parent, nodes[other].link = node, link
            nodes[other].stamp, nodes[other].depth = nodes[node].stamp, nodes[node].depth + 1
            activate(network, side, other)
    return end


@kernel
def search(network: Network, work: int) -> bool:
    nodes, state = network.nodes, network.state[0]
    side, node, arc, end = state.side, state.node, np.uint64(state.arc), np.uint64(state.end)
    while state.flow < np.inf:
        if work <= 0:
            state.side, state.node, state.arc, state.end = side, node, arc, end
            return False
        if arc == end or network.tree[node] != side:
            if not is_waiting(network, SOURCE) or state.steps >= state.wake_at:
                _release(network)
                if not is_waiting(network, SOURCE):
                    break
            side = np.uint32(SINK if side == SOURCE and is_waiting(network, SINK) else SOURCE)
            node = dequeue(network, side)
            nodes[node].queued &= ~(1 << side)
            arc, end = np.uint64(nodes[node].first), np.uint64(nodes[node + 1].first)
            work -= 1 + int(np.int64(end - arc))
            if network.tree[node] != side:
                continue
        if side == SOURCE:
            arc = _grow(network, SOURCE, node, arc, end)
        else:
            arc = _grow(network, SINK, node, arc, end)
        if arc != end:
            work -= augment(network, np.uint32(arc) if side == SOURCE else network.arcs[arc].sister)
    return True
