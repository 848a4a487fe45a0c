"""For images: raise the dual until it decides most variables, then search and prove the rest by regions."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mapbench.kernels.dual_bound import message_starts, sum_rounded_down
from mapbench.kernels.reduction.restriction import conditioned
from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove import regions
from mapbench.solvers.auto.prove.bounding import OpenNode
from mapbench.solvers.auto.prove.duals import Dual
from mapbench.solvers.auto.prove.regions import Narrowed, ProvedApart, Regions
from mapbench.solvers.cuts import shortlist
from mapbench.solvers.messages.dual_ascent import DualAscent


class ImageDual:
    def __init__(self, at: OpenNode) -> None:
        self._at, self._worker, self._problem = at, at.worker, at.problem
        self._graph, self._run, spare = at.problem.graph, at.worker.run, at.worker.store.spare_ascent
        if spare is None or spare.graph is not self._graph:
            spare = DualAscent(self._graph, at.problem.incidence, self._run.slices())
        self.ascent: DualAscent = spare

    def rounds(self, proved_apart: ProvedApart) -> Iterator[None]:
        """Each goes further than the last, until too much stays undecided."""
        undecided, effort = Regions(self._at, self, proved_apart), 0
        bound, rise = self._ascend(tuning.FIRST_NARROWING // 2), math.inf
        for done in itertools.count():
            if is_rising := rise > tuning.ROOT_PATIENCE * (self._at.target - bound):
                earlier, bound = bound, self._ascend(tuning.FIRST_NARROWING << done)
                rise = bound - earlier
                if (labels := self.ascent.round(self._run.slices())) is not None:
                    self._at.mix(labels, "fusion")
            yield
            labels, margin = self._worker.best(self._problem), tuning.IMAGE_MARGIN + effort
            self._search(labels, undecided.around(labels, margin, np.zeros(len(labels), bool)), done + 3)
            yield
            # While the dual gains more than the gap that is left, it is the cheaper way to close that.
            if not is_rising or rise < self._at.target - bound:
                if not (undecided.prove(margin, effort) or is_rising):
                    return
                effort += 1

    def slacks(self, labels: Ints) -> Floats:
        graph, beliefs = self._graph, self.ascent.beliefs()
        first, second = labels[graph.scope].reshape(-1, 2).T
        entries = (
            graph.table_offset + first * graph.cardinalities[graph.scope[1::2]].astype(np.int64) + second
        )
        sent = self.ascent.messages_at(message_starts(graph)[:-1] + labels[graph.scope])
        return np.append(
            graph.weight * graph.tables[entries] - sent[0::2] - sent[1::2],
            beliefs[graph.unary_start[:-1] + labels] - np.minimum.reduceat(beliefs, graph.unary_start[:-1]),
        )

    def narrowed(self, inside: Ints, fresh: Ints) -> Narrowed:
        """The rim is first stiffened, by drawing to it what the variables beyond it prefer."""
        graph, ascent = self._graph, self.ascent
        distances = regions.distances_from(graph, fresh, tuning.PULL)
        near = np.flatnonzero(distances <= tuning.PULL)
        inward = np.argsort(-np.where(inside[near], 0, distances[near]), kind="stable")
        ascent.draw_inward(near[inward], tuning.PULL_PASSES, self._run.slices)
        small, minima, error = regions.with_inflow(graph, inside, ascent.messages_at)
        return Narrowed(
            small,
            sum_rounded_down(np.append(minima, [ascent.bound(~inside), -error])),
            lambda: [regions.narrowing_step(self._problem, inside, ascent.messages_at)],
            ascent.messages_at(regions.message_places(graph, regions.inner_slots(graph, inside))),
        )

    def _ascend(self, sweeps: int) -> float:
        ascent, at = self.ascent, self._at
        while True:
            if not ascent.accelerate(min(2 + ascent.sweeps // 4, sweeps - ascent.sweeps), self._run.slices):
                raise OutOfTime
            bound = self._problem.constant + ascent.bound()
            at.node.record(lambda: Dual(ascent.messages).step(), bound, draft=True)
            at.publish("dual ascent")
            self._worker.store.spare_ascent = None
            if ascent.sweeps >= sweeps or bound >= at.target:
                return bound

    def _search(self, labels: Ints, is_free: Ints, rounds: int) -> None:
        """With the others held at their labels."""
        small = conditioned(self._graph, is_free, labels)
        part = self._run.part(small.graph, integer_costs=self._run.integer_costs)
        part.offer(labels[is_free])
        for _ in shortlist.rounds(part, rounds):
            self._worker.offer(small.lift(part.initial_labels()), regions.STEP, self._problem)
