"""An elimination order written out as a list of additions, which then runs on 16 cases at once.

Every table entry has a *slot*, with a lane for each case. Slot 0 holds zeros. Each table has its minimum
taken out, so no sum cancels. A step makes a new table: each entry is the least of some sums of slots.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.cases.scoring import (
    EPSILON,
    INFEASIBLE,
    Answers,
    Cases,
    Ledger,
    judge,
    score,
    take_case,
)
from mapbench.kernels.source import Source
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.lanes import (
    DOUBLE_LANES,
    below,
    loaded,
    plus,
    spread_double,
    store,
    times,
    where,
)
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints


class Program(NamedTuple):
    """Tables are the factors and then one for each step.

    The variable at position p has two steps: 2p sums the tables over it alone, and 2p + 1 adds the others
    and minimises it out. The last step sums the tables over no variable.
    """

    order: Ints
    fixed: Ints
    """The label of each variable that is not in the order."""
    first_slot: Ints
    """Of each table's entries."""
    origin: Ints
    """The slot of each table's entry with the fixed labels, and 0 for the others."""
    axis_start: Ints
    axes: Ints
    """Variables of the order."""
    strides: Ints
    steps: Ints
    """(steps, 3): its entries, the sums for each, and the slots of each sum."""
    operands: Ints
    """uint32: where those slots' lanes begin, in the order of use."""


class Lanes(NamedTuple):
    slots: Floats
    choices: Floats
    """Laid out as `slots`: which of its sums was the least."""
    varying: Ints
    """The factors to load for each case."""


@inlined
def _file(program: Program, table: int, positions: Ints, heads: Ints, following: Ints) -> None:
    """Put a table on the list of the step that uses it."""
    axes, earliest = (
        program.axes[program.axis_start[table] : program.axis_start[table + 1]],
        len(program.order),
    )
    for variable in axes:
        earliest = min(earliest, positions[variable])
    step = 2 * earliest + (len(axes) > 1)
    following[table], heads[step] = heads[step], table


