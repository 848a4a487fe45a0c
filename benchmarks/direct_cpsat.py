"""CP-SAT as a modeller would use it: a Boolean for each label, a clause for each entry, and rows as rows."""

import math

import numpy as np
from ortools.sat.python import cp_model

import mapbench as mb
from mapbench.solvers.outside import Limits


class DirectCpSat(mb.OutsideSolver):
    """Costs that are not whole are scaled by CP-SAT itself. Building the model is off the clock."""

    name = "direct CP-SAT"
    takes_constraints = True

    def solve(self, model: mb.Model, limits: Limits) -> mb.Answer:
        with limits.untimed():
            program, taken = build(model)
        solver = cp_model.CpSolver()
        solver.parameters.max_time_in_seconds = limits.seconds_left
        solver.parameters.num_workers, solver.parameters.linearization_level = limits.threads, 2
        solver.parameters.absolute_gap_limit = 0
        status = solver.solve(program)
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return mb.Answer(infeasible=status == cp_model.INFEASIBLE)
        labels = [np.argmax([solver.value(label) for label in own]) for own in taken]
        if status == cp_model.OPTIMAL:
            return mb.Answer(labels, optimal=model.energy(labels) < math.inf)
        return mb.Answer(labels, lower_bound=solver.best_objective_bound)


def build(model: mb.Model) -> tuple[cp_model.CpModel, list[list[cp_model.IntVar]]]:
    program, charged, costs, constant = cp_model.CpModel(), [], [], model.constant
    taken = [[program.new_bool_var("") for _ in range(size)] for size in model.cardinalities]
    for own, seen in zip(taken, model.observed, strict=True):
        program.add_exactly_one(own)
        if seen >= 0:
            program.add(own[seen] == 1)

    def unless_paid(cost: float, paid: cp_model.IntVar | None = None) -> list[cp_model.IntVar]:
        if cost == math.inf:
            return []
        charged.append(program.new_bool_var("") if paid is None else paid)
        costs.append(int(cost) if float(cost).is_integer() else float(cost))
        return charged[-1:]

    for factor in range(model.num_factors):
        scope, table = model.scope(factor), model.table(factor)
        constant += (lowest := float(table.min()) if table.min() < math.inf else 0.0)
        for entry in np.argwhere(table > lowest):
            labels = [taken[v][label] for v, label in zip(scope, entry, strict=True)]
            cost = table[tuple(entry)] - lowest
            if len(labels) == 1 and cost < math.inf:
                unless_paid(cost, labels[0])
            else:
                program.add_bool_or([~label for label in labels] + unless_paid(cost))
    rows = model.constraints
    for row in range(model.num_constraints):
        terms = slice(*rows.start[row : row + 2])
        labels = [taken[v][label] for v, label in zip(rows.variables[terms], rows.labels[terms], strict=True)]
        total = cp_model.LinearExpr.weighted_sum(labels, rows.coefficients[terms].astype(int).tolist())
        lower, upper = np.clip([rows.lower[row], rows.upper[row]], -(2.0**60), 2.0**60).astype(int).tolist()
        holds = [~paid for paid in unless_paid(rows.penalty[row])]
        program.add_linear_constraint(total, lower, upper).only_enforce_if(holds)
    program.minimize(cp_model.LinearExpr.weighted_sum(charged, costs) + constant)
    return program, taken
