"""The best labels and bound of a search, and their history. Any thread may report to it."""

import math
import threading
from collections.abc import Callable

from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.runtime.clock import Clock

TRACE_RESOLUTION = 0.02
"""Rows closer than this share of the time so far are merged."""


class Incumbent:
    def __init__(self, clock: Clock, bound: float = 0.0) -> None:
        self.clock, self.lock, self.is_closed = clock, threading.RLock(), False
        self.best: Ints | None = None
        """The cheapest labels of finite cost so far."""
        self.best_cost = math.inf
        self.bound = self.first_bound = bound
        self.bound_source = BoundSource.TABLE_MINIMA
        self.trace: list[tuple[float, float, float]] = []
        """Seconds, cost and bound."""
        self.on_progress: Callable[[float, float, float], None] | None = None
        """Given each new row of the trace."""

    def keep(self, labels: Ints, cost: float) -> None:
        with self.lock:
            if cost < math.inf and not self.is_closed:
                self.best_cost, self.best = cost, labels
                self.note_progress(cost)

    def keep_bound(self, bound: float, source: BoundSource) -> None:
        with self.lock:
            if bound > self.bound and not self.is_closed:
                self.bound, self.bound_source = bound, source
                self.note_progress(self.best_cost)

    def close(self) -> None:
        """Take nothing more from threads that are still winding down."""
        with self.lock:
            self.is_closed = True

    def note_progress(self, cost: float) -> None:
        """Trace a cost that the solver has reached and will offer, without the work of scoring it."""
        with self.lock:
            now = self.clock.seconds
            cost = min(cost, self.trace[-1][1]) if self.trace else cost
            if self.is_closed or (self.trace and (cost, self.bound) == self.trace[-1][1:]):
                return
            if len(self.trace) > 1 and now < self.trace[-2][0] * (1 + TRACE_RESOLUTION):
                self.trace.pop()
            self.trace.append((now, cost, self.bound))
            if self.on_progress:
                self.on_progress(now, cost, self.bound)
