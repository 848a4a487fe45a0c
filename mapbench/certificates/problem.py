"""What a proof has left of a model, and the ways in which that gets smaller."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mapbench.certificates.units import Table, Units, indices, require
from mapbench.factors import factor_blocks
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of

Factor = tuple[tuple[int, ...], Table]

_BLOCK_ENTRIES = 1 << 16


class _AsTheyAre(Units):
    def of(self, values: Floats) -> Table:
        return values


class Block(NamedTuple):
    """k factors of one shape. `labels` and `messages` have an array an axis, to broadcast with `tables`."""

    factors: Ints
    scopes: Ints
    """(k, arity)."""
    tables: Table
    """(k, *shape)."""
    labels: list[Ints]
    """Places in `Problem.unary`."""
    messages: list[Ints]
    """Places among the labels of all scopes, laid end to end."""


def by_table(tables: Table) -> Table:
    return tables.reshape(len(tables), -1)


def minima_of(tables: Table) -> Table:
    return tables.min(axis=tuple(range(1, tables.ndim)))


def others(tables: Table, axis: int) -> dict[str, Any]:
    """Keywords that reduce a block's tables to one number for each label of `axis`."""
    return {"axis": tuple(a for a in range(1, tables.ndim) if a != axis + 1), "keepdims": True}


