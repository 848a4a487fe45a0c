"""What an answer is."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapbench.errors import InputError
from mapbench.factors import Objective
from mapbench.model.arrays import Ints
from mapbench.model.assignment_layout import Layout
from mapbench.model.display import SHOWN_VARIABLES, as_html, shown
from mapbench.status import Status

if TYPE_CHECKING:
    import pandas as pd

    from mapbench.certificates import Certificate

RESULT_FORMAT_VERSION = 1


class StopReason(StrEnum):
    COMPLETED = "completed"
    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"
    TIME_LIMIT = "time limit"
    MEMORY_LIMIT = "memory limit"
    INTERRUPTED = "interrupted"


class BoundSource(StrEnum):
    """Whose word the lower bound is."""

    TABLE_MINIMA = "table minima"
    """The sum of every table's smallest entry."""
    CERTIFICATE = "certificate"
    """The result's certificate, which `verify` can check."""
    DUAL = "dual solution"
    """Evaluated by mapbench from multipliers, and valid whoever found them."""
    EXACT_METHOD = "exact method"
    """One of mapbench's own exact methods, on the whole model or on parts of it."""
    OUTSIDE_SOLVER = "outside solver"


class TraceRow(NamedTuple):
    seconds: float
    energy: float
    lower_bound: float


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The best assignment that a solver found, and how good it is known to be."""

    assignment: Ints | None
    """A label for every variable, observed ones included; None when no feasible one was found."""
    energy: float
    """Recomputed on the original model; +inf without an assignment."""
    lower_bound: float
    tolerance: float
    """How far above the optimum this energy could be and still be called optimal."""
    status: Status
    stop_reason: StopReason
    bound_source: BoundSource
    solver: str
    seed: int
    seconds: float
    """From the call to `solve`, less `compile_seconds`."""
    compile_seconds: float
    """Spent once on compiling kernels or loading them, and on converting for an outside solver."""
    trace: tuple[TraceRow, ...]
    details: dict[str, Any]
    """What only this solver reports; see its documentation."""
    layout: Layout
    """The names and shape of the model's variables, without its tables."""
    certificate: "Certificate | None" = None
    """If one was asked for. Its `lower_bound` is the best checkable one, which may be below the result's."""

    @property
    def gap(self) -> float:
        """How far above the optimum the energy can be; +inf without an assignment."""
        return math.inf if self.assignment is None else self.energy - self.lower_bound

    def to_dict(self) -> dict[Any, Any] | None:
        """{variable name: state name}, with indices standing in for names; None without an assignment."""
        if self.assignment is None:
            return None
        return dict(zip(self.layout.variables, self.layout.states(self.assignment), strict=True))

    def to_grid(self) -> Ints | None:
        """The labels in the shape of a grid model, with -1 outside a query; None without an assignment."""
        if (shape := self.layout.grid_shape) is None:
            raise InputError("the model is not a grid; build it with from_grid, or give it a grid_shape")
        return None if self.assignment is None else self.layout.spread(self.assignment).reshape(shape)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each variable, with its `label` and `state`. Both are missing without an assignment."""
        import pandas as pd

        labels, variables = self.assignment, self.layout.variables
        dtype = None if self.layout.variable_names is None else _dtype_of(variables)
        index = pd.Index(variables, dtype, name="variable", tupleize_cols=False)
        if labels is None:
            return pd.DataFrame({"label": pd.NA, "state": pd.NA}, index).astype({"label": "Int64"})
        states: Any = labels
        if self.layout.state_names is not None:
            states = self.layout.states(labels)
            states = pd.Series(states, index, _dtype_of(states))
        return pd.DataFrame({"label": labels, "state": states}, index, copy=True)

    def to_series(self) -> "pd.Series":
        """Each variable's state, as in `to_frame`."""
        return self.to_frame()["state"]

    def trace_frame(self) -> "pd.DataFrame":
        """The trace, with the columns `seconds`, `energy` and `lower_bound`."""
        import pandas as pd

        return pd.DataFrame(self.trace, columns=TraceRow._fields, dtype=float)

    def to_json(self) -> dict[str, Any]:
        """The fields as strict JSON values, with None for what is missing or infinite.

        If the model has names, `variable_names` and `state_names` have an item for each label of the
        assignment. They are lists, since the keys of an object could not tell the name 1 from "1".
        """
        fields = {"format_version": RESULT_FORMAT_VERSION, **vars(self), "gap": self.gap}
        if certificate := fields.pop("certificate"):
            fields["certified_bound"] = certificate.lower_bound
        if fields.pop("layout").has_names:
            states = None if self.assignment is None else self.layout.states(self.assignment)
            fields["variable_names"] = [_json_name(name) for name in self.layout.variables]
            fields["state_names"] = states and [_json_name(name) for name in states]
        return json_value(fields)

    def __repr__(self) -> str:
        found = "no assignment" if self.assignment is None else f"energy {self.energy:.10g}"
        return (
            f"<Result: {self.status}, {found}, lower bound {self.lower_bound:.10g}, gap {self.gap:.3g}; "
            f"{self.solver}, {self.stop_reason}, {self.seconds:.3g} s>"
        )

    def _repr_html_(self) -> str:
        variables = self.layout.variables
        states = [] if self.assignment is None else self.layout.states(self.assignment[:SHOWN_VARIABLES])
        rows = [(shown(name), shown(state)) for name, state in zip(variables, states, strict=False)]
        return as_html(f"Result: {self.status}", self._facts(), ("variable", "state"), rows, len(variables))

    def _facts(self) -> Iterator[tuple[str, str]]:
        if self.assignment is None:
            yield "no assignment", shown(self.details.get("infeasible_because", "none was found"), 200)
        else:
            is_exact = self.details.get("energy_is_exact", True)
            yield "energy", f"{self.energy:.10g}" + ("" if is_exact else " (an upper bound)")
            if (objective := self.layout.objective) != Objective.COST:
                yield (
                    objective,
                    f"{objective.of(self.energy):.10g}" + ("" if is_exact else " (a lower bound)"),
                )
        yield "lower bound", f"{self.lower_bound:.10g} ({self.bound_source})"
        yield "gap", f"{self.gap:.3g}"
        yield "solver", f"{self.solver} ({self.stop_reason})"
        yield "seconds", f"{self.seconds:.3g}"


def _dtype_of(names: Sequence[Hashable]) -> type | None:
    """Left to itself, pandas would turn the names 1 and 2.5 into floats, and None into NaN."""
    return None if set(map(type, names)) in ({str}, {int}, {bool}) else object


def _json_name(name: Hashable) -> Any:
    """Text and finite numbers as they are, a tuple as a list, and anything else as its text."""
    if isinstance(name, np.generic) and name.dtype.kind in "biuf":
        name = name.item()
    if isinstance(name, tuple):
        return [_json_name(part) for part in name]
    return (
        name
        if isinstance(name, str | int) or (isinstance(name, float) and math.isfinite(name))
        else str(name)
    )


def json_value(value: Any) -> Any:
    """`value` in the types of strict JSON."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biu" else json_value(value.tolist())
    if isinstance(value, dict):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
