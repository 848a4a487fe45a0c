"""Labels under constraints, with what any one change would cost kept at hand."""

from typing import NamedTuple

import numpy as np

from mapbench.factors import Constraints
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import below
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

HARD, SOFT, CHANGED, STEP, WORK, DEAREST, RISES, AWAY = range(8)
"""In `counts`. The first two are of broken rows. DEAREST is the dearest soft row that the last move broke."""
COST, RECORD, BASE, URGE = range(4)
"""In `levels`. BASE is each hard row's least weight, and URGE the weight of the cost."""


class State(NamedTuple):
    graph: FactorGraph
    """Its tables forbid nothing, since rows do that."""
    incidence: Incidence
    rows: Constraints
    column_start: Ints
    """The terms of each entry of `graph.unary`, by rising row."""
    column_rows: Ints
    column_values: Floats
    per_unit: Floats
    """1 over the size of each row's typical coefficient."""
    movable: Ints
    """The variables with a choice."""
    home: Ints
    """Each variable's label of least unary cost."""

    labels: Ints
    costs: Floats
    """Laid out as `graph.unary`: what the tables charge for each label, given all other labels."""
    sums: Floats
    broken: Ints
    """(2, rows): the hard and the soft ones, in no order."""
    place: Ints
    """Each broken row's, in `broken`."""
    away: Ints
    away_place: Ints
    """The variables that are not at home. Where they are few, most gains begin with one of them."""
    weights: Floats
    """What each hard row weighs above the base."""
    free_at: Ints
    """The step from which each variable may move again."""
    record: Ints
    """The cheapest labels so far that broke no hard row."""
    changed: Ints
    is_changed: Ints
    """The variables that have moved since."""
    counts: Ints
    levels: Floats
    random: Ints


@inlined
def excess(rows: Constraints, row: int, total: float) -> float:
    return max(rows.lower[row] - total, total - rows.upper[row], 0.0)


@inlined
def change(state: State, variable: int, label: int) -> tuple[float, float, int, bool]:
    """The rises in cost, in weighted excess and in broken hard rows; and whether a soft row would break."""
    first, rows, one = state.graph.unary_start[variable], state.rows, unsigned(1)
    old, new = unsigned(first + state.labels[variable]), unsigned(first + label)
    rise, strain, more, hurts = state.costs[new] - state.costs[old], 0.0, 0, False
    i, i_end = unsigned(state.column_start[old]), unsigned(state.column_start[old + one])
    j, j_end = unsigned(state.column_start[new]), unsigned(state.column_start[new + one])
    state.counts[WORK] += 2 + signed(i_end - i + j_end - j)
    while i < i_end or j < j_end:
        leaves = j == j_end or (i < i_end and state.column_rows[i] <= state.column_rows[j])
        row, shift = unsigned(state.column_rows[i if leaves else j]), 0.0
        if leaves:
            shift, i = -state.column_values[i], i + one
        if j < j_end and unsigned(state.column_rows[j]) == row:
            shift, j = shift + state.column_values[j], j + one
        before, after = excess(rows, row, state.sums[row]), excess(rows, row, state.sums[row] + shift)
        if before != after:
            breaks = int(after > 0) - int(before > 0)
            if rows.penalty[row] == np.inf:
                strain += (after - before) * state.per_unit[row] * (state.levels[BASE] + state.weights[row])
                more += breaks
            else:
                rise, hurts = rise + breaks * rows.penalty[row], hurts or breaks > 0
    return rise, strain, more, hurts


@inlined
def _toggled(members: Ints, places: Ints, count: int, item: int, is_member: bool) -> int:
    """Add to a set of `count` members, or take from it. Returns its new size."""
    if is_member:
        last = members[count - 1]
        members[places[item]], places[last] = last, places[item]
        return count - 1
    members[count], places[item] = item, count
    return count + 1


@inlined
def _shift(state: State, row: int, shift: float) -> None:
    rows, counts = state.rows, state.counts
    was_broken = excess(rows, row, state.sums[row]) > 0
    state.sums[row] += shift
    if was_broken == (excess(rows, row, state.sums[row]) > 0):
        return
    kind = int(rows.penalty[row] < np.inf)
    counts[kind] = _toggled(state.broken[kind], state.place, counts[kind], row, was_broken)
    if kind == SOFT:
        state.levels[COST] += -rows.penalty[row] if was_broken else rows.penalty[row]
        if not was_broken and (counts[DEAREST] < 0 or rows.penalty[row] > rows.penalty[counts[DEAREST]]):
            counts[DEAREST] = row


