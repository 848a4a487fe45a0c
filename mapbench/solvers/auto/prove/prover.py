"""Branch and bound. At each node the stages run in turn, and begin again whenever one shrinks the problem."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mapbench.model.arrays import Ints
from mapbench.solvers.auto import opening, tuning
from mapbench.solvers.auto.prove.bounding import OpenNode, Outcome
from mapbench.solvers.auto.prove.branching import choose_split
from mapbench.solvers.auto.prove.cycle_regions import CycleDual
from mapbench.solvers.auto.prove.cycle_relaxation import CycleRelaxation, suits_cycles
from mapbench.solvers.auto.prove.image_regions import ImageDual
from mapbench.solvers.auto.prove.parity import widen_cost_step
from mapbench.solvers.auto.prove.proof_tree import ProofNode
from mapbench.solvers.auto.prove.regions import Regions
from mapbench.solvers.auto.reduce import simplification
from mapbench.solvers.auto.reduce.components import lighter_half, separated, without
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.auto.task import Gains, Worker
from mapbench.solvers.run import Links


def prove(worker: Worker) -> None:
    Prover(worker, worker.rounds(), narrows=True).prove()


class Prover:
    """A node takes one of the `rounds`."""

    def __init__(self, worker: Worker, rounds: Iterator[None], narrows: bool = False) -> None:
        self.worker, self.store, self._rounds = worker, worker.store, rounds
        self.tree, self._certifies = worker.store.tree, worker.store.tree.keeps_steps
        self._tightening = list(tuning.TIGHTENING_BUCKETS[: -1 if self._certifies else None])
        self._is_lean, self._left, self._narrows = True, 1.0, narrows

    def prove(self) -> None:
        widen_cost_step(self.store.root)
        root = OpenNode(self.worker, self.tree, self.store.core, depth=0)
        is_complete = self._explore(root)
        root.publish("branching" if self.store.nodes > 1 else "simplification")
        if is_complete:
            self.store.is_exhausted = True

    def _explore(self, at: OpenNode) -> bool:
        """Whether the node was closed, rather than left when the rounds ran out or the gap closed."""
        if at.depth > tuning.MOST_DEPTH or next(self._rounds, False) is False:
            return False
        self.store.nodes += 1
        stages = (
            self._simplify,
            partial(self._eliminate, effort=0),
            self._prove_image,
            self._ascend,
            partial(self._eliminate, effort=1),
            self._add_cycles,
            partial(self._eliminate, effort=2),
            self._tighten,
            self._ascend_to_the_end,
            self._separate,
        )
        outcome = Outcome.SHRUNK
        while outcome == Outcome.SHRUNK:
            for stage in stages:
                self.worker.run.pause()
                if self.store.is_done:
                    return False
                if (outcome := stage(at)) != Outcome.OPEN:
                    break
                if at.depth == 0:
                    self.store.take_core(at.problem, self._is_lean)
        if outcome == Outcome.OPEN:
            return self._split(at)
        done, self._left = 0.5**at.depth / self._left, max(self._left - 0.5**at.depth, 1e-300)
        self.worker.advance(done)
        return True

    def _simplify(self, at: OpenNode) -> Outcome:
        # A region's warm start drops labels far sooner than dominance does, and elimination would lose it.
        if at.depth == 0 and (at.problem is not self.store.whole or at.problem.messages is None):
            problem = simplification.simplified(self.worker.run, at.problem, at.node, self.store)
        else:
            problem = simplification.without_forbidden(self.worker.run, at.problem, at.node)
        if problem is None:
            return Outcome.CLOSED
        if at.depth == 0:
            self.worker.advance(1 - (1 + len(problem.graph.unary)) / (1 + len(at.problem.graph.unary)))
        at.problem = problem
        at.node.settle(problem.constant)
        return Outcome.CLOSED if problem.constant >= at.target else Outcome.OPEN

    def _eliminate(self, at: OpenNode, effort: int) -> Outcome:
        """Within as many operations as cost little beside the work done, or beside what would come next."""
        problem = at.problem
        if effort == 1 and not self._has_cycles_left(at):
            return Outcome.OPEN
        budgets = (
            max(tuning.QUICK_OPERATIONS, tuning.OPERATIONS_PER_ENTRY * problem.size),
            2 * tuning.STALLED_OPERATIONS * problem.graph.num_variables,
            tuning.OPERATIONS_PER_NODE * (self.store.nodes + tuning.NODES_AHEAD * (at.depth == 0)),
        )
        most = tuning.MOST_CHECKABLE_OPERATIONS if self._certifies else tuning.MOST_OPERATIONS
        budget, run = min(max(budgets[: effort + 1]), most), self.worker.run.part(problem.graph)
        run.links = problem.links
        is_known = problem.graph is self.store.root.graph and budget <= self.store.failed_budget
        largest = tuning.MOST_CHECKABLE_BUCKET if self._certifies else math.inf
        if is_known or (tree := opening.eliminated(run, budget, largest)) is None:
            return Outcome.OPEN
        self.worker.offer(tree.decode(), "elimination", problem)
        bound = problem.constant + tree.value()
        at.node.record(lambda: {"step": "solve", "variables": problem.names[tree.order]}, bound)
        if at.depth == 0:
            at.publish("elimination")
        return Outcome.CLOSED

    def _prove_image(self, at: OpenNode) -> Outcome:
        if self._narrows and at.problem.is_image and self.store.root.best is not None:
            self._narrows, dual = False, ImageDual(at)
            for _ in zip(self._rounds, dual.rounds(self._proved_region), strict=False):
                pass
            at.problem = replace(at.problem, messages=dual.ascent.messages)
        return Outcome.OPEN

    def _proved_region(self, region: Subproblem, labels: Ints, nodes: int, allowance: float) -> Store:
        return self._proved_apart(region, labels, itertools.islice(self._rounds, nodes), allowance)

    def _ascend(self, at: OpenNode) -> Outcome:
        return at.ascend(tuning.PATIENCE)

    def _ascend_to_the_end(self, at: OpenNode) -> Outcome:
        """Once nothing is left to tighten, since the root's messages serve the whole tree."""
        is_last = at.depth == 0 and self.store.allowance is None and not suits_cycles(at.problem.graph)
        return at.ascend(tuning.ROOT_PATIENCE) if is_last else Outcome.OPEN

    def _has_cycles_left(self, at: OpenNode) -> bool:
        return not at.has_tried_cycles and suits_cycles(at.problem.graph)

    def _add_cycles(self, at: OpenNode) -> Outcome:
        if not self._has_cycles_left(at):
            return Outcome.OPEN
        efforts, problem = itertools.count(), at.problem

        def narrow(relaxation: CycleRelaxation) -> None:
            effort = next(efforts)
            regions = Regions(at, CycleDual(problem, relaxation), self._proved_region)
            regions.prove(tuning.CYCLE_MARGIN + 2 * effort, 1 + effort // 2)

        is_large = problem.graph.num_variables >= tuning.FEWEST_NARROWED
        return at.add_cycles(narrow if self._narrows and at.depth == 0 and is_large else None)

    def _tighten(self, at: OpenNode) -> Outcome:
        """Eliminating with larger buckets joins factors into clusters, over which the LP is tighter."""
        while at.depth == 0 and self._tightening and not at.problem.has_spins:
            problem, bucket = at.problem, self._tightening.pop(0)
            at.problem = simplification.without_low_degrees(self.worker.run, problem, at.node, bucket)
            if at.problem is not problem:
                self._is_lean = False
                self.store.shrank("cluster tightening", problem, at.problem)
                return Outcome.SHRUNK
        return Outcome.OPEN

    def _separate(self, at: OpenNode) -> Outcome:
        """Prove half of the components on their own, since branching on them together would multiply."""
        problem, worker = at.problem, self.worker
        if at.depth or (inside := lighter_half(problem)) is None:
            return Outcome.OPEN
        labels, names = worker.best(problem), problem.names[inside]
        part = Subproblem.root(Links(separated(problem.graph, inside)), names)
        store = self._proved_apart(
            part, labels[inside], self._rounds, self.store.allowance and self.store.allowance / 2
        )
        run = store.root
        if not store.is_done:
            return Outcome.OPEN
        at.node.parts.append(store.tree)
        at.node.record(lambda: {"step": "part", "variables": names})
        if run.best is None:
            at.node.settle(math.inf)
            return Outcome.CLOSED
        labels[inside] = run.best
        worker.offer(labels, "components", problem)
        bound = max(store.tree.bound, run.safe_bound(store.tree.bound))
        at.problem = self.store.shrank("components", problem, without(problem, inside, labels, bound))
        return Outcome.SHRUNK

    def _proved_apart(
        self, problem: Subproblem, labels: Ints, rounds: Iterator[None], allowance: float | None
    ) -> Store:
        # A region has taken messages into its costs.
        run = self.worker.run.part(
            problem.graph, integer_costs=self.store.root.integer_costs and allowance is None
        )
        run.offer(labels)
        store = Store(run, problem, self._certifies)
        store.allowance = allowance
        Prover(replace(self.worker, store=store, problem=problem, run=run, gains=Gains()), rounds).prove()
        self.store.nodes += store.nodes
        return store

    def _split(self, at: OpenNode) -> bool:
        problem, node = at.problem, at.node
        assert at.label_bounds is not None
        gap = min(at.target, at.ceiling + problem.constant) - at.label_bounds.min()
        variable, halves = choose_split(problem, at.label_bounds, gap)
        node.sides, is_complete = (ProofNode(self._certifies), ProofNode(self._certifies)), True
        node.record(lambda: {"step": "split", "variable": int(problem.names[variable]), "labels": halves[0]})
        for side, other_half in zip(node.sides, reversed(halves), strict=True):
            alive = np.ones(len(problem.graph.unary), bool)
            alive[problem.graph.unary_start[variable] + other_half] = False
            is_complete &= self._explore(OpenNode(self.worker, side, problem.keeping(alive), at.depth + 1))
        node.collapse()
        return is_complete
