"""The `search` step: replay a branch and bound with soft arc consistency, on many nodes at once.

At each node, any assignment that the branches allow and that is cheaper than every ceiling costs at least

    bound + Σ its labels' costs + Σ over factors (entry - its labels' messages),

and none of those terms is negative. Any move keeps both facts, so any record gives a valid bound.
"""

import math
from typing import Any

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import Problem
from mapbench.certificates.units import FORBIDDEN, Table, indices, require
from mapbench.model.arrays import Ints, starts_of

_LARGEST = 1 << 55
_AT_ONCE, _HELD, _MOST_HELD = 1 << 19, 1 << 25, 1 << 27
"""Numbers: in the sums of one move; in the nodes that wait, as a rule; and at the most."""


def searched(problem: Problem, step: Step) -> int:
    """The step brings small whole costs. The bound allows for any that is above the problem's own."""
    costs, count = indices(step["costs"], _LARGEST + 1), len(problem.arities)
    entries = np.multiply.reduceat(problem.sizes[problem.scope], problem.scope_start[:-1])
    starts = starts_of(np.append(entries, problem.sizes))
    require(len(costs) == starts[-1], "a search needs a cost for each entry")
    require(type(step["bits"]) is int and abs(step["bits"]) <= 1100, "a search's unit is out of range")
    shift, scopes, given = problem.units.bits - step["bits"], [], []
    bound = highest = problem.constant
    for (scope, table), part in zip(problem.tables(), np.split(costs, starts[1:-1]), strict=True):
        scopes.append(scope)
        given.append(part.reshape(table.shape))
        bound += (table + _shifted(-given[-1].astype(object), shift)).min()
        highest += table[table < math.inf].max(initial=table.min())
    bound += _shifted(_Replay(problem, step, scopes, given[:count], costs[starts[count] :]).bound(), shift)
    return FORBIDDEN if bound > highest else bound


def _shifted(number: Table, shift: int) -> Table:
    return number << shift if shift >= 0 else number >> -shift


