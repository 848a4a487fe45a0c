"""The rules of a proof. Each gives a valid bound from any numbers: poor ones give a poor bound."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import (
    MAX_EXACT_BUCKET,
    InvalidProof,
    Problem,
    Table,
    Units,
    eliminate,
    require,
)

_DIFFERS = {1: np.array([0, 1], object), 2: np.array([[0, 1], [1, 0]], object)}
"""z for a binary variable (its label) and for a binary pair (whether the labels differ)."""


@dataclass
class Checker:
    units: Units
    headroom: int
    """No bound needs to rise further than this above a problem's table minima."""
    precision: int
    """How much of a bound may be given up for speed."""
    nodes: Iterator[list[Step]]

    def rounded_bound(self, problem: Problem) -> int:
        """`bound`, raised to the next total that the tables' differences can make up."""
        step = 0
        for _, table in problem.tables():
            step = math.gcd(step, *(table[table < self.units.beyond_any_total] - table.min()))
        bound = self.bound(problem)
        return bound + (problem.sum_of_minima() - bound) % max(step, 1)

    def bound(self, problem: Problem) -> int:
        """A lower bound on the cost of every feasible assignment, from the next node and its children.

        Throughout, the lowest such cost is at least min(set_aside, that of the current problem).
        """
        best, set_aside = problem.sum_of_minima(), self.units.forbidden
        steps = next(self.nodes, None)
        require(steps is not None, "a node of the proof is missing")
        for step in steps or ():
            match step["step"]:
                case "remove":
                    problem = self.remove(problem, step)
                case "eliminate":
                    problem = problem.eliminating(_indices(step["variables"]))
                case "part":
                    problem = self.part(problem, set(_indices(step["variables"])))
                case "dual":
                    value, of_dropped, problem = self.dual(problem, step)
                    best, set_aside = max(best, min(set_aside, value)), min(set_aside, of_dropped)
                case "solve":
                    return max(best, min(set_aside, self.solve(problem, _indices(step["variables"]))))
                case "split":
                    return max(best, min(set_aside, self.split(problem, step)))
                case other:
                    require(False, f"there is no step {other!r}")
        return max(best, min(set_aside, problem.sum_of_minima()))

    def split(self, problem: Problem, step: Step) -> int:
        """The variable has one of these labels (the first child), or one of the others (the second)."""
        (variable,), labels = _indices([step["variable"]]), set(_indices(step["labels"]))
        others = set(range(len(problem.unary[variable]))) - labels
        require(labels and others, "a split needs labels on both sides")
        return min(self.bound(problem.keeping({variable: sorted(side)})) for side in (labels, others))

    def part(self, problem: Problem, variables: set[int]) -> Problem:
        """Variables that share no factor with the rest are bounded by a child, and taken out."""
        inside, rest = Problem(0, {}, []), Problem(problem.constant, {}, [])
        for variable, table in problem.unary.items():
            (inside if variable in variables else rest).unary[variable] = table
        for scope, table in problem.factors:
            require(
                variables.issuperset(scope) or variables.isdisjoint(scope), "a part is joined to the rest"
            )
            (inside if scope[0] in variables else rest).factors.append((scope, table))
        rest.constant += self.rounded_bound(inside)
        return rest

    def solve(self, problem: Problem, order: list[int]) -> int:
        """Eliminate after lowering every entry to a cap: in 64 bits, unless their unit loses too much."""
        tables = [
            (scope, np.minimum(table - table.min(), self.headroom)) for scope, table in problem.tables()
        ]
        shift, left = max(0, (self.headroom * len(tables)).bit_length() - 62), None
        if sum((table % (1 << shift)).max() for _, table in tables) > self.precision:
            with contextlib.suppress(InvalidProof):
                left, shift = eliminate(tables, order, MAX_EXACT_BUCKET), 0
        if left is None:
            left = eliminate([(scope, (table >> shift).astype(np.int64)) for scope, table in tables], order)
        return problem.sum_of_minima() + (sum(int(table.min()) for _, table in left) << shift)

    def dual(self, problem: Problem, step: Step) -> tuple[int, int, Problem]:
        """Rewrite the costs so that no assignment costs more, and sum the tables' minima.

        Returns that bound, a bound on the assignments that use a dropped label, and the problem without them.
        """
        messages, used = self._numbers(step["messages"]), 0
        rewritten = Problem(problem.constant, dict(problem.unary), [])
        for scope, table in problem.factors:
            for axis, variable in enumerate(scope):
                message, used = messages[used : used + table.shape[axis]], used + table.shape[axis]
                require(used <= len(messages), "there are too few messages")
                rewritten.unary[variable] = rewritten.unary[variable] + message
                table = table - message.reshape([-1] + [1] * (len(scope) - axis - 1))
            rewritten.factors.append((scope, table))
        require(used == len(messages), "there are too many messages")
        tables = rewritten.tables()
        value = problem.constant + self._apply_cycles(tables, step) + sum(table.min() for _, table in tables)

        dropped = defaultdict(set)
        for variable, label in map(_indices, step["drop"]):
            dropped[variable].add(label)
        if not dropped:
            return value, self.units.forbidden, problem
        rise = dict.fromkeys(dropped, 0)
        for scope, table in tables:
            for axis, variable in enumerate(scope):
                if variable in dropped:
                    by_label = table.swapaxes(0, axis).reshape(table.shape[axis], -1).min(axis=1)
                    rise[variable] = rise[variable] + by_label - by_label.min()
        kept = {v: sorted(set(range(len(problem.unary[v]))) - labels) for v, labels in dropped.items()}
        require(all(kept.values()), "a variable loses all its labels")
        least_rise = min(np.asarray(rise[v])[label] for v, labels in dropped.items() for label in labels)
        return value, value + least_rise, problem.keeping(kept)

    def _apply_cycles(self, tables: list[Any], step: Step) -> int:
        """Subtract multiplier · (Σ terms - 1), which is never negative, and return the constant part.

        If each variable occurs an even number of times, the links' z sum to an even number. Then an odd
        number of terms 1 - z, with z for the others, sum to an odd number, and so to at least 1.
        """
        multipliers = self._numbers(step["multipliers"])
        loads: dict[int, list[int]] = defaultdict(lambda: [0, 0])
        for terms, multiplier in zip(map(_indices, step["cycles"]), multipliers, strict=True):
            visits = Counter(variable for term in terms for variable in tables[term // 2][0])
            require(all(count % 2 == 0 for count in visits.values()), "a cycle is not closed")
            require(sum(terms) % 2 == 1 and multiplier >= 0, "a cycle is even, or its multiplier negative")
            for term in terms:
                loads[term // 2][term % 2] += multiplier
        for link, (plain, odd) in loads.items():
            scope, table = tables[link]
            require(table.shape in ((2,), (2, 2)), "a cycle runs through a table that is not binary")
            tables[link] = scope, table - plain * _DIFFERS[len(scope)] - odd * (1 - _DIFFERS[len(scope)])
        return sum(multipliers)

    def remove(self, problem: Problem, step: Step) -> Problem:
        """In turn: a label that some table forbids outright, or one that another can always stand in for.

        If standing in can cost more, the constant falls by as much.
        """
        kept: dict[int, list[int]] = {}
        holding, shortfall = defaultdict(list), 0
        for scope, table in problem.tables():
            for variable in scope:
                holding[variable].append((scope, table))
        for variable, label, *stand_in in map(_indices, step["labels"]):
            labels = kept.setdefault(variable, list(range(len(problem.unary[variable]))))
            labels.remove(label)
            require(labels and set(stand_in) <= set(labels), "a removed label leaves no stand-in")

            def rows(chosen: int, variable: int = variable) -> Iterator[Table]:
                for scope, table in holding[variable]:
                    for axis, other in enumerate(scope):
                        if other == variable or other in kept:
                            table = table.take([chosen] if other == variable else kept[other], axis)
                    yield table

            allowed = [row < self.units.beyond_any_total for row in rows(label)]
            if all(mask.any() for mask in allowed):
                require(stand_in, "a label that is not forbidden has no stand-in")
                pairs = zip(rows(label), rows(stand_in[0]), allowed, strict=True)
                shortfall += max(0, sum((other - own)[mask].max() for own, other, mask in pairs))
        require(shortfall < self.units.beyond_any_total, "a stand-in is forbidden where the label is not")
        smaller = problem.keeping(kept)
        smaller.constant -= shortfall
        return smaller

    def _numbers(self, values: Any) -> Table:
        numbers = np.array(values, np.float64)
        require(numbers.ndim == 1 and (abs(numbers) < math.inf).all(), "multipliers must be finite numbers")
        return self.units.of(numbers)


def _indices(values: Any) -> list[int]:
    indices = values.tolist() if isinstance(values, np.ndarray) else list(values)
    require(
        all(type(index) is int and index >= 0 for index in indices), "indices must be whole and not negative"
    )
    return indices
