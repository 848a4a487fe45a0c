"""From fractional labels to feasible ones: fix a variable, propagate what is forbidden, back up if stuck."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.adjacency import Incidence
from mapbench.kernels.factor_graph import FactorGraph, factor_cost, table_size
from mapbench.kernels.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

SETTLED = 1 - 1e-6
"""A label with this much mass is the relaxation's own choice."""
DEPTH, REMOVED, PENDING = 0, 1, 2
"""Places in `Dive.counts`."""


class Guide(NamedTuple):
    marginals: Floats
    """Laid out as `graph.unary`."""
    message_start: Ints
    messages: Floats
    order: Ints
    """int64 (n,): the order in which variables are fixed."""


class Dive(NamedTuple):
    labels: Ints
    """int32 (n,)."""
    alive: Ints
    """bool, laid out as `graph.unary`."""
    removed: Ints
    """int64: a stack of the labels that are no longer alive."""
    removed_before: Ints
    """int64 (n,): the height of that stack before the choice at each depth."""
    pending: Ints
    """int64 (m,): a stack of the factors to scan."""
    is_pending: Ints
    """bool (m,)."""
    lowest: Floats
    """Laid out as messages: each label's cheapest living entry, with all messages taken out."""
    odometer: Ints
    """int64 (64,), zero between scans."""
    counts: Ints
    """int64 (3,)."""


@inlined
def _scan(graph: FactorGraph, guide: Guide, dive: Dive, factor: int) -> int:
    """Fill the factor's part of `dive.lowest`, and return the work done."""
    first, end = graph.scope_start[factor], graph.scope_start[factor + 1]
    for place in range(guide.message_start[first], guide.message_start[end]):
        dive.lowest[place] = np.inf
    size = table_size(graph, factor)
    for entry in range(size):
        cost = graph.weight[factor] * graph.tables[graph.table_offset[factor] + entry]
        for slot in range(first, end):
            label = dive.odometer[slot - first]
            if not dive.alive[graph.unary_start[graph.scope[slot]] + label]:
                cost = np.inf
                break
            cost -= guide.messages[guide.message_start[slot] + label]
        for slot in range(first, end if cost < np.inf else first):
            place = guide.message_start[slot] + dive.odometer[slot - first]
            dive.lowest[place] = min(dive.lowest[place], cost)
        for slot in range(end - 1, first - 1, -1):
            dive.odometer[slot - first] += 1
            if dive.odometer[slot - first] < graph.cardinalities[graph.scope[slot]]:
                break
            dive.odometer[slot - first] = 0
    return size


@inlined
def _remove(graph: FactorGraph, incidence: Incidence, dive: Dive, variable: int, label: int) -> None:
    place = graph.unary_start[variable] + label
    if not dive.alive[place]:
        return
    dive.alive[place] = False
    dive.removed[dive.counts[REMOVED]] = place
    dive.counts[REMOVED] += 1
    for index in range(incidence.start[variable], incidence.start[variable + 1]):
        factor = incidence.factors[index]
        if not dive.is_pending[factor]:
            dive.is_pending[factor] = True
            dive.pending[dive.counts[PENDING]] = factor
            dive.counts[PENDING] += 1


@inlined
def _choose(graph: FactorGraph, incidence: Incidence, guide: Guide, dive: Dive, variable: int) -> int:
    """The relaxation's label if it has one, else the cheapest given those fixed; -1 if none is left."""
    chosen, least = -1, np.inf
    for label in range(graph.cardinalities[variable]):
        place = graph.unary_start[variable] + label
        if not dive.alive[place]:
            continue
        if guide.marginals[place] >= SETTLED:
            return label
        score = graph.unary[place]
        for index in range(incidence.start[variable], incidence.start[variable + 1]):
            slot = graph.scope_start[incidence.factors[index]]
            while graph.scope[slot] != variable:
                slot += 1
            score += guide.messages[guide.message_start[slot] + label]
            score += dive.lowest[guide.message_start[slot] + label]
        # Optimal messages make all labels in use tie, so mass decides among near ties.
        score -= 1e-9 * abs(score) * guide.marginals[place]
        if chosen < 0 or score < least:
            chosen, least = label, score
    return chosen


@kernel
def advance_dive(graph: FactorGraph, incidence: Incidence, guide: Guide, dive: Dive, work: int) -> int:
    """Go on for about `work` entries, and return what is left of it.

    The depth reaches n when `dive.labels` is feasible, and -1 when no labels are.
    """
    while work > 0 and 0 <= dive.counts[DEPTH] < len(guide.order):
        stuck = False
        if dive.counts[PENDING]:
            dive.counts[PENDING] -= 1
            factor = dive.pending[dive.counts[PENDING]]
            work -= _scan(graph, guide, dive, factor)
            for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                stuck = True
                for label in range(graph.cardinalities[graph.scope[slot]]):
                    if dive.lowest[guide.message_start[slot] + label] < np.inf:
                        stuck = False
                    else:
                        _remove(graph, incidence, dive, graph.scope[slot], label)
            dive.is_pending[factor] = False
        else:
            variable = guide.order[dive.counts[DEPTH]]
            work -= graph.cardinalities[variable]
            chosen = _choose(graph, incidence, guide, dive, variable)
            stuck = chosen < 0
            if not stuck:
                dive.labels[variable] = chosen
                dive.removed_before[dive.counts[DEPTH]] = dive.counts[REMOVED]
                dive.counts[DEPTH] += 1
                for label in range(graph.cardinalities[variable]):
                    if label != chosen:
                        _remove(graph, incidence, dive, variable, label)
        if stuck:
            dive.counts[DEPTH] -= 1
            if dive.counts[DEPTH] >= 0:
                # Factors that saw the undone labels gone keep a stale `lowest` until their next
                # scan. That can misguide a choice, but removals rest on fresh scans alone.
                while dive.counts[REMOVED] > dive.removed_before[dive.counts[DEPTH]]:
                    dive.counts[REMOVED] -= 1
                    dive.alive[dive.removed[dive.counts[REMOVED]]] = True
                variable = guide.order[dive.counts[DEPTH]]
                _remove(graph, incidence, dive, variable, dive.labels[variable])
    return work


@kernel
def polish(graph: FactorGraph, incidence: Incidence, labels: Ints) -> bool:
    """Give each variable in turn its cheapest label given the others, and say whether any changed."""
    changed = False
    for variable in range(len(labels)):
        held = chosen = labels[variable]
        least = np.inf
        for label in range(graph.cardinalities[variable]):
            labels[variable] = label
            cost = graph.unary[graph.unary_start[variable] + label]
            for index in range(incidence.start[variable], incidence.start[variable + 1]):
                cost += factor_cost(graph, incidence.factors[index], labels)
            if cost < least or (cost == least and label == held):
                chosen, least = label, cost
        labels[variable] = chosen
        changed |= chosen != held
    return changed
