"""A relaxation by HiGHS's dual simplex."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial

import highspy
import numpy as np

from mapbench.model.arrays import Floats
from mapbench.polytope import Polytope, Rows
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.thread import Leash
from mapbench.solvers.programs import highs
from mapbench.solvers.programs.base import add_to_detail, draw_seed
from mapbench.solvers.programs.relaxation import Relaxation
from mapbench.solvers.programs.rounded_labels import SETTLED
from mapbench.solvers.programs.supervision import supervise
from mapbench.status import tolerance

_CLIP = 64
"""Costs are clipped at this many times the estimate of the LP's value."""
_SCALED_TERM = 2.0**12
"""What HiGHS sees of an average term's cost."""
_FIRST_ITERATIONS = 1000
_MAX_ROUNDS = 64
_VIOLATION = 1e-6
"""Of a cut: above HiGHS's tolerance."""


def simplex_rounds(relaxation: Relaxation, pivots_per_row: float = 1 / 8) -> Iterator[None]:
    """Until no cut is violated. Each round makes at least so many pivots, and reports."""
    solver = supervise(relaxation.run, partial(_load, relaxation, draw_seed(relaxation.run)))
    return _Simplex(relaxation, solver, pivots_per_row).rounds()


def _load(relaxation: Relaxation, seed: int, leash: Leash) -> highspy.Highs:
    solver, polytope, threads = highspy.Highs(), relaxation.polytope(), relaxation.run.threads
    leash.check()
    # After presolve, a run that is cut short has no duals for the original rows.
    highs.set_options(
        solver, output_flag=False, presolve="off", solver="simplex", threads=threads, random_seed=seed
    )
    solver.addVars(len(polytope.costs), np.zeros(len(polytope.costs)), polytope.allowed)
    _add_rows(solver, polytope)
    return solver


def _add_rows(solver: highspy.Highs, rows: Polytope | Rows) -> None:
    matrix = rows.matrix
    solver.addRows(
        len(rows.lower), rows.lower, rows.upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data
    )


@dataclass
class _Simplex:
    relaxation: Relaxation
    solver: highspy.Highs
    pivots_per_row: float
    iterations: int = 0
    reserve: float = 0.0
    """Seconds kept back to evaluate and round the last iterate."""

    def rounds(self) -> Iterator[None]:
        """Clipping and scaling need the LP's value, so estimate it, solve, and correct the estimate.

        Clipping only lowers costs, and changes nothing once the solution avoids what was clipped.
        """
        run, costs = self.relaxation.run, self.relaxation.costs
        terms = run.graph.num_variables + run.graph.num_factors + (run.rows.num_rows if run.rows else 0)
        estimate = min(run.best_cost, costs.sum()) or 1.0
        clip = _CLIP * estimate
        for _ in range(_MAX_ROUNDS):
            unit = max(2.0 ** math.floor(math.log2(estimate) - math.log2(_SCALED_TERM * terms)), 2.0**-1022)
            solution = yield from self._optimum(np.minimum(costs, clip) / unit, unit)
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

    def _optimum(self, costs: Floats, unit: float) -> Generator[None, None, Floats | None]:
        """Pause at growing iteration counts, not times, so that the result repeats. None if there is none."""
        run, solver = self.relaxation.run, self.solver
        solver.changeColsCost(len(costs), np.arange(len(costs)), costs)
        while not run.gap_closed:
            status = supervise(run, partial(self._iterate, unit))
            if highs.was_stopped(status):
                raise OutOfTime
            if status == highs.Status.kOptimal:
                solution = np.array(solver.getSolution().col_value)
                if run.gap_closed or not supervise(run, partial(self._tighten, solution)):
                    return solution
            elif status != highs.Status.kIterationLimit:
                if run.bound < math.inf:
                    run.details["back_end_failure"] = solver.modelStatusToString(status)
                break
            yield
        return None

    def _tighten(self, solution: Floats, leash: Leash) -> int:
        cuts = self.relaxation.tighten(solution, _VIOLATION, leash.check)
        if count := len(cuts.lower):
            _add_rows(self.solver, cuts)
            leash.post(add_to_detail, self.relaxation.run, "cuts", count)
        return count

    def _iterate(self, unit: float, leash: Leash) -> highs.Status:
        run, solver = self.relaxation.run, self.solver
        most = max(_FIRST_ITERATIONS, int(self.pivots_per_row * solver.getNumRow()), self.iterations // 2)
        highs.set_options(solver, simplex_iteration_limit=most)
        status = highs.run_highs(solver, leash, max(0.0, run.seconds_left - self.reserve))
        self.iterations += max(0, solver.getInfo().simplex_iteration_count)
        leash.post(run.details.update, {"lp_iterations": self.iterations})
        if status in highs.INFEASIBLE:
            _, has_ray, ray = solver.getDualRay()
            if has_ray and self.relaxation.dual(-np.array(ray)).without_costs(run.graph) > 0:
                leash.post(run.raise_bound, math.inf, BoundSource.DUAL)
        elif (solution := solver.getSolution()).dual_valid:
            leash.post(self._take, leash, -unit * np.array(solution.row_dual), np.array(solution.col_value))
        return status

    def _take(self, leash: Leash, multipliers: Floats, point: Floats) -> None:
        clock = self.relaxation.run.clock
        began = clock.seconds
        self.relaxation.report(multipliers, None if leash.stopped else point)
        self.reserve = 2 * (clock.seconds - began)
