"""The order in which a sweep visits the variables."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.adjacency import Incidence
from mapbench.kernels.jit import inlined, kernel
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
    order = np.empty(count, np.int32)
    marks = np.zeros(count, np.uint8), np.zeros(factors, np.uint8)
    components = _breadth_first(scope_start, scope, incidence, order, *marks)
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


@inlined
def _reach(variable: int, search: int, order: Ints, end: int, variable_mark: Ints) -> int:
    if variable_mark[variable] == search:
        return end
    order[end], variable_mark[variable] = variable, search
    return end + 1


@kernel
def _breadth_first(
    scope_start: Ints, scope: Ints, incidence: Incidence, order: Ints, variable_mark: Ints, factor_mark: Ints
) -> int:
    """Search each component twice, the second time from where the first ended. Returns their number."""
    components = end = 0
    for root in range(len(order)):
        if variable_mark[root]:
            continue
        components, begin, origin = components + 1, end, root
        for search in range(1, 3):
            head, end = begin, _reach(origin, search, order, begin, variable_mark)
            while head < end:
                for index in range(incidence.start[order[head]], incidence.start[order[head] + 1]):
                    factor = incidence.factors[index]
                    if factor_mark[factor] != search:
                        factor_mark[factor] = search
                        for slot in range(scope_start[factor], scope_start[factor + 1]):
                            end = _reach(scope[slot], search, order, end, variable_mark)
                head += 1
            origin = order[end - 1]
    return components
