"""How the steps of a proof combine. Any numbers give a valid bound: poor ones, a poor bound."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mapbench.certificates import duals, elimination, reductions, search, semidefinite
from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import Problem, by_table
from mapbench.certificates.units import FORBIDDEN, InvalidProof, Table, require


@dataclass
class Checker:
    headroom: int
    """No bound needs to rise further than this above a problem's table minima."""
    precision: int
    """How much of a bound may be given up for speed."""
    nodes: Iterator[list[Step]]

    def bound(self, problem: Problem, enough: int = FORBIDDEN) -> int:
        """A lower bound on the cost of every feasible assignment, from the next node and its children.

        Throughout, the lowest such cost is at least min(set_aside, that of the current problem).
        A bound that is `enough` spares the first node's last passes.
        """
        first, best, set_aside = problem, -FORBIDDEN, FORBIDDEN
        steps = next(self.nodes, None)
        require(steps is not None, "a node of the proof is missing")
        for step in steps or ():
            match step["step"]:
                case "remove":
                    problem = reductions.removed(problem, step)
                case "merge":
                    problem = reductions.merged(problem)
                case "eliminate":
                    problem = elimination.without(problem, problem.variables(step["variables"]))
                case "fix":
                    problem = duals.fixed(problem, step)
                case "charge":
                    problem = duals.charged(problem, step)
                case "narrow":
                    problem = duals.narrowed(problem, step)
                case "part":
                    problem = self.part(problem, step)
                case "dual":
                    value, of_dropped, problem = duals.dual(problem, step)
                    best, set_aside = max(best, min(set_aside, value)), min(set_aside, of_dropped)
                    if best >= enough:
                        return best
                case _:
                    return max(best, first.sum_of_minima, min(set_aside, self.last_step(problem, step)))
        return max(best, first.sum_of_minima, min(set_aside, problem.sum_of_minima))

    def last_step(self, problem: Problem, step: Step) -> int:
        match step["step"]:
            case "solve":
                order = problem.variables(step["variables"])
                return elimination.solved(problem, order, self.headroom, self.precision)
            case "sdp":
                return rounded_up(semidefinite.bound(problem, step), problem)
            case "split":
                return self.split(problem, step)
            case "search":
                return rounded_up(search.searched(problem, step), problem)
        raise InvalidProof(f"there is no step {step['step']!r}")

    def split(self, problem: Problem, step: Step) -> int:
        """The variable has one of these labels (the first child), or one of the others (the second)."""
        is_other = problem.owners != problem.variables([step["variable"]])
        is_named = np.zeros(len(is_other), bool)
        is_named[problem.labels([step["variable"]], step["labels"])] = True
        return min(self.bound(problem.keeping(side)) for side in (is_other | is_named, ~is_named))

    def part(self, problem: Problem, step: Step) -> Problem:
        """Variables that share no factor with the rest are bounded by a child, and taken out."""
        inside = np.zeros(len(problem.sizes), bool)
        inside[problem.variables(step["variables"])] = True
        held = problem.count_in_scopes(inside)
        require(((held == 0) | (held == problem.arities)).all(), "a part is joined to the rest")
        part = replace(problem, constant=0).only(inside, held > 0)
        bound = rounded_up(self.bound(part), part)
        return replace(problem, constant=problem.constant + bound).only(~inside, held == 0)


def rounded_up(bound: int, problem: Problem, step: int = 0) -> int:
    """To the next total that `step` and the differences within the tables can make up.

    First, binary pairs give their first row and column to their variables, where they may cancel.
    """
    if FORBIDDEN in (bound, problem.sum_of_minima):
        return FORBIDDEN
    units, base, places, lines = problem.units, problem.constant, [problem.scope[:0]], [problem.unary[:0]]
    for block in problem.blocks():
        tables = block.tables
        if tables.shape[1:] == (2, 2) and tables.max() < np.inf:
            lines += [tables[:, :, :1], tables[:, :1] - tables[:, :1, :1]]
            tables = tables - lines[-2] - lines[-1]
            places += block.labels
        minima = by_table(tables).min(axis=1, keepdims=True)
        if (step := _divisor(by_table(tables), minima, step)) == 1:
            return bound
        base += units.total(minima)
    unary = units.added(problem.unary, np.concatenate(places, axis=None), np.concatenate(lines, axis=None))
    step = _divisor(unary, (minima := problem.lowest(unary))[problem.owners], step)
    return bound + (base + units.total(minima) - bound) % max(step, 1)


def _divisor(tables: Table, minima: Table, step: int) -> int:
    """The greatest common divisor of `step` and the finite entries' rises above their minima."""
    rises = (tables - minima)[tables < np.inf]
    rises = rises if rises.dtype == object else rises.astype(np.int64)
    return math.gcd(step, int(np.gcd.reduce(rises[rises % step != 0] if step else rises, initial=0)))
