"""Cover a graph with strips: sequences of nodes in which neighbours lie at most `width` places apart.

Breadth-first distance from a source cuts any graph with geometry into bands, whatever its numbering.
A second search, inside a band, then runs along it with a narrow front.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints


class Layers(NamedTuple):
    order: Ints
    """uint32 (n + 1,): the nodes, breadth first, component by component."""
    ends: Ints
    """uint32: where each layer ends in `order`."""


class Strips(NamedTuple):
    sequence: Ints
    """uint32 (n + 1,): the strips, one after another."""
    place: Ints
    """int32 (n,): each node's place in `sequence`, or one of the states below."""
    ends: Ints
    """uint32: where each strip ends in `sequence`."""
    widths: Ints
    """uint8: how far apart neighbours lie in each strip."""


_CROWDING = 0.03
"""The share of a band's nodes that may be turned away before bands get thinner."""
_WAITING, _OPEN, _BLOCKED = -1, -2, -3
"""In a later band; free to join a strip; kept out of the strip that is growing."""


def layers_for(count: int) -> Layers:
    return Layers(np.empty(count + 1, np.uint32), np.empty(count, np.uint32))


def strips_for(count: int) -> Strips:
    return Strips(
        np.empty(count + 1, np.uint32),
        np.empty(count, np.int32),
        np.empty(count, np.uint32),
        np.empty(count, np.uint8),
    )


@kernel
def find_layers(graph: SpinGraph, source: int, layers: Layers, seen: Ints) -> int:
    """Fill `layers` from `source`, and return how many there are. `seen` must be all False."""
    count, order = len(seen), layers.order
    head, tail, found = unsigned(0), unsigned(0), 0
    for offset in range(count):
        root = source + offset if source + offset < count else source + offset - count
        if seen[root]:
            continue
        order[tail], seen[root] = root, True
        tail += unsigned(1)
        while head < tail:
            for index in range(head, tail):
                node = order[index]
                head += unsigned(1)
                for arc in range(graph.start[node], graph.start[node + np.uint32(1)]):
                    other = graph.neighbours[arc]
                    order[tail] = other
                    tail += unsigned(not seen[other])
                    seen[other] = True
            layers.ends[found] = head
            found += 1
        if tail == count:
            break
    return found


@inlined
def _grow(
    graph: SpinGraph, strips: Strips, seed: int, first: int, end: int, width: int, blocked: Ints, count: int
) -> tuple[int, int, int]:
    """A breadth-first strip from `seed`, written from place `first` until about `end`.

    Nodes that would make it too wide go to `blocked` after its `count` entries. Returns the strip's
    end, its width and the new count.
    """
    strips.sequence[first], strips.place[seed] = seed, first
    head, tail, widest = first, first + 1, 1
    while head < tail < end:
        node = strips.sequence[unsigned(head)]
        for arc in range(graph.start[node], graph.start[node + np.uint32(1)]):
            other = graph.neighbours[arc]
            if strips.place[other] == _OPEN:
                if tail - head <= width:
                    strips.sequence[unsigned(tail)], strips.place[other] = other, tail
                    widest = max(widest, tail - head)
                    tail += 1
                else:
                    blocked[count], strips.place[other] = other, _BLOCKED
                    count += 1
        head += 1
    return tail, widest, count


@kernel
def plan_band(
    graph: SpinGraph, band: Ints, width: int, strips: Strips, placed: int, found: int, blocked: Ints
) -> tuple[int, int]:
    """Append strips that cover `band` to the `found` ones, which hold `placed` nodes.

    Returns the new number of strips, and how many nodes were turned away from one.
    """
    for node in band:
        strips.place[node] = _OPEN
    turned_away, plug_size = 0, 2 * width * width
    for seed in band:
        while strips.place[seed] == _OPEN:
            # A strip that began mid-band would run both ways at twice the width. So search a little
            # way, start from where that ends, and let the searched nodes plug the way back.
            everywhere, none = len(strips.place) + 1, signed(0)
            end, _, count = _grow(
                graph, strips, signed(seed), placed, placed + plug_size, everywhere, blocked, none
            )
            is_plugged = end - placed >= plug_size
            for index in range(placed, end):
                node = strips.sequence[index]
                strips.place[node] = _OPEN
                if is_plugged and index < placed + plug_size // 2:
                    blocked[count], strips.place[node] = node, _BLOCKED
                    count += 1
            plugged = count
            start = signed(strips.sequence[end - 1])
            placed, widest, count = _grow(graph, strips, start, placed, everywhere, width, blocked, count)
            strips.ends[found], strips.widths[found] = placed, widest
            found += 1
            turned_away += count - plugged
            for index in range(count):
                strips.place[blocked[index]] = _OPEN
    return found, turned_away


@kernel
def plan_strips(
    graph: SpinGraph,
    layers: Layers,
    layer_count: int,
    phase: float,
    thickness: float,
    width: int,
    strips: Strips,
    blocked: Ints,
) -> tuple[int, float]:
    """Cover the graph with bands of about `thickness` layers, the first cut to the share `phase`.

    The thickness follows what fits the width. Returns the number of strips, and the last thickness.
    """
    strips.place[:] = _WAITING
    layer, placed, found, share = 0, 0, 0, phase
    while layer < layer_count:
        layer = min(layer_count, layer + max(1, int(share * thickness)))
        band = layers.order[placed : layers.ends[layer - 1]]
        found, turned_away = plan_band(graph, band, width, strips, signed(placed), signed(found), blocked)
        if share == 1 and len(band) >= 4 * width * width:
            crowding = turned_away / len(band)
            thickness = max(
                1.0, min(thickness * max(0.7, min(1.1, 1 + 2 * (_CROWDING - crowding))), 8.0 * width)
            )
        placed, share = placed + len(band), 1.0
    return found, thickness
