"""The two search trees of the max-flow method: pushing along them, and mending them afterwards."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.cuts.network import (
    FREE,
    ORPHAN,
    ORPHANS,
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
from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.scalars import unsigned

_UNROOTED = 2**32
_HUB_ARCS = 64
_LAST_STAMP = 2**32 - 1


@inlined
def orphan(network: Network, node: Index) -> None:
    network.nodes[node].parent = ORPHAN
    enqueue(network, ORPHANS, node)


@inlined
def _bottleneck(network: Network, node: Index, amount: float) -> tuple[float, int]:
    nodes, length = network.nodes, 1
    while nodes[node].parent != ROOT:
        amount = min(amount, network.arcs[nodes[node].link].residual)
        node = nodes[node].parent
        length += 1
    return min(amount, abs(nodes[node].excess)), length


@inlined
def _push_to_root(network: Network, side: int, node: Index, amount: float) -> None:
    nodes = network.nodes
    while nodes[node].parent != ROOT:
        parent, link = nodes[node].parent, nodes[node].link
        push(network.arcs, link, amount)
        if network.arcs[link].residual == 0:
            orphan(network, node)
        node = parent
    nodes[node].excess += -amount if side == SOURCE else amount
    if nodes[node].excess == 0:
        orphan(network, node)


@inlined
def _depth(nodes: NDArray[Any], start: Index, stamp: int) -> int:
    """The number of nodes from `start` to its root, noted along the way; _UNROOTED below an orphan."""
    node, depth = start, 0
    while nodes[node].stamp != stamp:
        parent = nodes[node].parent
        if parent == ORPHAN:
            return _UNROOTED
        if parent == ROOT:
            nodes[node].stamp, nodes[node].depth = stamp, 1
            break
        node = parent
        depth += 1
    depth += nodes[node].depth
    node, remaining = start, depth
    while nodes[node].stamp != stamp:
        nodes[node].stamp, nodes[node].depth = stamp, remaining
        node = nodes[node].parent
        remaining -= 1
    return depth


@inlined
def adopt(network: Network, side: int, node: Index) -> int:
    """Hang an orphan from its shallowest rooted neighbour, or free it and orphan its children."""
    nodes, arcs, tree = network.nodes, network.arcs, network.tree
    stamp = network.state[0].stamp
    first, end = unsigned(nodes[node].first), unsigned(nodes[node + 1].first)
    shallowest = _UNROOTED
    best_parent = best_link = np.uint32(0)
    # A hub is orphaned again and again, so it takes the first parent after its last one.
    is_hub, arc, scanned = end - first > _HUB_ARCS, first, 0
    if is_hub and nodes[node].link < len(arcs):
        last = unsigned(arcs[nodes[node].link].sister if side == SOURCE else nodes[node].link)
        arc = last if first <= last < end else first
    for _ in range(unsigned(end - first)):
        other, scanned = arcs[arc].head, scanned + 1
        link = arcs[arc].sister if side == SOURCE else np.uint32(arc)
        if tree[other] == side and arcs[link].residual > 0:
            depth = _depth(nodes, other, stamp)
            if depth < shallowest:
                shallowest, best_parent, best_link = depth, other, link
                if is_hub:
                    break
        arc = arc + unsigned(1) if arc + unsigned(1) < end else first
    if shallowest < _UNROOTED:
        nodes[node].parent, nodes[node].link = best_parent, best_link
        nodes[node].stamp, nodes[node].depth = stamp, shallowest + 1
    else:
        tree[node] = FREE
        for arc in range(first, end):
            other = arcs[arc].head
            if tree[other] == side:
                if arcs[arcs[arc].sister if side == SOURCE else np.uint32(arc)].residual > 0:
                    activate(network, side, other)
                if nodes[other].parent == node:
                    orphan(network, other)
    return scanned


@inlined
def forget_depths(network: Network) -> None:
    nodes, state = network.nodes, network.state[0]
    if state.stamp == _LAST_STAMP:
        state.stamp = 0
        for node in range(len(nodes)):
            nodes[node].stamp, nodes[node].depth = 0, 1
    state.stamp += 1


@inlined
def augment(network: Network, bridge: Index) -> int:
    """Fill the path through an arc from the source's tree to the sink's, and return the work done."""
    arcs, state = network.arcs, network.state[0]
    tail, head = arcs[arcs[bridge].sister].head, arcs[bridge].head
    amount, before = _bottleneck(network, tail, arcs[bridge].residual)
    amount, after = _bottleneck(network, head, amount)
    add_flow(network, amount)
    state.paths += 1
    state.exposed += state.paths * amount
    work = before + after
    if amount == np.inf:
        return work
    state.steps += work
    forget_depths(network)
    push(arcs, bridge, amount)
    _push_to_root(network, SOURCE, tail, amount)
    while is_waiting(network, ORPHANS):
        work += adopt(network, SOURCE, dequeue(network, ORPHANS))
    _push_to_root(network, SINK, head, amount)
    while is_waiting(network, ORPHANS):
        work += adopt(network, SINK, dequeue(network, ORPHANS))
    return work