@dataclass(frozen=True)
class Problem:
    """Minimise constant + Σ unary + Σ factors. Variables, labels and factors are counted among those left.

    Tables stay where they are, so a shared one is never copied for each of its users.
    """

    units: Units
    constant: int
    names: Ints
    """Each variable's index in the model, rising."""
    sizes: Ints
    unary: Table
    """The variables' labels, end to end."""
    scope_start: Ints
    scope: Ints
    offset: Ints
    strides: Ints
    picks: Ints | None
    """An entry of factor f is at `offset[f]`, plus stride · pick for each variable of its scope.

    The picks are laid out as messages. Until a label goes they are the labels themselves, and None.
    """
    weights: Floats
    """NaN where the table is in `derived`; else it scales the table in `costs`."""
    costs: Floats
    derived: Table

    @classmethod
    def of(cls, model: Model) -> "Problem":
        """In floats, every factor however few variables it has, and no evidence. `keeping` tidies that."""
        sizes, scope = model.cardinalities.astype(np.int64), model.scope_variables.astype(np.int64)
        variables: Any = np.arange(len(sizes)), sizes, np.zeros(sizes.sum())
        places = model.table_start[model.table_index], _strides(model.scope_start, sizes[scope]), None
        factors: Any = model.scope_start, scope, *places, model.weights, model.table_entries, np.zeros(0)
        return cls(_AsTheyAre(0), 0, *variables, *factors)

    def counted_in(self, units: Units) -> "Problem":
        return replace(self, units=units, unary=units.of(self.unary), derived=units.of(self.derived))

    @cached_property
    def start(self) -> Ints:
        """Of each variable in `unary`."""
        return starts_of(self.sizes)

    @cached_property
    def message_start(self) -> Ints:
        return starts_of(self.sizes[self.scope])

    @cached_property
    def message_labels(self) -> Ints:
        """The place in `unary` of each label of each scope."""
        return ranges_of(self.start[self.scope], self.sizes[self.scope])

    @cached_property
    def owners(self) -> Ints:
        """The variable of each label."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def arities(self) -> Ints:
        return np.diff(self.scope_start)

    def variables(self, names: Any) -> Ints:
        """Those that a step names by their indices in the model."""
        wanted = indices(names)
        found = np.searchsorted(self.names, wanted)
        require(
            (np.append(self.names, -1)[found] == wanted).all(), "a step names a variable that is not there"
        )
        return found

    def labels(self, names: Any, labels: Any) -> Ints:
        """The places in `unary` of these labels of these variables."""
        variables = self.variables(names)
        return self.start[variables] + indices(labels, self.sizes[variables])

    def count_in_scopes(self, chosen: Ints) -> Ints:
        """For each factor, how many of its variables the mask holds."""
        return np.diff(starts_of(chosen[self.scope])[self.scope_start])

    def blocks(self, chosen: Ints | None = None) -> Iterator[Block]:
        """All factors, or those of a mask."""
        return itertools.starmap(self._block, self._groups(chosen))

    def _block(self, factors: Ints, scopes: Ints) -> Block:
        shape, labels, messages = self.sizes[scopes[0]].tolist(), [], []
        column = (-1,) + (1,) * len(shape)
        # numpy is quick only along the axis that varies fastest in memory, so that is a long one.
        add = partial(np.add, order="F" if len(factors) > max(shape, default=0) else "C")
        places, slots = self.offset[factors].reshape(column), self.scope_start[factors].reshape(column)
        for axis, size in enumerate(shape):
            count = np.arange(size).reshape(column[: len(shape) - axis])
            labels.append(add(self.start[scopes[:, axis]].reshape(column), count))
            messages.append(add(self.message_start[slots + axis], count))
            picks = add(0 * slots, count) if self.picks is None else self.picks[messages[-1]]
            places = add(places, self.strides[slots + axis] * picks)
        if math.isnan(self.weights[factors[0]]):
            return Block(factors, scopes, self.derived[places], labels, messages)
        tables = self.units.of(self.weights[factors].reshape(column) * self.costs[places])
        return Block(factors, scopes, tables, labels, messages)

    def _groups(self, chosen: Ints | None) -> Iterator[tuple[Ints, Ints]]:
        numbers = np.arange(len(self.weights))
        for which, scopes in factor_blocks(self.scope_start, self.scope):
            factors = numbers[which]
            if chosen is not None:
                factors, scopes = factors[chosen[which]], scopes[chosen[which]]
            kinds = np.vstack([np.isnan(self.weights[factors]), self.sizes[scopes.T]])
            groups = [np.arange(len(factors))][: len(factors)]
            if (kinds != kinds[:, :1]).any():
                order = np.lexsort(kinds)
                groups = np.split(order, 1 + np.flatnonzero(np.diff(kinds[:, order]).any(axis=0)))
            for group in groups:
                most = max(1, _BLOCK_ENTRIES // math.prod(kinds[1:, group[0]].tolist()))
                for first in range(0, len(group), most):
                    yield factors[group[first : first + most]], scopes[group[first : first + most]]

    def tables(self, chosen: Ints | None = None) -> list[Factor]:
        """In Python's integers: the factors and then the unary tables, or just the factors of a mask."""
        found: dict[int, Factor] = {}
        for block in self.blocks(chosen):
            tables = zip(map(tuple, block.scopes.tolist()), self.units.integers(block.tables), strict=True)
            found.update(zip(block.factors.tolist(), tables, strict=True))
        unary = np.split(self.units.integers(self.unary), self.start[1:])[:-1] if chosen is None else []
        return [
            *(found[factor] for factor in sorted(found)),
            *(((v,), table) for v, table in enumerate(unary)),
        ]

    def lowest(self, unary: Table) -> Table:
        """For each variable."""
        return np.minimum.reduceat(unary, self.start[:-1])

    @cached_property
    def sum_of_minima(self) -> int:
        minima = (self.units.total(minima_of(block.tables)) for block in self.blocks())
        return self.constant + self.units.total(self.lowest(self.unary)) + sum(minima)

    def keeping(self, alive: Ints) -> "Problem":
        """With only the labels of this mask. A variable with one left goes, and so may its factors."""
        sizes = np.add.reduceat(alive, self.start[:-1], dtype=np.int64)
        require(sizes.all(), "a variable loses all its labels")
        is_free = sizes > 1
        fixed = self if alive.all() and is_free.all() else self._restricted(alive, sizes)
        arities = fixed.arities
        constant, places, values = self.constant, [np.zeros(0, np.int64)], [self.unary[:0]]
        for block in fixed.blocks(arities < 2):
            if block.labels:
                places.append(block.labels[0].ravel())
                values.append(block.tables.ravel())
            else:
                constant += self.units.total(block.tables)
        unary = self.units.added(fixed.unary, np.concatenate(places), np.concatenate(values))
        constant += self.units.total(unary[fixed.start[:-1][~is_free]])
        return replace(fixed, constant=constant, unary=unary).only(is_free, arities > 1)

    def _restricted(self, alive: Ints, sizes: Ints) -> "Problem":
        """A variable with one label left is taken out of its scopes."""
        picks = ranges_of(0, self.sizes[self.scope]) if self.picks is None else self.picks
        is_free, picks = sizes > 1, picks[alive[self.message_labels]]
        is_open, arities = np.repeat(is_free[self.scope], sizes[self.scope]), self.count_in_scopes(is_free)
        skips = starts_of(self.strides[~is_free[self.scope]] * picks[~is_open])
        return replace(
            self,
            sizes=sizes,
            unary=self.unary[alive],
            scope_start=starts_of(arities),
            scope=self.scope[is_free[self.scope]],
            offset=self.offset + np.diff(skips[starts_of(self.arities - arities)]),
            strides=self.strides[is_free[self.scope]],
            picks=picks[is_open],
        )

    def only(self, variables: Ints, factors: Ints) -> "Problem":
        """With the constant and the tables of these masks. No factor may reach outside the variables."""
        slots, labels = np.repeat(factors, self.arities), np.repeat(variables, self.sizes)
        return replace(
            self,
            names=self.names[variables],
            sizes=self.sizes[variables],
            unary=self.unary[labels],
            scope_start=starts_of(self.arities[factors]),
            scope=(np.cumsum(variables) - 1)[self.scope[slots]],
            offset=self.offset[factors],
            strides=self.strides[slots],
            picks=None if self.picks is None else self.picks[np.repeat(slots, self.sizes[self.scope])],
            weights=self.weights[factors],
        )

    def without_factors(self) -> "Problem":
        return self.only(np.ones(len(self.sizes), bool), np.zeros(len(self.weights), bool))

    def adding(self, arities: Ints, scope: Ints, entries: Table) -> "Problem":
        """With more factors at the end, whose row-major tables are laid end to end."""
        starts, sizes = starts_of(arities), self.sizes[scope]
        offset = len(self.derived) + starts_of(np.multiply.reduceat(sizes, starts[:-1]))[:-1]
        return replace(
            self,
            scope_start=np.append(self.scope_start, self.scope_start[-1] + starts[1:]),
            scope=np.append(self.scope, scope),
            offset=np.append(self.offset, offset),
            strides=np.append(self.strides, _strides(starts, sizes)),
            picks=None if self.picks is None else np.append(self.picks, ranges_of(0, sizes)),
            weights=np.append(self.weights, np.full(len(arities), np.nan)),
            derived=np.append(self.derived, self.units.within(entries)),
        )


def _strides(scope_start: Ints, sizes: Ints) -> Ints:
    """For row-major tables, from the size of each variable of each scope."""
    steps, arities = np.ones(len(sizes), np.int64), np.diff(scope_start)
    for back in range(2, arities.max(initial=0) + 1):
        slots = scope_start[1:][arities >= back] - back
        steps[slots] = steps[slots + 1] * sizes[slots + 1]
    return steps


def allowed_by_evidence(model: Model) -> Ints:
    """A mask of the model's labels."""
    observed = np.repeat(model.observed, model.cardinalities)
    return (observed < 0) | (observed == ranges_of(0, model.cardinalities))


def whole_problem(model: Model, units: Units, raw: Problem | None = None) -> Problem:
    """Without the model's constant."""
    return (raw or Problem.of(model)).counted_in(units).keeping(allowed_by_evidence(model))
