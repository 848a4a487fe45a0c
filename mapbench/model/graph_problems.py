"""Max-cut and independent-set models, from a networkx graph or an adjacency matrix."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import ModelError
from mapbench.factors import Objective
from mapbench.model.arrays import Floats, Ints, as_finite, first_true, starts_of
from mapbench.model.quadratic import square_matrix


class _Graph(NamedTuple):
    size: int
    names: list[Hashable] | None
    ends: Ints
    weights: Floats


def max_cut_arrays(size: int, ends: Ints, weights: Floats) -> dict[str, Any]:
    """Energy = -Σ weight over the edges whose ends differ. They share one table; loops are dropped."""
    is_cuttable = ends[:, 0] != ends[:, 1]
    count = np.count_nonzero(is_cuttable)
    return {
        "cardinalities": np.broadcast_to(np.int32(2), size),
        "scope_start": 2 * np.arange(count + 1),
        "scope_variables": ends[is_cuttable].ravel(),
        "table_index": np.zeros(count, np.int32),
        "weights": weights[is_cuttable],
        "table_start": [0, 4],
        "table_entries": [0.0, -1.0, -1.0, 0.0],
        "objective": Objective.CUT_WEIGHT,
    }


def max_cut_of(given: Any, weight: str | None) -> dict[str, Any]:
    graph = _graph_of(given, weight)
    return max_cut_arrays(graph.size, graph.ends, graph.weights) | {"variable_names": graph.names}


def independent_set_of(given: Any, weight: Any) -> dict[str, Any]:
    """Energy = -Σ weight over the nodes with label 1, of which no edge may join two."""
    graph = _graph_of(given, None)
    if isinstance(weight, str) and hasattr(given, "is_directed"):
        weight = [value for _, value in given.nodes(data=weight, default=1)]
    elif hasattr(weight, "keys"):
        nodes = graph.names or range(graph.size)
        if missing := [node for node in nodes if node not in weight]:
            raise ModelError(f"weight has no value for node {missing[0]!r}")
        weight = [weight[node] for node in nodes]
    values = np.ones(graph.size) if weight is None or isinstance(weight, str) else as_finite(weight, "weight")
    if values.shape != (graph.size,):
        raise ModelError(f"weight must have shape ({graph.size},), not {values.shape}")
    is_loop = graph.ends[:, 0] == graph.ends[:, 1]
    counts = np.array([graph.size, is_loop.sum(), (~is_loop).sum()])
    return {
        "cardinalities": np.full(graph.size, 2),
        "scope_start": starts_of(np.repeat([1, 1, 2], counts)),
        "scope_variables": np.concatenate(
            [np.arange(graph.size), graph.ends[is_loop, 0], graph.ends[~is_loop].ravel()]
        ),
        "table_index": np.repeat([0, 1, 2], counts),
        "weights": np.concatenate([values, np.ones(len(is_loop))]),
        "table_start": [0, 2, 4, 8],
        "table_entries": [0, -1, 0, np.inf, 0, 0, 0, np.inf],
        "objective": Objective.MAXIMISED_VALUE,
        "variable_names": graph.names,
    }


def _graph_of(given: Any, weight: str | None) -> _Graph:
    """Every edge of a graph counts. A matrix gives each edge once: in one triangle, or the same in both."""
    if hasattr(given, "is_directed"):
        index_of = {node: index for index, node in enumerate(given)}
        edges = list(given.edges(data=weight or False, default=1))
        ends = np.array([(index_of[edge[0]], index_of[edge[1]]) for edge in edges], np.int64).reshape(-1, 2)
        weights = as_finite([edge[2] if weight else 1 for edge in edges], f"the edges' {weight!r}")
        return _Graph(len(index_of), list(index_of), ends, weights)
    from scipy import sparse  # slow to import

    entries, names = square_matrix(given, "the adjacency matrix")
    matrix = sparse.csr_array(entries)
    matrix.eliminate_zeros()
    if not weight:
        matrix = abs(matrix).maximum(abs(matrix.T)).sign()
    upper, lower = sparse.triu(matrix, k=1), sparse.triu(matrix.T, k=1)
    if upper.nnz and lower.nnz:
        # A symmetric kernel, as computed, may differ in its last bits.
        difference = sparse.coo_array(abs(upper - lower) - 1e-12 * abs(upper))
        if (k := first_true(difference.data > 0)) is not None:
            i, j = (int(axis[k]) for axis in difference.coords)
            raise ModelError(
                f"the adjacency matrix must be symmetric or triangular, "
                f"but has {matrix[i, j]:g} at ({i}, {j}) and {matrix[j, i]:g} at ({j}, {i})"
            )
    half = sparse.triu(matrix if upper.nnz else matrix.T, format="coo")
    return _Graph(matrix.shape[0], names, np.stack(half.coords, axis=1), half.data)
