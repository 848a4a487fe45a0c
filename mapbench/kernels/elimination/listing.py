"""The assignments of a minimised bucket tree, in rising order of cost.

Decoding goes from the last position to the first. An assignment costs the optimum, plus what each of its
labels costs above the best one there. So each has one parent, which takes the next cheaper label at its
last detour, and a heap that holds every listed assignment's cheapest unlisted child gives the next.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets, scope_of
from mapbench.kernels.elimination.passes import score_labels
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import boolean, signed
from mapbench.model.arrays import Floats, Ints


class Listed(NamedTuple):
    """Each array has an item for each assignment."""

    labels: Ints
    """By position."""
    rises: Floats
    """What the next label would add at each position, or +inf before the assignment's own last detour."""
    costs: Floats
    """Above the first's."""
    detour: Ints
    """The position of its cheapest unlisted child."""
    heap: Ints
    heap_costs: Floats
    """Of those children, beside `heap`."""


@inlined
def _following(values: Floats, after: int) -> int:
    """The index of the next finite value in rising order, with ties by index; -1 before and after all."""
    floor, best, lowest = values[after] if after >= 0 else -np.inf, -1, np.inf
    for index in range(len(values)):
        value = values[index]
        if value < lowest and (value > floor or (value == floor and index > after)):
            best, lowest = index, value
    return best


@inlined
def _queue_child(listed: Listed, row: int, after: int, place: int, size: int) -> None:
    """Put the row's next child in the heap, which has a hole at `place`."""
    listed.detour[row] = position = _following(listed.rises[row], after)
    cost = listed.costs[row] + listed.rises[row, position] if position >= 0 else np.inf
    heap, costs = listed.heap, listed.heap_costs
    while True:
        other = 2 * place + 1
        other += other + 1 < size and costs[other + 1] < costs[other]
        if place > 0 and costs[(place - 1) // 2] > cost:
            other = (place - 1) // 2
        elif other >= size or costs[other] >= cost:
            break
        heap[place], costs[place], place = heap[other], costs[other], other
    heap[place], costs[place] = row, cost


@kernel
def list_assignments(
    buckets: Buckets,
    first_message: int,
    scores: Floats,
    reach: Ints,
    listed: Listed,
    row: int,
    end: int,
    most: float,
) -> int:
    """Fill the rows up to `end`, while they cost at most `most`, and return how many there are then.

    The tree's value must be finite. `reach` gets the first position that each one's label bears on.
    """
    positions = len(reach)
    for position in range(positions - 1 if row == 0 else -1, -1, -1):
        reach[position] = position
        for other in scope_of(buckets, first_message + position):
            reach[other] = position
    while row < end and (row == 0 or (listed.heap_costs[0] <= most and listed.heap_costs[0] < np.inf)):
        labels, rises = listed.labels[row], listed.rises[row]
        parent, detour, lowest = 0, positions, 0
        listed.costs[row] = 0.0
        if row > 0:
            parent, listed.costs[row] = listed.heap[0], listed.heap_costs[0]
            lowest = detour = listed.detour[parent]
            for position in range(positions):
                labels[position] = listed.labels[parent, position]
                rises[position] = listed.rises[parent, position] if position < detour else np.inf
        position = min(detour, positions - 1)
        while position >= lowest:
            is_stale = row == 0 or position == detour
            for other in scope_of(buckets, first_message + position):
                is_stale |= labels[other] != listed.labels[parent, other]
            if is_stale:
                own = scores[: buckets.cardinalities[position]]
                score_labels(buckets, position, labels, boolean(False), own)
                labels[position] = label = _following(
                    own, signed(labels[position] if position == detour else -1)
                )
                second = _following(own, label)
                rises[position] = own[second] - own[label] if second >= 0 else np.inf
                lowest = min(lowest, reach[position]) if label != listed.labels[parent, position] else lowest
            position -= 1
        if row > 0:
            _queue_child(listed, parent, detour, signed(0), row)
        _queue_child(listed, row, signed(-1), row, row + 1)
        row += 1
    return row
