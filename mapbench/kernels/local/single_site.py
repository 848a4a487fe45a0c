"""Sweeps that change one variable at a time: greedily, or for one replica of spins at random."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import uniform
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

_NEGLIGIBLE = 18.0
"""A move this many temperatures uphill would be taken once in 10^8 tries."""


@inlined
def local_costs(
    graph: FactorGraph, incidence: Incidence, labels: Ints, variable: int, ceiling: float, costs: Floats
) -> None:
    """The cost of each label of `variable` given the others, with each term capped at `ceiling`."""
    for label in range(len(costs)):
        costs[label] = min(graph.unary[graph.unary_start[variable] + label], ceiling)
    for factor in incidence.factors[incidence.start[variable] : incidence.start[variable + 1]]:
        entry, stride = 0, 0
        for other in graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]:
            is_own, size = other == variable, graph.cardinalities[np.uint32(other)]
            entry = entry * size + (0 if is_own else labels[np.uint32(other)])
            stride = stride * size + is_own
        table, weight = graph.tables[graph.table_offset[factor] + entry :], graph.weight[factor]
        for label in range(len(costs)):
            costs[label] += min(weight * table[unsigned(label * stride)], ceiling)


@kernel
def costs_given_the_rest(
    graph: FactorGraph, incidence: Incidence, labels: Ints, variable: int, costs: Floats
) -> None:
    local_costs(graph, incidence, labels, variable, np.inf, costs)


@kernel
def sweep_labels(
    graph: FactorGraph,
    incidence: Incidence,
    labels: Ints,
    sweeps: int,
    ceiling: float,
    costs: Floats,
    first: int,
    work: int,
) -> tuple[int, int, float]:
    """Give each variable in turn its best label, from update number `first`.

    Returns the next update's number, that of the last one to change a label (or -1), and the change in cost.
    """
    count, last_change, change = len(labels), -1, 0.0
    sweep, variable = divmod(first, count)
    while sweep < sweeps and work > 0:
        local = costs[: graph.cardinalities[variable]]
        local_costs(graph, incidence, labels, variable, ceiling, local)
        work -= (len(local) + 4) * (1 + incidence.start[variable + 1] - incidence.start[variable])
        old = chosen = signed(labels[variable])
        for label in range(len(local)):
            chosen = label if local[label] < local[chosen] * (1 - 1e-15) else chosen
        if chosen != old:
            labels[variable], last_change = chosen, sweep * count + variable
            change += local[chosen] - local[old]
        variable += 1
        if variable == count:
            sweep, variable = sweep + 1, 0
    return sweep * count + variable, last_change, change


@kernel
def local_fields(graph: SpinGraph, spins: Ints, fields: Floats) -> None:
    """What acts on each spin: flipping s_v changes the cost by -2·s_v·fields[v]."""
    for node in range(len(fields)):
        total = graph.field[node]
        for arc in range(graph.start[node], graph.start[node + 1]):
            total += graph.coupling[arc] * spins[graph.neighbours[arc]]
        fields[node] = total


@kernel
def sweep_spins(
    graph: SpinGraph, spins: Ints, fields: Floats, temperatures: Floats, random: Ints, first: int, work: int
) -> int:
    """Metropolis updates, numbered as in `sweep_labels`. Returns the next one's number."""
    count = len(spins)
    end = min(first + 1 + work // (1 + len(graph.neighbours) // count), len(temperatures) * count)
    while first < end:
        sweep, node = divmod(first, count)
        stop = min(count, node + end - first)
        first += stop - node
        coldness = 2 / temperatures[sweep]
        for index in range(unsigned(node), unsigned(stop)):
            rise = -coldness * spins[index] * fields[index]
            if rise > 0:
                if rise > _NEGLIGIBLE:
                    continue
                # A polynomial below exp(rise) turns most moves down without the exponential.
                draw = uniform(random)
                if draw * (1 + rise * (1 + rise * (0.5 + rise / 6))) > 1 or draw > np.exp(-rise):
                    continue
            step = -2.0 * spins[index]
            spins[index] = -spins[index]
            for arc in range(graph.start[index], graph.start[index + unsigned(1)]):
                fields[graph.neighbours[arc]] += step * graph.coupling[arc]
    return end
