"""A graph in GCO's form: whole unary costs, and one whole symmetric table that a whole weight scales."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.model.arrays import Floats, Ints, first_true
from mapbench.solvers.outside.pairs import Pairs, submodular_pairs
from mapbench.solvers.run import Run

_LARGEST_TERM = 10**7
"""GCO aborts the process on a larger one."""
_LARGEST_LOAD = 2**28
"""Of a node's terms together. A capacity sums a few times as much in 32 bits, unchecked."""
_TABLE_LEVELS = 4096
_UNARY_RANGE = 32
"""Times a node's edges together. A dearer label is never best, but its cost steers the early moves, so it
is kept wherever that takes no precision from the rest."""
_SAME_SHAPE = 1e-5
"""How far tables that are scaled to 1 may differ, as those read from a file with six digits do."""


class GcoCosts(NamedTuple):
    pairs: Pairs
    unary: Ints
    table: Ints
    weights: Ints


def gco_costs(run: Run) -> GcoCosts:
    run.require_pairwise("gco")
    graph = run.graph
    sizes = graph.cardinalities[graph.scope]
    if (slot := first_true(sizes != sizes[0])) is not None:
        raise _refusal(run, slot // 2, "has a variable with another number of labels")
    if (edge := _first_hard_edge(run, int(sizes[0]))) is not None:
        raise _refusal(run, edge, "has a forbidden entry")
    pairs, unary, shape, weights = _binary(run) if sizes[0] == 2 else _shared(run, int(sizes[0]))
    if unary.size >= 2**31:
        raise UnsupportedModelError("gco indexes its unary costs with 32 bits; expansion takes larger models")
    pairs, weights = _merged(pairs, weights)
    table = _whole_table(shape)
    weights = weights / table.max()

    around = pairs.around_nodes(weights) * table.max()
    lowest = unary.min(axis=1, keepdims=True)
    unary = unary - np.where(np.isinf(lowest), 0, lowest)
    edges_worth = np.where(around > 0, around, around.max() or 1)[:, None]
    needed = np.where(np.isinf(unary), 2 * edges_worth, np.minimum(unary, _UNARY_RANGE * edges_worth))
    term = _LARGEST_TERM - _TABLE_LEVELS
    unit = max(
        max(needed.max(), weights.max() * table.max()) / term,
        (needed.max(axis=1) + around).max() / _LARGEST_LOAD,
    )
    if unit <= 1 and not (needed % 1).any() and not (weights % 1).any():
        unit = 1
    unary = np.minimum(unary, np.minimum(term * unit, _LARGEST_LOAD * unit - around)[:, None])
    return GcoCosts(
        pairs, np.rint(unary / unit).astype(np.intc), table, np.rint(weights / unit).astype(np.intc)
    )


def _binary(run: Run) -> tuple[Pairs, Floats, Floats, Floats]:
    """Any submodular table is a Potts table plus unary costs."""
    pairs, tables = submodular_pairs(run, "gco")
    a, b, c, d = tables.T
    unary = pairs.unary.copy()
    np.add.at(unary[:, 1], pairs.edges[:, 0], ((d - a) + (c - b)) / 2)
    np.add.at(unary[:, 1], pairs.edges[:, 1], ((d - a) - (c - b)) / 2)
    return pairs, unary, 1 - np.eye(2), np.maximum((b + c) - (a + d), 0) / 2


def _shared(run: Run, labels: int) -> tuple[Pairs, Floats, Floats, Floats]:
    """The one table, scaled to a largest entry of 1, of which each edge has a multiple."""
    graph = run.graph
    tables, which = _distinct_tables(run, labels)
    heights = tables.max(axis=1)
    weights = heights[which] * graph.weight
    shapes = tables / np.where(heights > 0, heights, 1)[:, None]
    dearest = int(np.argmax(weights))
    shape = shapes[which[dearest]].reshape(labels, labels) if weights[dearest] else 1 - np.eye(labels)
    if np.abs(shape - shape.T).max() > _SAME_SHAPE:
        raise _refusal(run, dearest, "is not symmetric")
    differs = np.abs(shapes - shape.ravel()).max(axis=1) > _SAME_SHAPE
    if (edge := first_true(differs[which] & (weights > 0))) is not None:
        raise _refusal(run, edge, "is no multiple of the others")
    pairs = Pairs.of(run, graph)
    return pairs, pairs.unary, np.maximum(shape, shape.T), weights


def _merged(pairs: Pairs, weights: Floats) -> tuple[Pairs, Floats]:
    """Each edge once, lower node first. Repeated edges can overrun GCO's buffer of neighbours."""
    count = len(pairs.variables)
    keys, merged = np.unique(np.sort(pairs.edges, axis=1) @ [count, 1], return_inverse=True)
    edges = np.stack(np.divmod(keys, count), axis=1)
    return replace(pairs, edges=edges), np.bincount(merged, weights).astype(float)


def _whole_table(shape: Floats) -> Ints:
    """Exact where a few levels allow it. Otherwise rounded up, which keeps the triangle inequality."""
    values = np.unique(shape)
    for levels in range(1, _TABLE_LEVELS):
        if np.abs(levels * values - np.rint(levels * values)).max() <= min(_SAME_SHAPE * levels, 1e-3):
            return np.rint(levels * shape).astype(np.intc)
    return np.ceil(_TABLE_LEVELS * shape).astype(np.intc)


def _distinct_tables(run: Run, labels: int) -> tuple[Floats, Ints]:
    offsets, which = np.unique(run.graph.table_offset, return_inverse=True)
    return run.graph.tables[offsets[:, None] + np.arange(labels**2)], which


def _first_hard_edge(run: Run, labels: int) -> int | None:
    tables, which = _distinct_tables(run, labels)
    return first_true(np.isinf(tables.max(axis=1))[which])


def _refusal(run: Run, edge: int, fault: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        "gco takes multiples of one finite symmetric table, but "
        f"{run.model.describe_factor(run.graph.origin[edge])} {fault}; trws, loc and toulbar2 take any table"
    )
