"""From a run with constraints to the state that the searches work on."""

import math

import numpy as np

from mapbench.factors import Constraints
from mapbench.kernels.factor_graph import FactorGraph, table_sizes, total_cost
from mapbench.kernels.reduction.restriction import label_of_entries
from mapbench.kernels.rows import state as kernels
from mapbench.kernels.rows.state import AWAY, BASE, CHANGED, COST, HARD, RECORD, SOFT, STEP, URGE, State
from mapbench.kernels.support.random import random_state
from mapbench.model.arrays import Ints, ranges_of, starts_of
from mapbench.runtime.memory import require_room
from mapbench.solvers.run import Run

_BYTES_PER_TERM = 120


def state_of(run: Run, alive: Ints) -> State:
    """Only labels that are `alive` are feasible. Costs are scaled so that a dear move costs about 1."""
    graph, own = run.graph, run.rows
    assert own is not None
    rows = Constraints.joined([own, *_forbidding_rows(run, alive)])
    unary, tables = (np.where(costs < np.inf, costs, 0) for costs in (graph.unary, graph.tables))
    row = rows.row_of_terms().astype(np.int32)
    entries, size = graph.unary_start[rows.variables] + rows.labels, len(unary)
    scale = _dear_move(graph._replace(unary=unary, tables=tables), rows, entries, row)
    order, count = np.argsort(entries, kind="stable"), graph.num_variables
    state = State(
        graph=graph._replace(unary=unary / scale, tables=tables, weight=graph.weight / scale),
        incidence=run.incidence,
        rows=rows._replace(penalty=rows.penalty / scale),
        column_start=starts_of(np.bincount(entries, minlength=size)),
        column_rows=row[order],
        column_values=rows.coefficients[order],
        per_unit=np.diff(rows.start)
        / np.maximum(np.bincount(row, np.abs(rows.coefficients), rows.num_rows), 1),
        movable=np.flatnonzero(np.add.reduceat(alive, graph.unary_start[:-1], dtype=np.int64) > 1),
        home=run.cheapest_labels(),
        labels=np.empty(count, np.int32),
        costs=np.empty(size),
        sums=np.empty(rows.num_rows),
        broken=np.empty((2, rows.num_rows), np.int32),
        place=np.empty(rows.num_rows, np.int32),
        away=np.empty(count, np.int64),
        away_place=np.empty(count, np.int32),
        weights=np.zeros(rows.num_rows),
        free_at=np.zeros(count, np.int64),
        record=np.empty(count, np.int32),
        changed=np.empty(count, np.int32),
        is_changed=np.empty(count, bool),
        counts=np.zeros(8, np.int64),
        levels=np.zeros(4),
        random=random_state(run.rng),
    )
    labels = run.initial_labels()
    first_alive = np.flatnonzero(alive)[np.searchsorted(np.flatnonzero(alive), graph.unary_start[:-1])]
    restart(
        state, np.where(alive[graph.unary_start[:-1] + labels], labels, first_alive - graph.unary_start[:-1])
    )
    return state


def restart(state: State, labels: Ints) -> None:
    """Everything is summed afresh, which also ends the drift of rounding, and the weights are forgotten."""
    rows, counts, levels = state.rows, state.counts, state.levels
    state.labels[:] = state.record[:] = labels
    state.costs[:], state.sums[:] = state.graph.unary, rows.sums(state.labels)
    kernels.add_table_costs(state)
    broken = rows.broken(state.labels)
    is_hard = rows.penalty[broken] == np.inf
    for kind, listed in ((HARD, broken[is_hard]), (SOFT, broken[~is_hard])):
        state.broken[kind, : len(listed)], state.place[listed] = listed, np.arange(len(listed))
        counts[kind] = len(listed)
    away = np.flatnonzero(state.labels != state.home)
    state.away[: len(away)], state.away_place[away], counts[AWAY] = away, np.arange(len(away)), len(away)
    levels[COST] = total_cost(state.graph, state.labels) + rows.penalty[broken[~is_hard]].sum()
    levels[RECORD], levels[BASE], levels[URGE] = math.inf if counts[HARD] else levels[COST], 1, 0.5
    state.is_changed[:], state.weights[:], counts[CHANGED], state.free_at[:] = False, 0, 0, counts[STEP]


def offer_record(run: Run, state: State) -> None:
    if state.levels[RECORD] < math.inf:
        run.offer(state.record)


def _dear_move(graph: FactorGraph, rows: Constraints, entries: Ints, row: Ints) -> float:
    """Roughly: a label's own cost, and those of its tables and soft rows as if their signs were random."""
    penalties = np.where(rows.penalty < np.inf, rows.penalty, 0)
    offsets, table = np.unique(graph.table_offset, return_inverse=True)
    ranges = (
        graph.weight * np.maximum.reduceat(graph.tables, offsets)[table] if len(offsets) else graph.weight
    )
    largest = max(costs.max(initial=0) for costs in (graph.unary, penalties, ranges)) or 1.0
    squares = (graph.unary / largest) ** 2 + np.bincount(
        entries, (penalties[row] / largest) ** 2, len(graph.unary)
    )
    shares = np.repeat((ranges / largest) ** 2, np.diff(graph.scope_start))
    squares += np.repeat(np.bincount(graph.scope, shares, graph.num_variables), graph.cardinalities)
    return float(largest * math.sqrt(np.quantile(squares[squares > 0], 0.8))) if squares.any() else 1.0


def _forbidding_rows(run: Run, alive: Ints) -> list[Constraints]:
    """One for each variable with dead labels, and one for each forbidden entry of each factor."""
    graph, own = run.graph, run.rows
    assert own is not None
    forbidden = np.flatnonzero(graph.tables == np.inf)
    first = np.searchsorted(forbidden, graph.table_offset)
    counts = (
        np.searchsorted(forbidden, graph.table_offset + table_sizes(graph)) - first if len(first) else first
    )
    terms = len(own.variables) + len(alive) + float(counts @ np.diff(graph.scope_start))
    require_room(
        "the search under constraints", graph, needed=_BYTES_PER_TERM * terms + 16 * len(graph.tables)
    )

    factors = np.repeat(np.arange(graph.num_factors), counts)
    entries, arities = (
        forbidden[ranges_of(first, counts)] - graph.table_offset[factors],
        np.diff(graph.scope_start)[factors],
    )
    variables, ends = graph.scope[ranges_of(graph.scope_start[factors], arities)], np.cumsum(arities)
    labels = np.empty(len(variables), np.int32)
    for back in range(1, arities.max(initial=0) + 1):
        slots, has = ends[arities >= back] - back, arities >= back
        entries[has], labels[slots] = np.divmod(entries[has], graph.cardinalities[variables[slots]])

    owners = np.repeat(np.arange(graph.num_variables, dtype=np.int32), graph.cardinalities)[~alive]
    dead = np.unique(owners, return_counts=True)[1]
    return [
        _at_most(arities - 1, arities, variables, labels),
        _at_most(0 * dead, dead, owners, label_of_entries(graph)[~alive].astype(np.int32)),
    ]


def _at_most(upper: Ints, sizes: Ints, variables: Ints, labels: Ints) -> Constraints:
    infinite = np.full(len(sizes), np.inf)
    return Constraints(
        starts_of(sizes), variables, labels, np.ones(len(labels)), -infinite, upper + 0.0, infinite
    )
