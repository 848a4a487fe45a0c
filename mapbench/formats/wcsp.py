"""toulbar2's WCSP format: whole costs, each table a default and its exceptions."""

import dataclasses
import itertools
import math
import re
from array import array
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

import numpy as np

from mapbench.factors import factor_blocks
from mapbench.formats.global_functions import Globals, as_knapsacks
from mapbench.formats.text.digits import spellings, too_many_digits
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.printing import equal_rows, rows
from mapbench.formats.text.scopes import table_sizes, table_starts
from mapbench.formats.text.source import Source
from mapbench.formats.wcsp_globals import EXACT_COSTS, TOULBAR2_INFINITY, NumbersAndKeywords, read_global
from mapbench.formats.writing import Tables, cannot_hold, highest_total
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, first_true, ranges_of, starts_of
from mapbench.model.validation import MAX_ARITY, MAX_FACTORS, MAX_LABELS, MAX_VARIABLES, check_cardinalities

_MOST_DENSE_ARITY = 3
"""Up to here toulbar2 shares a whole table. Beyond, it shares the tuples, but not the default."""
_HASHED_NAME = re.compile(rb"\s*#\S*(?:[ \t]+[0-9]+){4}\s+-?[0-9]")


def read_wcsp(source: Source) -> Model:
    """The header's bound is the cutoff, and an entry that reaches it alone is forbidden."""
    # toulbar2 has no comments here, so a header may begin with a #.
    is_hashed = _HASHED_NAME.match(next(source.chunks()))
    numbers = NumbersAndKeywords(source, re.compile(b"(?!)")) if is_hashed else NumbersAndKeywords(source)
    if not numbers.first_word():
        raise numbers.expected(0, "the problem's name")
    num_variables = numbers.integer("a number of variables", 0, MAX_VARIABLES)
    numbers.integer("the largest number of labels", 0, MAX_LABELS)
    count = numbers.integer("a number of cost functions", 0, MAX_FACTORS)
    source.check_count(num_variables + count, "variables and cost functions")
    (top,) = numbers.take(1, "the upper bound")
    if top < 0 or top != np.floor(top):
        raise numbers.expected(numbers.position - 1, "an upper bound that is whole and not negative")
    # A negative size asks toulbar2 to store an interval; the labels are the same.
    sizes = np.abs(numbers.take(num_variables, "a number of labels"))
    numbers.check_integers(sizes, range(5, numbers.position), "a number of labels", 1, MAX_LABELS)
    cardinalities = check_cardinalities(sizes)

    first, found = numbers.position, Globals(cardinalities)
    heads, length = _function_heads(numbers, count, found)
    values = numbers.take(length, f"the rest of cost function {count - 1}")
    body = _Body(numbers, first, values, min(top, float(TOULBAR2_INFINITY)))
    if (at := numbers.underflow(body.values, first)) is not None:
        raise numbers.expected(at, "a whole number")
    numbers.finish(f"{count:,} cost functions")

    arities = np.abs(body.values[heads]).astype(np.int64)
    scope_start = starts_of(arities)
    slots = ranges_of(heads + 1, arities)
    variables = body.indices(slots, "a variable", num_variables)
    sizes = table_sizes(numbers, cardinalities, scope_start, variables, first + heads)
    defaults_at = heads + 1 + arities
    tuples = body.values[defaults_at + 1].astype(np.int64)
    defaults, listers = body.costs(defaults_at), _listers(body, heads, defaults_at, tuples)
    differs = (defaults != defaults[listers]) | (sizes != sizes[listers])
    owns = (tuples >= 0) | differs & (arities > _MOST_DENSE_ARITY)
    table_index = np.cumsum(owns) - 1
    table_index[~owns] = table_index[listers[~owns]]
    table_start = table_starts(numbers, sizes[owns], first + heads[owns])
    entries = np.repeat(defaults[owns], sizes[owns])
    for factors, scopes in factor_blocks(scope_start, variables):
        counts = tuples[listers[factors]] * owns[factors]
        origins = table_start[table_index[factors]]
        _fill(body, entries, origins, defaults_at[listers[factors]] + 2, counts, cardinalities[scopes])
    model = Model(
        cardinalities=cardinalities,
        scope_start=scope_start,
        scope_variables=variables,
        table_index=table_index,
        weights=np.ones(len(heads)),
        table_start=table_start,
        table_entries=entries,
        constant=found.constant,
        cutoff=top,
    )
    if top >= EXACT_COSTS:
        _check_bound(body, model)
    return found.added_to(model)


