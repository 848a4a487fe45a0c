"""Evidence and queries, by index or by name."""

import difflib
import operator
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError
from mapbench.factors import Factors
from mapbench.model.arrays import Ints, as_integers, first_true

Assignment = ArrayLike | Mapping[Any, Any]
"""A label for each variable, or {variable name: state name}."""

_SHOWN_CHOICES = 12
_COMPARED_CHOICES = 5000
_READ_AS_GAPS = {"NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "None", "<NA>", "#N/A"}
"""By pandas, in a CSV file."""


def observed_with(model: Factors, labels: Any, where: ArrayLike | None = None) -> Ints:
    """A copy of the model's evidence, with what `Model.given` takes added."""
    if where is not None or isinstance(labels, np.ndarray):
        variables, values = _marked(model, labels, where)
    else:
        _require_mapping(labels)
        pairs = [_index_pair(model, key, value) for key, value in labels.items()]
        variables, values = as_integers(pairs, "evidence", InputError).reshape(-1, 2).T
    if (i := first_true((values < 0) | (values >= model.cardinalities[variables]))) is not None:
        last = model.cardinalities[variables[i]] - 1
        raise InputError(f"variable {variables[i]} has labels 0 to {last}, not {values[i]}")
    observed = model.observed.copy()
    observed[variables] = np.where(observed[variables] < 0, values, observed[variables])
    if (i := first_true(observed[variables] != values)) is not None:
        raise InputError(
            f"variable {variables[i]} is observed as both {observed[variables[i]]} and {values[i]}"
        )
    return observed


def _index_pair(model: Factors, key: Any, value: Any) -> tuple[int, int]:
    try:
        is_cell = isinstance(key, tuple) and model.grid_shape
        variable, label = _cell(model, key) if is_cell else operator.index(key), operator.index(value)
    except TypeError:
        raise InputError(f"evidence {key!r}: {value!r} is not two indices; given_names takes names") from None
    if not 0 <= variable < model.num_variables:
        last = model.num_variables - 1
        raise InputError(f"evidence on variable {variable}, but the variables are 0 to {last}")
    return variable, label


def _cell(model: Factors, coordinates: tuple[Any, ...]) -> int:
    try:
        return int(np.ravel_multi_index(coordinates, model.grid_shape or ()))
    except (TypeError, ValueError):
        raise InputError(f"{coordinates!r} is no cell of a grid of shape {model.grid_shape}") from None


def _marked(model: Factors, labels: Any, where: ArrayLike | None) -> tuple[Ints, Ints]:
    """The variables and labels of an array with gaps, or of a mask."""
    shapes = model.grid_shape or (model.num_variables,), (model.num_variables,)
    if where is None and labels.dtype == bool:
        raise InputError("a mask needs a label: given(label, where=mask)")
    if where is None and hasattr(labels, "mask"):
        labels, where = labels.filled(0), ~np.broadcast_to(labels.mask, labels.shape)
    values = as_integers(labels, "evidence", InputError)
    if (mask := np.asarray(values != -1 if where is None else where)).shape not in shapes:
        raise InputError(
            f"evidence must map variables to labels, or have shape {shapes[0]}, not {mask.shape}"
        )
    if mask.dtype != bool:
        raise InputError(
            f"where must be true or false, not {mask.dtype.name}; compare it, as in where=mask > 0"
        )
    variables = np.flatnonzero(mask)
    if values.shape in shapes:
        return variables, values.ravel()[variables]
    if values.shape not in ((), variables.shape):
        raise InputError(
            f"give one label, one for each of the {len(variables)} marked cells, or an array of shape "
            f"{shapes[0]}, not {values.shape}"
        )
    return variables, np.broadcast_to(values, variables.shape)


def as_labels(model: Factors, assignment: Any) -> Ints:
    """From labels, or from names as `to_dict` and `to_series` give them, less any that are fixed."""
    if not (isinstance(assignment, Mapping) or getattr(assignment, "name", None) == "state"):
        return as_integers(assignment, "an assignment", InputError)
    named, labels = indices_of_names(model, assignment), np.where(model.cardinalities > 1, model.observed, 0)
    labels[list(named)] = list(named.values())
    if (missing := first_true(labels < 0)) is not None:
        raise InputError(f"the assignment has no state for the variable {Lookup(model).name_of(missing)!r}")
    return labels


def indices_of_names(model: Factors, states: Mapping[Hashable, Hashable]) -> dict[int, int]:
    """{variable: label} from {variable name: state name}, or from a table's row with gaps."""
    _require_mapping(states)
    lookup = Lookup(model)
    labels: dict[int, int] = {}
    for name, cell in states.items():
        choices = lookup.states_of(lookup.variable(name))
        meant = [cell] if choices.matches(cell) else _states_like(cell, choices.names)
        if _key(cell) is None and not choices.matches(cell):
            if meant:
                raise InputError(
                    f"{cell!r} could mean that {name!r} is unobserved, or its state {meant[0]!r}"
                )
        elif len(meant) > 1:
            raise InputError(f"{cell!r} could be the state {meant[0]!r} or {meant[1]!r} of {name!r}")
        else:
            lookup.observe(labels, name, meant[0] if meant else cell)
    return labels


def _states_like(cell: object, states: Sequence[Hashable]) -> list[Hashable]:
    """The states that a table could have turned into `cell`."""
    key = _key(cell)
    if isinstance(states, range):
        return [int(key)] if isinstance(key, Decimal) and 0 <= key < len(states) and key == int(key) else []
    if key is None:
        return [state for state in states if str(state) in _READ_AS_GAPS] if str(cell) else []
    # Text is as it was written, so it stands for no other text.
    return [s for s in states if _key(s) == key and not (isinstance(s, str) and isinstance(cell, str))]


def _key(cell: object) -> Decimal | str | None:
    """The same for 4, 4.0 and "4", and for True and "true". None for a gap."""
    text = str(cell)
    if text == "" or (not isinstance(cell, str) and text in ("None", "nan", "<NA>", "NaT")):
        return None
    if re.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?", text):
        return Decimal(text)
    return text.lower() if text.lower() in ("true", "false") else text


def query_of_names(model: Factors, names: Iterable[Hashable], *, by_text: bool = False) -> list[int]:
    """The indices of the variables with these names, in their order."""
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise InputError(f"a query must be a list of names, not {names!r}")
    lookup = Lookup(model, by_text=by_text)
    query: dict[int, Hashable] = {}
    for name in names:
        lookup.ask(query, name)
    return list(query)


class Lookup:
    """From names to indices. An index, or a cell's coordinates, stands in only where the model has no names.

    With `by_text`, names come as people type them: "3" finds the name 3, and "(0,1)" finds (0, 1).
    """

    def __init__(self, model: Factors, *, by_text: bool = False) -> None:
        self._model, self._by_text = model, by_text
        self._variables = _Names(model.variable_names or range(model.num_variables), by_text)

    def has_variable(self, name: Hashable) -> bool:
        return bool(self._variables.matches(name))

    def variable(self, name: Hashable) -> int:
        if self._model.grid_shape and not self._model.variable_names:
            if self._by_text and re.fullmatch(r"\(? *[0-9]{1,10}( *, *[0-9]{1,10})+ *\)?", str(name)):
                name = tuple(map(int, re.findall("[0-9]+", str(name))))
            if isinstance(name, tuple):
                return _cell(self._model, name)
        return self._variables.index(name, f"no variable is named {name!r}; the variables are")

    def name_of(self, variable: int) -> Hashable:
        return self._variables.names[variable]

    def states_of(self, variable: int) -> "_Names":
        names = self._model.state_names
        return _Names(names[variable] if names else range(self._model.cardinalities[variable]), self._by_text)

    def observe(self, labels: dict[int, int], name: Hashable, state: Hashable) -> None:
        """Add to `labels`, where a variable may come again only in the same state."""
        variable = self.variable(name)
        states = self.states_of(variable)
        label = states.index(state, f"variable {name!r} has no state {state!r}; its states are")
        if labels.setdefault(variable, label) != label:
            raise InputError(
                f"variable {name!r} is observed as both {states.names[labels[variable]]!r} and {state!r}"
            )

    def ask(self, query: dict[int, Any], name: Hashable) -> None:
        """Add to the keys of `query`, where no variable may come again."""
        if (variable := self.variable(name)) in query:
            raise InputError(f"variable {name!r} is in the query twice")
        query[variable] = name


class _Names:
    def __init__(self, names: Sequence[Hashable], by_text: bool) -> None:
        self.names, self._by_text = names, by_text
        self._indices: dict[Hashable, list[int]] = {}
        if not isinstance(names, range):
            for index, name in enumerate(names):
                self._indices.setdefault(_text_key(name) if by_text else name, []).append(index)

    def matches(self, name: Any) -> list[int]:
        if isinstance(self.names, range):
            if self._by_text:
                name = int(name) if re.fullmatch("[0-9]{1,10}", name) else None
            return [int(name)] if isinstance(name, Integral) and 0 <= int(name) < len(self.names) else []
        try:
            exact = self._indices.get(name, [])
        except TypeError:
            return []
        return exact + self._indices.get((name.replace(" ", ""),), []) if self._by_text else exact

    def index(self, name: Hashable, fault: str) -> int:
        found = self.matches(name)
        if len(found) > 1:
            first, second = (self.names[index] for index in found[:2])
            raise InputError(f"{name!r} could be the name {first!r} or {second!r}; give indices instead")
        if not found:
            raise InputError(f"{fault} {self._choices(name)}")
        return found[0]

    def _choices(self, wanted: Hashable) -> str:
        names = self.names
        if isinstance(names, range):
            return f"0 to {len(names) - 1}"
        if len(names) <= _SHOWN_CHOICES:
            return ", ".join(map(repr, names))
        text_of = {str(name).lower(): name for name in names[:_COMPARED_CHOICES]}
        close = difflib.get_close_matches(str(wanted).lower()[:100], text_of, _SHOWN_CHOICES // 2)
        shown = list(dict.fromkeys([*(text_of[text] for text in close), *names[:_SHOWN_CHOICES]]))
        return f"{', '.join(map(repr, shown[:_SHOWN_CHOICES]))} and {len(names) - _SHOWN_CHOICES:,} more"


def _text_key(name: Hashable) -> Hashable:
    """A string itself. For any other name, spaces do not count, which the tuple marks."""
    return name if isinstance(name, str) else (str(name).replace(" ", ""),)


def _require_mapping(evidence: object) -> None:
    if not hasattr(evidence, "items") or getattr(evidence, "ndim", 1) > 1:
        raise InputError(f"evidence must map variables to labels, not be a {type(evidence).__name__}")
