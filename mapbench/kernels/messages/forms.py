"""Which way of computing a message each table allows, read from its entries."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_size
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

BINARY, POTTS, NARROW_LINEAR, NARROW_QUADRATIC, LINEAR, QUADRATIC, DENSE, HIGHER = range(8)

WINDOW = 8
"""A narrow table reaches its cap within this distance, so trying each distance beats a serial scan."""

# Loose enough for tables that went through exp and ln, and tight enough that a gap can still close.
_TOLERANCE = 1e-10


class Forms(NamedTuple):
    """A recognised table is min(slope · |a - b|^p, cap) for p = 1 or 2, fitted from below."""

    form: Ints
    """uint8 (m,)."""
    slope: Floats
    """(m,): before the factor's weight, as are the next two."""
    cap: Floats
    """For any other table, its largest entry."""
    largest_finite: Floats


def forms_of(graph: FactorGraph) -> Forms:
    count = graph.num_factors
    forms = Forms(np.empty(count, np.uint8), np.empty(count), np.empty(count), np.empty(count))
    _recognise(graph, forms, np.zeros(len(graph.tables), np.int32))
    return forms


def cost_ceiling(graph: FactorGraph, forms: Forms) -> float:
    """No feasible labels cost more, so a bound above this proves that there are none."""
    unary = np.maximum.reduceat(np.where(graph.unary < np.inf, graph.unary, 0), graph.unary_start[:-1])
    return float(unary.sum() + (forms.largest_finite * graph.weight).sum()) * (1 + 1e-9)


@inlined
def _fit(table: Floats, count: int, cap: float, power: int) -> float:
    """The factor, about 1, that puts the form under every entry; 0 if the table has another form."""
    slope, ratio = table[1], 1.0
    for row in range(count):
        for column in range(count):
            distance = abs(row - column)
            expected = min(slope * (distance * distance if power == 2 else distance), cap)
            entry = table[row * count + column]
            if abs(entry - expected) > _TOLERANCE * max(expected, slope):
                return 0.0
            if entry < expected:
                ratio = min(ratio, entry / expected)
    return ratio


@inlined
def _form_of_square(table: Floats, count: int, cap: float) -> tuple[int, float]:
    slope, level = table[1], cap * (1 - _TOLERANCE)
    ratio = _fit(table, count, cap, 1)
    if ratio > 0:
        if slope >= level:
            return POTTS, ratio * slope / cap if cap else 0.0
        return NARROW_LINEAR if slope * (WINDOW // 2) >= level else LINEAR, ratio
    ratio = _fit(table, count, cap, 2)
    if ratio > 0:
        return NARROW_QUADRATIC if slope * WINDOW**2 >= level else QUADRATIC, ratio
    return DENSE, 1.0


@kernel
def _recognise(graph: FactorGraph, forms: Forms, first_user: Ints) -> None:
    """`first_user[offset]` is one more than the first factor seen with the table there."""
    for factor in range(len(graph.weight)):
        offset, first = graph.table_offset[factor], graph.scope_start[factor]
        if first_user[offset]:
            twin = first_user[offset] - 1
            form, slope = signed(forms.form[twin]), forms.slope[twin]
            cap, finite = forms.cap[twin], forms.largest_finite[twin]
        else:
            first_user[offset] = factor + 1
            table = graph.tables[offset : offset + table_size(graph, factor)]
            cap = finite = 0.0
            for entry in table:
                cap, finite = max(cap, entry), max(finite, entry if entry < np.inf else 0.0)
            count = signed(graph.cardinalities[graph.scope[first]])
            form, ratio = DENSE, 1.0
            if graph.scope_start[factor + 1] - first != 2:
                form = HIGHER
            elif len(table) == 4:
                form = BINARY
            elif len(table) == count * count and cap < np.inf:
                form, ratio = _form_of_square(table, count, cap)
            slope, cap = table[1] * ratio, cap * ratio
        forms.form[factor], forms.slope[factor] = form, slope
        forms.cap[factor], forms.largest_finite[factor] = cap, finite
