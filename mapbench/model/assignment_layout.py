"""What an assignment's entries stand for. A result keeps this, and so need not keep the model's tables."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mapbench.factors import Factors, Objective
from mapbench.model.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd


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


class Marginals(list[Floats]):
    """An array for each variable, with a value for each label. An integer is an index, all else a name."""

    def __init__(self, arrays: Iterable[Floats], layout: Layout) -> None:
        super().__init__(arrays)
        self.layout = layout

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice) or hasattr(key, "__index__"):
            return super().__getitem__(key)
        return super().__getitem__(self._indices[key])

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {name: index for index, name in enumerate(self.layout.variables)}

    def to_dict(self) -> dict[Any, dict[Any, float]]:
        """{variable name: {state name: value}}, with indices standing in for names."""
        states = self.layout.state_names or [range(len(values)) for values in self]
        rows = zip(self.layout.variables, states, self, strict=True)
        return {name: dict(zip(names, values.tolist(), strict=True)) for name, names, values in rows}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each label, with its `variable`, `state` and `value`."""
        import pandas as pd

        rows = [(name, *item) for name, values in self.to_dict().items() for item in values.items()]
        return pd.DataFrame(rows, columns=["variable", "state", "value"], dtype=object).astype(
            {"value": float}
        )
