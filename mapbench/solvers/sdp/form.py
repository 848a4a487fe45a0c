"""A run's graph as the checker's quadratic form, and the way back for labels and bounds."""

import math
from fractions import Fraction

import numpy as np
from scipy import sparse

from mapbench.certificates.certificate import Step
from mapbench.certificates.quadratic import Watch
from mapbench.certificates.semidefinite import COST_BITS, spin_form
from mapbench.kernels.sdp.mixing import Rows, descend_lanes
from mapbench.kernels.sdp.vectors import Reals
from mapbench.kernels.support.lanes import LANES
from mapbench.result import BoundSource
from mapbench.solvers.cuts.binary import edge_tables
from mapbench.solvers.run import Run
from mapbench.status import rounded_down

_SPARE_BITS = 3
"""Of the checker's room. The multipliers grow into them."""
_DESCENT_SWEEPS = 12


class Form:
    """Its *values* are those of sᵀCs, in whole units. No labels cost less than their value says."""

    def __init__(self, run: Run, watch: Watch) -> None:
        graph, self.run = run.graph, run
        self._is_free = graph.cardinalities == 2
        firsts = graph.unary_start[:-1]
        costs = [graph.unary[firsts[self._is_free, None] + np.arange(2)], edge_tables(graph)]
        minima = [table.min(axis=1) for table in costs]
        self.floor = math.fsum(np.concatenate([graph.unary[firsts[~self._is_free]], *minima]))
        costs = [
            table - np.where(least < np.inf, least, 0)[:, None]
            for table, least in zip(costs, minima, strict=True)
        ]
        watch(0)
        highest = sum(float(table.sum(where=table < np.inf)) for table in costs)
        self._cap = 2 * min(run.best_cost, highest) or 1.0
        """No better labels pay more, so a penalty above this would only add to the rounding."""
        costs = [np.minimum(table, self._cap) for table in costs]
        self._largest = max(float(table.max()) for table in costs)
        self._exponent = math.frexp(sum(table.sum() for table in costs))[1] + _SPARE_BITS - COST_BITS
        unary, tables = (np.ldexp(table, -self._exponent).astype(np.int64) for table in costs)
        ends = (np.cumsum(self._is_free) - 1)[graph.scope].reshape(-1, 2)
        self._has_fields = bool((unary[:, 0] != unary[:, 1]).any() or (tables != tables[:, ::-1]).any())
        watch(0)
        self.matrix, self._constant = spin_form(unary, ends, tables, self._has_fields)
        self.count = self.matrix.shape[0]
        watch(0)
        rows = sparse.csr_array(self.matrix)
        self.scale = float(np.abs(rows.data).max(initial=1))
        """Of `rows`, in units."""
        indices = (rows.indptr.astype(np.int64), rows.indices.astype(np.int32))
        self.rows = Rows(*indices, (rows.data / self.scale).astype(np.float32))
        self._unit = Fraction(2) ** self._exponent / 8

    @property
    def is_outdated(self) -> bool:
        """Whether better labels allow a much lower cap."""
        return 0 < 8 * self.run.best_cost < self._largest

    def value_of(self, cost: float) -> int:
        """Or, for a cost beyond any feasible labels', a value that shows that there are none."""
        excess = Fraction(min(cost - self.floor, 0.75 * self._cap))
        return math.ceil(excess / self._unit) - self._constant

    def report(self, value: int, tree: list[Step]) -> None:
        run, bound = self.run, self.floor + rounded_down((self._constant + value) // 8 * 8 * self._unit)
        run.raise_bound(bound, BoundSource.DUAL)
        if run.wants_proof and run.safe_bound(bound) > (run.proof[1] if run.proof else 0):
            units = {
                "exponent": self._exponent,
                "cap": math.floor(math.ldexp(self._largest, -self._exponent)),
            }
            step = {"step": "sdp", **units, "fields": self._has_fields, "tree": tree}
            run.proof = [[step]], run.safe_bound(bound)

    def round(self, vectors: Reals) -> None:
        """Cut the vectors by a hyperplane in each lane, descend from all, and offer the best."""
        sides = vectors @ self.run.rng.standard_normal((vectors.shape[1], LANES), np.float32)
        spins, energies = np.where(sides > 0, np.float32(1), np.float32(-1)), np.empty(LANES, np.float32)
        for _ in range(_DESCENT_SWEEPS):
            if not descend_lanes(self.rows, spins, energies) or self.run.out_of_time:
                break
        best, labels = spins[:, energies.argmin()], np.zeros(len(self._is_free), np.int32)
        labels[self._is_free] = (best[:-1] == best[-1]) if self._has_fields else best > 0
        self.run.offer(labels)
