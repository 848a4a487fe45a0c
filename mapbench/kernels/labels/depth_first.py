"""Depth-first branch and bound on a workspace, with a limit on discrepancies.

Each choice keeps some labels of a variable, and later the others, which counts as a discrepancy.
The variable is the last that failed, or else has the fewest labels for its factors and their failures.
"""

from typing import Any

import numpy as np

from mapbench.kernels.labels.consistency import sweep
from mapbench.kernels.labels.workspace import REMOVED, Workspace, save_variable, undo
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import unsigned

BUSY, FOUND, PAUSED, FULL, ENDED = range(5)
"""Why `search` returned. When it has `PAUSED`, the last choice is yet to be applied."""


@view
def _next_variable(space: Workspace) -> int:
    status, chosen, lowest = space.status[0], -1, np.inf
    if status.culprit >= 0 and space.variables[status.culprit].left > 1:
        chosen = status.culprit
    for position in range(status.variables if chosen < 0 else 0):
        variable = space.variables[position]
        if variable.left > 1:
            weight = 0.01
            for index in range(unsigned(variable.first), unsigned(variable.end)):
                link = space.links[index]
                factor, undecided = space.factors[unsigned(link.factor)], 0
                for slot in range(unsigned(factor.first), unsigned(factor.end)):
                    undecided += space.variables[unsigned(space.slots[slot].variable)].left > 1
                weight += (undecided > 1) * (1 + factor.failures)
            status.work += 3 * (variable.end - variable.first)
            size = min(variable.left, status.halved)
            if size / weight < lowest:
                chosen, lowest = position, size / weight
    return chosen


@inlined
def _cheapest(space: Workspace, variable: Any) -> int:
    best, grain = variable.support, space.status[0].grain
    for label in range(variable.size):
        if space.state[variable.row + label] < space.state[variable.row + best] - grain:
            best = label
    return best


@view
def _choose(space: Workspace, position: int) -> None:
    """The cheapest label; or of many, its half in their order, as neighbouring labels are often alike."""
    status, variable = space.status[0], space.variables[position]
    choice, label = space.choices[status.depth], _cheapest(space, variable)
    choice.variable, choice.low, choice.high, choice.is_second = position, label, label + 1, False
    if variable.left > status.halved:
        low, high = 0, variable.size - 1
        while space.state[variable.row + low] >= status.cap:
            low += 1
        while space.state[variable.row + high] >= status.cap:
            high -= 1
        middle = (low + high) // 2 + 1
        choice.low, choice.high = (0, middle) if label < middle else (middle, variable.size)
    choice.saved, choice.bound, choice.proven = status.saved, status.bound, status.proven
    choice.node, choice.discrepancies = status.node, status.discrepancies
    status.depth += 1


@view
def _begin_node(space: Workspace) -> None:
    """Apply the choices from `applied` on, to the costs of the node that made the first of them."""
    status = space.status[0]
    status.node, status.gathered, status.is_between = status.node + 1, -status.cap, False
    status.ceiling = min(status.ceiling, status.wanted)
    if status.depth:
        undo(space, space.choices[status.applied])
        last = space.choices[status.depth - 1]
        status.proven, status.discrepancies = last.proven, last.discrepancies - last.is_second
    for depth in range(status.applied, status.depth):
        choice = space.choices[depth]
        variable = space.variables[choice.variable]
        save_variable(space, choice.variable)
        for label in range(variable.size):
            if (choice.low <= label < choice.high) == choice.is_second:
                space.state[variable.row + label] = REMOVED * status.cap
        variable.highest = status.cap
        status.work += 50 + 2 * variable.size
    if status.is_logging:
        node, last = space.nodes[status.noted], space.choices[max(0, status.depth - 1)]
        node.parent, node.variable, node.low, node.high = last.node - 1, last.variable, last.low, last.high
        node.is_second, node.is_fresh = last.is_second, status.applied < status.depth - 1
        node.ceiling, node.start, status.noted = status.ceiling, status.logged, status.noted + 1
        status.deepest = max(status.deepest, status.depth)


@view
def _is_full(space: Workspace) -> bool:
    """A node saves each row at most once."""
    status = space.status[0]
    return (
        status.trail + status.length > len(space.trail)
        or status.saved + status.variables + status.factors > len(space.saved)
        or status.depth == len(space.choices)
        or (status.is_logging and status.noted == len(space.nodes))
    )


@kernel
def search(space: Workspace, until: int) -> int:
    """Go on until the status's work reaches `until`. Labels that are `FOUND` are the variables' `best`."""
    status = space.status[0]
    while status.depth >= status.floor:
        if status.work >= until:
            return BUSY
        if status.is_logging and status.logged + 2 * status.factors > len(space.log):
            return FULL
        if status.is_between:
            if status.work >= status.pause_at:
                return PAUSED
            if _is_full(space):
                return FULL
            _begin_node(space)
        if sweep(space):
            continue
        status.is_between, status.proven = True, max(status.proven, status.bound)
        is_alive = status.proven < status.ceiling
        position = _next_variable(space) if is_alive else -1
        if position >= 0:
            _choose(space, position)
            status.applied = status.depth - 1
            continue
        if is_alive:
            for index in range(status.variables):
                space.variables[index].best = _cheapest(space, space.variables[index])
            status.ceiling = status.wanted = min(status.wanted, status.bound - status.step)
        elif status.depth:
            status.culprit = space.choices[status.depth - 1].variable
        while status.depth > status.floor:
            choice = space.choices[status.depth - 1]
            if not choice.is_second and choice.discrepancies and choice.proven < status.ceiling:
                choice.is_second, status.applied = True, status.depth - 1
                break
            status.depth -= 1
        else:
            status.depth = -1
        if is_alive:
            return FOUND
    return ENDED
