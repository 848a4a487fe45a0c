"""`Model.exact_total` for many assignments at once."""

import math
from fractions import Fraction

import numpy as np

from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.kernels.support.sums import two_sum
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints
from mapbench.status import Exact


def exact_totals(model: Model, rows: Ints) -> list[Exact]:
    """For (k, n) labels known to be in range. Equal totals are mostly one object, to compare fast."""
    rows, sums = np.ascontiguousarray(rows, np.int64), np.full((len(rows), 2), np.nan)
    if not model.constraints:
        structure = model.cardinalities, model.scope_start, model.scope_variables
        tables = model.table_index, model.weights, model.table_start, model.table_entries
        _sum_in_two_floats(*structure, *tables, model.constant, rows, sums)
    totals: list[Exact] = []
    known: dict[tuple[float, float], Exact] = {(math.inf, 0.0): math.inf}
    for row, (high, low) in enumerate(sums.tolist()):
        if (high, low) not in known and not math.isnan(low):
            (a, b), (c, d) = high.as_integer_ratio(), low.as_integer_ratio()
            known[high, low] = Fraction(a * d + c * b, b * d)
        totals.append(model.exact_total(rows[row]) if math.isnan(low) else known[high, low])
    return totals


@kernel
def _sum_in_two_floats(
    cardinalities: Ints,
    scope_start: Ints,
    scope: Ints,
    table_index: Ints,
    weights: Floats,
    table_start: Ints,
    entries: Floats,
    constant: float,
    rows: Ints,
    sums: Floats,
) -> None:
    """A row's `sums` are left as they are if two floats cannot hold its total."""
    for row in range(len(rows)):
        labels, total, lost, crumbs = rows[row], constant, 0.0, 0.0
        for factor in range(len(weights)):
            entry = 0
            for slot in range(unsigned(scope_start[factor]), unsigned(scope_start[unsigned(factor + 1)])):
                entry = entry * cardinalities[unsigned(scope[slot])] + labels[unsigned(scope[slot])]
            cost = weights[factor] * entries[unsigned(table_start[unsigned(table_index[factor])] + entry)]
            total, loss = two_sum(total, cost)
            lost, crumb = two_sum(lost, loss)
            crumbs += abs(crumb)
        if total == np.inf:
            sums[row, 0], sums[row, 1] = total, 0.0
        elif crumbs == 0:
            sums[row, 0], sums[row, 1] = two_sum(total, lost)
