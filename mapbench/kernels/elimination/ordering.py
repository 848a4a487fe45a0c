"""Greedy elimination orders for a region of a graph, with the size of the tables that they need."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.elimination.queue import KEYS, KeyQueue, clear, dequeue, enqueue, first_item, key_queue
from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

MIN_SIZE, MIN_FILL, AS_GIVEN = 0, 1, 2
"""Eliminate next the variable with the smallest table, the one that adds fewest edges, or the next."""

_FILL_DEGREE = 48
"""Above this degree the fill is not counted, since no table that wide would fit."""
_HUB = KEYS
"""A node with a larger size key waits last whatever its exact key. Its list is too long to read for each
neighbour that goes, so it may hold repeats, and the key may be too low, until `_tidy` mends both."""


class Ordering(NamedTuple):
    """Workspace. Nodes are positions in the region; `start`, `length` and `room` place their lists."""

    node_of: Ints
    """Per variable of the graph; -1 between calls."""
    lists: Ints
    start: Ints
    length: Ints
    room: Ints
    labels: Ints
    """A node's label count, or 0 once it has left the graph."""
    weight: Ints
    """8·log2 of the label count, rounded up."""
    key: Ints
    size_key: Ints
    """The summed weights of a node and its neighbours."""
    untidy: Ints
    mark: Ints
    queue: KeyQueue
    totals: Floats
    """Of the last order: entries of its largest bucket, of all messages, of all buckets; its width."""
    stop: Ints
    """int64 (1,): another thread sets it to have the search given up."""


class OrderLimits(NamedTuple):
    bucket_entries: float
    message_entries: float
    """Of all messages together."""
    shrink: bool
    """At a limit, leave variables out (never the region's first) rather than give up."""
    work: int
    """Give up after about so many steps."""
    postpone: bool = False
    """At a limit, keep the variable in the graph and out of the order, rather than give up."""
    width: int = 1 << 30


def ordering_workspace(num_variables: int, max_nodes: int, list_entries: int) -> Ordering:
    def per_node(dtype: type) -> Ints:
        return np.empty(max_nodes, dtype)

    return Ordering(
        node_of=np.full(num_variables, -1, np.int32),
        lists=np.empty(list_entries, np.uint32),
        start=per_node(np.int64),
        length=per_node(np.int32),
        room=per_node(np.int32),
        labels=per_node(np.int32),
        weight=per_node(np.int32),
        key=per_node(np.int64),
        size_key=per_node(np.int64),
        untidy=per_node(np.bool_),
        mark=per_node(np.int64),
        queue=key_queue(max_nodes),
        totals=np.zeros(4),
        stop=np.zeros(1, np.int64),
    )


@view
def _neighbours(work: Ordering, node: int) -> Ints:
    return work.lists[work.start[node] : work.start[node] + work.length[node]]


@inlined
def _mark_neighbours(work: Ordering, node: int, stamp: int) -> None:
    """Also drops from the list those that have left the graph."""
    listed, kept = _neighbours(work, node), 0
    for index in range(len(listed)):
        other = listed[index]
        listed[kept] = other
        work.mark[other] = stamp
        kept += work.labels[other] > 0
    work.length[node] = kept


@kernel
def _tidy(work: Ordering, node: int, stamp: int) -> None:
    """As `_mark_neighbours`, for a hub."""
    listed, kept, size_key = _neighbours(work, node), 0, signed(work.weight[node])
    work.mark[node] = stamp
    for other in listed:
        if work.labels[other] > 0 and work.mark[other] != stamp:
            listed[kept], work.mark[other] = other, stamp
            kept, size_key = kept + 1, size_key + work.weight[other]
    work.length[node], work.size_key[node], work.untidy[node] = kept, size_key, False


