"""toulbar2's linear global functions as constraints, and back. WCSP and CFN spell them differently."""

import dataclasses
import logging
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import ModelError
from mapbench.factors import Constraints, Factors
from mapbench.formats import limits
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, partial_sums, starts_of
from mapbench.model.constraints import all_different

PRICED_ALL_DIFFERENT = ("salldiff", "salldiffdp", "salldiffkp", "walldiff", "walldifferent")
"""These take a metric and a cost. Under every metric, a clash costs at least that much."""
METRICS = ("var", "dec", "decbi", "hard", "hardeq", "hardge", "lin", "quad")
KINDS_READ = "only tables, knapsacks, cliques and hard all-different functions are read"
MOVED_COSTS = "toulbar2 has moved costs or labels out of this function; save the problem before solving it"
_LARGEST_SOFT_TABLE = 1 << 12


class Globals:
    """Collects a file's global functions."""

    def __init__(self, cardinalities: Ints) -> None:
        self.cardinalities, self.constant = cardinalities, 0.0
        self._parts: list[Constraints] = []
        self._cheapest: tuple[float, Callable[[str], Exception]] | None = None
        self._all_different_terms = 0

    def at_least(self, variables: ArrayLike, labels: ArrayLike, weights: ArrayLike, capacity: float) -> None:
        self._add(variables, labels, weights, capacity, math.inf, math.inf)

    def at_most_one(self, variables: ArrayLike, labels: ArrayLike) -> None:
        self._add(variables, labels, 1.0, -math.inf, 1, math.inf)

    def charge(self, variable: int, label: int, cost: float) -> None:
        """A cost that toulbar2's propagation has moved into a knapsack."""
        self.constant += min(cost, 0)
        self._add([variable], [label], 1.0, *[float(cost < 0)] * 2, abs(cost))

    def all_different(self, scope: Ints, excepted: Ints | list[int]) -> None:
        self._all_different_terms += int(self.cardinalities[scope].sum())
        if self._all_different_terms > (most := limits.MAX_ALL_DIFFERENT_LABELS):
            raise ModelError(f"the all-different functions span more than the limit of {most:,} labels")
        # toulbar2 compares labels, whatever their names.
        rows = all_different(Factors(self.cardinalities, *[np.empty(0)] * 6), scope)  # type: ignore[arg-type]
        if (is_free := np.isin(np.arange(rows.num_rows), excepted)).any():
            rows.lower[:] = -math.inf
            rows = rows._replace(upper=np.where(is_free, math.inf, 1))
        self._parts.append(rows)

    def priced_all_different(self, scope: Ints, cost: float, error: Callable[[str], Exception]) -> None:
        """Whether it is hard is only known once all the tables are."""
        if self._cheapest is None or cost < self._cheapest[0]:
            self._cheapest = cost, error
        self.all_different(scope, [])

    def added_to(self, model: Model) -> Model:
        if self._cheapest and self._cheapest[0] < math.inf:
            cost, error = self._cheapest
            minima = np.minimum.reduceat(model.table_entries, model.table_start[:-1])[model.table_index]
            if math.fsum([cost, model.constant, *partial_sums(minima)]) < model.cutoff:
                raise error(f"is soft, as its cost {cost:.15g} does not reach the bound; {KINDS_READ}")
        return model.subject_to(self._parts) if self._parts else model

    def _add(self, variables: Any, labels: Any, weights: Any, *sides: float) -> None:
        """As in toulbar2, a label that its variable lacks is never taken."""
        variables, labels = np.asarray(variables, np.int64), np.asarray(labels, np.int64)
        exists = (labels >= 0) & (labels < self.cardinalities[variables])
        terms = variables[exists], labels[exists], np.broadcast_to(weights, exists.shape)[exists]
        self._parts.append(
            Constraints(np.array([0, len(terms[0])]), *terms, *np.array(sides, float)[:, None])
        )


Knapsack = tuple[list[int], int, list[list[int]]]
"""A scope, a capacity that the weights must reach, and [variable, label, weight] triples."""


