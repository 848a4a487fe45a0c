"""A model's costs as exact integers, and the two ways in which a proof makes a problem smaller."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapbench.model import Model

Table = Any
"""A numpy array of Python integers, which never round or overflow."""
Factor = tuple[tuple[int, ...], Table]

MAX_BUCKET, MAX_EXACT_BUCKET = 1 << 26, 1 << 22
"""In 64-bit integers, and in Python's."""


class InvalidProof(Exception):
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise InvalidProof(fault)


class Units:
    """Every cost is a whole number of units of 2^-bits. A forbidden entry becomes `forbidden` units."""

    def __init__(self, costs: Any) -> None:
        sizes = np.abs(costs[np.isfinite(costs) & (costs != 0)])
        # The spare bits keep multipliers precise.
        self.bits = 53 + 16 - min(0, math.frexp(sizes.min(initial=1))[1])
        self.forbidden = 1 << (self.bits + math.frexp(sizes.max(initial=1))[1] + 200)
        self.beyond_any_total = self.forbidden >> 100

    def of(self, values: Any) -> Table:
        """Exact for the model's costs. Other numbers round down to a whole unit."""
        infinite = values == np.inf
        fraction, exponent = np.frexp(np.where(infinite, 0.0, values))
        digits, shift = (fraction * 2.0**53).astype(np.int64).astype(object), exponent + (self.bits - 53)
        units = digits << np.maximum(shift, 0).astype(object) >> np.maximum(-shift, 0).astype(object)
        units[infinite] = self.forbidden
        return units


@dataclass
class Problem:
    """Minimise constant + Σ unary + Σ factors. Labels are numbered among those that are left."""

    constant: int
    unary: dict[int, Table]
    factors: list[Factor]
    """Each over two or more variables."""

    def add(self, scope: tuple[int, ...], table: Table) -> None:
        if len(scope) > 1:
            self.factors.append((scope, table))
        elif scope:
            self.unary[scope[0]] = self.unary[scope[0]] + table
        else:
            self.constant += int(np.asarray(table, object).item())

    def tables(self) -> list[Factor]:
        return [*self.factors, *(((variable,), table) for variable, table in self.unary.items())]

    def sum_of_minima(self) -> int:
        return self.constant + sum(table.min() for _, table in self.tables())

    def keeping(self, labels: dict[int, list[int]]) -> "Problem":
        """With only these labels, at least one, for these variables. One with a single label goes."""
        sizes = {v: len(labels[v]) if v in labels else len(table) for v, table in self.unary.items()}
        smaller = Problem(
            self.constant, {v: np.zeros(size, object) for v, size in sizes.items() if size > 1}, []
        )
        for scope, table in self.tables():
            for axis, variable in enumerate(scope):
                if variable in labels:
                    table = table.take(labels[variable], axis)
            free = tuple(variable for variable in scope if sizes[variable] > 1)
            smaller.add(free, table.reshape([sizes[variable] for variable in free]))
        return smaller

    def eliminating(self, order: list[int]) -> "Problem":
        """With these variables minimised out. Each new factor has a rising scope, and goes last."""
        left = eliminate(self.tables(), order)
        gone = set(order)
        smaller = Problem(
            self.constant, {v: 0 * table for v, table in self.unary.items() if v not in gone}, []
        )
        for scope, table in left:
            smaller.add(scope, table)
        return smaller


def eliminate(
    tables: list[Factor],
    order: Iterable[int],
    largest: int = MAX_BUCKET,
    visit: Callable[[Factor], None] = lambda _: None,
) -> list[Factor]:
    """Replace the tables of each variable in turn by the minimum of their sum over its labels.

    `visit` is given each such sum, with that variable first.
    """
    live, holding, numbers = dict(enumerate(tables)), defaultdict(list), itertools.count(len(tables))
    for number, (scope, _) in live.items():
        for variable in scope:
            holding[variable].append(number)
    for variable in order:
        bucket = [live.pop(number) for number in holding[variable] if number in live]
        require(bucket, f"variable {variable} cannot be eliminated, since it is not there")
        sizes = {v: size for scope, table in bucket for v, size in zip(scope, table.shape, strict=True)}
        require(math.prod(sizes.values()) <= largest, "an elimination is too wide to check")
        axes = [variable, *sorted(sizes.keys() - {variable})]
        total: Table = 0
        for scope, table in sorted(bucket, key=lambda factor: factor[1].size):
            aligned = table.transpose([scope.index(v) for v in axes if v in scope])
            total = total + aligned.reshape([sizes[v] if v in scope else 1 for v in axes])
        visit((tuple(axes), total))
        live[number := next(numbers)] = tuple(axes[1:]), total.min(axis=0, keepdims=True)[0, ...]
        for other in axes[1:]:
            holding[other].append(number)
    return list(live.values())


def exact_factors(model: Model) -> tuple[list[Factor], Units]:
    """The model's factors, and last its constant, in units that hold them exactly.

    Of an observed variable's labels, only that one is left.
    """
    keys = list(zip(model.table_index.tolist(), model.weights.tolist(), strict=True))
    # A shared table is converted once for each of its weights.
    user = {key: factor for factor, key in enumerate(keys)}
    tables = [*map(model.table, user.values()), np.array(model.constant)]
    costs = np.concatenate([table.ravel() for table in tables])
    units = Units(costs)
    pieces = np.split(units.of(costs), np.cumsum([table.size for table in tables])[:-1])
    *converted, constant = (piece.reshape(table.shape) for piece, table in zip(pieces, tables, strict=True))
    by_key = dict(zip(user, converted, strict=True))
    left = [slice(None) if seen < 0 else slice(seen, seen + 1) for seen in model.observed.tolist()]
    factors = []
    for factor, key in enumerate(keys):
        scope = tuple(model.scope(factor).tolist())
        factors.append((scope, by_key[key][(*(left[v] for v in scope), ...)]))
    return [*factors, ((), constant)], units


def whole_problem(model: Model, factors: list[Factor]) -> Problem:
    sizes = np.where(model.observed < 0, model.cardinalities, 1).tolist()
    problem = Problem(0, {v: np.zeros(size, object) for v, size in enumerate(sizes)}, [])
    for scope, table in factors:
        problem.add(scope, table)
    return problem.keeping({})
