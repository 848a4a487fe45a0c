"""Anneal a packing with chains of moves, each of which chooses an item and ejects what is in its way."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.labels.conflicts import PackingForm, conflicts_of
from mapbench.kernels.structure.adjacency import Adjacency, Incidence, adjacency_of_edges, incidence_of
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.random import below, random_state
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

_LEVELS, _MOST_FREED = 4096, 4096


class Packer(NamedTuple):
    """Items are numbered afresh, without the idle labels and those that save nothing."""

    owner: Ints
    label: Ints
    weights: Floats
    rivals: Adjacency
    groups: Incidence
    """The conflicts of three or more items."""
    group_start: Ints
    group_items: Ints
    chosen: Ints
    loss: Floats
    """For each item, the weight of its chosen rivals less its own."""
    record: Ints
    """The heaviest choice of this anneal."""
    strayed: Ints
    """Flags for the items that have flipped since the record."""
    strays: Ints
    flips: Ints
    """Of the present chain, in order."""
    barred: Ints
    """For each item, the last chain that it could no longer join."""
    freed: Ints
    """The items that the present chain has made room for."""
    thresholds: Floats
    """Quantiles of the exponential law."""
    random: Ints
    lead: Floats
    """The weight above the record, and the number of strays."""


def packer_for(graph: FactorGraph, packing: PackingForm, rng: np.random.Generator) -> Packer:
    pairs, group_start, group_items = conflicts_of(graph, packing)
    useful = packing.weights > 0
    items, number = np.flatnonzero(useful), np.cumsum(useful, dtype=np.int32) - np.int32(1)
    owner = np.repeat(np.arange(graph.num_variables, dtype=np.int32), graph.cardinalities)[items]
    sizes = np.diff(group_start)
    live = np.logical_and.reduceat(useful[group_items], group_start[:-1])
    group_start = np.append(0, np.cumsum(sizes[live]))
    group_items = number[group_items[np.repeat(live, sizes)]]
    siblings = []
    for distance in range(1, np.bincount(owner).max(initial=0)):
        firsts = np.flatnonzero(owner[distance:] == owner[:-distance]).astype(np.int32)
        siblings.append(np.stack([firsts, firsts + distance], axis=1))
    count, quantiles = len(items), (np.arange(_LEVELS) + 0.5) / _LEVELS
    return Packer(
        owner,
        (items - graph.unary_start[owner]).astype(np.int32),
        packing.weights[items],
        adjacency_of_edges(count, np.concatenate([number[pairs], *siblings])),
        incidence_of(count, group_start, group_items),
        group_start,
        group_items,
        np.zeros(count, np.bool_),
        np.empty(count),
        np.zeros(count, np.bool_),
        np.zeros(count, np.bool_),
        np.empty(count, np.int32),
        np.empty(2 * count + 1, np.int32),
        np.zeros(count, np.int64),
        np.empty(_MOST_FREED, np.int32),
        -np.log(quantiles),
        random_state(rng),
        np.zeros(2),
    )


def clear(packer: Packer) -> None:
    packer.loss[:] = -packer.weights
    for array in (packer.chosen, packer.record, packer.strayed, packer.barred, packer.lead):
        array.fill(0)


@inlined
def _flip(packer: Packer, item: int) -> int:
    change = -packer.weights[item] if packer.chosen[item] else packer.weights[item]
    packer.chosen[item] = not packer.chosen[item]
    packer.lead[0] += change
    first, end = packer.rivals.start[item], packer.rivals.start[item + 1]
    for index in range(unsigned(first), unsigned(end)):
        packer.loss[unsigned(packer.rivals.neighbours[index])] += change
    if not packer.strayed[item]:
        packer.strayed[item], packer.strays[int(packer.lead[1])] = True, item
        packer.lead[1] += 1
    return 20 + end - first


@view
def _plan(packer: Packer, item: int, top: int, allowed: float, chain: int) -> tuple[int, int]:
    """List from `top` the flips that choose an item. Return their end (`top` if none) and the work."""
    chosen, flips, end = packer.chosen, packer.flips, top
    for index in range(unsigned(packer.rivals.start[item]), unsigned(packer.rivals.start[item + 1])):
        flips[end] = packer.rivals.neighbours[index]
        end += chosen[unsigned(flips[end])]
    work, loss = 10 + packer.rivals.start[item + 1] - packer.rivals.start[item], packer.loss[item]
    for index in range(top, end):
        chosen[flips[index]] = False
    for index in range(packer.groups.start[item], packer.groups.start[item + 1]):
        group, lightest, weight = packer.groups.factors[index], -1, np.inf
        work += 4
        for slot in range(packer.group_start[group], packer.group_start[group + 1]):
            other = packer.group_items[slot]
            if other != item:
                if not chosen[other]:
                    weight = 0.0
                    break
                if packer.weights[other] < weight and packer.barred[other] != chain:
                    lightest, weight = other, packer.weights[other]
        loss += weight
        if loss > allowed or weight == np.inf:
            loss = np.inf
            break
        if weight > 0:
            flips[end], chosen[lightest] = lightest, False
            end += 1
    for index in range(top, end):
        chosen[flips[index]] = True
    flips[end] = item
    return (end + 1 if loss < np.inf else top), work


@view
def _chain(packer: Packer, item: int, depth: int, allowed: float, slack: float, chain: int) -> int:
    """Choose an item, then again and again the best that the ejections have made room for.

    The chain stops before it is `slack` behind. Its best beginning stays, if that loses at most `allowed`.
    """
    rivals, flips, freed, barred, loss = packer.rivals, packer.flips, packer.freed, packer.barred, packer.loss
    began, top, kept, waiting, work, best = packer.lead[0], 0, 0, 0, 0, -allowed
    while depth > 0:
        end, spent = _plan(packer, item, top, packer.lead[0] - began + slack, chain)
        work, barred[item], depth = work + spent, chain, depth - (end > top)
        for index in range(top, end):
            flipped = flips[index]
            work += _flip(packer, flipped)
            barred[flipped] = chain
            for at in range(
                unsigned(rivals.start[flipped]), unsigned(rivals.start[flipped + 1 if depth else flipped])
            ):
                rival = rivals.neighbours[at]
                if flipped == item:
                    barred[unsigned(rival)] = chain
                elif waiting < len(freed):
                    freed[waiting] = rival
                    waiting += loss[unsigned(rival)] <= packer.lead[0] - began + slack + packer.weights[item]
                work += 1
        if end > top and packer.lead[0] - began >= best:
            kept, best = end, packer.lead[0] - began
        top, item, left = end, -1, 0
        lowest = packer.lead[0] - began + slack - max(best, 0.0)
        for index in range(waiting):
            candidate = unsigned(freed[index])
            if barred[candidate] != chain:
                freed[left], left = candidate, left + 1
                if loss[candidate] <= lowest:
                    item, lowest = signed(candidate), loss[candidate]
        work, waiting = work + 10 + 2 * waiting, left
        depth = depth if item >= 0 else 0
    for index in range(top - 1, kept - 1, -1):
        work += _flip(packer, flips[index])
    if packer.lead[0] >= 0:
        for index in range(int(packer.lead[1])):
            stray = packer.strays[index]
            packer.record[stray], packer.strayed[stray] = packer.chosen[stray], False
        packer.lead[0] = packer.lead[1] = 0
    return work


@kernel
def anneal(
    packer: Packer,
    wanted: Ints,
    hot: float,
    cold: float,
    sweeps: int,
    depth: int,
    reach: float,
    step: int,
    budget: int,
) -> tuple[int, int]:
    """Go on from `step`; return the next and the work done.

    Sweep 0 chooses the `wanted` items, the next `sweeps` cool, and one more takes no loss. A chain chooses
    up to `depth` items, and on the way may fall behind by about `reach` times the weight of its first.
    """
    count, work, loss = len(packer.loss), 0, packer.loss
    while step < (sweeps + 2) * count and work < budget:
        sweep, first = divmod(step, count)
        end = min(count, first + 64)
        temperature = hot * (cold / hot) ** (sweep / sweeps) if sweep <= sweeps else 0.0
        for item in range(first, end):
            allowed = temperature * packer.thresholds[unsigned(below(packer.random, _LEVELS))]
            slack = (
                max(allowed, 0.0)
                + reach * packer.weights[item] * packer.thresholds[unsigned(below(packer.random, _LEVELS))]
            )
            if sweep == 0:
                allowed = slack = np.inf if wanted[item] else -np.inf
            if loss[item] <= slack and not packer.chosen[item]:
                work += _chain(packer, item, depth if sweep else 1, allowed, slack, sweep * count + item + 1)
        step, work = step + end - first, work + 4 * (end - first) + 30
    return step, work
