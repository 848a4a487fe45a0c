"""From messages to labels, one variable at a time, each given those before it so that ties agree.

Under forbidden entries the labels left are kept arc consistent, and a dead end is backed out of,
retrying the variable that failed first (Lecoutre, Saïs, Tabary and Vidal, "Reasoning from last
conflict(s) in constraint programming", 2009).
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.min_sum import Scratch, send_by_enumeration
from mapbench.kernels.messages.rows import added, scaled
from mapbench.kernels.reduction.propagation import REMOVED, Domains, propagate, remove, restore, wake
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

UNFINISHED, FINISHED, INFEASIBLE = range(3)
_DEPTH, _CURSOR, _CULPRIT, _STUCK, _RETRIES = range(5)
_ALL_THE_WORK = 1 << 62


class Guide(NamedTuple):
    """What ranks a variable's labels: the min-marginals of these factors, given the labels so far."""

    graph: FactorGraph
    incidence: Incidence
    starts: Ints
    to_factors: Floats
    """Times `sign`, what the labels of a variable without one yet cost."""
    sign: float
    to_variables: Floats
    """The min-marginals of pairs with no label yet, if they are known; else empty."""
    scratch: Scratch


class Search(NamedTuple):
    order: Ints
    narrows: bool
    """Whether anything reads the domains, so that a choice must remove the other labels."""
    labels: Ints
    choices: Ints
    """int32 (n, 3): each choice's variable, and the cursor and the trail's length before it."""
    state: Ints
    scores: Floats
    message: Floats


@kernel
def restart(domains: Domains, search: Search, retries: int) -> None:
    restore(domains, 0)
    for variable in range(len(search.labels)):
        search.labels[variable] = -1
    state = search.state
    state[_DEPTH], state[_CURSOR], state[_CULPRIT], state[_STUCK], state[_RETRIES] = 0, 0, -1, 0, retries


@inlined
def _best_label(guide: Guide, unary: Floats, search: Search, variable: int) -> tuple[int, int]:
    graph, scores = guide.graph, (search.scores, 0)
    count, own = graph.cardinalities[variable], graph.unary_start[variable]
    lowest, work = scaled(count, scores, 1.0, (unary, own)), 8
    for index in range(guide.incidence.start[variable], guide.incidence.start[variable + 1]):
        factor = signed(guide.incidence.factors[index])
        slot = first = graph.scope_start[factor]
        while graph.scope[slot] != variable:
            slot += 1
        work += 2 * count
        if graph.scope_start[factor + 1] - first > 2 or not len(guide.to_variables):
            source, sign, out = guide.to_factors, guide.sign, search.message
            work += send_by_enumeration(
                graph, unary, factor, slot, guide.starts, source, sign, out, signed(0), guide.scratch
            )
            lowest = added(count, scores, scores, 1.0, (out, 0))
            continue
        other = graph.scope[2 * first + 1 - slot]
        known, offset, weight = search.labels[other], graph.table_offset[factor], graph.weight[factor]
        if known < 0:
            lowest = added(count, scores, scores, 1.0, (guide.to_variables, guide.starts[slot]))
        elif slot > first:
            lowest = added(count, scores, scores, weight, (graph.tables, offset + known * count))
        else:
            column, stride = graph.tables[offset + known :], graph.cardinalities[other]
            for label in range(count):
                search.message[label] = column[np.uint64(label * stride)]
            lowest = added(count, scores, scores, weight, (search.message, 0))
    best = 0
    while best < count - 1 and (search.scores[best] > lowest or unary[own + best] == np.inf):
        best += 1
    return best, work


@kernel
def choose_labels(guide: Guide, domains: Domains, search: Search, work: int) -> int:
    """Fill `search.labels`. Once the retries are spent, the rest are chosen without looking ahead."""
    state, labels, unary_start = search.state, search.labels, domains.graph.unary_start
    while work > 0:
        changed = False
        if state[_STUCK]:
            if state[_DEPTH] == 0:
                return INFEASIBLE
            state[_DEPTH] -= 1
            choice = search.choices[state[_DEPTH]]
            variable, state[_CURSOR] = signed(choice[0]), choice[1]
            restore(domains, choice[2])
            refuted, labels[variable] = labels[variable], -1
            # A variable in no hard factor is not to blame, so the search backs up further.
            changed = wake(domains, variable)
            if changed:
                remove(domains, unary_start[variable] + refuted)
                state[_RETRIES] -= 1
        elif state[_DEPTH] == len(labels):
            return FINISHED
        else:
            while labels[search.order[state[_CURSOR]]] >= 0:
                state[_CURSOR] += 1
            variable = state[_CULPRIT] if state[_CULPRIT] >= 0 else search.order[state[_CURSOR]]
            labels[variable], spent = _best_label(guide, domains.unary, search, variable)
            work -= spent
            if search.narrows:
                choice = search.choices[state[_DEPTH]]
                choice[0], choice[1], choice[2] = variable, state[_CURSOR], domains.counts[REMOVED]
                for entry in range(unary_start[variable], unary_start[variable + 1]):
                    if entry != unary_start[variable] + labels[variable] and domains.unary[entry] < np.inf:
                        remove(domains, entry)
                changed = (
                    domains.counts[REMOVED] > choice[2] and state[_RETRIES] > 0 and wake(domains, variable)
                )
            state[_DEPTH] += 1
        if changed:
            possible, spent = propagate(domains, signed(_ALL_THE_WORK))
            state[_STUCK] = not possible
            work -= spent
        if labels[variable] >= 0:
            state[_CULPRIT] = variable if state[_STUCK] else -1
    return UNFINISHED
