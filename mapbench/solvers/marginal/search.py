"""Marginal MAP exactly where that fits, and otherwise as well as the time allows."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.structure.regions import collect_ball
from mapbench.model.arrays import Ints
from mapbench.options import Options, option
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers import registry
from mapbench.solvers.exact.bucket_tree import loses_digits
from mapbench.solvers.exact.rebalancing import rebalanced
from mapbench.solvers.incumbent import Incumbent
from mapbench.solvers.local.annealing import Chain
from mapbench.solvers.marginal.mini_buckets import MiniBuckets
from mapbench.solvers.marginal.summation import Summation, doubts, widest_summation
from mapbench.solvers.run import Run
from mapbench.spare_memory import affordable, fits
from mapbench.status import RELATIVE_GAP, tolerance

_OPERATIONS_PER_SECOND = 5e7
"""Of summation, on a slow core."""
_QUICK_OPERATIONS = 2e6
_SHAKING_SWEEPS, _PATIENCE = 300, 60
_LONGEST_JOINT_SEARCH = 15.0


@dataclass(frozen=True, kw_only=True)
class MarginalOptions(Options):
    memory_mb: float = option(2048, help="The most for the tables of one summation.", above=0, maximum=1e9)


class MarginalSearch:
    """Costs here are the graph's, summed: -ln Σ exp(-cost), which may be negative."""

    def __init__(self, run: Run, query: Ints, options: MarginalOptions) -> None:
        self.run, self.entries = run, options.memory_mb * 2**20 / 8
        free = run.graph.cardinalities > 1
        is_asked = np.zeros(len(free), bool)
        is_asked[query] = True
        self.chosen, self.hidden, self.nothing = is_asked & free, ~is_asked & free, np.zeros(len(free), bool)
        self.log_terms = float(np.log(run.graph.cardinalities[self.hidden]).sum()) * (1 + 1e-14)
        self.found = Incumbent(run.clock, bound=run.bound - self.log_terms)
        self.is_exact = False
        """Whether the cost found is the whole sum, and not only part of it."""
        self.error: float | None = None
        """That of the cost found, where it is known to be below `rounding`."""
        self._has_joint_map = False

    @property
    def labels(self) -> Ints:
        return self.run.initial_labels() if self.found.best is None else self.found.best

    def search(self) -> StopReason:
        """Whatever does not fit in memory is left out, at worst all but the joint MAP."""
        run = self.run
        self._take(total_cost(run.graph, self.labels), self.labels, is_exact=not self.hidden.any())
        try:
            if fits(2 * bytes_needed("order", run.graph)):
                return self._sum()
        except MemoryError:
            pass
        run.details["left_out"] = {"summation": "its tables do not fit in memory"}
        if not self._has_joint_map:
            self._project_joint_map(share=1.0)
        return StopReason.TIME_LIMIT if run.out_of_time else StopReason.CONVERGED

    def _sum(self) -> StopReason:
        run = self.run
        whole = Summation(run, self.labels, self.hidden, self.chosen, self._budget(0.7), thorough=True)
        run.details |= {"width": whole.plan.width}
        if not whole.fits or whole.plan.operations > 10 * _QUICK_OPERATIONS:
            self._project_joint_map(share=0.05 if whole.fits else 0.25)
        if self.found.bound == math.inf:
            return StopReason.COMPLETED
        if whole.fits:
            self._solve(whole)
            return StopReason.COMPLETED
        if self.found.best_cost < math.inf:
            self.entries = affordable(8 * self.entries, share=0.5) / 8
            self._improve(whole)
        return StopReason.TIME_LIMIT if run.out_of_time else StopReason.CONVERGED

    def _solve(self, whole: Summation) -> None:
        """Where huge costs drown the others, the sum is taken again on the rebalanced model."""
        run, (cost, labels) = self.run, whole.solve()
        self._take_optimum(run, cost, labels, whole.error)
        error = whole.error + run.baseline.error(abs(cost), False)
        if cost == math.inf or not (loses_digits(run, error) or 2 * error > self.allowed_gap()):
            return
        if exact := rebalanced(run):
            precise = exact.run_like(run)
            whole = Summation(precise, labels, self.hidden, self.chosen, self._budget(1.0), thorough=True)
            if whole.fits:
                self._take_optimum(precise, *whole.solve(), whole.error)

    def _take_optimum(self, run: Run, cost: float, labels: Ints, error: float) -> None:
        found = self.found
        with found.lock:
            if not found.is_closed:
                if run is not self.run:
                    self.run, found.bound, found.trace = run, -self.log_terms, []
                self.is_exact, self.error = True, error
                found.keep(labels, cost)
                found.keep_bound(cost - error, BoundSource.EXACT_METHOD)

    def allowed_gap(self) -> float:
        """The excess is counted from the nearer of the tables' minima and the least that a sum can be.

        Logarithms and exponentials round, so no sum is told from another that is closer than that.
        """
        cost = self.found.best_cost
        excess = max(0.0, min(cost + self.log_terms, abs(cost))) + 8 * self.rounding(0.0) / RELATIVE_GAP
        return tolerance(excess, self.run.baseline.is_whole and not self.log_terms)

    def _improve(self, whole: Summation) -> None:
        """Climb with cheap sums, then with the best that fit. The bound grows in between."""
        quick = min(_QUICK_OPERATIONS, self.entries)
        quickly_summed = self._summed_within(quick)
        self._climb(self.labels, quickly_summed, 4 * quick, share=0.2)
        self._bound(whole, largest=12)
        if quickly_summed is not self.hidden:
            budget = self._budget(0.25)
            summed = self._summed_within(budget)
            needed = Summation(self.run, self.labels, summed, self.nothing, 2 * budget).plan.operations
            self._climb(self.labels, summed, min(self.entries, 2 * budget, 4 * needed), share=0.5)
        else:
            self._explore(quick, until=0.2 * self.run.seconds_left)
        self._bound(whole, largest=22)

    def _explore(self, budget: float, until: float) -> None:
        """Shake the best labels by a short anneal and climb again, until that has long stopped gaining."""
        run, chain, failures = self.run, Chain(self.run), 0
        hot, cold = chain.natural_temperatures()
        while (
            failures < _PATIENCE
            and (run.seconds_left > until or until == math.inf)
            and self.found.best_cost - self.found.bound > self.rounding(self.found.best_cost)
        ):
            before, heat = self.found.best_cost, cold * (hot / cold) ** run.rng.uniform(0.4, 1)
            shaken = chain.cooled(self.labels.copy(), np.geomspace(heat, cold, _SHAKING_SWEEPS))
            self._climb(shaken, self.hidden, budget / 20, share=0.2, rounds=1)
            failures = 0 if self.found.best_cost < before - self.rounding(before) else failures + 1

    def _budget(self, share: float) -> float:
        return min(
            self.entries, max(_QUICK_OPERATIONS, share * self.run.seconds_left * _OPERATIONS_PER_SECOND)
        )

    def _project_joint_map(self, share: float) -> None:
        run, self._has_joint_map = self.run, True
        joint = run.part(run.graph, min(share * run.seconds_left, _LONGEST_JOINT_SEARCH), run.integer_costs)
        try:
            registry.configured("auto", {}).search(joint)
        finally:
            joint.close()
            if joint.best is not None:
                self._take(joint.best_cost, joint.best, is_exact=not self.hidden.any())
            # No term of the sum is larger than the joint optimum's.
            self._raise(joint.bound - self.log_terms)

    def _summed_within(self, budget: float) -> Ints:
        if Summation(self.run, self.labels, self.hidden, self.nothing, budget).fits:
            return self.hidden
        return widest_summation(
            self.run, self.labels, self.hidden, doubts(self.run, self.labels, self.hidden), budget
        )

    def _climb(self, labels: Ints, summed: Ints, budget: float, share: float, rounds: int = 3) -> None:
        """Re-choose blocks of nearby query variables exactly, until that stops gaining."""
        run, count = self.run, len(summed)
        members, seen = np.empty(count + 1, np.int32), np.zeros(count, bool)
        until, size = run.seconds_left * (1 - share), 4
        start = Summation(
            run, labels, summed, self.nothing, max(budget, min(_QUICK_OPERATIONS, self.entries))
        )
        budget = max(budget, min(4 * start.plan.operations, self.entries))
        if not start.fits:
            return
        reached, labels = start.solve()
        self._take(reached, labels, is_exact=summed is self.hidden)
        visits = np.where(self.chosen, 0, 1 << 30)
        while visits.min() < rounds and (run.seconds_left > until or until == math.inf):
            centre = int(run.rng.choice(np.flatnonzero(visits == visits.min())))
            near = members[: collect_ball(run.adjacency, centre, count, members, seen)[0]]
            block = self.nothing.copy()
            block[near[self.chosen[near]][:size]] = True
            move = Summation(run, labels, summed, block, min(budget, self.entries))
            if not move.fits:
                visits[centre] += size == 1
                size = max(1, size * 2 // 3)
                continue
            cost, moved = move.solve()
            visits[block] += 1
            size = min(size + 1 + size // 4, count)
            if cost < reached - self.rounding(reached):
                reached, labels = cost, moved
                visits[self.chosen] = np.minimum(visits[self.chosen], rounds - (rounds > 1))
                self._take(cost, labels, is_exact=summed is self.hidden)

    def _bound(self, whole: Summation, largest: int) -> None:
        """Mini-buckets of growing size, while the last took a small part of the time left."""
        with contextlib.suppress(MemoryError):
            for bits in range(largest - 8, largest + 1, 4):
                began = self.run.clock.seconds
                buckets = MiniBuckets(whole.run, whole.plan.order, 1 << bits, int(self.entries))
                self._raise(whole.choices.constant * (1 - self.run.rounding) + buckets.bound(whole.early))
                if 12 * (self.run.clock.seconds - began) > self.run.seconds_left and bits > 8:
                    return

    def rounding(self, cost: float) -> float:
        return 4 * self.run.rounding * (abs(cost) + self.log_terms)

    def _take(self, cost: float, labels: Ints, is_exact: bool) -> None:
        """An inexact cost is an upper bound, so a lower one is always the better claim."""
        found = self.found
        is_same = (labels[self.chosen] == self.labels[self.chosen]).all()
        with found.lock:
            is_better = is_exact if is_same and (is_exact or self.is_exact) else cost < found.best_cost
            if is_better and cost < math.inf and not found.is_closed:
                self.is_exact = is_exact
                found.keep(labels, cost)

    def _raise(self, bound: float) -> None:
        self.found.keep_bound(bound, BoundSource.EXACT_METHOD)
