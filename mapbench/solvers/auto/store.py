"""What `auto`'s tasks share: the best labels and bound, the model's smallest form, and who gained what."""

import math
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from mapbench.certificates.certificate import Step
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.proof_tree import ProofNode
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.solvers.run import Run

Shared = TypeVar("Shared")


class Store:
    def __init__(self, root: Run, whole: Subproblem, certifies: bool, failed_budget: float = 0.0) -> None:
        self.root, self.whole, self.tree = root, whole, ProofNode(certifies)
        self.searched = whole.with_fields()
        """What searches work on. It changes seldom, since they must then start afresh."""
        # A certificate has no rule for symmetry.
        self.core = self.lean_core = whole if certifies else self.searched
        """Anything cheaper than the best labels and than `tree.set_aside` has its match in these.

        The lean one is from before cluster tightening, whose large tables slow an outside solver.
        """
        self.nodes, self.failed_budget = 0, failed_budget
        """Of the proof; and the operations within which no order was found for the root's graph."""
        self.is_exhausted = False
        """Whether a search has ruled out all that floating point can."""
        self.allowance: float | None = None
        """For an undecided region: how far below its best labels a bound may stay."""
        self.spare_ascent: DualAscent | None = None
        """One that a search has finished with, for the prover to go on from."""
        self.derivations = WeakKeyDictionary({whole.links: self.tree.derivation()})
        """Of the whole problem and the cores."""
        self._steps: dict[str, dict[str, float]] = {}
        self._shared: dict[str, tuple[Subproblem, Any]] = {}

    @property
    def is_done(self) -> bool:
        """Whether the gap is closed; and if a certificate is wanted, closed by its proof."""
        root, tree = self.root, self.tree
        if self.is_exhausted or not tree.keeps_steps:
            return self.is_exhausted or root.gap_closed
        return root.closes_gap(max(root.safe_bound(tree.bound), root.proof[1] if root.proof else 0.0))

    @property
    def hope(self) -> float:
        """1 if the gap is small enough for branching to close, and less as it grows."""
        root = self.root
        if not root.bound < root.best_cost < math.inf:
            return 1.0
        gap = (1 - root.bound / root.best_cost) * self.lean_core.graph.num_variables
        return max(min(1.0, tuning.BRANCHABLE_GAP / max(gap, 1.0)), tuning.LEAST_HOPE)

    def take_core(self, core: Subproblem, is_lean: bool) -> None:
        if core.links is self.core.links:
            return
        self.derivations[core.links] = self.tree.derivation()
        self.core, self.lean_core, searched = core, core if is_lean else self.lean_core, self.searched
        if (
            core.graph.num_factors
            and len(core.graph.unary) < tuning.SMALLER_CORE * len(searched.graph.unary)
            and core.size < tuning.LARGER_TABLES * searched.size
        ):
            self.searched = core

    def take_proof(self, problem: Subproblem, bound: float, nodes: Callable[[], list[list[Step]]]) -> None:
        """Keep a proof that starts from `problem`, if the whole problem's is then the best so far."""
        root = self.root
        if not self.tree.keeps_steps or (before := self.derivations.get(problem.links)) is None:
            return
        if (bound := min(bound, root.safe_bound(before.set_aside))) > (root.proof[1] if root.proof else 0):
            (opening, *parts), (first, *children) = before.flattened(), nodes()
            self._keep([opening + first, *parts, *children], bound)

    def _keep(self, proof: list[list[Step]], bound: float) -> None:
        with self.root.lock:
            if self.root.proof is None or bound > self.root.proof[1]:
                self.root.proof = proof, bound

    def shared(self, name: str, problem: Subproblem, make: Callable[[], Shared]) -> Shared:
        """One object for all the copies of a task that work on `problem`."""
        with self.root.lock:
            if name not in self._shared or self._shared[name][0] is not problem:
                self._shared[name] = problem, make()
            return self._shared[name][1]

    def shrank(self, step: str, before: Subproblem, after: Subproblem) -> Subproblem:
        self.book(step, variables_removed=before.graph.num_variables - after.graph.num_variables)
        self.book(step, labels_removed=len(before.graph.unary) - len(after.graph.unary))
        return after

    def book(self, step: str, **gains: float) -> None:
        with self.root.lock:
            totals = self._steps.setdefault(step, {})
            for name, gain in gains.items():
                totals[name] = totals.get(name, 0) + gain

    def leave_out(self, task: str, why: object) -> None:
        self.root.details.setdefault("left_out", {})[task] = str(why) or "an allocation failed"

    def report(self) -> None:
        """Tasks may still be at work. The bound is read first, since a proof only grows."""
        root, tree = self.root, self.tree
        with root.lock:
            root.details["steps"] = [{"step": step, **totals} for step, totals in self._steps.items()]
        if tree.keeps_steps:
            bound = root.safe_bound(tree.bound)
            self._keep(list(tree.flattened()), bound)
