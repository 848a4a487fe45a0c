"""Finite costs that are large enough to do the work of +inf."""

import dataclasses
import math

import numpy as np

from mapbench.errors import ModelError
from mapbench.model import Model
from mapbench.model.arrays import Floats
from mapbench.spare_memory import fits, refusal

_LEAST_MARGIN = 2.0**-40
"""As a share of the costs' size: far more than a sum of them can lose to rounding."""


def finite_extremes(model: Model) -> tuple[Floats, Floats]:
    """Each factor's smallest and largest finite cost, weight applied; 0 if it has none."""
    low, high = (extreme[model.table_index] * model.weights for extreme in _table_extremes(model))
    return np.minimum(low, high), np.maximum(low, high)


def with_finite_costs(model: Model) -> Model:
    """The same energies from tables that hold no +inf.

    A forbidden entry becomes dear enough to lift any total to a cutoff that no allowed total reaches.
    """
    forbidden = np.flatnonzero(np.isinf(model.table_entries))
    if not len(forbidden):
        return model
    if not fits(needed := 26 * len(model.table_entries) + 80 * model.num_factors):
        raise refusal("a copy with finite costs", needed, "consistency='forbid' needs none")
    low, high = finite_extremes(model)
    size = abs(model.constant) + np.maximum(-low, high).sum()
    margin = max((high - low).sum() or 1.0, _LEAST_MARGIN * size)

    table = np.searchsorted(model.table_start, forbidden, side="right") - 1
    least_weight = np.full(len(model.table_start) - 1, np.inf)
    np.minimum.at(least_weight, model.table_index, model.weights)
    entries = model.table_entries.copy()
    with np.errstate(over="ignore"):
        # One margin covers what the other factors can save, one reaches the cutoff, and one is spare.
        entries[forbidden] = _table_extremes(model)[1][table] + 3 * margin / least_weight[table]
    if np.isinf(entries).any():
        raise ModelError("the weights span too many scales for a finite penalty; use consistency='forbid'")
    cutoff = min(model.cutoff, math.fsum([model.constant, high.sum(), margin]))
    return dataclasses.replace(model, table_entries=entries, cutoff=cutoff, bayesian=False)


def _table_extremes(model: Model) -> tuple[Floats, Floats]:
    # The padding keeps the offsets of empty tables, which no factor uses, in range.
    entries = np.append(np.where(np.isinf(model.table_entries), np.nan, model.table_entries), np.nan)
    low, high = (extreme.reduceat(entries, model.table_start[:-1]) for extreme in (np.fmin, np.fmax))
    return np.nan_to_num(low), np.nan_to_num(high)
