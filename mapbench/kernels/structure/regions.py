"""The regions that LOC-ALGO re-solves: balls of a graph, and squares of a grid."""

import numpy as np

from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Ints

CLIPPED, SHIFTED, WRAPPED = 0, 1, 2
"""A square that crosses the border is cut there, moved inside, or continued on the other side."""


@kernel
def collect_ball(
    adjacency: Adjacency, centre: int, radius: int, members: Ints, seen: Ints
) -> tuple[int, bool]:
    """Write {w : d(centre, w) < radius} to `members`, nearest first; `seen` is all False, and left so.

    Returns its size, and whether it is complete: it is cut off one short of the end of `members`.
    """
    members[0], seen[centre] = centre, True
    head, count, complete = 0, 1, True
    for _ in range(radius - 1):
        layer_end = count
        if head == layer_end or not complete:
            break
        while head < layer_end and complete:
            node = np.uint32(members[head])
            head += 1
            for neighbour in adjacency.neighbours[adjacency.start[node] : adjacency.start[node + 1]]:
                # Without a branch, which could not be predicted.
                members[count] = neighbour
                count += not seen[np.uint32(neighbour)]
                seen[np.uint32(neighbour)] = True
                if count == len(members):
                    complete = False
                    break
    for node in members[:count]:
        seen[np.uint32(node)] = False
    return (count if complete else count - 1), complete


def swept(adjacency: Adjacency) -> tuple[Ints, Ints]:
    """The nodes in the order of `_sweep`, and each node's component."""
    count = adjacency.num_nodes
    order, component = np.empty(count + 1, np.int32), np.full(count, -1, np.int32)
    _sweep(adjacency, order, np.zeros(count, bool), component)
    return order[:count], component


@kernel
def _sweep(adjacency: Adjacency, order: Ints, seen: Ints, component: Ints) -> None:
    """Each component breadth first from one of its far ends. `order` has one entry to spare.

    `component`, all -1, gets each node's number.
    """
    count, found = 0, 0
    for node in range(len(component)):
        if component[node] < 0:
            end, size = node, 0
            for _ in range(3):
                size, _ = collect_ball(adjacency, end, len(order), order[count:], seen)
                end = signed(order[count + size - 1])
            for member in order[count : count + size]:
                component[member] = found
            count, found = count + size, found + 1


@kernel
def collect_square(shape: Ints, centre: int, side: int, border: int, members: Ints) -> int:
    """Write the cells of the square, or cube, around `centre` to `members`, and return how many.

    An even side reaches one cell further towards the high end of each axis.
    """
    members[0], count, stride = 0, 1, 1
    for axis in range(len(shape) - 1, -1, -1):
        length = shape[axis]
        low, extent = centre // stride % length - (side - 1) // 2, min(side, length)
        if border == SHIFTED:
            low = max(0, min(low, length - extent))
        elif border == CLIPPED:
            extent = min(low + side, length) - max(low, 0)
            low = max(low, 0)
        for step in range(extent - 1, -1, -1):
            for cell in range(count):
                members[step * count + cell] = members[cell] + (low + step) % length * stride
        count *= extent
        stride *= length
    return count
