"""Read a graph as a packing: choose items of most weight, and never all those of a conflict.

An item is a label, numbered like its unary cost. Each variable has an idle label, which weighs
nothing and conflicts with nothing. A penalty counts as a conflict if it is at least the weight of
its lightest item, since dropping that item then never costs more than it saves.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_size
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints

_ROUNDING = 1e-12


class PackingForm(NamedTuple):
    idle: Ints
    """int32: each variable's idle label."""
    weights: Floats
    """What each item saves against its variable's idle label."""
    counts: Ints
    """Conflicts of two items, larger conflicts, and the items of the larger ones."""


def as_packing(graph: FactorGraph) -> PackingForm | None:
    """None if it is not one, which the first few factors usually show."""
    if graph.num_factors == 0 or len(graph.unary) >= 2**31:
        return None
    harmless, nowhere = np.zeros(graph.num_variables, np.int32), np.empty(0, np.int32)
    found = _find_harmless(graph, np.zeros(len(graph.unary), np.bool_), graph.cardinalities.copy(), harmless)
    # A QUBO that went through spins has no harmless labels until its tables' margins are taken out.
    for idle in [harmless] * found + [np.zeros_like(harmless), graph.cardinalities - np.int32(1)]:
        packing = PackingForm(idle, np.zeros(len(graph.unary)), np.zeros(3, np.int64))
        if _weigh(graph, idle, packing.weights) and _list(
            graph, packing, nowhere, nowhere.astype(np.int64), nowhere
        ):
            return packing
    return None


def conflicts_of(graph: FactorGraph, packing: PackingForm) -> tuple[Ints, Ints, Ints]:
    """The pairs as (m, 2); where each larger conflict starts, and their items."""
    pairs, groups, members = packing.counts.tolist()
    ends = np.empty(2 * pairs, np.int32)
    start = np.zeros(groups + 1, np.int64)
    items = np.empty(members, np.int32)
    _list(graph, packing, ends, start, items)
    return ends.reshape(-1, 2), start, items


@kernel
def _find_harmless(graph: FactorGraph, harmful: Ints, left: Ints, idle: Ints) -> bool:
    """Each variable's cheapest label among those with which all its factors cost nothing."""
    for factor in range(len(graph.weight)):
        for entry in range(table_size(graph, factor)):
            if graph.weight[factor] * graph.tables[graph.table_offset[factor] + entry] > 0:
                rest = entry
                for slot in range(graph.scope_start[factor + 1] - 1, graph.scope_start[factor] - 1, -1):
                    variable = graph.scope[slot]
                    item = graph.unary_start[variable] + rest % graph.cardinalities[variable]
                    rest //= graph.cardinalities[variable]
                    left[variable] -= not harmful[item]
                    harmful[item] = True
                    if left[variable] == 0:
                        return False
    for variable in range(len(idle)):
        row, lowest = graph.unary_start[variable], np.inf
        for label in range(graph.cardinalities[variable]):
            if not harmful[row + label] and graph.unary[row + label] < lowest:
                idle[variable], lowest = label, graph.unary[row + label]
    return True


@kernel
def _weigh(graph: FactorGraph, idle: Ints, weights: Floats) -> bool:
    for variable in range(len(idle)):
        row = graph.unary_start[variable]
        if graph.unary[row + idle[variable]] == np.inf:
            return False
        for item in range(row, graph.unary_start[variable + 1]):
            weights[item] = graph.unary[row + idle[variable]] - graph.unary[item]
    for factor in range(len(graph.weight)):
        slot, table = graph.scope_start[factor], graph.table_offset[factor]
        if graph.scope_start[factor + 1] == slot + 2:
            u, v = graph.scope[slot], graph.scope[slot + 1]
            corner = table + idle[u] * graph.cardinalities[v] + idle[v]
            for variable, stride in ((u, graph.cardinalities[v]), (v, np.int32(1))):
                for label in range(graph.cardinalities[variable]):
                    cost = graph.tables[corner + (label - idle[variable]) * stride]
                    if cost == np.inf:
                        return False
                    weights[graph.unary_start[variable] + label] -= graph.weight[factor] * (
                        cost - graph.tables[corner]
                    )
            # One mixed difference, which rules out smoothness terms at once.
            down = graph.cardinalities[v] * (-1 if idle[u] else 1)
            across = -1 if idle[v] else 1
            sides = graph.tables[corner + down] + graph.tables[corner + across]
            if graph.tables[corner + down + across] + graph.tables[corner] < sides * (1 - _ROUNDING):
                return False
    return True


@kernel
def _list(graph: FactorGraph, packing: PackingForm, ends: Ints, start: Ints, items: Ints) -> bool:
    """Check and count the conflicts, and write them out unless `start` is empty."""
    idle, weights, tables = packing.idle, packing.weights, graph.tables
    pairs = groups = members = 0
    for factor in range(len(graph.weight)):
        first, end = graph.scope_start[factor], graph.scope_start[factor + 1]
        table, scale = graph.table_offset[factor], graph.weight[factor]
        if end == first + 2:
            u, v = graph.scope[first], graph.scope[first + 1]
            width, row_u, row_v = graph.cardinalities[v], graph.unary_start[u], graph.unary_start[v]
            spare = table + idle[u] * width
            for a in range(graph.cardinalities[u]):
                for b in range(width):
                    sides = tables[table + a * width + idle[v]] + tables[spare + b]
                    penalty = scale * (tables[table + a * width + b] + tables[spare + idle[v]] - sides)
                    noise, lightest = _ROUNDING * scale * sides, min(weights[row_u + a], weights[row_v + b])
                    if penalty < -noise or noise < penalty < lightest * (1 - _ROUNDING):
                        return False
                    if penalty > noise and lightest > 0:
                        if len(start):
                            ends[2 * pairs], ends[2 * pairs + 1] = row_u + a, row_v + b
                        pairs += 1
            continue
        for entry in range(table_size(graph, factor)):
            if scale * tables[table + entry] > 0:
                rest, lightest = entry, np.inf
                for slot in range(end - 1, first - 1, -1):
                    variable = graph.scope[slot]
                    label = rest % graph.cardinalities[variable]
                    rest //= graph.cardinalities[variable]
                    if label == idle[variable]:
                        return False
                    lightest = min(lightest, weights[graph.unary_start[variable] + label])
                    if len(start):
                        items[members], start[groups + 1] = graph.unary_start[variable] + label, members + 1
                    members += 1
                if scale * tables[table + entry] < lightest:
                    return False
                groups += 1
    packing.counts[0], packing.counts[1], packing.counts[2] = pairs, groups, members
    return True