@kernel
def _fill_key(work: Ordering, node: int, stamp: int) -> int:
    """Twice the edges that eliminating `node` would add; if hubs are adjacent; nodes too wide go last."""
    if work.size_key[node] > 8 * _FILL_DEGREE:
        return 1 << 40
    _mark_neighbours(work, node, stamp)
    degree, hubs = signed(work.length[node]), 0
    for other in _neighbours(work, node):
        if work.size_key[other] > _HUB:
            work.mark[other], hubs = -stamp, hubs + 1
    missing = degree * (degree - 1) - hubs * (hubs - 1)
    for other in _neighbours(work, node):
        if work.mark[other] == stamp:
            # An edge to a hub is seen from this end alone.
            for far in _neighbours(work, other):
                missing -= (work.mark[far] == stamp and work.labels[far] > 0) + 2 * (work.mark[far] == -stamp)
    return missing


@inlined
def _load(work: Ordering, adjacency: Adjacency, cardinalities: Ints, region: Ints) -> int:
    """Copy the region's induced graph. Returns the list entries used, or -1 if they do not fit."""
    for node in range(len(region)):
        work.node_of[region[node]] = node
        labels = cardinalities[region[node]]
        work.labels[node], work.mark[node], work.untidy[node] = labels, 0, False
        work.weight[node] = 8 if labels <= 2 else np.ceil(8 * np.log2(labels))
    used = 0
    for node in range(len(region)):
        around = adjacency.neighbours[adjacency.start[region[node]] : adjacency.start[region[node] + 1]]
        if used + min(len(around), len(region)) + 12 > len(work.lists):
            used = -1
            break
        length, size_key = 0, signed(work.weight[node])
        for variable in around:
            other = work.node_of[variable]
            if other >= 0:
                work.lists[used + length] = other
                length += 1
                size_key += work.weight[other]
        work.start[node], work.length[node], work.room[node] = used, length, length + 12
        work.size_key[node] = size_key
        used += length + 12
    for variable in region:
        work.node_of[variable] = -1
    return used


@inlined
def _join(work: Ordering, node: int, clique: Ints, stamp: int, used: int) -> int:
    """Make `node` adjacent to all of `clique`. Returns as `_load`."""
    is_hub, spare = work.size_key[node] > _HUB, 0
    if not is_hub:
        _mark_neighbours(work, node, stamp)
    elif work.length[node] + len(clique) > work.room[node]:
        _tidy(work, node, stamp)
        spare = work.length[node] // 4
    length = signed(work.length[node])
    if length + len(clique) + spare > work.room[node]:
        room = 2 * (length + len(clique))
        if used + room > len(work.lists):
            return -1
        for index in range(length):
            work.lists[used + index] = work.lists[work.start[node] + index]
        work.start[node], work.room[node] = used, room
        used += room
    work.mark[node] = stamp
    listed, added = work.lists[work.start[node] :], 0
    for other in clique:
        is_new = work.mark[other] != stamp
        listed[length] = other
        length += is_new
        added += is_new * work.weight[other]
    work.length[node] = length
    work.size_key[node] += 0 if is_hub else added
    work.untidy[node] = is_hub
    return used


