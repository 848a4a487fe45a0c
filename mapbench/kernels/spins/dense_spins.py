"""Depth-first branch and bound over a few densely coupled spins, at about a microsecond a node.

The bound minimises the free spins out from last to first. A spin with field t, on which earlier ones
act by y in [-R, R], gives -|t + y|. That is concave in y, so it is at least its chord,
-max(|t|, R) - clip(t / R, -1, 1)·y, whose linear part joins the earlier spins' fields.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.model.arrays import Floats, Ints


class DenseSearch(NamedTuple):
    """Spins are numbered in the order of branching."""

    couplings: Floats
    """(n, n)."""
    reach: Floats
    """[d, v]: the sum of |coupling| from v to the spins from d up to v."""
    last_earlier: Ints
    """Per spin: one more than the last earlier spin that it is coupled to."""
    fields: Floats
    """[d]: the fields once the first d spins are set."""
    energies: Floats
    """[d]: the energy among the first d spins."""
    spins: Ints
    tries: Ints
    """Per depth: how many values have been tried."""
    best: Ints
    scratch: Floats
    leaf_depth: int
    """From here on no two free spins are coupled, so the bound is attained."""


def dense_search(graph: SpinGraph) -> tuple[DenseSearch, Ints]:
    """The search, and the spin at each of its places: always the most strongly coupled of those left."""
    count = len(graph.field)
    couplings = np.zeros((count, count))
    couplings[np.repeat(np.arange(count), np.diff(graph.start)), graph.neighbours] = graph.coupling
    strength, order = np.abs(couplings).sum(axis=1), np.empty(count, np.int64)
    for place in range(count):
        order[place] = strength.argmax()
        strength -= np.abs(couplings[order[place]])
        strength[order[place]] = -np.inf
    couplings = np.ascontiguousarray(couplings[np.ix_(order, order)])
    earlier = np.abs(np.triu(couplings))
    reach = np.ascontiguousarray(np.cumsum(earlier[::-1], axis=0)[::-1])
    fields = np.zeros((count + 1, count))
    fields[0] = graph.field[order]
    spins, tries, best = np.zeros((3, count + 1), np.int8)
    last_earlier = np.count_nonzero(reach, axis=0)
    return DenseSearch(
        couplings,
        reach,
        last_earlier,
        fields,
        np.zeros(count + 1),
        spins,
        tries,
        best,
        np.empty(count),
        int(last_earlier.max()),
    ), order


@inlined
def _bound(search: DenseSearch, depth: int) -> float:
    """Leaves in `scratch[depth]` the field that decides the next spin's better value."""
    fields, total, first = search.scratch, search.energies[depth], unsigned(depth)
    for spin in range(first, unsigned(len(fields))):
        fields[spin] = search.fields[first, spin]
    for step in range(len(fields) - depth):
        spin = unsigned(len(fields) - 1 - step)
        size = max(abs(fields[spin]), search.reach[first, spin])
        total -= size
        slope = fields[spin] / size if size > 0 else 0.0
        for other in range(first, unsigned(search.last_earlier[spin])):
            fields[other] -= slope * search.couplings[spin, other]
    return total


@kernel
def explore(
    search: DenseSearch, depth: int, enough: float, best: float, lowest: float, work: int
) -> tuple[int, float, float]:
    """Go on from `depth`, cutting off whatever cannot get `enough` below the energy `best`.

    Returns the new depth (-1 at the end), the energy of `search.best` if lower, and the lowest bound cut off.
    """
    count, leaf_depth = len(search.scratch), search.leaf_depth
    while depth >= 0 and work > 0:
        if search.tries[depth] == 2:
            search.tries[depth], depth = 0, depth - 1
            continue
        if search.tries[depth] == 0:
            bound, work = _bound(search, depth), work - count
            if depth == leaf_depth and bound < best:
                best = bound
                for spin in range(count):
                    search.best[spin] = (
                        search.spins[spin] if spin < depth else 1 - 2 * (search.fields[depth, spin] > 0)
                    )
            if depth == leaf_depth or bound >= best - enough:
                lowest, depth = min(lowest, bound), depth - 1
                continue
            search.spins[depth] = 1 if search.scratch[depth] > 0 else -1
        value = search.spins[depth] = -search.spins[depth]
        search.tries[depth] += 1
        search.energies[depth + 1] = search.energies[depth] + value * search.fields[depth, depth]
        row, after = unsigned(depth), unsigned(depth + 1)
        for spin in range(after, unsigned(count)):
            search.fields[after, spin] = search.fields[row, spin] + value * search.couplings[row, spin]
        depth += 1
    return depth, best, lowest
