"""Metropolis sweeps of 32 replicas of a spin graph at once. Bit r of a word is its label in replica r."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.lanes import LANES, below, loaded, plus, spread, store, times, where
from mapbench.kernels.support.scalars import unsigned
from mapbench.model.arrays import Floats, Ints

Singles = NDArray[np.float32]

_DRAW_BITS = 12
"""4,096 thresholds stay in the fastest cache, and reach rises of nine temperatures."""


class Replicas(NamedTuple):
    """Costs are in single precision, and in multiples of `unit`. They guide, and never score an answer."""

    start: Ints
    neighbours: Ints
    steps: Singles
    """What a neighbour at +1 adds to a node's field, beside one at -1."""
    base: Singles
    """Each node's field with all its neighbours at -1."""
    field: Singles
    unit: float
    warmth: Singles
    """Each node's temperature, as a multiple of the sweep's."""
    draws: Singles
    """Exponential ones. An update reads 32 in a row from a random place, so it needs one random number."""
    words: Ints
    random: Ints


def replicas_of(graph: SpinGraph, warmth: Floats, rng: np.random.Generator) -> Replicas:
    count, size = len(graph.field), (1 << _DRAW_BITS) + LANES
    unit = float(max(np.abs(graph.coupling).max(initial=0), np.abs(graph.field).max(initial=0))) or 1.0
    steps, field = (graph.coupling * (2 / unit)).astype(np.float32), (graph.field / unit).astype(np.float32)
    sums = np.concatenate([[0], np.cumsum(steps, dtype=np.float64)])[graph.start]
    base = (field - np.diff(sums) / 2).astype(np.float32)
    draws = -np.log((rng.permutation(size) + 0.5) / size).astype(np.float32)
    words = rng.integers(2**32, size=count, dtype=np.uint32)
    random = rng.integers(2**64, size=1, dtype=np.uint64)
    return Replicas(
        graph.start,
        graph.neighbours,
        steps,
        base,
        field,
        unit,
        warmth.astype(np.float32),
        draws,
        words,
        random,
    )


@inlined
def _fields(replicas: Replicas, node: int) -> Any:
    total = spread(replicas.base[node])
    for arc in range(unsigned(replicas.start[node]), unsigned(replicas.start[node + unsigned(1)])):
        total = where(
            replicas.words[replicas.neighbours[arc]], plus(total, spread(replicas.steps[arc])), total
        )
    return total


@kernel
def sweep_replicas(replicas: Replicas, temperatures: Floats, first: int, end: int) -> None:
    """The updates from number `first` to `end`, of one sweep for each temperature."""
    words, count, state = replicas.words, len(replicas.words), replicas.random[0]
    while first < end:
        sweep, node = divmod(first, count)
        stop = min(count, node + end - first)
        first += stop - node
        # A flip raises the cost by -2·s·field.
        heat = np.float32(temperatures[sweep] / (2 * replicas.unit))
        minus = spread(np.float32(-1))
        for index in range(unsigned(node), unsigned(stop)):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            allowed = times(
                spread(heat * replicas.warmth[index]),
                loaded(replicas.draws, state >> np.uint64(64 - _DRAW_BITS)),
            )
            field = _fields(replicas, index)
            words[index] ^= below(where(words[index], times(minus, field), field), allowed)
    replicas.random[0] = state


@kernel
def score_replicas(replicas: Replicas, scratch: Singles, energies: Floats) -> None:
    """Each one's cost less the constant, roughly."""
    energies[:] = 0
    minus, count = spread(np.float32(-1)), len(replicas.words)
    for first in range(0, count, 64):
        total = spread(np.float32(0))
        for node in range(unsigned(first), unsigned(min(first + 64, count))):
            both = plus(_fields(replicas, node), spread(replicas.field[node]))
            total = plus(total, where(replicas.words[node], both, times(minus, both)))
        store(scratch, unsigned(0), total)
        for lane in range(LANES):
            energies[lane] += scratch[lane] * (replicas.unit / 2)


@kernel
def take_better_clusters(
    graph: SpinGraph, words: Ints, lane: int, spins: Ints, stack: Ints, seen: Ints
) -> float:
    """Flip each connected set where `spins` differs from a replica, if that costs no more. Returns the gain.

    Such sets share no edge, so this is the best mixture of the two. `seen` is all False, and left so.
    """
    tail, gain = 0, 0.0
    for root in range(unsigned(len(spins))):
        if seen[root] or ((words[root] >> lane) & 1) == (spins[root] > 0):
            continue
        head = first = tail
        stack[tail], seen[root], tail, change = root, True, tail + 1, 0.0
        while head < tail:
            node, head = stack[head], head + 1
            field = graph.field[node]
            for arc in range(graph.start[node], graph.start[node + np.uint32(1)]):
                other = graph.neighbours[arc]
                if ((words[other] >> lane) & 1) == (spins[other] > 0):
                    field += graph.coupling[arc] * spins[other]
                elif not seen[other]:
                    stack[tail], seen[other], tail = other, True, tail + 1
            change -= 2 * spins[node] * field
        if change <= 0:
            gain -= change
            for node in stack[first:tail]:
                spins[node] = -spins[node]
    for node in stack[:tail]:
        seen[node] = False
    return gain
