"""Writing toulbar2's WCSP format."""

import math
from collections.abc import Iterator

import numpy as np

from mapbench.factors import factor_blocks
from mapbench.formats.files import UnwritableError
from mapbench.formats.printing import equal_rows, rows
from mapbench.formats.tables import Tables
from mapbench.formats.wcsp import EXACT_COSTS
from mapbench.model import Model
from mapbench.model.arrays import Ints, first_true, starts_of


def write_wcsp(model: Model) -> Iterator[bytes]:
    tables, constant = _without_negative_costs(model)
    top = math.ceil(min(model.cutoff, tables.highest_total(constant) + 1))
    if top >= EXACT_COSTS:
        raise _needs_cfn("costs that may sum to 2^53 or more")
    if top <= 0:  # nothing is feasible, but a bound must be positive
        top, constant = 1, 1
    if constant:
        tables += Tables(np.array([0]), np.empty(0, np.int64), np.array([1]), np.array([constant], float))
    largest = model.cardinalities.max(initial=0)
    yield b"model %d %d %d %d\n" % (model.num_variables, largest, len(tables), top)
    yield from equal_rows(model.cardinalities[None])
    yield from _functions(model.cardinalities, tables, np.minimum(tables.costs, top).astype(np.int64))


def _without_negative_costs(model: Model) -> tuple[Tables, float]:
    """Moves each table's negative minimum into the constant, which must be able to pay for it."""
    tables = Tables.of(model)
    if (i := first_true(tables.costs != np.floor(tables.costs))) is not None:
        raise _needs_cfn(f"the cost {tables.costs[i]} of {model.describe_factor(tables.factor_of(i))}")
    if not model.constant.is_integer():
        raise _needs_cfn(f"the constant {model.constant}")
    low = tables.extent[0]
    if low.min(initial=0) >= 0 and model.constant >= 0:
        return tables, model.constant
    if np.abs(low).sum() + abs(model.constant) >= EXACT_COSTS:
        raise _needs_cfn("costs that may sum to 2^53 or more")
    if (constant := model.constant + low.sum()) < 0:
        raise _needs_cfn(f"tables whose minima sum to {constant:g}")
    return tables.with_costs(tables.costs - np.repeat(low, tables.sizes)), constant


def _needs_cfn(what: str) -> UnwritableError:
    return UnwritableError(f"WCSP has whole costs from 0, and cannot hold {what}; write .cfn instead")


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
        rank = np.arange(len(owner)) - starts_of(counts[factors])[owner]
        entry = exceptions[first_tuple[:-1][factors][owner] + rank]
        at = row_start[head_rows[factors][owner] + 1 + rank]
        values[at + arity] = costs[entry]
        entry -= starts[factors][owner]
        for axis in reversed(range(arity)):
            entry, values[at + axis] = np.divmod(entry, cardinalities[scopes[owner, axis]])
    return rows(values, row_start)