@inlined
def _write_operands(
    program: Program, source: Source, step: int, head: int, following: Ints, labels: Ints, at: int
) -> None:
    target = len(source.weights) + step
    axes = program.axes[program.axis_start[target] : program.axis_start[target + 1]]
    size, sums, terms = program.steps[step, 0], program.steps[step, 1], program.steps[step, 2]
    for _ in range(size):
        table = head
        for term in range(terms):
            slot = stride = 0
            if table >= 0:
                slot = program.origin[table]
                for axis in range(program.axis_start[table], program.axis_start[table + 1]):
                    slot += program.strides[axis] * labels[program.axes[axis]]
                    if step % 2 and program.axes[axis] == program.order[step // 2]:
                        stride = program.strides[axis]
                table = following[table]
            for label in range(sums):
                program.operands[at + label * terms + term] = (slot + label * stride) * DOUBLE_LANES
        at += sums * terms
        # An odometer, which ends back at all zeros.
        for variable in axes:
            labels[variable] = (labels[variable] + 1) % source.cardinalities[variable]
            if labels[variable]:
                break


@kernel
def write_program(program: Program, source: Source, slots: int, scratch: Ints) -> tuple[int, int]:
    """Lay out the steps after the factors' `slots`, and return how many slots and operands there are.

    Operands are written only if there is room for any. `scratch` has 5 rows, as long as the tables.
    """
    positions, seen, labels, heads, following = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    factors, used, operands = len(source.weights), 0, 0
    for index in range(len(positions)):
        positions[index], seen[index], labels[index], heads[index] = -1, -1, 0, -1
    for position in range(len(program.order)):
        positions[program.order[position]] = position
    for factor in range(factors):
        origin, stride = program.first_slot[factor], 1
        for slot in range(source.scope_start[factor + 1] - 1, source.scope_start[factor] - 1, -1):
            variable = source.scope[slot]
            if positions[variable] < 0:
                origin += stride * program.fixed[variable]
            else:
                program.axes[used], program.strides[used], used = variable, stride, used + 1
            stride *= source.cardinalities[variable]
        program.origin[factor], program.axis_start[factor + 1] = origin, used
        _file(program, factor, positions, heads, following)
    for step in range(len(program.steps)):
        target, table, size, terms, sums = factors + step, heads[step], 1, 0, 1
        if step % 2:
            own = program.order[step // 2]
            seen[own], sums = step, signed(source.cardinalities[own])
        while table >= 0:
            for axis in range(program.axis_start[table], program.axis_start[table + 1]):
                variable = program.axes[axis]
                if seen[variable] != step:
                    seen[variable], program.axes[used], program.strides[used] = step, variable, size
                    used, size = used + 1, size * source.cardinalities[variable]
            table, terms = following[table], terms + 1
        program.first_slot[target] = program.origin[target] = slots
        program.axis_start[target + 1], terms = used, max(terms, 2)
        program.steps[step, 0], program.steps[step, 1], program.steps[step, 2] = size, sums, terms
        if len(program.operands):
            _write_operands(program, source, step, heads[step], following, labels, operands)
        slots, operands = slots + size, operands + size * sums * terms
        if step % 2:
            _file(program, target, positions, heads, following)
        elif step + 1 < len(program.steps):
            following[target], heads[step + 1] = heads[step + 1], target
    return slots, operands


@inlined
def _load_lane(program: Program, source: Source, factors: Ints, slots: Floats, lane: int) -> None:
    """Evidence forbids a variable's other labels in its unary tables, of which it must have one."""
    one, width = unsigned(1), unsigned(DOUBLE_LANES)
    for index in range(len(factors)):
        factor = unsigned(factors[index])
        table, weight = unsigned(source.table_index[factor]), source.weights[factor]
        first, slot = unsigned(source.table_start[table]), unsigned(source.scope_start[factor])
        at, seen = unsigned(program.first_slot[factor] * DOUBLE_LANES + lane), -1
        if unsigned(source.scope_start[factor + one]) == slot + one:
            seen = source.observed[unsigned(source.scope[slot])]
        for entry in range(first, unsigned(source.table_start[table + one])):
            is_allowed = seen < 0 or entry == first + unsigned(seen)
            slots[at], at = weight * source.entries[entry] if is_allowed else np.inf, at + width


@inlined
def _take_out_minima(program: Program, source: Source, factors: Ints, slots: Floats) -> None:
    for factor in factors:
        table, first = source.table_index[factor], program.first_slot[factor] * DOUBLE_LANES
        end = first + (source.table_start[table + 1] - source.table_start[table]) * DOUBLE_LANES
        least = endless = spread_double(np.inf)
        for at in range(first, end, DOUBLE_LANES):
            entries = loaded(slots, unsigned(at))
            least = where(below(entries, least), entries, least)
        shift = where(below(least, endless), times(least, spread_double(-1.0)), spread_double(0.0))
        for at in range(first, end, DOUBLE_LANES):
            store(slots, unsigned(at), plus(loaded(slots, unsigned(at)), shift))


@kernel
def load_shared(program: Program, source: Source, factors: Ints, slots: Floats) -> None:
    """Tables that are the same in every case."""
    slots[:DOUBLE_LANES] = 0
    for lane in range(DOUBLE_LANES):
        _load_lane(program, source, factors, slots, lane)
    _take_out_minima(program, source, factors, slots)


@inlined
def _run(program: Program, lanes: Lanes, factors: int) -> None:
    slots, operands, at, one = lanes.slots, program.operands, unsigned(0), unsigned(1)
    for step in range(len(program.steps)):
        target, terms = (
            unsigned(program.first_slot[factors + step] * DOUBLE_LANES),
            unsigned(program.steps[step, 2]),
        )
        for _ in range(program.steps[step, 0]):
            least, choice, label = spread_double(np.inf), spread_double(0.0), 0.0
            for _ in range(program.steps[step, 1]):
                total = plus(loaded(slots, operands[at]), loaded(slots, operands[at + one]))
                for term in range(at + one + one, at + terms):
                    total = plus(total, loaded(slots, operands[term]))
                is_less = below(total, least)
                least, choice = where(is_less, total, least), where(is_less, spread_double(label), choice)
                at, label = at + terms, label + 1
            store(slots, target, least)
            store(lanes.choices, target, choice)
            target += unsigned(DOUBLE_LANES)


@inlined
def _decode(program: Program, lanes: Lanes, factors: int, lane: int, labels: Ints) -> None:
    for variable in range(len(labels)):
        labels[variable] = program.fixed[variable]
    for position in range(len(program.order) - 1, -1, -1):
        message = unsigned(factors + 2 * position + 1)
        slot = program.first_slot[message]
        for axis in range(
            unsigned(program.axis_start[message]), unsigned(program.axis_start[message + unsigned(1)])
        ):
            slot += program.strides[axis] * labels[unsigned(program.axes[axis])]
        labels[unsigned(program.order[position])] = signed(
            lanes.choices[unsigned(slot * DOUBLE_LANES + lane)]
        )


@kernel
def eliminate_cases(
    program: Program,
    lanes: Lanes,
    source: Source,
    ledger: Ledger,
    varies: Ints,
    cases: Cases,
    answers: Answers,
    rows: Ints,
) -> None:
    """`varies` marks the factors whose minimum can differ between cases."""
    factors, tables = len(source.weights), len(program.first_slot)
    for first in range(0, len(rows), DOUBLE_LANES):
        group = rows[first : first + DOUBLE_LANES]
        for lane in range(len(group)):
            take_case(source, cases, group[lane])
            _load_lane(program, source, lanes.varying, lanes.slots, lane)
        _take_out_minima(program, source, lanes.varying, lanes.slots)
        _run(program, lanes, factors)
        for lane in range(len(group)):
            case, least = group[lane], lanes.slots[program.first_slot[tables - 1] * DOUBLE_LANES + lane]
            if least == np.inf:
                answers.energies[case], answers.lower_bounds[case] = np.inf, np.inf
                answers.statuses[case] = INFEASIBLE
                continue
            _decode(program, lanes, factors, lane, answers.assignments[case])
            take_case(source, cases, case)
            score(source, ledger, answers.assignments[case], varies)
            # These labels have the least rounded sum, and a term is rounded at most once for each table.
            judge(ledger, (tables + 2) * EPSILON * least, answers, case)
