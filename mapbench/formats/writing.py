"""A model as the writers see it: every factor with a table of its own, and names as text."""

import logging
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from mapbench.formats import limits
from mapbench.formats.text.paths import UnwritableError
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, partial_sums, ranges_of, starts_of

Fits = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Tables:
    arities: Ints
    variables: Ints
    sizes: Ints
    costs: Floats

    @classmethod
    def of(cls, model: Model) -> "Tables":
        """Weights are applied. Evidence becomes last tables, which forbid the labels not observed."""
        if model.constraints:
            raise UnwritableError("this format cannot hold the model's constraints; write .npz instead")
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

    def with_constant(self, constant: float) -> "Tables":
        """As a last table over no variables, unless it is 0."""
        last = Tables(np.array([0]), np.empty(0, np.int64), np.array([1]), np.array([constant], float))
        return self + last if constant else self

    def select(self, factors: Ints) -> "Tables":
        arities, sizes = self.arities[factors], self.sizes[factors]
        variables = _runs(self.variables, self.scope_start[factors], arities)
        return Tables(arities, variables, sizes, _runs(self.costs, self.table_start[factors], sizes))

    def highest_total(self, constant: float) -> float:
        """No assignment that the tables allow costs more."""
        return math.fsum([constant, *partial_sums(self.extent[1])])

    def factor_of(self, entry: int) -> int:
        return int(np.searchsorted(self.table_start, entry, side="right")) - 1


def cannot_hold(format_name: str, what: str) -> UnwritableError:
    return UnwritableError(f"{format_name} cannot hold {what}; write .cfn or .npz instead")


def highest_total(model: Model) -> float:
    """No assignment costs more, if the weights are 1. Shared tables are not written out."""
    finite = np.where(np.isinf(model.table_entries), 0, model.table_entries)
    return math.fsum(np.maximum.reduceat(finite, model.table_start[:-1])[model.table_index].tolist())


def check_no_cutoff(model: Model, tables: Tables, format_name: str) -> None:
    """A format with no cutoff takes a model only if its cutoff is out of every assignment's reach."""
    if model.cutoff < math.inf and tables.highest_total(model.constant) >= model.cutoff:
        what = f"the cutoff {model.cutoff:g}, which may rule out assignments unless it is dropped"
        raise cannot_hold(format_name, what)


def _runs(values: Floats | Ints, starts: Ints, sizes: Ints) -> Ints:
    """The concatenation of `values[start : start + size]`."""
    offsets = starts_of(sizes)
    if offsets[-1] > limits.MAX_ENTRIES:
        raise UnwritableError(limits.too_many_entries(offsets[-1]))
    if np.array_equal(starts, offsets[:-1]):
        return values[: offsets[-1]].copy()
    return values.take(ranges_of(starts, sizes))


def written_names(
    model: Model, variables_fit: Fits, states_fit: Fits, format_name: str
) -> tuple[list[str], list[list[str]]]:
    """Each variable's name, and its states' names or none. A list that does not fit gives way to indices."""
    lost = False

    def texts(names: Sequence[Hashable], fit: Fits) -> list[str]:
        nonlocal lost
        written = [str(name) for name in names if isinstance(name, str | Real | np.bool_)]
        if len(set(written)) == len(names) and "".join(written).isprintable() and fit(written):
            return written
        lost |= list(names) != list(range(len(names)))
        return []

    variables = texts(model.variable_names or [], variables_fit) or [
        f"x{v}" for v in range(model.num_variables)
    ]
    states = [texts(names, states_fit) for names in model.state_names or [[]] * model.num_variables]
    if lost:
        notice = "%s cannot hold some of the names, so indices stand for them"
        logging.getLogger("mapbench").warning(notice, format_name)
    return variables, states
