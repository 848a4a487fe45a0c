"""A priority queue over small integer keys: one circular list for each key, first in first out."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Ints

KEYS = 1024
"""Larger keys count as the largest."""


class KeyQueue(NamedTuple):
    """Slot k < KEYS heads the list of key k, and item i lives in slot KEYS + i."""

    following: Ints
    preceding: Ints


def key_queue(capacity: int) -> KeyQueue:
    queue = KeyQueue(np.empty(KEYS + capacity, np.uint32), np.empty(KEYS + capacity, np.uint32))
    queue.following[:KEYS] = queue.preceding[:KEYS] = np.arange(KEYS)
    return queue


@inlined
def enqueue(queue: KeyQueue, item: int, key: int, lowest: int) -> int:
    """Add `item`. `lowest` is at most every key in the queue, and so is the value returned."""
    head, slot = min(key, KEYS - 1), KEYS + item
    last = queue.preceding[head]
    queue.following[last], queue.preceding[slot] = slot, last
    queue.following[slot], queue.preceding[head] = head, slot
    return min(lowest, head)


@inlined
def dequeue(queue: KeyQueue, item: int) -> None:
    before, after = queue.preceding[KEYS + item], queue.following[KEYS + item]
    queue.following[before], queue.preceding[after] = after, before


@inlined
def first_item(queue: KeyQueue, lowest: int) -> tuple[int, int]:
    """The oldest item with the lowest key, and that key. The queue must not be empty."""
    while queue.following[lowest] == lowest:
        lowest += 1
    return signed(queue.following[lowest]) - KEYS, lowest


@inlined
def clear(queue: KeyQueue) -> None:
    for head in range(KEYS):
        queue.following[head] = queue.preceding[head] = head
