"""Raising the bound of one node of the proof: by dual ascent, then by cycle inequalities."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapbench.kernels.restriction import live_counts
from mapbench.model.arrays import Floats
from mapbench.solvers.auto.cycle_relaxation import CycleRelaxation
from mapbench.solvers.auto.duals import Dual
from mapbench.solvers.auto.proof_tree import ProofNode
from mapbench.solvers.auto.subproblem import Subproblem
from mapbench.solvers.messages.dual_ascent import DualAscent

if TYPE_CHECKING:
    from mapbench.solvers.auto.prover import Prover

_WORTH_DROPPING = 0.2
"""The share of the labels that makes it better to shrink the problem now than to go on raising its bound."""


class Raised(NamedTuple):
    problem: Subproblem | None
    """What is left to prove; None if the node is closed."""
    label_bounds: Floats | None = None
    """Per label of that problem, if its bound has stalled; None if it has shrunk instead."""


@dataclass
class Bounding:
    prover: "Prover"
    node: ProofNode
    problem: Subproblem
    is_root: bool

    def by_messages(self, patience: float) -> Raised:
        """Sweep until doubling the sweeps closes less than the share `patience` of the gap."""
        prover, problem, run = self.prover, self.problem, self.prover.run
        ascent = DualAscent(problem.graph, problem.incidence, run.slices(), start=problem.messages)
        checkpoint, earlier = (8 if self.is_root else 4), -math.inf
        while True:
            sweeps = 2 + ascent.sweeps // 4 if self.is_root else checkpoint - ascent.sweeps
            if not ascent.sweep(min(sweeps, checkpoint - ascent.sweeps), run.slices()):
                return Raised(None)
            bound = problem.constant + ascent.bound()
            if bound < prover.target and (labels := ascent.round(run.slices())) is not None:
                prover.suggest(problem, labels, fuse=ascent.sweeps > 8)
            if self.is_root and math.isfinite(bound):
                self.node.record(lambda: Dual(ascent.messages).step(), bound, draft=True)
                prover.publish("dual ascent")
                if prover.is_done:
                    return Raised(None)
            if bound < prover.target and ascent.sweeps < checkpoint:
                continue
            gap = prover.target - bound if prover.target < math.inf else bound
            stalled = not bound - earlier > patience * gap or checkpoint >= 1 << 14
            self.problem = problem = replace(problem, messages=ascent.messages)
            # Label bounds cost a full read of every table, which a sweep often does not.
            if stalled or bound >= prover.target or problem.size < 1 << 22 or checkpoint >= 32:
                assert problem.messages is not None
                if raised := self._conclude(Dual(problem.messages), stalled, "dual ascent"):
                    return raised
            checkpoint, earlier = 2 * checkpoint, bound

    def by_cycles(self, patience: float) -> Raised:
        prover, problem, run = self.prover, self.problem, self.prover.run
        labels, ceiling = prover.reference(problem), prover.ceiling(problem)
        relaxation = CycleRelaxation(problem.graph, problem.incidence, labels, ceiling, problem.cycles)
        history = [-math.inf]
        best: Dual | None = None
        while not run.out_of_time:
            relaxation.improve(run, prover.reference(problem))
            bound = problem.constant + relaxation.estimate()
            if bound >= prover.target or (bound > history[-1] and (self.is_root or relaxation.rounds > 8)):
                best = relaxation.dual()
            history.append(max(bound, history[-1]))
            is_due = relaxation.rounds % 8 == 0
            if is_due:
                prover.offer(problem, relaxation.rounded(), "cycle inequalities")
            gained = history[-1] - history[2 * len(history) // 3]
            stalled = (
                is_due
                and relaxation.rounds >= (48 if self.is_root else 32)
                and not gained > patience * (prover.target - history[-1])
            )
            if history[-1] >= prover.target or is_due:
                self.problem = replace(problem, cycles=relaxation.state())
                raised = self._conclude(
                    best or relaxation.dual(),
                    stalled or relaxation.rounds >= 4096,
                    "cycle inequalities",
                    hold=True,
                )
                if raised:
                    return raised
        return Raised(None)

    def _conclude(self, dual: Dual, stalled: bool, step: str, hold: bool = False) -> Raised | None:
        """Take the dual's bound, and drop the labels that it rules out. None says to go on raising it.

        `hold` keeps the problem as it is until the bound stalls, for a method that is costly to restart.
        """
        prover, problem, node = self.prover, self.problem, self.node
        bound, label_bounds = dual.bounds(problem.graph)
        bound, label_bounds = bound + problem.constant, label_bounds + problem.constant
        alive = label_bounds < prover.target
        dropped = np.flatnonzero(~alive)
        if bound >= prover.target or prover.is_done:
            node.record(dual.step, bound, draft=True)
            prover.publish(step)
            return Raised(None)
        if len(dropped) == 0 or not (stalled or (not hold and len(dropped) >= _WORTH_DROPPING * len(alive))):
            node.record(dual.step, bound, draft=True)
            prover.publish(step)
            return Raised(problem, label_bounds) if stalled else None

        # A variable may lose every label. Keeping one of them makes that an ordinary, hopeless problem.
        emptied = live_counts(problem.graph, alive) == 0
        alive[problem.graph.unary_start[:-1][emptied]] = True
        dropped = np.flatnonzero(~alive)
        node.record(lambda: dual.step(problem.pairs(dropped)), bound)
        node.set_aside = min(node.set_aside, float(label_bounds[dropped].min()))
        prover.publish(step)
        smaller = problem.keeping(alive)
        if len(dropped) >= _WORTH_DROPPING / 4 * len(alive):
            return Raised(smaller)
        is_free = np.repeat(live_counts(problem.graph, alive) > 1, problem.graph.cardinalities)
        return Raised(smaller, label_bounds[alive & is_free])
