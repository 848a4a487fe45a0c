"""Soft arc consistency: move costs from factors to variables, and from there to the lower bound.

There is one move. A factor takes in the costs of its variables, and gives each in turn all that it can.
Costs flow toward the region's first variable (full directional arc consistency), and into any variable
that has no label at which it and all its pairs can cost nothing (existential arc consistency).
See de Givry, Heras, Zytnicki and Larrosa, 2005.

`certificates/search.py` repeats the logged moves, so both must reach the very same costs.
"""

from typing import Any

from mapbench.kernels.labels.integer_lanes import (
    below,
    bit_count,
    lanes_of,
    largest,
    least,
    loaded,
    lowest_bit,
    minus,
    most,
    plus,
    smallest,
    spread,
    store,
    where,
)
from mapbench.kernels.labels.workspace import MOST_ARITY, REMOVED, Workspace, save_factor, save_variable
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints

_NEVER = 1 << 62


@inlined
def _settle(space: Workspace, position: int, costs: Ints, start: int, source: int) -> None:
    """Give a variable these costs: take out their minimum, prune, and tell its factors but the `source`."""
    state, status, variable = space.state, space.status[0], space.variables[unsigned(position)]
    row, width, lanes, removed = variable.row, variable.width, lanes_of(state), REMOVED * status.cap
    lowest = loaded(costs, start)
    for at in range(lanes, width, lanes):
        lowest = least(lowest, loaded(costs, start + at))
    gain = smallest(lowest)
    status.bound += gain
    gap, left, rose, highest = status.ceiling - status.bound, 0, 0, spread(state, 0)
    status.work += 15 + width // 8
    if gap <= 0:
        if source >= 0:
            space.factors[source].failures += 1
        return
    save_variable(space, position)
    for at in range(0, width, lanes):
        line = minus(loaded(costs, start + at), gain)
        live = below(line, gap)
        rose |= live & below(plus(loaded(state, row + at), status.grain), line)
        left, highest = left + bit_count(live), most(highest, where(live, line, 0))
        store(state, row + at, where(live, line, removed))
    shrank, variable.left, variable.highest = left < variable.left, left, largest(highest)
    if shrank or rose:
        variable.doubted = True
        for index in range(unsigned(variable.first), unsigned(variable.end)):
            link = space.links[index]
            number = link.factor
            factor = space.factors[unsigned(number)]
            # A pair whose other variable is decided has been emptied, or is about to be.
            is_open = (number != source) & ((link.other < 0) | (space.variables[link.other].left > 1))
            is_first = link.slot == factor.first
            space.stale[unsigned(number >> 6)] |= signed(is_open & (shrank | (not is_first))) << (number & 63)
            factor.shrank |= is_open & shrank & is_first
            space.variables[unsigned(link.last)].doubted |= is_open
        status.work += 2 * (variable.end - variable.first)


@inlined
def _log(space: Workspace, move: int) -> None:
    status = space.status[0]
    if status.is_logging:
        space.log[status.logged] = move
        status.logged += 1


@inlined
def _list_live(space: Workspace, variable: Any, gap: int) -> int:
    """List the labels that cost less than `gap`, and count them."""
    count = 0
    for first in range(0, variable.width, 64):
        live = 0
        for at in range(0, min(64, variable.width - first), lanes_of(space.state)):
            live |= below(loaded(space.state, variable.row + first + at), gap) << at
        while live:
            space.listed[unsigned(count)] = first + lowest_bit(live)
            count, live = count + 1, live & (live - 1)
    return count


@inlined
def _lowest_sums(space: Workspace, count: int, table: int, width: int, offers: int) -> Any:
    """Over the listed labels, the least of a line of the label's row plus its offer."""
    lowest = spread(space.state, REMOVED * space.status[0].cap)
    for index in range(unsigned(count)):
        label = space.listed[index]
        offer = space.rows[unsigned(offers + label)]
        lowest = least(lowest, plus(loaded(space.tables, table + label * width), offer))
    return lowest


