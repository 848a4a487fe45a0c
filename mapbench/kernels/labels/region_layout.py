"""Lay out a region of a graph, given the labels around it, for branch and bound."""

import math
from typing import Any, NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.labels.integer_lanes import lanes_of
from mapbench.kernels.labels.workspace import REMOVED, Room, Workspace
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

_PRIME = 2**31 - 1
_COPY = np.dtype(
    [(name, np.int64) for name in ("era", "corner", "down", "across", "height", "width", "rows")]
    + [("weight", np.float64)]
)
"""Of a pair's table: where it is in the graph, with its longer stride `down`, and in the workspace."""
_STOCK = np.dtype(
    [(name, np.int64) for name in ("era", "copies", "entries")]
    + [("price", np.float64), ("scale", np.float64)]
)
"""What the workspace's tables hold. Copies serve later regions too, until a new era begins."""


class Region(NamedTuple):
    position: Ints
    """Of each variable of the graph in the region, or -1."""
    unary: Floats
    """Laid out as the state, with the factors that have one variable in the region."""
    copies: np.ndarray
    """A hash table, at most half full."""
    stock: np.ndarray


def region_for(variables: int, room: Room) -> Region:
    copies = np.zeros(room.slots + 1021, _COPY)
    return Region(np.full(variables, -1, np.int32), np.empty(room.state), copies, np.zeros(1, _STOCK))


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


@inlined
def _key_of(copy: Any) -> tuple[int, int, int, int, int, float]:
    return copy.corner, copy.down, copy.across, copy.height, copy.width, copy.weight


@view
def _copy_pair(graph: FactorGraph, space: Workspace, region: Region, number: int) -> bool:
    """Or find the copy that an earlier factor made."""
    status, stock, factor, tables = space.status[0], region.stock[0], space.factors[number], space.tables
    is_turned = space.slots[factor.first].stride < space.slots[factor.first + 1].stride
    down, across = space.slots[factor.first + is_turned], space.slots[factor.first + 1 - is_turned]
    u, v = space.variables[down.variable], space.variables[across.variable]
    weight, copies = graph.weight[factor.origin], region.copies
    key = factor.corner, down.stride, across.stride, u.size, v.size, weight
    place = (factor.corner + int(math.frexp(weight)[0] * 2**53)) % _PRIME * 48271 % _PRIME % len(copies)
    while copies[place].era == stock.era and _key_of(copies[place]) != key:
        place = (place + 1) % len(copies)
    copy = copies[place]
    is_new, end = copy.era != stock.era, stock.entries + u.size * v.width + v.size * u.width
    fits = not is_new or (end <= len(tables) and 2 * stock.copies < len(copies))
    if is_new and fits:
        copy.corner, copy.down, copy.across, copy.height, copy.width, copy.weight = key
        copy.era, copy.rows, stock.entries, stock.copies = stock.era, stock.entries, end, stock.copies + 1
        # Padding keeps what it held: an entry of some table, which meets only labels that are gone.
        for a in range(u.size):
            source, row = factor.corner + a * down.stride, copy.rows + a * v.width
            column = copy.rows + u.size * v.width + a
            step, pitch, price, scale, cap = across.stride, u.width, stock.price, stock.scale, status.cap
            for b in range(v.size):
                entry = _whole(weight * graph.tables[unsigned(source + b * step)], price, scale, cap)
                tables[unsigned(row + b)] = tables[unsigned(column + b * pitch)] = entry
        status.work += u.size * (4 + v.size)
    down.rows, across.rows = copy.rows, copy.rows + u.size * v.width
    return fits


@view
def _copy_table(graph: FactorGraph, space: Workspace, region: Region, number: int) -> bool:
    stock = region.stock[0]
    status, factor, places, entries = space.status[0], space.factors[number], space.tuples, 1
    for index in range(factor.first, factor.end):
        slot = space.slots[index]
        slot.rows, slot.step = stock.entries, entries
        entries *= space.variables[slot.variable].size
    first, stock.entries = stock.entries, stock.entries + entries + -entries % lanes_of(space.tables)
    fits = stock.entries <= len(space.tables) and 4 * entries <= len(places)
    if fits:
        places[0], weight = factor.corner, graph.weight[factor.origin]
        for index in range(factor.first, factor.end):
            slot = space.slots[index]
            for at in range(slot.step, slot.step * space.variables[slot.variable].size):
                places[at] = places[at - slot.step] + slot.stride
        for at in range(entries):
            space.tables[first + at] = _whole(
                weight * graph.tables[places[at]], stock.price, stock.scale, status.cap
            )
        status.work += 20 + 3 * entries
    return fits


@view
def _copy_tables(graph: FactorGraph, space: Workspace, region: Region, price: float, scale: float) -> bool:
    """Beside those of earlier regions if they fit, and else in their place."""
    stock, fits = region.stock[0], False
    for attempt in range(0 if stock.price == price and stock.scale == scale else 1, 2):
        if attempt:
            stock.era, stock.copies, stock.entries, stock.price, stock.scale = (
                stock.era + 1,
                0,
                0,
                price,
                scale,
            )
        fits = True
        for number in range(space.status[0].factors):
            if fits and space.factors[number].end == space.factors[number].first + 2:
                fits = _copy_pair(graph, space, region, number)
            elif fits:
                fits = _copy_table(graph, space, region, number)
        if fits:
            break
    return fits


@kernel
def fill(graph: FactorGraph, space: Workspace, region: Region, price: float, scale: float) -> bool:
    """Ready a gathered region for search, with its costs times `scale`. Return whether its tables fit."""
    status = space.status[0]
    status.labels = 0
    if not _copy_tables(graph, space, region, price, scale):
        return False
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
