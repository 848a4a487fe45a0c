"""The one gate that every model passes, so that no kernel has to check an index."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.factors import Factors, Objective
from mapbench.model.arrays import Floats, Ints, as_float, as_floats, as_integers, first_true

MAX_VARIABLES = 200_000_000
MAX_FACTORS = 1_000_000_000
MAX_LABELS = 2_000_000_000
"""Over all variables together."""
MAX_ARITY = 64
MAX_TOTAL_COST = 1e290
"""Leaves room for sums and messages to stay finite."""


def check_cardinalities(values: Any) -> Ints:
    cardinalities = flat(as_integers(values, "cardinalities"), "cardinalities")
    if len(cardinalities) > MAX_VARIABLES:
        raise ModelError(f"{len(cardinalities):,} variables are more than the limit of {MAX_VARIABLES:,}")
    if (v := first_true(cardinalities < 1)) is not None:
        raise ModelError(f"variable {v} has {cardinalities[v]} labels; it needs at least one")
    if (total := cardinalities.sum(dtype=np.float64)) > MAX_LABELS:
        raise ModelError(f"{total:,.0f} labels in all are more than the limit of {MAX_LABELS:,}")
    return cardinalities.astype(np.int32)


def checked_fields(given: dict[str, Any]) -> dict[str, Any]:
    """Private copies of a model's fields in their stored types, with every index in range."""
    cardinalities = check_cardinalities(given["cardinalities"])
    variables, tables = (flat(as_integers(given[k], k), k) for k in ("scope_variables", "table_index"))
    weights, entries = (flat(as_floats(given[k], k), k) for k in ("weights", "table_entries"))
    scope_start = offsets(given["scope_start"], "scope_start", len(variables))
    table_start = offsets(given["table_start"], "table_start", len(entries))
    if not len(scope_start) - 1 == len(tables) == len(weights):
        raise ModelError("scope_start, table_index and weights disagree on the number of factors")
    if len(tables) > MAX_FACTORS:
        raise ModelError(f"{len(tables):,} factors are more than the limit of {MAX_FACTORS:,}")
    if (f := first_true(np.diff(scope_start) > MAX_ARITY)) is not None:
        raise ModelError(f"factor {f} has more than the limit of {MAX_ARITY} variables")
    if (i := first_true((variables < 0) | (variables >= len(cardinalities)))) is not None:
        f = int(np.searchsorted(scope_start, i, side="right")) - 1
        scope = tuple(variables[scope_start[f] : scope_start[f + 1]].tolist())
        raise ModelError(
            f"factor {f} over {scope} names variable {variables[i]}, "
            f"but the variables are 0 to {len(cardinalities) - 1}"
        )
    if (f := first_true((tables < 0) | (tables >= len(table_start) - 1))) is not None:
        raise ModelError(f"factor {f} names table {tables[f]}, but there are {len(table_start) - 1} tables")
    return _descriptive_fields(given, cardinalities) | {
        "cardinalities": cardinalities,
        "scope_start": scope_start,
        "scope_variables": variables.astype(np.int32),
        "table_index": tables.astype(np.int32),
        "weights": weights.copy(),
        "table_start": table_start,
        "table_entries": entries.copy(),
        "observed": _evidence(given["observed"], cardinalities),
    }


def check_tables(model: Factors) -> None:
    """Each table fits its scopes, and each weighted entry is a number or +inf."""
    _check_scopes(model)
    entries, weights = model.table_entries, model.weights
    if (i := first_true(~(entries > -np.inf))) is not None:
        table = int(np.searchsorted(model.table_start, i, side="right")) - 1
        user = first_true(model.table_index == table)
        owner = f"table {table}" if user is None else model.describe_factor(user)
        raise ModelError(f"{owner} holds the cost {entries[i]}; a cost is a number or +inf")
    if (f := first_true(~np.isfinite(weights))) is not None:
        raise ModelError(f"{model.describe_factor(f)} has the weight {weights[f]}; a weight is finite")
    forbidden = np.isinf(entries)
    if forbidden.any():
        forbids = np.zeros(len(model.table_start) - 1, bool)
        forbids[np.searchsorted(model.table_start, np.flatnonzero(forbidden), side="right") - 1] = True
        if (f := first_true(forbids[model.table_index] & (weights <= 0))) is not None:
            raise ModelError(f"{model.describe_factor(f)} forbids entries, so its weight must be positive")
        entries = entries[~forbidden]
    largest = _largest(entries) * max(1.0, _largest(weights))
    if largest * model.num_factors + abs(model.constant) > MAX_TOTAL_COST:
        raise ModelError(f"costs this large could sum to more than {MAX_TOTAL_COST:g}; forbid with inf")


def scope_sizes(cardinalities: Ints, scopes: Ints) -> tuple[Floats, Ints]:
    """For a block's scopes: their numbers of assignments, capped, and whether each repeats a variable."""
    sizes, repeats = np.ones(len(scopes)), np.zeros(len(scopes), bool)
    for axis, variables in enumerate(scopes.T):
        sizes = np.minimum(sizes * cardinalities.take(variables), 1e18)
        for earlier in scopes.T[:axis]:
            repeats |= earlier == variables
    return sizes, repeats


