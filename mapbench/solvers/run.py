"""The state of one solve: its clock, random numbers, best assignment, bound and trace."""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.adjacency import Adjacency, Incidence, adjacency_of, incidence_of
from mapbench.kernels.factor_graph import FactorGraph, cheapest_labels, common_divisor, total_cost
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import Clock

RELATIVE_GAP = 1e-9
EXACT_INTEGERS = 2.0**53
"""Sums of integers below this do not round."""

_TRACE_RESOLUTION = 0.02
_SHORTEST_SLICE, _LONGEST_SLICE = 0.0005, 0.05


@dataclass(eq=False)
class _Links:
    """Found on first use, once for all the runs on one graph."""

    graph: FactorGraph

    @cached_property
    def incidence(self) -> Incidence:
        return incidence_of(self.graph.num_variables, self.graph.scope_start, self.graph.scope)

    @cached_property
    def adjacency(self) -> Adjacency:
        return adjacency_of(self.graph.scope_start, self.graph.scope, self.incidence)


@dataclass(eq=False)
class Run:
    """Solvers speak to a run in the graph's terms: its labels, and costs above the model's floor."""

    model: Model
    """For naming things in messages. Solvers work on `graph`."""
    graph: FactorGraph
    integer_costs: bool
    clock: Clock
    time_limit: float
    rng: np.random.Generator
    threads: int
    start: Ints | None = None
    """The caller's warm start, which may be infeasible."""
    floor: float = 0.0
    """Added to a cost, it gives the energy."""
    setup_seconds: float = 0.0
    """What building the graph took. Scoring the answer at the end takes about as long."""
    on_progress: Callable[[float, float, float], None] | None = None
    halt: threading.Event = field(default_factory=threading.Event)
    """Once set, this run and its parts are out of time."""
    pause: Callable[[], None] = lambda: None
    """Called between slices, where other work may take a turn on this thread's core."""
    wants_proof: bool = False
    """Whether the caller asked for a certificate."""

    best: Ints | None = field(default=None, init=False)
    """The cheapest labels of finite cost offered so far."""
    best_cost: float = field(default=math.inf, init=False)
    working: Ints | None = field(default=None, init=False)
    """Labels that the solver improves in place. They count if it is stopped before it can offer them."""
    bound: float = field(default=0.0, init=False)
    bound_source: BoundSource = field(default=BoundSource.TABLE_MINIMA, init=False)
    proved: bool = field(default=False, init=False)
    """Whether an exact method vouches for `best`."""
    details: dict[str, Any] = field(default_factory=dict, init=False)
    """Goes to `Result.details`: numbers, text, arrays, and lists and dicts of them."""
    trace: list[tuple[float, float, float]] = field(default_factory=list, init=False)
    proof: tuple[list[list[dict[str, Any]]], float] | None = field(default=None, init=False)
    """A certificate's proof, and the bound that it shows."""
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False)
    _closed: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._links = _Links(self.graph)

    @property
    def incidence(self) -> Incidence:
        return self._links.incidence

    @property
    def adjacency(self) -> Adjacency:
        return self._links.adjacency

    @cached_property
    def cost_step(self) -> int:
        """With integer costs, a whole number that divides them all."""
        return common_divisor(self.graph)

    @property
    def seconds_left(self) -> float:
        """At least 0, and +inf without a time limit."""
        if self.halt.is_set() or self.clock.interrupted:
            return 0.0
        return max(0.0, self.time_limit - self.clock.seconds)

    @property
    def out_of_time(self) -> bool:
        return self.seconds_left == 0

    @property
    def rounding(self) -> float:
        """The relative error of a sum of the graph's costs.

        That is the worst case up to two million terms. Past that it is capped, since errors of
        both signs then leave the true error orders of magnitude below the worst case.
        """
        terms = self.model.num_factors + self.graph.num_variables + 4
        return min(terms * sys.float_info.epsilon, RELATIVE_GAP / 2)

    @property
    def gap_closed(self) -> bool:
        """Whether `best` is optimal, or the graph is proved infeasible."""
        return self.closes_gap(self.bound)

    def closes_gap(self, bound: float) -> bool:
        """Whether a bound that has been through `safe_bound` would close the gap."""
        if self.best is None:
            return bound == math.inf
        gap = self.best_cost - bound
        if not self.integer_costs:
            return gap <= RELATIVE_GAP * self.best_cost
        return gap < 1 if self.best_cost < EXACT_INTEGERS else gap <= 2 * self.rounding * self.best_cost

    def require_pairwise(self, solver: str) -> None:
        if not self.graph.is_pairwise:
            factor = self.graph.origin[np.argmax(np.diff(self.graph.scope_start) > 2)]
            raise UnsupportedModelError(
                f"{solver} takes pairwise models, but {self.model.describe_factor(factor)} has more "
                "than two variables; loc and milp take any arity"
            )

    def initial_labels(self) -> Ints:
        """Fresh int32 labels to improve: the best so far, else the start, else each variable's cheapest."""
        for known in (self.best, self.start):
            if known is not None:
                return known.copy()
        return self.cheapest_labels()

    def cheapest_labels(self) -> Ints:
        """Each variable's label with the smallest unary cost."""
        labels = np.empty(self.graph.num_variables, np.int32)
        cheapest_labels(self.graph.unary_start, self.graph.unary, labels)
        return labels

    def offer(self, labels: Ints) -> float:
        """Score `labels`, keep a copy unless the best is cheaper, and return their cost."""
        labels = np.array(labels, np.int32)
        if labels.shape != self.graph.cardinalities.shape or (
            (labels.view(np.uint32) >= self.graph.cardinalities.view(np.uint32)).any()
        ):
            raise IndexError("a solver offered labels that do not fit the graph")
        cost = total_cost(self.graph, labels)
        with self._lock:
            if cost <= self.best_cost and cost < math.inf and not self._closed:
                self.best_cost, self.best = cost, labels
                self.note_progress(cost)
        return cost

    def raise_bound(self, bound: float, source: BoundSource) -> None:
        """Take a lower bound on the graph's cost; +inf says that nothing is feasible.

        The rounding of sums of the graph's own costs is allowed for here. A solver allows for any
        other: cancellation among messages, integer scaling, the tolerances of an outside solver.
        """
        bound = self.safe_bound(bound)
        with self._lock:
            if bound > self.bound and not self._closed:
                self.bound, self.bound_source = bound, source
                self.note_progress(self.best_cost)

    def safe_bound(self, bound: float) -> float:
        """Rounded up to a possible cost where costs are whole, and otherwise down by `rounding`."""
        if not bound > 0:
            return 0.0
        if self.integer_costs and bound < EXACT_INTEGERS:
            return float(math.ceil(bound) + -math.ceil(bound) % self.cost_step)
        return float(bound * (1 - self.rounding))

    def close(self) -> None:
        """Take nothing more from threads that are still winding down."""
        with self._lock:
            self._closed = True

    def prove_best(self) -> None:
        """For exact methods: no labels are cheaper than those offered, or none is feasible."""
        with self._lock:
            # A closed run has ignored the labels that this speaks of.
            self.proved |= not self._closed
            self.raise_bound(self.best_cost, BoundSource.EXACT_METHOD)

    def solve_without_factors(self) -> StopReason:
        """For a graph with no factors, where each variable's cheapest label is optimal."""
        assert self.graph.num_factors == 0
        self.offer(self.cheapest_labels())
        self.prove_best()
        return StopReason.COMPLETED

    def note_progress(self, cost: float) -> None:
        """Trace a cost that the solver has reached and will offer, without the work of scoring it."""
        with self._lock:
            now = self.clock.seconds
            cost = min(cost, self.trace[-1][1]) if self.trace else cost
            if self._closed or (self.trace and (cost, self.bound) == self.trace[-1][1:]):
                return
            if len(self.trace) > 1 and now < self.trace[-2][0] * (1 + _TRACE_RESOLUTION):
                self.trace.pop()
            self.trace.append((now, cost, self.bound))
            if self.on_progress:
                self.on_progress(now, cost, self.bound)

    def slices(self, first_work: int = 20_000) -> Iterator[int]:
        """Budgets for a resumable kernel, in its own units of work, until the time is up.

        Each is sized to take a few percent of the time so far, so that the trace, the time limit
        and Ctrl-C all stay close. A result must not depend on where the slices fall.
        """
        work = first_work
        while not self.out_of_time:
            began = self.clock.seconds
            yield work
            now = self.clock.seconds
            self.pause()
            wanted = min(max(_TRACE_RESOLUTION * now, _SHORTEST_SLICE), _LONGEST_SLICE)
            work = min(max(1, math.ceil(work * min(4.0, wanted / max(now - began, 1e-7)))), 1 << 40)

    def part(self, graph: FactorGraph, seconds: float = math.inf, integer_costs: bool = False) -> "Run":
        """A run for a sub-problem, on this run's clock and within its time limit."""
        time_limit = min(self.time_limit, self.clock.seconds + seconds)
        shared = (self.clock, time_limit, self.rng, self.threads)
        part = Run(self.model, graph, integer_costs, *shared, halt=self.halt, pause=self.pause)
        if graph is self.graph:
            part._links = self._links
        return part
