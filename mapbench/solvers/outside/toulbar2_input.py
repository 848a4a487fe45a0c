"""A graph as a WCSP whose every bound holds for the graph, because its costs are rounded down."""

import math
import sys
from typing import NamedTuple

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.formats import limits
from mapbench.kernels.factor_graph import table_sizes
from mapbench.model import Model
from mapbench.model.arrays import ranges_of, starts_of
from mapbench.solvers.programs.integer_program import whole_costs
from mapbench.solvers.run import Run
from mapbench.status import RELATIVE_GAP

_HEADROOM = 4
"""Times finer than CP-SAT's unit, because a second round would be charged to toulbar2."""
_VAC_THRESHOLD = 5e-8
"""Of a table's mean range. VAC then works as long as at the 7 digits with which toulbar2 reads UAI files."""


class Wcsp(NamedTuple):
    model: Model
    """With whole costs. Its cutoff is toulbar2's top."""
    unit: float
    """What a cost of 1 there is in the graph."""
    beyond: float
    """A bound on the graph's cost if nothing there is below the top."""
    vac_threshold: int
    """VAC leaves smaller costs alone."""

    def graph_bound(self, bound: float) -> float:
        return self.beyond if bound >= self.model.cutoff else bound * self.unit


def wcsp_of(run: Run, solver: str, relaxed: bool = False) -> Wcsp:
    """Totals above the best known cost or the model's cutoff are left out, which makes the unit finer.

    `relaxed` leaves room for VNS, which starts from labels that may pay the top in every table.
    """
    graph, sizes = run.graph, table_sizes(run.graph)
    if (entries := int(sizes.sum())) > limits.MAX_ENTRIES:
        raise UnsupportedModelError(
            f"{solver} needs a table for each factor, and {limits.too_many_entries(entries)}; "
            "trws and loc share tables"
        )
    places = ranges_of(graph.table_offset, sizes)
    penalties = run.rows.penalty if run.rows else np.empty(0)
    costs = np.concatenate([graph.unary, graph.tables[places] * np.repeat(graph.weight, sizes), penalties])
    table_start = starts_of(np.concatenate([graph.cardinalities, sizes, np.ones(len(penalties), np.int64)]))

    cutoff = run.model.cutoff - run.floor + 16 * sys.float_info.epsilon * abs(run.floor)
    wanted = max(0.0, min(run.best_cost, cutoff)) * (1 + 4 * RELATIVE_GAP)
    kept = costs <= min(wanted, sys.float_info.max)
    finite = np.where(kept, costs, 0)
    ceiling = min(wanted, float(np.maximum.reduceat(finite, table_start[:-1]).sum()))
    terms = len(table_start) - 1
    # The top stays below 2^52, exact in the doubles that toulbar2 prints, and a sum of tops below 2^57.
    hard_tables = int(np.logical_or.reduceat(~kept, table_start[:-1]).sum())
    room = 2 + hard_tables // 16 if relaxed else 2
    whole, unit = whole_costs(finite, room * ceiling, room * _HEADROOM * terms, run.integer_costs)
    dearest = int(np.maximum.reduceat(whole, table_start[:-1]).sum())
    top = 1 + int(min(dearest, wanted / unit))

    count, tables = graph.num_variables, terms - len(penalties)
    entries_and_penalties = np.split(np.where(kept, whole, math.inf), [table_start[tables]])
    model = Model(
        cardinalities=graph.cardinalities,
        scope_start=np.concatenate([np.arange(count), count + graph.scope_start]),
        scope_variables=np.concatenate([np.arange(count), graph.scope]),
        table_index=np.arange(tables),
        weights=np.ones(tables),
        table_start=table_start[: tables + 1],
        table_entries=entries_and_penalties[0],
        constraints=run.rows and run.rows._replace(penalty=entries_and_penalties[1]),
        cutoff=top,
    )
    return Wcsp(model, unit, wanted, max(1, int(_VAC_THRESHOLD * ceiling / terms / unit)))
