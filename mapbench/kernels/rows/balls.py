"""LOC-ALGO's step under constraints: the best labels of a small ball, given all the others."""

from mapbench.kernels.rows.state import BASE, COST, STEP, WORK, State, change, keep_record, move
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import below
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Ints

MOST_MEMBERS = 64
_TRIES = 48
"""Draws of a neighbour, for each member."""


@inlined
def _any_neighbour(state: State, variable: int) -> int:
    """Across a factor or a row. Where it is a row, one whose term is taken is as likely as any other."""
    graph, random, rows = state.graph, state.random, state.rows
    factors = state.incidence.start[variable + 1] - state.incidence.start[variable]
    first = state.column_start[graph.unary_start[variable]]
    terms = state.column_start[graph.unary_start[variable + 1]] - first
    if terms and not (factors and below(random, 2)):
        row = state.column_rows[first + below(random, terms)]
        term = 0
        for _ in range(1 + _TRIES * below(random, 2)):
            term = rows.start[row] + below(random, rows.start[row + 1] - rows.start[row])
            if state.labels[rows.variables[term]] == rows.labels[term]:
                break
        return rows.variables[term]
    if not factors:
        return variable
    factor = state.incidence.factors[state.incidence.start[variable] + below(random, factors)]
    slot = graph.scope_start[factor]
    return graph.scope[slot + below(random, graph.scope_start[factor + 1] - slot)]


@inlined
def _collect(state: State, centre: int, radius: int, most: int, ball: Ints) -> int:
    """Members at random, while they have at most `most` assignments. Their distances go in row 1."""
    ball[0, 0], ball[1, 0], state.free_at[centre] = centre, 0, state.counts[STEP] + 1
    count, assignments, misses = 1, signed(state.graph.cardinalities[centre]), 0
    while misses < _TRIES and count < MOST_MEMBERS:
        member, misses = below(state.random, count), misses + 1
        other = _any_neighbour(state, ball[0, member])
        size = state.graph.cardinalities[other]
        is_new = state.free_at[other] <= state.counts[STEP]
        if is_new and ball[1, member] + 1 < radius and assignments * size <= most:
            ball[0, count], ball[1, count] = other, ball[1, member] + 1
            state.free_at[other] = state.counts[STEP] + 1
            count, assignments, misses = count + 1, assignments * size, 0
    return count


@kernel
def solve_balls(state: State, centres: Ints, radii: Ints, most: int, ball: Ints, until: int) -> int:
    """Take these steps until the work is `until`, and say how many. `ball` is (3, MOST_MEMBERS).

    Less excess over the hard rows' bounds comes before a lower cost. No unary cost may be infinite.
    """
    sizes, labels = state.graph.cardinalities, state.labels
    for step in range(len(centres)):
        if state.counts[WORK] >= until:
            return step
        state.counts[STEP] += 1
        count = _collect(state, centres[step], radii[step], most, ball)
        members, left, best = ball[0, :count], ball[1, :count], ball[2, :count]
        for k in range(count):
            left[k], best[k] = sizes[members[k]] - 1, labels[members[k]]
        strain, least_strain, lowest, margin = 0.0, 0.0, state.levels[COST], 1e-9 * state.levels[BASE]
        # A Gray code: each assignment differs from the last in one label.
        k = 0
        while k < count:
            if left[k] == 0:
                left[k], k = sizes[members[k]] - 1, k + 1
                continue
            variable = members[k]
            label = (labels[variable] + 1) % sizes[variable]
            strain += change(state, variable, label)[1]
            move(state, variable, label)
            left[k], k = left[k] - 1, 0
            if strain < least_strain - margin or (
                strain <= least_strain + margin and state.levels[COST] < lowest
            ):
                least_strain, lowest = strain, state.levels[COST]
                for i in range(count):
                    best[i] = labels[members[i]]
        for k in range(count):
            move(state, members[k], signed(best[k]))
        keep_record(state)
    return len(centres)
