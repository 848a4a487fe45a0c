"""Elimination in exact integers, for models whose costs cancel or span more digits than a float has.

It rewrites the energy as its minimum plus one table for each variable, each with a 0 for any labels of
the later variables. Penalties and offsets are then gone from all that matters, and floats suffice again.
"""

import contextlib
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mapbench.certificates.elimination import MAX_EXACT_BUCKET, eliminate
from mapbench.certificates.problem import Factor, whole_problem
from mapbench.certificates.survey import survey
from mapbench.certificates.units import Units
from mapbench.kernels.factor_graph import table_sizes, total_cost
from mapbench.kernels.normal_form import normal_form
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits
from mapbench.status import Exact

BRIEF_WORK = 3e7
"""Table entries: a few seconds in Python's integers."""
_ENTRIES_PER_TABLE = 400
"""What handling one table costs, however small."""
_ENTRIES_PER_SECOND = 1e7
_BYTES_PER_ENTRY = 120


@dataclass(frozen=True)
class Rebalanced:
    optimum: Exact
    tables: list[Factor]
    """In floats, and in the order of elimination. Each has its own variable first."""

    def labels(self, count: int) -> Ints:
        labels = np.zeros(count, np.int32)
        for (variable, *later), table in reversed(self.tables):
            labels[variable] = table[(slice(None), *labels[later])].argmin()
        return labels

    def run_like(self, run: Run) -> Run:
        """A run on the same variables and energies. The model must be feasible."""
        form = normal_form(Model.from_factors(run.graph.cardinalities, self.tables))
        precise = run.part(form.graph)
        precise.baseline = form.baseline._replace(floor=Fraction(self.optimum))
        precise.details = run.details
        return precise


def rebalanced(run: Run, budget: float = BRIEF_WORK) -> Rebalanced | None:
    """None if that takes more than `budget` table entries, or more time or memory than there is."""
    model, graph = run.model, run.graph
    reading = _ENTRIES_PER_TABLE * (model.num_factors + graph.num_variables) + float(table_sizes(graph).sum())
    budget = min(budget, _ENTRIES_PER_SECOND * run.seconds_left) - reading - len(model.table_entries)
    plan = cheap_order(run, budget) if budget > 1 else None
    if plan is None or plan.largest_bucket > MAX_EXACT_BUCKET:
        return None
    entries = plan.message_entries + plan.largest_bucket + len(model.table_entries)
    if not fits(_BYTES_PER_ENTRY * entries + 32 * plan.operations + 4 * reading):
        return None
    problem = whole_problem(model, Units.holding(survey(model).smallest))
    one, tables = 1 << problem.units.bits, []

    def take(bucket: Factor) -> None:
        if run.out_of_time:
            raise OutOfTime
        scope, total = bucket
        allowed = total < math.inf
        rises = (np.where(allowed, total, 0) - np.where(allowed, total.min(axis=0, keepdims=True), 0)) / one
        names = tuple(problem.names[list(scope)].tolist())
        tables.append((names, np.where(allowed, rises.astype(np.float64), np.inf)))

    order = problem.variables(plan.order[graph.cardinalities[plan.order] > 1]).tolist()
    with contextlib.suppress(OutOfTime, MemoryError):
        left = eliminate(problem.tables(), order, visit=take)
        lowest = problem.constant + sum(table.item() for _, table in left)
        optimum = Fraction(lowest, one) + Fraction(model.constant) if lowest < math.inf else math.inf
        return Rebalanced(optimum, tables)
    return None


def settle_exactly(run: Run, takes_labels: bool) -> None:
    """Give the run the exact optimum and its proof, if those are cheap."""
    if (exact := rebalanced(run)) is None:
        return
    labels = exact.labels(run.graph.num_variables)
    with run.lock:
        if not run.is_closed:
            if takes_labels:
                run.keep(labels, total_cost(run.graph, labels))
            run.exact_optimum, run.bound_source = exact.optimum, BoundSource.EXACT_METHOD
            order = np.array([scope[0] for scope, _ in exact.tables], np.int32)
            run.proof = [[{"step": "solve", "variables": order}]], run.bound
