"""The rules that rewrite the costs so that no feasible assignment costs more, and then take minima."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.inequalities import clique_prices, cycle_loads
from mapbench.certificates.problem import Block, Problem, by_table, minima_of, others
from mapbench.certificates.units import FORBIDDEN, Table, indices, numbers, require
from mapbench.model.arrays import Ints

_DIFFERS = np.array([[0, 1], [1, 0]])


class Rewritten:
    """Messages move costs from a factor to its variables. Inequalities only lower a feasible total."""

    def __init__(self, problem: Problem, step: Step) -> None:
        self._problem, units, factors = problem, problem.units, len(problem.weights)
        self.constant, self._loads, self._messages = problem.constant, None, None
        self.unary, is_barred = problem.unary, problem.unary == np.inf
        self._barred = np.where(is_barred, problem.unary, 0) if is_barred.any() else None
        """An entry with a forbidden label is forbidden."""
        if "messages" in step:
            messages = units.of(numbers(step["messages"], problem.message_start[-1]))
            self._messages = units.within(messages, int(problem.arities.max(initial=1)))
            self.unary = units.added(self.unary, problem.message_labels, messages)
        if len(step.get("cycles", ())):
            gain, self._loads = cycle_loads(problem, step)
            binary = np.flatnonzero(problem.sizes == 2)
            places = problem.start[binary, None] + np.arange(2)
            self.unary = units.added(self.unary, places.ravel(), -self._loads[factors + binary, ::-1].ravel())
            self.constant += gain
        if len(step.get("cliques", ())):
            loss, labels, prices = clique_prices(problem, step)
            self.constant, self.unary = self.constant - loss, units.added(self.unary, labels, prices)

    def blocks(self, chosen: Ints | None = None) -> Iterator[Block]:
        for block in self._problem.blocks(chosen):
            tables = block.tables
            for places in block.messages if self._messages is not None else ():
                tables = tables - self._messages[places]  # type: ignore[index]
            for labels in block.labels if self._barred is not None else ():
                tables = tables + self._barred[labels]  # type: ignore[index]
            if self._loads is not None and tables.shape[1:] == (2, 2):
                tables = tables - self._loads[block.factors][:, 1 - _DIFFERS]
            yield block._replace(tables=tables)


def dual(problem: Problem, step: Step) -> tuple[int, int, Problem]:
    """The sum of the minima, a bound on the assignments that use a dropped label, and the problem without."""
    units, rewritten, pairs = (
        problem.units,
        Rewritten(problem, step),
        indices(step.get("drop", ()), axes=2),
    )
    lowest = problem.lowest(rewritten.unary)
    bound, places, rises = rewritten.constant + units.total(lowest), [], []
    for block in rewritten.blocks():
        minima = minima_of(block.tables)
        if (bound := bound + units.total(minima)) == FORBIDDEN:
            break
        for axis, labels in enumerate(block.labels if len(pairs) else ()):
            places.append(labels.ravel())
            rises.append((by_table(block.tables.min(**others(block.tables, axis))) - minima[:, None]).ravel())
    if not len(pairs):
        return bound, FORBIDDEN, problem
    alive = np.ones(len(problem.unary), bool)
    alive[problem.labels(*pairs.T)] = False
    if bound == FORBIDDEN:
        return bound, bound, problem.keeping(alive)
    rise = rewritten.unary - lowest[problem.owners]
    if places:
        rise = units.added(rise, np.concatenate(places), np.concatenate(rises))
    return bound, bound + units.total(rise[~alive].min(keepdims=True)), problem.keeping(alive)


def charged(problem: Problem, step: Step) -> Problem:
    """Binary pairs keep their rewritten tables."""
    require((problem.arities == 2).all() and (problem.sizes == 2).all(), "only binary pairs can be charged")
    rewritten, tables = Rewritten(problem, step), np.zeros((len(problem.weights), 2, 2), problem.unary.dtype)
    for block in rewritten.blocks():
        tables[block.factors] = block.tables
    bare = replace(problem, constant=rewritten.constant, unary=rewritten.unary).without_factors()
    return bare.adding(problem.arities, problem.scope, tables.ravel())


def narrowed(problem: Problem, step: Step) -> Problem:
    """The rewritten tables that lie wholly within some variables stay. Each other one gives its minimum."""
    inside = np.zeros(len(problem.sizes), bool)
    inside[problem.variables(step["variables"])] = True
    stays = problem.count_in_scopes(~inside) == 0
    is_sent = np.repeat(np.repeat(~stays, problem.arities), problem.sizes[problem.scope])
    # Factors that stay send nothing, so their tables need not be copied.
    messages = np.zeros(len(is_sent))
    messages[is_sent] = numbers(step["messages"], int(is_sent.sum()))
    rewritten, total = Rewritten(problem, {"messages": messages}), problem.units.total
    constant = problem.constant + total(problem.lowest(rewritten.unary)[~inside])
    constant += sum(total(minima_of(block.tables)) for block in rewritten.blocks(~stays))
    return replace(problem, constant=constant, unary=rewritten.unary).only(inside, stays)


def fixed(problem: Problem, step: Step) -> Problem:
    """These labels are written over any assignment. The constant falls by the most that this can cost."""
    units, rewritten = problem.units, Rewritten(problem, {"messages": step["messages"]})
    chosen = problem.labels(*indices(step["labels"], axes=2).T)
    target, itself = np.full(len(problem.sizes), -1), np.arange(len(problem.unary))
    target[problem.owners[chosen]] = chosen
    image = np.where(target[problem.owners] < 0, itself, target[problem.owners])
    shortfall = units.total(
        np.maximum.reduceat(_extra(rewritten.unary, rewritten.unary[image]), problem.start[:-1])
    )
    for block in rewritten.blocks(problem.count_in_scopes(target >= 0) > 0):
        replaced = block.tables
        for axis, labels in enumerate(block.labels, 1):
            replaced = np.take_along_axis(replaced, image[labels] - labels.min(axis, keepdims=True), axis)
        shortfall += units.total(by_table(_extra(block.tables, replaced)).max(axis=1))
    require(shortfall < FORBIDDEN, "a fixed label is forbidden where another is not")
    return replace(problem, constant=problem.constant - shortfall).keeping(image == itself)


def _extra(own: Table, other: Table) -> Table:
    """What `other` costs more than `own`; 0 where `own` is forbidden."""
    is_allowed = own < np.inf
    return np.where(is_allowed, other, 0) - np.where(is_allowed, own, 0)
