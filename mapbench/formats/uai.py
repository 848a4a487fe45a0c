"""Reading the UAI competitions' format, with potentials or with their natural logs (LG)."""

import re

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats.conditionals import row_errors
from mapbench.formats.decimals import invalid_potentials, to_costs
from mapbench.formats.numbers import Numbers
from mapbench.formats.rounding import check_digits
from mapbench.formats.scopes import table_sizes, table_starts
from mapbench.formats.source import Source
from mapbench.model import Model, Objective
from mapbench.model.arrays import Floats, Ints, first_true, starts_of
from mapbench.model.validation import MAX_ARITY, MAX_FACTORS, MAX_LABELS, MAX_VARIABLES, check_cardinalities

# Scopes are found a window of numbers at a time.
WINDOW = 1 << 14
LOG_OF_ZERO = -1e300
"""In LG, this or less forbids, since toulbar2 misreads -inf. No model holds a finite cost so large."""
_COMMENT = re.compile(rb"#[^\r\n]*")


def read_uai(source: Source) -> Model:
    model = _read(Numbers(source, _COMMENT), logs=False)
    if model.bayesian and _has_child_slowest(model):
        raise ModelError(
            "its rows sum to 1 only with the child changing slowest, as pgmpy writes them, but in UAI the "
            "child changes fastest; save the network as BIF, or use Model.from_pgmpy"
        )
    return model


def read_lg(source: Source) -> Model:
    numbers = Numbers(source, _COMMENT)
    model = _read(numbers, logs=True)
    check_digits(numbers.tokens, model.table_entries)
    return model


def _has_child_slowest(model: Model) -> bool:
    """Rows with evidence built in do not sum to 1, but then they do not in the other order either."""
    if model.num_factors == 0 or np.diff(model.scope_start).min() == 0:
        return False
    labels = model.cardinalities[model.scope_variables[model.scope_start[1:] - 1]]
    with np.errstate(over="ignore"):
        tables = np.exp(-model.table_entries), np.diff(model.table_start), labels
    if (error := row_errors(*tables).max()) < 1e-5:
        return False
    return row_errors(*tables, child_slowest=True).max() < min(error / 3, 0.051)


def _read(numbers: Numbers, logs: bool) -> Model:
    kind = numbers.first_word().upper()
    if kind not in (b"MARKOV", b"BAYES"):
        raise numbers.expected(0, "MARKOV or BAYES")
    count = numbers.integer("a number of variables", 0, MAX_VARIABLES)
    numbers.source.check_count(count, "variables")
    cardinalities = check_cardinalities(numbers.integers(count, "a number of labels", 1, MAX_LABELS))
    count = numbers.integer("a number of factors", 0, MAX_FACTORS)
    numbers.source.check_count(count, "factors")
    scope_start, variables, positions = _scopes(numbers, count, len(cardinalities))
    sizes = table_sizes(numbers, cardinalities, scope_start, variables, positions)
    table_start = table_starts(numbers, sizes, positions)
    return Model(
        cardinalities=cardinalities,
        scope_start=scope_start,
        scope_variables=variables,
        table_index=np.arange(count, dtype=np.int32),
        weights=np.broadcast_to(1.0, count),
        table_start=table_start,
        table_entries=_costs(numbers, table_start, logs),
        objective=Objective.LOG10_PROBABILITY,
        bayesian=kind == b"BAYES",
    )


