"""From a model to the factor graph that solvers work on."""

import math
from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.jit import inlined, kernel
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, starts_of


class NormalForm(NamedTuple):
    graph: FactorGraph
    floor: float
    """The constant plus every table's minimum: energy = floor + the graph's cost."""
    floor_magnitude: float
    """The sum of the sizes of the floor's terms, which scales its rounding error."""
    integer_costs: bool
    impossible_factor: int | None
    """A factor of the model that forbids everything the evidence allows."""


class _Source(NamedTuple):
    cardinalities: Ints
    observed: Ints
    scope_start: Ints
    scope: Ints
    table_index: Ints
    weights: Floats
    table_start: Ints
    entries: Floats


def normal_form(model: Model) -> NormalForm:
    free_labels = np.where(model.observed < 0, model.cardinalities, np.int32(1))
    unary_start = starts_of(free_labels)
    count = model.num_factors
    # Upper bounds on every size: pages that are never written cost no memory.
    graph = FactorGraph(
        cardinalities=free_labels,
        unary_start=unary_start,
        unary=np.zeros(unary_start[-1]),
        scope_start=np.empty(count + 1, np.int64),
        scope=np.empty(len(model.scope_variables), np.int32),
        table_offset=np.empty(count, np.int64),
        weight=np.empty(count),
        tables=np.empty(2 * len(model.table_entries) + _sliced_entries(model)),
        origin=np.empty(count, np.int32),
    )
    source = _Source(
        model.cardinalities,
        model.observed,
        model.scope_start,
        model.scope_variables,
        model.table_index,
        model.weights,
        model.table_start,
        model.table_entries,
    )
    copied_to = np.zeros((len(model.table_start), 2), np.int64)
    lowest = np.empty((len(model.table_start), 2))
    kept, entries, floor, error, magnitude, integer, impossible = _fill(source, graph, copied_to, lowest)
    graph = graph._replace(
        scope_start=graph.scope_start[: kept + 1],
        scope=graph.scope[: graph.scope_start[kept]],
        table_offset=graph.table_offset[:kept],
        weight=graph.weight[:kept],
        tables=graph.tables[:entries],
        origin=graph.origin[:kept],
    )
    floor = math.fsum([model.constant, floor, error])
    magnitude += abs(model.constant)
    return NormalForm(graph, floor, magnitude, integer, None if impossible < 0 else impossible)


def _sliced_entries(model: Model) -> int:
    """Room for the private tables of factors that keep two variables after evidence fixes another."""
    if not (model.observed >= 0).any():
        return 0
    total = 0
    for _, scopes in model.blocks():
        if scopes.shape[1] > 2:
            fixed = model.observed[scopes] >= 0
            sizes = np.where(fixed, 1, model.cardinalities[scopes]).prod(axis=1, dtype=np.int64)
            total += int(sizes[fixed.any(axis=1)].sum())
    return total


@inlined
def _lowest_entry(source: _Source, table: int, sign: float) -> float:
    lowest = np.inf
    for entry in range(source.table_start[table], source.table_start[table + 1]):
        lowest = min(lowest, sign * source.entries[entry])
    return lowest


@inlined
def _all_integers(source: _Source, table: int, weight: float) -> bool:
    for entry in range(source.table_start[table], source.table_start[table + 1]):
        cost = weight * source.entries[entry]
        if cost != np.floor(cost):
            return False
    return True


@inlined
def _source_entry(source: _Source, factor: int, index: int) -> int:
    """Where the entry at `index` of the table over the free variables lies in the full table."""
    entry, stride = 0, 1
    for slot in range(source.scope_start[factor + 1] - 1, source.scope_start[factor] - 1, -1):
        variable = source.scope[slot]
        labels = source.cardinalities[variable]
        if source.observed[variable] >= 0:
            entry += stride * source.observed[variable]
        else:
            entry += stride * (index % labels)
            index //= labels
        stride *= labels
    return entry


@kernel
def _fill(
    source: _Source, graph: FactorGraph, copied_to: Ints, lowest: Floats
) -> tuple[int, int, float, float, float, bool, int]:
    """`copied_to[t, s]` is one more than the offset of table t's copy for weights of sign s, if any."""
    kept, slots, used = 0, 0, 0
    floor, error, magnitude = 0.0, 0.0, 0.0
    integer, whole_table, impossible = True, -1, -1
    graph.scope_start[0] = 0
    for factor in range(len(source.weights)):
        table, weight = source.table_index[factor], source.weights[factor]
        first = source.table_start[table]
        negative = 1 if weight < 0 else 0
        sign, scale = 1.0 - 2 * negative, abs(weight)
        free, size, sliced = 0, 1, False
        for slot in range(source.scope_start[factor], source.scope_start[factor + 1]):
            variable = source.scope[slot]
            sliced |= source.observed[variable] >= 0
            if graph.cardinalities[variable] > 1:
                graph.scope[slots + free] = variable
                free += 1
                size *= graph.cardinalities[variable]
        shareable = free > 1 and not sliced
        copy = copied_to[table, negative] if shareable else 0
        low = lowest[table, negative] if copy else _lowest_entry(source, table, sign)
        if low == np.inf:
            low, impossible = 0.0, factor

        # Neumaier's summation, since the floor's terms can cancel.
        term = scale * low
        total = floor + term
        error += (floor - total) + term if abs(floor) >= abs(term) else (term - total) + floor
        floor = total
        magnitude += abs(term)
        if integer and not (table == whole_table and weight == np.floor(weight)):
            integer = _all_integers(source, table, weight)
            whole_table = table if _all_integers(source, table, 1.0) else -1

        if copy == 0 and source.scope_start[factor + 1] > source.scope_start[factor]:
            home = graph.scope[slots] if free else source.scope[source.scope_start[factor]]
            possible = False
            for index in range(size):
                entry = _source_entry(source, factor, index) if sliced else index
                cost = sign * source.entries[first + entry] - low
                possible |= cost < np.inf
                if free > 1:
                    graph.tables[used + index] = cost
                else:
                    graph.unary[graph.unary_start[home] + index] += scale * cost
            if not possible:
                impossible = factor
            if free > 1:
                copy = used + 1
                used += size
            if shareable:
                copied_to[table, negative], lowest[table, negative] = copy, low
        if free > 1:
            graph.table_offset[kept], graph.weight[kept], graph.origin[kept] = copy - 1, scale, factor
            kept += 1
            slots += free
            graph.scope_start[kept] = slots
    return kept, used, floor, error, magnitude, integer, impossible
