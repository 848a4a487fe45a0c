"""The minimum cut of a submodular graph, and the bound that its flow proves."""

import math
import sys
from collections.abc import Iterable

import numpy as np

from mapbench.kernels.cuts.loading import load_graph
from mapbench.kernels.cuts.max_flow import maximise_flow
from mapbench.kernels.cuts.network import SOURCE, network_for
from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.factor_graph import cheapest_labels
from mapbench.kernels.normal_form import EXACT_INTEGERS
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.cuts.binary import Submodular, edge_tables
from mapbench.spare_memory import fits
from mapbench.status import tolerance

_ROUNDOFF = sys.float_info.epsilon / 2
# Weighting and normalising the tables, and the products in `Cut.bound`.
_FIXED_STEPS = 8
_CHECKING_BYTES = 250
"""For each edge, to turn its flow into messages."""


class Cut:
    """Its labels and its bound are valid at any time, and optimal once `maximise` has returned True."""

    def __init__(self, form: Submodular) -> None:
        self.graph, self.flips, self._form_error = form
        self.network = network_for(self.graph.num_variables, self.graph.scope)
        self._arc_of_edge = np.empty(self.graph.num_factors, np.uint32)
        self._table_error = load_graph(self.graph, self.flips, self.network, self._arc_of_edge)

    def maximise(self, budgets: Iterable[int]) -> bool:
        return maximise_flow(self.network, np.arange(self.graph.num_variables, dtype=np.uint32), budgets)

    def labels(self) -> Ints:
        graph = self.graph
        labels = ((self.network.tree == SOURCE) ^ self.flips).astype(np.int32)
        if (graph.cardinalities != 2).any():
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
        steps = 6 * int(np.diff(self.network.nodes["first"]).max(initial=0)) + _FIXED_STEPS
        error = steps * _ROUNDOFF + self._table_error + self._form_error
        bound = flow * (1 - error) - 2 * _ROUNDOFF * float(self.network.state["exposed"][0])
        if flow - bound > tolerance(flow) / 2 and fits(_CHECKING_BYTES * self.graph.num_factors):
            # After millions of steps the worst case is too coarse, so the flow is checked instead.
            bound = max(bound, dual_bound(self.graph, self.messages()) * (1 - self._form_error))
        return bound

    def messages(self) -> Floats:
        """The flow as messages on `graph`, for `dual_bound`.

        They are zero where forbidden entries hide an edge's flow, which weakens the bound.
        """
        flips = self.flips[self.graph.scope].reshape(-1, 2)
        order = np.arange(4) ^ (2 * flips[:, :1] + flips[:, 1:])
        a, b, c, d = np.take_along_axis(edge_tables(self.graph), order, axis=1).T
        forward = self.network.arcs[self._arc_of_edge]
        backward = self.network.arcs[forward["sister"]]
        with np.errstate(invalid="ignore"):
            # The smaller capacity holds the flow to more digits.
            share = np.where(c <= b, c - forward["residual"] - a, backward["residual"] - b + d)
            messages = np.stack([np.zeros_like(a), share, a, d - share], axis=1)
        messages[~np.isfinite(messages).all(axis=1)] = 0
        pairs = messages.reshape(-1, 2)
        return np.where(flips.reshape(-1, 1), pairs[:, ::-1], pairs).ravel()
