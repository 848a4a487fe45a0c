"""The UAI competitions' format, with potentials or with their natural logs (LG)."""

import logging
import re
from collections.abc import Iterator

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats.conditionals import row_errors
from mapbench.formats.text.decimals import invalid_potentials, to_costs
from mapbench.formats.text.digits import check_digits
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.paths import UnwritableError
from mapbench.formats.text.printing import FAST_PRINTER_NUMBERS, counted_rows, equal_rows, without_exponents
from mapbench.formats.text.scopes import table_sizes, table_starts
from mapbench.formats.text.source import Source
from mapbench.formats.writing import Tables, check_no_cutoff
from mapbench.model import Model, Objective
from mapbench.model.arrays import Floats, Ints, first_true, starts_of
from mapbench.model.validation import MAX_ARITY, MAX_FACTORS, MAX_LABELS, MAX_VARIABLES, check_cardinalities

# Scopes are found a window of numbers at a time.
WINDOW = 1 << 14
LOG_OF_ZERO = -1e300
"""In LG, this or less forbids, since toulbar2 misreads -inf. No model holds a finite cost so large."""
_COMMENT = re.compile(rb"#[^\r\n]*")
LARGEST_COST = 700.0
"""exp(±700) is within float64's normal range, which is all that most other readers have."""
MAX_COPIES = 16
"""Of one table. More would bloat the file and slow every solver, where .LG holds the costs as they are."""
# How far rounding may move a table's costs against each other: as a share of the median table's
# range, and of its own, which is looser because among many random tables a few are nearly flat.
TYPICAL_PRECISION = 1e-10
OWN_PRECISION = 1e-3
_SHORT_DIGITS = 12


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


def write_lg(model: Model) -> Iterator[bytes]:
    tables = _with_constant(model)
    # toulbar2 would take the logs under BAYES for probabilities.
    return _text(model, b"MARKOV", tables, np.maximum(0.0 - tables.costs, LOG_OF_ZERO))


def write_uai(model: Model) -> Iterator[bytes]:
    tables = _with_constant(model)
    low, high = tables.extent
    largest = np.maximum(-low, high)
    # A table out of range becomes 2^k equal factors, since dividing by 2^k is exact.
    copies = 2 ** np.ceil(np.log2(np.maximum(largest / LARGEST_COST, 1)))
    if copies.max(initial=1) > MAX_COPIES:
        raise _needs_logs(
            model, int(largest.argmax()), f"reaches a cost of size {largest.max():g}, too large"
        )
    copies = copies.astype(np.int64)
    split = copies.max(initial=1) > 1
    if split:
        tables = tables.with_costs(tables.costs / np.repeat(copies, tables.sizes))
    potentials = potentials_of(model, tables)
    if split:
        tables = tables.with_costs(potentials).select(np.repeat(np.arange(len(tables)), copies))
        potentials = tables.costs
        notice = "Costs beyond ±%g are split over equal factors, %s in all; .LG holds them as they are"
        logging.getLogger("mapbench").warning(notice, LARGEST_COST, f"{len(tables):,}")
    text = _text(
        model, b"BAYES" if _is_normalised(model, tables, potentials) else b"MARKOV", tables, potentials
    )
    # pgmpy misreads exponents. It is far too slow for larger files, in which they are quicker to print.
    return map(without_exponents, text) if len(potentials) < FAST_PRINTER_NUMBERS else text


def _is_normalised(model: Model, tables: Tables, potentials: Floats) -> bool:
    """Under BAYES, toulbar2 replaces each row's last entry by what the others leave of 1."""
    if not model.bayesian or len(tables) != model.num_factors or tables.arities.min(initial=1) == 0:
        return False
    labels = model.cardinalities[tables.variables[tables.scope_start[1:] - 1]]
    last = potentials[np.cumsum(np.repeat(labels, tables.sizes // labels)) - 1]
    return bool((row_errors(potentials, tables.sizes, labels) <= 1e-6 * last + 1e-12).all())


def potentials_of(model: Model, tables: Tables) -> Floats:
    """exp(-cost), unless rounding it would blur a table."""
    potentials = np.exp(-tables.costs)
    # Where the cost came from a short decimal, as in most files, that decimal is written again.
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_SHORT_DIGITS - np.ceil(np.log10(potentials)))
        short = np.rint(potentials * scale) / scale
        np.copyto(potentials, short, where=np.log(short) == -tables.costs)
    _check_precision(model, tables, potentials)
    return potentials


def _with_constant(model: Model) -> Tables:
    tables = Tables.of(model)
    check_no_cutoff(model, tables, "UAI")
    if model.constant == 0:
        return tables
    # A flat table on one variable, since not every reader takes an empty scope.
    scope = np.argsort(model.cardinalities, kind="stable")[:1]
    size = model.cardinalities[scope].prod(keepdims=True)
    return tables + Tables(np.array([len(scope)]), scope, size, np.full(size, model.constant))


def _check_precision(model: Model, tables: Tables, potentials: Floats) -> None:
    ranges = tables.extent[1] - tables.extent[0]
    if not ranges.any():
        return
    allowed = np.minimum(OWN_PRECISION * ranges, TYPICAL_PRECISION * np.median(ranges[ranges > 0]))
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.log(potentials) + tables.costs
    errors[potentials == 0] = np.inf
    low, high = tables.with_costs(errors).extent
    # An ulp of a large cost is lost in any sum that it enters, so losing it here does no harm.
    ulps = 2 * np.spacing(np.maximum(-tables.extent[0], tables.extent[1]))
    if (f := first_true(high - low > np.maximum(allowed, ulps))) is not None:
        raise _needs_logs(model, f, f"has costs within {ranges[f]:.3g} of each other, too close")


def _needs_logs(model: Model, factor: int, fault: str) -> UnwritableError:
    owner = model.describe_factor(factor) if factor < model.num_factors else "the constant"
    return UnwritableError(f"{owner} {fault} for potentials; write .LG, which holds their logs")


def _text(model: Model, kind: bytes, tables: Tables, entries: Floats) -> Iterator[bytes]:
    yield b"%b\n%d\n" % (kind, model.num_variables)
    yield from equal_rows(model.cardinalities[None])
    yield b"%d\n" % len(tables)
    yield from counted_rows(tables.variables, tables.scope_start)
    yield b"\n"
    yield from counted_rows(entries, tables.table_start, count_apart=True)
