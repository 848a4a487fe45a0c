"""The state of one solve: its clock, random numbers, best assignment, bound and trace."""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.factors import Constraints
from mapbench.kernels.factor_graph import FactorGraph, cheapest_labels, common_divisor, total_cost
from mapbench.kernels.normal_form import EXACT_INTEGERS, Baseline
from mapbench.kernels.structure.adjacency import Adjacency, Incidence, adjacency_of, incidence_of
from mapbench.model import Model
from mapbench.model.arrays import Ints, exact_sum
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import Clock
from mapbench.solvers.incumbent import TRACE_RESOLUTION, Incumbent
from mapbench.status import RELATIVE_GAP, Exact, tolerance

if TYPE_CHECKING:
    from mapbench.model.rewriting import Rewriting

_FINEST_GAP = 2.0**-46
"""Of a cost. No method in floating point can be relied on to get closer."""
_SHORTEST_SLICE, _LONGEST_SLICE = 0.0005, 0.05


@dataclass(eq=False)
class Links:
    """Found on first use, once for all the runs on one graph."""

    graph: FactorGraph

    @cached_property
    def incidence(self) -> Incidence:
        return incidence_of(self.graph.num_variables, self.graph.scope_start, self.graph.scope)

    @cached_property
    def adjacency(self) -> Adjacency:
        return adjacency_of(self.graph.scope_start, self.graph.scope, self.incidence)


