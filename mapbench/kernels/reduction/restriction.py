"""A factor graph with some of its labels taken out."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints, ranges_of, starts_of
from mapbench.spare_memory import NEGLIGIBLE, fits, refusal


class Restriction(NamedTuple):
    graph: FactorGraph
    """Over the variables that keep two or more labels, with its factors in the same order."""
    constant: float
    """The cost of the other variables, and of the factors among them."""
    variables: Ints
    """The old index of each variable."""
    kept_start: Ints
    kept: Ints
    """Old variable v keeps the labels `kept[kept_start[v] : kept_start[v + 1]]`."""

    def lift(self, labels: Ints) -> Ints:
        places = self.kept_start[:-1].copy()
        places[self.variables] += labels
        return self.kept[places]


def label_of_entries(graph: FactorGraph) -> Ints:
    """The label that each entry of `graph.unary` belongs to."""
    return ranges_of(0, graph.cardinalities).astype(np.int32)


def live_counts(graph: FactorGraph, alive: Ints) -> Ints:
    return np.add.reduceat(alive, graph.unary_start[:-1], dtype=np.int32)


def restricted(graph: FactorGraph, alive: Ints) -> Restriction:
    """Keep the labels whose entry of `graph.unary` is True in `alive`: at least one for each variable.

    FactorViews that lose labels no longer share a table, so this can raise `TooLargeError`.
    """
    counts = live_counts(graph, alive)
    entries = _table_room(graph, counts)
    needed = 8 * entries + 20 * len(graph.unary) + 40 * (graph.num_variables + graph.num_factors)
    if not fits(needed):
        raise refusal("taking labels out of the model", needed, "icm works on it as it is")
    is_free = counts > 1
    variables = np.flatnonzero(is_free)
    index = np.where(is_free, np.cumsum(is_free) - 1, -1).astype(np.int32)
    kept_entries, stays = np.flatnonzero(alive), np.repeat(is_free, counts)
    costs = graph.unary[kept_entries]
    factors = graph.num_factors
    small = FactorGraph(
        cardinalities=counts[variables],
        unary_start=starts_of(counts[variables]),
        unary=costs[stays],
        scope_start=np.zeros(factors + 1, np.int64),
        scope=np.empty(len(graph.scope), np.int32),
        table_offset=np.empty(factors, np.int64),
        weight=np.empty(factors),
        tables=np.empty(entries),
        origin=np.empty(factors, np.int32),
    )
    kept_start = starts_of(counts)
    kept = (kept_entries - np.repeat(graph.unary_start[:-1], counts)).astype(np.int32)
    factors, entries, constant = _restrict(graph, index, kept_start, kept, np.zeros(64, np.int64), small)
    small = small.trimmed(factors, entries)
    return Restriction(small, constant + float(costs[~stays].sum()), variables, kept_start, kept)


def conditioned(graph: FactorGraph, is_free: Ints, labels: Ints) -> Restriction:
    """Hold at `labels` every variable that is False in `is_free`."""
    alive = np.repeat(is_free, graph.cardinalities)
    alive[graph.unary_start[:-1] + labels] = True
    return restricted(graph, alive)


def _table_room(graph: FactorGraph, counts: Ints) -> int:
    """At least the entries that `_restrict` writes."""
    sizes = table_sizes(graph._replace(cardinalities=counts))
    if 8 * (room := int(sizes.sum())) > NEGLIGIBLE:
        whole = np.flatnonzero(sizes == table_sizes(graph))
        room -= int(sizes[whole[1:][np.diff(graph.table_offset[whole]) == 0]].sum())
    return room


@kernel
def _restrict(
    graph: FactorGraph, index: Ints, kept_start: Ints, kept: Ints, digits: Ints, small: FactorGraph
) -> tuple[int, int, float]:
    factors, used, constant = 0, 0, 0.0
    whole_from, whole_to = -1, -1
    for factor in range(len(graph.weight)):
        scope = graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]
        first, free, size, is_whole = small.scope_start[factors], 0, 1, True
        for variable in scope:
            size *= kept_start[variable + 1] - kept_start[variable]
            is_whole &= kept_start[variable + 1] - kept_start[variable] == graph.cardinalities[variable]
            if index[variable] >= 0:
                small.scope[first + free] = index[variable]
                free += 1
        source, weight = graph.tables[graph.table_offset[factor] :], graph.weight[factor]
        # A shared table that loses nothing stays shared.
        is_copied = is_whole and graph.table_offset[factor] == whole_from
        last = scope[len(scope) - 1]
        columns, entry = kept[kept_start[last] : kept_start[last + 1]], 0
        while entry < size and not is_copied:
            row = 0
            for axis in range(len(scope) - 1):
                row = (row + kept[kept_start[scope[axis]] + digits[axis]]) * graph.cardinalities[
                    scope[axis + 1]
                ]
            for column in columns:
                if free > 1:
                    small.tables[used + entry] = source[row + column]
                elif free == 1:
                    small.unary[small.unary_start[small.scope[first]] + entry] += (
                        weight * source[row + column]
                    )
                else:
                    constant += weight * source[row + column]
                entry += 1
            for axis in range(len(scope) - 2, -1, -1):
                digits[axis] += 1
                if digits[axis] < kept_start[scope[axis] + 1] - kept_start[scope[axis]]:
                    break
                digits[axis] = 0
        if free > 1:
            small.table_offset[factors] = whole_to if is_copied else used
            small.weight[factors], small.origin[factors] = weight, graph.origin[factor]
            if is_whole:
                whole_from, whole_to = graph.table_offset[factor], small.table_offset[factors]
            used += 0 if is_copied else size
            factors += 1
            small.scope_start[factors] = first + free
    return factors, used, constant
