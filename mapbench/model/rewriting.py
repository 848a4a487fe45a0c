"""Constraints as small tables, exactly: each assignment extends in one way, and keeps its energy.

A short constraint is one table. A long one is a chain of new variables that hold its running sum.
Certificates start from this form, so a change to it needs a new version of their format.
"""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.factors import Constraints
from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of
from mapbench.model.model import Model
from mapbench.spare_memory import fits, refusal

MAX_ENTRIES = 1 << 26
"""Of the new tables, where a shared one counts once."""
MAX_LINKS = 1_000_000
"""The variables of all long constraints together."""
SHORT, SHORT_PAIR = 64, 4096
"""A constraint with so few entries is always one table; and one over two variables."""
FEW_SUMS = 0.1
"""For each of the model's variables. With more, a local search of the tables is mostly held up by them."""
_LARGEST, _BYTES_PER_ENTRY = 1 << 20, 32
"""Entries of any constraint that is one table, and of all that are made at once."""
_ADVICE = "auto, loc, milp and cpsat take them as they are"


class _Link(NamedTuple):
    table: int
    following: Ints
    """The next sum's label, for each label of the sum so far and of the variable; -1 if it is forbidden."""
    sums: tuple[float, ...]
    """What the next sum's labels stand for."""


@dataclass(frozen=True)
class Rewriting:
    model: Model
    """It has no constraints. The source's variables and factors come first."""
    source: Model
    links: list[tuple[int, int, Ints]]
    """For each new variable: the sum before it or -1, the variable that it adds, and `_Link.following`."""

    def extended(self, labels: Ints) -> Ints:
        """The source's labels, and then the only ones of the new variables that may be allowed."""
        count = self.source.num_variables
        full = labels[:count].tolist()
        for before, variable, following in self.links:
            full.append(max(0, following.item(full[before] if before >= 0 else 0, full[variable])))
        return np.array(full, labels.dtype)


def rewritten(model: Model, most_entries: float = MAX_ENTRIES, most_links: int = MAX_LINKS) -> Rewriting:
    """It holds for the model's evidence, and for any that is added later."""
    if model.constraints is None:
        return Rewriting(model, model, [])
    tables = _Tables(model, most_entries)
    rows = tables.rows
    is_long, links = rows.long_rows()
    if links > most_links:
        raise _refusal(f"{most_links:,} new variables")
    for chosen, shape in _alike(rows, np.flatnonzero(rows.may_break & ~is_long)):
        tables.add_whole(chosen, shape)
    for row in np.flatnonzero(is_long).tolist():
        tables.add_chain(row)
    return Rewriting(tables.model(), model, tables.links)


def _refusal(limit: str) -> UnsupportedModelError:
    return UnsupportedModelError(f"as tables, the constraints pass the limit of {limit}; {_ADVICE}")


class Slots:
    """Constraints given the evidence, with a *slot* for each variable of each."""

    def __init__(self, rows: Constraints, cardinalities: Ints) -> None:
        self.constraints, row = rows, rows.row_of_terms()
        first = rows.first_terms()
        self.term_start, self.row, self.variables = (
            np.append(first, len(row)),
            row[first],
            rows.variables[first],
        )
        self.slot_start = starts_of(np.bincount(self.row, minlength=rows.num_rows))
        self.sizes = cardinalities[self.variables]
        low, high = (extreme.reduceat(rows.coefficients, first) for extreme in (np.minimum, np.maximum))
        has_zero = np.diff(self.term_start) < self.sizes
        self.low, self.high = np.where(has_zero & (low > 0), 0, low), np.where(has_zero & (high < 0), 0, high)
        """The least and the most that each slot can add."""
        self.least, self.most = (np.bincount(self.row, x, rows.num_rows) for x in (self.low, self.high))
        self.may_break = (rows.penalty > 0) & ((self.least < rows.lower) | (self.most > rows.upper))

    def long_rows(self) -> tuple[Ints, int]:
        """A mask of those that need a chain, and their slots in all.

        A link has a table over two sums. So where there are many sums, one whole table may be smaller.
        """
        rows, arities = self.constraints, np.diff(self.slot_start)

        def products(owners: Ints, factors: Ints) -> Floats:
            return np.exp2(np.bincount(owners, np.log2(factors), len(arities)).clip(max=30)).round()

        entries = products(self.row, self.sizes)
        is_long = self.may_break & (arities > 1) & (entries > np.where(arities == 2, SHORT_PAIR, SHORT))
        row = rows.row_of_terms()
        terms = np.stack([row, np.abs(rows.coefficients)])[:, (is_long & (entries <= _LARGEST))[row]]
        kinds, counts = np.unique(terms, axis=1, return_counts=True)
        sums = np.minimum(products(kinds[0].astype(np.int64), counts + 1), self.most - self.least + 1)
        is_long &= (entries > _LARGEST) | (16 * entries > sums**2)
        return is_long, int(arities[is_long].sum())

    def values(self, slots: Ints, size: int) -> Floats:
        """(k, size): what each label adds."""
        counts = self.term_start[slots + 1] - self.term_start[slots]
        terms, values = ranges_of(self.term_start[slots], counts), np.zeros((len(slots), size))
        owners = np.repeat(np.arange(len(slots)), counts)
        values[owners, self.constraints.labels[terms]] = self.constraints.coefficients[terms]
        return values


