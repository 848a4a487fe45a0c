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
_FILL = -1.0
"""In place of a temperature."""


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
            row = graph.unary_start[variable]
            line = graph.table_offset[factor] + entry - labels[variable] * stride
            for label in range(graph.cardinalities[variable]):
                cost = graph.weight[factor] * graph.tables[line + label * stride]
                bath.costs[row + label] += sign * min(cost, price)
            work += 5 + 2 * graph.cardinalities[variable]
        stride *= graph.cardinalities[variable]
    return work


def fill(bath: Bath, labels: Ints, price: float) -> int:
    """Start the table from `labels`, and return the work done."""
    bath.costs[:] = bath.graph.unary
    return anneal(bath, labels, np.full(1, _FILL), price, 0, 1 << 62)[1]


@kernel
def anneal(
    bath: Bath, labels: Ints, temperatures: Floats, price: float, step: int, budget: int
) -> tuple[int, int]:
    """One sweep for each temperature, from update number `step`. Returns the next one's, and the work done.

    No entry of a factor costs more than `price`.
    """
    graph, costs, tables, work = bath.graph, bath.costs, bath.graph.tables, 0
    sweep, variable = divmod(step, len(labels))
    while sweep < len(temperatures) and work < budget:
        temperature = temperatures[sweep]
        moves = temperature != _FILL
        old, new = labels[variable], labels[variable]
        if moves:
            size, noise = graph.cardinalities[variable], (bath.noise, below(bath.random, _OFFSETS))
            lowest = added(size, (bath.noisy, 0), (costs, graph.unary_start[variable]), temperature, noise)
            if bath.noisy[old] > lowest:
                for label in range(size):
                    new = np.int32(label) if bath.noisy[label] == lowest else new
            work += 10 + size // 4
        if new != old or not moves:
            for index in range(bath.incidence.start[variable], bath.incidence.start[variable + 1]):
                factor = bath.incidence.factors[index]
                slot, scale = graph.scope_start[factor], graph.weight[factor]
                if graph.scope_start[factor + 1] == slot + 2:
                    other = graph.scope[slot] + graph.scope[slot + 1] - variable
                    size, rows = graph.cardinalities[other], rows_of(graph, factor, variable)
                    row, before = (costs, graph.unary_start[other]), (tables, rows + old * size)
                    if moves:
                        swapped(size, row, row, scale, before, (tables, rows + new * size), price)
                    else:
                        priced(size, row, row, scale, before, price)
                    work += 10 + size // 2
                elif moves or graph.scope[slot] == variable:
                    for side in range(0 if moves else 1, 2):
                        labels[variable] = new if side else old
                        work += _add_factor(
                            bath, labels, factor, variable if moves else -1, 2.0 * side - 1, price
                        )
            labels[variable] = new
        variable += 1
        if variable == len(labels):
            sweep, variable = sweep + 1, 0
    return sweep * len(labels) + variable, work