@inlined
def _credit_fill(work: Ordering, node: int, clique: Ints, stamp: int, lowest: int) -> int:
    """An edge about to join `node` to the clique is one fewer for their common neighbours to add."""
    for other in clique:
        if other != node and work.mark[other] != stamp:
            is_hub = work.size_key[other] > _HUB
            for common in _neighbours(work, signed(node) if is_hub else signed(other)):
                if work.mark[common] == stamp and work.labels[common] > 0 and work.key[common] >= 2:
                    if is_hub and (
                        work.size_key[common] > 8 * _FILL_DEGREE or other not in _neighbours(work, common)
                    ):
                        continue
                    work.key[common] -= 2 * (is_hub or other > node)
                    if work.queue.following[KEYS + common] != KEYS + common:
                        dequeue(work.queue, common)
                        lowest = enqueue(work.queue, common, work.key[common] // 2, lowest)
    return lowest


@kernel
def order_region(
    adjacency: Adjacency,
    cardinalities: Ints,
    region: Ints,
    early: int,
    rule: int,
    limits: OrderLimits,
    work: Ordering,
    order: Ints,
) -> int:
    """Write to `order` the variables of `region` as they are to be eliminated, and return how many.

    The first `early` of the region go before all the others. Ties go to the one that has waited
    longest. Returns -1 on giving up; `work.totals` then includes the bucket that was too large.
    """
    work.totals[:] = 0
    used = _load(work, adjacency, cardinalities, region)
    count, stamp, steps = 0, 0, 0
    for first, last in ((0, early), (early, len(region))):
        lowest, waiting = KEYS, 0
        for node in range(first, len(region) if used >= 0 else 0):
            # A slot that points to itself is in no list.
            work.queue.following[KEYS + node] = KEYS + node
            stamp += 1
            work.key[node] = _fill_key(work, node, stamp) if rule == MIN_FILL else 0
            if node < last and work.labels[node] > 0:
                key = work.size_key[node] if rule == MIN_SIZE else work.key[node] // 2
                lowest = enqueue(work.queue, node, key, lowest)
                waiting += 1
        while waiting > 0:
            node, lowest = first_item(work.queue, lowest)
            stamp += 1
            if work.untidy[node]:
                _tidy(work, node, stamp)
            _mark_neighbours(work, node, stamp)
            message = 1.0
            for other in _neighbours(work, node):
                message *= work.labels[other]
            bucket = message * work.labels[node]
            fits = work.length[node] == 0 or (
                bucket <= limits.bucket_entries and work.totals[1] + message <= limits.message_entries
            )
            fits &= work.length[node] <= limits.width
            if limits.postpone and not fits:
                dequeue(work.queue, node)
                work.queue.following[KEYS + node] = work.queue.preceding[KEYS + node] = KEYS + node
                waiting -= 1
                continue
            if fits or not limits.shrink:
                work.totals[0] = max(work.totals[0], bucket)
                work.totals[1] += message
                work.totals[2] += bucket
                work.totals[3] = max(work.totals[3], work.length[node])
            if fits:
                order[count] = region[node]
                count += 1
            elif limits.shrink:
                # Leaving out the most connected of these frees the most room.
                for other in _neighbours(work, node):
                    if work.untidy[other]:
                        stamp += 1
                        _tidy(work, signed(other), stamp)
                    if other != 0 and (node == 0 or work.size_key[other] > work.size_key[node]):
                        node = signed(other)
                _mark_neighbours(work, node, stamp)
            else:
                used = -1
                break
            if node < last:
                dequeue(work.queue, node)
                waiting -= 1
            work.labels[node] = 0
            clique = _neighbours(work, node)
            if fits and rule == MIN_FILL and len(clique) > 1:
                for other in clique:
                    if work.size_key[other] <= _HUB:
                        stamp += 1
                        _mark_neighbours(work, other, stamp)
                        lowest = _credit_fill(work, other, clique, stamp, lowest)
            for other in clique:
                work.size_key[other] -= work.weight[node]
                if work.size_key[other] <= _HUB and work.untidy[other]:
                    stamp += 1
                    _tidy(work, signed(other), stamp)
                # A leaf adds no edge, so its neighbour's list, however long, is left for later.
                if fits and len(clique) > 1 and used >= 0:
                    stamp += 1
                    used = _join(work, other, clique, stamp, used)
                    read = len(clique) if work.untidy[other] else work.length[other]
                    steps += read * (len(clique) if rule == MIN_FILL else 1)
            if used < 0 or steps > limits.work or work.stop[0]:
                used = -1
                break
            for other in clique:
                if rule != AS_GIVEN and other < last:
                    key = work.size_key[other]
                    if rule == MIN_FILL:
                        stamp += 1
                        work.key[other] = _fill_key(work, signed(other), stamp)
                        key = work.key[other] // 2
                    waiting += work.queue.following[KEYS + other] == KEYS + other
                    dequeue(work.queue, other)
                    lowest = enqueue(work.queue, other, key, lowest)
    if used < 0:
        clear(work.queue)
        return -1
    return count
