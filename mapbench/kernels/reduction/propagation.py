"""Generalised arc consistency: remove each label that some factor forbids with all the labels left.

No feasible assignment uses a removed label (Mackworth, "Consistency in networks of relations", 1977).
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

UNTIMED = itertools.repeat(1 << 22)
"""Work budgets without end, for a caller that has no clock."""

REMOVED, _HEAD, _WAITING = range(3)


class Domains(NamedTuple):
    """The labels that are left, with a trail for putting removed ones back."""

    graph: FactorGraph
    incidence: Incidence
    unary: Floats
    """The graph's, but +inf on removed labels."""
    hard: Ints
    """bool (m,): whether each factor forbids anything."""
    trail: Ints
    """The removed entries of `unary`, oldest first."""
    queue: Ints
    """A ring of the factors to revise."""
    queued: Ints
    counts: Ints
    """The trail's length, and the queue's head and length."""
    supported: Ints
    digits: Ints


def domains_of(graph: FactorGraph, incidence: Incidence) -> Domains:
    hard = np.zeros(graph.num_factors, np.bool_)
    if len(forbidden := np.flatnonzero(graph.tables == np.inf)):
        ends = graph.table_offset + table_sizes(graph)
        hard = forbidden.searchsorted(graph.table_offset) < forbidden.searchsorted(ends)
    return Domains(
        graph,
        incidence,
        unary=graph.unary.copy(),
        hard=hard,
        trail=np.empty(len(graph.unary), np.int32),
        queue=np.empty(graph.num_factors, np.int32),
        queued=np.zeros(graph.num_factors, np.bool_),
        counts=np.zeros(3, np.int64),
        supported=np.zeros(len(graph.unary), np.bool_),
        digits=np.empty(64, np.int64),
    )


def arc_consistent(
    graph: FactorGraph, incidence: Incidence, slices: Iterable[int] = UNTIMED
) -> FactorGraph | None:
    """`graph` with a unary cost of +inf on every dead label, or None if nothing is feasible.

    If `slices` runs out first, some dead labels remain.
    """
    dead, possible = dead_labels(graph, incidence, slices)
    if not possible or len(dead) == 0:
        return graph if possible else None
    unary = graph.unary.copy()
    unary[dead] = np.inf
    return graph._replace(unary=unary)


def dead_labels(
    graph: FactorGraph, incidence: Incidence, slices: Iterable[int] = UNTIMED
) -> tuple[Ints, bool]:
    """Entries of `graph.unary`, each forbidden once those before it are gone; and whether any is left."""
    dead = np.flatnonzero(graph.unary == np.inf)
    if len(dead) and np.minimum.reduceat(graph.unary, graph.unary_start[:-1]).max() == np.inf:
        return dead[:0], False
    if graph.tables.max(initial=0) < np.inf:
        return dead, True
    domains, possible = domains_of(graph, incidence), True
    factors = np.flatnonzero(domains.hard)
    domains.queue[: len(factors)], domains.queued[factors] = factors, True
    domains.counts[_WAITING] = len(factors)
    for work in slices:
        possible = propagate(domains, work)[0]
        if domains.counts[_WAITING] == 0:
            break
    return np.concatenate([dead, domains.trail[: domains.counts[REMOVED]]]), possible


@inlined
def next_row(graph: FactorGraph, unary: Floats, factor: int, digits: Ints, begun: bool) -> int:
    """Step `digits` through the live labels of all of a factor's variables but the last.

    Returns the first axis that changed, or -1 after the last row.
    """
    first = graph.scope_start[factor]
    axes = graph.scope_start[factor + 1] - first - 1
    if not begun:
        for axis in range(axes):
            digits[axis] = -1
    changed = axis = axes - 1 if begun else 0
    while 0 <= axis < axes:
        variable = graph.scope[first + axis]
        label, count = digits[axis] + 1, graph.cardinalities[variable]
        while label < count and unary[graph.unary_start[variable] + label] == np.inf:
            label += 1
        digits[axis] = label if label < count else -1
        axis += 1 if label < count else -1
        changed = min(changed, axis)
    return changed


@inlined
def remove(domains: Domains, entry: int) -> None:
    domains.unary[entry] = np.inf
    domains.trail[domains.counts[REMOVED]] = entry
    domains.counts[REMOVED] += 1


@inlined
def restore(domains: Domains, mark: int) -> None:
    """Put back all that was removed since the trail had length `mark`."""
    for index in range(mark, domains.counts[REMOVED]):
        domains.unary[domains.trail[index]] = domains.graph.unary[domains.trail[index]]
    domains.counts[REMOVED] = mark


@inlined
def wake(domains: Domains, variable: int) -> bool:
    """Queue the hard factors of a variable that lost labels, and say whether it has any."""
    constrained = False
    for index in range(domains.incidence.start[variable], domains.incidence.start[variable + 1]):
        factor = domains.incidence.factors[index]
        constrained |= domains.hard[factor]
        if domains.hard[factor] and not domains.queued[factor]:
            domains.queue[(domains.counts[_HEAD] + domains.counts[_WAITING]) % len(domains.queue)] = factor
            domains.queued[factor] = True
            domains.counts[_WAITING] += 1
    return constrained


@inlined
def _revise(domains: Domains, factor: int) -> tuple[bool, int]:
    graph, digits, supported = domains.graph, domains.digits, domains.supported
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1] - 1
    count, tail = graph.cardinalities[graph.scope[last]], graph.unary_start[graph.scope[last]]
    possible, work = False, 0
    while next_row(graph, domains.unary, factor, digits, work > 0) >= 0:
        row, allowed = 0, False
        for slot in range(first, last):
            row = row * graph.cardinalities[graph.scope[slot]] + digits[slot - first]
        costs = graph.table_offset[factor] + row * count
        for label in range(count):
            if graph.tables[costs + label] < np.inf and domains.unary[tail + label] < np.inf:
                allowed = supported[tail + label] = True
        for slot in range(first, last if allowed else first):
            supported[graph.unary_start[graph.scope[slot]] + digits[slot - first]] = True
        possible |= allowed
        work += count + last - first
    for slot in range(first, last + 1 if possible else first):
        variable, mark = graph.scope[slot], domains.counts[REMOVED]
        for entry in range(graph.unary_start[variable], graph.unary_start[variable + 1]):
            if not supported[entry] and domains.unary[entry] < np.inf:
                remove(domains, entry)
            supported[entry] = False
        if domains.counts[REMOVED] > mark:
            wake(domains, variable)
    return possible, work


@kernel
def propagate(domains: Domains, work: int) -> tuple[bool, int]:
    """Revise queued factors. Returns False, with the queue emptied, on a contradiction; and the work done."""
    possible, done = True, 0
    while domains.counts[_WAITING] and (done < work or not possible):
        factor = domains.queue[domains.counts[_HEAD]]
        domains.counts[_HEAD] = (domains.counts[_HEAD] + 1) % len(domains.queue)
        domains.counts[_WAITING] -= 1
        if possible:
            possible, spent = _revise(domains, factor)
            done += spent
        domains.queued[factor] = False
    return possible, done
