"""The regions that a dual leaves undecided, as small problems whose bounds add to it.

Savchynskyy, Kappes, Swoboda and Schnörr, "Global MAP-optimality by shrinking the combinatorial search
area with convex relaxation" (2013).
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.kernels.dual_bound import message_starts
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.regions import swept
from mapbench.model.arrays import Floats, Ints, ranges_of
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.bounding import OpenNode
from mapbench.solvers.auto.reduce.components import separated
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.run import Links

STEP = "undecided regions"

ProvedApart = Callable[[Subproblem, Ints, int, float], Store]
"""From a problem, its labels, the nodes that it may take and the gap that it may leave."""


class Narrowed(NamedTuple):
    graph: FactorGraph
    """The regions keep their own tables, and take the messages of the others as unary costs."""
    constant: float
    """Added to a bound on `graph`, it bounds the node's graph."""
    steps: Callable[[], list[Step]]
    warm_start: Floats | None = None


class NearlyTight(Protocol):
    """A dual of a pairwise graph."""

    def slacks(self, labels: Ints) -> Floats:
        """The labels' gap, as shares of the factors and then of the variables."""

    def narrowed(self, inside: Ints, fresh: Ints) -> Narrowed:
        """To the variables of a mask, some of which were added since the last call."""


class Regions:
    """Their problem is only a relaxation, so its proofs stand beside the node's own."""

    def __init__(self, at: OpenNode, dual: NearlyTight, proved_apart: ProvedApart) -> None:
        self._at, self._dual, self._proved_apart, self._problem = at, dual, proved_apart, at.problem
        self._solved: dict[bytes, tuple[Store, int]] = {}
        """The last regions' results, and the nodes that each was allowed."""

    def prove(self, margin: int, effort: int) -> bool:
        """They widen where their optima do not fit in. False if they cover too much of the graph."""
        labels = self._at.worker.best(self._problem)
        inside = np.zeros(len(labels), bool)
        for _ in range(tuning.GROWTHS + effort):
            if self._at.worker.run.out_of_time:
                raise OutOfTime
            if self._at.worker.store.is_done or not (fresh := self.around(labels, margin, inside)).any():
                break
            if (inside := inside | fresh).mean() > tuning.MOST_UNDECIDED:
                return False
            self._bound(
                self._dual.narrowed(inside, fresh), inside, labels, tuning.REGION_NODES ** (1 + effort)
            )
            self._at.mix(labels, STEP)
        return True

    def around(self, labels: Ints, margin: int, inside: Ints) -> Ints:
        """A mask of the variables near all but a negligible part of the slack that is not yet `inside`."""
        graph, slacks = self._problem.graph, self._dual.slacks(labels)
        ends, negligible = graph.scope.reshape(-1, 2), self._allowed_gap / 8
        slacks[np.append(inner_slots(graph, inside)[::2], inside)] = 0
        notable = np.flatnonzero(slacks > negligible / len(slacks))
        ranked = notable[np.argsort(slacks[notable])]
        ranked = ranked[np.cumsum(slacks[ranked]) > negligible]
        is_open = np.zeros(graph.num_variables, bool)
        is_open[ends[ranked[ranked < len(ends)]]] = is_open[ranked[ranked >= len(ends)] - len(ends)] = True
        return distances_from(graph, is_open, margin) <= margin

    @property
    def _allowed_gap(self) -> float:
        return self._at.worker.store.root.best_cost - self._at.target

    def _bound(self, narrowed: Narrowed, inside: Ints, labels: Ints, nodes: int) -> None:
        """Writes each region's best into `labels`. A region that is as it was keeps its result."""
        graph, before, self._solved = narrowed.graph, self._solved, {}
        bound, parts, component = (
            self._problem.constant + narrowed.constant,
            [],
            swept(Links(graph).adjacency)[1],
        )
        for number in np.argsort(np.bincount(component), kind="stable"):
            variables = np.flatnonzero(inside)[chosen := component == number]
            region = Subproblem.root(Links(separated(graph, chosen)), self._problem.names[variables])
            store, allowed = before.get(key := variables.tobytes() + region.graph.unary.tobytes(), (None, 0))
            if store is None or not (store.is_done or allowed == nodes):
                if narrowed.warm_start is not None:
                    is_own = np.repeat(chosen[graph.scope], graph.cardinalities[graph.scope])
                    region = replace(region, messages=narrowed.warm_start[is_own])
                allowance = self._allowed_gap / 2 * len(variables) / graph.num_variables
                store = self._proved_apart(region, labels[variables], nodes, allowance)
            self._solved[key], labels[variables] = (store, nodes), store.root.initial_labels()
            bound += store.root.safe_bound(store.tree.bound)
            parts.append((region.names, store.tree))

        def proof() -> list[list[Step]]:
            steps = [*narrowed.steps(), *({"step": "part", "variables": names} for names, _ in parts)]
            return [steps, *(node for _, tree in parts for node in tree.flattened())]

        replace(self._at.worker, problem=self._problem).prove(bound, STEP, proof)


def inner_slots(graph: FactorGraph, inside: Ints) -> Ints:
    """A mask of `graph.scope`: the ends of the edges that lie wholly `inside`."""
    return np.repeat(inside[graph.scope[0::2]] & inside[graph.scope[1::2]], 2)


def message_places(graph: FactorGraph, slots: Ints) -> Ints:
    return ranges_of(message_starts(graph)[:-1][slots], graph.cardinalities[graph.scope[slots]])


def with_inflow(
    graph: FactorGraph, inside: Ints, sent: Callable[[Ints], Floats]
) -> tuple[FactorGraph, Floats, float]:
    """`Narrowed.graph`, from the messages at given places; the unary minima taken out, and their error."""
    small, entering = separated(graph, inside), inside[graph.scope] & ~inner_slots(graph, inside)
    inflow, receivers = sent(message_places(graph, entering)), np.cumsum(inside)[graph.scope[entering]] - 1
    places = ranges_of(small.unary_start[receivers], small.cardinalities[receivers])
    unary = small.unary + np.bincount(places, inflow, len(small.unary))
    minima = np.minimum.reduceat(unary, small.unary_start[:-1])
    roundings = 2 + np.bincount(receivers).max(initial=0)
    error = roundings * sys.float_info.epsilon * float(np.abs(inflow).sum() + np.abs(minima).sum())
    return small._replace(unary=unary - np.repeat(minima, small.cardinalities)), minima, error


def narrowing_step(problem: Subproblem, inside: Ints, sent: Callable[[Ints], Floats]) -> Step:
    sends = np.repeat(~inner_slots(problem.graph, inside), problem.graph.cardinalities[problem.graph.scope])
    return {"step": "narrow", "variables": problem.names[inside], "messages": sent(sends)}


def distances_from(graph: FactorGraph, chosen: Ints, most: int) -> Ints:
    """In edges. Any that is above `most` is given as one more."""
    first, second = graph.scope.reshape(-1, 2).T.copy()
    distances, is_near = np.where(chosen, 0, most + 1), chosen.copy()
    for distance in range(1, most + 1):
        crossing = np.flatnonzero(is_near[first] != is_near[second])
        reached = np.where(is_near[first[crossing]], second[crossing], first[crossing])
        distances[reached], is_near[reached] = distance, True
    return distances
