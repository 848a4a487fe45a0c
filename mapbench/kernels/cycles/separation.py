"""Find violated cycle inequalities, by shortest paths in the graph doubled by parity."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.cycles.pool import Pool, admit
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints


class Paths(NamedTuple):
    """Search state. State 2·v + p is variable v reached by a path with p odd terms, modulo 2."""

    distance: Floats
    """+inf between searches."""
    arrived_by: Ints
    """The last term of the path."""
    reached: Ints
    heap_keys: Floats
    heap_states: Ints


def paths_for(variables: int, factors: int) -> Paths:
    states, pushes = 2 * variables, 8 * factors + 2
    return Paths(
        np.full(states, np.inf),
        np.empty(states, np.int64),
        np.empty(states, np.int64),
        np.empty(pushes),
        np.empty(pushes, np.int64),
    )


@inlined
def _push(paths: Paths, size: int, key: float, state: int) -> None:
    while size > 0 and paths.heap_keys[(size - 1) >> 1] > key:
        parent = (size - 1) >> 1
        paths.heap_keys[size], paths.heap_states[size] = paths.heap_keys[parent], paths.heap_states[parent]
        size = parent
    paths.heap_keys[size], paths.heap_states[size] = key, state


@inlined
def _pop(paths: Paths, size: int) -> None:
    """Remove the top of a heap that then has `size` entries."""
    key, state, hole = paths.heap_keys[size], paths.heap_states[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += child + 1 < size and paths.heap_keys[child + 1] < paths.heap_keys[child]
        if paths.heap_keys[child] >= key:
            break
        paths.heap_keys[hole], paths.heap_states[hole] = paths.heap_keys[child], paths.heap_states[child]
        hole = child
    paths.heap_keys[hole], paths.heap_states[hole] = key, state


@inlined
def _search(
    ends: Ints,
    incidence: Incidence,
    z: Floats,
    paths: Paths,
    source: int,
    goal: int,
    budget: float,
    toll: float,
) -> tuple[int, int]:
    """Dijkstra's search for a path shorter than `budget`, paying `toll` more for each link.

    Returns how many states it reached, and its work.
    """
    paths.distance[source], paths.reached[0] = 0.0, source
    paths.heap_keys[0], paths.heap_states[0] = 0.0, source
    reached, size, work = 1, 1, 0
    while size > 0 and paths.heap_states[0] != goal:
        distance, state = paths.heap_keys[0], paths.heap_states[0]
        size -= 1
        _pop(paths, size)
        if distance > paths.distance[state]:
            continue
        variable = state >> 1
        for factor in incidence.factors[incidence.start[variable] : incidence.start[variable + 1]]:
            other, work = ends[2 * factor] + ends[2 * factor + 1] - variable, work + 8
            for odd in range(2):
                further = distance + toll + (1 - z[factor] if odd else z[factor])
                target = 2 * other + ((state & 1) ^ odd)
                if further < budget and further < paths.distance[target]:
                    if paths.distance[target] == np.inf:
                        paths.reached[reached] = target
                        reached += 1
                    paths.distance[target], paths.arrived_by[target] = further, 2 * factor + odd
                    _push(paths, size, further, target)
                    size += 1
    return reached, work


@inlined
def _has_room(pool: Pool, count: int, terms: int) -> bool:
    return count < len(pool.multipliers) and pool.start[count] + terms <= len(pool.terms)


@kernel
def separate(
    ends: Ints,
    incidence: Incidence,
    z: Floats,
    labels: Ints,
    reaches: Ints,
    tolerance: float,
    paths: Paths,
    pool: Pool,
    count: int,
    factor: int,
    work: int,
) -> tuple[int, int, int]:
    """Add violated cycles through the factors from `factor` on, each of at most its `reaches` links.

    `z` lists the factors' links, then the variables'. Any `labels` satisfy every inequality, so a
    violated one runs through a link where z differs from them. Returns the pool's size, where to resume,
    and the work that is left.
    """
    factors = len(ends) // 2
    while factor < factors and work > 0:
        u, v = signed(ends[2 * factor]), signed(ends[2 * factor + 1])
        links = (factor, factors + u, factors + v)
        # The triangle of a factor and its two variables is the local polytope.
        length, parity, nearest = 0.0, 0, 0
        for side in range(3):
            length += min(z[links[side]], 1 - z[links[side]])
            parity ^= z[links[side]] > 0.5
            nearest = side if abs(z[links[side]] - 0.5) < abs(z[links[nearest]] - 0.5) else nearest
        length += 0 if parity else 2 * abs(z[links[nearest]] - 0.5)
        if length < 1 - tolerance and _has_room(pool, count, 3):
            for side in range(3):
                odd = (z[links[side]] > 0.5) != (side == nearest and not parity)
                pool.terms[pool.start[count] + side] = 2 * links[side] + odd
            pool.start[count + 1], pool.multipliers[count] = pool.start[count] + 3, 0.0
            count += admit(pool, count)

        odd, reach = labels[u] == labels[v], reaches[factor]
        budget = z[factor] if odd else 1 - z[factor]
        work -= 32
        if budget > tolerance and _has_room(pool, count, reach + 1):
            goal = 2 * v + 1 - odd
            reached, spent = _search(
                ends, incidence, z, paths, 2 * u, goal, budget - tolerance / 2, budget / reach
            )
            work -= spent
            if paths.distance[goal] < np.inf:
                end, state = pool.start[count] + 1, goal
                pool.terms[end - 1] = 2 * factor + odd
                while state != 2 * u:
                    term = paths.arrived_by[state]
                    pool.terms[end], end = term, end + 1
                    link = term >> 1
                    state = 2 * (ends[2 * link] + ends[2 * link + 1] - (state >> 1)) + ((state ^ term) & 1)
                pool.start[count + 1], pool.multipliers[count] = end, 0.0
                count += admit(pool, count)
            for state in paths.reached[:reached]:
                paths.distance[state] = np.inf
        factor += 1
    return count, factor, work
