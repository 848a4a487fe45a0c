"""The model, or the part of it that uses only some labels, where elimination fits."""

import math
import sys
from typing import NamedTuple

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.factors import Constraints
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.local.doubt import change_costs
from mapbench.kernels.normal_form import normal_form
from mapbench.kernels.reduction.restriction import Restriction, live_counts, restricted
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.ranking.wide import Lowest
from mapbench.solvers.run import Run

REGION_OPERATIONS = 1e7


class Minimised(NamedTuple):
    tree: BucketTree
    cost: float
    """The lowest, with that of the held variables."""
    rounding: float
    """The relative error of the tree's tables."""

    def bound(self, rise: float, steps: int = 0) -> float:
        """On whatever the tree puts at least `rise` above its best, in a sum of so many `steps`."""
        run, cost = self.tree.run, self.cost + rise
        if cost == math.inf or run.is_exact(2 * cost):
            return cost
        # A bucket's sums round in its message, and again in each of the two scores that a rise compares.
        error = 3 * min(self.tree.error(cost), run.rounding * cost)
        return max(0.0, cost - error - ((steps + 4) * sys.float_info.epsilon + self.rounding) * cost)


class Narrow(NamedTuple):
    run: Run
    part: Run
    """On the variables that keep a choice, and then any that the constraints add."""
    plan: Forecast
    restriction: Restriction | None = None

    def layout(self) -> tuple[Ints, Ints]:
        """The entries of the run's unary costs that the part's first ones stand for; and the held ones."""
        graph, restriction = self.run.graph, self.restriction
        if restriction is None:
            return np.arange(len(graph.unary)), np.empty(0, np.int64)
        counts = np.diff(restriction.kept_start)
        entries = restriction.kept + np.repeat(graph.unary_start[:-1], counts)
        is_free = np.repeat(counts > 1, counts)
        return entries[is_free], entries[~is_free]

    def minimised(self, added: Floats | None = None, calibrated: bool = False) -> Minimised:
        """`added` is laid out as the run's unary costs."""
        part, offset = self.part, self.restriction.constant if self.restriction else 0.0
        if added is not None:
            (entries, held), unary = self.layout(), part.graph.unary.copy()
            unary[: len(entries)] += added[entries]
            part, offset = part.part(part.graph._replace(unary=unary)), offset + added[held].sum()
            part.links.incidence = self.part.incidence
        labels = np.zeros(part.graph.num_variables, np.int32)
        (tree := BucketTree(part, self.plan, labels, calibrated=calibrated)).eliminate(MINIMISE)
        rounding = 2 * (self.run.rounding + part.rounding) if self.restriction else 0.0
        return Minimised(tree, offset + tree.value(), rounding)

    def lowest(self, added: Floats) -> Lowest:
        if (minimised := self.minimised(added)).cost == math.inf:
            return Lowest(None, math.inf)
        return Lowest(self.lift(minimised.tree.decode()[None])[0], minimised.bound(0.0))

    def lift(self, rows: Ints) -> Ints:
        """The run's labels for rows of the part's."""
        if (restriction := self.restriction) is None:
            return rows
        places = np.tile(restriction.kept_start[:-1], (len(rows), 1))
        places[:, restriction.variables] += rows[:, : len(restriction.variables)]
        return restriction.kept[places]


def narrow_part(run: Run, alive: Ints, budget: float) -> Narrow | None:
    """The labels whose unary entry is True in `alive`, if `budget` operations eliminate them."""
    restriction = restricted(run.graph, alive)
    part = run.part(restriction.graph, integer_costs=run.integer_costs)
    if run.rows is not None:
        from mapbench.model.rewriting import rewritten

        try:
            model = rewritten(
                _as_model(restriction.graph, _rows_left(run, run.rows, alive)), budget / 10
            ).model
        except UnsupportedModelError:
            return None
        form = normal_form(model)
        part = run.part(form.graph, integer_costs=run.integer_costs)
        part.model, floor = model, form.floor if form.impossible_factor is None else math.inf
        restriction = restriction._replace(constant=restriction.constant + floor)
    return Narrow(run, part, plan, restriction) if (plan := cheap_order(part, budget)) else None


def region_around(run: Run, added: Floats, labels: Ints, needed: Ints, size: int) -> Narrow | None:
    """It frees the variables of the mask `needed`, and up to `size` of the cheapest others to change."""
    graph, costs = run.graph._replace(unary=run.graph.unary + added), np.empty(len(labels))
    change_costs(graph, run.incidence, labels.copy(), costs)
    alive = graph.unary < np.inf
    others = np.flatnonzero((live_counts(graph, alive) > 1) & ~needed)
    others = others[np.argsort(abs(costs[others]), kind="stable")[:size]]
    while not run.out_of_time:
        is_free = needed.copy()
        is_free[others] = True
        kept = alive & np.repeat(is_free, graph.cardinalities)
        kept[graph.unary_start[:-1] + labels] = True
        if (region := narrow_part(run, kept, REGION_OPERATIONS)) or not len(others):
            return region
        others = others[: 2 * len(others) // 3]
    return None


def _rows_left(run: Run, rows: Constraints, alive: Ints) -> Constraints:
    """In the terms of the restricted graph."""
    starts, has_choice = run.graph.unary_start[rows.variables], live_counts(run.graph, alive) > 1
    is_alive, is_free, before = alive[starts + rows.labels], has_choice[rows.variables], starts_of(alive)
    held = np.bincount(rows.row_of_terms(), rows.coefficients * (is_alive & ~is_free), rows.num_rows)
    kept, labels = is_alive & is_free, before[starts + rows.labels] - before[starts]
    terms = starts_of(has_choice)[rows.variables[kept]], labels[kept], rows.coefficients[kept]
    return Constraints(
        starts_of(kept)[rows.start], *terms, rows.lower - held, rows.upper - held, rows.penalty
    )


def _as_model(graph: FactorGraph, rows: Constraints) -> Model:
    count, (offsets, tables) = graph.num_variables, np.unique(graph.table_offset, return_inverse=True)
    return Model(
        cardinalities=graph.cardinalities,
        scope_start=np.append(np.arange(count), count + graph.scope_start),
        scope_variables=np.append(np.arange(count), graph.scope),
        table_index=np.append(np.arange(count), count + tables),
        weights=np.append(np.ones(count), graph.weight),
        table_start=np.append(
            graph.unary_start[:-1], len(graph.unary) + np.append(offsets, len(graph.tables))
        ),
        table_entries=np.append(graph.unary, graph.tables),
        constraints=rows,
    )
