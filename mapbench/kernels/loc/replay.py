"""T(v) from the centres and radii of a run of LOC-ALGO."""

import numpy as np

from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.structure.regions import collect_ball
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints

# Nodes visited between returns to Python, where Ctrl-C is noticed.
_SLICE = 5_000_000


def replayed_last_steps(adjacency: Adjacency, centres: Ints, radii: Ints) -> Ints:
    """The last step whose ball holds each node, or -1. It reads backwards, until no node is left."""
    count = adjacency.num_nodes
    last_step = np.full(count, -1, np.int64)
    members, seen = np.empty(count + 1, np.int32), np.zeros(count, bool)
    steps, left = len(centres), count
    while steps and left:
        steps, left = _replay(adjacency, centres, radii, steps, left, members, seen, last_step)
    return last_step


@kernel
def _replay(
    adjacency: Adjacency,
    centres: Ints,
    radii: Ints,
    steps: int,
    left: int,
    members: Ints,
    seen: Ints,
    last_step: Ints,
) -> tuple[int, int]:
    work = 0
    while steps > 0 and left > 0 and work < _SLICE:
        steps -= 1
        size, _ = collect_ball(adjacency, centres[steps], radii[steps], members, seen)
        for node in members[:size]:
            if last_step[node] < 0:
                last_step[node] = steps
                left -= 1
        work += size
    return steps, left
