"""Max-cut edge lists: `n m`, then m lines of `i j weight` with nodes from 1."""

import math
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from mapbench.formats.edge_lists import binary_pairwise_tables, read_edges
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.printing import equal_rows
from mapbench.formats.text.source import Source
from mapbench.formats.writing import cannot_hold
from mapbench.model import Model
from mapbench.model.arrays import first_true, partial_sums
from mapbench.model.graph_problems import max_cut_arrays
from mapbench.model.validation import MAX_FACTORS, MAX_VARIABLES

_unfit = partial(cannot_hold, "a max-cut list")


def read_maxcut(source: Source) -> Model:
    numbers = Numbers(source)
    nodes = numbers.integer("a number of nodes", 0, MAX_VARIABLES)
    count = numbers.integer("a number of edges", 0, MAX_FACTORS)
    return Model(**max_cut_arrays(nodes, *read_edges(numbers, count, 1, nodes)))


def write_maxcut(model: Model) -> Iterator[bytes]:
    """Takes binary models whose energy is minus a cut's weight: [[a, b], [b, a]] is an edge of a - b."""
    tables = binary_pairwise_tables(model, "a max-cut list")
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
