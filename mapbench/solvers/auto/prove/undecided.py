"""The regions that a dual leaves undecided, as small problems whose bounds add to it.

Savchynskyy, Kappes, Swoboda and Schnörr, "Global MAP-optimality by shrinking the combinatorial search
area with convex relaxation" (2013).
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.kernels.dual_bound import message_starts, sum_rounded_down
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.regions import swept
from mapbench.model.arrays import Floats, Ints, ranges_of
from mapbench.solvers.auto.reduce.components import separated
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.solvers.run import Links


def undecided(graph: FactorGraph, ascent: DualAscent, labels: Ints, negligible: float, inside: Ints) -> Ints:
    """A mask of the variables whose tables hold all but a `negligible` part of the labels' gap.

    Tables that lie wholly `inside` a mask do not count.
    """
    ends, beliefs = graph.scope.reshape(-1, 2), ascent.beliefs()
    entries = graph.table_offset + labels[ends[:, 0]] * graph.cardinalities[ends[:, 1]].astype(np.int64)
    sent = ascent.messages_at(message_starts(graph)[:-1] + labels[graph.scope]).reshape(-1, 2).sum(axis=1)
    slacks = np.append(
        graph.weight * graph.tables[entries + labels[ends[:, 1]]] - sent,
        beliefs[graph.unary_start[:-1] + labels] - np.minimum.reduceat(beliefs, graph.unary_start[:-1]),
    )
    slacks[np.append(inside[ends[:, 0]] & inside[ends[:, 1]], inside)] = 0
    notable = np.flatnonzero(slacks > negligible / (2 * len(slacks)))
    ranked = notable[np.argsort(slacks[notable])]
    ranked = ranked[np.cumsum(slacks[ranked]) > negligible / 2]
    is_open = np.zeros(graph.num_variables, bool)
    is_open[ends[ranked[ranked < len(ends)]]] = is_open[ranked[ranked >= len(ends)] - len(ends)] = True
    return is_open


def distances_from(graph: FactorGraph, chosen: Ints, most: int) -> Ints:
    """In edges. Any that is above `most` is given as one more."""
    first, second = graph.scope.reshape(-1, 2).T
    distances = np.where(chosen, 0, most + 1)
    for distance in range(1, most + 1):
        is_near = distances < distance
        crossing = np.flatnonzero(is_near[first] != is_near[second])
        distances[np.where(is_near[first[crossing]], second[crossing], first[crossing])] = distance
    return distances


@dataclass
class Narrowed:
    """Each region keeps its own tables, and takes the messages of the others as unary costs."""

    problem: Subproblem
    inside: Ints
    graph: FactorGraph
    """Of all the regions."""
    constant: float
    """Added to a bound on `graph`, it bounds the problem."""
    warm_start: Floats

    @classmethod
    def of(cls, problem: Subproblem, ascent: DualAscent, inside: Ints) -> "Narrowed":
        graph, starts = problem.graph, message_starts(problem.graph)
        is_in, sizes = inside[graph.scope], graph.cardinalities[graph.scope]
        stays = np.repeat(is_in[0::2] & is_in[1::2], 2)
        sent, warm_start = (
            ascent.messages_at(ranges_of(starts[:-1][slots], sizes[slots]))
            for slots in (is_in & ~stays, stays)
        )
        small = separated(graph, inside)
        receivers = np.cumsum(inside)[graph.scope[is_in & ~stays]] - 1
        places = ranges_of(small.unary_start[receivers], small.cardinalities[receivers])
        unary = small.unary + np.bincount(places, sent, len(small.unary))
        minima = np.minimum.reduceat(unary, small.unary_start[:-1])
        small = small._replace(unary=unary - np.repeat(minima, small.cardinalities))
        roundings = 2 + np.bincount(receivers).max(initial=0)
        error = roundings * sys.float_info.epsilon * float(np.abs(sent).sum() + np.abs(minima).sum())
        constant = sum_rounded_down(np.append(minima, [ascent.bound(~inside), -error]))
        return cls(problem, inside, small, problem.constant + constant, warm_start)

    def step(self, ascent: DualAscent) -> Step:
        graph = self.problem.graph
        sends = np.repeat(~self.inside[graph.scope].reshape(-1, 2).all(axis=1), 2)
        messages = ascent.messages_at(np.repeat(sends, graph.cardinalities[graph.scope]))
        return {"step": "narrow", "variables": self.problem.names[self.inside], "messages": messages}

    def regions(self) -> Iterator[tuple[Ints, Subproblem]]:
        """The problem's variables in each, and its own problem. The small come first."""
        graph, variables = self.graph, np.flatnonzero(self.inside)
        _, component = swept(Links(graph).adjacency)
        sizes = np.bincount(component)
        for number in np.argsort(sizes, kind="stable"):
            chosen = component == number
            region = Subproblem.root(Links(separated(graph, chosen)), self.problem.names[variables[chosen]])
            is_own = np.repeat(chosen[graph.scope], graph.cardinalities[graph.scope])
            yield variables[chosen], replace(region, messages=self.warm_start[is_own])