def _groups(keys: Ints) -> Iterator[Ints]:
    """The indices of equal rows of `keys`."""
    order = np.lexsort(keys.T[::-1]) if keys.size else np.arange(len(keys))
    changes = (keys[order[1:]] != keys[order[:-1]]).any(axis=1)
    return iter(np.split(order, np.flatnonzero(changes) + 1) if len(keys) else ())


def _alike(rows: Slots, chosen: Ints) -> Iterator[tuple[Ints, list[int]]]:
    """Constraints with tables of one shape, all hard or all soft, in bounded numbers."""
    kinds = np.stack([np.diff(rows.slot_start), np.isinf(rows.constraints.penalty)], axis=1)[chosen]
    for kind in _groups(kinds):
        slots = rows.slot_start[chosen[kind], None] + np.arange(kinds[kind[0], 0])
        for group in _groups(rows.sizes[slots]):
            shape = rows.sizes[slots[group[0]]].tolist()
            step = max(1, _LARGEST // math.prod(shape))
            for first in range(0, len(group), step):
                yield chosen[kind[group[first : first + step]]], shape


class _Tables:
    """The new factors. A soft constraint's table holds 0 and 1, and its penalty is the weight."""

    def __init__(self, model: Model, most_entries: float) -> None:
        self._source, self._most, self._spent, self._granted = model, most_entries, 0, 0
        self.rows = Slots(model.free_constraints(), model.cardinalities)
        self.links: list[tuple[int, int, Ints]] = []
        self._sizes: list[int] = []
        self._entries: list[Floats] = []
        self._factors: list[tuple[Ints, Ints, Ints, Floats]] = []
        """Arities, variables, tables and weights."""
        self._known: dict[tuple[object, ...], _Link] = {}

    def spend(self, entries: int) -> None:
        self._spent += entries
        if self._spent > self._most:
            raise _refusal(f"{self._most:,.0f} entries")
        if self._spent > self._granted:
            self._granted = self._spent + self._spent // 4
            if not fits(needed := _BYTES_PER_ENTRY * self._granted):
                raise refusal("the constraints as tables", needed, _ADVICE)

    def _table(self, entries: Floats) -> int:
        self._entries.append(entries.ravel())
        return len(self._source.table_start) + len(self._entries) - 2

    def add_whole(self, chosen: Ints, shape: list[int]) -> None:
        rows, limits = self.rows, self.rows.constraints
        slots, sums = rows.slot_start[chosen, None] + np.arange(len(shape)), np.zeros((len(chosen), 1))
        for axis, size in enumerate(shape):
            sums = (sums[:, :, None] + rows.values(slots[:, axis], size)[:, None]).reshape(len(chosen), -1)
        broken = (sums < limits.lower[chosen, None]) | (sums > limits.upper[chosen, None])
        scopes, weights, cost = rows.variables[slots], limits.penalty[chosen], 1.0
        if weights[0] == math.inf:
            # Neighbours with one scope, as an AllDifferent's are, make one table.
            first = np.flatnonzero(np.append(True, (scopes[1:] != scopes[:-1]).any(axis=1)))
            broken, scopes = np.logical_or.reduceat(broken, first), scopes[first]
            weights, cost = np.ones(len(first)), math.inf
        bits = np.packbits(broken, axis=1)
        _, firsts, kinds = np.unique(
            bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        self.spend(len(firsts) * broken.shape[1])
        tables = np.array([self._table(entries) for entries in np.where(broken[firsts], cost, 0.0)])[kinds]
        self._factors.append((np.full(len(scopes), len(shape)), scopes.ravel(), tables, weights))

    def add_chain(self, row: int) -> None:
        rows, limits = self.rows, self.rows.constraints
        lower, upper, penalty = (float(side[row]) for side in (limits.lower, limits.upper, limits.penalty))
        first, end = rows.slot_start[row : row + 2].tolist()
        term_start = (rows.term_start[first : end + 1] - limits.start[row]).tolist()
        span = slice(*limits.start[row : row + 2])
        terms = list(zip(limits.labels[span].tolist(), limits.coefficients[span].tolist(), strict=True))
        least, most, before = float(rows.least[row]), float(rows.most[row]), -1
        sums: tuple[float, ...] = (0.0,)
        scopes, tables = [], []
        columns = (x[first:end].tolist() for x in (rows.variables, rows.sizes, rows.low, rows.high))
        for k, (variable, size, low, high) in enumerate(zip(*columns, strict=True)):
            least, most = least - low, most - high
            # Clipped to the sums in reach, so that the links of a long clause or count are equal.
            open_sums = [value for value in sums if abs(value) < math.inf] or [0.0]
            reach = open_sums[0] + low - 1, open_sums[-1] + high + 1
            marks = (lower - most, upper - least, lower - least, upper - most)
            clipped = tuple([min(max(mark, reach[0]), reach[1]) for mark in marks])
            own = tuple(terms[term_start[k] : term_start[k + 1]])
            key = (sums, size, own, clipped, penalty == math.inf, first + k == end - 1)
            # The first link has one axis fewer, so it shares no table with a later one.
            if (k == 0, key) not in self._known:
                self._known[k == 0, key] = self._link(*key)
            table, following, sums = self._known[k == 0, key]
            scopes.append([before] * (before >= 0) + [variable])
            tables.append(table)
            if sums:
                self.links.append((before, variable, following))
                before = self._source.num_variables + len(self._sizes)
                self._sizes.append(len(sums))
                scopes[-1].append(before)
        weights = np.append(np.ones(len(tables) - 1), penalty if penalty < math.inf else 1)
        arities = np.array([len(scope) for scope in scopes])
        self._factors.append((arities, np.array([v for s in scopes for v in s]), np.array(tables), weights))

    def _link(
        self,
        sums: tuple[float, ...],
        size: int,
        terms: tuple[tuple[int, float], ...],
        marks: tuple[float, ...],
        is_hard: bool,
        is_last: bool,
    ) -> _Link:
        """A sum is +inf once the constraint must hold whatever follows, and -inf once it cannot."""
        self.spend(len(sums) * size)
        values = np.zeros(size)
        for label, coefficient in terms:
            values[label] = coefficient
        after, (lowest, highest, safe_from, safe_to) = np.add.outer(sums, values), marks
        is_open = np.isfinite(after)
        is_lost = is_open & ((after < lowest) | (after > highest))
        after[is_open & (after >= safe_from) & (after <= safe_to)] = math.inf
        after[is_lost] = -math.inf
        if is_last:
            return _Link(
                self._table(np.where(after < math.inf, math.inf if is_hard else 1.0, 0.0)), after[:0], ()
            )
        is_allowed = (after > -math.inf) | (not is_hard)
        kept = np.unique(after[is_allowed]) if is_allowed.any() else np.array([-math.inf])
        self.spend(after.size * len(kept))
        following = np.where(is_allowed, np.searchsorted(kept, after), -1)
        table = np.where(following[:, :, None] == np.arange(len(kept)), 0.0, math.inf)
        return _Link(self._table(table), following, tuple(kept.tolist()))

    def model(self) -> Model:
        source, sizes = self._source, np.array(self._sizes, np.int32)
        own = np.diff(source.scope_start), source.scope_variables, source.table_index, source.weights
        arities, variables, tables, weights = map(np.concatenate, zip(own, *self._factors, strict=True))
        table_sizes = np.append(np.diff(source.table_start), [len(entries) for entries in self._entries])
        return dataclasses.replace(
            source,
            cardinalities=np.append(source.cardinalities, sizes),
            scope_start=starts_of(arities),
            scope_variables=variables,
            table_index=tables,
            weights=weights,
            table_start=starts_of(table_sizes.astype(np.int64)),
            table_entries=np.concatenate([source.table_entries, *self._entries]),
            observed=np.append(source.observed, np.full(len(sizes), -1)),
            bayesian=False,
            constraints=None,
            **self._names(),
        )

    def _names(self) -> dict[str, Any]:
        source, names = self._source, dict[str, Any]()
        if self._sizes:
            names["grid_shape"] = None
        if source.variable_names:
            taken, count = set(source.variable_names), len(self._sizes)
            fresh = [name for k in range(count + len(taken)) if (name := f"sum_{k}") not in taken]
            names["variable_names"] = (*source.variable_names, *fresh[:count])
        if source.state_names:
            names["state_names"] = (*source.state_names, *map(range, self._sizes))
        return names
