"""OpenGM's HDF5 files. They do not say whether values add or multiply, so the format's name does."""

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats import limits
from mapbench.formats.opengm.archive import Archive
from mapbench.formats.opengm.functions import Functions, by_shape, read_functions, record_starts, tables_of
from mapbench.formats.openings import HDF5_MAGIC
from mapbench.formats.text.source import Source
from mapbench.model import Model, Objective
from mapbench.model.arrays import (
    Floats,
    Ints,
    as_costs,
    first_true,
    ranges_of,
    starts_of,
)
from mapbench.model.validation import check_cardinalities
from mapbench.optional import require


def read_opengm(source: Source, multiplies: bool = False) -> Model:
    h5py = require("h5py", "h5py")
    with source.binary(HDF5_MAGIC) as stream:
        size = stream.seek(0, 2)
        try:
            with h5py.File(stream, "r") as file:
                cardinalities, functions, factors, count = _contents(Archive(h5py, file, size))
        except ModelError:
            raise
        except (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError) as error:
            raise ModelError(f"this is not a whole HDF5 file: {' '.join(str(error).split())}") from None
    heads = record_starts(factors, count, 2, "factors")
    arities, kinds = factors[heads + 2], factors[heads + 1]
    variables, scope_start = factors[ranges_of(heads + 3, arities)], starts_of(arities)
    counts = np.array([len(own.arities) for own in functions] + [0])
    if (f := first_true(factors[heads] >= counts[np.minimum(kinds, len(functions))])) is not None:
        raise ModelError(f"factor {f} names a function that the file lacks")
    if (variables >= len(cardinalities)).any():
        raise ModelError(f"a factor names variable {variables.max()}, of only {len(cardinalities):,}")

    table_index, weights = np.zeros(count, np.int64), np.ones(count)
    tables: list[Floats] = []
    num_tables = num_entries = 0

    def reserve(entries: int) -> None:
        nonlocal num_entries
        if (num_entries := num_entries + entries) > limits.MAX_ENTRIES:
            raise ModelError(limits.too_many_entries(min(num_entries, 10**300)))

    for kind in np.unique(kinds):
        own, users = functions[kind], np.flatnonzero(kinds == kind)
        used = factors[heads[users]]
        if (own.arities[used] != arities[users]).any() or (
            own.indices[ranges_of(own.shape_at[used], arities[users])]
            != cardinalities[variables[ranges_of(scope_start[users], arities[users])]]
        ).any():
            raise ModelError(f"a function of the type {own.kind} does not fit its factor's variables")
        table_of, weight_of = np.zeros(len(own.arities), np.int64), np.ones(len(own.arities))
        for shape, chosen in by_shape(own, np.flatnonzero(np.bincount(used))):
            made, index, weight_of[chosen] = tables_of(own, shape, chosen, reserve, not multiplies)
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


def _contents(archive: Archive) -> tuple[Ints, list[Functions], Ints, int]:
    """The numbers of labels, the functions of each type, the factors' records, and how many those are."""
    header = archive.indices("header")
    if len(header) < 5 or tuple(header[:2]) != (2, 0) or len(header) - 2 * header[4] not in (5, 6):
        raise ModelError("its header is not that of OpenGM's format 2.0")
    cardinalities = check_cardinalities(archive.indices("numbers-of-states"))
    if len(cardinalities) != header[2]:
        raise ModelError(f"its header promises {header[2]:,} variables, but it has {len(cardinalities):,}")
    types = header[5 : 5 + 2 * header[4]].reshape(-1, 2).tolist()
    functions = [read_functions(archive, kind, count) for kind, count in types]
    return cardinalities, functions, archive.indices("factors") if header[3] else header[:0], int(header[3])
