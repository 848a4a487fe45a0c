"""A model's own arrays, as kernels take them."""

from typing import NamedTuple

from mapbench.factors import Factors, Floats, Ints
from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.scalars import signed, unsigned


class Source(NamedTuple):
    cardinalities: Ints
    observed: Ints
    scope_start: Ints
    scope: Ints
    table_index: Ints
    weights: Floats
    table_start: Ints
    entries: Floats


def source_of(model: Factors) -> Source:
    return Source(
        model.cardinalities,
        model.observed,
        model.scope_start,
        model.scope_variables,
        model.table_index,
        model.weights,
        model.table_start,
        model.table_entries,
    )


@inlined
def _source_entry(source: Source, factor: int, index: int) -> int:
    """Where the entry at `index` of the table over the free variables lies in the full table."""
    entry, stride = 0, 1
    for slot in range(source.scope_start[factor + 1] - 1, source.scope_start[factor] - 1, -1):
        variable = source.scope[slot]
        labels = source.cardinalities[variable]
        if source.observed[variable] >= 0:
            entry += stride * source.observed[variable]
        else:
            entry += stride * (index % labels)
            index //= labels
        stride *= labels
    return entry


@inlined
def free_entry(source: Source, factor: int, first: int, index: int, sliced: bool) -> float:
    """Of the table over the free variables."""
    return source.entries[
        first + (unsigned(_source_entry(source, signed(factor), signed(index))) if sliced else index)
    ]
