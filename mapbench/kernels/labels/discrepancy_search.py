"""Depth-first branch and bound on a subproblem, with a limit on discrepancies.

Each choice gives a variable a label, and later removes that label, which counts as a discrepancy.
The variable is the last that failed, or else has the fewest labels for its factors and failures.
"""

import numpy as np

from mapbench.kernels.labels.consistency import propagate, save, settle, undo
from mapbench.kernels.labels.region_layout import RegionProblem
from mapbench.kernels.support.jit import kernel, view
from mapbench.kernels.support.scalars import signed


@view
def _next_variable(problem: RegionProblem) -> int:
    state, status = problem.state, problem.status[0]
    chosen, lowest = -1, np.inf
    if status.culprit >= 0 and state[problem.variables[status.culprit].row - 2] > 1:
        chosen = status.culprit
    for position in range(status.variables if chosen < 0 else 0):
        variable = problem.variables[position]
        if state[variable.row - 2] > 1:
            weight = 0.01 + variable.failures
            for index in range(variable.first, variable.end):
                weight += 1 - state[problem.factors[problem.slots[problem.touching[index]].factor].block]
            status.work += 2 * (variable.end - variable.first)
            if state[variable.row - 2] / weight < lowest:
                chosen, lowest = position, state[variable.row - 2] / weight
    return chosen


@view
def _cheapest(problem: RegionProblem, position: int) -> int:
    variable = problem.variables[position]
    best = variable.support
    for label in range(variable.size):
        if problem.state[variable.row + label] < problem.state[variable.row + best] - problem.status[0].grain:
            best = label
    return best


@kernel
def search(problem: RegionProblem, until: int) -> bool:
    """Go on until the status's work reaches `until`, and return whether the search is over.

    The best labels found are the variables' `best`. If it ends `complete`, none cost under the ceiling.
    """
    state, status = problem.state, problem.status[0]
    while status.work < until:
        alive, position = propagate(problem), -1
        if alive:
            position = _next_variable(problem)
            if position < 0:
                for index in range(status.variables):
                    problem.variables[index].best = _cheapest(problem, index)
                status.found, status.ceiling = True, state[0] - status.step
        elif status.depth:
            status.culprit = problem.choices[status.depth - 1].variable
        # A node saves each block at most once, with two numbers more.
        if position >= 0 and status.trail + 6 * status.length > len(problem.trail):
            status.complete, position = False, -1
        assigning = position >= 0
        if assigning:
            choice = problem.choices[status.depth]
            choice.variable, choice.label = position, _cheapest(problem, position)
            choice.trail, choice.discrepancies = status.trail, status.discrepancies
            status.depth += 1
        else:
            while status.depth and problem.choices[status.depth - 1].discrepancies == 0:
                status.depth, status.complete = status.depth - 1, False
            if status.depth == 0:
                return True
            status.depth -= 1
            choice = problem.choices[status.depth]
            undo(problem, choice.trail)
            status.discrepancies = choice.discrepancies - 1
            for number in range(status.factors):
                problem.factors[number].stale = False
        variable = problem.variables[choice.variable]
        status.node += 1
        save(problem, 0, 1)
        save(problem, variable.row - 2, variable.size + 2)
        for label in range(variable.size):
            if (label == choice.label) != assigning:
                state[variable.row + label] = np.inf
        settle(problem, choice.variable, signed(-1), 0.0)
    return False
