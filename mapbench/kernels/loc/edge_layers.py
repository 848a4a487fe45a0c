"""The nodes at each distance from an edge: the counts in Lemma 4."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints

_FIRST, _SECOND, _BOTH = 1, 2, 3
"""Which of the edge's ends a node is nearest to."""

_BLOCK_ENTRIES = 1 << 18
# Nodes and edges read between returns to Python, where Ctrl-C is noticed.
_SLICE = 20_000_000


class EdgeLayers(NamedTuple):
    """Row i is about the edge `edges.start + i`, and column d about the nodes at distance d from it."""

    edges: slice
    nodes: Floats
    uneven: Floats
    """Those that are at distance d + 1 from its other end."""


def edge_layers(adjacency: Adjacency, ends: Ints, depth: int) -> Iterator[EdgeLayers]:
    """The layers 0 to `depth` - 1 around each edge, in blocks that the next one overwrites."""
    count, ends = adjacency.num_nodes, np.array(ends, np.int32, order="C")
    queue, marks, side = np.empty(count + 1, np.int32), np.empty(count, np.uint8), np.zeros(count, np.uint8)
    nodes, uneven = np.empty((2, min(len(ends), 1 + _BLOCK_ENTRIES // depth), depth))
    first = 0
    while first < len(ends):
        done = _count(adjacency, ends[first : first + len(nodes)], queue, marks, side, nodes, uneven)
        yield EdgeLayers(slice(first, first + done), nodes[:done], uneven[:done])
        first += done


@kernel
def _count(
    adjacency: Adjacency, ends: Ints, queue: Ints, marks: Ints, side: Ints, nodes: Floats, uneven: Floats
) -> int:
    """Search from both ends of each edge at once, until the slice is spent. Returns how many were done."""
    depth, work = nodes.shape[1], 0
    for edge in range(len(ends)):
        if work > _SLICE:
            return edge
        queue[0], queue[1] = ends[edge, 0], ends[edge, 1]
        side[queue[0]] |= _FIRST
        side[queue[1]] |= _SECOND
        # Unsigned indices spare the test for negative ones, and the inner loop has no branch to mispredict.
        begin, end = np.uint64(0), np.uint64(1 if queue[0] == queue[1] else 2)
        for distance in range(depth):
            layer_end, one_sided = end, 0
            # Copied first, since widening also writes to the sides of this layer.
            for index in range(begin, layer_end):
                marks[index] = side[np.uint32(queue[index])]
                one_sided += marks[index] != _BOTH
            nodes[edge, distance], uneven[edge, distance] = layer_end - begin, one_sided
            if distance + 1 == depth:
                break
            for index in range(begin, layer_end):
                node, mark = np.uint32(queue[index]), marks[index]
                low, high = adjacency.start[node], adjacency.start[node + np.uint32(1)]
                for slot in range(np.uint64(low), np.uint64(high)):
                    other = np.uint32(adjacency.neighbours[slot])
                    queue[end] = other
                    end += np.uint64(side[other] == 0)
                    side[other] |= mark
                work += 1 + high - low
            begin = layer_end
        for index in range(end):
            side[np.uint32(queue[index])] = 0
    return len(ends)
