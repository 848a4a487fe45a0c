"""Iterations of max-product under each schedule."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from mapbench.kernels.elimination.queue import key_queue
from mapbench.kernels.messages.schedules import (
    Agenda,
    Network,
    Update,
    alert_all,
    visit_by_residual,
    visit_in_order,
)
from mapbench.kernels.messages.wiring import BOTH, EARLIER, LATER, NEITHER, Wiring

Schedule = Literal["sequential", "parallel", "residual"]
Slices = Callable[[], Iterable[int]]

# Each pass: its direction, the sides that nodes receive from, and the sides that they publish towards.
INWARD, OUTWARD = (-1, LATER, EARLIER), (1, EARLIER, LATER)
PUBLISH, BELIEFS_ONLY = (1, NEITHER, BOTH), (1, NEITHER, NEITHER)
_PASSES = {
    "sequential": [INWARD, OUTWARD],
    "parallel": [(1, BOTH, -1), PUBLISH],
}


def make_pass(
    network: Network, wiring: Wiring, update: Update, step: tuple[int, int, int], slices: Iterable[int]
) -> float | None:
    """The largest residual of one pass over the nodes; None if the time ran out."""
    done, largest = 0, 0.0
    for work in slices:
        done, residual = visit_in_order(network, wiring, update, step, done, work)
        largest = max(largest, residual)
        if done == len(wiring.order):
            return largest
    return None


class Passing:
    def __init__(self, network: Network, wiring: Wiring, update: Update, schedule: Schedule) -> None:
        self._update, self._schedule = update, schedule
        # The first iteration has no old messages worth keeping, and damping would make its news fade.
        self._arguments = network, wiring, update._replace(damping=0.0)
        self._nodes = len(wiring.order)
        # The first sequential pass reads only what it has published itself.
        self._opening = [] if schedule == "sequential" else [PUBLISH]
        if schedule == "residual":
            self._agenda = Agenda(key_queue(self._nodes), np.zeros(self._nodes), np.zeros(2, np.int64))
            alert_all(self._agenda, wiring.order)

    def iterate(self, slices: Slices) -> float | None:
        """The residual of one more iteration; None if the time ran out."""
        steps, self._opening = self._opening + _PASSES.get(self._schedule, []), []
        largest = 0.0
        for step in steps:
            if (residual := make_pass(*self._arguments, step, slices())) is None:
                return None
            largest = max(largest, residual)
        outcome = self._iterate_by_residual(slices()) if self._schedule == "residual" else largest
        self._arguments = *self._arguments[:2], self._update
        return outcome

    def _iterate_by_residual(self, slices: Iterable[int]) -> float | None:
        visits = self._nodes
        for work in slices:
            visits = visit_by_residual(*self._arguments, self._agenda, visits, work)
            if visits == 0 or self._agenda.counts[0] == 0:
                return float(self._agenda.pending.max(initial=0))
        return None