def _check_bound(body: "_Body", model: Model) -> None:
    """float64 may have rounded a bound so large, which must not decide what is feasible."""
    written = body.numbers.opening(5)[4].decode()
    bound = Decimal(written)
    if bound != model.cutoff and highest_total(model) >= math.nextafter(model.cutoff, 0):
        raise too_many_digits(written)
    for token, cost in spellings(body.numbers.tokens, body.values[body.values == body.top][:1]):
        if cost < bound and cost < TOULBAR2_INFINITY:
            raise too_many_digits(written if bound != model.cutoff else token.decode())


@dataclasses.dataclass
class _Body:
    """The numbers of all the cost functions, read by their offset."""

    numbers: Numbers
    first: int
    values: Floats
    top: float

    def indices(self, offsets: Ints, what: str, counts: Ints | int) -> Ints:
        values = self.values[offsets]
        self.numbers.check_integers(values, self.first + offsets, what, 0, counts - 1)
        return values.astype(np.int64)

    def costs(self, offsets: Ints) -> Floats:
        values = self.values[offsets]
        forbidden = values >= self.top
        allowed = ~forbidden
        self.numbers.check_integers(
            values[allowed], self.first + offsets[allowed], "a cost", 0, EXACT_COSTS - 1
        )
        return np.where(forbidden, np.inf, values)


def _function_heads(numbers: NumbersAndKeywords, count: int, found: Globals) -> tuple[Ints, int]:
    """Where each table starts, and where the last function ends. Each one's length is only known from it."""
    first, heads, at, cardinalities = numbers.position, array("q"), 0, found.cardinalities
    values, widest = numbers.ahead(1).data, MAX_ARITY + 2 * len(cardinalities)

    def misplaced() -> Exception:
        what = f"cost function {function} of {count:,}, with an arity up to {MAX_ARITY} if it is a table"
        return numbers.expected(first + min(at, len(values)), what)

    for function in range(count):
        if at >= len(values):
            values = numbers.ahead(2 * at + 1).data
        if at >= len(values) or not (abs(values[at]) <= widest and values[at] % 1 == 0):
            raise misplaced()
        width = abs(int(values[at])) + 1
        default_at = at + width
        if default_at + 1 >= len(values):
            values = numbers.ahead(2 * default_at + 2).data
        if default_at < len(values) and values[default_at] == -1:
            at = read_global(numbers, at + 1, width - 1, found, function)
            continue
        if width > MAX_ARITY + 1:
            raise misplaced()
        if default_at + 1 >= len(values):
            raise numbers.expected(first + len(values), f"a number for cost function {function}")
        tuples = values[default_at + 1]
        if not (abs(tuples) <= MAX_FACTORS and tuples % 1 == 0):
            raise numbers.expected(first + default_at + 1, "a number of tuples")
        if tuples > 256:  # more than a few repeats would let a tiny model take any memory
            scope = np.array(values[at + 1 : default_at])
            numbers.check_integers(
                scope, range(first + at + 1, first + default_at), "a variable", 0, len(cardinalities) - 1
            )
            if tuples > (most := 256 + 2 * math.prod(cardinalities[scope.astype(np.int64)].tolist())):
                raise numbers.expected(
                    first + default_at + 1, f"no more tuples than the limit of {most:,} for this table"
                )
        heads.append(at)
        at = default_at + 2 + (int(tuples) * width if tuples > 0 else 0)
    return np.array(heads, np.int64), at


def _listers(body: _Body, heads: Ints, defaults_at: Ints, tuples: Ints) -> Ints:
    """Who lists each function's tuples. A negative arity offers them, and -k tuples takes the k-th."""
    arities = np.abs(body.values[heads])
    offers = (body.values[heads] < 0) & (tuples >= 0)
    # toulbar2 drops a wide function that is all zeros before it counts it.
    offers &= (arities <= _MOST_DENSE_ARITY) | (tuples > 0) | (body.values[defaults_at] != 0)
    users = np.flatnonzero(tuples < 0)
    if (
        i := first_true((-tuples[users] > np.cumsum(offers)[users]) | (body.values[heads[users]] < 0))
    ) is not None:
        what = "a number of tuples, or minus the rank of an earlier shared table"
        raise body.numbers.expected(body.first + defaults_at[users[i]] + 1, what)
    listers = np.arange(len(heads))
    listers[users] = np.flatnonzero(offers)[-tuples[users] - 1]
    if (f := first_true(arities != arities[listers])) is not None:
        raise body.numbers.error(body.first + heads[f], "the shared table does not fit this scope")
    return listers


