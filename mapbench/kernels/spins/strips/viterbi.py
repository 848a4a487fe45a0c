"""The best spins on a strip given those around it, by dynamic programming over its last few nodes."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.spins.strips.planning import Strips
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import uniform
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

_HISTORY = 1 << 17
"""Entries kept for tracing back, so that they stay in the cache. A longer strip is solved in pieces."""


class Trellis(NamedTuple):
    """In a state, bit d is set when the spin d + 1 places back is +1. Costs are float32, for speed."""

    tables: Floats
    """(2, states): the cost of each state, before and after a step."""
    signs: Floats
    """(width + 1, states / 2): row d is ±1 by bit d. The last row is scratch."""
    margins: Floats
    """Per step and state without its oldest bit: the cost with that bit clear, less with it set."""
    oldest: Floats
    """Per step: the coupling to the spin that it drops."""
    scale: float
    """Brings the couplings near 1, well inside float32's range."""
    noise: float
    """Random fields of this size break ties, so that repeated passes wander over plateaus."""


def trellis_for(graph: SpinGraph, width: int, noise: float) -> Trellis:
    half = 1 << (width - 1)
    signs = 2 * ((np.arange(half) >> np.arange(width + 1)[:, None]) & 1) - 1
    history = max(_HISTORY, 32 * width * half)
    sample = np.abs(graph.coupling[:: 1 + len(graph.coupling) // 1000])
    typical = float(np.median(sample[sample > 0])) if sample.any() else 1.0
    return Trellis(
        np.zeros((2, 2 * half), np.float32),
        signs.astype(np.float32),
        np.empty(history, np.float32),
        np.empty(history, np.float32),
        1 / max(typical, 1e-300),
        noise,
    )


@inlined
def _advance(
    old: Floats,
    new: Floats,
    margins: Floats,
    field: float,
    oldest: float,
    a: float,
    row_a: Floats,
    b: float,
    row_b: Floats,
) -> None:
    """One step: drop the oldest spin, and take in one that feels field + a·row_a + b·row_b from the rest."""
    half = unsigned(len(margins))
    # Taking out one state's cost keeps the numbers small, and so precise.
    against, along = np.float32(oldest) - old[0], -np.float32(oldest) - old[0]
    constant, first, second = np.float32(field), np.float32(a), np.float32(b)
    for state in range(half):
        clear, is_set = old[state], old[state + half]
        local = constant + first * row_a[state] + second * row_b[state]
        margins[state] = clear - is_set
        down, down_set, up, up_set = clear + against, is_set + along, clear + along, is_set + against
        new[unsigned(2) * state] = (down if down < down_set else down_set) - local
        new[unsigned(2) * state + unsigned(1)] = (up if up < up_set else up_set) + local


@inlined
def _solve_piece(
    graph: SpinGraph,
    strips: Strips,
    first: int,
    end: int,
    width: int,
    trellis: Trellis,
    spins: Ints,
    random: Ints,
) -> None:
    half, scratch = 1 << (width - 1), len(trellis.signs) - 1
    trellis.tables[0, : 2 * half] = 0
    for step in range(end - first):
        node = strips.sequence[unsigned(first + step)]
        field, oldest, a, b, row_a, row_b = graph.field[node], 0.0, 0.0, 0.0, 0, 0
        for arc in range(graph.start[node], graph.start[node + np.uint32(1)]):
            other, coupling = graph.neighbours[arc], graph.coupling[arc]
            place = strips.place[other]
            back = first + step - place
            if unsigned(place - first) >= unsigned(end - first):
                field += coupling * spins[other]
            elif back == width:
                oldest = coupling * trellis.scale
            elif back > 0:
                if b != 0:
                    both, one, two = trellis.signs[scratch], trellis.signs[row_a], trellis.signs[row_b]
                    if a != 0:
                        for state in range(half):
                            both[state] = np.float32(a) * one[state] + np.float32(b) * two[state]
                    a, row_a = (1.0, scratch) if a != 0 else (b, row_b)
                b, row_b = coupling * trellis.scale, back - 1
        field = max(-1e6, min(1e6, field * trellis.scale)) + trellis.noise * (uniform(random) - 0.5)
        trellis.oldest[step] = oldest
        old, new = trellis.tables[step & 1], trellis.tables[1 - (step & 1)]
        margins = trellis.margins[step * half : (step + 1) * half]
        _advance(old, new, margins, field, oldest, a, trellis.signs[row_a], b, trellis.signs[row_b])
    last, state = trellis.tables[(end - first) & 1], 0
    for other_state in range(2 * half):
        state = other_state if last[other_state] < last[state] else state
    for step in range(end - first - 1, -1, -1):
        spin, state = 2 * (state & 1) - 1, state >> 1
        spins[strips.sequence[unsigned(first + step)]] = spin
        state += half * (trellis.margins[unsigned(step * half + state)] > 2 * spin * trellis.oldest[step])


@kernel
def solve_strips(
    graph: SpinGraph,
    strips: Strips,
    strip: int,
    count: int,
    trellis: Trellis,
    spins: Ints,
    random: Ints,
    work: int,
) -> int:
    """Solve the strips from number `strip` on, and return where to resume. A spin of 0 acts on nothing."""
    while strip < count and work > 0:
        first, end = signed(strips.ends[strip - 1]) if strip else 0, signed(strips.ends[strip])
        width = signed(strips.widths[strip])
        piece = len(trellis.margins) >> (width - 1)
        work -= (end - first) * (256 + (1 << width))
        while True:
            _solve_piece(graph, strips, first, min(first + piece, end), width, trellis, spins, random)
            if first + piece >= end:
                break
            first += piece - 4 * width
        strip += 1
    return strip
