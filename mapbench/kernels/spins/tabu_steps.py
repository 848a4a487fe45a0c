"""One-flip tabu search on gains that are kept up to date, in whole numbers so that they never drift.

Glover, Kochenberger and Alidaee, "Adaptive memory tabu search for binary quadratic programs" (1998).
"""

import math
from typing import NamedTuple

import numpy as np

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import below
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints

STEP, COST, BEST_COST, BEST_STEP, _BARRED = range(5)
"""Places in `TabuState.counts`."""
_TABU = 1 << 61
_DENSE = 8
"""A matrix row is updated about this many times faster than a list of as many neighbours."""


class TabuState(NamedTuple):
    """Costs are shifted to leave room for a rank, so that one minimum finds the best flip and its spin."""

    start: Ints
    neighbours: Ints
    couplings: Ints
    """int32: by arc, or if `is_dense` a whole matrix."""
    is_dense: bool
    shift: int
    own_fields: Ints
    fields: Ints
    """int64: all that acts on each spin. Flipping it changes the cost by twice -s·field."""
    signs: Ints
    """int64: -1 for a spin at +1, else 0."""
    biases: Ints
    """int64: each spin's rank among equals, plus `_TABU` while it may not flip."""
    ranked: Ints
    barred: Ints
    """(n, 2): each barred spin, and the step at which it is freed."""
    best: Ints
    counts: Ints
    random: Ints


def tabu_state(graph: SpinGraph, random: Ints) -> TabuState:
    count, shift = len(graph.field), len(graph.field).bit_length() + 1
    largest = max(float(graph.coupling.max(initial=0)), -float(graph.coupling.min(initial=0)))
    total = largest * (len(graph.neighbours) + 1) + float(np.abs(graph.field).sum())
    # A power of two keeps whole costs, and so their ties, exact.
    scale = 2.0 ** math.floor(
        min(30 - math.log2(largest or total or 1), 58 - shift - math.log2(total or 1), 900)
    )
    is_dense = _DENSE * len(graph.neighbours) > count * count
    couplings = np.zeros(count * count if is_dense else len(graph.neighbours), np.int32)
    _round_couplings(graph, scale, is_dense, couplings)
    own = np.rint(graph.field * scale).astype(np.int64) << shift
    arrays: list[Ints] = [
        *np.zeros((4, count), np.int64),
        np.empty((count, 2), np.int64),
        np.empty(count, np.int8),
    ]
    arrays += [np.zeros(5, np.int64), random]
    return TabuState(graph.start, graph.neighbours, couplings, is_dense, shift, own, *arrays)


@kernel
def _round_couplings(graph: SpinGraph, scale: float, is_dense: bool, couplings: Ints) -> None:
    count = len(graph.field)
    for node in range(count):
        for arc in range(graph.start[node], graph.start[node + 1]):
            place = node * count + graph.neighbours[arc] if is_dense else signed(arc)
            couplings[unsigned(place)] = np.rint(graph.coupling[arc] * scale)


@inlined
def _act(state: TabuState, node: int, shift: int, sign: int) -> None:
    """Add the node's couplings to its neighbours' fields: negated if `sign` is -1, and shifted."""
    fields = state.fields
    if state.is_dense:
        row = state.couplings[node * len(fields) :]
        for other in range(unsigned(len(fields))):
            fields[other] += ((signed(row[other]) ^ sign) - sign) << shift
    else:
        for arc in range(state.start[node], state.start[node + 1]):
            fields[state.neighbours[arc]] += ((signed(state.couplings[arc]) ^ sign) - sign) << shift


@inlined
def _rise(state: TabuState, node: int) -> int:
    return (state.fields[node] ^ state.signs[node]) - state.signs[node]


@inlined
def _flip(state: TabuState, node: int) -> None:
    state.counts[COST] += _rise(state, node)
    _act(state, node, state.shift + 1, state.signs[node])
    state.signs[node] = ~state.signs[node]


@kernel
def restart(state: TabuState, spins: Ints, ranked: Ints) -> None:
    """Move to `spins`, which count as the best so far. `ranked` orders the spins for ties.

    A new state starts with no fields, and all its spins at -1.
    """
    counts = state.counts
    if counts[STEP] == 0:
        for node in range(len(spins)):
            state.fields[node] += state.own_fields[node]
            _act(state, node, state.shift, signed(-1))
    for node in range(len(spins)):
        if (spins[node] > 0) != (state.signs[node] < 0):
            _flip(state, node)
        state.best[node], state.ranked[node], state.biases[ranked[node]] = spins[node], ranked[node], node
    counts[STEP] += 1
    counts[BEST_COST], counts[BEST_STEP], counts[_BARRED] = counts[COST], counts[STEP], 0


@kernel
def take_flips(state: TabuState, tenure: int, patience: int, work: int) -> bool:
    """Flip the best spin that is free, or a barred one that beats the best; then bar it for about `tenure`.

    Returns whether `patience` steps have passed without a new best.
    """
    counts, barred, count = state.counts, state.barred, len(state.fields)
    mask, is_unsaved = (1 << state.shift) - 1, False
    while (work > 0 or is_unsaved) and counts[STEP] - counts[BEST_STEP] < patience:
        lowest = signed(2 * _TABU)
        for node in range(unsigned(count)):
            lowest = min(lowest, _rise(state, node) + state.biases[node])
        for place in range(counts[_BARRED] - 1, -1, -1):
            node = unsigned(barred[place, 0])
            if barred[place, 1] <= counts[STEP] or counts[COST] + _rise(state, node) < counts[BEST_COST]:
                state.biases[node] -= _TABU
                lowest = min(lowest, _rise(state, node) + state.biases[node])
                counts[_BARRED] -= 1
                barred[place, 0], barred[place, 1] = barred[counts[_BARRED], 0], barred[counts[_BARRED], 1]
        # A descent sets a record at every step, so only its end is saved.
        if is_unsaved and lowest >= 0:
            for node in range(unsigned(count)):
                state.best[node], is_unsaved = -2 * state.signs[node] - 1, False
        chosen = signed(state.ranked[lowest & mask])
        _flip(state, chosen)
        counts[STEP] += 1
        work -= count // 4 + counts[_BARRED] + 16
        state.biases[chosen] += _TABU
        span = min(tenure + below(state.random, 1 + tenure // 2 + 2), count - 2)
        barred[counts[_BARRED], 0], barred[counts[_BARRED], 1] = chosen, counts[STEP] + span
        counts[_BARRED] += 1
        if counts[COST] < counts[BEST_COST]:
            counts[BEST_COST], counts[BEST_STEP], is_unsaved = counts[COST], counts[STEP], True
    return counts[STEP] - counts[BEST_STEP] >= patience
