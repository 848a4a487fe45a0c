"""Tables that need no column for each entry, as hard and soft rows.

All but the clauses of tables on three or more variables relax no more than the local polytope does.
The rows' columns are laid out as messages, which tells the table that each one comes from.
"""

import numpy as np

from mapbench.model.arrays import ranges_of
from mapbench.polytope import Rows
from mapbench.solvers.programs.entries import Entries, Mask


def clauses(entries: Entries, of_entries: Mask) -> Rows:
    """For each of these entries: not all of its labels are taken, or its cost is paid."""
    start, places = entries.messages(of_entries)
    penalty = np.where(entries.is_forbidden[of_entries], np.inf, entries.costs[of_entries])
    return Rows.of(start, places, 1, len(entries.message_labels), -np.inf, np.diff(start) - 1, penalty)


def compact_rows(entries: Entries) -> tuple[Rows, Mask]:
    """Rows for the tables that have a compact form, and those factors. Forbidden pairs are left out."""
    graph, costs, firsts = entries.graph, entries.costs, entries.start[:-1]
    slots = graph.scope_start[:-1, None] + np.arange(2)
    labels, others = graph.cardinalities[graph.scope[slots]].T
    # Two labels have a smaller form still, in which the back ends find odd cycles.
    is_square = entries.is_pair & (labels == others) & (labels > 2)
    on_diagonal, sides = np.zeros(len(costs), bool), labels[is_square]
    on_diagonal[np.repeat(firsts[is_square], sides) + np.repeat(sides + 1, sides) * ranges_of(0, sides)] = (
        True
    )
    price = costs[firsts + 1]
    is_potts = entries.count(costs != np.where(on_diagonal, 0, entries.spread(price))) == 0
    is_potts &= is_square & (entries.costly > 0)
    is_diagonal = is_square & (entries.count((costs > 0) & ~on_diagonal) == 0)
    is_clausal = entries.is_prohibition | is_diagonal | ((entries.costly == 1) & (entries.forbidden == 0))
    listed = entries.is_costly | (entries.is_forbidden & ~entries.spread(entries.is_pair))

    # Kleinberg and Tardos (2002): the price is paid for a label that one end takes and the other does not.
    sides = labels[is_potts]
    pairs = np.repeat(entries.message_start[slots[is_potts]], sides, axis=0) + ranges_of(0, sides)[:, None]
    terms = 2 * np.arange(len(pairs) + 1), pairs.ravel(), np.tile([1, -1], len(pairs))
    potts = Rows.of(*terms, len(entries.message_labels), -np.inf, 0, np.repeat(price[is_potts], sides))
    return Rows.stacked([clauses(entries, listed & entries.spread(is_clausal)), potts]), is_clausal | is_potts
