"""Which graphs a cut can minimise. Nothing here raises, so any solver may ask."""

import sys
from typing import NamedTuple

import numpy as np

from mapbench.kernels.cuts.loading import edge_signs, find_flips
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import adjacency_of, incidence_of
from mapbench.model.arrays import Floats, Ints, first_true
from mapbench.spare_memory import fits, refusal


class Submodular(NamedTuple):
    """A binary pairwise graph that is submodular once the variables in `flips` exchange their labels."""

    graph: FactorGraph
    flips: Ints
    """uint8 (n,)."""
    error: float = 0.0
    """The relative rounding error in the graph's costs."""


def non_binary_factor(graph: FactorGraph) -> int | None:
    """The first factor that is not over two binary variables. Variables in no factor are not restricted."""
    if not graph.is_pairwise:
        return first_true(np.diff(graph.scope_start) > 2)
    if not np.count_nonzero(graph.cardinalities > 2):
        return None
    slot = first_true(graph.cardinalities[graph.scope] > 2)
    return None if slot is None else slot // 2


def signs_of(graph: FactorGraph) -> Ints:
    signs = np.empty(graph.num_factors, np.int8)
    edge_signs(graph, signs)
    return signs


def submodular_form(graph: FactorGraph) -> Submodular | int:
    """For a binary pairwise graph: its form, or the `origin` of an edge on a frustrated cycle."""
    form = _flipped(graph, 0.0)
    if isinstance(form, int) and (has_repeated_edges(graph) or np.isinf(graph.unary).any()):
        return _flipped(*merged_edges(graph))
    return form


def plain_form(graph: FactorGraph) -> Submodular | None:
    """For any graph: a quick test that does not look at sums of repeated edges."""
    form = _flipped(graph, 0.0) if non_binary_factor(graph) is None else None
    return form if isinstance(form, Submodular) else None


def is_plainly_submodular(graph: FactorGraph) -> bool:
    return plain_form(graph) is not None


def has_repeated_edges(graph: FactorGraph) -> bool:
    incidence = incidence_of(graph.num_variables, graph.scope_start, graph.scope)
    return len(adjacency_of(graph.scope_start, graph.scope, incidence).neighbours) < len(graph.scope)


def merged_edges(graph: FactorGraph) -> tuple[FactorGraph, float]:
    """One table for each pair of variables, and the relative error of the sums.

    A forbidden label takes the other's entries, so an edge with one choice at an end has no sign.
    """
    if not fits(needed := 200 * graph.num_factors):
        raise refusal("merging repeated edges for a cut", needed, "loc and icm take them as they are")
    ends, tables = graph.scope.reshape(-1, 2), edge_tables(graph)
    tables = np.where((ends[:, 0] > ends[:, 1])[:, None], tables[:, [0, 2, 1, 3]], tables)
    ends = np.sort(ends, axis=1)
    keys = ends[:, 0].astype(np.int64) * graph.num_variables + ends[:, 1]
    _, first, pair, repeats = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    sums = np.zeros((len(first), 2, 2))
    np.add.at(sums, pair, tables.reshape(-1, 2, 2))
    ends = ends[first]
    forbidden = np.isinf(graph.unary[graph.unary_start[ends][:, :, None] + np.arange(2)])
    sums = np.where(forbidden[:, 0, :, None], sums[:, ::-1], sums)
    sums = np.where(forbidden[:, 1, None, :], sums[:, :, ::-1], sums)
    merged = with_edges(graph, ends, sums, graph.origin[first])
    return merged, int(repeats.max()) * sys.float_info.epsilon


def edge_tables(graph: FactorGraph) -> Floats:
    """(m, 4): each edge's weighted table."""
    return graph.weight[:, None] * graph.tables[graph.table_offset[:, None] + np.arange(4)]


def with_edges(graph: FactorGraph, ends: Ints, tables: Floats, origin: Ints) -> FactorGraph:
    """The graph's variables with other edges, each of which has its own 2×2 table."""
    return graph._replace(
        scope_start=np.arange(0, 2 * len(ends) + 1, 2),
        scope=ends.astype(np.int32).ravel(),
        table_offset=np.arange(0, 4 * len(ends), 4),
        weight=np.ones(len(ends)),
        tables=tables.ravel(),
        origin=origin,
    )


def _flipped(graph: FactorGraph, error: float) -> Submodular | int:
    signs, flips = signs_of(graph), np.zeros(graph.num_variables, np.uint8)
    if np.count_nonzero(signs < 0):
        edge = find_flips(graph.scope, signs, np.arange(graph.num_variables, dtype=np.int32), flips)
        if edge >= 0:
            return int(graph.origin[edge])
    return Submodular(graph, flips, error)
