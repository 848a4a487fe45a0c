"""A model's flat arrays from tables as users hold them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import ModelError
from mapbench.factors import Objective
from mapbench.model.arrays import Floats, Ints, Kind, as_costs, as_edges, as_floats, as_integers, starts_of
from mapbench.model.validation import check_cardinalities


def pairwise_arrays(
    unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike, weights: ArrayLike | None, kind: Kind
) -> dict[str, Any]:
    unary, tables = as_costs(unary, kind, "unary"), as_costs(pairwise, kind, "pairwise")
    pairs = as_edges(edges)
    if unary.ndim != 2:
        raise ModelError(f"unary must have shape (n, L), not {unary.shape}")
    (n, labels), m = unary.shape, len(pairs)
    if m == 0 and tables.size == 0:
        tables = tables.reshape(0, labels, labels)
    if tables.shape not in ((labels, labels), (m, labels, labels)):
        raise ModelError(
            f"pairwise must have shape {(labels, labels)} or {(m, labels, labels)}, not {tables.shape}"
        )
    shared = tables.ndim == 2
    table_index = np.arange(n + m, dtype=np.int32)
    if shared:
        table_index[n:] = n
    return {
        "cardinalities": np.full(n, labels),
        "scope_start": _two_runs(n, 1, m, 2),
        "scope_variables": np.concatenate([np.arange(n, dtype=np.int32), pairs.ravel()]),
        "table_index": table_index,
        "weights": np.concatenate([np.ones(n), _broadcast(1.0 if weights is None else weights, (m,))]),
        "table_start": _two_runs(n, labels, 1 if shared else m, labels * labels),
        "table_entries": np.concatenate([unary.ravel(), tables.ravel()]),
        "objective": _objective_of(kind),
    }


def factor_arrays(
    cardinalities: ArrayLike, factors: Iterable[tuple[ArrayLike, ArrayLike]], kind: Kind
) -> dict[str, Any]:
    sizes = check_cardinalities(cardinalities).tolist()
    if not isinstance(factors, Iterable):
        raise ModelError(f"factors must be a list of (scope, table) pairs, not {factors!r}")
    scopes, tables = [], []
    for index, factor in enumerate(factors):
        try:
            variables, entries = factor
        except (TypeError, ValueError):
            raise ModelError(f"factor {index} must be a (scope, table) pair") from None
        scope = as_integers(variables, f"the scope of factor {index}").ravel().tolist()
        table = as_costs(entries, kind, f"the table of factor {index}")
        # Variables out of range are the model's own check to report.
        if all(0 <= v < len(sizes) for v in scope):
            shape = tuple(sizes[v] for v in scope)
            if table.shape not in (shape, (math.prod(shape),)):
                raise ModelError(f"factor {index} over {tuple(scope)} needs shape {shape}, not {table.shape}")
        scopes.append(scope)
        tables.append(table.ravel())
    return {
        "cardinalities": sizes,
        "scope_start": starts_of([len(scope) for scope in scopes]),
        "scope_variables": [v for scope in scopes for v in scope],
        "table_index": np.arange(len(tables)),
        "weights": np.ones(len(tables)),
        "table_start": starts_of([len(table) for table in tables]),
        "table_entries": np.concatenate([*tables, as_costs([], kind, "tables")]),
        "objective": _objective_of(kind),
    }


def lattice_steps(axes: int, connectivity: int) -> list[tuple[int, ...]]:
    """From a cell to its later neighbours: (1, 0), (0, 1), and with connectivity 2 also (1, 1), (1, -1)."""
    steps = []
    for count in range(1, connectivity + 1):
        for moved in itertools.combinations(range(axes), count):
            for signs in itertools.product((1, -1), repeat=count - 1):
                along = dict(zip(moved, (1, *signs), strict=True))
                steps.append(tuple(along.get(axis, 0) for axis in range(axes)))
    return steps


def lattice_edges(shape: Sequence[int], connectivity: int = 1) -> Ints:
    """(m, 2): the neighbouring cells of a row-major array, step by step."""
    cells = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    can_move = {0: slice(None), 1: slice(None, -1), -1: slice(1, None)}
    edges = []
    for step in lattice_steps(cells.ndim, connectivity):
        ends = [cells[tuple(can_move[way * move] for move in step)] for way in (1, -1)]
        edges.append(np.stack(ends, axis=-1).reshape(-1, 2))
    return np.concatenate(edges)


def grid_arrays(unary: ArrayLike, pairwise: ArrayLike, weights: Any, connectivity: Any = 1) -> dict[str, Any]:
    unary = as_floats(unary, "unary")
    if unary.ndim < 2 or unary.size == 0:
        raise ModelError(f"unary must have shape (H, W, ..., L) with no empty axis, not {unary.shape}")
    *shape, labels = unary.shape
    connectivity = len(shape) if connectivity is None else connectivity
    if not isinstance(connectivity, Integral) or not 1 <= int(connectivity) <= len(shape):
        raise ModelError(
            f"connectivity counts the axes along which neighbours may differ, as in scikit-image, so it "
            f"must be 1 to {len(shape)}, not {connectivity!r}"
        )
    steps = lattice_steps(len(shape), int(connectivity))
    per_step = weights if isinstance(weights, list | tuple) or np.ndim(weights) else [weights] * len(steps)
    if len(per_step) != len(steps):
        each = f"{len(steps)} axes" if connectivity == 1 else f"steps {', '.join(map(str, steps))}"
        raise ModelError(f"weights must be one number, or one array for each of the {each}")
    edge_weights = [
        _broadcast(values, tuple(side - abs(move) for side, move in zip(shape, step, strict=True))).ravel()
        for step, values in zip(steps, per_step, strict=True)
    ]
    flat, edges = unary.reshape(-1, labels), lattice_edges(shape, int(connectivity))
    arrays = pairwise_arrays(flat, edges, pairwise, np.concatenate(edge_weights), "costs")
    return arrays | {"grid_shape": tuple(shape)}


def _broadcast(weights: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = as_floats(weights, "weights")
    if array.shape not in ((), shape):
        raise ModelError(f"weights must have shape {shape}, not {array.shape}")
    return np.broadcast_to(array, shape)


def _two_runs(first_count: int, first_size: int, second_count: int, second_size: int) -> Ints:
    second = first_count * first_size + np.arange(second_count + 1) * second_size
    return np.concatenate([np.arange(first_count) * first_size, second])


def _objective_of(kind: Kind) -> Objective:
    return Objective.COST if kind == "costs" else Objective.LOG10_PROBABILITY
