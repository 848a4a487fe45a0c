"""The integer program through OR-Tools' CP-SAT."""

import math
import sys
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from ortools.sat.python import cp_model

from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.programs.base import ExactProgramSolver, ProgramRound, program_bytes
from mapbench.solvers.programs.integer_program import IntegerProgram
from mapbench.spare_memory import affordable

_TRIAL, _TRIAL_PER_NONZERO = 0.5, 2e-5
"""In CP-SAT's deterministic time: about what presolve and the root take."""


@dataclass(frozen=True, kw_only=True)
class CpSat(ExactProgramSolver):
    """Clause learning, bounded by an LP or by unsatisfiable cores, through OR-Tools, in exact integers."""

    name = "cpsat"
    stoppable_nonzeros = 700_000
    largest_coefficient = 2.0**53

    def solve_round(self, this: ProgramRound) -> None:
        program, kinds = this.program, _kinds(this.program)
        search, uses_cores = _Search(this, _model(this, kinds)), False
        # Among hard clauses either bound can be far the better, which a short trial shows.
        if _is_logical(program, kinds):
            trial = _TRIAL + _TRIAL_PER_NONZERO * program.matrix.nnz
            # An LP makes little of wide clauses.
            sizes = np.diff(program.matrix.indptr)
            is_wide = np.isin(kinds, ["bool_or", "not_all"]) & (sizes > 2)
            order = (True, False) if 2 * sizes[is_wide].sum() > sizes.sum() else (False, True)
            bounds = {uses_cores: search.bound(uses_cores, trial) for uses_cores in order}
            uses_cores = bounds[True] > bounds[False]
        search.bound(uses_cores)
        if not search.is_done:
            raise OutOfTime


class _Search(cp_model.CpSolverSolutionCallback):
    def __init__(self, this: ProgramRound, model: cp_model.CpModel) -> None:
        super().__init__()
        self._round, self._model, self.is_done, self._bound = this, model, False, -math.inf
        self._hint = this.start
        # CP-SAT shows its integer bound as a double, after adding an offset that may be as large as this.
        self._allowance = 8 * sys.float_info.epsilon * float(np.abs(this.program.costs).sum())

    def bound(self, uses_cores: bool, work: float = math.inf) -> float:
        """Search from the best labels so far, unless that is done."""
        this, self._bound = self._round, -math.inf
        if self.is_done:
            return math.inf
        if self._hint is not None:
            self._model.clear_hints()
            self._model.proto.solution_hint.vars.extend(range(len(self._hint)))
            self._model.proto.solution_hint.values.extend(self._hint.tolist())
        solver = _solver(this, uses_cores, work)
        solver.best_bound_callback = self._take_bound
        # Its log is the only call that presolve makes.
        solver.log_callback = lambda _: this.wait_for_turn()
        this.leash.interrupt = solver.stop_search
        this.leash.check()

        status, costs = solver.solve(self._model, self), this.program.costs
        response = solver.response_proto
        this.counted(branches=solver.num_branches, deterministic_time=response.deterministic_time)
        if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            this.found(solution := np.array(response.solution))
            if self._hint is None or costs @ solution < costs @ self._hint:
                self._hint = solution
            if status == cp_model.OPTIMAL:
                this.bounded(int(costs @ solution))
        elif status == cp_model.INFEASIBLE:
            this.infeasible()
        elif status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT refused the program: {solver.solution_info()}")
        self.is_done = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
        return self._bound

    def on_solution_callback(self) -> None:
        labels = len(self._round.program.graph.unary)
        self._round.found(np.fromiter(self.response_proto.solution, np.int64, labels))
        self._round.wait_for_turn()

    def _take_bound(self, bound: float) -> None:
        self._bound = bound
        self._round.bounded(bound - self._allowance)
        self._round.wait_for_turn()


def _kinds(program: IntegerProgram) -> NDArray[np.str_]:
    """Of each row. With -x read as "not x", a row of ±1 bounds how many of its literals are true."""
    matrix = program.matrix
    sizes, weights = np.diff(matrix.indptr), abs(matrix).sum(axis=1)
    negated = (weights - matrix.sum(axis=1)) // 2
    fewest, most = program.lower + negated, program.upper + negated
    cases = {
        "linear": weights != sizes,
        "exactly_one": (fewest == 1) & (most == 1),
        "bool_or": (fewest == 1) & (most >= sizes),
        "not_all": (fewest <= 0) & (most == sizes - 1),
        "at_most_one": (fewest <= 0) & (most == 1),
    }
    return np.select(list(cases.values()), list(cases), "linear")


def _is_logical(program: IntegerProgram, kinds: NDArray[np.str_]) -> bool:
    """Whether it is all clauses and cliques, and most of them are hard."""
    graph, soft = program.graph, len(program.costs) - program.first_switch
    is_clausal = program.first_switch == len(graph.unary) and "linear" not in kinds
    return is_clausal and 2 * soft < len(kinds) - graph.num_variables


def _model(this: ProgramRound, kinds: NDArray[np.str_]) -> cp_model.CpModel:
    program, matrix = this.program, this.program.matrix
    model = cp_model.CpModel()
    proto = model.proto
    for allowed in program.allowed.tolist():
        this.leash.check()
        proto.variables.add().domain.extend((0, allowed))
    is_positive = (matrix.data > 0) != np.repeat(kinds == "not_all", np.diff(matrix.indptr))
    literals = np.where(is_positive, matrix.indices, ~matrix.indices).tolist()
    sides = np.clip([program.lower, program.upper], -(2**60), 2**60).astype(np.int64).T
    for kind, side, (first, end) in zip(kinds.tolist(), sides, pairwise(matrix.indptr.tolist()), strict=True):
        this.leash.check()
        constraint = proto.constraints.add()
        if kind == "linear":
            constraint.linear.vars.extend(matrix.indices[first:end].tolist())
            constraint.linear.coeffs.extend(matrix.data[first:end].tolist())
            constraint.linear.domain.extend(side.tolist())
        else:
            getattr(constraint, "bool_or" if kind == "not_all" else kind).literals.extend(literals[first:end])
    charged = np.flatnonzero(program.costs)
    proto.objective.vars.extend(charged.tolist())
    proto.objective.coeffs.extend(program.costs[charged].tolist())
    return model


def _solver(this: ProgramRound, uses_cores: bool, work: float) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    # Each worker has its own copy of the program, so there are no more than fit.
    copy, threads = max(1.0, program_bytes("cpsat", this.run)), this.run.threads if work == math.inf else 1
    parameters.num_workers = max(1, int(affordable(threads * copy, share=1.0) / copy + 1e-9))
    parameters.random_seed, parameters.max_deterministic_time = this.seed, work
    parameters.catch_sigint_signal = parameters.log_to_stdout = False
    parameters.log_search_progress = True
    # The gap limits are tested in doubles, and meeting one also reads OPTIMAL.
    parameters.absolute_gap_limit = parameters.relative_gap_limit = 0
    # The LP gets every clause from the start. The default portfolio for a few workers has neither search.
    parameters.optimize_with_core, parameters.linearization_level = uses_cores, 0 if uses_cores else 2
    parameters.add_lp_constraints_lazily = False
    parameters.root_lp_iterations = 100_000
    parameters.extra_subsolvers.append("core" if uses_cores else "max_lp")
    # On this program the rest of presolve costs more than the search that it saves.
    parameters.cp_model_probing_level = parameters.symmetry_level = 0
    parameters.max_presolve_iterations = 1
    return solver
