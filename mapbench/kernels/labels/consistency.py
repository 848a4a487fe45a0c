"""Soft arc consistency: move costs from factors to variables, and from there to the lower bound.

Costs flow toward the region's first variable (full directional arc consistency), and into any variable
that has no label at which it and all its pairs can cost nothing (existential arc consistency).
See de Givry, Heras, Zytnicki and Larrosa, 2005. Every step adds, subtracts or takes a minimum.
"""

import numpy as np

from mapbench.kernels.labels.region_layout import RegionProblem
from mapbench.kernels.labels.table_rows import HUGE, gap_to, priced
from mapbench.kernels.messages.rows import added, relaxed
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import signed, unsigned


@inlined
def save(problem: RegionProblem, block: int, length: int) -> None:
    status = problem.status[0]
    if problem.saved_at[block] != status.node:
        problem.saved_at[block], top = status.node, status.trail
        added(length, (problem.trail, top), (problem.state, block), 0.0, 0.0)
        problem.trail[top + length], problem.trail[top + length + 1] = block, length
        status.trail = top + length + 2
        status.work += 10 + length // 2


@inlined
def undo(problem: RegionProblem, mark: int) -> None:
    top = problem.status[0].trail
    while top > mark:
        block, length = int(problem.trail[top - 2]), int(problem.trail[top - 1])
        top -= length + 2
        added(length, (problem.state, block), (problem.trail, top), 0.0, 0.0)
    problem.status[0].trail = top


@kernel
def settle(problem: RegionProblem, position: int, source: int, rise: float) -> None:
    """After a variable's costs rose by up to `rise`: take out their minimum, prune, and tell its factors."""
    state, status, variable = problem.state, problem.status[0], problem.variables[position]
    row = variable.row
    save(problem, row - 2, variable.size + 2)
    lowest = added(variable.size, None, (state, row), 0.0, 0.0)
    state[0] += lowest
    if state[0] >= status.ceiling:
        variable.failures += 1
        return
    gap, left, highest = status.ceiling - state[0], 0, 0.0
    for at in range(unsigned(row), unsigned(row + variable.size)):
        cost = state[at] - lowest
        state[at] = cost if cost < gap else np.inf
        left += cost < gap
        highest = max(highest, cost if cost < gap else 0.0)
    shrank = left < state[row - 2]
    state[row - 2], state[row - 1] = left, highest
    status.work += 20 + variable.size
    if shrank or (rise > status.grain and left > 1):
        variable.doubted = True
        for index in range(variable.first, variable.end):
            slot = problem.touching[index]
            number = problem.slots[slot].factor
            factor = problem.factors[number]
            if number != source and state[factor.block] == 0:
                factor.stale |= shrank or slot != factor.first
                problem.variables[problem.slots[factor.end - 1].variable].doubted = True
        status.work += 3 * (variable.end - variable.first)


