"""The network of a move, in which each member chooses between two labels.

An edge with costs A, B, C, D for the choices 00, 01, 10, 11 is, for any φ from D - B to C - A,

    A + φ·x_u + (D - A - φ)·x_v + (B - D + φ)·[x_u < x_v] + (C - A - φ)·[x_u > x_v].

Pushing flow along the edge changes only φ, so a move starts from the φ that it last ended with.
Costs are first rounded to a common binary grid. Sums are then exact, and a reused flow leaves no
crumbs of excess to be chased through the network.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.cuts.network import FREE, SOURCE, Network, connect
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

# Adding and taking away this multiple of a power of two leaves 2^-45 of it as the grid's step.
_GRID_SHIFT = 192.0


class Move(NamedTuple):
    members: Ints
    """uint32: room for the variables that have a choice."""
    choices: Ints
    """uint32 (n, 2): the labels for x = 0 and x = 1. Outside a move both are the current label."""
    slot_of_arc: Ints
    """uint32: where each arc's tail is in `graph.scope`."""


@kernel
def connect_edges(graph: FactorGraph, network: Network, slot_of_arc: Ints) -> None:
    for slot in range(0, len(graph.scope), 2):
        arc = connect(network, np.uint32(graph.scope[slot]), np.uint32(graph.scope[slot + 1]), 0.0, 0.0)
        slot_of_arc[arc], slot_of_arc[network.arcs[arc].sister] = slot, slot + 1


@kernel
def choose_members(graph: FactorGraph, labels: Ints, move: Move, alpha: int, beta: int) -> int:
    """Set up the swap of α < β, or the expansion of β if α is negative. Returns how many take part."""
    count = 0
    for node in range(len(labels)):
        label = labels[node]
        concerned = label != beta if alpha < 0 else (label == alpha) | (label == beta)
        if concerned and beta < graph.cardinalities[node]:
            move.choices[node, 0], move.choices[node, 1] = label if alpha < 0 else alpha, beta
            move.members[count] = node
            count += 1
    return count


@inlined
def _rounded(cost: float, ceiling: float, shift: float) -> float:
    return (min(cost, ceiling) + shift) - shift


@kernel
def load_move(
    graph: FactorGraph, network: Network, move: Move, count: int, shares: Floats, ceiling: float
) -> None:
    """`shares` holds φ for each edge, or is empty. `ceiling` is a power of two above the current cost.

    A cost above the ceiling can be part of no better assignment, so it is cut down to it, or to
    twice that for B and C, which keeps the edge submodular.
    """
    nodes, arcs, choices, tables = network.nodes, network.arcs, move.choices, graph.tables
    shift = _GRID_SHIFT * ceiling
    network.state[0].flow = 0.0
    for index in range(count):
        node = move.members[index]
        zero, one, unary = choices[node, 0], choices[node, 1], np.uint64(graph.unary_start[node])
        excess = _rounded(graph.unary[unary + zero], ceiling, shift)
        excess -= _rounded(graph.unary[unary + one], ceiling, shift)
        for arc in range(np.uint64(nodes[node].first), np.uint64(nodes[node + 1].first)):
            other = arcs[arc].head
            other_zero, other_one = choices[other, 0], choices[other, 1]
            if other > node and other_zero != other_one:
                continue
            slot = move.slot_of_arc[arc]
            edge = slot >> 1
            first, weight = np.uint64(graph.table_offset[edge]), graph.weight[edge]
            stride = np.uint64(graph.cardinalities[node if slot & 1 else other])
            own_step, other_step = (np.uint64(1), stride) if slot & 1 else (stride, np.uint64(1))
            low, high = first + zero * own_step, first + one * own_step
            a = _rounded(weight * tables[low + other_zero * other_step], ceiling, shift)
            d = _rounded(weight * tables[high + other_one * other_step], ceiling, shift)
            forward = backward = 0.0
            if other_zero == other_one:
                excess += a - d
            else:
                b = _rounded(weight * tables[low + other_one * other_step], 2 * ceiling, shift)
                c = _rounded(weight * tables[high + other_zero * other_step], 2 * ceiling, shift)
                share = min(max(shares[edge] if len(shares) else 0.0, d - b), c - a)
                forward, backward = c - a - share, max(b - d + share, 0.0)
                excess -= share
                nodes[other].excess += a - d + share
                if len(shares):
                    shares[edge] = c - a
            arcs[arc].residual, arcs[arcs[arc].sister].residual = forward, backward
        nodes[node].excess = excess


@kernel
def finish_move(network: Network, move: Move, count: int, shares: Floats, labels: Ints) -> float:
    """Keep the flow, and take the cut's labels if they are cheaper. Returns by how much."""
    nodes, arcs, choices = network.nodes, network.arcs, move.choices
    gain = 0.0
    for index in range(count):
        node = move.members[index]
        at_one = labels[node] == choices[node, 1]
        gain += max(-nodes[node].excess if at_one else nodes[node].excess, 0.0)
        for arc in range(np.uint64(nodes[node].first), np.uint64(nodes[node + 1].first)):
            other = arcs[arc].head
            if at_one and labels[other] != choices[other, 1]:
                gain += arcs[arc].residual
            if other < node and len(shares):
                shares[move.slot_of_arc[arc] >> 1] -= arcs[arc].residual
    for index in range(count):
        node = move.members[index]
        if gain > 0:
            labels[node] = choices[node, int(network.tree[node] == SOURCE)]
        choices[node, 0] = choices[node, 1] = labels[node]
        network.tree[node] = FREE
    return gain
