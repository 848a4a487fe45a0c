"""Reading max-cut edge lists: `n m`, then m lines of `i j weight` with nodes from 1."""

import numpy as np

from mapbench.formats.numbers import Numbers
from mapbench.formats.rounding import check_digits
from mapbench.formats.source import Source
from mapbench.model import Model, Objective
from mapbench.model.arrays import first_true
from mapbench.model.validation import MAX_FACTORS, MAX_VARIABLES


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
