"""What an assignment's entries stand for. A result keeps this, and so need not keep the model's tables."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mapbench.factors import Factors, Objective
from mapbench.model.arrays import Ints


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """The names have one item for each entry of the assignment."""

    num_variables: int
    """The model's."""
    query: Ints | None
    """The variable of each entry, or None if the assignment is full."""
    variable_names: Sequence[Hashable] | None
    state_names: Sequence[Sequence[Hashable]] | None
    grid_shape: tuple[int, ...] | None
    objective: Objective

    @classmethod
    def of(cls, model: Factors, query: Ints | None = None) -> Self:
        def chosen(names: Any) -> Any:
            return names if names is None or query is None else tuple(names[v] for v in query.tolist())

        names = chosen(model.variable_names), chosen(model.state_names)
        return cls(model.num_variables, query, *names, model.grid_shape, model.objective)

    @property
    def has_names(self) -> bool:
        return self.variable_names is not None or self.state_names is not None

    @property
    def variables(self) -> Sequence[Hashable]:
        """Each entry's variable by name, or else by index."""
        if self.variable_names is not None:
            return self.variable_names
        return range(self.num_variables) if self.query is None else self.query.tolist()

    def states(self, labels: Ints) -> list[Hashable]:
        """An assignment, or its first entries, by state name, or else by label."""
        if self.state_names is None:
            return labels.tolist()
        return [names[label] for names, label in zip(self.state_names, labels.tolist(), strict=False)]

    def spread(self, labels: Ints) -> Ints:
        """A fresh array with a label for each of the model's variables, and -1 outside the query."""
        everywhere = np.full(self.num_variables, -1, np.int64)
        everywhere[slice(None) if self.query is None else self.query] = labels
        return everywhere
