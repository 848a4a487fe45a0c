"""Labels from a point of the relaxation, or from no more than the tables."""

import numpy as np

from mapbench.kernels.dual_bound import message_starts
from mapbench.kernels.factor_graph import cheapest_labels
from mapbench.kernels.messages.decoding import Guide
from mapbench.kernels.messages.min_sum import scratch_for
from mapbench.kernels.reduction.propagation import arc_consistent
from mapbench.model.arrays import Floats
from mapbench.solvers.local.icm import descend, forbidden_price
from mapbench.solvers.messages.rounder import Rounder
from mapbench.solvers.run import Run

SETTLED = 1 - 1e-6
"""A label with this much mass is the relaxation's own choice."""
_POLISH_SWEEPS = 20


def offer_greedy_labels(run: Run) -> None:
    """A feasible cost tells which entries are too dear to matter, and sets the scale of the rest."""
    if not run.out_of_time:
        offer_rounded_labels(run, np.zeros(len(run.graph.unary)), np.zeros(message_starts(run.graph)[-1]))


def offer_rounded_labels(run: Run, marginals: Floats, messages: Floats) -> None:
    """Fix the surest variables first, keeping arc consistency, then polish one variable at a time."""
    if run.rows:
        # What follows sees only the tables.
        cheapest_labels(run.graph.unary_start, -marginals, heaviest := run.initial_labels())
        run.offer(heaviest)
    if (graph := arc_consistent(run.graph, run.incidence, run.slices())) is None:
        return
    sureness = np.minimum(np.maximum.reduceat(marginals, graph.unary_start[:-1]), SETTLED)
    is_overruled = np.repeat(sureness == SETTLED, graph.cardinalities) & (marginals < SETTLED)
    # Optimal messages make all labels in use tie, so mass decides among near ties.
    bias = (
        2 * forbidden_price(graph) * is_overruled
        - 1e-9 * np.abs(messages).sum() / max(1, len(messages)) * marginals
    )
    guide = Guide(
        graph, run.incidence, message_starts(graph), messages, -1.0, np.empty(0), scratch_for(graph)
    )
    order = np.argsort(-sureness.round(6), kind="stable").astype(np.int32)
    rounder = Rounder(graph._replace(unary=graph.unary + bias), run.incidence, order, guide)
    if (labels := rounder.round(run.slices())) is not None:
        if graph.num_factors:
            descend(run.part(run.graph), labels, _POLISH_SWEEPS)
        run.offer(labels)
