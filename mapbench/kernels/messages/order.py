"""The order in which a sweep visits the variables."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.structure.adjacency import Incidence, adjacency_of
from mapbench.kernels.structure.regions import swept
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints


class SweepOrder(NamedTuple):
    variables: Ints
    """int32 (n,)."""
    is_forest: bool
    """Whether the factor graph has no cycle. Then at most one factor ties a variable to earlier ones."""


def sweep_order(scope_start: Ints, scope: Ints, incidence: Incidence) -> SweepOrder:
    """An order in which nearly every variable follows a neighbour, so that one pass carries news far.

    The given numbering is kept when it is such an order, since it reads memory in sequence. Otherwise
    each component is searched breadth first from a far corner, which on a grid gives its diagonals.
    """
    count, factors = len(incidence.start) - 1, len(scope_start) - 1
    order, component = swept(adjacency_of(scope_start, scope, incidence))
    components = int(component.max(initial=-1)) + 1
    is_forest = len(scope) == count + factors - components
    fresh_starts = count - _mark_followers(scope_start, scope, np.zeros(count, np.bool_))
    if fresh_starts <= components + (0 if is_forest else count // 50):
        order = np.arange(count, dtype=np.int32)
    return SweepOrder(order, is_forest)


@kernel
def _mark_followers(scope_start: Ints, scope: Ints, follows: Ints) -> int:
    """Count the variables that share a factor with a lower one."""
    followers = 0
    for factor in range(len(scope_start) - 1):
        lowest = scope[scope_start[factor]]
        for slot in range(scope_start[factor], scope_start[factor + 1]):
            lowest = min(lowest, scope[slot])
        for slot in range(scope_start[factor], scope_start[factor + 1]):
            if scope[slot] > lowest and not follows[scope[slot]]:
                follows[scope[slot]] = True
                followers += 1
    return followers
