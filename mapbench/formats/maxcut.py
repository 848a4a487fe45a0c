"""Max-cut edge lists: `n m`, then m lines of `i j weight` with nodes from 1."""

import math
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from mapbench.formats.text.digits import check_digits
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.printing import equal_rows
from mapbench.formats.text.source import Source
from mapbench.formats.writing import Tables, cannot_hold, check_no_cutoff
from mapbench.model import Model, Objective
from mapbench.model.arrays import first_true, partial_sums
from mapbench.model.validation import MAX_FACTORS, MAX_VARIABLES

_unfit = partial(cannot_hold, "a max-cut list")


def read_maxcut(source: Source) -> Model:
    """Energy = -Σ weight over the edges whose ends differ. All edges share one table."""
    numbers = Numbers(source)
    nodes = numbers.integer("a number of nodes", 0, MAX_VARIABLES)
    count = numbers.integer("a number of edges", 0, MAX_FACTORS)
    source.check_count(count, "edges")
    first = numbers.position
    edges = numbers.take(3 * count, f"{count:,} edges as 'node node weight'").reshape(count, 3)
    for end in (0, 1):
        numbers.check_integers(edges[:, end], range(first + end, numbers.position, 3), "a node", 1, nodes)
    if (e := first_true(np.isinf(edges[:, 2]))) is not None:
        raise numbers.expected(first + 3 * e + 2, "a finite weight")
    if (at := numbers.underflow(edges.ravel(), first)) is not None:
        raise numbers.expected(at, "a weight within float64's range")
    check_digits(numbers.tokens, edges[:, 2])
    numbers.finish(f"{count:,} edges")
    edges = edges[edges[:, 0] != edges[:, 1]]  # a loop is never cut
    return Model(
        cardinalities=np.broadcast_to(np.int32(2), nodes),
        scope_start=2 * np.arange(len(edges) + 1),
        scope_variables=edges[:, :2].astype(np.int32).ravel() - 1,
        table_index=np.zeros(len(edges), np.int32),
        weights=edges[:, 2],
        table_start=np.array([0, 4]),
        table_entries=np.array([0.0, -1.0, -1.0, 0.0]),
        objective=Objective.CUT_WEIGHT,
    )


def write_maxcut(model: Model) -> Iterator[bytes]:
    """Takes binary models whose energy is minus a cut's weight: [[a, b], [b, a]] is an edge of a - b."""
    if (v := first_true(model.cardinalities != 2)) is not None:
        raise _unfit(f"variable {v}, whose number of labels is {model.cardinalities[v]}")
    if (model.observed >= 0).any():
        raise _unfit("evidence")
    tables = Tables.of(model)
    check_no_cutoff(model, tables, "a max-cut list")
    if (f := first_true(tables.arities > 2)) is not None:
        raise _unfit(f"{model.describe_factor(f)}, which is not pairwise")
    if (i := first_true(np.isinf(tables.costs))) is not None:
        raise _unfit(f"{model.describe_factor(tables.factor_of(i))}, which forbids entries")
    first, last = tables.table_start[:-1], tables.table_start[1:] - 1
    edges = tables.arities == 2
    uncut, cut = tables.costs[first], tables.costs[first[edges] + 1]
    lopsided = uncut != tables.costs[last]
    lopsided[edges] |= cut != tables.costs[last[edges] - 1]
    if (f := first_true(lopsided)) is not None:
        raise _unfit(f"{model.describe_factor(f)}, which changes when the two sides swap")
    # The empty cut weighs 0. Rounding in the caller's own sum for the constant is let through.
    offset = math.fsum([model.constant, *partial_sums(uncut)])
    whole = model.constant.is_integer() and (uncut == np.floor(uncut)).all()
    if abs(offset) > (0 if whole else 4 * sys.float_info.epsilon * np.abs(uncut).sum()):
        raise _unfit(f"the constant {offset:g}, the energy of the empty cut")
    ends = tables.variables[np.repeat(edges, tables.arities)].reshape(-1, 2) + 1
    yield b"%d %d\n" % (model.num_variables, len(ends))
    yield from equal_rows(np.column_stack([ends, uncut[edges] - cut]))
