"""Dual solutions: the bound that one gives, and the labels that it rules out."""

import sys
from typing import NamedTuple

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.cuts.binary import edge_tables

_NO_PAIRS = np.empty((0, 2), np.int64)


class Dual(NamedTuple):
    """Messages as in `kernels.dual_bound`, and cycle inequalities as in `kernels.cycles`."""

    messages: Floats
    cycle_start: Ints = np.zeros(1, np.int64)
    terms: Ints = np.empty(0, np.uint32)
    multipliers: Floats = np.empty(0)

    def step(self, drop: Ints = _NO_PAIRS) -> Step:
        return {"step": "dual", "messages": self.messages, "drop": drop, **self.cycle_fields()}

    def cycle_fields(self) -> Step:
        fields = {"cycles": self.terms, "cycle_start": self.cycle_start, "multipliers": self.multipliers}
        return fields if len(self.terms) else {}

    def charged(self, graph: FactorGraph) -> tuple[FactorGraph, float, float]:
        """The graph with its cycles' costs added, the constant to take back, and their relative error."""
        if not len(self.multipliers):
            return graph, 0.0, 0.0
        # Adding multiplier · (1 - term) and taking it back as a constant keeps every cost non-negative.
        lengths, factors = np.diff(self.cycle_start), graph.num_factors
        loads = np.bincount(self.terms, np.repeat(self.multipliers, lengths), 2 * factors + len(graph.unary))
        tables = edge_tables(graph) + loads[: 2 * factors].reshape(-1, 2)[:, [0, 1, 1, 0]]
        graph = graph._replace(
            unary=graph.unary + loads[2 * factors :],
            table_offset=np.arange(0, 4 * factors, 4),
            weight=np.ones(factors),
            tables=tables.ravel(),
        )
        rounding = sys.float_info.epsilon * (np.bincount(self.terms).max() + 32)
        return graph, float(np.sum(self.multipliers * (lengths - 1))), rounding

    def bounds(self, graph: FactorGraph) -> tuple[float, Floats]:
        """A bound on the graph's cost, and one given each label. Rounding is allowed for."""
        (graph, taken, rounding), rises = self.charged(graph), np.zeros(len(graph.unary))
        bound = dual_bound(graph, self.messages, rises)
        if not np.isfinite(bound):
            return bound, np.full(len(rises), bound)
        keep = 1 - rounding - sys.float_info.epsilon * (np.bincount(graph.scope).max(initial=0) + 4)
        return bound * keep - taken / keep, (bound + rises) * keep - taken / keep