class _Replay:
    """A node's row holds its costs, its messages, and a 1 for each label that a branch left out."""

    def __init__(self, problem: Problem, step: Step, scopes: Any, tables: list[Ints], unary: Ints) -> None:
        self.problem, self.scopes, self.labels = problem, scopes, len(unary)
        order, self.ranks = indices(step["order"], len(problem.sizes)), np.zeros(len(problem.sizes), np.int64)
        self.ranks[order], self.factors = np.arange(len(order)), indices(step["factors"], len(tables))
        self.moves = indices(step["moves"], 2 * len(self.factors))
        self.ceilings, self.next = indices(step["ceiling"], _LARGEST), indices(step["move_start"])
        self.ends, nodes = np.append(self.next[1:], len(self.moves)), len(self.ceilings)
        require((self.next <= self.ends).all(), "the starts of a search's moves must rise")
        below_root = ("parent", "second", "fresh", "variable", "low", "high")
        counts = {len(self.next), *(len(step[field]) + 1 for field in below_root)}
        require(counts == {nodes}, "a search needs each field once for each node")
        # Both children of a node share one split, so between them they cover it.
        parents, self.children = indices(step["parent"], nodes), np.zeros((nodes, 2), np.int64)
        self.children[parents, indices(step["second"], 2)] = np.arange(1, nodes)
        self.splits, self.is_fresh = np.zeros((3, nodes), np.int64), np.append(0, indices(step["fresh"], 2))
        variables = order[indices(step["variable"], len(order))]
        self.splits[:, parents] = variables, indices(step["low"]), indices(step["high"])

        # No message passes `top`, so a sum in a move is at most three of it a variable, and one more.
        self.top = int(max(1, unary.max(), self.ceilings.max(), *(table.max() for table in tables)))
        kind = np.int32 if (3 * int(problem.arities.max(initial=0)) + 4) * self.top < 1 << 31 else np.int64
        self.tables: list[Table] = [table.astype(kind) for table in tables]
        self.root = np.append(unary, np.zeros(problem.message_start[-1] + self.labels, kind)).astype(kind)
        self.bounds, self.proven = np.zeros(nodes, np.int64), np.full(nodes, self.top)

    def bound(self) -> int:
        """The lowest of the ceilings, and of the bounds of the nodes that lack a child."""
        self.proven[0], width = 0, len(self.root)
        waiting = [(0, self._begun(np.zeros(1, np.int64), self.root[None].copy())[0])]
        while waiting:
            require(len(waiting) * width <= _MOST_HELD, "a search is too deep to check")
            count = max(1, (_HELD // width - len(waiting)) // 4)
            nodes, rows = (np.array(column) for column in zip(*waiting[-count:], strict=True))
            del waiting[-count:]
            self._sweep(nodes, rows)
            is_done = self.next[nodes] == self.ends[nodes]
            waiting += zip(nodes[~is_done], map(np.copy, rows[~is_done]), strict=True)
            nodes, rows = self._split(nodes[is_done], rows[is_done])
            waiting += zip(nodes, map(np.copy, rows), strict=True)
        return int(min(self.ceilings.min(), self.proven[(self.children == 0).any(axis=1)].min()))

    def _split(self, nodes: Ints, rows: Ints) -> tuple[Ints, Ints]:
        """The children of finished nodes. A fresh one takes the root's costs in place of its parent's."""
        self.proven[nodes] = np.maximum(self.proven[nodes], self.bounds[nodes])
        if 0 in nodes:
            self.root = rows[0]
        which, sides = np.nonzero(self.children[nodes])
        parents, rows, labels, problem = nodes[which], rows[which], self.labels, self.problem
        children, (variables, low, high) = self.children[parents, sides], self.splits[:, parents, None]
        numbers = np.arange(labels) - problem.start[problem.owners]
        is_inside = (low <= numbers) & (numbers < high)
        rows[:, -labels:] |= (problem.owners == variables) & (is_inside == sides[:, None])
        is_fresh = self.is_fresh[children] == 1
        rows[is_fresh, :-labels] = self.root[:-labels]
        self.bounds[children] = self.bounds[np.where(is_fresh, 0, parents)]
        self.proven[children] = self.proven[parents]
        return children, self._begun(children, rows)

    def _begun(self, nodes: Ints, rows: Ints) -> Ints:
        """Move each variable's lowest cost to the bound."""
        costs = np.where(rows[:, -self.labels :], self.top, rows[:, : self.labels])
        lowest = np.minimum.reduceat(costs, self.problem.start[:-1], axis=1)
        rows[:, : self.labels] = np.where(costs < self.top, costs - lowest[:, self.problem.owners], self.top)
        totals = self.bounds[nodes] + lowest.sum(axis=1, dtype=object)
        self.bounds[nodes] = np.minimum(totals, self.ceilings[nodes])
        return rows

    def _sweep(self, nodes: Ints, rows: Ints) -> None:
        """Each node makes its next moves for as long as they rise, together with all that make the same."""

        def due(chosen: Ints) -> Ints:
            is_left = (self.next[chosen] < self.ends[chosen]) & (self.bounds[chosen] < self.ceilings[chosen])
            moves = np.full(len(chosen), -1)
            moves[is_left] = self.moves[self.next[chosen[is_left]]]
            return moves

        moves, move = due(nodes), -1
        while (later := moves[moves > move]).size:
            move = int(later.min())
            which, factor = np.flatnonzero(moves == move), self.factors[move // 2]
            most = max(1, _AT_ONCE // self.tables[factor].size)
            for some in np.split(which, range(most, len(which), most)):
                self._move(nodes[some], rows, some, factor, move % 2)
            self.next[nodes[which]] += 1
            moves[which] = due(nodes[which])
        closed = nodes[self.bounds[nodes] >= self.ceilings[nodes]]
        self.next[closed], self.children[closed] = self.ends[closed], 0

    def _move(self, nodes: Ints, rows: Ints, which: Ints, factor: int, backward: int) -> None:
        """The factor takes in its variables' costs, and gives each in turn the least that each label has.

        A label that would reach the ceiling is gone. It offers so much that another always does as well.
        """
        problem, scope, gone = self.problem, self.scopes[factor], 2 * self.top
        bounds, ceilings = self.bounds[nodes], self.ceilings[nodes]
        gaps, total, turns = ceilings - bounds, self.tables[factor][..., None], []
        for axis, variable in enumerate(scope):
            size, shape = problem.sizes[variable], [-1 if a == axis else 1 for a in range(len(scope))]
            messages = self.labels + problem.message_start[problem.scope_start[factor] + axis]
            own, moved = (slice(start, start + size) for start in (problem.start[variable], messages))
            costs = rows[which, own].T
            is_live, offers = costs < gaps, costs - rows[which, moved].T
            lowest = np.where(is_live, offers, gone).min(axis=0)
            offers, bounds = np.ascontiguousarray(np.where(is_live, offers - lowest, gone)), bounds + lowest
            total = total + offers.reshape(*shape, len(nodes))
            turns.append((self.ranks[variable], axis, shape, own, moved, is_live, offers))
        turns.sort(key=lambda turn: turn[0], reverse=bool(backward))
        for _, axis, shape, own, moved, is_live, offers in turns:
            least = total.min(axis=tuple(a for a in range(len(scope)) if a != axis))
            lowest = np.where(is_live, least, 2 * gone).min(axis=0)
            bounds = np.minimum(bounds + lowest, ceilings)
            is_live = is_live & (least - lowest < np.maximum(ceilings - bounds, 1))
            rows[which, own] = np.where(is_live, least - lowest, self.top).T
            rows[which, moved] = (least - offers).T
            if axis != turns[-1][1]:
                total += np.where(is_live, -least, gone - offers).reshape(*shape, len(nodes))
        self.bounds[nodes] = bounds
