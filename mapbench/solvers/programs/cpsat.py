"""The integer program through OR-Tools' CP-SAT."""

import sys
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.programs.base import ExactProgramSolver, ProgramRound, program_bytes
from mapbench.spare_memory import affordable


@dataclass(frozen=True, kw_only=True)
class CpSat(ExactProgramSolver):
    """Clause learning beside an LP, through OR-Tools, in exact integers."""

    name = "cpsat"
    stoppable_nonzeros = 700_000
    largest_coefficient = 2.0**53

    def solve_round(self, this: ProgramRound) -> None:
        model, solver, costs = _model(this), _solver(this), this.program.costs
        # CP-SAT shows its integer bound as a double, after adding an offset that may be as large as this.
        largest = float(np.abs(costs).sum())
        allowance = 8 * sys.float_info.epsilon * largest

        def take_bound(bound: float) -> None:
            this.bounded(bound - allowance)
            this.wait_for_turn()

        solver.best_bound_callback = take_bound
        # Its log is the only call that presolve makes.
        solver.log_callback = lambda _: this.wait_for_turn()
        this.leash.interrupt = solver.stop_search
        this.leash.check()

        status = solver.solve(model, _Incumbents(this))
        this.counted(
            branches=solver.num_branches, deterministic_time=solver.response_proto.deterministic_time
        )
        if status == cp_model.OPTIMAL:
            solution = np.array(solver.response_proto.solution)
            this.found(solution)
            this.bounded(int(costs @ solution))
        elif status == cp_model.INFEASIBLE:
            this.infeasible()
        elif status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT refused the program: {solver.solution_info()}")
        else:
            raise OutOfTime


def _model(this: ProgramRound) -> cp_model.CpModel:
    program, matrix = this.program, this.program.matrix
    model = cp_model.CpModel()
    proto = model.proto
    for allowed in program.allowed.tolist():
        this.leash.check()
        proto.variables.add().domain.extend((0, allowed))
    # With -x read as the literal "not x", a row of ±1 bounds how many of its literals are true.
    sizes, weights = np.diff(matrix.indptr), abs(matrix).sum(axis=1)
    negated = (weights - matrix.sum(axis=1)) // 2
    fewest, most, counts = program.lower + negated, program.upper + negated, weights == sizes
    kinds = np.select(
        [
            ~counts,
            (fewest == 1) & (most == 1),
            (fewest == 1) & (most >= sizes),
            fewest > 0,
            most == sizes - 1,
            most == 1,
        ],
        ["linear", "exactly_one", "bool_or", "linear", "not_all", "at_most_one"],
        "linear",
    )
    is_positive = (matrix.data > 0) != np.repeat(kinds == "not_all", sizes)
    literals = np.where(is_positive, matrix.indices, ~matrix.indices).tolist()
    for row, (kind, (first, end)) in enumerate(
        zip(kinds.tolist(), pairwise(matrix.indptr.tolist()), strict=True)
    ):
        this.leash.check()
        constraint = proto.constraints.add()
        if kind == "linear":
            constraint.linear.vars.extend(matrix.indices[first:end].tolist())
            constraint.linear.coeffs.extend(matrix.data[first:end].tolist())
            sides = np.clip([program.lower[row], program.upper[row]], -weights[row] - 1, weights[row] + 1)
            constraint.linear.domain.extend(map(int, sides))
        else:
            getattr(constraint, "bool_or" if kind == "not_all" else kind).literals.extend(literals[first:end])
    charged = np.flatnonzero(program.costs)
    proto.objective.vars.extend(charged.tolist())
    proto.objective.coeffs.extend(program.costs[charged].tolist())
    if this.start is not None:
        proto.solution_hint.vars.extend(range(len(this.start)))
        proto.solution_hint.values.extend(this.start.tolist())
    return model


def _solver(this: ProgramRound) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    # Each worker has its own copy of the program, so there are no more than fit.
    copy = max(1.0, program_bytes("cpsat", this.run))
    parameters.num_workers = max(1, int(affordable(this.run.threads * copy, share=1.0) / copy + 1e-9))
    parameters.random_seed = this.seed
    parameters.catch_sigint_signal = parameters.log_to_stdout = False
    parameters.log_search_progress = True
    # The gap limits are tested in doubles, and meeting one also reads OPTIMAL.
    parameters.absolute_gap_limit = parameters.relative_gap_limit = 0
    # Proofs come from the LP, so it gets every clause from the start. The default portfolio for a
    # few workers has no such search, whatever the linearisation level.
    parameters.linearization_level = 2
    parameters.add_lp_constraints_lazily = False
    parameters.root_lp_iterations = 100_000
    parameters.extra_subsolvers.append("max_lp")
    # On this program the rest of presolve costs more than the search that it saves.
    parameters.cp_model_probing_level = parameters.symmetry_level = 0
    parameters.max_presolve_iterations = 1
    return solver


class _Incumbents(cp_model.CpSolverSolutionCallback):
    def __init__(self, this: ProgramRound) -> None:
        super().__init__()
        self._round = this

    def on_solution_callback(self) -> None:
        labels = len(self._round.program.graph.unary)
        self._round.found(np.fromiter(self.response_proto.solution, np.int64, labels))
        self._round.wait_for_turn()
