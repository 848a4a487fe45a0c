"""`Model.exact_total` in one pass, and for many assignments at once."""

import math
from fractions import Fraction

import numpy as np

from mapbench.kernels.source import Source, source_of
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.kernels.support.sums import two_sum
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, exact_sum, partial_sums
from mapbench.status import Exact


def exact_total(model: Model, labels: Ints) -> Exact:
    """For int64 labels in range. It compiles nothing, and is quicker once `exact_totals` has run."""
    if model.constraints or not _sum_rows.overloads:  # type: ignore[attr-defined]
        return model.exact_total(labels)
    ((high, low, count),), crumbs = _sums(model, labels[None])
    return exact_sum([high, low, *partial_sums(crumbs[: int(count)])])


def exact_totals(model: Model, rows: Ints) -> list[Exact]:
    """For (k, n) labels known to be in range. Equal totals are mostly one object, to compare fast."""
    rows = np.ascontiguousarray(rows, np.int64)
    totals: list[Exact] = []
    known: dict[tuple[float, float], Exact] = {(math.inf, 0.0): math.inf}
    for row, (high, low, count) in enumerate(_sums(model, rows)[0]):
        if count or model.constraints:
            totals.append(exact_total(model, rows[row]))
            continue
        if (high, low) not in known:
            (a, b), (c, d) = high.as_integer_ratio(), low.as_integer_ratio()
            known[high, low] = Fraction(a * d + c * b, b * d)
        totals.append(known[high, low])
    return totals


def _sums(model: Model, rows: Ints) -> tuple[list[list[float]], Floats]:
    rows, sums, crumbs = rows.view(), np.empty((len(rows), 3)), np.empty(model.num_factors + 1)
    rows.flags.writeable = False
    _sum_rows(source_of(model), model.constant, rows, sums, crumbs)
    return sums.tolist(), crumbs


@kernel
def _sum_rows(source: Source, constant: float, rows: Ints, sums: Floats, crumbs: Floats) -> None:
    """Each row's total is two floats and so many `crumbs`, which are left as the last row had them."""
    scope, sizes, one = source.scope, source.cardinalities, unsigned(1)
    for row in range(len(rows)):
        labels, total, lost, count = rows[row], constant, 0.0, unsigned(0)
        for factor in range(unsigned(len(source.weights))):
            first, end = unsigned(source.scope_start[factor]), unsigned(source.scope_start[factor + one])
            if end - first == 2:
                second = unsigned(scope[first + one])
                entry = labels[unsigned(scope[first])] * sizes[second] + labels[second]
            else:
                entry = 0
                for slot in range(first, end):
                    entry = entry * sizes[unsigned(scope[slot])] + labels[unsigned(scope[slot])]
            entry += source.table_start[unsigned(source.table_index[factor])]
            total, loss = two_sum(total, source.weights[factor] * source.entries[unsigned(entry)])
            lost, crumb = two_sum(lost, loss)
            if crumb != 0:
                crumbs[count], count = crumb, count + one
        if total == np.inf:
            sums[row, 0], sums[row, 1], sums[row, 2] = total, 0.0, 0.0
        else:
            (sums[row, 0], sums[row, 1]), sums[row, 2] = two_sum(total, lost), count
