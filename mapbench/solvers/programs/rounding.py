"""Labels from a point of the relaxation, or from no more than the tables."""

import numpy as np

from mapbench.kernels.dual_bound import message_starts
from mapbench.kernels.factor_graph import table_sizes
from mapbench.kernels.rounding import DEPTH, SETTLED, Dive, Guide, advance_dive, polish
from mapbench.model.arrays import Floats
from mapbench.solvers.run import Run

_SCANS_PER_VARIABLE_OF_A_FACTOR = 10
_EXTRA_WORK = 200_000
_POLISH_SWEEPS = 20


def offer_greedy_labels(run: Run) -> None:
    """A feasible cost tells which entries are too dear to matter, and sets the scale of the rest."""
    if not run.out_of_time:
        offer_rounded_labels(run, np.zeros(len(run.graph.unary)), np.zeros(message_starts(run.graph)[-1]))


def offer_rounded_labels(run: Run, marginals: Floats, messages: Floats) -> None:
    """Fix the surest variables first, keeping arc consistency, then polish one variable at a time.

    The search backs up from dead ends, but gives up after work proportional to the tables' size.
    """
    graph = run.graph
    variables, factors = graph.num_variables, graph.num_factors
    sureness = np.minimum(np.maximum.reduceat(marginals, graph.unary_start[:-1]), SETTLED)
    guide = Guide(marginals, message_starts(graph), messages, np.argsort(-sureness.round(6), kind="stable"))
    dive = Dive(
        labels=run.cheapest_labels(),
        alive=graph.unary < np.inf,
        removed=np.empty(len(marginals), np.int64),
        removed_before=np.empty(variables, np.int64),
        pending=np.arange(factors, dtype=np.int64),
        is_pending=np.ones(factors, bool),
        lowest=np.empty(len(messages)),
        odometer=np.zeros(64, np.int64),
        counts=np.array([0, 0, factors], np.int64),
    )
    one_pass = len(marginals) + int(table_sizes(graph) @ np.diff(graph.scope_start))
    allowance = _SCANS_PER_VARIABLE_OF_A_FACTOR * one_pass + _EXTRA_WORK
    for work in run.slices():
        work = min(work, allowance)
        allowance -= work - advance_dive(graph, run.incidence, guide, dive, work)
        if allowance <= 0 or not 0 <= dive.counts[DEPTH] < variables:
            break
    for _ in range(_POLISH_SWEEPS):
        if run.out_of_time or not polish(graph, run.incidence, dive.labels):
            break
    run.offer(dive.labels)
