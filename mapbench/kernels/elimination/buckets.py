"""A region's factors, conditioned on the labels outside it and sorted into buckets."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.adjacency import Incidence
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.jit import inlined, kernel, view
from mapbench.model.arrays import Floats, Ints

MAX_AXES = 64


class Buckets(NamedTuple):
    """Row-major tables over *positions* in an elimination order, each in the bucket of its earliest.

    Table p is the unary table of position p. The factors follow, and then one message for each
    position, whose axes rise so that the variable to be eliminated next is the slowest.
    """

    position_of: Ints
    """Per variable of the graph; -1 between calls."""
    cardinalities: Ints
    first_table: Ints
    """Per position: the head of its bucket's list."""
    next_table: Ints
    """Per table: the next in its bucket, or -1."""
    scope_start: Ints
    scope: Ints
    entry_start: Ints
    entries: Floats
    mark: Ints
    strides: Ints
    digits: Ints


def bucket_workspace(graph: FactorGraph, positions: int, entries: int, message_axes: int) -> Buckets:
    """Room for regions of up to `positions` variables. Pages that are never written cost no memory."""
    tables = 2 * positions + graph.num_factors + 3  # two spare tables, and the end offset
    return Buckets(
        position_of=np.full(graph.num_variables, -1, np.int32),
        cardinalities=np.empty(positions, np.int32),
        first_table=np.empty(positions, np.int32),
        next_table=np.empty(tables, np.int32),
        scope_start=np.zeros(tables, np.int64),
        scope=np.empty(positions * (1 + message_axes) + len(graph.scope) + 2 * MAX_AXES, np.uint32),
        entry_start=np.zeros(tables, np.int64),
        entries=np.empty(entries),
        mark=np.full(positions, -1, np.int32),
        strides=np.empty(MAX_AXES, np.int64),
        digits=np.zeros(MAX_AXES, np.int64),
    )


@view
def scope_of(buckets: Buckets, table: int) -> Ints:
    return buckets.scope[buckets.scope_start[table] : buckets.scope_start[table + 1]]


@view
def entries_of(buckets: Buckets, table: int) -> Floats:
    return buckets.entries[buckets.entry_start[table] : buckets.entry_start[table + 1]]


@inlined
def file_table(buckets: Buckets, table: int, position: int) -> None:
    buckets.next_table[table] = buckets.first_table[position]
    buckets.first_table[position] = table


@inlined
def _copy_slice(buckets: Buckets, table: int, source: Floats, weight: float) -> None:
    """Fill `table` from `source`, along `buckets.strides`, which lists the last axis first."""
    scope, target = scope_of(buckets, table), entries_of(buckets, table)
    offset = 0
    for entry in range(len(target)):
        target[entry] = weight * source[offset]
        for axis in range(len(scope)):
            buckets.digits[axis] += 1
            offset += buckets.strides[axis]
            if buckets.digits[axis] < buckets.cardinalities[scope[len(scope) - 1 - axis]]:
                break
            offset -= buckets.digits[axis] * buckets.strides[axis]
            buckets.digits[axis] = 0


@kernel
def gather(
    graph: FactorGraph, incidence: Incidence, labels: Ints, order: Ints, buckets: Buckets, by_maximum: bool
) -> tuple[int, bool]:
    """Copy in every factor that touches `order`, with variables outside it held at `labels`.

    Factors left with one variable are added to its unary table, or `by_maximum` joined to it.
    Returns the number of tables, -1 if they do not fit, and whether no factor reaches outside.
    """
    for position in range(len(order)):
        buckets.position_of[order[position]] = position
        buckets.cardinalities[position] = graph.cardinalities[order[position]]
        buckets.first_table[position], buckets.next_table[position] = position, -1
        buckets.scope[position], buckets.scope_start[position + 1] = position, position + 1
        buckets.entry_start[position + 1] = buckets.entry_start[position] + buckets.cardinalities[position]
    tables, closed = len(order), True
    fits = buckets.entry_start[tables] <= len(buckets.entries)
    for position in range(len(order) if fits else 0):
        variable, unary = order[position], entries_of(buckets, position)
        for label in range(len(unary)):
            unary[label] = graph.unary[graph.unary_start[variable] + label]
        for factor in incidence.factors[incidence.start[variable] : incidence.start[variable + 1]]:
            scope = graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]
            offset, stride, size, free, earliest = graph.table_offset[factor], 1, 1, 0, position
            for slot in range(len(scope) - 1, -1, -1):
                place = buckets.position_of[scope[slot]]
                if place < 0:
                    offset += stride * labels[scope[slot]]
                else:
                    buckets.strides[free] = stride
                    free += 1
                    size *= graph.cardinalities[scope[slot]]
                    earliest = min(earliest, place)
                stride *= graph.cardinalities[scope[slot]]
            if earliest < position:
                continue
            source, weight = graph.tables[offset:], graph.weight[factor]
            closed &= free == len(scope)
            if free == 1:
                for label in range(len(unary)):
                    cost = weight * source[label * buckets.strides[0]]
                    unary[label] = max(unary[label], cost) if by_maximum else unary[label] + cost
                continue
            fits &= buckets.entry_start[tables] + size <= len(buckets.entries)
            if not fits:
                break
            end = buckets.scope_start[tables]
            for other in scope:
                buckets.scope[end] = buckets.position_of[other]
                end += buckets.position_of[other] >= 0
            buckets.scope_start[tables + 1] = end
            buckets.entry_start[tables + 1] = buckets.entry_start[tables] + size
            if free == len(scope):
                target = entries_of(buckets, tables)
                for entry in range(size):
                    target[entry] = weight * source[entry]
            else:
                _copy_slice(buckets, tables, source, weight)
            file_table(buckets, tables, position)
            tables += 1
    for variable in order:
        buckets.position_of[variable] = -1
    return (tables if fits else -1), closed


@kernel
def plan_messages(buckets: Buckets, positions: int, first_message: int) -> bool:
    """Lay out each position's message and file it in its parent's bucket. Returns whether all fit."""
    buckets.mark[:positions] = -1
    for position in range(positions):
        message = first_message + position
        scope, axes, size = buckets.scope[buckets.scope_start[message] :], 0, 1
        buckets.mark[position] = position
        table = buckets.first_table[position]
        while table >= 0:
            for other in scope_of(buckets, table):
                if buckets.mark[other] != position:
                    buckets.mark[other] = position
                    size *= buckets.cardinalities[other]
                    if buckets.entry_start[message] + size > len(buckets.entries):
                        return False
                    axis = axes
                    while axis > 0 and scope[axis - 1] > other:
                        scope[axis] = scope[axis - 1]
                        axis -= 1
                    scope[axis] = other
                    axes += 1
            table = buckets.next_table[table]
        buckets.scope_start[message + 1] = buckets.scope_start[message] + axes
        buckets.entry_start[message + 1] = buckets.entry_start[message] + size
        if axes > 0:
            file_table(buckets, message, scope[0])
    return buckets.entry_start[first_message + positions] <= len(buckets.entries)