@inlined
def _revise_pair(space: Workspace, number: int, side: int) -> None:
    """The variable on this `side` has the first turn."""
    state, rows, status, factor = space.state, space.rows, space.status[0], space.factors[unsigned(number)]
    near, far = space.slots[unsigned(factor.first + side)], space.slots[unsigned(factor.first + 1 - side)]
    taker, giver = space.variables[unsigned(near.variable)], space.variables[unsigned(far.variable)]
    lanes, gap, removed = lanes_of(state), status.ceiling - status.bound, REMOVED * status.cap
    sums, costs = giver.width, giver.width + taker.width
    for at in range(0, giver.width, lanes):
        store(rows, at, minus(loaded(state, giver.row + at), loaded(state, far.moved + at)))
    count, gains = _list_live(space, giver, gap), 0
    for at in range(0, taker.width, lanes):
        own, lowest = loaded(state, taker.row + at), spread(state, 0)
        live = below(own, gap)
        if live:
            lowest = _lowest_sums(space, count, far.rows + at, taker.width, signed(0))
        gain = minus(lowest, loaded(state, near.moved + at))
        gains |= live & below(spread(state, 0), gain)
        store(rows, sums + at, lowest)
        store(rows, costs + at, where(live, plus(own, gain), removed))
    status.work += 25 + count * (1 + taker.width // (2 * lanes))
    is_due, factor.shrank = gains or (factor.shrank and count > 1), False
    if not is_due:
        return
    _log(space, 2 * number + side)
    save_factor(space, number)
    _settle(space, near.variable, rows, costs, number)
    if status.bound >= status.ceiling:
        return
    # A constant could pass from one side's messages to the other's until they overflow.
    level = rows[unsigned(space.listed[0])]
    for at in range(0, taker.width, lanes):
        live = below(loaded(state, taker.row + at), removed)
        moved = where(live, minus(loaded(rows, sums + at), level), 0)
        store(state, near.moved + at, moved)
        store(rows, sums + at, minus(spread(state, 0), moved))
    count = _list_live(space, taker, removed)
    for at in range(0, giver.width, lanes):
        moved = spread(state, 0)
        live = below(loaded(state, giver.row + at), gap)
        if live:
            moved = _lowest_sums(space, count, near.rows + at, giver.width, sums)
        store(state, far.moved + at, moved)
        store(rows, at, where(live, plus(minus(loaded(rows, at), level), moved), removed))
    status.work += 25 + count * (1 + giver.width // (2 * lanes))
    _settle(space, far.variable, rows, signed(0), number)


@kernel
def _revise_table(space: Workspace, number: int) -> None:
    """Over the tuples of labels that are left, with the first variable's changing fastest.

    Later variables are minimised out once for all the turns, so the work does not grow with the arity.
    """
    state, status, factor = space.state, space.status[0], space.factors[number]
    arity, gap, removed = factor.end - factor.first, status.ceiling - status.bound, REMOVED * status.cap
    counts, lows, levels = space.listed, space.listed[MOST_ARITY:], space.listed[2 * MOST_ARITY :]
    labels, room = space.listed[3 * MOST_ARITY :], len(space.tuples) // 4
    places, taken, totals = space.tuples, space.tuples[room:], space.tuples[2 * room :]
    size, listed, carried, corner = 1, 0, 0, space.slots[factor.first].rows
    places[0] = totals[0] = 0
    for turn in range(arity):
        slot = space.slots[factor.first + turn]
        variable = space.variables[slot.variable]
        count, low = 0, _NEVER
        for label in range(variable.size):
            cost = state[unsigned(variable.row + label)]
            labels[unsigned(listed + count)] = label
            count += cost < gap
            low = min(low, cost - state[unsigned(slot.moved + label)] if cost < gap else _NEVER)
        if count == 1:
            corner += labels[listed] * slot.step
        for index in range(count - 1 if count > 1 else -1, -1, -1):
            label, first = labels[listed + index], unsigned(index * size)
            offer, shift = state[variable.row + label] - state[slot.moved + label] - low, label * slot.step
            for at in range(unsigned(size)):
                places[first + at], totals[first + at] = places[at] + shift, totals[at] + offer
        counts[turn], lows[turn] = count, low
        size, listed, carried = size * count, listed + count, carried + low
    for at in range(unsigned(size)):
        totals[at] += space.tables[unsigned(corner + places[at])]
    status.work += 30 + 25 * arity + 5 * size
    level = 0
    for turn in range(arity - 1, -1, -1):
        levels[turn] = level
        if counts[turn] > 1 and turn:
            source, level, size = unsigned(level), level + size, size // counts[turn]
            for at in range(unsigned(size)):
                lowest = totals[source + at]
                for index in range(1, counts[turn]):
                    lowest = min(lowest, totals[source + at + unsigned(index * size)])
                totals[unsigned(level) + at] = lowest
    save_factor(space, number)
    # From here on, `places` has minus what the earlier variables took from each of their tuples.
    size, listed, places[0], has_moved = 1, 0, 0, False
    for turn in range(arity):
        slot, count = space.slots[factor.first + turn], counts[turn]
        variable = space.variables[slot.variable]
        for at in range(0, variable.width, lanes_of(state)):
            store(space.rows, at, spread(state, removed))
        has_changed = False
        for index in range(count):
            label, first, lowest = labels[listed + index], unsigned(levels[turn] + index * size), _NEVER
            for at in range(unsigned(size)):
                lowest = min(lowest, totals[first + at] + places[at])
            own = state[variable.row + label]
            state[slot.moved + label] += lowest + lows[turn] - own
            taken[index], space.rows[label] = lowest, min(lowest + carried, removed)
            has_changed |= lowest + carried != own
        if has_changed:
            if not has_moved:
                _log(space, 2 * number)
            has_moved = True
            _settle(space, slot.variable, space.rows, signed(0), number)
            if status.bound >= status.ceiling:
                return
        for index in range(count - 1 if turn + 1 < arity else -1, -1, -1):
            is_live = state[variable.row + labels[listed + index]] < status.ceiling - status.bound
            first = unsigned(index * size)
            for at in range(unsigned(size)):
                places[first + at] = places[at] - taken[index] if is_live else _NEVER
        size, listed, carried = size * count, listed + count, 0


@view
def _has_support(space: Workspace, position: int) -> bool:
    """Look for a label that costs nothing, even with the best that each earlier neighbour can do."""
    state, status, variable = space.state, space.status[0], space.variables[position]
    count, found = _list_live(space, variable, status.grain + 1), False
    for attempt in range(-1, count):
        label = variable.support if attempt < 0 else space.listed[attempt]
        found = state[variable.row + label] <= status.grain and (attempt < 0 or label != variable.support)
        for index in range(variable.first, variable.end if found else variable.first):
            link = space.links[unsigned(index)]
            other = space.variables[link.other]
            if 0 <= link.other < position and other.left > 1:
                near, far = space.slots[unsigned(link.slot)], space.slots[unsigned(link.slot - 1)]
                row, enough = near.rows + label * other.width, state[near.moved + label] + status.grain + 1
                cheap = 0
                for at in range(0, other.width, lanes_of(state)):
                    offers = minus(loaded(state, other.row + at), loaded(state, far.moved + at))
                    cheap |= below(plus(loaded(space.tables, row + at), offers), enough)
                status.work += 6 + other.width // 16
                if not cheap:
                    found = False
                    break
        if found:
            variable.support = label
            break
    return found


@view
def _gather_supports(space: Workspace) -> bool:
    status, has_moved = space.status[0], False
    for position in range(status.variables):
        variable = space.variables[position]
        if variable.doubted and variable.left > 1 and not _has_support(space, position):
            has_moved = True
            for index in range(variable.first, variable.end):
                link = space.links[index]
                is_open = 0 <= link.other < position and space.variables[link.other].left > 1
                if is_open and status.bound < status.ceiling:
                    _revise_pair(space, link.factor, signed(1))
                    space.stale[link.factor >> 6] |= 1 << (link.factor & 63)
        variable.doubted = False
        if status.bound >= status.ceiling:
            break
    return has_moved


@kernel
def sweep(space: Workspace) -> bool:
    """One pass of propagation, of at most two moves a factor. Return whether to make another."""
    status, busy = space.status[0], False
    status.work += 20 + 2 * status.variables + status.factors // 64
    for position in range(status.variables):
        variable = space.variables[position]
        if status.bound < status.ceiling <= status.bound + variable.highest:
            _settle(space, position, space.state, variable.row, signed(-1))
    for word in range(status.factors // 64 + 1):
        ahead = -1
        while space.stale[word] & ahead and status.bound < status.ceiling:
            bit = lowest_bit(space.stale[word] & ahead)
            number, ahead, busy = 64 * word + bit, -2 << bit, True
            space.stale[word] ^= 1 << bit
            factor = space.factors[number]
            if factor.end == factor.first + 2:
                _revise_pair(
                    space, number, signed(space.variables[space.slots[factor.first].variable].left == 1)
                )
            else:
                _revise_table(space, number)
    # Costs gathered against the direction flow back, so this is repeated only while it pays.
    if not busy and status.gathered + status.grain < status.bound < status.ceiling:
        status.gathered = status.bound
        busy = _gather_supports(space)
    return busy and status.bound < status.ceiling
