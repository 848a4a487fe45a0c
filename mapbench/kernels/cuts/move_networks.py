"""The network of a move, in which variables choose between two labels each.

An edge with costs A, B, C, D for the choices 00, 01, 10, 11 is, for any share φ from D - B to C - A,

    A + φ·x_u + (D - A - φ)·x_v + (B - D + φ)·[x_u < x_v] + (C - A - φ)·[x_u > x_v].

Pushing flow along the edge changes only φ, so a move can start from the φ that it last ended with.
Where A + D > B + C there is no such φ, so B or C is raised until there is. The network then overstates
some choices but not the current one, and a move gains at least what its cut does.
Costs are first rounded to a common binary grid. Sums are then exact, and a reused flow leaves no
crumbs of excess to be chased through the network.
"""

import numpy as np

from mapbench.kernels.cuts.move_space import OUTSIDE, RIM, MoveSpace
from mapbench.kernels.cuts.network import FREE, SOURCE, Network
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

EXPAND = -1
"""In place of a swap's α, for the expansion of β."""

# Adding and taking away this multiple of a power of two leaves 2^-45 of it as the grid's step.
_GRID_SHIFT = 192.0


@inlined
def _rounded(cost: float, ceiling: float, shift: float) -> float:
    return (min(cost, ceiling) + shift) - shift


@kernel
def load_variables(
    graph: FactorGraph,
    network: Network,
    space: MoveSpace,
    members: Ints,
    alpha: int,
    beta: int,
    ceiling: float,
) -> None:
    """For the swap of α < β. `ceiling` is a power of two above the current cost."""
    shift = _GRID_SHIFT * ceiling
    network.state[0].flow = network.state[0].lost = 0.0
    for index in range(len(members)):
        node = members[index]
        variable, excess = space.variables[node], 0.0
        if beta < variable.size and (alpha == EXPAND or variable.zero == alpha or variable.zero == beta):
            variable.zero, variable.one = variable.zero if alpha == EXPAND else alpha, beta
            unary = np.uint64(graph.unary_start[node])
            excess = _rounded(graph.unary[unary + variable.zero], ceiling, shift)
            excess -= _rounded(graph.unary[unary + variable.one], ceiling, shift)
        network.nodes[node].excess = excess


@kernel
def load_edges(
    tables: Floats,
    network: Network,
    space: MoveSpace,
    edges: Ints,
    labels: Ints,
    shares: Floats,
    ceiling: float,
) -> None:
    """Leaves C - A in `shares`, from which `unload_edges` gets the new φ.

    A cost above the ceiling can be part of no better assignment, so it is cut down to it, or to
    twice that for B and C, which keeps the edge submodular.
    """
    nodes, arcs, shift = network.nodes, network.arcs, _GRID_SHIFT * ceiling
    for position in range(len(edges)):
        index = edges[position]
        edge = space.edges[index]
        tail, head = space.variables[edge.tail], space.variables[edge.head]
        low, high = edge.table + tail.zero * head.size, edge.table + tail.one * head.size
        a = _rounded(edge.weight * tables[low + head.zero], ceiling, shift)
        d = _rounded(edge.weight * tables[high + head.one], ceiling, shift)
        if tail.zero == tail.one:
            nodes[edge.head].excess += a - d
        elif head.zero == head.one:
            nodes[edge.tail].excess += a - d
        else:
            least = d - _rounded(edge.weight * tables[low + head.one], 2 * ceiling, shift)
            most = _rounded(edge.weight * tables[high + head.zero], 2 * ceiling, shift) - a
            if least > most:
                # The dearer of B and C is the less likely to be wanted, unless a swap starts from it.
                turn = int(labels[edge.head] == head.one) - int(labels[edge.tail] == tail.one)
                raises_b = turn < 0 if turn else d - least >= most + a
                least = most = most if raises_b else least
            share = min(max(shares[index], least), most)
            arcs[edge.forward].residual, arcs[edge.backward].residual = most - share, share - least
            nodes[edge.tail].excess -= share
            nodes[edge.head].excess += a - d + share
            shares[index] = most


@kernel
def neutralise_rim(network: Network, space: MoveSpace, members: Ints) -> None:
    """The rim lacks some of its edges. Its true excess is at most 0, so 0 errs towards a larger cut."""
    for index in range(len(members)):
        if space.variables[members[index]].role == RIM:
            network.nodes[members[index]].excess = 0.0


@kernel
def cut_gain(network: Network, space: MoveSpace, members: Ints, labels: Ints) -> tuple[float, bool]:
    """How much cheaper than `labels` the minimum cut is, and whether its source side reaches the rim."""
    nodes, arcs, variables = network.nodes, network.arcs, space.variables
    gain, escapes = 0.0, False
    for index in range(len(members)):
        node = members[index]
        escapes |= (network.tree[node] == SOURCE) & (variables[node].role == RIM)
        if labels[node] == variables[node].zero:
            gain += max(nodes[node].excess, 0.0)
            continue
        gain += max(-nodes[node].excess, 0.0)
        for arc in range(np.uint64(nodes[node].first), np.uint64(nodes[node + 1].first)):
            if labels[arcs[arc].head] == variables[arcs[arc].head].zero:
                gain += arcs[arc].residual
    return gain, escapes


@kernel
def unload_edges(network: Network, space: MoveSpace, edges: Ints, shares: Floats, keep_flow: bool) -> None:
    arcs = network.arcs
    for position in range(len(edges)):
        index = edges[position]
        forward, backward = space.edges[index].forward, space.edges[index].backward
        shares[index] = shares[index] - arcs[forward].residual if keep_flow else 0.0
        arcs[forward].residual = arcs[backward].residual = 0.0


@kernel
def unload_variables(
    network: Network,
    space: MoveSpace,
    members: Ints,
    labels: Ints,
    take_cut: bool,
    changed_at: Ints,
    now: int,
) -> None:
    for index in range(len(members)):
        node = members[index]
        variable = space.variables[node]
        label = variable.one if network.tree[node] == SOURCE else variable.zero
        if take_cut and label != labels[node]:
            labels[node], changed_at[node] = label, now
        variable.zero = variable.one = labels[node]
        variable.role, network.tree[node] = OUTSIDE, FREE
