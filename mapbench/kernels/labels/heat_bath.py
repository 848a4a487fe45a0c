"""Anneal on a table of what each label would cost, which changes only around a variable that moves."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.labels.table_rows import priced, rows_of, swapped
from mapbench.kernels.messages.rows import added
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import below, random_state
from mapbench.model.arrays import Floats, Ints

_OFFSETS = 4096


class Bath(NamedTuple):
    graph: FactorGraph
    """From `both_ways`."""
    incidence: Incidence
    costs: Floats
    """Of each label, given the labels of the others."""
    noise: Floats
    """The cheapest label after adding a stretch of this, times the temperature, follows Boltzmann's law."""
    noisy: Floats
    random: Ints


def bath_for(graph: FactorGraph, incidence: Incidence, rng: np.random.Generator) -> Bath:
    widest = int(graph.cardinalities.max())
    noise = -rng.gumbel(size=_OFFSETS + widest)
    return Bath(graph, incidence, np.empty(len(graph.unary)), noise, np.empty(widest), random_state(rng))


@inlined
def _add_factor(bath: Bath, labels: Ints, factor: int, skipped: int, sign: float, price: float) -> int:
    graph, entry, stride, work = bath.graph, 0, 1, 0
    first, end = graph.scope_start[factor], graph.scope_start[factor + 1]
    for slot in range(first, end):
        entry = entry * graph.cardinalities[graph.scope[slot]] + labels[graph.scope[slot]]
    for slot in range(end - 1, first - 1, -1):
        variable = graph.scope[slot]
        if variable != skipped:
            row, line = (
                graph.unary_start[variable],
                graph.table_offset[factor] + entry - labels[variable] * stride,
            )
            for label in range(graph.cardinalities[variable]):
                cost = graph.weight[factor] * graph.tables[line + label * stride]
                bath.costs[row + label] += sign * min(cost, price)
            work += 5 + 2 * graph.cardinalities[variable]
        stride *= graph.cardinalities[variable]
    return work


@kernel
def anneal(
    bath: Bath, labels: Ints, hot: float, cold: float, sweeps: int, price: float, step: int, budget: int
) -> tuple[int, int]:
    """Go on from `step`; return the next and the work done. No entry of a factor costs more than `price`.

    Sweep 0 fills the table, which must hold the unary costs. The next `sweeps` cool, and two more descend.
    """
    graph, costs, tables, work = bath.graph, bath.costs, bath.graph.tables, 0
    sweep, variable = divmod(step, len(labels))
    temperature = -1.0
    while sweep < sweeps + 3 and work < budget:
        if temperature < 0:
            temperature = hot * (cold / hot) ** (sweep / sweeps) if sweep <= sweeps else 0.0
        old, new = labels[variable], labels[variable]
        if sweep:
            size, noise = graph.cardinalities[variable], (bath.noise, below(bath.random, _OFFSETS))
            lowest = added(size, (bath.noisy, 0), (costs, graph.unary_start[variable]), temperature, noise)
            if bath.noisy[old] > lowest:
                for label in range(size):
                    new = np.int32(label) if bath.noisy[label] == lowest else new
            work += 10 + size // 4
        if new != old or sweep == 0:
            for index in range(bath.incidence.start[variable], bath.incidence.start[variable + 1]):
                factor = bath.incidence.factors[index]
                slot, scale = graph.scope_start[factor], graph.weight[factor]
                if graph.scope_start[factor + 1] == slot + 2:
                    other = graph.scope[slot] + graph.scope[slot + 1] - variable
                    size, rows = graph.cardinalities[other], rows_of(graph, factor, variable)
                    row, before = (costs, graph.unary_start[other]), (tables, rows + old * size)
                    if sweep:
                        swapped(size, row, row, scale, before, (tables, rows + new * size), price)
                    else:
                        priced(size, row, row, scale, before, price)
                    work += 10 + size // 2
                elif sweep or graph.scope[slot] == variable:
                    for side in range(0 if sweep else 1, 2):
                        labels[variable] = new if side else old
                        work += _add_factor(
                            bath, labels, factor, variable if sweep else -1, 2.0 * side - 1, price
                        )
            labels[variable] = new
        variable += 1
        if variable == len(labels):
            sweep, variable, temperature = sweep + 1, 0, -1.0
    return sweep * len(labels) + variable, work
