"""The minimum cut of a submodular graph, and the bound that its flow proves."""

import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from mapbench.kernels.cuts.loading import load_graph, read_messages
from mapbench.kernels.cuts.max_flow import maximise_flow
from mapbench.kernels.cuts.network import SOURCE, network_for
from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.factor_graph import FactorGraph, cheapest_labels
from mapbench.kernels.normal_form import EXACT_INTEGERS
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.cuts.binary import Submodular
from mapbench.spare_memory import fits
from mapbench.status import tolerance

_ROUNDOFF = sys.float_info.epsilon / 2
# Weighting and normalising the tables, and the products in `Cut.bound`.
_FIXED_STEPS = 8
CHECKING_BYTES = 120
"""For each edge, to turn its flow into messages."""
_FORBIDDEN = 1e295
"""Above any total of a model."""


class Cut:
    """Its labels and its bound are valid at any time, and optimal once `maximise` has returned True."""

    def __init__(self, form: Submodular, cap: float = math.inf) -> None:
        """No term of an edge is above `cap`, which leaves a minimum below it as it is."""
        (self.graph, self.flips, self._form_error), self._cap = form, cap
        self.network = network_for(self.graph.num_variables, self.graph.scope)
        self._arc_of_edge = np.empty(self.graph.num_factors, np.uint32)
        self._table_error = load_graph(self.graph, self.flips, cap, self.network, self._arc_of_edge)

    def maximise(self, budgets: Iterable[int]) -> bool:
        return maximise_flow(self.network, np.arange(self.graph.num_variables, dtype=np.uint32), budgets)

    def labels(self) -> Ints:
        graph = self.graph
        labels = ((self.network.tree == SOURCE) ^ self.flips).astype(np.int32)
        if np.count_nonzero(graph.cardinalities != 2):
            cheapest = np.empty_like(labels)
            cheapest_labels(graph.unary_start, graph.unary, cheapest)
            np.copyto(labels, cheapest, where=graph.cardinalities != 2)
        return labels

    def bound(self, integer_costs: bool) -> float:
        """The flow, less all that rounding can have added to it."""
        flow = self.network.flow
        if flow == math.inf or (integer_costs and flow < EXACT_INTEGERS and self._table_error == 0):
            return flow
        # Before the first path, a term is rounded a few times for each arc at its node.
        steps = 6 * int(self.network.state["most_arcs"][0]) + _FIXED_STEPS
        error = steps * _ROUNDOFF + self._table_error + self._form_error
        bound = flow * (1 - error) - 2 * _ROUNDOFF * float(self.network.state["exposed"][0])
        if flow - bound > tolerance(flow) / 2 and fits(CHECKING_BYTES * self.graph.num_factors):
            # After millions of steps the worst case is too coarse, so the flow is checked instead.
            bound = max(bound, dual_bound(self.graph, self.messages()) * (1 - self._form_error))
        return bound

    def messages(self, budgets: Iterable[int] = ()) -> Floats:
        """The flow as messages on `graph`, for `dual_bound` and for a certificate's `dual` step.

        Forbidden or huge entries hide an edge's flow, which weakens the bound. Given `budgets`, a maximal
        flow is then found again with those entries lowered.
        """
        messages, cap = np.empty(4 * self.graph.num_factors), 2 * self.network.flow
        largest = read_messages(self.graph, self.flips, self._cap, self.network, self._arc_of_edge, messages)
        if budgets and largest > cap:
            lowered = Cut(Submodular(self.graph, self.flips), cap)
            if lowered.maximise(budgets):
                return lowered.messages()
        return messages


def dual_proof(graph: FactorGraph, messages: Floats) -> tuple[list[list[dict[str, Any]]], float]:
    """One `dual` step, and the bound that a checker gets from it at least."""
    # Forbidden labels stay in the edges' minima here, which can only lower the bound.
    bound = dual_bound(graph._replace(unary=np.minimum(graph.unary, _FORBIDDEN)), messages)
    return [[{"step": "dual", "messages": messages, "cycles": [], "multipliers": [], "drop": []}]], bound
