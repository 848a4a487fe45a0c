"""Lay out a region of a graph, given the labels around it, for branch and bound."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.labels.integer_lanes import lanes_of
from mapbench.kernels.labels.workspace import REMOVED, Region, Workspace
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints


@kernel
def gather(
    graph: FactorGraph, incidence: Incidence, space: Workspace, region: Region, labels: Ints, price: float
) -> float:
    """Find the factors of the region that `position` and the variables' origins name, and return its cost.

    That is -1 if it does not fit. A forbidden entry costs `price`, which may be +inf.
    """
    status, slots, unary = space.status[0], space.slots, region.unary
    length, factors, used, cost = 0, 0, 0, 0.0
    for position in range(status.variables):
        variable = space.variables[position]
        variable.size, variable.row = graph.cardinalities[variable.origin], length
        variable.width = variable.size + -variable.size % lanes_of(space.state)
        variable.support = variable.best = labels[variable.origin]
        length += variable.width
        if length > len(space.state):
            return -1.0
        for label in range(variable.size):
            unary[variable.row + label] = min(graph.unary[graph.unary_start[variable.origin] + label], price)
        cost += unary[variable.row + variable.best]
    for position in range(status.variables - 1, -1, -1):
        variable = space.variables[position]
        for index in range(incidence.start[variable.origin], incidence.start[variable.origin + 1]):
            source = incidence.factors[index]
            end, stride, corner, entry = used, 1, graph.table_offset[source], 0
            for slot in range(graph.scope_start[source + 1] - 1, graph.scope_start[source] - 1, -1):
                origin = graph.scope[slot]
                if region.position[origin] < 0:
                    corner += labels[origin] * stride
                else:
                    at = end
                    while at > used and slots[at - 1].variable > region.position[origin]:
                        slots[at].variable, slots[at].stride = slots[at - 1].variable, slots[at - 1].stride
                        at -= 1
                    slots[at].variable, slots[at].stride = region.position[origin], stride
                    end, entry = end + 1, entry + labels[origin] * stride
                stride *= graph.cardinalities[origin]
            status.work += 20
            if slots[used].variable != position:
                continue
            weight, stride = graph.weight[source], slots[used].stride
            cost += min(weight * graph.tables[corner + entry], price)
            if end == used + 1:
                for label in range(variable.size):
                    unary[variable.row + label] += min(weight * graph.tables[corner + label * stride], price)
                status.work += 2 * variable.size
                continue
            factor = space.factors[factors]
            factor.origin, factor.first, factor.end = source, used, end
            factor.corner, factor.block = corner, length
            for slot in range(used, end):
                slots[slot].moved = length
                length += space.variables[slots[slot].variable].width
            if length > len(space.state) or end > len(space.links):
                return -1.0
            factor.length, factors, used = length - factor.block, factors + 1, end
    status.factors, status.length = factors, length
    return cost


@inlined
def _whole(cost: float, price: float, scale: float, cap: int) -> int:
    return signed(min(min(cost, price) * scale, cap))


@view
def _shares_table(graph: FactorGraph, space: Workspace, region: Region, number: int) -> bool:
    """Take over the table of an earlier factor, if one with the same is found at once."""
    factor, slots = space.factors[number], space.slots
    weight = graph.weight[factor.origin]
    key = (factor.corner + slots[factor.first].stride + signed(min(64 * weight, 1e9))) % len(region.recent)
    earlier, region.recent[key] = region.recent[key], number
    twin = space.factors[min(earlier, number)]
    is_same = earlier < number and twin.corner == factor.corner and graph.weight[twin.origin] == weight
    is_same = is_same and twin.end - twin.first == factor.end - factor.first
    for at in range(factor.end - factor.first if is_same else 0):
        slot, other = slots[factor.first + at], slots[twin.first + at]
        is_same = is_same and slot.stride == other.stride
        is_same = is_same and space.variables[slot.variable].size == space.variables[other.variable].size
        slot.rows, slot.step = other.rows, other.step
    return is_same


@view
def _copy_pair(graph: FactorGraph, space: Workspace, number: int, price: float, scale: float) -> bool:
    status, factor, tables = space.status[0], space.factors[number], space.tables
    weight, cap, fits = graph.weight[factor.origin], status.cap, True
    for side in range(2):
        slot, across = space.slots[factor.first + side], space.slots[factor.first + 1 - side]
        height, other = space.variables[slot.variable].size, space.variables[across.variable]
        slot.rows, status.entries = status.entries, status.entries + height * other.width
        fits = status.entries <= len(tables)
        # Padding keeps what it held: an entry of some table, which meets only labels that are gone.
        for label in range(height if fits else 0):
            source, target = (
                unsigned(factor.corner + label * slot.stride),
                unsigned(slot.rows + label * other.width),
            )
            stride = unsigned(across.stride)
            for at in range(unsigned(other.size)):
                tables[target + at] = _whole(weight * graph.tables[source + at * stride], price, scale, cap)
        status.work += height * (4 + other.size // 2)
    return fits


@view
def _copy_table(graph: FactorGraph, space: Workspace, number: int, price: float, scale: float) -> bool:
    status, factor, places, entries = space.status[0], space.factors[number], space.tuples, 1
    for index in range(factor.first, factor.end):
        slot = space.slots[index]
        slot.rows, slot.step = status.entries, entries
        entries *= space.variables[slot.variable].size
    first, status.entries = status.entries, status.entries + entries + -entries % lanes_of(space.tables)
    fits = status.entries <= len(space.tables) and 4 * entries <= len(places)
    if fits:
        places[0], weight = factor.corner, graph.weight[factor.origin]
        for index in range(factor.first, factor.end):
            slot = space.slots[index]
            for at in range(slot.step, slot.step * space.variables[slot.variable].size):
                places[at] = places[at - slot.step] + slot.stride
        for at in range(entries):
            space.tables[first + at] = _whole(weight * graph.tables[places[at]], price, scale, status.cap)
        status.work += 20 + 3 * entries
    return fits


@kernel
def fill(graph: FactorGraph, space: Workspace, region: Region, price: float, scale: float) -> bool:
    """Ready a gathered region for search, with its costs times `scale`. Return whether its tables fit."""
    status = space.status[0]
    status.entries = status.labels = 0
    for at in range(unsigned(status.length)):
        space.state[at] = 0
    for position in range(status.variables):
        variable = space.variables[position]
        variable.left, variable.highest = variable.size, status.cap
        variable.end, variable.doubted = 0, True
        for at in range(variable.row, variable.row + variable.size):
            space.state[at] = _whole(region.unary[at], np.inf, scale, status.cap)
        for at in range(variable.row + variable.size, variable.row + variable.width):
            space.state[at] = REMOVED * status.cap
    for word in range(status.factors // 64 + 1):
        space.stale[word] = 0
    for number in range(status.factors):
        factor = space.factors[number]
        if not _shares_table(graph, space, region, number):
            if factor.end == factor.first + 2:
                fits = _copy_pair(graph, space, number, price, scale)
            else:
                fits = _copy_table(graph, space, number, price, scale)
            if not fits:
                return False
        factor.shrank, factor.failures = True, 0
        space.stale[number >> 6] |= 1 << (number & 63)
        for slot in range(factor.first, factor.end):
            space.variables[space.slots[slot].variable].end += 1
    first = 0
    for position in range(status.variables):
        variable = space.variables[position]
        status.labels += (1 + variable.end) * (1 + variable.size)
        variable.first, first, variable.end = first, first + variable.end, first
    for number in range(status.factors):
        factor = space.factors[number]
        for slot in range(factor.first, factor.end):
            variable = space.variables[space.slots[slot].variable]
            link, variable.end = space.links[variable.end], variable.end + 1
            link.factor, link.slot, link.last = number, slot, space.slots[factor.end - 1].variable
            is_pair = factor.end == factor.first + 2
            link.other = space.slots[2 * factor.first + 1 - slot].variable if is_pair else -1
    status.bound = status.proven = status.depth = status.floor = status.applied = 0
    status.saved = status.trail = 0
    status.culprit, status.is_between, status.ceiling = -1, True, status.cap
    status.work += status.length // 4 + 30 * status.factors
    return True
