"""The local polytope as a sparse matrix (Wainwright and Jordan 2008).

A column μ_v(a) for each label, laid out as `graph.unary`, then a column μ_f(x) for each entry kept:

    Σ_a μ_v(a) = 1                         a row for each variable,
    Σ_{x: x_v = a} μ_f(x) - μ_v(a) = 0     then rows laid out as messages, which their duals are.

Linear rows over the labels can be added. A soft one gets a *switch*: a column that costs its penalty, and
lifts its sides by as much as they can be broken.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mapbench.factors import Constraints
from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of
from mapbench.model.rewriting import Slots

_ENTRIES_AT_ONCE = 1 << 17


class Rows(NamedTuple):
    """`lower <= matrix @ x <= upper`, or else the row's penalty is paid."""

    matrix: sparse.csr_array
    lower: Floats
    upper: Floats
    penalty: Floats
    """+inf for a hard row."""

    @classmethod
    def of(cls, start: Ints, columns: Ints, values: Any, width: int, *sides_and_penalty: Any) -> "Rows":
        """A single number may stand for all the values, sides or penalties."""
        count, values = len(start) - 1, np.full(len(columns), values, float)
        matrix = sparse.csr_array((values, columns, start), (count, width))
        return cls(matrix, *(np.full(count, numbers, float) for numbers in sides_and_penalty))

    @classmethod
    def none(cls, width: int) -> "Rows":
        return cls(sparse.csr_array((0, width)), *np.empty((3, 0)))

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> "Rows":
        matrices, *fields = zip(*parts, strict=True)
        return cls(sparse.vstack(matrices, format="csr"), *map(np.concatenate, fields))

    @classmethod
    def of_constraints(cls, given: Constraints | None, graph: Any) -> "Rows":
        """A side that cannot be broken is infinite, and any other is at most 1 out of reach."""
        if given is None:
            return cls.none(len(graph.unary))
        slots, columns = Slots(given, graph.cardinalities), graph.unary_start[given.variables] + given.labels
        is_crossed = given.lower > given.upper
        lower = np.where(is_crossed, np.inf, np.where(given.lower > slots.least, given.lower, -np.inf))
        upper = np.where((given.upper < slots.most) & ~is_crossed, given.upper, np.inf)
        sides = np.minimum(lower, slots.most + 1), np.maximum(upper, slots.least - 1)
        return cls.of(given.start, columns, given.coefficients, len(graph.unary), *sides, given.penalty)

    def reach(self, cardinalities: Ints) -> tuple[Floats, Floats]:
        """The lowest and the highest total that any labels give each row."""
        matrix = self.matrix.sorted_indices()
        terms = matrix.indptr, owners_of(cardinalities)[matrix.indices], matrix.indices, matrix.data
        slots = Slots(Constraints(*terms, *self[1:]), cardinalities)
        return slots.least.astype(float), slots.most.astype(float)

    def without(self, dropped: Any) -> "Rows":
        """With no sides where `dropped` is True."""
        return self._replace(
            lower=np.where(dropped, -np.inf, self.lower), upper=np.where(dropped, np.inf, self.upper)
        )

    def scales(self, largest: float) -> Floats:
        """Powers of two, at most 1, that bring each row's coefficients within `largest`."""
        sizes = np.full(len(self.lower), float(largest))
        np.maximum.at(sizes, owners_of(np.diff(self.matrix.indptr)), np.abs(self.matrix.data))
        return np.exp2(-np.ceil(np.log2(sizes / largest)))

    def scaled(self, scales: Floats) -> "Rows":
        matrix = (sparse.diags_array(scales) @ self.matrix).tocsr()
        return Rows(matrix, scales * self.lower, scales * self.upper, self.penalty)

    def coarsened(self, largest: float, cardinalities: Ints) -> "Rows":
        """With whole coefficients within `largest`, and sides widened so that no labels break more rows."""
        fine = self.scaled(self.scales(largest))
        matrix = fine.matrix.rint()
        matrix.eliminate_zeros()
        lowest, highest = fine._replace(matrix=matrix - fine.matrix).reach(cardinalities)
        return Rows(matrix, np.ceil(fine.lower + lowest), np.floor(fine.upper + highest), self.penalty)


