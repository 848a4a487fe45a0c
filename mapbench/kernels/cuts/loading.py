"""From a binary pairwise graph to a flow network.

A 2×2 table less its row minima and then its column minima is zero on one diagonal (the normal form
of Kolmogorov and Rother, "Minimizing Nonsubmodular Functions with Graph Cuts", 2007). With zeros
where the labels agree, the other two entries are the capacities of an edge. No cost turns negative
on the way, and +inf stays +inf.
"""

import numpy as np

from mapbench.kernels.cuts.network import Network, add_flow, charge, connect
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

Table = tuple[float, float, float, float]

MODULAR_TOLERANCE = 1e-10
"""A table that this relative change in one entry makes a sum of two unary tables may count as one."""


@inlined
def _table(graph: FactorGraph, edge: int, flip: int) -> Table:
    """Row-major, with the rows exchanged if `flip` has the bit 2, and the columns if it has the bit 1."""
    tables, weight, first = graph.tables, graph.weight[edge], graph.table_offset[edge]
    return (
        weight * tables[np.uint64(first + flip)],
        weight * tables[np.uint64(first + (flip ^ 1))],
        weight * tables[np.uint64(first + (flip ^ 2))],
        weight * tables[np.uint64(first + (flip ^ 3))],
    )


@inlined
def _take_minimum(first: float, second: float) -> tuple[float, float, float]:
    lowest = min(first, second)
    return (lowest, first - lowest, second - lowest) if lowest < np.inf else (lowest, 0.0, 0.0)


@inlined
def _normalised(table: Table) -> tuple[Table, Table]:
    """The minima of the two rows and the two columns, and what is left of the table."""
    top, a, b = _take_minimum(table[0], table[1])
    bottom, c, d = _take_minimum(table[2], table[3])
    # A forbidden row may hold anything, and a copy of the other one couples nothing.
    if top == np.inf:
        a, b = c, d
    elif bottom == np.inf:
        c, d = a, b
    left, a, c = _take_minimum(a, c)
    right, b, d = _take_minimum(b, d)
    return (top, bottom, left, right), (a, b, c, d)


@inlined
def _nearest_modular(table: Table) -> tuple[Table, float, float]:
    """Row and column costs that give all entries but the one opposite the lowest; that one, and its error."""
    low = 0
    for entry in range(1, 4):
        if table[entry] < table[low]:
            low = entry
    other_row, other_column, opposite = table[low ^ 2], table[low ^ 1] - table[low], table[low ^ 3]
    top, bottom = (other_row, table[low]) if low & 2 else (table[low], other_row)
    left, right = (other_column, 0.0) if low & 1 else (0.0, other_column)
    return (top, bottom, left, right), opposite, abs(other_row + other_column - opposite)


@kernel
def edge_signs(graph: FactorGraph, signs: Ints) -> None:
    """1 for a submodular table, -1 for a supermodular one, and 0 for one that may count as either."""
    for edge in range(len(signs)):
        table = _table(graph, edge, 0)
        if table[0] + table[3] == 0:
            signs[edge] = table[1] + table[2] > 0
            continue
        _, (a, b, c, d) = _normalised(table)
        _, entry, error = _nearest_modular(table)
        # Between whole numbers that floats hold exactly, a difference of 1 is no rounding error.
        if error <= MODULAR_TOLERANCE * entry < np.inf and (error < 1 or entry >= 2.0**53):
            signs[edge] = 0
        else:
            signs[edge] = int(b + c > 0) - int(a + d > 0)


@inlined
def _leader(leaders: Ints, flips: Ints, node: int) -> tuple[int, int]:
    """Union-find with path halving. `flips[v]` says whether v is flipped against `leaders[v]`."""
    flip = 0
    while leaders[node] != node:
        above = leaders[node]
        flips[node] ^= flips[above]
        leaders[node] = leaders[above]
        flip ^= flips[node]
        node = leaders[node]
    return node, flip