def _check_scopes(model: Factors) -> None:
    sizes = np.diff(model.table_start)
    for factors, scopes in model.blocks():
        needed, repeats = scope_sizes(model.cardinalities, scopes)
        held = sizes.take(model.table_index[factors])
        if (i := first_true(repeats | (needed != held))) is not None:
            fault = "repeats a variable" if repeats[i] else f"needs {needed[i]:.0f} entries, not {held[i]}"
            raise ModelError(f"{model.describe_factor(np.arange(model.num_factors)[factors][i])} {fault}")
    # Tables of one size have one shape when all variables have as many labels.
    if model.num_variables and model.cardinalities.min() < model.cardinalities.max():
        _check_shared_shapes(model)


def _check_shared_shapes(model: Factors) -> None:
    user = np.zeros(len(model.table_start) - 1, np.int64)
    user[model.table_index] = np.arange(model.num_factors)
    for factors, scopes in model.blocks():
        other = user[model.table_index[factors]]
        differs = model.scope_start[other + 1] - model.scope_start[other] != scopes.shape[1]
        if not differs.any():
            others = model.scope_variables[model.scope_start[other, None] + np.arange(scopes.shape[1])]
            differs = np.any(model.cardinalities[others] != model.cardinalities[scopes], axis=1)
        if (i := first_true(differs)) is not None:
            raise ModelError(f"{model.describe_factor(other[i])} shares its table with one of another shape")


def _descriptive_fields(given: dict[str, Any], cardinalities: Ints) -> dict[str, Any]:
    count = len(cardinalities)
    variable_names, state_names, shape = given["variable_names"], given["state_names"], given["grid_shape"]
    if variable_names is not None:
        variable_names = _names(variable_names, count, "variable_names")
    if state_names is not None:
        if len(state_names) != count:
            raise ModelError(f"state_names needs {count} lists, not {len(state_names)}")
        state_names = tuple(_state_names(state_names, cardinalities))
    if shape is not None:
        shape = tuple(flat(as_integers(shape, "grid_shape"), "grid_shape").tolist())
        if math.prod(shape) != count or min(shape, default=0) < 0:
            raise ModelError(f"grid_shape {shape} does not hold {count} variables")
    if given["objective"] not in list(Objective):
        raise ModelError(f"objective must be one of {', '.join(Objective)}, not {given['objective']!r}")
    constant, cutoff = as_float(given["constant"], "constant"), as_float(given["cutoff"], "cutoff")
    if not math.isfinite(constant) or cutoff == -math.inf:
        raise ModelError("the constant must be finite, and the cutoff above -inf")
    return {
        "constant": constant,
        "cutoff": cutoff,
        "variable_names": variable_names,
        "state_names": state_names,
        "grid_shape": shape,
        "objective": Objective(given["objective"]),
        "bayesian": bool(given["bayesian"]),
    }


def _evidence(values: Any, cardinalities: Ints) -> Ints:
    observed = flat(as_integers(values, "observed"), "observed")
    if len(observed) == 0:
        return np.full(len(cardinalities), -1, np.int32)
    if len(observed) != len(cardinalities) or ((observed < -1) | (observed >= cardinalities)).any():
        raise ModelError("observed needs a label in range, or -1, for every variable")
    return observed.astype(np.int32)


def _state_names(given: Iterable[Iterable[Hashable]], cardinalities: Ints) -> Iterator[tuple[Hashable, ...]]:
    """A run of variables that share one list, as in `[states] * n`, has it checked and stored once."""
    previous: object = None
    checked: tuple[Hashable, ...] = ()
    for v, (names, size) in enumerate(zip(given, cardinalities.tolist(), strict=True)):
        if names is not previous or size != len(checked):
            previous, checked = names, _names(names, size, f"state_names of variable {v}")
        yield checked


def _names(given: Iterable[Hashable], count: int, what: str) -> tuple[Hashable, ...]:
    try:
        names = tuple(given)
        uses = Counter(names)
    except TypeError:
        raise ModelError(f"{what} must be a list of hashable names") from None
    if len(names) != count:
        raise ModelError(f"{what} needs {count} names, not {len(names)}")
    if len(uses) < count:
        raise ModelError(f"{what} repeats {uses.most_common(1)[0][0]!r}")
    return names


def flat(array: Any, name: str) -> Any:
    if array.ndim != 1:
        raise ModelError(f"{name} must have one dimension, not shape {array.shape}")
    return array


def offsets(values: Any, name: str, total: int) -> Ints:
    starts = flat(as_integers(values, name), name).astype(np.int64)
    if len(starts) == 0 or starts[0] != 0 or starts[-1] != total or (starts[1:] < starts[:-1]).any():
        raise ModelError(f"{name} must rise from 0 to {total}")
    return starts


def _largest(values: Floats) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))
