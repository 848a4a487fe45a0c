"""The model with labels taken out or made dearer, solved by elimination or by `auto`."""

import math
import sys
from typing import NamedTuple, Self

import numpy as np

from mapbench.kernels.local.doubt import change_costs
from mapbench.kernels.reduction.restriction import Restriction, live_counts, restricted
from mapbench.model.arrays import Floats, Ints
from mapbench.result import BoundSource
from mapbench.solvers import registry
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.run import Run

REGION_OPERATIONS = 1e7
_EPSILON = sys.float_info.epsilon


class Lowest(NamedTuple):
    labels: Ints | None
    bound: float
    """On the cost with what was added, rounding allowed for."""
    is_cut_short: bool = False


def lowest_by_auto(run: Run, added: Floats, seconds: float, start: Ints | None, enough: float) -> Lowest:
    """`added` is laid out as the unary costs, and not negative. The search ends at a bound of `enough`."""
    graph, unary = run.graph, run.graph.unary + added
    minima = np.minimum.reduceat(unary, graph.unary_start[:-1])
    if (offset := math.fsum(minima.tolist())) == math.inf:
        return Lowest(None, math.inf)
    is_whole = run.is_exact(float(unary.max(initial=offset, where=unary < np.inf)))
    is_whole = is_whole and bool((added == np.floor(added)).all())
    part = _with_unary(run, unary - np.repeat(minima, graph.cardinalities), seconds, is_whole)
    part.rows, part.cutoff, part.setup_seconds = run.rows, max(0.0, enough - offset), run.setup_seconds
    part.start = start
    part.offer(part.initial_labels())
    try:
        registry.configured("auto", {}).search(part)
    finally:
        part.close()
        if part.best is not None:
            run.offer(part.best)
    if part.bound > 0 and run.bound_source != BoundSource.OUTSIDE_SOLVER:
        run.bound_source = part.bound_source
    bound = min(part.bound, part.cutoff) + offset
    bound *= 1 if part.is_exact(bound) else 1 - 4 * _EPSILON
    return Lowest(part.best, bound, not part.gap_nearly_closed and part.seconds_left <= run.setup_seconds)


def _with_unary(run: Run, unary: Floats, seconds: float = math.inf, is_whole: bool = False) -> Run:
    part = run.part(run.graph._replace(unary=unary), seconds, is_whole)
    part.links.incidence, part.links.adjacency = run.incidence, run.adjacency
    return part


class Narrow:
    """The assignments of a run that use only some labels, with an order that eliminates them."""

    def __init__(self, run: Run, part: Run, plan: Forecast, restriction: Restriction | None = None) -> None:
        self.run, self.part, self.plan, self._restriction = run, part, plan, restriction

    @classmethod
    def of(cls, run: Run, alive: Ints, budget: float) -> Self | None:
        restriction = restricted(run.graph, alive)
        plan = cheap_order(part := run.part(restriction.graph, integer_costs=run.integer_costs), budget)
        return cls(run, part, plan, restriction) if plan else None

    @classmethod
    def around(cls, run: Run, alive: Ints, labels: Ints, needed: Ints, size: int) -> Self | None:
        """Frees the variables of the mask `needed`, and up to `size` more: the cheapest to change."""
        graph, costs = run.graph, np.empty(len(labels))
        change_costs(
            graph._replace(unary=np.where(alive, graph.unary, np.inf)), run.incidence, labels.copy(), costs
        )
        others = np.flatnonzero((live_counts(graph, alive) > 1) & ~needed)
        others = others[np.argsort(costs[others], kind="stable")[:size]]
        while not run.out_of_time:
            is_free = needed.copy()
            is_free[others] = True
            kept = alive & np.repeat(is_free, graph.cardinalities)
            kept[graph.unary_start[:-1] + labels] = True
            if (narrow := cls.of(run, kept, REGION_OPERATIONS)) or not len(others):
                return narrow
            others = others[: 2 * len(others) // 3]
        return None

    def layout(self) -> tuple[Ints, Ints]:
        """The entries of the run's unary costs that the part's stand for, and those of the held variables."""
        graph, restriction = self.run.graph, self._restriction
        if restriction is None:
            return np.arange(len(graph.unary)), np.empty(0, np.int64)
        counts = np.diff(restriction.kept_start)
        entries = restriction.kept + np.repeat(graph.unary_start[:-1], counts)
        return entries[is_free := np.repeat(counts > 1, counts)], entries[~is_free]

    def minimised(self, added: Floats | None = None, calibrated: bool = False) -> "Minimised":
        part, offset = self.part, self._restriction.constant if self._restriction else 0.0
        if added is not None:
            entries, held = self.layout()
            part, offset = _with_unary(part, part.graph.unary + added[entries]), offset + added[held].sum()
        tree = BucketTree(
            part, self.plan, np.zeros(part.graph.num_variables, np.int32), calibrated=calibrated
        )
        tree.eliminate(MINIMISE)
        return Minimised(tree, offset + tree.value(), self._restriction is not None)

    def lowest(self, added: Floats) -> Lowest:
        if (minimised := self.minimised(added)).cost == math.inf:
            return Lowest(None, math.inf)
        return Lowest(self.lift(minimised.tree.decode()[None])[0], minimised.bound(0.0))

    def lift(self, rows: Ints) -> Ints:
        """The run's labels for rows of the part's."""
        if (restriction := self._restriction) is None:
            return rows
        places = np.tile(restriction.kept_start[:-1], (len(rows), 1))
        places[:, restriction.variables] += rows
        return restriction.kept[places]


class Minimised(NamedTuple):
    tree: BucketTree
    cost: float
    """The lowest, with that of the held variables."""
    is_restricted: bool

    def bound(self, rise: float, steps: int = 0) -> float:
        """On whatever the tree puts at least `rise` above its best, in a sum of so many `steps`."""
        run, cost = self.tree.run, self.cost + rise
        if cost == math.inf or run.is_exact(2 * cost):
            return cost
        # A bucket's sums round in its message, and again in each of the two scores that a rise compares.
        error = 3 * min(self.tree.error(cost), run.rounding * cost) + (steps + 4) * _EPSILON * cost
        return max(0.0, cost - error - 2 * self.is_restricted * run.rounding * cost)
