"""Cycles of expansion or swap moves, on one network that all of them share."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mapbench.kernels.cuts.max_flow import maximise_flow
from mapbench.kernels.cuts.moves import Move, choose_members, connect_edges, finish_move, load_move
from mapbench.kernels.cuts.network import network_for
from mapbench.model.arrays import Ints
from mapbench.result import StopReason
from mapbench.solvers.run import Run

_KEPT_FLOW_BYTES = 2**29
_FIRST_WORK = 200_000
# Once the cost is this far below the ceiling, the grid that costs are rounded to is made finer.
_REFINEMENT = 2.0**-8


class Descent:
    """Improves feasible `labels` in place, and gives them to the run."""

    def __init__(self, run: Run, labels: Ints, swap: bool) -> None:
        graph = run.graph
        self.run, self.labels, self.swap = run, labels, swap
        self.cycles = self.cuts = 0
        self._num_labels = int(graph.cardinalities[graph.scope].max())
        self._network = network_for(graph.num_variables, graph.scope)
        self._move = Move(
            members=np.empty(graph.num_variables, np.uint32),
            choices=np.repeat(labels.astype(np.uint32), 2).reshape(-1, 2),
            slot_of_arc=np.empty(len(graph.scope), np.uint32),
        )
        connect_edges(graph, self._network, self._move.slot_of_arc)
        kept = 0 if swap else min(self._num_labels, _KEPT_FLOW_BYTES // (8 * graph.num_factors))
        self._shares = np.zeros((kept, graph.num_factors))

    def descend(self, max_cycles: int | None) -> StopReason:
        run = self.run
        cycle_length = math.comb(self._num_labels, 2) if self.swap else self._num_labels
        cost, ceiling, untried = run.offer(self.labels), math.inf, cycle_length
        while not run.gap_closed:
            if cost < _REFINEMENT * ceiling:
                ceiling, untried = math.ldexp(2.0, math.frexp(cost)[1]), cycle_length
            if untried == 0:
                break
            if self.cycles == max_cycles:
                return StopReason.ITERATION_LIMIT
            self.cycles += 1
            before = cost
            try:
                for alpha, beta in self._cycle():
                    gain = self._try_move(alpha, beta, ceiling)
                    if gain is None:
                        return StopReason.TIME_LIMIT
                    # A move cannot improve on its own result, so only the others are due again.
                    untried = (cycle_length if gain > 0 else untried) - 1
                    cost -= gain
                    run.note_progress(cost)
                    if untried == 0:
                        break
            finally:
                cost = run.offer(self.labels)
            if cost >= before:
                break
        return StopReason.CONVERGED

    def _cycle(self) -> Iterator[tuple[int, int]]:
        labels = range(self._num_labels)
        return itertools.combinations(labels, 2) if self.swap else ((-1, label) for label in labels)

    def _try_move(self, alpha: int, beta: int, ceiling: float) -> float | None:
        """What the move gained; None if the time ran out."""
        graph, network, move = self.run.graph, self._network, self._move
        if self.run.out_of_time:
            return None
        count = choose_members(graph, self.labels, move, alpha, beta)
        if count == 0:
            return 0.0
        shares = self._shares[beta] if beta < len(self._shares) else np.empty(0)
        load_move(graph, network, move, count, shares, ceiling)
        if not maximise_flow(network, move.members[:count], self.run.slices(_FIRST_WORK)):
            return None
        self.cuts += 1
        return finish_move(network, move, count, shares, self.labels)
