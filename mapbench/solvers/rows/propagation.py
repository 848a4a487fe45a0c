"""The labels that hard constraints rule out, found from the least and the most that each can sum to."""

import numpy as np

from mapbench.model.arrays import Ints, ranges_of, starts_of
from mapbench.model.rewriting import Slots
from mapbench.solvers.run import Run

_MOST_VISITS = 1e7
"""Of labels in rows. Each pass visits all, and a long line of implications needs a pass for each."""


def live_labels(run: Run) -> Ints | None:
    """A mask laid out as `graph.unary`, or None if no assignment is feasible."""
    graph, rows = run.graph, run.rows
    assert rows is not None
    slots, alive = Slots(rows, graph.cardinalities), graph.unary < np.inf
    is_hard = rows.penalty == np.inf
    chosen = np.flatnonzero(is_hard[slots.row])
    # Each term stands for its label. A slot's other labels all add 0, so they are counted, not listed.
    counts, row, variables = np.diff(slots.term_start)[chosen], slots.row[chosen], slots.variables[chosen]
    terms, slot, first = (
        ranges_of(slots.term_start[chosen], counts),
        np.repeat(np.arange(len(chosen)), counts),
        starts_of(counts)[:-1],
    )
    entries, values = graph.unary_start[variables[slot]] + rows.labels[terms], rows.coefficients[terms]
    owner = np.repeat(np.arange(graph.num_variables), graph.cardinalities)
    for _ in range(2 + int(_MOST_VISITS / (len(terms) + len(alive) + 1000))):
        left = np.bincount(owner, alive, graph.num_variables)
        if (left == 0).any():
            return None
        has_zero = np.bincount(slot, alive[entries], len(chosen)) < left[variables]
        low, high = (
            extreme(
                extreme.reduceat(np.where(alive[entries], values, far), first), np.where(has_zero, 0, far)
            )
            for extreme, far in ((np.minimum, np.inf), (np.maximum, -np.inf))
        )
        room, surplus = (
            rows.upper - np.bincount(row, low, rows.num_rows),
            np.bincount(row, high, rows.num_rows) - rows.lower,
        )
        if (is_hard & ((room < 0) | (surplus < 0))).any():
            return None
        least, most, before = high - surplus[row], low + room[row], np.count_nonzero(alive)
        alive[entries[(values < least[slot]) | (values > most[slot])]] = False
        needs_term = (least > 0) | (most < 0)
        needed = np.bincount(variables, needs_term, graph.num_variables)
        alive &= np.bincount(entries, needs_term[slot], len(alive)) == needed[owner]
        if np.count_nonzero(alive) == before or run.out_of_time:
            break
    return alive if np.bincount(owner, alive, graph.num_variables).all() else None
