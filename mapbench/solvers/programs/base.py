"""What the three solvers share: the memory limit, and the exact ones' rounds of solving."""

import math
import threading
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from mapbench.model.arrays import Floats, Ints
from mapbench.polytope import Rows
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import (
    RATES,
    bytes_needed,
    memory_option,
    require_indices,
    require_room,
)
from mapbench.runtime.thread import POLL_SECONDS, Leash
from mapbench.solvers.base import Solver
from mapbench.solvers.programs import sizes
from mapbench.solvers.programs.apart import in_child
from mapbench.solvers.programs.integer_program import IntegerProgram, integer_program
from mapbench.solvers.programs.rounded_labels import offer_greedy_labels
from mapbench.solvers.programs.supervision import supervise
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class ProgramSolver(Solver):
    stoppable_nonzeros: ClassVar[int]
    """Up to this size the back end soon heeds a request to stop. A larger program gets its own process."""

    takes_constraints = True

    memory_mb: float | None = memory_option()

    def search(self, run: Run) -> StopReason:
        graph = run.graph
        require_room(self.name, graph, self.memory_mb, needed=program_bytes(self.name, run))
        nonzeros = sizes.nonzeros(graph, isinstance(self, ExactProgramSolver)) + _row_terms(run)
        require_indices(self.name, nonzeros, "nonzeros")
        try:
            offer_greedy_labels(run)
            if run.gap_closed:
                return StopReason.COMPLETED
            # Another process could not find a subclass that a script defines.
            if nonzeros > self.stoppable_nonzeros and self.is_built_in:
                in_child(self.solve_program, run)
            else:
                self.solve_program(run)
        except OutOfTime:
            return StopReason.COMPLETED if run.gap_closed else StopReason.TIME_LIMIT
        return StopReason.COMPLETED

    @abstractmethod
    def solve_program(self, run: Run) -> None:
        """Raise `OutOfTime` if the time limit ends the work."""


@dataclass(frozen=True)
class ProgramRound:
    """One solve of an integer program, as its back end sees it from its own thread."""

    program: IntegerProgram
    start: Ints | None
    """A feasible value for every column."""
    seed: int
    run: Run
    leash: Leash

    def found(self, solution: Floats | Ints) -> None:
        self.leash.post(self.run.offer, self.program.labels_of(solution))

    def bounded(self, bound: float) -> None:
        """Take a bound in the program's units, with the back end's tolerances already allowed for."""
        if 0 < bound < math.inf:
            self._post_bound(math.ceil(bound) * self.program.unit)

    def infeasible(self) -> None:
        # With a start in hand that is the back end's mistake.
        if self.start is None:
            self._post_bound(math.inf)

    def wait_for_turn(self) -> None:
        """Hold the back end's thread for as long as the run pauses."""
        resumed = threading.Event()
        self.leash.post(self.run.pause)
        self.leash.post(resumed.set)
        while not (resumed.wait(POLL_SECONDS) or self.leash.stopped):
            pass

    def counted(self, **counts: float) -> None:
        for name, count in counts.items():
            self.leash.post(add_to_detail, self.run, name, count)

    def _post_bound(self, bound: float) -> None:
        self.leash.post(self.run.raise_bound, bound, BoundSource.OUTSIDE_SOLVER)


@dataclass(frozen=True, kw_only=True)
class ExactProgramSolver(ProgramSolver):
    """The best known cost sets the program's precision, so a cheaper answer can call for another round."""

    largest_coefficient: ClassVar[float]
    """Of a constraint. A row with a larger one is rounded outwards."""

    def solve_program(self, run: Run) -> None:
        while True:
            known_cost = run.best_cost
            add_to_detail(run, "rounds", 1)
            supervise(run, partial(self._round, run, run.best, known_cost, draw_seed(run)))
            if run.gap_closed or run.best_cost == known_cost:
                return

    @abstractmethod
    def solve_round(self, this: ProgramRound) -> None:
        """Report to `this` all that is found, and raise `OutOfTime` if stopped short."""

    def _round(self, run: Run, known: Ints | None, known_cost: float, seed: int, leash: Leash) -> None:
        rows = Rows.of_constraints(run.rows, run.graph)
        rows = rows.coarsened(self.largest_coefficient, run.graph.cardinalities)
        program = integer_program(run.graph, rows, run.integer_costs, known_cost, leash.check)
        leash.check()
        self.solve_round(
            ProgramRound(program, None if known is None else program.solution_of(known), seed, run, leash)
        )


def program_bytes(solver: str, run: Run) -> float:
    return bytes_needed(solver, run.graph) + RATES[solver].nonzero * _row_terms(run)


def _row_terms(run: Run) -> int:
    return len(run.rows.labels) + run.rows.num_rows if run.rows else 0


def draw_seed(run: Run) -> int:
    return int(run.rng.integers(2**31 - 1))


def add_to_detail(run: Run, name: str, count: float) -> None:
    run.details[name] = run.details.get(name, 0) + count
