"""Max-product belief propagation on the factor graph."""

from dataclasses import dataclass

import numpy as np

from mapbench.kernels.dual_bound import message_starts
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.decoding import Guide
from mapbench.kernels.messages.factor_network import factor_network, write_multipliers
from mapbench.kernels.messages.forms import Forms
from mapbench.kernels.messages.min_sum import FactorViews, scratch_for
from mapbench.kernels.messages.order import sweep_order
from mapbench.kernels.messages.schedules import Update
from mapbench.kernels.messages.wiring import wiring_of
from mapbench.solvers.messages.bounds import report_dual_bound
from mapbench.solvers.messages.max_product import MaxProduct, Setup
from mapbench.solvers.messages.rounder import Rounder
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Bp(MaxProduct):
    """Max-product on the factor graph: exact on a forest, and a heuristic with cycles.

    Kschischang, Frey and Loeliger, "Factor graphs and the sum-product algorithm", 2001.
    """

    name = "bp"

    def set_up(self, run: Run, graph: FactorGraph, forms: Forms, update: Update) -> Setup:
        starts, scratch = message_starts(graph), scratch_for(graph)
        order, is_forest = sweep_order(graph.scope_start, graph.scope, run.incidence)
        network = factor_network(FactorViews(graph, starts, forms, scratch))
        wiring = wiring_of(graph.scope_start, graph.scope, run.incidence, order, starts)
        guide = Guide(graph, run.incidence, starts, wiring.sent, 1.0, wiring.received, scratch)
        rounder = Rounder(graph, run.incidence, order, guide)

        def decode(last: bool) -> None:
            rounder.offer_to(run)
            # Only once: the bound reads whole tables, which the messages of Potts and truncated ones do not.
            if last:
                multipliers = np.empty_like(wiring.received)
                write_multipliers(network, wiring, multipliers)
                report_dual_bound(run, graph, multipliers)

        return Setup(network, wiring, is_forest, decode)
