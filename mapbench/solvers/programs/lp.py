"""The local-polytope relaxation, straight to HiGHS."""

import math
from dataclasses import dataclass
from functools import partial

import highspy
import numpy as np

from mapbench.kernels.dual_bound import dual_bound
from mapbench.model.arrays import Floats
from mapbench.polytope import Polytope, local_polytope
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.thread import Leash
from mapbench.solvers.programs import highs
from mapbench.solvers.programs.base import ProgramSolver, draw_seed
from mapbench.solvers.programs.rounded_labels import SETTLED, offer_rounded_labels
from mapbench.solvers.programs.supervision import supervise
from mapbench.solvers.run import Run
from mapbench.status import tolerance

_CLIP = 64
"""Costs are clipped at this many times the estimate of the LP's value."""
_SCALED_TERM = 2.0**12
"""What HiGHS sees of an average term's cost."""
_FIRST_ITERATIONS = 1000
_MAX_ROUNDS = 64


@dataclass(frozen=True, kw_only=True)
class Lp(ProgramSolver):
    """The LP relaxation by dual simplex: a bound evaluated from its duals, and a rounded assignment."""

    name = "lp"
    stoppable_nonzeros = 100_000

    def solve_program(self, run: Run) -> None:
        polytope, solver = supervise(run, partial(_load, run, draw_seed(run)))
        _Relaxation(run, polytope, solver).solve()


def _load(run: Run, seed: int, leash: Leash) -> tuple[Polytope, highspy.Highs]:
    polytope = local_polytope(run.graph, leash.check)
    leash.check()
    solver, matrix = highspy.Highs(), polytope.matrix
    # After presolve, a run that is cut short has no duals for the original rows.
    highs.set_options(
        solver, output_flag=False, presolve="off", solver="simplex", threads=run.threads, random_seed=seed
    )
    height, width = matrix.shape
    form = (int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0)
    zeros, sides = np.zeros(width), (polytope.lower, polytope.upper)
    arrays = (matrix.indptr, matrix.indices, matrix.data, np.zeros(width, np.int32))
    solver.passModel(width, height, matrix.nnz, *form, zeros, zeros, polytope.allowed, *sides, *arrays)
    return polytope, solver


@dataclass
class _Relaxation:
    run: Run
    polytope: Polytope
    solver: highspy.Highs
    iterations: int = 0
    reserve: float = 0.0
    """Seconds kept back to evaluate and round the last iterate."""

    def solve(self) -> None:
        """Clipping and scaling need the LP's value, so estimate it, solve, and correct the estimate.

        Clipping only lowers costs, and changes nothing once the solution avoids what was clipped.
        """
        run, costs = self.run, self.polytope.costs
        terms = run.graph.num_variables + run.graph.num_factors
        estimate = min(run.best_cost, costs.sum()) or 1.0
        clip = _CLIP * estimate
        for _ in range(_MAX_ROUNDS):
            unit = max(2.0 ** math.floor(math.log2(estimate) - math.log2(_SCALED_TERM * terms)), 2.0**-1022)
            solution = self._optimum(np.minimum(costs, clip) / unit, unit)
            if solution is None:
                return
            settled = int(np.count_nonzero(solution[: len(run.graph.unary)] >= SETTLED))
            run.details["fractional_variables"] = run.graph.num_variables - settled
            used = solution > highs.DUAL_TOLERANCE
            value = float(costs[used] @ solution[used])
            if run.gap_closed or value - run.bound <= tolerance(value) / 2:
                return
            if (costs[used] > clip).any():
                clip *= _CLIP
                estimate = max(estimate, run.bound)
            elif value < estimate / 2:
                estimate, clip = value, _CLIP * max(value, costs[used].max())
            else:
                return

    def _optimum(self, costs: Floats, unit: float) -> Floats | None:
        """Pause at growing iteration counts, not times, so that the result repeats. None if there is none."""
        self.solver.changeColsCost(len(costs), np.arange(len(costs)), costs)
        while not self.run.gap_closed:
            status = supervise(self.run, partial(self._iterate, unit))
            if status == highs.Status.kOptimal:
                return np.array(self.solver.getSolution().col_value)
            if highs.was_stopped(status):
                raise OutOfTime
            if status != highs.Status.kIterationLimit:
                if self.run.bound < math.inf:
                    self.run.details["back_end_failure"] = self.solver.modelStatusToString(status)
                break
        return None

    def _iterate(self, unit: float, leash: Leash) -> highs.Status:
        run, solver = self.run, self.solver
        rows = len(self.polytope.lower)
        highs.set_options(
            solver, simplex_iteration_limit=max(_FIRST_ITERATIONS, rows // 8, self.iterations // 2)
        )
        status = highs.run_highs(solver, leash, max(0.0, run.seconds_left - self.reserve))
        self.iterations += max(0, solver.getInfo().simplex_iteration_count)
        leash.post(run.details.update, {"lp_iterations": self.iterations})
        if status in highs.INFEASIBLE:
            _, has_ray, ray = solver.getDualRay()
            if has_ray:
                leash.post(self._take_ray, np.array(ray[run.graph.num_variables :]))
        elif (solution := solver.getSolution()).dual_valid:
            marginals = np.array(solution.col_value[: len(run.graph.unary)]).clip(0, 1)
            leash.post(
                self._take, leash, marginals, unit * np.array(solution.row_dual[run.graph.num_variables :])
            )
        return status

    def _take(self, leash: Leash, marginals: Floats, messages: Floats) -> None:
        run = self.run
        began = run.clock.seconds
        run.raise_bound(dual_bound(run.graph, messages), BoundSource.DUAL)
        if not (run.gap_closed or leash.stopped):
            offer_rounded_labels(run, marginals, messages)
        self.reserve = 2 * (run.clock.seconds - began)

    def _take_ray(self, messages: Floats) -> None:
        """Nothing is feasible if the bound is positive even when all that is allowed is free (Farkas)."""
        graph = self.run.graph
        unary, tables = (np.where(costs < np.inf, 0.0, np.inf) for costs in (graph.unary, graph.tables))
        if dual_bound(graph._replace(unary=unary, tables=tables), messages) > 0:
            self.run.raise_bound(math.inf, BoundSource.DUAL)
