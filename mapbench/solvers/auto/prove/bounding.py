"""Raising the bound of one node of the proof: by dual ascent, then by cycle inequalities."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from mapbench.kernels.reduction.restriction import live_counts
from mapbench.model.arrays import Floats, Ints
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.cycle_relaxation import CycleRelaxation, takes_cycles
from mapbench.solvers.auto.prove.duals import Dual
from mapbench.solvers.auto.prove.proof_tree import ProofNode
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search.spin_breeder import best_mixture
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.cuts.fusion import fuse_labels
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.spare_memory import fits


class Outcome(Enum):
    """Of a stage of the proof at one node."""

    CLOSED = auto()
    SHRUNK = auto()
    """So much that the stages begin again."""
    OPEN = auto()


@dataclass
class OpenNode:
    worker: Worker
    node: ProofNode
    problem: Subproblem
    depth: int
    label_bounds: Floats | None = None
    """Per label of the problem, once its bound has stalled."""
    has_tried_cycles: bool = False

    @property
    def target(self) -> float:
        return self.worker.store.root.target - (self.worker.store.allowance or 0.0)

    @property
    def ceiling(self) -> float:
        """A finite cost that no entry needs to pass for the bound to close the gap."""
        graph = self.problem.graph
        largest = [costs.max(where=costs < np.inf, initial=0) for costs in (graph.unary, graph.tables)]
        total = largest[0] * graph.num_variables + largest[1] * graph.weight.sum()
        return 2 * float(min(self.worker.store.root.best_cost, total)) or 1.0

    def publish(self, step: str) -> None:
        self.worker.raise_bound(self.worker.store.tree.bound, BoundSource.EXACT_METHOD, step)

    def ascend(self, patience: float) -> Outcome:
        """Sweep until doubling the sweeps closes less than the share `patience` of the gap."""
        problem, run, is_root = self.problem, self.worker.run, self.depth == 0
        ascent = DualAscent(problem.graph, problem.incidence, run.slices(), start=problem.messages)
        look, earlier = tuning.FIRST_SWEEPS * (1 + is_root), -math.inf
        hastens = (is_root and problem.is_image) or self.worker.store.allowance is not None
        while True:
            sweeps = 2 + ascent.sweeps // 4 if is_root else look
            sweeps = min(sweeps, look - ascent.sweeps)
            if not (ascent.accelerate(sweeps, run.slices) if hastens else ascent.sweep(sweeps, run.slices())):
                raise OutOfTime
            bound = problem.constant + ascent.bound()
            if bound < self.target and (labels := ascent.round(run.slices())) is not None:
                is_large = problem.graph.num_variables >= tuning.FEWEST_FUSED and problem.graph.is_pairwise
                self.offer(labels, "dual ascent")
                if is_large and not takes_cycles(problem.graph) and ascent.sweeps > 2 * tuning.FIRST_SWEEPS:
                    self.mix(labels, "fusion")
            if is_root and math.isfinite(bound):
                self.node.record(lambda: Dual(ascent.messages).step(), bound, draft=True)
                self.publish("dual ascent")
                if self.worker.store.is_done:
                    return Outcome.CLOSED
                self.worker.checkpoint()
            if bound < self.target and ascent.sweeps < look:
                continue
            gap = self.target - bound if self.target < math.inf else bound
            stalled = not bound - earlier > patience * gap or look >= tuning.MOST_SWEEPS
            self.problem = replace(problem, messages=(messages := ascent.messages))
            # Label bounds cost a full read of every table, which a sweep often does not.
            is_cheap = problem.size < tuning.CHEAP_READ or look >= 8 * tuning.FIRST_SWEEPS
            is_due = stalled or bound >= self.target or is_cheap
            if is_due and (outcome := self._conclude(Dual(messages), stalled, "dual ascent")):
                return outcome
            look, earlier = 2 * look, bound

    def add_cycles(self, narrow: Callable[[CycleRelaxation], None] | None = None) -> Outcome:
        """`narrow` is given the relaxation whenever that has settled nearly everywhere."""
        problem, worker, is_root = self.problem, self.worker, self.depth == 0
        relaxation = CycleRelaxation(
            problem.graph, problem.incidence, worker.best(problem), self.ceiling, problem.cycles
        )
        patience = tuning.ROOT_CYCLE_PATIENCE if is_root else tuning.CYCLE_PATIENCE
        history, best, self.has_tried_cycles = [-math.inf], None, True
        while not worker.run.out_of_time:
            relaxation.improve(worker.run, worker.best(problem))
            bound, rounds = problem.constant + relaxation.estimate(), relaxation.rounds
            if bound >= self.target or (bound > history[-1] and (is_root or rounds > tuning.CYCLE_LOOK)):
                best = relaxation.dual()
            history.append(max(bound, history[-1]))
            if is_due := rounds % tuning.CYCLE_LOOK == 0:
                (self.mix if is_root else self.offer)(relaxation.rounded(), "cycle inequalities")
            gained = history[-1] - history[2 * len(history) // 3]
            is_slow = not gained > patience * (self.target - history[-1])
            stalled = is_due and is_slow and rounds >= tuning.FEWEST_CYCLE_ROUNDS * (1 + is_root / 2)
            if narrow and is_due and relaxation.is_mostly_still and bound < self.target:
                narrow(relaxation)
            if history[-1] >= self.target or is_due:
                self.problem = replace(problem, cycles=relaxation.state())
                stalled = stalled or rounds >= tuning.MOST_CYCLE_ROUNDS
                if outcome := self._conclude(
                    best or relaxation.dual(), stalled, "cycle inequalities", hold=True
                ):
                    return outcome
        raise OutOfTime

    def offer(self, labels: Ints, step: str) -> None:
        self.worker.offer(labels, step, self.problem)

    def mix(self, labels: Ints, step: str) -> None:
        """For a pairwise graph. A rounding is often poor as a whole, yet right where the best is wrong."""
        worker, problem, graph = self.worker, self.problem, self.problem.graph
        if worker.store.root.best is not None and fits(bytes_needed("fuse", graph)):
            parents = [worker.best(problem), labels]
            if problem.has_spins:
                self.offer(best_mixture(worker.run, problem.spins, parents), step)
            else:
                self.offer(fuse_labels(graph, parents[0], labels, worker.run.slices()), step)
        self.offer(labels, step)

    def _conclude(self, dual: Dual, stalled: bool, step: str, hold: bool = False) -> Outcome | None:
        """Take the dual's bound, and drop the labels that it rules out. None says to go on raising it.

        `hold` keeps the problem as it is until the bound stalls, for a method that is costly to restart.
        """
        problem, node, target = self.problem, self.node, self.target
        bound, label_bounds = dual.bounds(problem.graph)
        bound, label_bounds = bound + problem.constant, label_bounds + problem.constant
        alive = label_bounds < target
        # A variable may lose every label. Keeping one of them makes that an ordinary, hopeless problem.
        alive[problem.graph.unary_start[:-1][live_counts(problem.graph, alive) == 0]] = True
        dropped = np.flatnonzero(~alive)
        is_closed = bound >= target or self.worker.store.is_done
        is_worth_it = stalled or (not hold and len(dropped) >= tuning.WORTH_DROPPING * len(alive))
        if is_closed or len(dropped) == 0 or not is_worth_it:
            node.record(dual.step, bound, draft=True)
            self.publish(step)
            self.label_bounds = label_bounds
            return Outcome.CLOSED if is_closed else Outcome.OPEN if stalled else None

        node.record(lambda: dual.step(problem.pairs(dropped)), bound)
        node.set_aside = min(node.set_aside, float(label_bounds[dropped].min()))
        self.publish(step)
        is_free = np.repeat(live_counts(problem.graph, alive) > 1, problem.graph.cardinalities)
        self.problem, self.label_bounds = problem.keeping(alive), label_bounds[alive & is_free]
        return Outcome.SHRUNK if len(dropped) >= tuning.WORTH_DROPPING / 4 * len(alive) else Outcome.OPEN
