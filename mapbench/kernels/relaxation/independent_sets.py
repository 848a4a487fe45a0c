"""Branch and bound for the heaviest set of items with no conflict, over bit sets.

A node's bound covers its candidates' gains by cliques of conflicts, each of which pays only once (Tavares et
al. 2015). An item is tried only if the cliques that it took to cover it leave room for a better set.
"""

from typing import NamedTuple

from mapbench.kernels.labels.integer_lanes import lowest_bit
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Ints

DEPTH, BEST, RECORD_SIZE = range(3)


class Search(NamedTuple):
    """All is int64. A set has a bit for each item, 64 to a word."""

    conflicts: Ints
    """(items, words). No item conflicts with itself."""
    gains: Ints
    """Positive."""
    candidates: Ints
    """(depths, words)."""
    order: Ints
    bounds: Ints
    """(depths, items): the items to try, last first, and the most that a set can gain from each one down."""
    left: Ints
    """How many are still to try, or -1 before the node is bounded."""
    gained: Ints
    chosen: Ints
    record: Ints
    state: Ints
    """The depth; the gain to beat; and how many items of `record` first reached that, if they did."""
    sets: Ints
    rest: Ints
    clique: Ints
    """Room for `_cover`."""


@inlined
def _cover(search: Search, depth: int) -> int:
    """List the node's items to try, and return the work."""
    uncovered, rivals, rest, words = search.sets[0], search.sets[1], search.rest, search.sets.shape[1]
    remaining = 0
    for word in range(words):
        bits = uncovered[word] = search.candidates[depth, word]
        while bits:
            item = 64 * word + lowest_bit(bits)
            rest[item], bits, remaining = search.gains[item], bits & (bits - 1), remaining + 1
    bound, count, work = search.gained[depth], 0, words
    while remaining:
        size, price = 0, 1 << 62
        for word in range(words):
            rivals[word] = uncovered[word]
        for word in range(words):
            while rivals[word]:
                item = 64 * word + lowest_bit(rivals[word])
                search.clique[size], size, price = item, size + 1, min(price, rest[item])
                for later in range(word, words):
                    rivals[later] &= search.conflicts[item, later]
        bound, work = bound + price, work + size * words
        for item in search.clique[:size]:
            rest[item] -= price
            if rest[item] == 0:
                uncovered[item >> 6] ^= 1 << (item & 63)
                remaining -= 1
                if bound > search.state[BEST]:
                    search.order[depth, count], search.bounds[depth, count], count = item, bound, count + 1
    search.left[depth] = count
    return work


@kernel
def explore(search: Search, work: int) -> bool:
    """Returns whether no set gains more than `state[BEST]`, which the caller may raise between calls."""
    state, left, candidates = search.state, search.left, search.candidates
    while state[DEPTH] >= 0 and work > 0:
        depth = state[DEPTH]
        if left[depth] < 0:
            work -= _cover(search, depth)
        if left[depth] == 0 or search.bounds[depth, left[depth] - 1] <= state[BEST]:
            state[DEPTH] -= 1
            continue
        left[depth] -= 1
        item = search.chosen[depth] = search.order[depth, left[depth]]
        candidates[depth, item >> 6] ^= 1 << (item & 63)
        for word in range(candidates.shape[1]):
            candidates[depth + 1, word] = candidates[depth, word] & ~search.conflicts[item, word]
        search.gained[depth + 1] = search.gained[depth] + search.gains[item]
        left[depth + 1], state[DEPTH] = -1, depth + 1
        if search.gained[depth + 1] > state[BEST]:
            state[BEST], state[RECORD_SIZE] = search.gained[depth + 1], depth + 1
            for place in range(depth + 1):
                search.record[place] = search.chosen[place]
    return state[DEPTH] < 0
