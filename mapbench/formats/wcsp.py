"""Reading toulbar2's WCSP format: whole costs, each table a default and its exceptions."""

import dataclasses
from array import array

import numpy as np

from mapbench.formats.numbers import Numbers
from mapbench.formats.scopes import read_cardinalities, table_sizes, table_starts
from mapbench.formats.source import Source, quoted
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, first_true, starts_of
from mapbench.model.blocks import factor_blocks
from mapbench.model.validation import MAX_ARITY, MAX_FACTORS, MAX_LABELS, MAX_VARIABLES

EXACT_COSTS = 2**53


def read_wcsp(source: Source) -> Model:
    """The header's bound is the cutoff, and an entry that reaches it alone is forbidden."""
    numbers = Numbers(source)
    if not numbers.first_word():
        raise numbers.expected(0, "the problem's name")
    num_variables = numbers.integer("a number of variables", 0, MAX_VARIABLES)
    numbers.integer("the largest number of labels", 0, MAX_LABELS)
    count = numbers.integer("a number of cost functions", 0, MAX_FACTORS)
    (top,) = numbers.take(1, "the upper bound")
    if top < 0 or top != np.floor(top):
        raise numbers.expected(numbers.position - 1, "an upper bound that is whole and not negative")
    cardinalities = read_cardinalities(numbers, num_variables)

    first = numbers.position
    heads, length = _function_heads(numbers, count)
    body = _Body(numbers, first, numbers.take(length, f"the rest of cost function {count - 1}"), top)
    numbers.finish(f"{count:,} cost functions")

    arities = np.abs(body.values[heads]).astype(np.int64)
    scope_start = starts_of(arities)
    slots = np.repeat(heads + 1 - scope_start[:-1], arities) + np.arange(scope_start[-1])
    variables = body.indices(slots, "a variable", num_variables)
    sizes = table_sizes(numbers, cardinalities, scope_start, variables, first + heads)
    defaults_at = heads + 1 + arities
    tuples = body.values[defaults_at + 1].astype(np.int64)
    owns = tuples >= 0
    table_index = np.cumsum(owns) - 1
    table_index[~owns] = table_index[_shared_owners(body, heads, defaults_at, tuples)]
    table_start = table_starts(numbers, sizes[owns], first + heads[owns])
    entries = np.repeat(body.costs(defaults_at[owns]), sizes[owns])
    for factors, scopes in factor_blocks(scope_start, variables):
        counts = np.maximum(tuples[factors], 0)
        origins = table_start[table_index[factors]]
        _fill(body, entries, origins, defaults_at[factors] + 2, counts, cardinalities[scopes])
    return Model(
        cardinalities=cardinalities,
        scope_start=scope_start,
        scope_variables=variables,
        table_index=table_index,
        weights=np.ones(count),
        table_start=table_start,
        table_entries=entries,
        cutoff=top,
    )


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


def _function_heads(numbers: Numbers, count: int) -> tuple[Ints, int]:
    """Where each function starts, and where the last one ends. Each one's length is only known from it."""
    first, heads, at = numbers.position, array("q"), 0
    values = numbers.ahead(1).data
    for function in range(count):
        if at + MAX_ARITY + 3 > len(values):
            values = numbers.ahead(2 * at + MAX_ARITY + 3).data
        if at >= len(values) or not (abs(values[at]) <= MAX_ARITY and values[at] % 1 == 0):
            what = f"cost function {function} of {count:,}, with an arity up to {MAX_ARITY}"
            raise numbers.expected(first + min(at, len(values)), what)
        width = abs(int(values[at])) + 1
        default_at = at + width
        if default_at + 1 >= len(values):
            line, keyword = numbers.locate(first + len(values))
            if keyword and default_at < len(values) and values[default_at] == -1:
                cause = f"cost function {function} is of the kind {quoted(keyword)}; only tables are read"
                raise numbers.source.error(line, cause)
            raise numbers.expected(first + len(values), f"a number for cost function {function}")
        tuples = values[default_at + 1]
        if not (abs(tuples) <= MAX_FACTORS and tuples % 1 == 0):
            raise numbers.expected(first + default_at + 1, "a number of tuples")
        heads.append(at)
        at = default_at + 2 + (int(tuples) * width if tuples > 0 else 0)
    return np.array(heads, np.int64), at


def _shared_owners(body: _Body, heads: Ints, defaults_at: Ints, tuples: Ints) -> Ints:
    """A negative arity offers a function's table, and -k tuples takes the k-th table offered before."""
    offers = (body.values[heads] < 0) & (tuples >= 0)
    users = np.flatnonzero(tuples < 0)
    if (
        i := first_true((-tuples[users] > np.cumsum(offers)[users]) | (body.values[heads[users]] < 0))
    ) is not None:
        what = "a number of tuples, or minus the rank of an earlier shared table"
        raise body.numbers.expected(body.first + defaults_at[users[i]] + 1, what)
    owners = np.flatnonzero(offers)[-tuples[users] - 1]
    if (i := first_true(body.costs(defaults_at[users]) != body.costs(defaults_at[owners]))) is not None:
        raise body.numbers.expected(body.first + defaults_at[users[i]], "the shared table's default cost")
    return owners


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