@inlined
def _charge(state: State, factor: int, sign: float, moved: int) -> None:
    """Add the factor's costs, at the present labels, to those of each of its variables but `moved`."""
    graph, entry, stride = state.graph, 0, 1
    first, end = graph.scope_start[factor], graph.scope_start[factor + 1]
    for slot in range(first, end):
        entry = entry * graph.cardinalities[graph.scope[slot]] + state.labels[graph.scope[slot]]
    for slot in range(end - 1, first - 1, -1):
        variable = graph.scope[slot]
        size, home = graph.cardinalities[variable], graph.unary_start[variable]
        source = graph.table_offset[factor] + entry - stride * state.labels[variable]
        for label in range(size * (variable != moved)):
            state.costs[home + label] += sign * graph.weight[factor] * graph.tables[source + stride * label]
        stride *= size
        state.counts[WORK] += size


@kernel
def move(state: State, variable: int, label: int) -> None:
    graph, old, counts, work = state.graph, state.labels[variable], state.counts, 8
    first, size = graph.unary_start[variable], graph.cardinalities[variable]
    state.levels[COST] += state.costs[first + label] - state.costs[first + old]
    for index in range(state.incidence.start[variable], state.incidence.start[variable + 1]):
        factor = unsigned(state.incidence.factors[unsigned(index)])
        slot = unsigned(graph.scope_start[factor])
        if unsigned(graph.scope_start[factor + unsigned(1)]) - slot > 2:
            for side in range(2):
                state.labels[variable] = label if side else old
                _charge(state, signed(factor), 2.0 * side - 1, variable)
            continue
        is_first = graph.scope[slot] == variable
        other = unsigned(graph.scope[slot + unsigned(is_first)])
        count, home, weight = graph.cardinalities[other], graph.unary_start[other], graph.weight[factor]
        own, stride = (count, np.int32(1)) if is_first else (np.int32(1), size)
        before, after = graph.table_offset[factor] + own * old, graph.table_offset[factor] + own * label
        for k in range(count):
            step = graph.tables[unsigned(after + stride * k)] - graph.tables[unsigned(before + stride * k)]
            state.costs[unsigned(home + k)] += weight * step
        work += 2 + count
    state.labels[variable], counts[DEAREST] = label, -1
    for side in range(2):
        entry = first + (label if side else old)
        for term in range(state.column_start[entry], state.column_start[entry + 1]):
            _shift(state, state.column_rows[term], (2 * side - 1) * state.column_values[term])
            work += 2
    counts[WORK] += work
    if (old == state.home[variable]) != (label == state.home[variable]):
        counts[AWAY] = _toggled(
            state.away, state.away_place, counts[AWAY], variable, label == state.home[variable]
        )
    if not state.is_changed[variable]:
        state.changed[counts[CHANGED]], state.is_changed[variable] = variable, True
        counts[CHANGED] += 1


@kernel
def add_table_costs(state: State) -> None:
    for factor in range(len(state.graph.weight)):
        _charge(state, factor, 1.0, -1)


@inlined
def keep_record(state: State) -> None:
    if state.counts[HARD] == 0 and state.levels[COST] < state.levels[RECORD]:
        for variable in state.changed[: state.counts[CHANGED]]:
            state.record[variable], state.is_changed[variable] = state.labels[variable], False
        state.levels[RECORD], state.counts[CHANGED] = state.levels[COST], 0


@inlined
def other_label(state: State, variable: int) -> int:
    size = state.graph.cardinalities[variable]
    label = below(state.random, size - 1) if size > 2 else 0
    return label + (label >= state.labels[variable])


@kernel
def best_repair(state: State, row: int, urge: float, candidates: int) -> tuple[int, int, float]:
    """Of so many free moves that take a broken row towards its bounds: the best, and its score.

    The variable is -1 if there is none. Ties fall to chance.
    """
    rows, step = state.rows, state.counts[STEP]
    sign = 1.0 if state.sums[row] < rows.lower[row] else -1.0
    first, end = rows.start[row], rows.start[row + 1]
    term, tried = first + below(state.random, end - first), 0
    best_variable, best_label, lowest = -1, -1, np.inf
    for _ in range(end - first):
        term = term + 1 if term + 1 < end else first
        variable, named = signed(rows.variables[unsigned(term)]), rows.labels[unsigned(term)]
        is_taken = state.labels[unsigned(variable)] == named
        state.counts[WORK] += 1
        if is_taken == (sign * rows.coefficients[unsigned(term)] > 0) or state.free_at[variable] > step:
            continue
        size = state.graph.cardinalities[variable]
        label = below(state.random, size) if is_taken else signed(named)
        for _ in range(size if is_taken else 1):
            if label != state.labels[variable]:
                rise, strain = change(state, variable, label)[:2]
                score = urge * rise + strain
                if score < lowest:
                    best_variable, best_label, lowest = variable, label, score
                tried += 1
            label = label + 1 if label + 1 < size else 0
        if tried >= candidates:
            break
    return best_variable, best_label, lowest