@kernel
def find_flips(ends: Ints, signs: Ints, leaders: Ints, flips: Ints) -> int:
    """Flip one end of just the negative edges. Returns an edge that closes a frustrated cycle, else -1."""
    for edge in range(len(signs)):
        if signs[edge] != 0:
            first, first_flip = _leader(leaders, flips, ends[2 * edge])
            second, second_flip = _leader(leaders, flips, ends[2 * edge + 1])
            differ = first_flip ^ second_flip ^ (signs[edge] < 0)
            if first != second:
                leaders[max(first, second)], flips[max(first, second)] = min(first, second), differ
            elif differ:
                return edge
    # Leaders come before their followers, so each is final by the time that it is read.
    for node in range(len(flips)):
        flips[node] ^= flips[leaders[node]]
    return -1


@inlined
def edge_terms(table: Table, cap: float) -> tuple[Table, float, float, float]:
    """Its row and column costs and its two capacities, each at most `cap`, and the relative change made."""
    margins, backward, forward, changed = (0.0, 0.0, 0.0, 0.0), table[1], table[2], 0.0
    if table[0] + table[3] > 0:
        margins, (a, backward, forward, d) = _normalised(table)
        if a + d > 0:
            margins, opposite, error = _nearest_modular(table)
            changed = error / opposite
        margins = min(margins[0], cap), min(margins[1], cap), min(margins[2], cap), min(margins[3], cap)
    return margins, min(forward, cap), min(backward, cap), changed


@kernel
def load_graph(graph: FactorGraph, flips: Ints, cap: float, network: Network, arc_of_edge: Ints) -> float:
    """Fill a new network, where `flips` leave no edge negative. Returns the largest relative change made."""
    for node in range(len(flips)):
        first = np.uint64(graph.unary_start[node])
        zero = graph.unary[first]
        if graph.cardinalities[node] == 2:
            one = graph.unary[first + np.uint64(1)]
            shared, zero, one = _take_minimum(zero, one)
            network.nodes[node].excess = one - zero if flips[node] else zero - one
        else:
            shared = zero
            for entry in range(graph.unary_start[node], graph.unary_start[node + 1]):
                shared = min(shared, graph.unary[entry])
        if shared > 0:
            add_flow(network, shared)
    changed = 0.0
    for edge in range(len(arc_of_edge)):
        tail, head = np.uint32(graph.scope[2 * edge]), np.uint32(graph.scope[2 * edge + 1])
        table = _table(graph, edge, 2 * flips[tail] + flips[head])
        margins, forward, backward, change = edge_terms(table, cap)
        if table[0] + table[3] > 0:
            changed = max(changed, change)
            charge(network, tail, margins[0], margins[1])
            charge(network, head, margins[2], margins[3])
        arc_of_edge[edge] = connect(network, tail, head, forward, backward)
    return changed


@kernel
def read_messages(
    graph: FactorGraph, flips: Ints, cap: float, network: Network, arc_of_edge: Ints, messages: Floats
) -> float:
    """What loading and the flow moved from each edge to its ends. Returns the largest term that took part."""
    largest, arcs = 0.0, network.arcs
    for edge in range(len(arc_of_edge)):
        tail_flip, head_flip = flips[graph.scope[2 * edge]], flips[graph.scope[2 * edge + 1]]
        table, arc = _table(graph, edge, 2 * tail_flip + head_flip), arc_of_edge[edge]
        (top, bottom, left, right), forward, backward, _ = edge_terms(table, cap)
        # The smaller capacity holds the flow to more digits.
        flow = (
            forward - arcs[arc].residual
            if forward <= backward
            else arcs[arcs[arc].sister].residual - backward
        )
        size = max(top, bottom, left, right, min(forward, backward))
        if size == np.inf:
            top = bottom = left = right = flow = 0.0
        messages[4 * edge + tail_flip], messages[4 * edge + 1 - tail_flip] = top, bottom + flow
        messages[4 * edge + 2 + head_flip], messages[4 * edge + 3 - head_flip] = left, right - flow
        largest = max(largest, size)
    return largest
