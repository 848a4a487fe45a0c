"""For images: raise the dual until it decides most variables, then search and prove the rest by regions."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.kernels.reduction.restriction import conditioned
from mapbench.model.arrays import Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.bounding import OpenNode
from mapbench.solvers.auto.prove.duals import Dual
from mapbench.solvers.auto.prove.undecided import Narrowed, distances_from, undecided
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.cuts import shortlist
from mapbench.solvers.cuts.fusion import fuse_labels
from mapbench.solvers.messages.dual_ascent import DualAscent

_STEP = "undecided regions"


class Narrowing:
    """The regions' problem is only a relaxation, so its proofs stand beside the node's own."""

    def __init__(self, at: OpenNode, proved_apart: Callable[[Subproblem, Ints, int, float], Store]) -> None:
        self._at, self._worker, self._problem = at, at.worker, at.problem
        self._graph, self._run, self._proved_apart = at.problem.graph, at.worker.run, proved_apart
        spare, at.worker.store.spare_ascent = at.worker.store.spare_ascent, None
        is_spare_fit = spare is not None and spare.graph is self._graph
        self.ascent = (
            spare
            if spare and is_spare_fit
            else DualAscent(self._graph, at.problem.incidence, self._run.slices())
        )
        self._solved: dict[bytes, tuple[Store, int]] = {}
        """The last regions' results, and the nodes that each was allowed."""

    def rounds(self) -> Iterator[None]:
        """Each goes further than the last, until too much is undecided."""
        earlier, is_rising = -math.inf, True
        for done in itertools.count():
            if is_rising:
                bound = self._ascend(tuning.FIRST_NARROWING << done)
                is_rising, earlier = bound - earlier > tuning.ROOT_PATIENCE * (self._at.target - bound), bound
            yield
            inside, margin = np.zeros(self._graph.num_variables, bool), tuning.MARGIN + done
            self._search(
                self._distances(self._worker.best(self._problem), inside, margin) <= margin, done + 3
            )
            labels = self._worker.best(self._problem)
            for _ in range(tuning.GROWTHS + done):
                yield
                distances = self._distances(labels, inside, margin + tuning.PULL)
                inside |= distances <= margin
                if inside.mean() > tuning.MOST_UNDECIDED:
                    if is_rising:
                        break
                    return
                near = np.flatnonzero(distances <= margin + tuning.PULL)
                inward = np.argsort(-np.where(inside[near], 0, distances[near]), kind="stable")
                self.ascent.draw_inward(near[inward], tuning.PULL_PASSES, self._run.slices)
                self._prove(inside, labels, tuning.FIRST_REGION_NODES * tuning.REGION_GROWTH**done)
                if not len(near):
                    break

    def _ascend(self, sweeps: int) -> float:
        ascent, at = self.ascent, self._at
        while True:
            step = min(2 + ascent.sweeps // 2, sweeps - ascent.sweeps)
            if not ascent.accelerate(step, self._run.slices):
                raise OutOfTime
            bound = self._problem.constant + ascent.bound()
            at.node.record(lambda: Dual(ascent.messages).step(), bound, draft=True)
            at.publish("dual ascent")
            if ascent.sweeps >= sweeps or bound >= at.target:
                break
        if (labels := ascent.round(self._run.slices())) is not None:
            at.suggest(labels, fuse=True)
        self._worker.store.spare_ascent = None
        return bound

    @property
    def _negligible(self) -> float:
        """A quarter of the gap that counts as closed."""
        return (self._worker.store.root.best_cost - self._at.target) / 4

    def _distances(self, labels: Ints, inside: Ints, most: int) -> Ints:
        return distances_from(
            self._graph, undecided(self._graph, self.ascent, labels, self._negligible, inside), most
        )

    def _search(self, is_free: Ints, rounds: int) -> None:
        """With the others held at the best labels."""
        labels = self._worker.best(self._problem)
        small = conditioned(self._graph, is_free, labels)
        part = self._run.part(small.graph, integer_costs=self._run.integer_costs)
        part.offer(labels[is_free])
        for _ in shortlist.rounds(part, rounds):
            self._worker.offer(small.lift(part.initial_labels()), _STEP, self._problem)

    def _prove(self, inside: Ints, labels: Ints, nodes: int) -> None:
        """Writes each region's best into `labels`. A region that is as it was keeps its result."""
        narrowed, before, self._solved = Narrowed.of(self._problem, self.ascent, inside), self._solved, {}
        bound, parts = narrowed.constant, []
        for variables, region in narrowed.regions():
            store, allowed = before.get(key := variables.tobytes() + region.graph.unary.tobytes(), (None, 0))
            if store is None or not (store.is_done or allowed == nodes):
                allowance = 2 * self._negligible * len(variables) / narrowed.graph.num_variables
                store = self._proved_apart(region, labels[variables], nodes, allowance)
            self._solved[key], labels[variables] = (store, nodes), store.root.initial_labels()
            bound += store.root.safe_bound(store.tree.bound)
            parts.append((region.names, store.tree))

        def proof() -> list[list[Step]]:
            steps = [
                narrowed.step(self.ascent),
                *({"step": "part", "variables": names} for names, _ in parts),
            ]
            return [steps, *(node for _, tree in parts for node in tree.flattened())]

        replace(self._worker, problem=self._problem).prove(bound, _STEP, proof)
        best = self._worker.best(self._problem)
        self._worker.offer(fuse_labels(self._graph, best, labels, self._run.slices()), _STEP, self._problem)
