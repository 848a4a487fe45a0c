"""Sweeps of sequential reweighted message passing (Kolmogorov, "A new look at reweighted message
passing", 2015), which on pairwise models is TRW-S.

A visit to v takes the min-marginals of the factors that have an earlier variable, and hands the share
1 / max(k, degree - k) of its belief to each of the k factors that have a later one. Neither step lowers
the dual bound. Both keep every factor's residual, cost_f(x) - Σ_v λ[f, v](x_v), at or above 0.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from mapbench.kernels.messages.forms import BINARY
from mapbench.kernels.messages.min_sum import LINK, FactorViews, binary_message, fill_link, send
from mapbench.kernels.messages.rows import HUGE, added, added_rounding_down, drained, scaled
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

_EPSILON = sys.float_info.epsilon

VISIT = np.dtype([(name, "u4") for name in ("begin", "middle", "later", "end", "unary", "labels", "binary")])
"""A variable's links: from `begin` to the factors in which it comes last, from `middle` to those with
variables on both sides of it, and from `later` to those in which it comes first."""


class Route(NamedTuple):
    """All that a sweep looks up, in the order in which it needs it."""

    visits: Any
    links: Any
    belief: Floats
    """Room for one variable's; or laid out like `graph.unary`, to keep those of each visit."""
    keeps_beliefs: bool


def route_of(factors: FactorViews, incidence: Incidence, order: Ints) -> Route:
    graph = factors.graph
    visits, links = np.empty(len(order), VISIT), np.empty(len(graph.scope), LINK)
    route = Route(visits, links, factors.scratch.row.copy(), keeps_beliefs=False)
    _plan(factors, incidence, order, np.zeros(graph.num_factors, np.uint8), route)
    return route


@kernel
def _plan(factors: FactorViews, incidence: Incidence, order: Ints, visited: Ints, route: Route) -> None:
    """`visited[f]` counts the variables of f that are behind."""
    graph, end = factors.graph, 0
    for position in range(len(order)):
        variable, visit = order[position], route.visits[position]
        visit.unary, visit.labels = graph.unary_start[variable], graph.cardinalities[variable]
        visit.begin, visit.binary = end, visit.labels == 2
        for group in range(3):
            if group == 1:
                visit.middle = end
            visit.later = end
            for index in range(incidence.start[variable], incidence.start[variable + 1]):
                factor = incidence.factors[index]
                slot, behind = graph.scope_start[factor], visited[factor]
                ahead = graph.scope_start[factor + 1] - slot - behind - 1
                if group == (0 if ahead == 0 else 1 if behind else 2):
                    while graph.scope[slot] != variable:
                        slot += 1
                    fill_link(factors, route.links[end], factor, slot)
                    visit.binary &= route.links[end].form == BINARY
                    end += 1
        visit.end = end
        for index in range(incidence.start[variable], incidence.start[variable + 1]):
            visited[incidence.factors[index]] += 1


@kernel
def ascend(factors: FactorViews, route: Route, messages: Floats, done: int, goal: int, work: int) -> int:
    """Go on from `done` visits towards `goal`, forward then backward, and return the visits done."""
    graph, links, size = factors.graph, route.links, len(route.visits)
    one = np.uint64(1)
    forward, step = done // size % 2 == 0, done % size
    while done < goal and work > 0:
        visit = route.visits[np.uint64(step if forward else size - 1 - step)]
        take, take_end = (visit.begin, visit.later) if forward else (visit.middle, visit.end)
        give, give_end = (visit.middle, visit.end) if forward else (visit.begin, visit.later)
        degree, giving = signed(visit.end - visit.begin), signed(give_end - give)
        share = 1.0 / max(giving, degree - giving)
        belief = (route.belief, signed(visit.unary) if route.keeps_beliefs else 0)
        if visit.binary:
            low, high = graph.unary[visit.unary], graph.unary[visit.unary + one]
            for index in range(give, give_end):
                low, high = low + messages[links[index].own], high + messages[links[index].own + one]
            for index in range(take, take_end):
                link = links[index]
                message = binary_message(graph, link, -messages[link.other], -messages[link.other + one])
                messages[link.own], messages[link.own + one] = message
                low, high = low + message[0], high + message[1]
            if route.keeps_beliefs:
                route.belief[visit.unary], route.belief[visit.unary + one] = low, high
            lowest = min(low, high)
            low, high = share * (low - lowest), share * (high - lowest)
            for index in range(give, give_end):
                at = links[index].own
                messages[at] = max(messages[at] - low, min(messages[at], -HUGE))
                messages[at + one] = max(messages[at + one] - high, min(messages[at + one], -HUGE))
        elif degree:
            count = signed(visit.labels)
            for index in range(take, take_end):
                work -= send(factors, links[index], count, messages, -1.0, messages, signed(links[index].own))
            base = (graph.unary, signed(visit.unary))
            for index in range(visit.begin, visit.end - one):
                added(count, belief, base, 1.0, (messages, links[index].own))
                base = belief
            lowest = added(count, belief, base, 1.0, (messages, links[visit.end - one].own))
            for index in range(give, give_end):
                own = (messages, links[index].own)
                drained(count, own, own, share, belief, lowest, -HUGE)
        work -= 1 + degree * signed(visit.labels)
        done, step = done + 1, step + 1
        if step == size:
            forward, step = not forward, 0
    return done


@kernel
def extrapolate(messages: Floats, earlier: Floats, momentum: float, begin: int, work: int) -> int:
    """Move entries from `begin` away from `earlier`, which takes their values. Returns where to resume."""
    end = min(begin + work, len(messages))
    for entry in range(np.uint64(begin), np.uint64(end)):
        now = messages[entry]
        messages[entry], earlier[entry] = now + momentum * (now - earlier[entry]), now
    return end


@kernel
def belief_minima(unary: Floats, route: Route, messages: Floats, arity: int, minima: Floats) -> None:
    """Each variable's smallest belief, lowered so that the sum of them is a bound in exact arithmetic.

    A computed residual is at least -ε · (2 · arity + labels + 8) · Σ_v |λ[f, v](x_v)|: the labels count
    the additions of a linear scan, and a cost above that sum leaves a positive residual anyway. So
    each message pays for its own part of that, and for the rounding of the belief's sum.
    """
    belief = (route.belief, 0)
    for position in range(len(route.visits)):
        visit = route.visits[position]
        count = signed(visit.labels)
        slack = _EPSILON * (2 * arity + count + 10 + signed(visit.end - visit.begin))
        lowest = scaled(count, belief, 1 - slack, (unary, visit.unary))
        for index in range(visit.begin, visit.end):
            lowest = added_rounding_down(count, belief, belief, slack, (messages, route.links[index].own))
        minima[position] = lowest
