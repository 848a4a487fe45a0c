"""Cliques of labels, of which at most one can be taken (Padberg 1973).

Two labels are *rivals* if they belong to one variable, or if a table forbids them together.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

_SIBLINGS, _COMPATIBLE = -1, -2
_PATIENCE = 30
"""The search from one label ends after this many looks at each of its rivals."""


class Conflicts(NamedTuple):
    """Labels are entries of `graph.unary`. All is int64."""

    start: Ints
    others: Ints
    """Label p is forbidden with `others[start[p] : start[p + 1]]`, which rise."""
    owner: Ints
    unary_start: Ints


class Found(NamedTuple):
    """Cliques end to end, and the room to grow one."""

    start: Ints
    members: Ints
    candidates: Ints
    counts: Ints
    """At each depth of a search, how many of the candidates are rivals of all that it has chosen."""


@inlined
def _pair(conflicts: Conflicts, first: int, second: int) -> int:
    """Where the lower label lists the higher one, if it does."""
    if conflicts.owner[first] == conflicts.owner[second]:
        return _SIBLINGS
    lower, higher = min(first, second), max(first, second)
    low, high = conflicts.start[lower], conflicts.start[lower + 1]
    while low < high:
        middle = (low + high) >> 1
        if conflicts.others[middle] == higher:
            return middle
        low, high = (middle + 1, high) if conflicts.others[middle] < higher else (low, middle)
    return _COMPATIBLE


@inlined
def _list_rivals(conflicts: Conflicts, label: int, candidates: Ints) -> int:
    count, variable = 0, conflicts.owner[label]
    for other in conflicts.others[conflicts.start[label] : conflicts.start[label + 1]]:
        candidates[count], count = other, count + 1
    for other in range(conflicts.unary_start[variable], conflicts.unary_start[variable + 1]):
        if other != label:
            candidates[count], count = other, count + 1
    return count


@inlined
def _narrow(conflicts: Conflicts, label: int, candidates: Ints, count: int) -> int:
    """Swap the label's rivals to the front of the first `count` candidates, and say how many they are."""
    kept = 0
    for place in range(count):
        other = candidates[place]
        if other != label and _pair(conflicts, label, other) != _COMPATIBLE:
            candidates[place], candidates[kept] = candidates[kept], other
            kept += 1
    return kept


@inlined
def _highest(scores: Floats, candidates: Ints, count: int) -> int:
    best = 0
    for place in range(1, count):
        best = place if scores[candidates[place]] > scores[candidates[best]] else best
    return best


@inlined
def _grow(
    conflicts: Conflicts, first: int, second: int, covered: Ints, gains: Floats, found: Found, state: Ints
) -> int:
    """Returns its work."""
    candidates, clique = found.candidates, found.members[found.start[state[1]] :]
    count = _list_rivals(conflicts, first, candidates)
    for candidate in candidates[:count]:
        gains[candidate] = 0
    clique[0], gains[second], size, work = first, np.inf, 1, 0
    while count:
        for candidate in candidates[:count]:
            pair = _pair(conflicts, clique[size - 1], candidate)
            if pair >= 0 and not covered[pair]:
                gains[candidate] += 1
        label = candidates[_highest(gains, candidates, count)]
        if gains[label] == 0:
            if state[2] == 0:
                break
            state[2] -= 1
        for member in clique[:size]:
            pair = _pair(conflicts, label, member)
            if pair >= 0:
                covered[pair] = True
        clique[size], size, work = label, size + 1, work + 8 * (count + size)
        count = _narrow(conflicts, label, candidates, count)
    state[1] += 1
    found.start[state[1]] = found.start[state[1] - 1] + size
    return work


@kernel
def cover(conflicts: Conflicts, covered: Ints, gains: Floats, found: Found, state: Ints, work: int) -> bool:
    """Grow a clique from each forbidden pair that none holds yet, by the labels that cover most new pairs.

    `state` has the next label, the cliques found, and how many more members that cover nothing may join.
    Other members take at most two places a pair. Returns whether all pairs are covered.
    """
    start = conflicts.start
    while state[0] < len(conflicts.owner):
        label = state[0]
        for pair in range(start[label], start[label + 1]):
            other = conflicts.others[pair]
            if other < label or covered[pair]:
                continue
            if work <= 0:
                return False
            is_hub = start[label + 1] - start[label] > start[other + 1] - start[other]
            first, second = (other, label) if is_hub else (label, other)
            work -= _grow(conflicts, first, second, covered, gains, found, state)
        state[0] += 1
    return True


@inlined
def _heavy_clique(
    conflicts: Conflicts, mass: Floats, seed: int, wanted: float, found: Found, clique: Ints
) -> tuple[int, int]:
    """Depth first, among labels lighter than the seed. Returns its size, or 0, and the work."""
    candidates, counts = found.candidates, found.counts
    rivals, count = _list_rivals(conflicts, seed, candidates), 0
    for other in candidates[:rivals]:
        if 0 < mass[other] < mass[seed] or (mass[other] == mass[seed] and other > seed):
            candidates[count], count = other, count + 1
    clique[0], counts[1], size, total, work = seed, count, 1, mass[seed], rivals
    while size and total <= wanted:
        count, reach = counts[size], total
        for other in candidates[:count]:
            reach += mass[other]
        work += count + 1
        if reach <= wanted:
            size -= 1
            total -= mass[clique[size]]
            size *= work < _PATIENCE * rivals
            continue
        place = _highest(mass, candidates, count)
        label = candidates[place]
        candidates[place], candidates[count - 1], counts[size] = candidates[count - 1], label, count - 1
        clique[size], size, total = label, size + 1, total + mass[label]
        counts[size] = _narrow(conflicts, label, candidates, count - 1)
    return size, work


@kernel
def separate(
    conflicts: Conflicts, mass: Floats, wanted: float, seeds: Ints, found: Found, state: Ints, work: int
) -> bool:
    """From each seed, look for a maximal clique with more mass than `wanted`.

    `state` has the next seed and the cliques found. Returns whether the seeds or the room have run out.
    """
    candidates = found.candidates
    while state[0] < len(seeds) and found.start[state[1]] + len(candidates) <= len(found.members):
        if work <= 0:
            return False
        clique = found.members[found.start[state[1]] :]
        size, spent = _heavy_clique(conflicts, mass, seeds[state[0]], wanted, found, clique)
        state[0], work = state[0] + 1, work - 8 * spent
        if size:
            count = _list_rivals(conflicts, clique[0], candidates)
            for member in clique[1:size]:
                count = _narrow(conflicts, member, candidates, count)
            while count:
                clique[size], work = candidates[_highest(mass, candidates, count)], work - 8 * count
                count, size = _narrow(conflicts, clique[size], candidates, count), size + 1
            state[1] += 1
            found.start[state[1]] = found.start[state[1] - 1] + size
    return True
