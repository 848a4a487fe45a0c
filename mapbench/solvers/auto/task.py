"""What a task is, and what it is given to work with."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from mapbench.certificates.certificate import Step
from mapbench.kernels.factor_graph import total_cost
from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.run import Run


@dataclass(frozen=True)
class Task:
    name: str
    work: Callable[["Worker"], object]
    share: float | Callable[[Subproblem], float]
    """Its first share: beside the other searches, or if it `proves` their sum. 0 if it does not apply."""
    memory: str | None = None
    """The name of its forecast in `runtime.memory`, unless that is its own."""
    on: Literal["whole", "searched", "core", "lean_core"] = "whole"
    """The store's problem that it takes. When that changes, it starts afresh after its round."""
    wait: float | Callable[[Subproblem], float] = 1
    """Its share times the work before its first turn, in the run's first rounds. An idle core ends it."""
    proves: bool = False
    bounds_late: bool = False
    """Whether its first useful bound takes long, and is so much the best that a timed run owes it."""
    copies: bool = False
    """Whether one may run on each thread."""
    is_finite: bool = False
    """Whether it ends once it has nothing to gain, and so keeps its share until then."""
    is_lumpy: bool = False
    """Whether its gains come only at the ends of long rounds."""
    again: bool = False
    """Whether, once it has ended, better labels from another task give it more to do."""
    repeats: bool = True
    """False if its rounds depend on the clock."""
    needs_factors: bool = True
    """False for a search that has constraints to work on."""
    after: str | None = None
    """It takes up that task's work, and so starts before its end only on an idle core."""
    instead_of: str | None = None
    """It runs only if that task was left out for its memory."""


@dataclass
class Gains:
    energy: float = 0.0
    own_best: float = math.inf
    """The lowest cost that it has offered."""
    gap: float = 0.0
    """The sum of -ln(the share of the gap or of the work that was left)."""


@dataclass
class Worker:
    """One thread's way to the store."""

    store: Store
    problem: Subproblem
    run: Run
    """On the problem's graph, with random numbers of its own."""
    checkpoint: Callable[[], None] = lambda: None
    """A place where a repeatable run, too, may give another task a turn."""
    may_go_on: Callable[[], bool] = lambda: True
    """Asked before each round."""
    gains: Gains = field(default_factory=Gains)

    def rounds(self) -> Iterator[None]:
        while not (self.run.out_of_time or self.store.is_done) and self.may_go_on():
            yield
            self.checkpoint()

    def best(self, problem: Subproblem | None = None) -> Ints:
        """The best labels so far, or else any."""
        return (problem or self.problem).project(self.store.root.initial_labels())

    def offer(self, labels: Ints, step: str, problem: Subproblem | None = None) -> None:
        """The first feasible labels count as no gain."""
        root, problem = self.store.root, problem or self.problem
        cost = problem.constant + total_cost(problem.graph, labels)
        self.gains.own_best = min(self.gains.own_best, cost)
        if cost >= root.best_cost:
            return
        labels = problem.lift(labels)
        with root.lock:
            before = root.best_cost
            root.offer(labels)
            gain = before - root.best_cost if before < math.inf else 0.0
            self.store.book(step, energy_gain=gain, bound_gain=0.0)
            self.gains.energy += gain

    def raise_bound(
        self, bound: float, source: BoundSource, step: str, rounding: float | None = None
    ) -> None:
        """On the root's cost."""
        root = self.store.root
        with root.lock:
            before, gap = root.bound, root.best_cost - root.bound
            root.raise_bound(bound, source, rounding)
            gain = root.bound - before if root.bound > before else 0.0
            self.store.book(step, energy_gain=0.0, bound_gain=gain)
            if gain:
                self.advance(gain / (gap if gap < math.inf else root.bound))

    def prove(self, bound: float, step: str, nodes: Callable[[], list[list[Step]]]) -> None:
        """A bound on the problem, its constant included, and the proof that starts from that problem."""
        self.raise_bound(min(self._set_aside, bound), BoundSource.EXACT_METHOD, step)
        self.store.take_proof(self.problem, self.store.root.safe_bound(bound), nodes)

    def adopt_proof(self, part: Run) -> None:
        """Of a `linked` run."""
        if proof := part.proof:
            problem, bound = self.problem, proof[1]
            bound = self.store.root.safe_bound(problem.constant + bound) if problem.lifts else bound
            self.store.take_proof(problem, bound, lambda: proof[0])

    @property
    def _set_aside(self) -> float:
        """A bound on the labels that were dropped on the way to the problem."""
        return self.store.derivations.get(self.problem.links, self.store.tree).set_aside

    def advance(self, share: float) -> None:
        """Note that this share of what the proof had left is done."""
        self.gains.gap -= math.log1p(-share) if share < 1 else -1.0

    def linked(self, step: str, seconds: float = math.inf, listens: bool = True) -> Run:
        """A run for a plain solver. It reports to the store, and if it `listens` gets the best at pauses."""
        problem, root, set_aside = self.problem, self.store.root, self._set_aside
        part = self.run.part(problem.graph, seconds, root.integer_costs)
        part.wants_proof = self.store.tree.keeps_steps and problem.links in self.store.derivations
        part.start, given, reported, bound = self.best() if listens else None, None, None, 0.0

        def forward(_: float, cost: float, __: float) -> None:
            nonlocal given, reported, bound
            if part.best is not None and part.best is not reported:
                reported, before = part.best, root.best
                self.offer(reported, step)
                given = root.best if before is given else given
            if part.bound > bound:
                bound, rounding = part.bound, None if problem.lifts else part.bound_rounding
                self.raise_bound(min(set_aside, problem.constant + bound), part.bound_source, step, rounding)
            root.note_progress(problem.constant + cost)
            if not listens:
                self.gains.own_best = min(self.gains.own_best, problem.constant + cost)

        def take_in() -> None:
            nonlocal given, reported
            if listens and root.best is not given:
                given, reported = root.best, self.best()
                if (cost := total_cost(problem.graph, reported)) < part.best_cost:
                    part.keep(reported, cost)
                reported = part.best

        def pause() -> None:
            self.adopt_proof(part)
            self.run.pause()
            take_in()

        take_in()
        part.on_progress, part.pause = forward, pause
        return part
