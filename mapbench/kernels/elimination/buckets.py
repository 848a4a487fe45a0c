"""The tables of an elimination, and the plan of its messages."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.model.arrays import Floats, Ints

MAX_AXES = 64


class Buckets(NamedTuple):
    """Row-major tables over *positions* in an elimination order, each in the bucket of its earliest.

    Table p is the unary table of position p, and ends that bucket's list. The factors follow, and then
    one message for each position. Axes rise, so that the variable to be eliminated next is the slowest.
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
