"""What a model holds, as flat arrays. `Model` adds the constructors, the checks and the energy."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.errors import UnsupportedModelError

Floats = NDArray[np.float64]
Ints = NDArray[Any]
# Small enough that a block's temporaries stay in the processor's cache.
BLOCK_FACTORS = 1 << 14


class Block(NamedTuple):
    factors: slice | Ints
    """Selects the block's k factors from any per-factor array."""
    scopes: Ints
    """(k, arity)."""


def factor_blocks(scope_start: Ints, scope_variables: Ints) -> Iterator[Block]:
    for first in range(0, len(scope_start) - 1, BLOCK_FACTORS):
        starts = scope_start[first : first + BLOCK_FACTORS + 1]
        arities = starts[1:] - starts[:-1]
        if (arities == arities[0]).all():
            scopes = scope_variables[starts[0] : starts[-1]].reshape(len(arities), arities[0])
            yield Block(slice(first, first + len(arities)), scopes)
            continue
        for arity in np.flatnonzero(np.bincount(arities)):
            chosen = np.flatnonzero(arities == arity)
            yield Block(first + chosen, scope_variables[starts[chosen, None] + np.arange(arity)])


class Constraints(NamedTuple):
    """Row r holds if lower[r] ≤ the sum of the coefficients of its (variable, label) terms taken ≤ upper[r].

    In a model, coefficients are whole and not 0, their sizes sum to less than 2^53 in each row, and a bound
    is whole or infinite. So floats decide a row exactly. Its terms rise by variable, and then by label.
    """

    start: Ints
    """int64 (r + 1,): row i's terms are those from `start[i]` to `start[i + 1]`."""
    variables: Ints
    """int32."""
    labels: Ints
    """int32."""
    coefficients: Floats
    lower: Floats
    upper: Floats
    penalty: Floats
    """Paid once if the row is broken; +inf makes it hard."""

    @classmethod
    def joined(cls, parts: Sequence["Constraints"]) -> "Constraints":
        starts, *others = zip(*parts, strict=True)
        sizes = np.concatenate([start[1:] - start[:-1] for start in starts])
        return cls(np.append(0, np.cumsum(sizes)), *map(np.concatenate, others))

    @property
    def num_rows(self) -> int:
        return len(self.penalty)

    def row_of_terms(self) -> Ints:
        return np.repeat(np.arange(self.num_rows), np.diff(self.start))

    def first_terms(self) -> Ints:
        """Where each variable's terms start in each row."""
        return np.flatnonzero(np.diff(self.row_of_terms(), prepend=-1) | np.diff(self.variables, prepend=-1))

    def sums(self, labels: Ints) -> Floats:
        taken = self.coefficients * (labels[self.variables] == self.labels)
        return np.bincount(self.row_of_terms(), taken, self.num_rows).astype(np.float64, copy=False)

    def broken(self, labels: Ints) -> Ints:
        """The indices of the rows that `labels` break."""
        sums = self.sums(labels)
        return np.flatnonzero((sums < self.lower) | (sums > self.upper))

    def given(self, observed: Ints) -> "Constraints":
        """The same rows, with the terms of the variables that are not -1 here moved into the bounds."""
        is_kept, fixed = observed[self.variables] < 0, self.sums(observed)
        start = np.append(0, np.cumsum(is_kept))[self.start]
        terms = self.variables[is_kept], self.labels[is_kept], self.coefficients[is_kept]
        return Constraints(start, *terms, self.lower - fixed, self.upper - fixed, self.penalty.copy())


class Objective(StrEnum):
    """How an energy reads in the terms of the file or constructor that the model came from."""

    COST = "cost"
    LOG10_PROBABILITY = "log10 probability"
    CUT_WEIGHT = "cut weight"
    MAXIMISED_VALUE = "maximised value"

    def of(self, energy: float) -> float:
        """The value of `energy` in these terms. Probabilities are not normalised."""
        if self is Objective.COST:
            return energy
        return 0.0 - energy / (math.log(10) if self is Objective.LOG10_PROBABILITY else 1)


@dataclass(frozen=True, eq=False, repr=False)
class Factors:
    cardinalities: Ints
    """int32 (n,): each variable's number of labels."""
    scope_start: Ints
    """int64 (m + 1,): factor f's scope is `scope_variables[scope_start[f] : scope_start[f + 1]]`."""
    scope_variables: Ints
    """int32."""
    table_index: Ints
    """int32 (m,): the table of each factor. Factors whose scopes have one shape may share a table."""
    weights: Floats
    """float64 (m,): scales each factor's table."""
    table_start: Ints
    """int64 (t + 1,): table i is `table_entries[table_start[i] : table_start[i + 1]]`, row-major."""
    table_entries: Floats
    """float64 costs; +inf forbids."""
    constant: float = 0.0
    cutoff: float = math.inf
    """A total at or above it is infeasible."""
    variable_names: Sequence[Hashable] | None = None
    state_names: Sequence[Sequence[Hashable]] | None = None
    grid_shape: tuple[int, ...] | None = None
    """Set when the variables are the cells of an array of this shape, in row-major order."""
    objective: Objective = Objective.COST
    bayesian: bool = False
    """Whether each factor is the conditional table of its last variable."""
    observed: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """int32 (n,): the evidence, -1 for a free variable. `given` adds to it."""
    constraints: Constraints | None = None
    """None if there are none. `subject_to` adds to them."""

    @property
    def num_variables(self) -> int:
        return len(self.cardinalities)

    @property
    def num_factors(self) -> int:
        return len(self.table_index)

    @property
    def num_constraints(self) -> int:
        return self.constraints.num_rows if self.constraints else 0

    @property
    def max_arity(self) -> int:
        return int(np.diff(self.scope_start).max(initial=0))

    def scope(self, factor: int) -> Ints:
        return self.scope_variables[self.scope_start[factor] : self.scope_start[factor + 1]]

    def table(self, factor: int) -> Floats:
        """One factor's costs, weight applied, with an axis for each variable of its scope."""
        index = self.table_index[factor]
        entries = self.table_entries[self.table_start[index] : self.table_start[index + 1]]
        return (self.weights[factor] * entries).reshape(self.cardinalities[self.scope(factor)])

    def free_constraints(self) -> Constraints:
        """Its constraints, which it must have, over the variables that the evidence leaves a choice."""
        assert self.constraints is not None
        return self.constraints.given(np.where(self.cardinalities == 1, 0, self.observed))

    def require_no_constraints(self, target: str, advice: str = "the solver auto takes any model") -> None:
        if self.constraints:
            raise UnsupportedModelError(f"{target} cannot take the model's constraints; {advice}")

    def describe_factor(self, factor: int) -> str:
        """How messages name a factor."""
        names = self.variable_names or range(self.num_variables)
        return f"factor {factor} over ({', '.join(repr(names[v]) for v in self.scope(factor))})"

    def blocks(self) -> Iterator[Block]:
        """All factors, in groups of one arity, for vectorised work in bounded memory."""
        return factor_blocks(self.scope_start, self.scope_variables)