def _fill(body: _Body, entries: Floats, origins: Ints, tuples_at: Ints, counts: Ints, shapes: Ints) -> None:
    """Enter the tuples of functions of one arity, whose tables start at `origins`."""
    arity = shapes.shape[1]
    owner = np.repeat(np.arange(len(counts)), counts)
    at = tuples_at[owner] + (np.arange(len(owner)) - starts_of(counts)[owner]) * (arity + 1)
    entry = np.zeros(len(owner), np.int64)
    for axis in range(arity):
        labels = shapes[owner, axis]
        entry = entry * labels + body.indices(at + axis, "a label", labels)
    entry += origins[owner]
    entries[entry] = costs = body.costs(at + arity)
    if (i := first_true(entries[entry] != costs)) is not None:
        raise body.numbers.error(body.first + at[i], "this tuple is listed again with another cost")


def write_wcsp(model: Model) -> Iterator[bytes]:
    model, knapsacks = as_knapsacks(model, "WCSP")
    tables, constant = whole_tables(model, "WCSP")
    top = math.ceil(min(model.cutoff, tables.highest_total(constant) + 1))
    if top >= EXACT_COSTS:
        raise cannot_hold("WCSP", "costs that may sum to 2^53 or more")
    if top <= 0:  # nothing is feasible, but a bound must be positive
        top, constant = 1, 1
    tables = tables.with_constant(constant)
    largest = model.cardinalities.max(initial=0)
    yield b"model %d %d %d %d\n" % (model.num_variables, largest, len(tables) + len(knapsacks), top)
    yield from equal_rows(model.cardinalities[None])
    yield from _functions(model.cardinalities, tables, np.minimum(tables.costs, top).astype(np.int64))
    for scope, capacity, triples in knapsacks:
        fields = len(scope), *scope, "-1 knapsackv", capacity, len(triples), *itertools.chain(*triples)
        yield " ".join(map(str, fields)).encode() + b"\n"


def whole_tables(model: Model, format_name: str) -> tuple[Tables, float]:
    """Moves each table's negative minimum into the constant, which must be able to pay for it."""
    tables, unfit = (
        Tables.of(model),
        partial(cannot_hold, f"{format_name}, whose costs are whole and from 0,"),
    )
    if (i := first_true(tables.costs != np.floor(tables.costs))) is not None:
        raise unfit(f"the cost {tables.costs[i]} of {model.describe_factor(tables.factor_of(i))}")
    if not model.constant.is_integer():
        raise unfit(f"the constant {model.constant}")
    low = tables.extent[0]
    if low.min(initial=0) >= 0 and model.constant >= 0:
        return tables, model.constant
    if np.abs(low).sum() + abs(model.constant) >= EXACT_COSTS:
        raise unfit("costs that may sum to 2^53 or more")
    if (constant := model.constant + low.sum()) < 0:
        raise unfit(f"tables whose minima sum to {constant:g}")
    return tables.with_costs(tables.costs - np.repeat(low, tables.sizes)), constant


def _functions(cardinalities: Ints, tables: Tables, costs: Ints) -> Iterator[bytes]:
    """The default of a table is its lowest cost or its highest, whichever leaves fewer tuples."""
    starts = tables.table_start[:-1]
    low, high = np.minimum.reduceat(costs, starts), np.maximum.reduceat(costs, starts)
    lows, highs = (np.add.reduceat(costs == np.repeat(end, tables.sizes), starts) for end in (low, high))
    defaults, counts = np.where(lows >= highs, low, high), tables.sizes - np.maximum(lows, highs)
    exceptions = np.flatnonzero(costs != np.repeat(defaults, tables.sizes))

    first_tuple = starts_of(counts)
    head_rows = first_tuple[:-1] + np.arange(len(tables))
    row_lengths = np.repeat(tables.arities + 1, counts + 1)
    row_lengths[head_rows] += 2
    row_start = starts_of(row_lengths)
    values = np.empty(row_start[-1], np.int64)
    for factors, scopes in factor_blocks(tables.scope_start, tables.variables):
        count, arity = scopes.shape
        heads = np.column_stack([np.full(count, arity), scopes, defaults[factors], counts[factors]])
        values[row_start[head_rows[factors], None] + np.arange(arity + 3)] = heads
        owner = np.repeat(np.arange(count), counts[factors])
        entry = exceptions[ranges_of(first_tuple[:-1][factors], counts[factors])]
        at = row_start[ranges_of(head_rows[factors] + 1, counts[factors])]
        values[at + arity] = costs[entry]
        entry -= starts[factors][owner]
        for axis in reversed(range(arity)):
            entry, values[at + axis] = np.divmod(entry, cardinalities[scopes[owner, axis]])
    return rows(values, row_start)
