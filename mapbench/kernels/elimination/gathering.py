"""Copy a region's factors into buckets, conditioned on the labels outside it."""

from mapbench.kernels.elimination.buckets import Buckets, file_table
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints

_SKIPPED, _FOLDED, _COPIED, _SLICED, _NO_ROOM = range(5)
"""A factor belongs to an earlier bucket, joins a unary table, or is copied whole, in part, or not at all."""


@inlined
def _add_unary(
    buckets: Buckets,
    position: int,
    graph: FactorGraph,
    factor: int,
    offset: int,
    stride: int,
    by_maximum: bool,
) -> None:
    first, weight = unsigned(buckets.entry_start[unsigned(position)]), graph.weight[unsigned(factor)]
    for entry in range(first, unsigned(buckets.entry_start[unsigned(position + 1)])):
        cost, so_far = weight * graph.tables[unsigned(offset)], buckets.entries[entry]
        buckets.entries[entry] = max(so_far, cost) if by_maximum else so_far + cost
        offset += stride


@inlined
def _gather_pair(
    graph: FactorGraph,
    labels: Ints,
    buckets: Buckets,
    factor: int,
    variable: int,
    position: int,
    table: int,
    by_maximum: bool,
) -> int:
    """As `_gather_factor`, without its loops over the scope."""
    slot, offset = unsigned(graph.scope_start[unsigned(factor)]), graph.table_offset[unsigned(factor)]
    first, second = graph.scope[slot], graph.scope[slot + unsigned(1)]
    other, columns = unsigned(first + second - variable), signed(graph.cardinalities[unsigned(second)])
    own_stride, other_stride = (columns, 1) if first == variable else (1, columns)
    place = buckets.position_of[other]
    if place < 0:
        _add_unary(
            buckets, position, graph, factor, offset + other_stride * labels[other], own_stride, by_maximum
        )
        return _FOLDED
    if place < position:
        return _SKIPPED
    rows, columns = graph.cardinalities[unsigned(variable)], signed(graph.cardinalities[other])
    entry, slot = buckets.entry_start[unsigned(table)], unsigned(buckets.scope_start[unsigned(table)])
    if entry + rows * columns > len(buckets.entries):
        return _NO_ROOM
    buckets.scope[slot], buckets.scope[slot + unsigned(1)] = position, place
    weight = graph.weight[unsigned(factor)]
    for row in range(rows):
        source = offset + row * own_stride
        for _ in range(columns):
            buckets.entries[unsigned(entry)] = weight * graph.tables[unsigned(source)]
            entry, source = entry + 1, source + other_stride
    buckets.scope_start[unsigned(table + 1)] = slot + unsigned(2)
    buckets.entry_start[unsigned(table + 1)] = entry
    return _COPIED


@kernel
def _gather_factor(
    graph: FactorGraph,
    labels: Ints,
    buckets: Buckets,
    factor: int,
    position: int,
    table: int,
    by_maximum: bool,
) -> int:
    """Take the factor into the bucket of `position`, as `table`, if that is its earliest."""
    scope = graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]
    axes = buckets.scope[buckets.scope_start[table] :]
    offset, stride, size, free = graph.table_offset[factor], 1, 1, 0
    for slot in range(len(scope) - 1, -1, -1):
        place = buckets.position_of[scope[slot]]
        if place < 0:
            offset += stride * labels[scope[slot]]
        elif place < position:
            return _SKIPPED
        else:
            axis = free
            while axis > 0 and axes[axis - 1] > place:
                axes[axis], buckets.strides[axis] = axes[axis - 1], buckets.strides[axis - 1]
                axis -= 1
            axes[axis], buckets.strides[axis] = place, stride
            free, size = free + 1, size * graph.cardinalities[scope[slot]]
        stride *= graph.cardinalities[scope[slot]]
    if free == 1:
        _add_unary(buckets, position, graph, factor, offset, buckets.strides[0], by_maximum)
        return _FOLDED
    first = buckets.entry_start[table]
    if first + size > len(buckets.entries):
        return _NO_ROOM
    buckets.scope_start[table + 1] = buckets.scope_start[table] + free
    buckets.entry_start[table + 1] = first + size
    for entry in range(first, first + size):
        buckets.entries[entry] = graph.weight[factor] * graph.tables[offset]
        for axis in range(free - 1, -1, -1):
            buckets.digits[axis] += 1
            offset += buckets.strides[axis]
            if buckets.digits[axis] < buckets.cardinalities[axes[axis]]:
                break
            offset -= buckets.digits[axis] * buckets.strides[axis]
            buckets.digits[axis] = 0
    return _COPIED if free == len(scope) else _SLICED


@kernel
def gather(
    graph: FactorGraph, incidence: Incidence, labels: Ints, order: Ints, buckets: Buckets, by_maximum: bool
) -> tuple[int, bool]:
    """Copy in every factor that touches `order`, with variables outside it held at `labels`.

    FactorViews left with one variable are added to its unary table, or `by_maximum` joined to it.
    Returns the number of tables, -1 if they do not fit, and whether no factor reaches outside.
    """
    for position in range(len(order)):
        buckets.position_of[unsigned(order[position])] = position
        buckets.cardinalities[position] = graph.cardinalities[unsigned(order[position])]
        buckets.first_table[position], buckets.next_table[position] = position, -1
        buckets.scope[position], buckets.scope_start[position + 1] = position, position + 1
        buckets.entry_start[position + 1] = buckets.entry_start[position] + buckets.cardinalities[position]
    tables, closed, one = len(order), True, unsigned(1)
    fits = buckets.entry_start[tables] <= len(buckets.entries)
    for position in range(len(order) if fits else 0):
        variable = unsigned(order[position])
        source = unsigned(graph.unary_start[variable])
        for entry in range(
            unsigned(buckets.entry_start[position]), unsigned(buckets.entry_start[position + 1])
        ):
            buckets.entries[entry], source = graph.unary[source], source + one
        for index in range(unsigned(incidence.start[variable]), unsigned(incidence.start[variable + one])):
            factor = signed(incidence.factors[index])
            if graph.scope_start[unsigned(factor) + one] - graph.scope_start[unsigned(factor)] == 2:
                outcome = _gather_pair(
                    graph, labels, buckets, factor, signed(variable), position, tables, by_maximum
                )
            else:
                outcome = _gather_factor(graph, labels, buckets, factor, position, tables, by_maximum)
            closed &= outcome != _FOLDED and outcome != _SLICED
            fits &= outcome != _NO_ROOM
            if outcome in (_COPIED, _SLICED):
                file_table(buckets, tables, position)
                tables += 1
    for index in range(len(order)):
        buckets.position_of[unsigned(order[index])] = -1
    return (tables if fits else -1), closed
