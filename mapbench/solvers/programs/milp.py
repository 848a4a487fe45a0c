"""The integer program through PuLP and HiGHS."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pulp

from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.programs import highs
from mapbench.solvers.programs.base import ExactProgramSolver, ProgramRound
from mapbench.solvers.programs.integer_program import HEADROOM
from mapbench.status import RELATIVE_GAP

_MIP_TOLERANCE = 1e-6
_RELATIVE_ERROR = 1e-11
"""Allowed for HiGHS's floating-point arithmetic, as a share of the program's ceiling."""
_LARGEST_COST = 2.0**30
"""Above this a cost's last bit is larger than HiGHS's tolerances."""

# PuLP 4 moved this constructor.
_expression = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)


@dataclass(frozen=True, kw_only=True)
class Milp(ExactProgramSolver):
    """Branch and cut on the integer program, through PuLP and HiGHS."""

    name = "milp"
    stoppable_nonzeros = 30_000
    largest_coefficient = 2.0**18

    def solve_round(self, this: ProgramRound) -> None:
        program = this.program
        # HiGHS's tolerances are absolute, so costs are scaled until those are too small to leave a gap.
        tolerance = 2 * _MIP_TOLERANCE + highs.DUAL_TOLERANCE * len(program.costs)
        ceiling = max(program.ceiling, 1.0)
        wanted = 2 * HEADROOM * tolerance / (RELATIVE_GAP * ceiling)
        scale = 2.0 ** math.floor(
            math.log2(min(wanted, _LARGEST_COST / np.abs(program.costs).max(initial=1)))
        )
        allowance = tolerance / scale + _RELATIVE_ERROR * ceiling
        _problem(this, scale).solve(_ReportingHighs(this, scale, allowance))


def _problem(this: ProgramRound, scale: float) -> pulp.LpProblem:
    program, matrix = this.program, this.program.matrix
    problem = pulp.LpProblem("map", pulp.LpMinimize)
    # Entries are integer too, though their labels imply it: HiGHS then finds odd-cycle cuts.
    variables = []
    for column, allowed in enumerate(program.allowed.tolist()):
        this.leash.check()
        # PuLP 3 orders columns by name.
        variables.append(problem.add_variable(f"x{column:010}", 0, allowed, pulp.LpInteger))
    problem += _expression(list(zip(variables, (scale * program.costs).tolist(), strict=True)))
    starts, columns, values = matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data.tolist()
    for row, (lower, upper) in enumerate(zip(program.lower.tolist(), program.upper.tolist(), strict=True)):
        this.leash.check()
        total = _expression([(variables[columns[i]], values[i]) for i in range(starts[row], starts[row + 1])])
        if lower == upper:
            problem += total == lower
            continue
        if lower > -math.inf:
            problem += total >= lower
        if upper < math.inf:
            problem += total <= upper
    return problem


class _ReportingHighs(pulp.HiGHS):
    """Reads HiGHS itself, since PuLP 3 takes no warm start and says "Optimal" after a time-out."""

    def __init__(self, this: ProgramRound, scale: float, allowance: float) -> None:
        super().__init__(msg=False, gapRel=0, gapAbs=0, threads=this.run.threads)
        self._round, self._scale, self._allowance = this, scale, allowance
        self._bound = -math.inf

    def callSolver(self, lp: pulp.LpProblem, **_: Any) -> None:
        this, solver = self._round, lp.solverModel
        highs.set_options(solver, random_seed=this.seed, mip_feasibility_tolerance=_MIP_TOLERANCE)
        if this.start is not None:
            solver.setSolution(len(this.start), np.arange(len(this.start)), this.start)
        solver.cbMipImprovingSolution.subscribe(lambda event: this.found(event.data_out.mip_solution))
        solver.cbMipInterrupt.subscribe(lambda event: self._report(event.data_out.mip_dual_bound))

        status = highs.run_highs(solver, this.leash, this.run.seconds_left)
        info, solution = solver.getInfo(), solver.getSolution()
        this.counted(nodes=max(0, info.mip_node_count), lp_iterations=max(0, info.simplex_iteration_count))
        if solution.value_valid:
            this.found(np.array(solution.col_value))
        if status in highs.INFEASIBLE:
            this.infeasible()
        elif status == highs.Status.kOptimal:
            self._report(info.mip_dual_bound)
        elif highs.was_stopped(status):
            if info.valid and info.mip_node_count >= 0:
                self._report(info.mip_dual_bound)
            raise OutOfTime
        else:
            this.leash.post(this.run.details.update, {"back_end_failure": solver.modelStatusToString(status)})

    def _report(self, bound: float) -> None:
        if bound > self._bound:
            self._bound = bound
            self._round.bounded(bound / self._scale - self._allowance)
