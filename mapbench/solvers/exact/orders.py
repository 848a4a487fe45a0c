"""Elimination orders for whole models, and what they would cost."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mapbench.kernels.elimination import ordering
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.structure.regions import swept
from mapbench.kernels.structure.sizes import measure_from_leaves
from mapbench.model.arrays import Ints
from mapbench.runtime.clock import Clock, heed_interrupt
from mapbench.runtime.thread import POLL_SECONDS, NoThreadError, StoppableThread

_ENTRIES_PER_ORDERED_NODE = 30_000
"""Eliminating this many entries takes about ten times as long as ordering one node by min-fill."""
_RESTART_NODES = 300_000
"""Nodes ordered in all restarts together, which keeps them to about a second."""
_WATCHED_ARCS = 100_000
"""From this size, one attempt can take long enough to need a look at the time."""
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


def tree_order(graph: FactorGraph) -> Forecast | None:
    """For a chain, or a forest that is numbered from its roots."""
    count = graph.num_variables
    if not (graph.is_pairwise and graph.num_factors < count):
        return None
    sizes = measure_from_leaves(graph, np.empty(count, np.int32))
    order = np.arange(count - 1, -1, -1, dtype=np.int32)
    return Forecast(order, "leaves first", min(1, graph.num_factors), *sizes) if any(sizes) else None


class OrderSearch:
    """Tries orders for any sets of variables of one graph. The others count as fixed."""

    def __init__(self, adjacency: Adjacency, cardinalities: Ints) -> None:
        self.adjacency, self.cardinalities = adjacency, cardinalities
        self.was_cut_short = False
        """Whether the time ran out before `best` had any order."""
        count = len(cardinalities)
        lists = len(adjacency.neighbours) + 200 * count + (1 << 22)
        self.workspace = ordering.ordering_workspace(count, count, lists)
        if clock := Clock.current():
            self.workspace = self.workspace._replace(stop=clock.stop_flag)

    def attempt(
        self,
        region: Ints,
        early: int,
        rule: int,
        limits: ordering.OrderLimits,
        out_of_time: Callable[[], bool] | None = None,
    ) -> Forecast | None:
        order = np.empty(len(region), np.int32)
        problem = self.adjacency, self.cardinalities, np.array(region, np.int32), early, rule, limits
        count = self._watched(lambda work: ordering.order_region(*problem, work, order), out_of_time)
        heed_interrupt()
        largest, messages, operations, width = self.workspace.totals.tolist()
        method = ("min-size", "min-fill", "given")[rule]
        return (
            None if count < 0 else Forecast(order[:count], method, int(width), largest, messages, operations)
        )

    def _watched(
        self, search: Callable[[ordering.Ordering], int], out_of_time: Callable[[], bool] | None
    ) -> int:
        """The kernel cannot be resumed, so it runs beside this thread, which stops it when the time is up."""
        if out_of_time and len(self.adjacency.neighbours) >= _WATCHED_ARCS:
            work = self.workspace._replace(stop=np.zeros(1, np.int64))
            with contextlib.suppress(NoThreadError):
                thread = StoppableThread(lambda _: search(work), "mapbench-order").start()
                while not thread.wait(POLL_SECONDS):
                    work.stop[0] = out_of_time()
                return thread.answer()
        return search(self.workspace)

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
        out_of_time: Callable[[], bool] | None = None,
    ) -> Forecast:
        """The cheapest of a sweep, min-size, and min-fill with as many restarts as could pay.

        The first `early` of `region` are eliminated before the rest. An attempt ends once its
        messages pass `give_up_at` entries.
        """
        region = np.arange(len(self.cardinalities)) if region is None else region
        early = len(region) if early is None else early
        parts = region[:early], region[early:]
        best = self.attempt(region, early, ordering.MIN_SIZE, self._limits(give_up_at), out_of_time)
        self.was_cut_short = not best and out_of_time is not None and out_of_time()
        if self.was_cut_short:
            return self._front_bound(region, "as numbered")
        if best and best.operations <= _ENTRIES_PER_ORDERED_NODE / 100 * len(region):
            return best
        bounds = [
            self._front_bound(np.concatenate([p[np.argsort(rank[p], kind="stable")] for p in parts]), method)
            for method, rank in self._ranks().items()
        ]
        cheapest = min([*bounds, best or bounds[0]], key=lambda forecast: forecast.operations)

        def improve(listed: Ints, rule: int, method: str) -> Forecast:
            limits = self._limits(min(give_up_at, cheapest.operations))
            found = (
                None
                if out_of_time and out_of_time()
                else self.attempt(listed, early, rule, limits, out_of_time)
            )
            return (
                replace(found, method=method)
                if found and found.operations <= cheapest.operations
                else cheapest
            )

        for bound in bounds:
            if bound.message_entries <= give_up_at or len(region) < _RESTART_NODES:
                cheapest = improve(bound.order, ordering.AS_GIVEN, bound.method)
        hopeless = give_up_at >= HOPELESS and cheapest.message_entries > HOPELESS
        for attempt in range(min(restarts + 1, _RESTART_NODES // len(region))):
            # Min-fill is slow, and would not bring a hopeless width anywhere near one that fits.
            if hopeless or cheapest.operations < attempt * len(region) * _ENTRIES_PER_ORDERED_NODE:
                break
            shuffled = np.concatenate([rng.permutation(part) for part in parts]) if attempt else region
            cheapest = improve(shuffled, ordering.MIN_FILL, "min-fill")
        return cheapest

    def _limits(self, message_entries: float) -> ordering.OrderLimits:
        return ordering.OrderLimits(
            math.inf, message_entries, False, 100_000_000 + 500 * len(self.cardinalities)
        )

    def _ranks(self) -> dict[str, Ints]:
        """Keys that sort the variables into sweeps. Hubs come last: the rest is often narrow."""
        adjacency, count = self.adjacency, self.adjacency.num_nodes
        degrees = np.diff(adjacency.start)
        if (hubs := degrees > 10 * max(degrees.mean(), 3)).any():
            kept = np.flatnonzero(~(hubs[adjacency.neighbours] | np.repeat(hubs, degrees)))
            adjacency = Adjacency(kept.searchsorted(adjacency.start), adjacency.neighbours[kept])
        rank = np.empty(count, np.int64)
        rank[swept(adjacency)[0]] = np.arange(count)
        return {"sweep": rank + count * hubs, "as numbered": hubs}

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
