"""Constraints as users state them, and the one exact form in which a model stores them."""

import math
import sys
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from mapbench.errors import InputError, ModelError
from mapbench.factors import Constraints, Factors
from mapbench.model.arrays import Floats, Ints, as_float, as_floats, as_integers, first_true, starts_of
from mapbench.model.evidence import Lookup
from mapbench.model.validation import MAX_TOTAL_COST, flat, offsets

MAX_TERMS = 1_000_000_000
_EXACT_SUMS = 2.0**53
_DIGITS = 14
"""Of a constraint with fractions, counted from the sum of its coefficients' sizes."""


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


def added_to(model: Factors, given: Any, by_name: bool) -> Constraints | None:
    """The model's constraints, and then these."""
    if isinstance(given, Linear | AllDifferent | Constraints):
        given = [given]
    if not isinstance(given, Iterable):
        raise ModelError(f"subject_to takes a list of Linear and AllDifferent, not {given!r}")
    names, parts = _Indices(model, by_name), [model.constraints] if model.constraints else []
    for position, item in enumerate(given):
        try:
            if isinstance(item, Linear):
                parts.append(_linear(item, names))
            elif isinstance(item, AllDifferent):
                variables = np.array([names.variable(v) for v in item.variables], np.int64)
                parts.append(all_different(model, variables, _number(item.penalty, "penalty", math.inf)))
            elif isinstance(item, Constraints):
                parts.append(_shaped(item))
            else:
                raise ModelError(f"a Linear or AllDifferent is needed, not a {type(item).__name__}")
        except InputError as error:
            raise ModelError(f"constraint {position}: {error}") from None
    return checked(Constraints.joined(parts), model.cardinalities) if parts else None


class _Indices:
    """An integer is an index, unless `by_name`. Anything else is a name."""

    def __init__(self, model: Factors, by_name: bool) -> None:
        self._model, self._by_name, self._lookup = model, by_name, Lookup(model)
        self._states: dict[int, Any] = {}

    def _is_index(self, key: Any) -> bool:
        return not self._by_name and isinstance(key, int | Integral) and not isinstance(key, bool)

    def variable(self, key: Any) -> int:
        if not self._is_index(key):
            return self._lookup.variable(key)
        if not 0 <= key < self._model.num_variables:
            raise ModelError(f"the variables are 0 to {self._model.num_variables - 1}, not {key}{self._hint}")
        return int(key)

    def term(self, key: Any) -> tuple[int, int]:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ModelError(f"a term's key is a (variable, label) pair, not {key!r}")
        variable, label = self.variable(key[0]), key[1]
        if not self._is_index(label):
            if variable not in self._states:
                self._states[variable] = self._lookup.states_of(variable)
            fault = f"variable {key[0]!r} has no state {label!r}; its states are"
            return variable, self._states[variable].index(label, fault)
        if not 0 <= label < (size := self._model.cardinalities[variable]):
            raise ModelError(f"variable {key[0]!r} has labels 0 to {size - 1}, not {label}{self._hint}")
        return variable, int(label)

    @property
    def _hint(self) -> str:
        has_names = self._model.variable_names or self._model.state_names
        return "; by_name=True reads integers as names" if has_names else ""


def _linear(item: Linear, names: _Indices) -> Constraints:
    if not hasattr(item.terms, "items"):
        raise ModelError(
            f"Linear takes {{(variable, label): coefficient}}, not a {type(item.terms).__name__}"
        )
    if item.lower is None and item.upper is None:
        raise ModelError("Linear needs a lower or an upper bound")
    terms = list(item.terms.items())
    pairs = np.array([names.term(key) for key, _ in terms], np.int64).reshape(-1, 2)
    coefficients = flat(as_floats([value for _, value in terms], "terms"), "terms")
    lower, upper = _number(item.lower, "lower", -math.inf), _number(item.upper, "upper", math.inf)
    if lower > upper:
        raise ModelError(f"lower is {lower:g}, which is above upper, {upper:g}")
    sides = np.array([[lower], [upper], [_number(item.penalty, "penalty", math.inf)]])
    return Constraints(np.array([0, len(terms)]), *pairs.T, coefficients, *sides)


def _number(value: float | None, name: str, default: float) -> float:
    return default if value is None else as_float(value, name)


def _shaped(given: Constraints) -> Constraints:
    variables, labels = (flat(as_integers(getattr(given, k), k), k) for k in ("variables", "labels"))
    numbers = ("coefficients", "lower", "upper", "penalty")
    coefficients, *sides = (flat(as_floats(getattr(given, k), k), k) for k in numbers)
    start = offsets(given.start, "the constraints' start", len(variables))
    if {len(labels), len(coefficients)} != {len(variables)} or {*map(len, sides)} != {len(start) - 1}:
        raise ModelError("the constraints' arrays disagree on the number of terms or of constraints")
    return Constraints(start, variables, labels, coefficients, *sides)