class Polytope(NamedTuple):
    """Minimise `costs @ x` with `lower <= matrix @ x <= upper` and 0 <= x <= `allowed`."""

    matrix: sparse.csc_array
    lower: Floats
    upper: Floats
    costs: Floats
    """0 for a label that is ruled out."""
    allowed: Floats
    """1, or 0 for a label that is ruled out."""

    def with_rows(self, rows: Rows, cardinalities: Ints) -> tuple["Polytope", Ints]:
        """Also which of `rows` each new row comes from: a soft one gives one for each side that can break."""
        is_soft, has_side = rows.penalty < np.inf, np.isfinite(rows.lower) | np.isfinite(rows.upper)
        lowest, highest = rows.reach(cardinalities)
        hard, below, above = (
            np.flatnonzero(mask)
            for mask in (
                ~is_soft & has_side,
                is_soft & (lowest < rows.lower),
                is_soft & (highest > rows.upper),
            )
        )
        origin = np.concatenate([hard, below, above])
        soft, switch = np.unique(origin[len(hard) :], return_inverse=True)
        lifts = np.concatenate([(rows.lower - lowest)[below], (rows.upper - highest)[above]])
        switches = sparse.csc_array(
            (lifts, (np.arange(len(hard), len(origin)), switch)), (len(origin), len(soft))
        )
        terms = rows.matrix[origin]
        terms.resize(len(origin), len(self.costs))
        return Polytope(
            sparse.block_array([[self.matrix, None], [terms, switches]], format="csc"),
            np.concatenate([self.lower, rows.lower[hard], rows.lower[below], np.full(len(above), -np.inf)]),
            np.concatenate([self.upper, rows.upper[hard], np.full(len(below), np.inf), rows.upper[above]]),
            np.concatenate([self.costs, rows.penalty[soft]]),
            np.concatenate([self.allowed, np.ones(len(soft))]),
        ), origin


def owners_of(sizes: Ints) -> Ints:
    """For runs of these sizes laid end to end, the run that each place is in."""
    return np.repeat(np.arange(len(sizes)), sizes)


def local_polytope(graph: Any, check: Callable[[], None], ceiling: float = sys.float_info.max) -> Polytope:
    """Labels and entries that cost more than `ceiling` are ruled out. `check` may raise to stop.

    `graph` has the arrays of the kernels' `FactorGraph`. Files are written without loading that.
    """
    variables, labels = len(graph.cardinalities), len(graph.unary)
    starts = starts_of(graph.cardinalities[graph.scope])
    allowed = graph.unary <= ceiling
    label_of_row = ranges_of(graph.unary_start[graph.scope], np.diff(starts))
    height = variables + len(label_of_row)
    signs = np.concatenate([np.ones(labels), -np.ones(len(label_of_row))])
    rows = np.concatenate([owners_of(graph.cardinalities), np.arange(variables, height)])
    columns = np.concatenate([np.arange(labels), label_of_row])
    blocks = [sparse.csc_array((signs, (rows, columns)), shape=(height, labels))]
    costs = [np.where(allowed, graph.unary, 0)]

    strides, arities, first_slots = _strides(graph), np.diff(graph.scope_start), graph.scope_start[:-1]
    entry_start = starts_of(strides[first_slots] * graph.cardinalities[graph.scope[first_slots]])
    for first in range(0, entry_start[-1], _ENTRIES_AT_ONCE):
        check()
        entry = np.arange(first, min(first + _ENTRIES_AT_ONCE, entry_start[-1]))
        factor = np.searchsorted(entry_start, entry, side="right") - 1
        entry -= entry_start[factor]
        cost = graph.weight[factor] * graph.tables[graph.table_offset[factor] + entry]
        arity = arities[factor]
        slot = ranges_of(graph.scope_start[factor], arity)
        row = starts[slot] + np.repeat(entry, arity) // strides[slot] % graph.cardinalities[graph.scope[slot]]
        kept = (cost <= ceiling) & np.logical_and.reduceat(allowed[label_of_row[row]], starts_of(arity)[:-1])
        row = variables + row[np.repeat(kept, arity)]
        blocks.append(
            sparse.csc_array((np.ones(len(row)), row, starts_of(arity[kept])), (height, kept.sum()))
        )
        costs.append(cost[kept])

    matrix = sparse.hstack(blocks, format="csc")
    sides, rest = (np.arange(height) < variables).astype(float), np.ones(matrix.shape[1] - labels)
    return Polytope(matrix, sides, sides, np.concatenate(costs), np.concatenate([allowed, rest]))


def slots_of_entries(graph: Any, factors: Ints, entries: Ints) -> tuple[Ints, Ints, Ints]:
    """These entries of these factors as their starts, and end to end their slots and those slots' labels."""
    arities = np.diff(graph.scope_start)[factors]
    slots = ranges_of(graph.scope_start[factors], arities)
    labels = np.repeat(entries, arities) // _strides(graph)[slots] % graph.cardinalities[graph.scope[slots]]
    return starts_of(arities), slots, labels


def _strides(graph: Any) -> Ints:
    """For each slot of a scope, how far a step of its label moves in the table."""
    strides = np.ones(len(graph.scope), np.int64)
    first, slot = graph.scope_start[:-1], graph.scope_start[1:] - 1
    while len(slot):
        strides[slot - 1] = strides[slot] * graph.cardinalities[graph.scope[slot]]
        more = slot - 1 > first
        first, slot = first[more], slot[more] - 1
    return strides