def _scopes(numbers: Numbers, count: int, num_variables: int) -> tuple[Ints, Ints, Ints]:
    """The offsets and variables of `count` scopes, and where each scope stands in the file."""
    first, found = numbers.position, 0
    arities, variables = [np.empty(0, np.int8)], [np.empty(0, np.int32)]
    while found < count:
        window = numbers.ahead(WINDOW)[:WINDOW]
        heads = _scope_heads(window, count - found)
        if len(heads) == 0:
            # The next scope is broken, and reading it alone says how.
            what = f"the scope of factor {found} of {count:,}"
            numbers.take(numbers.integer(f"{what}, with a size", 0, MAX_ARITY), f"the rest of {what}")
        length = int(heads[-1] + 1 + window[heads[-1]])
        is_slot = np.ones(length, bool)
        is_slot[heads] = False
        slots = np.flatnonzero(is_slot)
        named = window.take(slots)
        numbers.check_integers(named, numbers.position + slots, "a variable", 0, num_variables - 1)
        arities.append(window[heads].astype(np.int8))
        variables.append(named.astype(np.int32))
        numbers.take(length, "a scope")
        found += len(heads)
    scope_start = starts_of(np.concatenate(arities))
    return scope_start, np.concatenate(variables), first + scope_start[:-1] + np.arange(count)


def _scope_heads(window: Floats, most: int) -> Ints:
    """Where scopes start, up to the first that has a bad size or does not end inside the window."""
    if len(window) and window[0] in range(MAX_ARITY + 1):
        stride = int(window[0]) + 1
        heads = np.arange(min(most, len(window) // stride)) * stride
        if (window[heads] == window[0]).all():
            return heads
    # Mixed sizes form a chain, which is followed by pointer doubling. It ends in a loop at `stop`.
    stop = len(window) + 1
    valid = (window >= 0) & (window <= MAX_ARITY) & (window == np.floor(window))
    following = np.full(stop + 1, stop)
    following[: len(window)] = np.minimum(np.where(valid, window + np.arange(1, stop), stop), stop)
    heads, jump = np.zeros(1, np.int64), following
    while len(heads) < most and heads[-1] != stop:
        heads, jump = np.concatenate([heads, jump.take(heads)]), jump.take(jump)
    return heads[following.take(heads) != stop][:most]


def _costs(numbers: Numbers, table_start: Ints, logs: bool) -> Floats:
    """The scopes fix the place of every table, so each block of numbers is checked and converted at once."""
    count, total = len(table_start) - 1, int(table_start[-1])
    heads, sizes = numbers.position + table_start[:-1] + np.arange(count), np.diff(table_start)
    end = numbers.position + total + count
    # An entry takes two bytes or more, so only an archive's entries can outgrow this.
    costs, filled = np.empty(min(total, numbers.source.stored_bytes // 2)), 0
    while (first := numbers.position) < end:
        length = max(1, min(len(numbers.ahead(1)), end - first))
        low, high = np.searchsorted(heads, [first, first + length])
        values = numbers.take(length, f"a number for table {high - 1} of {count:,}")
        at = heads[low:high] - first
        if (i := first_true(values[at] != sizes[low:high])) is not None:
            f = low + i
            raise numbers.expected(heads[f], f"{sizes[f]}, the size of table {f} by its scope")
        _convert(numbers, values, first, logs)
        is_entry = np.ones(length, bool)
        is_entry[at] = False
        entries = values[is_entry]
        if filled + len(entries) > len(costs):
            costs.resize(min(total, 2 * (filled + len(entries))), refcheck=False)
        costs[filled : filled + len(entries)] = entries
        filled += len(entries)
    numbers.finish(f"{count:,} tables")
    return costs


def _convert(numbers: Numbers, values: Floats, first: int, logs: bool) -> None:
    """Turn the numbers from position `first` into costs, in place."""
    extremes = {at - first: log for at, log in numbers.extremes.items() if 0 <= at - first < len(values)}
    if logs:
        invalid = values == np.inf
        invalid[[index for index, log in extremes.items() if log > 0 or not values[index]]] = True
        wanted = "a log-potential within float64's range, or -inf"
    else:
        invalid = invalid_potentials(values, extremes)
        wanted = "a potential that is finite and not negative (logs need the format lg)"
    if (i := first_true(invalid)) is not None:
        raise numbers.expected(first + i, wanted)
    if logs:
        values[values <= LOG_OF_ZERO] = -np.inf
        np.subtract(0.0, values, out=values)
    else:
        to_costs(values, extremes)
