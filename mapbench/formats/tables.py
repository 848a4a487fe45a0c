"""A model as the writers see it: every factor with a table of its own."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mapbench.formats import limits
from mapbench.formats.files import UnwritableError
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, partial_sums, starts_of


@dataclass(frozen=True)
class Tables:
    arities: Ints
    variables: Ints
    sizes: Ints
    costs: Floats

    @classmethod
    def of(cls, model: Model) -> "Tables":
        """Weights are applied. Evidence becomes last tables, which forbid the labels not observed."""
        sizes = np.diff(model.table_start)[model.table_index]
        costs = _runs(model.table_entries, model.table_start[model.table_index], sizes)
        if (model.weights != 1).any():
            costs *= np.repeat(model.weights, sizes)
        tables = cls(np.diff(model.scope_start), model.scope_variables, sizes, costs)
        seen = np.flatnonzero(model.observed >= 0)
        if len(seen) == 0:
            return tables
        starts = starts_of(model.cardinalities[seen])
        allowed = np.full(starts[-1], np.inf)
        allowed[starts[:-1] + model.observed[seen]] = 0
        return tables + cls(np.ones(len(seen), np.int64), seen, np.diff(starts), allowed)

    def __len__(self) -> int:
        return len(self.sizes)

    def __add__(self, other: "Tables") -> "Tables":
        names = ("arities", "variables", "sizes", "costs")
        return Tables(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    @cached_property
    def scope_start(self) -> Ints:
        return starts_of(self.arities)

    @cached_property
    def table_start(self) -> Ints:
        return starts_of(self.sizes)

    @cached_property
    def extent(self) -> tuple[Floats, Floats]:
        """Each table's lowest and highest finite cost; 0 if it has none."""
        finite = np.where(np.isinf(self.costs), np.nan, self.costs)
        low, high = (np.nan_to_num(f.reduceat(finite, self.table_start[:-1])) for f in (np.fmin, np.fmax))
        return low, high

    def with_costs(self, costs: Floats) -> Self:
        return replace(self, costs=costs)

    def select(self, factors: Ints) -> "Tables":
        arities, sizes = self.arities[factors], self.sizes[factors]
        variables = _runs(self.variables, self.scope_start[factors], arities)
        return Tables(arities, variables, sizes, _runs(self.costs, self.table_start[factors], sizes))

    def highest_total(self, constant: float) -> float:
        """No assignment that the tables allow costs more."""
        return math.fsum([constant, *partial_sums(self.extent[1])])

    def factor_of(self, entry: int) -> int:
        return int(np.searchsorted(self.table_start, entry, side="right")) - 1


def highest_total(model: Model) -> float:
    """No assignment costs more, if the weights are 1. Shared tables are not written out."""
    finite = np.where(np.isinf(model.table_entries), 0, model.table_entries)
    return math.fsum(np.maximum.reduceat(finite, model.table_start[:-1])[model.table_index].tolist())


def check_no_cutoff(model: Model, tables: Tables, format_name: str) -> None:
    """A format with no cutoff takes a model only if its cutoff is out of every assignment's reach."""
    if model.cutoff < math.inf and tables.highest_total(model.constant) >= model.cutoff:
        raise UnwritableError(
            f"{format_name} cannot hold the cutoff {model.cutoff:g}, which may rule out assignments; "
            "write .cfn or .npz instead, or drop the cutoff"
        )


def _runs(values: Floats | Ints, starts: Ints, sizes: Ints) -> Ints:
    """The concatenation of `values[start : start + size]`."""
    offsets = starts_of(sizes)
    if offsets[-1] > limits.MAX_ENTRIES:
        raise UnwritableError(limits.too_many_entries(offsets[-1]))
    if np.array_equal(starts, offsets[:-1]):
        return values[: offsets[-1]].copy()
    indices = np.repeat(starts - offsets[:-1], sizes)
    indices += np.arange(offsets[-1])
    return values.take(indices)
