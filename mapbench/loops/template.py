"""A model laid out so that its costs can be overwritten in place."""

import math

import numpy as np

from mapbench.kernels.source import Source, source_of
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of
from mapbench.model.validation import MAX_TOTAL_COST

changed = Model._with
"""Unchecked, and with no copies: the arrays must have their stored types, and become the model's."""


def writable(source: Source) -> Source:
    """With copies of what a case or an edit can change."""
    return source._replace(
        observed=source.observed.copy(), weights=source.weights.copy(), entries=source.entries.copy()
    )


def writable_source(model: Model) -> Source:
    return writable(source_of(model))


def model_of(template: Model, source: Source) -> Model:
    """It takes over the source's arrays."""
    return changed(template, observed=source.observed, weights=source.weights, table_entries=source.entries)


def with_own_unary(model: Model) -> tuple[Model, Ints]:
    """The same energies, where table v holds variable v's unary costs, with weight 1.

    Factors keep their numbers. A variable's further unary factors get the next tables, and the array gives
    the variable of each of those.
    """
    count, sizes, arities = model.num_variables, model.cardinalities, np.diff(model.scope_start)
    singles = np.flatnonzero(arities == 1)
    owners, variables = model.scope_variables[model.scope_start[singles]], np.arange(count, dtype=np.int32)
    if (
        all(np.array_equal(array, variables) for array in (singles, owners, model.table_index[:count]))
        and (model.weights[:count] == 1).all()
        and model.table_index[count:].min(initial=count) >= count
    ):
        return model, variables[:0]
    lacking = np.setdiff1d(variables, owners)
    weighted = model.table_entries[ranges_of(model.table_start[model.table_index[singles]], sizes[owners])]
    weighted = np.append(
        weighted * model.weights[singles].repeat(sizes[owners]), np.zeros(sizes[lacking].sum())
    )
    singles, owners = (
        np.append(singles, model.num_factors + np.arange(len(lacking))),
        np.append(owners, lacking),
    )
    firsts = np.unique(owners, return_index=True)[1]
    order = np.append(firsts, np.delete(np.arange(len(owners)), firsts))
    others = np.flatnonzero(arities != 1)
    kept, place = np.unique(model.table_index[others], return_inverse=True)
    table_index = np.empty(len(singles) + len(others), np.int32)
    table_index[singles[order]], table_index[others] = np.arange(len(order)), len(order) + place
    weights, kept_sizes = np.ones(len(table_index)), np.diff(model.table_start)[kept]
    weights[others] = model.weights[others]
    entries = (
        weighted[ranges_of(starts_of(sizes[owners])[order], sizes[owners[order]])],
        model.table_entries[ranges_of(model.table_start[kept], kept_sizes)],
    )
    laid_out = changed(
        model,
        scope_start=np.append(model.scope_start, model.scope_start[-1] + 1 + np.arange(len(lacking))),
        scope_variables=np.append(model.scope_variables, lacking),
        table_index=table_index,
        weights=weights,
        table_start=starts_of(np.append(sizes[owners[order]], kept_sizes)),
        table_entries=np.concatenate(entries),
        bayesian=False,
    )
    return laid_out, owners[order[count:]]


class Screen:
    """A quick look at new values. What it doubts, the model's own check must decide."""

    def __init__(self, template: Model) -> None:
        self._factors, self._room = template.num_factors, MAX_TOTAL_COST - abs(template.constant)
        self._cost, self._weight = _largest(template.table_entries), max(1.0, _largest(template.weights))
        joint = template.table_entries[template.table_start[template.num_variables] :]
        self._forbids = joint.max(initial=0) == math.inf

    def passes_costs(self, costs: Floats) -> bool:
        """Which are taken with the weight 1."""
        size = _largest(costs)
        self._cost = max(self._cost, size)
        return size == size and self._is_within_limit()

    def passes_tables(self, tables: Floats, weights: Floats) -> bool:
        self._forbids |= tables.max(initial=0) == math.inf
        return self.passes_costs(tables) & self.passes_weights(weights)

    def passes_weights(self, weights: Floats) -> bool:
        if not np.isfinite(weights).all():
            return False
        self._weight = max(self._weight, _largest(weights))
        return self._is_within_limit() and not (self._forbids and weights.min(initial=1) <= 0)

    def _is_within_limit(self) -> bool:
        return self._cost * self._weight * self._factors <= self._room


def _largest(values: Floats) -> float:
    """Of the finite ones; NaN if any is NaN or -inf."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if high == math.inf:
        high = float(values.max(initial=0, where=values < math.inf))
    return max(-low, high) if low > -math.inf else math.nan
