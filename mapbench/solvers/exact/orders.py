"""Elimination orders for whole models, and what they would cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mapbench.kernels.adjacency import Adjacency
from mapbench.kernels.elimination import ordering
from mapbench.kernels.regions import swept
from mapbench.model.arrays import Ints
from mapbench.runtime.clock import Clock, heed_interrupt

_ENTRIES_PER_ORDERED_NODE = 30_000
"""Eliminating this many entries takes about ten times as long as ordering one node by min-fill."""
_RESTART_NODES = 300_000
"""Nodes ordered in all restarts together, which keeps them to about a second."""
HOPELESS = 1e60
"""Table entries at which the search for an order gives up."""


@dataclass(frozen=True)
class Forecast:
    """An elimination order, and the tables that it needs."""

    order: Ints = field(repr=False)
    method: str
    width: int
    """The most variables in one message: an upper bound on the treewidth."""
    largest_bucket: float
    message_entries: float
    operations: float
    """The entries of all buckets."""

    @property
    def message_bytes(self) -> float:
        return 8 * self.message_entries


class OrderSearch:
    """Tries orders for any sets of variables of one graph. The others count as fixed."""

    def __init__(self, adjacency: Adjacency, cardinalities: Ints) -> None:
        self.adjacency, self.cardinalities = adjacency, cardinalities
        count = len(cardinalities)
        lists = len(adjacency.neighbours) + 200 * count + (1 << 22)
        self.workspace = ordering.ordering_workspace(count, count, lists)
        if clock := Clock.current():
            self.workspace = self.workspace._replace(stop=clock.stop_flag)

    def attempt(self, region: Ints, early: int, rule: int, limits: ordering.Limits) -> Forecast | None:
        order = np.empty(len(region), np.int32)
        region = np.array(region, np.int32)
        count = ordering.order_region(
            self.adjacency, self.cardinalities, region, early, rule, limits, self.workspace, order
        )
        heed_interrupt()
        largest, messages, operations, width = self.workspace.totals.tolist()
        method = ("min-size", "min-fill", "given")[rule]
        return (
            None if count < 0 else Forecast(order[:count], method, int(width), largest, messages, operations)
        )

    def given(self, order: Ints) -> Forecast:
        """The cost of `order`; for a hopeless one, an upper bound."""
        exact = self.attempt(order, len(order), ordering.AS_GIVEN, self._limits(HOPELESS))
        return exact or self._front_bound(order, "given")

    def best(
        self,
        rng: np.random.Generator,
        *,
        region: Ints | None = None,
        early: int | None = None,
        restarts: int = 50,
        give_up_at: float = HOPELESS,
        out_of_time: Callable[[], bool] = lambda: False,
    ) -> Forecast:
        """The cheapest of a sweep, min-size, and min-fill with as many restarts as could pay.

        The first `early` of `region` are eliminated before the rest. An attempt ends once its
        messages pass `give_up_at` entries.
        """
        region = np.arange(len(self.cardinalities)) if region is None else region
        early = len(region) if early is None else early
        parts = region[:early], region[early:]
        best = self.attempt(region, early, ordering.MIN_SIZE, self._limits(give_up_at))
        if best and best.operations <= _ENTRIES_PER_ORDERED_NODE / 100 * len(region):
            return best
        rank = self._sweep_rank()
        swept = np.concatenate([part[np.argsort(rank[part])] for part in parts])
        bounds = [self._front_bound(swept, "sweep"), self._front_bound(region, "as numbered")]
        cheapest = min([*bounds, best or bounds[0]], key=lambda forecast: forecast.operations)

        def improve(listed: Ints, rule: int, method: str) -> Forecast:
            found = self.attempt(listed, early, rule, self._limits(min(give_up_at, cheapest.operations)))
            return (
                replace(found, method=method)
                if found and found.operations <= cheapest.operations
                else cheapest
            )

        for bound in bounds:
            if not out_of_time() and (bound.message_entries <= give_up_at or len(region) < _RESTART_NODES):
                cheapest = improve(bound.order, ordering.AS_GIVEN, bound.method)
        for attempt in range(min(restarts + 1, _RESTART_NODES // len(region))):
            if out_of_time() or cheapest.operations < attempt * len(region) * _ENTRIES_PER_ORDERED_NODE:
                break
            shuffled = np.concatenate([rng.permutation(part) for part in parts]) if attempt else region
            cheapest = improve(shuffled, ordering.MIN_FILL, "min-fill")
        return cheapest

    def _limits(self, message_entries: float) -> ordering.Limits:
        return ordering.Limits(math.inf, message_entries, False, 100_000_000 + 500 * len(self.cardinalities))

    def _sweep_rank(self) -> Ints:
        order, _ = swept(self.adjacency)
        rank = np.empty(len(order), np.int64)
        rank[order] = np.arange(len(order))
        return rank

    def _front_bound(self, order: Ints, method: str) -> Forecast:
        """In linear time: a message spans at most the later variables with a neighbour eliminated."""
        heed_interrupt()
        count = len(order)
        position = np.full(len(self.cardinalities), count)
        position[order] = np.arange(count)
        linked = np.flatnonzero(np.diff(self.adjacency.start))
        enters = position.copy()
        earliest = np.minimum.reduceat(position[self.adjacency.neighbours], self.adjacency.start[linked])
        enters[linked] = np.minimum(earliest, position[linked])
        bits = np.log2(self.cardinalities[order])
        front = np.cumsum(np.bincount(enters[order], minlength=count) - 1)
        front_bits = np.cumsum(np.bincount(enters[order], bits, minlength=count) - bits)
        messages = np.exp2(np.clip(front_bits, 0, 900)).round()
        buckets = messages * self.cardinalities[order]
        totals = buckets.max(initial=0), messages.sum(), buckets.sum()
        return Forecast(np.array(order, np.int32), method, int(front.max(initial=0)), *map(float, totals))