@view
def _revise_pair(problem: RegionProblem, number: int, near: int) -> None:
    """Move to the variable in slot `near` all that the pair and its other variable can give it."""
    state = problem.state
    status = problem.status[0]
    scratch = problem.scratch
    factor = problem.factors[number]
    target, source = problem.slots[near], problem.slots[2 * factor.first + 1 - near]
    taker, giver = problem.variables[target.variable], problem.variables[source.variable]
    size, gap = giver.size, status.ceiling - state[0]
    own, offered, line, rest = (state, giver.row), (scratch, 0), (scratch, size), (scratch, 2 * size)
    added(size, offered, own, -1.0, (state, source.moved))
    added(size, rest, np.inf, 0.0, 0.0)
    taken = 0.0
    for label in range(taker.size):
        if state[taker.row + label] < np.inf:
            row = (problem.graph.tables, target.rows + label * size)
            lowest = priced(size, line, offered, factor.scale, row, status.price)
            gain = lowest - state[target.moved + label]
            if gain > 0:
                if taken == 0:
                    save(problem, taker.row - 2, taker.size + 2)
                    save(problem, factor.block, factor.length)
                taken = max(taken, gain)
                state[taker.row + label] += gain
                if state[taker.row + label] >= gap:
                    continue
                state[target.moved + label] = lowest
            relaxed(size, rest, rest, (scratch, size), -1.0, lowest)
    status.work += 30 + taker.size + int(state[taker.row - 2]) * (8 + size // 4)
    given = -gap_to(size, None, own, rest, HUGE)
    if taken > 0 or given > 0:
        save(problem, giver.row - 2, size + 2)
        save(problem, factor.block, factor.length)
        gap_to(size, (state, source.moved), rest, offered, HUGE)
        added(size, own, rest, 0.0, 0.0)
        for side in range(0 if taken > 0 else 1, 2):
            if state[0] < status.ceiling:
                settle(
                    problem, source.variable if side else target.variable, number, given if side else taken
                )


@view
def _revise_tuples(problem: RegionProblem, number: int) -> None:
    """Take in the costs of all the factor's variables, and give each in turn as much as it can take."""
    state = problem.state
    status = problem.status[0]
    scratch = problem.scratch
    factor = problem.factors[number]
    arity, costs, places, live = factor.end - factor.first, len(state), 2 * len(state), 0
    for index in range(factor.end_tuple - factor.first_tuple):
        cost, place = problem.tuple_costs[factor.first_tuple + index], factor.labels + index * arity
        for at in range(arity):
            slot, label = problem.slots[factor.first + at], problem.tuple_labels[place + at]
            cost += (
                state[unsigned(problem.variables[slot.variable].row + label)]
                - state[unsigned(slot.moved + label)]
            )
        scratch[costs + live], scratch[places + live] = cost, place
        live += cost < status.ceiling - state[0]
    status.work += 30 + 2 * arity * (factor.end_tuple - factor.first_tuple + 2 * live + 10)
    for at in range(arity):
        slot = problem.slots[factor.first + at]
        variable = problem.variables[slot.variable]
        size, own, moved, lowest = variable.size, (state, variable.row), (state, slot.moved), (scratch, 0)
        added(size, lowest, np.inf, 0.0, 0.0)
        for index in range(live):
            label = problem.tuple_labels[int(scratch[places + index]) + at]
            scratch[label] = min(scratch[label], scratch[costs + index])
        for index in range(live):
            scratch[costs + index] -= scratch[problem.tuple_labels[int(scratch[places + index]) + at]]
        rise = -gap_to(size, None, own, lowest, HUGE)
        if state[0] < status.ceiling and (rise > 0 or gap_to(size, None, lowest, own, HUGE) < 0):
            save(problem, variable.row - 2, size + 2)
            save(problem, factor.block, factor.length)
            for label in range(size):
                if scratch[label] < np.inf:
                    state[moved[1] + label] += scratch[label] - state[variable.row + label]
                state[variable.row + label] = scratch[label]
            settle(problem, slot.variable, number, rise)


@kernel
def _revise(problem: RegionProblem, number: int, near: int) -> None:
    state, factor, undecided = problem.state, problem.factors[number], 0
    factor.stale = False
    if state[factor.block]:
        return
    for slot in range(factor.first, factor.end):
        is_open = state[problem.variables[problem.slots[slot].variable].row - 2] > 1
        undecided += is_open
        near = near if is_open else slot
    if factor.labels < 0:
        _revise_pair(problem, number, near)
    else:
        _revise_tuples(problem, number)
    if undecided <= 1:
        save(problem, factor.block, factor.length)
        state[factor.block] = 1.0


@view
def _find_support(problem: RegionProblem, position: int) -> bool:
    """Look for a label that costs nothing, even with the best that each earlier neighbour can do."""
    state, status, variable = problem.state, problem.status[0], problem.variables[position]
    label, found = variable.support, False
    for _ in range(variable.size):
        found = state[variable.row + label] <= status.grain
        for index in range(variable.first, variable.end if found else variable.first):
            near = problem.touching[index]
            factor, slot = problem.factors[problem.slots[near].factor], problem.slots[near]
            if factor.labels < 0 and near != factor.first and state[factor.block] == 0:
                far = problem.slots[factor.first]
                other, offered = problem.variables[far.variable], (problem.scratch, 0)
                added(other.size, offered, (state, other.row), -1.0, (state, far.moved))
                row = (problem.graph.tables, slot.rows + label * other.size)
                status.work += 12 + other.size // 4
                if (
                    priced(other.size, None, offered, factor.scale, row, status.price)
                    > state[slot.moved + label] + status.grain
                ):
                    found = False
                    break
        if found:
            variable.support = label
            break
        label = label + 1 if label + 1 < variable.size else 0
    return found


@kernel
def propagate(problem: RegionProblem) -> bool:
    """Whether anything under the ceiling may be left."""
    state, status = problem.state, problem.status[0]
    busy, gathered = True, -np.inf
    while busy:
        busy = False
        status.work += status.factors + 2 * status.variables
        for number in range(status.factors - 1, -1, -1):
            if problem.factors[number].stale and state[0] < status.ceiling:
                _revise(problem, number, problem.factors[number].first)
                busy = True
        for position in range(status.variables):
            if state[0] < status.ceiling <= state[0] + state[problem.variables[position].row - 1]:
                settle(problem, position, signed(-1), 0.0)
                busy = True
        if state[0] >= status.ceiling:
            return False
        # Costs gathered against the direction flow back, so this is repeated only while it pays.
        if not busy and state[0] > gathered + status.grain:
            gathered = state[0]
            for position in range(status.variables):
                variable = problem.variables[position]
                if variable.doubted and state[variable.row - 2] > 1 and not _find_support(problem, position):
                    busy = True
                    for index in range(variable.first, variable.end):
                        slot = signed(problem.touching[index])
                        number = problem.slots[slot].factor
                        factor = problem.factors[number]
                        if factor.labels < 0 and slot != factor.first and state[0] < status.ceiling:
                            _revise(problem, number, slot)
                            factor.stale = True
                variable.doubted = False
    return True
