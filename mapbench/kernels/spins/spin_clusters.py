"""Recombination for spins: contract every connected set on which all parents agree up to a flip."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.model.arrays import Ints


class Clusters(NamedTuple):
    graph: SpinGraph
    """One spin for each cluster: +1 keeps the first parent's spins there, and -1 flips them."""
    cluster_of: Ints


def clusters_of(graph: SpinGraph, parents: list[Ints]) -> Clusters:
    count, arcs = len(graph.field), len(graph.neighbours)
    # One bit for each parent after the first.
    pattern = np.zeros(count, np.uint32)
    for parent in parents[1:]:
        pattern <<= 1
        pattern |= parent != parents[0]
    small = SpinGraph(
        np.zeros(count + 1, np.uint32), np.empty(arcs, np.uint32), np.empty(arcs), np.empty(count)
    )
    cluster_of = np.full(count, -1, np.int32)
    members = np.empty(count + 1, np.uint32)
    ends = np.empty(count, np.int64)
    found = _contract(
        graph, parents[0], pattern, cluster_of, members, ends, np.full(count, -1, np.int32), small
    )
    arcs = small.start[found]
    small = SpinGraph(
        small.start[: found + 1], small.neighbours[:arcs], small.coupling[:arcs], small.field[:found]
    )
    return Clusters(small, cluster_of)


def as_factor_graph(graph: SpinGraph) -> FactorGraph:
    """The same costs, up to a constant, for the elimination engine."""
    count = len(graph.field)
    sources = np.repeat(np.arange(count, dtype=np.int32), np.diff(graph.start))
    once = np.flatnonzero(sources < graph.neighbours)
    coupling = graph.coupling[once]
    return FactorGraph(
        cardinalities=np.full(count, 2, np.int32),
        unary_start=np.arange(0, 2 * count + 1, 2),
        unary=np.maximum(np.stack([-2 * graph.field, 2 * graph.field], axis=1), 0).ravel(),
        scope_start=np.arange(0, 2 * len(once) + 1, 2),
        scope=np.stack([sources[once], graph.neighbours[once].astype(np.int32)], axis=1).ravel(),
        table_offset=np.where(coupling > 0, 0, 4),
        weight=2 * np.abs(coupling),
        tables=np.array([1.0, 0, 0, 1, 0, 1, 1, 0]),
        origin=np.full(len(once), -1, np.int32),
    )


@kernel
def _contract(
    graph: SpinGraph,
    spins: Ints,
    pattern: Ints,
    cluster_of: Ints,
    members: Ints,
    ends: Ints,
    place: Ints,
    small: SpinGraph,
) -> int:
    head, tail, found = unsigned(0), unsigned(0), 0
    for root in range(len(spins)):
        if cluster_of[root] >= 0:
            continue
        members[tail], cluster_of[root] = root, found
        tail += unsigned(1)
        while head < tail:
            node = members[head]
            head += unsigned(1)
            for arc in range(graph.start[node], graph.start[node + np.uint32(1)]):
                other = graph.neighbours[arc]
                joins = (cluster_of[other] < 0) & (pattern[other] == pattern[node])
                members[tail] = other
                tail += unsigned(joins)
                cluster_of[other] = found if joins else cluster_of[other]
        ends[found] = tail
        found += 1
    arcs = 0
    for cluster in range(found):
        first, field = arcs, 0.0
        for node in members[ends[cluster - 1] if cluster else 0 : ends[cluster]]:
            field += graph.field[node] * spins[node]
            for arc in range(graph.start[node], graph.start[node + np.uint32(1)]):
                other = cluster_of[graph.neighbours[arc]]
                if other != cluster:
                    if place[other] < first:
                        place[other], small.neighbours[arcs], small.coupling[arcs] = arcs, other, 0.0
                        arcs += 1
                    small.coupling[place[other]] += (
                        graph.coupling[arc] * spins[node] * spins[graph.neighbours[arc]]
                    )
        small.field[cluster], small.start[cluster + 1] = field, arcs
    return found