def checked(given: Any, cardinalities: Ints) -> Constraints | None:
    """A private copy in the stored form, which this leaves as it is. None if there is no constraint."""
    if not isinstance(given, Constraints):
        raise ModelError("the field constraints holds arrays; subject_to takes Linear and AllDifferent")
    rows = _shaped(given)
    if max(len(rows.variables), rows.num_rows) > MAX_TERMS:
        raise ModelError(f"the constraints have more than the limit of {MAX_TERMS:,} terms")
    row = rows.row_of_terms()
    is_outside = (rows.variables < 0) | (rows.variables >= len(cardinalities))
    if (i := first_true(is_outside)) is None:
        i = first_true((rows.labels < 0) | (rows.labels >= cardinalities[rows.variables]))
    if i is not None:
        term = f"label {rows.labels[i]} of variable {rows.variables[i]}"
        raise ModelError(f"constraint {row[i]} names {term}, which the model lacks")
    if (i := first_true(~(np.abs(rows.coefficients) <= MAX_TOTAL_COST))) is not None:
        raise ModelError(f"constraint {row[i]} has the coefficient {rows.coefficients[i]}")
    if (r := first_true(np.isnan(rows.lower) | np.isnan(rows.upper))) is not None:
        raise ModelError(f"constraint {r} has the bound nan")
    if (r := first_true(~(rows.penalty >= 0))) is not None:
        raise ModelError(f"constraint {r} has the penalty {rows.penalty[r]}; a penalty is 0 or more")
    if (rows.penalty[rows.penalty < math.inf] > MAX_TOTAL_COST / max(1, rows.num_rows)).any():
        raise ModelError(f"penalties this large could sum to more than {MAX_TOTAL_COST:g}; leave them out")
    return _reduced(_whole(rows, row), row, cardinalities) if rows.num_rows else None


def _whole(rows: Constraints, row: Ints) -> Constraints:
    """Scaled by a power of ten and rounded. The bounds give way by what the rounding moved."""

    def total(values: Floats) -> Floats:
        return np.bincount(row, values, rows.num_rows).astype(np.float64)

    size, has_fractions = total(np.abs(rows.coefficients)), total(rows.coefficients % 1 != 0) > 0
    scale = np.ones(rows.num_rows)
    scale[has_fractions] = 10.0 ** np.minimum(_DIGITS - np.ceil(np.log10(size[has_fractions])), 300)
    scaled = rows.coefficients * scale[row]
    coefficients = np.round(scaled)
    is_lost = total((coefficients == 0) & (rows.coefficients != 0)) > 0
    if (r := first_true(is_lost | (size * scale >= _EXACT_SUMS))) is not None:
        raise ModelError(
            f"the coefficients of constraint {r} span more digits than can be summed exactly; "
            f"the limit is {_DIGITS}, or a sum of 2^53 for whole numbers"
        )
    slack = total(np.abs(scaled - coefficients)) + 0.25 * has_fractions

    def highest(bound: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            bound = bound * scale + slack
            is_whole = np.abs(bound - np.round(bound)) <= np.minimum(
                4 * sys.float_info.epsilon * np.abs(bound), 0.125
            )
        return np.where(is_whole, np.round(bound), np.floor(bound))

    return rows._replace(coefficients=coefficients, lower=-highest(-rows.lower), upper=highest(rows.upper))


def _reduced(rows: Constraints, row: Ints, cardinalities: Ints) -> Constraints:
    """Terms in order, repeats summed, zeros dropped, and each row divided by its common divisor."""
    label_start = starts_of(cardinalities)
    keys = row * label_start[-1] + label_start[rows.variables] + rows.labels
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.bincount(place, rows.coefficients, len(first)).astype(np.int64)
    kept, sums = first[sums != 0], sums[sums != 0]
    row, divisor = row[kept], np.zeros(rows.num_rows, np.int64)
    np.gcd.at(divisor, row, sums)
    np.maximum(divisor, 1, out=divisor)
    coefficients = (sums // divisor[row]).astype(np.float64)
    size = np.bincount(row, np.abs(coefficients), rows.num_rows)

    def highest(bound: Floats) -> Floats:
        """Out of reach on either side, a bound is +inf or just past every sum."""
        whole = np.clip(bound, -_EXACT_SUMS, _EXACT_SUMS).astype(np.int64) // divisor
        return np.where(whole > size, math.inf, np.maximum(whole, -size - 1))

    return Constraints(
        starts_of(np.bincount(row, minlength=rows.num_rows)),
        rows.variables[kept].astype(np.int32),
        rows.labels[kept].astype(np.int32),
        coefficients,
        0.0 - highest(-rows.lower),
        highest(rows.upper),
        rows.penalty + 0.0,
    )
