"""Binary quadratic models: Ising and QUBO."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import ModelError
from mapbench.model.arrays import Floats, Ints, as_edges, as_finite, as_floats, starts_of
from mapbench.model.builders import pairwise_arrays
from mapbench.model.validation import MAX_VARIABLES


def ising_arrays(h: ArrayLike, edges: ArrayLike, couplings: ArrayLike) -> dict[str, Any]:
    fields = as_finite(h, "h")
    if fields.ndim != 1:
        raise ModelError(f"h must have shape (n,), not {fields.shape}")
    unary = np.stack([0.0 - fields, fields], axis=1)
    return pairwise_arrays(unary, edges, [[1, -1], [-1, 1]], as_finite(couplings, "couplings"), "costs")


def square_matrix(matrix: Any, what: str) -> tuple[Any, list[Hashable] | None]:
    """A sparse array of finite floats, repeats kept, and the names of its rows if it has any."""
    from scipy import sparse  # slow to import, and only needed here

    names = None
    if hasattr(matrix, "columns") and hasattr(matrix, "index"):
        matrix, names = _aligned(matrix, what)
    elif isinstance(matrix, Mapping) or getattr(getattr(matrix, "index", None), "nlevels", 0) == 2:
        keys: list[Any] = list(matrix.keys())
        if not all(isinstance(key, tuple) and len(key) == 2 for key in keys):
            raise ModelError(f"the keys of {what} must be pairs of indices or of names")
        ends = [end for key in keys for end in key]
        if not all(issubclass(kind, Real) for kind in set(map(type, ends))):
            index_of: dict[Hashable, int] = {}
            ends, names = [index_of.setdefault(end, len(index_of)) for end in ends], list(index_of)
        pairs = as_edges(np.reshape(ends, (-1, 2)))
        if pairs.size and not 0 <= pairs.min() <= pairs.max() < MAX_VARIABLES:
            raise ModelError(f"the keys of {what} must be pairs of indices from 0 to {MAX_VARIABLES - 1}")
        size = int(pairs.max(initial=-1)) + 1
        matrix = sparse.coo_array(
            (as_finite([value for _, value in matrix.items()], what), tuple(pairs.T)), shape=(size, size)
        )
    elif not sparse.issparse(matrix):
        matrix = as_floats(matrix, what)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ModelError(f"{what} must be square, not of shape {matrix.shape}")
    given = sparse.coo_array(matrix)
    return sparse.coo_array((as_finite(given.data, what), given.coords), shape=given.shape), names


def qubo_arrays(matrix: Any) -> dict[str, Any]:
    from scipy import sparse

    given, names = square_matrix(matrix, "Q")
    values, (rows, columns) = given.data, given.coords
    if not merges_safely(values):
        arrays = term_arrays(given.shape[0], np.stack([rows, columns], axis=1), values)
        return arrays | {"variable_names": names}
    terms = sparse.csr_array((values, (rows, columns)), shape=given.shape)
    upper = sparse.triu(terms + terms.T, k=1, format="coo")
    unary = np.stack([np.zeros(terms.shape[0]), terms.diagonal()], axis=1)
    arrays = pairwise_arrays(unary, np.stack(upper.coords, axis=1), [[0, 0], [0, 1]], upper.data, "costs")
    return arrays | {"variable_names": names}


def merges_safely(values: Floats) -> bool:
    """Whether adding the terms of one pair keeps nine digits of the small ones, and whole ones whole."""
    sizes = np.abs(values[values != 0])
    largest = sizes.max(initial=0)
    if (sizes == np.floor(sizes)).all():
        return largest < 2**40
    return largest <= 1e6 * min(1.0, np.quantile(sizes[:: 1 + len(sizes) // 9973], 0.05))


def term_arrays(
    count: int, ends: Ints, coefficients: Floats, values: tuple[int, int] = (0, 1)
) -> dict[str, Any]:
    """A factor for each term c·x·y, or c·x where the two `ends` are equal. The labels stand for `values`."""
    is_pair = ends[:, 0] != ends[:, 1]
    return {
        "cardinalities": np.broadcast_to(np.int32(2), count),
        "scope_start": starts_of(1 + is_pair),
        "scope_variables": ends[np.stack([np.ones_like(is_pair), is_pair], axis=1)],
        "table_index": is_pair.astype(np.int32),
        "weights": coefficients,
        "table_start": [0, 2, 6],
        "table_entries": [*values, *np.outer(values, values).flat],
    }


def _aligned(frame: Any, what: str) -> tuple[Floats, list[Hashable] | None]:
    """A DataFrame's values with the columns in the order of the rows, and the variables' names."""
    values, rows, columns = as_floats(frame, what), list(frame.index), list(frame.columns)
    unnamed = list(range(len(rows)))
    # From a CSV file, the rows' labels come as numbers and the columns' as text.
    for key in (lambda label: label, str):
        place = {key(label): at for at, label in enumerate(columns)}
        if len(place) == len(columns) == len(rows) and place.keys() == set(map(key, rows)):
            return values[:, [place[key(label)] for label in rows]], None if rows == unnamed else rows
    if len(rows) == len(columns) and (unnamed not in (rows, columns) or set(rows) & set(columns)):
        raise ModelError(f"the rows and the columns of {what} must have the same labels, each once")
    return values, columns if rows == unnamed else rows
