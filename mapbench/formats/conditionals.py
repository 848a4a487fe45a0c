"""Whether a model's tables are those of a Bayesian network, each over its parents and then its child."""

import graphlib
from collections.abc import Iterable, Sequence

import numpy as np

from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of


def row_errors(probabilities: Floats, sizes: Ints, labels: Ints, *, child_slowest: bool = False) -> Floats:
    """How far from 1 each row sums, for tables of these sizes whose children have so many labels."""
    rows = sizes // labels
    if child_slowest:
        row = ranges_of(0, sizes) % np.repeat(rows, sizes)
        return np.abs(np.bincount(row + np.repeat(starts_of(rows)[:-1], sizes), probabilities) - 1)
    with np.errstate(over="ignore"):
        return np.abs(np.add.reduceat(probabilities, starts_of(np.repeat(labels, rows))[:-1]) - 1)


def is_distribution(costs: Floats) -> Ints:
    """For each row, whether it sums to 1: within 0.01 as in pgmpy, or as well as two decimals can."""
    with np.errstate(over="ignore", invalid="ignore"):
        rows = np.exp(-costs)
        error = np.abs(rows.sum(axis=-1) - 1) - 1e-9
        if (is_near := error <= 0.01).all():
            return is_near
        is_rounded = (np.abs(rows - rows.round(2)) < 1e-12).all(axis=-1)
    return is_near | is_rounded & (error <= min(0.005 * rows.shape[-1], 0.05))


def cycle_of(scopes: Iterable[Sequence[int]]) -> list[int]:
    """Variables that are each a parent of the next, and end where they began. Empty if there are none."""
    try:
        graphlib.TopologicalSorter({scope[-1]: scope[:-1] for scope in scopes}).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []
