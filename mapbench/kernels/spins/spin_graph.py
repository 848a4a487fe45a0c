"""A binary pairwise graph with finite costs, written in spins."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints


class SpinGraph(NamedTuple):
    """cost = a constant + Σ field[v]·s_v + Σ over edges coupling·s_u·s_v, where s = 2·label - 1.

    Each edge is listed once at each of its ends. Fields and couplings are rounded, so this form
    guides searches and never proves anything.
    """

    start: Ints
    """uint32 (n + 1,)."""
    neighbours: Ints
    """uint32."""
    coupling: Floats
    field: Floats


def has_spin_form(graph: FactorGraph) -> bool:
    return bool(
        graph.is_pairwise
        and graph.cardinalities.max(initial=0) <= 2
        and graph.tables.max(initial=0) < np.inf
        and graph.unary.max(initial=0) < np.inf
    )


def spin_graph(graph: FactorGraph) -> SpinGraph:
    """For a graph that `has_spin_form`. A variable with one label becomes a spin that nothing acts on."""
    count, arcs = graph.num_variables, len(graph.scope)
    spins = SpinGraph(
        np.zeros(count + 2, np.uint32), np.empty(arcs, np.uint32), np.empty(arcs), np.empty(count)
    )
    arcs = _fill(graph, spins, np.full(count, -1, np.int32))
    return SpinGraph(spins.start[:-1], spins.neighbours[:arcs], spins.coupling[:arcs], spins.field)


def spins_of(labels: Ints) -> Ints:
    return (2 * labels - 1).astype(np.int8)


def labels_of(spins: Ints, graph: FactorGraph) -> Ints:
    return np.minimum(spins[: graph.num_variables] > 0, graph.cardinalities - 1)


@kernel
def _fill(graph: FactorGraph, spins: SpinGraph, place: Ints) -> int:
    start, count = spins.start, len(spins.field)
    for variable in range(count):
        first = graph.unary_start[variable]
        is_free = graph.cardinalities[variable] == 2
        spins.field[variable] = (graph.unary[first + 1] - graph.unary[first]) / 2 if is_free else 0.0
    for variable in graph.scope:
        start[np.uint32(variable + 2)] += 1
    for index in range(2, len(start)):
        start[index] += start[index - 1]
    for edge in range(len(graph.weight)):
        table, quarter = graph.tables[graph.table_offset[edge] :], graph.weight[edge] / 4
        u, v = np.uint32(graph.scope[2 * edge]), np.uint32(graph.scope[2 * edge + 1])
        diagonal, across = table[3] - table[0], table[2] - table[1]
        spins.field[u] += quarter * (diagonal + across)
        spins.field[v] += quarter * (diagonal - across)
        coupling = quarter * ((table[0] + table[3]) - (table[1] + table[2]))
        for here, there in ((u, v), (v, u)):
            spins.neighbours[start[here + 1]], spins.coupling[start[here + 1]] = there, coupling
            start[here + 1] += 1
    # Repeated edges become one.
    kept, end = 0, 0
    for variable in range(count):
        begin, end, first = end, signed(start[variable + 1]), kept
        for arc in range(begin, end):
            other = spins.neighbours[arc]
            if place[other] >= first:
                spins.coupling[place[other]] += spins.coupling[arc]
            else:
                place[other], spins.neighbours[kept], spins.coupling[kept] = kept, other, spins.coupling[arc]
                kept += 1
        start[variable + 1] = kept
    return kept


@kernel
def spin_energy(graph: SpinGraph, spins: Ints) -> float:
    """The cost of `spins`, less the constant."""
    total = 0.0
    for node in range(len(graph.field)):
        local = 2 * graph.field[node]
        for arc in range(graph.start[node], graph.start[node + 1]):
            local += graph.coupling[arc] * spins[graph.neighbours[arc]]
        total += local * spins[node]
    return total / 2
