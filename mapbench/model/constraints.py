"""Constraints as users state them."""

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapbench.errors import InputError, ModelError
from mapbench.factors import Constraints, Factors
from mapbench.model.arrays import Ints, as_float, starts_of
from mapbench.model.evidence import Lookup
from mapbench.model.exact_rows import checked, shaped

_Row = tuple[list[tuple[int, int, float]], float, float, float]


@dataclass(frozen=True)
class Linear:
    """`lower` ≤ the sum of the coefficients of the {(variable, label): coefficient} taken ≤ `upper`.

    Without a `penalty` it is hard. With one, that is paid once if it is broken.
    """

    terms: Mapping[tuple[Hashable, Hashable], float]
    lower: float | None = None
    upper: float | None = None
    penalty: float | None = None


@dataclass(frozen=True)
class AllDifferent:
    """No two of these variables take the same state: by name if states have names, and else by label.

    A `penalty` is paid once for each state that is taken more than once.
    """

    variables: Iterable[Hashable]
    penalty: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.variables, str | bytes) or not isinstance(self.variables, Iterable):
            raise ModelError(f"AllDifferent takes a list of variables, not {self.variables!r}")
        object.__setattr__(self, "variables", tuple(self.variables))


def all_different(model: Factors, variables: Ints, penalty: float = math.inf) -> Constraints:
    """For each state, at most one of these variables takes it; exactly one if no state can be spared."""
    if len(np.unique(variables)) < len(variables):
        raise ModelError("AllDifferent names a variable twice")
    sizes = model.cardinalities[variables]
    states = labels = np.arange(sizes.sum()) - np.repeat(starts_of(sizes)[:-1], sizes)
    if model.state_names:
        seen: dict[Hashable, int] = {}
        states = np.array(
            [seen.setdefault(s, len(seen)) for v in variables for s in model.state_names[v]], int
        )
    order, counts = np.argsort(states, kind="stable"), np.bincount(states)
    lower = 1 if len(counts) == len(variables) and penalty == math.inf else -math.inf
    terms = np.repeat(variables, sizes)[order], labels[order], np.ones(len(order))
    return Constraints(starts_of(counts), *terms, *(np.full(len(counts), x) for x in (lower, 1, penalty)))


def added_to(model: Factors, given: Any, by_name: bool | None) -> Constraints | None:
    """The model's constraints, and then these."""
    if isinstance(given, Linear | AllDifferent | Constraints):
        given = [given]
    if not isinstance(given, Iterable):
        raise ModelError(f"subject_to takes a list of Linear and AllDifferent, not {given!r}")
    names = _Indices(model, by_name)
    stated: list[Any] = [model.constraints] if model.constraints else []
    for position, item in enumerate(given):
        try:
            if isinstance(item, Linear):
                stated.append(_linear(item, names))
            elif isinstance(item, AllDifferent):
                variables = np.array([names.variable(v) for v in item.variables], np.int64)
                stated.append(all_different(model, variables, _number(item.penalty, "penalty", math.inf)))
            elif isinstance(item, Constraints):
                stated.append(shaped(item))
            else:
                raise ModelError(f"a Linear or AllDifferent is needed, not a {type(item).__name__}")
        except InputError as error:
            raise ModelError(f"constraint {position}: {error}") from None
    parts: list[Constraints] = []
    for are_arrays, run in itertools.groupby(stated, lambda item: isinstance(item, Constraints)):
        items = list(run)
        parts += items if are_arrays else [_stacked(items)]
    return checked(Constraints.joined(parts), model.cardinalities) if parts else None


class _Indices:
    """An integer is an index, unless `by_name`; with None, it must name nothing else. All else is a name."""

    def __init__(self, model: Factors, by_name: bool | None) -> None:
        self._model, self._by_name, self._lookup = model, by_name, Lookup(model)
        self._states: dict[int, Any] = {}

    def _is_index(self, key: Any) -> bool:
        return not self._by_name and (type(key) is int or isinstance(key, np.integer))

    def variable(self, key: Any) -> int:
        if not self._is_index(key):
            return self._lookup.variable(key)
        if not 0 <= key < self._model.num_variables:
            raise ModelError(f"the variables are 0 to {self._model.num_variables - 1}, not {key}{self._hint}")
        if self._by_name is None and self._model.variable_names and self._lookup.has_variable(key):
            self._require_same(key, self._lookup.variable(key), "variable")
        return int(key)

    def _require_same(self, index: int, named: int, kind: str) -> None:
        if index != named:
            raise ModelError(
                f"{index} is the index of one {kind} and the name of another; pass by_name=True or False"
            )

    def term(self, key: Any) -> tuple[int, int]:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ModelError(f"a term's key is a (variable, label) pair, not {key!r}")
        variable, label = self.variable(key[0]), key[1]
        if not self._is_index(label):
            if variable not in self._states:
                self._states[variable] = self._lookup.states_of(variable)
            fault = f"variable {key[0]!r} has no state {label!r}; its states are"
            return variable, self._states[variable].index(label, fault)
        size = self._model.cardinalities[variable]
        if not 0 <= label < size:
            raise ModelError(f"variable {key[0]!r} has labels 0 to {size - 1}, not {label}{self._hint}")
        states = self._model.state_names[variable] if self._model.state_names else ()
        if self._by_name is None and label in states:
            self._require_same(label, states.index(label), "state")
        return variable, int(label)

    @property
    def _hint(self) -> str:
        has_names = self._model.variable_names or self._model.state_names
        return "; by_name=True reads integers as names" if has_names else ""


def _linear(item: Linear, names: _Indices) -> _Row:
    if not hasattr(item.terms, "items"):
        raise ModelError(
            f"Linear takes {{(variable, label): coefficient}}, not a {type(item.terms).__name__}"
        )
    if item.lower is None and item.upper is None:
        raise ModelError("Linear needs a lower or an upper bound")
    lower, upper = _number(item.lower, "lower", -math.inf), _number(item.upper, "upper", math.inf)
    if lower > upper:
        raise ModelError(f"lower is {lower:g}, which is above upper, {upper:g}")
    terms = [(*names.term(key), _number(value, "a term", math.nan)) for key, value in item.terms.items()]
    return terms, lower, upper, _number(item.penalty, "penalty", math.inf)


def _stacked(rows: list[_Row]) -> Constraints:
    terms, sides = [row[0] for row in rows], np.array([row[1:] for row in rows]).T
    variables, labels, coefficients = np.array([term for row in terms for term in row]).reshape(-1, 3).T
    return shaped(
        Constraints(starts_of([len(row) for row in terms]), variables, labels, coefficients, *sides)
    )


def _number(value: float | None, name: str, default: float) -> float:
    if isinstance(value, int | float | np.integer) and -(2**53) < value < 2**53:
        return float(value)
    return default if value is None else as_float(value, name)
