"""Inequalities that every feasible assignment meets. Each is checked, and weighted by its multiplier."""

from typing import Any

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import Problem
from mapbench.certificates.units import Table, indices, numbers, require, runs
from mapbench.model.arrays import Ints, ranges_of


def _multipliers(problem: Problem, values: Any, starts: Any) -> Table:
    multipliers = numbers(values, len(starts) - 1)
    require((multipliers >= 0).all(), "a multiplier is negative")
    return problem.units.of(multipliers)


def cycle_loads(problem: Problem, step: Step) -> tuple[int, Table]:
    """Σ multipliers, and for each link the sum of the multipliers of its terms z and 1 - z.

    If each variable occurs an even number of times, the links' z sum to an even number. Then an odd
    number of terms 1 - z, with z for the others, sum to an odd number, and so to at least 1.
    """
    count, arities = len(problem.sizes), np.append(problem.arities, np.ones(len(problem.sizes), np.int64))
    terms = indices(step["cycles"], 2 * len(arities))
    cycles, links = runs(step["cycle_start"], len(terms)), terms // 2
    multipliers = _multipliers(problem, step["multipliers"], step["cycle_start"])
    require((arities[links] <= 2).all(), "a cycle runs through a table that is not binary")
    slots = ranges_of(np.cumsum(arities)[links] - arities[links], arities[links])
    variables = np.append(problem.scope, np.arange(count))[slots]
    require((problem.sizes[variables] == 2).all(), "a cycle runs through a table that is not binary")
    visits = np.sort(np.repeat(cycles, arities[links]) * count + variables)
    require(np.array_equal(visits[0::2], visits[1::2]), "a cycle is not closed")
    require((np.bincount(cycles[terms % 2 == 1], minlength=len(multipliers)) % 2).all(), "a cycle is even")
    loads = problem.units.added(np.zeros(2 * len(arities), multipliers.dtype), terms, multipliers[cycles])
    return problem.units.total(multipliers), loads.reshape(-1, 2)


def clique_prices(problem: Problem, step: Step) -> tuple[int, Ints, Table]:
    """At most one label of a clique is taken, so its multiplier can move from the constant to each one."""
    count, keys = len(problem.unary), [np.array([-1])]
    labels = indices(step["cliques"], count)
    cliques = runs(step["clique_start"], len(labels))
    multipliers = _multipliers(problem, step["clique_multipliers"], step["clique_start"])
    for block in problem.blocks(problem.arities == 2):
        first, second = block.labels
        keys.append((np.minimum(first, second) * count + np.maximum(first, second))[block.tables == np.inf])
    forbidden, members, apart = np.sort(np.concatenate(keys)), np.arange(len(labels)), 1
    # Each member is held against the next one of its clique, then the one after that.
    while len(members := members[np.append(cliques, -1)[members + apart] == cliques[members]]):
        low, high = np.sort([labels[members], labels[members + apart]], axis=0)
        is_forbidden = (
            forbidden[np.searchsorted(forbidden, low * count + high, "right") - 1] == low * count + high
        )
        are_rivals = (problem.owners[low] == problem.owners[high]) & (low != high)
        require((is_forbidden | are_rivals).all(), "two labels of a clique can be taken together")
        apart += 1
    return problem.units.total(multipliers), labels, multipliers[cliques]