@dataclass(eq=False)
class Run(Incumbent):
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
    baseline: Baseline = field(default_factory=Baseline)
    cutoff: float = math.inf
    """A bound this high shows that every energy reaches the model's cutoff."""
    setup_seconds: float = 0.0
    """What building the graph took. Scoring the answer at the end takes about as long."""
    halt: threading.Event = field(default_factory=threading.Event)
    """Once set, this run and its parts are out of time."""
    pause: Callable[[], None] = lambda: None
    """Called between slices, where other work may take a turn on this thread's core."""
    wants_proof: bool = False
    """Whether the caller asked for a certificate."""
    fingerprint: dict[str, Any] | None = None
    """The model's, for that certificate. It is taken first, so as to fall within the time limit."""
    rows: Constraints | None = None
    """For a solver that `takes_constraints`: the model's, over the variables with a choice."""
    rewriting: "Rewriting | None" = None
    """Set if `model` is the caller's with its constraints as tables."""

    possible_cost: int = field(default=0, init=False)
    working: Ints | None = field(default=None, init=False)
    """Labels that the solver improves in place. They count if it is stopped before it can offer them."""
    exact_optimum: Exact | None = field(default=None, init=False)
    """The model's lowest total, where it took exact arithmetic to close the gap."""
    details: dict[str, Any] = field(default_factory=dict, init=False)
    """Goes to `Result.details`: numbers, text, arrays, and lists and dicts of them."""
    proof: tuple[list[list[dict[str, Any]]], float] | None = field(default=None, init=False)
    """A certificate's proof, and the bound that it shows."""

    def __post_init__(self) -> None:
        super().__init__(self.clock)
        self.links, self.bound_rounding = Links(self.graph), 0.0

    @property
    def floor(self) -> float:
        """Added to a cost, it gives the energy."""
        return float(self.baseline.floor)

    @property
    def source(self) -> Model:
        """The caller's model. Its variables are the first of the graph's."""
        return self.rewriting.source if self.rewriting else self.model

    def extended(self, labels: Ints) -> Ints:
        """The graph's labels that go with these of the source's variables."""
        return self.rewriting.extended(labels) if self.rewriting else labels

    @property
    def incidence(self) -> Incidence:
        return self.links.incidence

    @property
    def adjacency(self) -> Adjacency:
        return self.links.adjacency

    @cached_property
    def cost_step(self) -> int:
        """With integer costs, a whole number that divides each one's difference from `possible_cost`."""
        if self.rows is None:
            return common_divisor(self.graph)
        return common_divisor(self.graph._replace(unary=np.append(self.graph.unary, self.rows.penalty)))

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
        """At worst, the relative error of a sum of the graph's costs."""
        terms = self.model.num_factors + self.model.num_constraints + self.graph.num_variables
        return (terms + 4) * sys.float_info.epsilon

    def is_exact(self, cost: float) -> bool:
        """Whether sums of the graph's costs up to this one do not round."""
        return self.integer_costs and cost < EXACT_INTEGERS

    @property
    def gap_closed(self) -> bool:
        """Whether `best` is optimal as far as the bound's arithmetic can tell, or nothing is feasible."""
        return self.closes_gap(self.bound, self.bound_rounding)

    @property
    def gap_nearly_closed(self) -> bool:
        """Or to nine digits, which is all that a back end can do with large costs."""
        return self.gap_closed or self.best_cost - self.bound <= RELATIVE_GAP * self.best_cost < math.inf

    def closes_gap(self, bound: float, rounding: float | None = None) -> bool:
        """Whether a bound that has been through `safe_bound` would close the gap."""
        best = self.best_cost
        if best == math.inf or bound >= self.cutoff:
            return bound >= self.cutoff
        if self.is_exact(best):
            return best - bound < 1
        resolution = max(self.rounding if rounding is None else rounding, _FINEST_GAP) * best
        # A little is left for the baseline's error.
        return best - bound <= max(0.9 * tolerance(best), 3 * resolution)

    @property
    def target(self) -> float:
        """A bound this high closes the gap, with room left for `safe_bound`."""
        best = self.best_cost
        if self.is_exact(best):
            return best - 0.99 * self.cost_step if best < self.cost_step * EXACT_INTEGERS / 64 else best
        return min(best - 0.4 * tolerance(best), best * (1 - max(self.rounding, _FINEST_GAP)))

    def energy_bound(self, bound: float, lowest: float = 0.0) -> Exact:
        """A bound on a cost as one on the energy. A sum over assignments can cost down to `lowest`."""
        if bound == math.inf:
            return bound
        if bound == lowest == 0:
            return self.baseline.floor
        error = self.baseline.error(abs(bound) - 2 * lowest, self.integer_costs and not lowest)
        excess = exact_sum(
            [bound, -error] if not error or math.fsum([bound, -error, -lowest]) > 0 else [lowest]
        )
        return self.baseline.floor + (math.ceil(excess) if self.baseline.is_whole and not lowest else excess)

    def stated_proof(self) -> list[list[dict[str, Any]]]:
        """Unless its first step says so, the checker starts from the constraints as tables."""
        first, *others = self.proof[0] if self.proof else [[]]
        is_unsaid = self.model.constraints and not (first and first[0]["step"] == "rows")
        return [[{"step": "rows"}, *first] if is_unsaid else first, *others]

    def require_pairwise(self, solver: str) -> None:
        if not self.graph.is_pairwise:
            factor = self.graph.origin[np.argmax(np.diff(self.graph.scope_start) > 2)]
            what = self.source.describe_factor(factor) if factor < self.source.num_factors else "a constraint"
            raise UnsupportedModelError(
                f"{solver} takes pairwise models, but {what} has more "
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

    def cost(self, labels: Ints) -> float:
        """Of int32 labels, the rows' penalties included."""
        cost = total_cost(self.graph, labels)
        return math.fsum([cost, *self.rows.penalty[self.rows.broken(labels)].tolist()]) if self.rows else cost

    def offer(self, labels: Ints) -> float:
        """Score `labels`, keep a copy unless the best is cheaper, and return their cost."""
        labels = np.array(labels, np.int32)
        if labels.shape != self.graph.cardinalities.shape or np.count_nonzero(
            labels.view(np.uint32) >= self.graph.cardinalities.view(np.uint32)
        ):
            raise IndexError("a solver offered labels that do not fit the graph")
        cost = self.cost(labels)
        if cost == math.inf and self.rewriting and self.rewriting.links:
            # The model's own variables may be feasible, whatever their sums are said to be.
            labels = self.extended(labels)
            self._keep_if_best(labels, self.cost(labels))
        else:
            self._keep_if_best(labels, cost)
        return cost

    def _keep_if_best(self, labels: Ints, cost: float) -> None:
        with self.lock:
            if cost <= self.best_cost:
                self.keep(labels, cost)

    def raise_bound(self, bound: float, source: BoundSource, rounding: float | None = None) -> None:
        """Take a lower bound on the graph's cost; +inf says that nothing is feasible.

        Its relative error may be `rounding`, by default that of a sum of the graph's costs. A solver
        allows for any other: cancellation among messages, integer scaling, a back end's tolerances.
        """
        rounding = self.rounding if rounding is None else rounding
        bound = self.safe_bound(bound, rounding)
        with self.lock:
            if bound > self.bound:
                self.bound_rounding = rounding
                self.keep_bound(bound, source)

    def safe_bound(self, bound: float, rounding: float | None = None) -> float:
        """Rounded up to a possible cost where sums are exact, and otherwise down by `rounding`."""
        if not bound > 0:
            return 0.0
        if self.is_exact(bound):
            return float(math.ceil(bound) + (self.possible_cost - math.ceil(bound)) % self.cost_step)
        return float(bound * (1 - (self.rounding if rounding is None else rounding)))

    def prove_best(self) -> None:
        """For exact methods: no labels are cheaper than those offered, or none is feasible."""
        self.raise_bound(self.best_cost, BoundSource.EXACT_METHOD)

    def solve_without_factors(self) -> StopReason:
        """For a graph with no factors, where each variable's cheapest label is optimal."""
        assert (self.graph.num_factors, self.rows) == (0, None)
        self.offer(self.cheapest_labels())
        self.raise_bound(self.best_cost, BoundSource.EXACT_METHOD, sys.float_info.epsilon)
        return StopReason.COMPLETED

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
            wanted = min(max(TRACE_RESOLUTION * now, _SHORTEST_SLICE), _LONGEST_SLICE)
            work = min(max(1, math.ceil(work * min(4.0, wanted / max(now - began, 1e-7)))), 1 << 40)

    def part(self, graph: FactorGraph, seconds: float = math.inf, integer_costs: bool = False) -> "Run":
        """A run for a sub-problem, on this run's clock and within its time limit."""
        time_limit = min(self.time_limit, self.clock.seconds + seconds)
        shared = (self.clock, time_limit, self.rng, self.threads)
        part = Run(self.model, graph, integer_costs, *shared, halt=self.halt, pause=self.pause)
        if graph is self.graph:
            part.links, part.rows = self.links, self.rows
        return part
