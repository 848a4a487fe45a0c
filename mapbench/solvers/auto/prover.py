"""Branch and bound: simplify, eliminate if that is cheap, else raise the bound, drop labels and split."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.memory import fits
from mapbench.kernels.spins import has_spin_form
from mapbench.model.arrays import Floats, Ints
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.auto import simplification
from mapbench.solvers.auto.bounding import Bounding, Raised
from mapbench.solvers.auto.branching import choose_split
from mapbench.solvers.auto.cheap_elimination import QUICK_OPERATIONS, eliminated
from mapbench.solvers.auto.components import without_small_parts
from mapbench.solvers.auto.cycle_relaxation import suits_cycles, takes_cycles
from mapbench.solvers.auto.ledger import Ledger
from mapbench.solvers.auto.proof_tree import ProofNode
from mapbench.solvers.auto.subproblem import Subproblem
from mapbench.solvers.cuts.fusion import fuse_labels
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.run import Run

_MOST_OPERATIONS, _MOST_CHECKABLE_OPERATIONS = 6e8, 1e8
"""At most 2.4 GB of messages for us; and seconds of work for the checker."""
_MAX_DEPTH = 200
_FUSED_VARIABLES = 500
_MAX_ORDERED_VARIABLES = 300_000


@dataclass
class Prover:
    root: Run
    """Holds the best labels and the bound, and may be shared with searches on other threads."""
    run: Run
    """This thread's own, for its clock and random numbers."""
    ledger: Ledger
    certify: bool
    max_nodes: float = math.inf
    names: Ints | None = None
    """The model's index of each variable, when `root` is a part of it."""
    on_core: Callable[[Subproblem, bool], None] = lambda *_: None
    """Given each smaller form of the root problem, and whether branching starts on it."""
    failed_budget: float = 0.0
    """The operations within which a search has already found no order for the root's graph."""
    nodes: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._tightening = [1 << 7, 1 << 10, 1 << 13][: 2 if self.certify else 3]
        self.tree = ProofNode(self.certify)
        self.core = Subproblem.root(self.root.graph, self.names)
        """Anything cheaper than the best labels and than `tree.set_aside` has its match in here."""
        self._untightened: Subproblem | None = None

    def prove(self) -> None:
        with contextlib.suppress(OutOfTime):
            self._explore(self.tree, self.core, depth=0)
        self.publish("branching" if self.tree.sides or self.nodes > 1 else "simplification")
        self.hand_in_proof()

    @property
    def is_done(self) -> bool:
        """Whether the gap is closed; and if a certificate is wanted, closed by this proof."""
        return (
            self.root.closes_gap(self.root.safe_bound(self.tree.bound))
            if self.certify
            else self.root.gap_closed
        )

    @property
    def lean_core(self) -> Subproblem:
        """The core before cluster tightening, whose large tables slow an outside solver."""
        return self._untightened or self.core

    @property
    def target(self) -> float:
        return self.root.target

    def publish(self, step: str) -> None:
        self.ledger.raise_bound(self.root, self.tree.bound, BoundSource.EXACT_METHOD, step)
        if not self.tree.sides:
            self.hand_in_proof()

    def hand_in_proof(self) -> None:
        """Between steps, so that Ctrl-C in the middle of a long one still finds a whole proof."""
        if self.certify:
            steps = [list(steps) for steps in self.tree.flattened()]
            self.root.proof = steps, self.root.safe_bound(self.tree.bound)

    def offer(self, problem: Subproblem, labels: Ints, step: str) -> None:
        if problem.constant + total_cost(problem.graph, labels) < self.root.best_cost:
            self.ledger.offer(self.root, problem.lift(labels), step)

    def suggest(self, problem: Subproblem, labels: Ints, fuse: bool) -> None:
        """Offer a rounding of the dual. It is often poor as a whole, yet right where the best is wrong."""
        self.offer(problem, labels, "dual ascent")
        is_large = problem.graph.num_variables >= _FUSED_VARIABLES and not takes_cycles(problem.graph)
        is_fusible = fuse and is_large and problem.graph.is_pairwise and self.root.best is not None
        if is_fusible and fits(bytes_needed("fuse", problem.graph)):
            fused = fuse_labels(problem.graph, self.reference(problem), labels, self.run.slices())
            self.offer(problem, fused, "fusion")

    def reference(self, problem: Subproblem) -> Ints:
        return problem.project(self.root.initial_labels())

    def ceiling(self, problem: Subproblem) -> float:
        """A finite cost that no entry needs to pass for the bound to close the gap."""
        graph = problem.graph
        largest = [costs.max(where=costs < np.inf, initial=0) for costs in (graph.unary, graph.tables)]
        total = largest[0] * graph.num_variables + largest[1] * graph.weight.sum()
        return 2 * float(min(self.root.best_cost, total)) or 1.0

    def for_part(self, part: Run, names: Ints) -> "Prover":
        return Prover(part, part, Ledger(), self.certify, self.max_nodes - self.nodes, names)

    def _explore(self, node: ProofNode, problem: Subproblem | None, depth: int) -> None:
        self.nodes += 1
        label_bounds, tried_cycles = None, False
        while problem is not None:
            if self.run.out_of_time or self.is_done or self.nodes > self.max_nodes:
                raise OutOfTime
            if label_bounds is None:
                if depth == 0:
                    problem = simplification.simplified(self.run, problem, node, self.ledger)
                else:
                    problem = simplification.without_forbidden(self.run, problem, node)
                if problem is None:
                    return
            if depth == 0:
                self.core = problem
                self.on_core(problem, False)
            node.settle(problem.constant)
            if problem.constant >= self.target:
                return
            stalled = label_bounds is not None
            is_last_resort = stalled and (tried_cycles or not suits_cycles(problem.graph))
            budget = self._elimination_budget(problem, depth, stalled, is_last_resort)
            if self._eliminated(node, problem, budget):
                return
            bounding = Bounding(self, node, problem, is_root=depth == 0)
            if not stalled:
                quick = depth > 0 or suits_cycles(problem.graph)
                raised = bounding.by_messages(patience=0.2 if quick else 0.02)
            elif not tried_cycles and suits_cycles(problem.graph):
                raised, tried_cycles = bounding.by_cycles(patience=0.15 if depth else 0.1), True
            elif depth == 0 and (tighter := self._tightened(node, problem)):
                raised = Raised(tighter)
            elif depth == 0 and (rest := without_small_parts(self, node, problem)):
                raised = Raised(rest)
            else:
                assert label_bounds is not None
                return self._split(node, problem, label_bounds, depth)
            problem, label_bounds = raised

    def _elimination_budget(
        self, problem: Subproblem, depth: int, stalled: bool, is_last_resort: bool
    ) -> float:
        """As many operations as cost little beside the work done, or beside what would come next."""
        budget = max(QUICK_OPERATIONS, 8 * problem.size)
        if stalled:
            budget = max(budget, 2e4 * problem.graph.num_variables)
        if is_last_resort:
            budget = max(budget, 2e6 * self.nodes + (0 if depth else 1e8))
        return min(budget, _MOST_CHECKABLE_OPERATIONS if self.certify else _MOST_OPERATIONS)

    def _eliminated(self, node: ProofNode, problem: Subproblem, budget: float) -> bool:
        graph = problem.graph
        if graph.num_variables > _MAX_ORDERED_VARIABLES or (
            graph is self.root.graph and budget <= self.failed_budget
        ):
            return False
        part = self.run.part(graph)
        plan = cheap_order(part, budget)
        if plan is None or (self.certify and plan.largest_bucket > 1 << 24):
            return False
        tree = eliminated(part, plan)
        self.offer(problem, tree.decode(), "elimination")
        node.record(
            lambda: {"step": "solve", "variables": problem.names[plan.order]}, problem.constant + tree.value()
        )
        if node is self.tree:
            self.publish("elimination")
        return True

    def _tightened(self, node: ProofNode, problem: Subproblem) -> Subproblem | None:
        """Eliminating with larger buckets joins factors into clusters, over which the LP is tighter."""
        while self._tightening and not has_spin_form(problem.graph):
            tighter = simplification.without_low_degrees(self.run, problem, node, self._tightening.pop(0))
            if tighter is not problem:
                self._untightened = self._untightened or problem
                self.ledger.shrank("cluster tightening", problem, tighter)
                return tighter
        return None

    def _split(self, node: ProofNode, problem: Subproblem, label_bounds: Floats, depth: int) -> None:
        if depth >= _MAX_DEPTH:
            return
        if depth == 0:
            self.on_core(problem, True)
        gap = min(self.target, self.ceiling(problem) + problem.constant) - label_bounds.min()
        variable, halves = choose_split(problem, label_bounds, gap)
        node.sides = (ProofNode(self.certify), ProofNode(self.certify))
        node.record(lambda: {"step": "split", "variable": int(problem.names[variable]), "labels": halves[0]})
        for side, other_half in zip(node.sides, reversed(halves), strict=True):
            alive = np.ones(len(problem.graph.unary), bool)
            alive[problem.graph.unary_start[variable] + other_half] = False
            self._explore(side, problem.keeping(alive), depth + 1)
        node.collapse()
