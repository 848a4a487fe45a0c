"""OpenGM's HDF5 files. They do not say whether values add or multiply, so the format's name does."""

import itertools
import math
from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats import limits
from mapbench.formats.openings import HDF5_MAGIC
from mapbench.formats.text.source import Source
from mapbench.model import Model, Objective
from mapbench.model.arrays import (
    Floats,
    Ints,
    as_costs,
    as_floats,
    as_integers,
    first_true,
    ranges_of,
    starts_of,
)
from mapbench.model.validation import MAX_ARITY, check_cardinalities
from mapbench.optional import require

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
_OWN_FILTERS = {1, 2, 3}
"""Deflate, shuffle and a checksum. Any other could load a plugin."""


class _Functions(NamedTuple):
    """All those of one type."""

    kind: int
    indices: Ints
    arities: Ints
    shape_at: Ints
    values: Floats
    value_start: Ints


def read_opengm(source: Source, multiplies: bool = False) -> Model:
    h5py = require("h5py", "h5py")
    with source.binary(HDF5_MAGIC) as stream:
        size = stream.seek(0, 2)
        try:
            with h5py.File(stream, "r") as file:
                cardinalities, functions, factors, count = _contents(_Archive(h5py, file, size))
        except ModelError:
            raise
        except (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError) as error:
            raise ModelError(f"this is not a whole HDF5 file: {' '.join(str(error).split())}") from None
    heads = _record_starts(factors, count, 2, "factors")
    arities, kinds = factors[heads + 2], factors[heads + 1]
    variables, scope_start = factors[ranges_of(heads + 3, arities)], starts_of(arities)
    counts = np.array([len(own.arities) for own in functions] + [0])
    if (f := first_true(factors[heads] >= counts[np.minimum(kinds, len(functions))])) is not None:
        raise ModelError(f"factor {f} names a function that the file lacks")
    if (variables >= len(cardinalities)).any():
        raise ModelError(f"a factor names variable {variables.max()}, of only {len(cardinalities):,}")

    table_index, weights = np.zeros(count, np.int64), np.ones(count)
    tables: list[Floats] = []
    num_tables = 0

    def reserve(entries: int) -> None:
        nonlocal num_entries
        if (num_entries := num_entries + entries) > limits.MAX_ENTRIES:
            raise ModelError(limits.too_many_entries(min(num_entries, 10**300)))

    num_entries = 0
    for kind in np.unique(kinds):
        own, users = functions[kind], np.flatnonzero(kinds == kind)
        used = factors[heads[users]]
        if (own.arities[used] != arities[users]).any() or (
            own.indices[ranges_of(own.shape_at[used], arities[users])]
            != cardinalities[variables[ranges_of(scope_start[users], arities[users])]]
        ).any():
            raise ModelError(f"a function of the type {own.kind} does not fit its factor's variables")
        table_of, weight_of = np.zeros(len(own.arities), np.int64), np.ones(len(own.arities))
        for shape, chosen in _by_shape(own, np.flatnonzero(np.bincount(used))):
            made, index, weight_of[chosen] = _tables(own, shape, chosen, reserve, not multiplies)
            table_of[chosen] = num_tables + index
            num_tables += len(made)
            tables.append(made)
        table_index[users], weights[users] = table_of[used], weight_of[used]
    entries = np.concatenate([np.empty(0), *(made.ravel() for made in tables)])
    return Model(
        cardinalities=cardinalities,
        scope_start=scope_start,
        scope_variables=variables,
        table_index=table_index,
        weights=weights,
        table_start=starts_of(np.repeat([made.shape[1] for made in tables], [len(made) for made in tables])),
        table_entries=as_costs(entries, "potentials" if multiplies else "costs", "a function"),
        objective=Objective.LOG10_PROBABILITY if multiplies else Objective.COST,
    )


def read_opengm_product(source: Source) -> Model:
    return read_opengm(source, multiplies=True)


