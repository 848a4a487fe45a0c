"""OpenGM's types of function, as it stores them and as tables."""

import math
from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats.opengm.archive import Archive
from mapbench.model.arrays import (
    Floats,
    Ints,
    as_floats,
    ranges_of,
    starts_of,
)
from mapbench.model.validation import MAX_ARITY

_EXPLICIT, _SPARSE, _POTTS, _POTTS_N, _CONSTANT, _SINGLE_SITE, _POTTS_G = (
    16000 + i for i in (0, 1, 6, 7, 8, 9, 11)
)
_DIFFERENCES = {16002: (1, False), 16003: (1, True), 16004: (2, False), 16005: (2, True)}
"""The power of |a - b|, and whether a cap on it comes before the weight."""
_NUM_VALUES = {_POTTS: 2, _POTTS_N: 2, _CONSTANT: 1} | {
    kind: 1 + cap for kind, (_, cap) in _DIFFERENCES.items()
}
_PARTITIONS = np.array([1, 1, 2, 5, 15])
"""How many ways up to four labels can be equal or not."""


class Functions(NamedTuple):
    """All those of one type."""

    kind: int
    indices: Ints
    arities: Ints
    shape_at: Ints
    values: Floats
    value_start: Ints


def read_functions(archive: Archive, kind: int, count: int) -> Functions:
    if count == 0:
        none = np.empty(0, np.int64)
        return Functions(kind, none, none, none, np.empty(0), starts_of(none))
    if kind not in (_EXPLICIT, _SPARSE, _SINGLE_SITE, _POTTS_G, *_NUM_VALUES):
        raise ModelError(f"it has functions of the type {kind}, which are not among those that can be read")
    folder = f"function-id-{kind}"
    values = as_floats(archive.values("values", folder), folder)
    misfit = ModelError(f"the arrays of {folder} do not hold its {count:,} functions")
    if count > len(values):
        raise misfit
    if kind == _SINGLE_SITE:
        indices, arities, shape_at = (
            np.array([len(values) // count]),
            np.ones(count, int),
            np.zeros(count, int),
        )
    elif kind == _POTTS or kind in _DIFFERENCES:
        indices, arities, shape_at = (
            archive.indices("indices", folder),
            np.full(count, 2),
            2 * np.arange(count),
        )
        if len(indices) != 2 * count:
            raise misfit
    else:
        indices = archive.indices("indices", folder)
        heads = record_starts(indices, count, 0, folder, has_keys=kind == _SPARSE)
        arities, shape_at = indices[heads], heads + 1
    sizes = np.full(count, _NUM_VALUES.get(kind, 1.0), np.float64)
    if kind == _SPARSE:
        sizes += indices[shape_at + arities]
    elif kind == _POTTS_G:
        if arities.max() >= len(_PARTITIONS):
            raise ModelError("it has a generalised Potts function of more than the limit of 4 variables")
        sizes *= _PARTITIONS[arities]
    elif kind not in _NUM_VALUES:
        for axis in range(arities.max()):
            sizes[arities > axis] = np.minimum(
                sizes[arities > axis] * indices[shape_at[arities > axis] + axis], 1e18
            )
    if sizes.sum() != len(values):
        raise misfit
    return Functions(kind, indices, arities, shape_at, values, starts_of(sizes.astype(np.int64)))


def record_starts(numbers: Ints, count: int, lead: int, what: str, has_keys: bool = False) -> Ints:
    """A record has `lead` numbers, an arity and so many more; then perhaps a count, and so many keys."""
    view, starts, at = numbers.data, array("q"), 0
    try:
        for _ in range(count):
            starts.append(at)
            at += lead + 1 + view[at + lead]
            if has_keys:
                at += 1 + view[at]
    except IndexError:
        at = -1
    if at != len(numbers):
        raise ModelError(f"the indices of {what} do not hold {count:,} records")
    if (numbers[(heads := np.array(starts, np.int64)) + lead] > MAX_ARITY).any():
        raise ModelError(f"one of {what} has more than the limit of {MAX_ARITY} variables")
    return heads


def _distinct_rows(matrix: Any) -> tuple[Any, Ints]:
    if (matrix == matrix[0]).all():
        return matrix[:1], np.zeros(len(matrix), np.int64)
    distinct, index = np.unique(matrix, axis=0, return_inverse=True)
    return distinct, index.ravel()


def by_shape(functions: Functions, used: Ints) -> Iterator[tuple[list[int], Ints]]:
    for arity in np.unique(functions.arities[used]):
        chosen = used[functions.arities[used] == arity]
        shapes, index = _distinct_rows(functions.indices[functions.shape_at[chosen, None] + np.arange(arity)])
        groups = np.split(chosen[np.argsort(index, kind="stable")], np.cumsum(np.bincount(index))[:-1])
        yield from zip(shapes.tolist(), groups, strict=True)


def tables_of(
    functions: Functions, shape: list[int], chosen: Ints, reserve: Callable[[int], None], may_weigh: bool
) -> tuple[Floats, Ints, Floats]:
    """For functions of one shape: row-major tables, and each function's table and weight."""
    kind, size, firsts = functions.kind, math.prod(shape), functions.value_start[chosen]
    counts, weights = functions.value_start[chosen + 1] - firsts, np.ones(len(chosen))
    if kind in (_EXPLICIT, _SPARSE, _SINGLE_SITE):
        reserve(size * len(chosen))
        if kind == _SPARSE:
            tables = np.repeat(functions.values[firsts], size).reshape(-1, size)
            keys = functions.indices[ranges_of(functions.shape_at[chosen] + len(shape) + 1, counts - 1)]
            if (keys >= size).any():
                raise ModelError(f"a sparse function of {size:,} entries lists the entry {keys.max():,}")
            tables[np.repeat(np.arange(len(chosen)), counts - 1), keys] = functions.values[
                ranges_of(firsts + 1, counts - 1)
            ]
        else:
            tables = functions.values[ranges_of(firsts, counts)]
        # In OpenGM the first variable changes fastest.
        axes = [labels for labels in shape[::-1] if labels > 1]
        tables = tables.reshape(-1, *axes).transpose(0, *range(len(axes), 0, -1))
        return tables.reshape(-1, size), np.arange(len(chosen)), weights

    # Functions that differ only by a factor share a table, as an image's weighted edges do.
    parameters = functions.values[ranges_of(firsts, counts)].reshape(len(chosen), -1)
    scaled = parameters[:, -1:] if kind in _DIFFERENCES else parameters
    if may_weigh:
        is_multiple = (np.count_nonzero(scaled, axis=1) == 1) & np.isfinite(parameters).all(axis=1)
        weights[is_multiple] = scaled[is_multiple].sum(axis=1)
        scaled /= weights[:, None]
    parameters, index = _distinct_rows(parameters)
    reserve(size * len(parameters))
    if kind not in _DIFFERENCES:
        return parameters[:, _value_index(kind, shape)], index, weights
    power, is_capped = _DIFFERENCES[kind]
    distances = np.abs(np.subtract.outer(*map(np.arange, shape))).ravel().astype(np.float64) ** power
    with np.errstate(invalid="ignore", over="ignore"):
        return (
            np.minimum(distances, parameters[:, :1] if is_capped else np.inf) * parameters[:, -1:],
            index,
            weights,
        )


def _value_index(kind: int, shape: list[int]) -> Ints:
    """Which of its values a constant or a Potts function takes at each entry."""
    if kind == _POTTS_G:
        # The values go by the rank of the pattern of equal pairs, among all the patterns that can occur.
        return np.searchsorted(np.unique(_equal_pairs([len(shape)] * len(shape))), _equal_pairs(shape))
    index = np.full(math.prod(shape), kind != _CONSTANT, np.int8)
    diagonal = sum(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    index[diagonal * np.arange(min(shape, default=1))] = 0
    return index


def _equal_pairs(shape: list[int]) -> Ints:
    labels, pattern = np.indices(shape, sparse=True), np.zeros(shape, np.int8)
    for bit, (i, j) in enumerate(zip(*np.tril_indices(len(shape), -1), strict=True)):
        pattern |= (labels[i] == labels[j]).astype(np.int8) << bit
    return pattern.ravel()
