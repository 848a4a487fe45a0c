"""The local-polytope relaxation, and tighter ones."""

from dataclasses import dataclass
from typing import Literal

from mapbench.errors import UnsupportedModelError
from mapbench.options import option
from mapbench.solvers.auto.prove.cycle_relaxation import takes_cycles
from mapbench.solvers.programs.base import ProgramSolver
from mapbench.solvers.programs.proximal import proximal_rounds
from mapbench.solvers.programs.relaxation import Cuts, Relaxation
from mapbench.solvers.programs.simplex import simplex_rounds
from mapbench.solvers.programs.supervision import supervise
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Lp(ProgramSolver):
    """The LP relaxation: a bound evaluated from its duals, and a rounded assignment."""

    name = "lp"
    stoppable_nonzeros = 100_000

    cuts: Cuts = option(
        "none", help="Cliques of forbidden pairs; cycles, on binary pairs; or all that apply."
    )
    method: Literal["simplex", "proximal"] = option(
        "simplex", help="HiGHS's dual simplex, or a first-order method for large models."
    )

    def solve_program(self, run: Run) -> None:
        if self.cuts == "cycles" and run.graph.num_factors and not takes_cycles(run.graph):
            raise UnsupportedModelError("cuts=cycles takes binary pairwise models; cuts=all takes any")
        relaxation = supervise(run, lambda leash: Relaxation(run, self.cuts, leash.check))
        for _ in (simplex_rounds if self.method == "simplex" else proximal_rounds)(relaxation):
            pass