class _Archive:
    """The arrays of the model's group. Nothing outside the file is opened."""

    def __init__(self, h5py: Any, file: Any, size: int) -> None:
        self._h5py, self._unpacked_bytes_left = h5py, min(1032 * size, limits.MAX_FILE_BYTES)
        groups = {name: self._member(file, name, h5py.Group) for name in file}
        models = {name: group for name, group in groups.items() if group and "header" in list(group)}
        if len(models) != 1 and "gm" not in models:
            raise ModelError(f"it must hold one OpenGM model, or one named 'gm', but holds {len(models)}")
        self._group = models.get("gm") or models.popitem()[1]

    def _member(self, group: Any, name: str, kind: type) -> Any:
        is_own = group and isinstance(group.get(name, getlink=True), self._h5py.HardLink)
        return group[name] if is_own and isinstance(group[name], kind) else None

    def values(self, name: str, folder: str | None = None) -> Any:
        group = self._member(self._group, folder, self._h5py.Group) if folder else self._group
        data, what = (
            self._member(group, name, self._h5py.Dataset),
            f"the array {name!r} of {folder or 'the model'}",
        )
        if data is None or data.is_virtual or data.external:
            raise ModelError(f"{what} is missing, or is a link, which is not followed")
        settings = data.id.get_create_plist()
        filters = {settings.get_filter(i)[0] for i in range(settings.get_nfilters())}
        if data.dtype.kind not in "iuf" or data.ndim != 1 or not filters <= _OWN_FILTERS:
            raise ModelError(f"{what} must be a list of numbers, plain or deflated")
        self._unpacked_bytes_left -= max([data.size, *(data.chunks or ())]) * data.dtype.itemsize
        if (
            self._unpacked_bytes_left < 0
            or data.nbytes > (1032 if filters else 1) * data.id.get_storage_size()
        ):
            raise ModelError(f"{what} promises {data.size:,} numbers, more than the limit for this file")
        return data[()]

    def indices(self, name: str, folder: str | None = None) -> Ints:
        indices = as_integers(self.values(name, folder), f"the array {name!r}").astype(np.int64, copy=False)
        if indices.min(initial=0) < 0:
            raise ModelError(f"the array {name!r} holds the negative number {indices.min()}")
        return indices


def _contents(archive: _Archive) -> tuple[Ints, list[_Functions], Ints, int]:
    """The numbers of labels, the functions of each type, the factors' records, and how many those are."""
    header = archive.indices("header")
    if len(header) < 5 or tuple(header[:2]) != (2, 0) or len(header) - 2 * header[4] not in (5, 6):
        raise ModelError("its header is not that of OpenGM's format 2.0")
    cardinalities = check_cardinalities(archive.indices("numbers-of-states"))
    if len(cardinalities) != header[2]:
        raise ModelError(f"its header promises {header[2]:,} variables, but it has {len(cardinalities):,}")
    types = header[5 : 5 + 2 * header[4]].reshape(-1, 2).tolist()
    functions = [_functions(archive, kind, count) for kind, count in types]
    return cardinalities, functions, archive.indices("factors") if header[3] else header[:0], int(header[3])


def _functions(archive: _Archive, kind: int, count: int) -> _Functions:
    if count == 0:
        none = np.empty(0, np.int64)
        return _Functions(kind, none, none, none, np.empty(0), starts_of(none))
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
        heads = _record_starts(indices, count, 0, folder, has_keys=kind == _SPARSE)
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
    return _Functions(kind, indices, arities, shape_at, values, starts_of(sizes.astype(np.int64)))


def _record_starts(numbers: Ints, count: int, lead: int, what: str, has_keys: bool = False) -> Ints:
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


def _by_shape(functions: _Functions, used: Ints) -> Iterator[tuple[list[int], Ints]]:
    for arity in np.unique(functions.arities[used]):
        chosen = used[functions.arities[used] == arity]
        shapes, index = _distinct_rows(functions.indices[functions.shape_at[chosen, None] + np.arange(arity)])
        groups = np.split(chosen[np.argsort(index, kind="stable")], np.cumsum(np.bincount(index))[:-1])
        yield from zip(shapes.tolist(), groups, strict=True)


def _tables(
    functions: _Functions, shape: list[int], chosen: Ints, reserve: Callable[[int], None], may_weigh: bool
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
    for bit, (j, i) in enumerate(
        sorted(itertools.combinations(range(len(shape)), 2), key=lambda pair: pair[::-1])
    ):
        pattern |= (labels[i] == labels[j]).astype(np.int8) << bit
    return pattern.ravel()