def as_knapsacks(model: Model, format_name: str) -> tuple[Model, list[Knapsack]]:
    """Tables and hard knapsacks that stand for a model. toulbar2 has no soft knapsack.

    So a soft constraint is a table, or if that is too large, gets a last variable that says it is broken.
    """
    if not (rows := model.constraints):
        return model, []
    tables: list[tuple[Ints, Floats]] = []
    knapsacks: list[Knapsack] = []
    added = 0
    for r, (low, high) in enumerate(zip(*_extreme_sums(rows, model.cardinalities), strict=True)):
        terms = slice(rows.start[r], rows.start[r + 1])
        variables, labels, weights = rows.variables[terms], rows.labels[terms], rows.coefficients[terms]
        lower, upper, penalty, scope = rows.lower[r], rows.upper[r], rows.penalty[r], np.unique(variables)
        if lower > min(high, upper) or upper < low:
            tables.append((scope[:0], np.array([penalty])))
        elif not penalty or (lower <= low and high <= upper):
            continue
        elif penalty < math.inf and np.log2(model.cardinalities[scope]).sum() <= math.log2(
            _LARGEST_SOFT_TABLE
        ):
            sums = np.zeros(1)
            for v in scope:
                own = np.bincount(labels[variables == v], weights[variables == v], model.cardinalities[v])
                sums = np.add.outer(sums, own).ravel()
            tables.append((scope, np.where((lower <= sums) & (sums <= upper), 0, penalty)))
        else:
            excuse = [model.num_variables + added] * bool(penalty < math.inf)
            for sign, capacity, least in ((1, lower, low), (-1, -upper, -high)):
                if capacity > least:
                    triples = np.column_stack([variables, labels, sign * weights]).astype(np.int64).tolist()
                    triples += [[v, 1, int(capacity) - int(least)] for v in excuse]
                    knapsacks.append((scope.tolist() + excuse, int(capacity), triples))
            tables += [(np.array([v]), np.array([0, penalty])) for v in excuse]
            added += len(excuse)
    if added:
        notice = "%s has no wide soft constraint, so %d last variables are added: only the optimum is kept"
        logging.getLogger("mapbench").warning(notice, format_name, added)
    return _extended(model, added, tables), knapsacks


def _extreme_sums(rows: Constraints, cardinalities: Ints) -> Iterator[Floats]:
    """Each row's lowest sum, and then each row's highest."""
    row = rows.row_of_terms()
    firsts = rows.first_terms()
    has_all_labels = np.diff(firsts, append=len(row)) == cardinalities[rows.variables[firsts]]
    for pick in (np.minimum, np.maximum):
        ends = pick.reduceat(rows.coefficients, firsts)
        yield np.bincount(row[firsts], np.where(has_all_labels, ends, pick(ends, 0)), rows.num_rows).astype(
            float
        )


def _extended(model: Model, added: int, tables: list[tuple[Ints, Floats]]) -> Model:
    """Without constraints, but with more binary variables and more tables."""
    scopes, costs = [scope for scope, _ in tables], [table for _, table in tables]
    return dataclasses.replace(
        model,
        constraints=None,
        grid_shape=None,
        cardinalities=np.append(model.cardinalities, np.full(added, 2)),
        observed=np.append(model.observed, np.full(added, -1)),
        variable_names=model.variable_names
        and [*model.variable_names, *(f"is~broken{i}" for i in range(added))],
        state_names=model.state_names and [*model.state_names, *[(0, 1)] * added],
        scope_start=starts_of(np.append(np.diff(model.scope_start), list(map(len, scopes)))),
        scope_variables=np.concatenate([model.scope_variables, *scopes]),
        table_index=np.append(model.table_index, len(model.table_start) - 1 + np.arange(len(tables))),
        weights=np.append(model.weights, np.ones(len(tables))),
        table_start=starts_of(np.append(np.diff(model.table_start), list(map(len, costs)))),
        table_entries=np.concatenate([model.table_entries, *costs]),
    )
