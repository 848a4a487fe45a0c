"""The bound that any multipliers of cliques and constraints give, however they were found.

Each row's multiplier times its terms joins the labels' costs, and times its side is taken back. A soft row
also takes back what its largest violation, times the multiplier, has above its penalty.
"""

import math
import sys
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mapbench.certificates.certificate import Step
from mapbench.kernels.dual_bound import sum_rounded_down
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Floats
from mapbench.polytope import Rows
from mapbench.solvers.auto.prove.duals import Dual

_EPSILON = sys.float_info.epsilon


class RowDual(NamedTuple):
    tables: Dual
    cliques: sparse.csr_array
    clique_multipliers: Floats
    """None is negative."""
    rows: Rows
    row_multipliers: Floats
    """Positive on a row's upper side, and negative on its lower."""

    def steps(self, graph: FactorGraph) -> list[Step]:
        step = self.tables.step()
        if len(self.clique_multipliers):
            # A proof counts only the labels of variables that have a choice.
            places = np.cumsum(np.repeat(graph.cardinalities > 1, graph.cardinalities)) - 1
            step["cliques"], step["clique_start"] = places[self.cliques.indices], self.cliques.indptr
            step["clique_multipliers"] = self.clique_multipliers
        return (
            [{"step": "rows", "multipliers": self._usable()}, step] if len(self.row_multipliers) else [step]
        )

    def bound(self, graph: FactorGraph) -> float:
        """Less all that rounding can have added. -inf if a number is not finite."""
        rows, of_rows = self.rows, self._usable()
        multipliers = np.append(self.clique_multipliers, of_rows)
        if not np.abs(multipliers).max(initial=0) < 1e200:
            return -math.inf
        if not multipliers.any():
            return self.tables.bounds(graph)[0]
        terms = sparse.vstack([self.cliques, rows.matrix], format="csr").T
        roundings = _EPSILON * (np.bincount(terms.indices, minlength=len(graph.unary)) + 4)
        unary = graph.unary * (1 - 4 * _EPSILON) + terms @ multipliers
        unary -= roundings * (abs(terms) @ np.abs(multipliers))
        if (minima := np.minimum.reduceat(unary, graph.unary_start[:-1])).max(initial=0) == math.inf:
            return math.inf
        rest = self.tables.bounds(graph._replace(unary=unary - np.repeat(minima, graph.cardinalities)))[0]

        used = np.flatnonzero(of_rows)
        is_upper, (lowest, highest) = of_rows > 0, rows.reach(graph.cardinalities)
        sides, extremes = np.where(is_upper, [rows.upper, highest], [rows.lower, lowest])[:, used]
        excess = rows.penalty[used] * (1 - 2 * _EPSILON) - of_rows[used] * (extremes - sides) * (
            1 + 2 * _EPSILON
        )
        taken = [-self.clique_multipliers, -of_rows[used] * sides, np.minimum(excess, 0)]
        # The tables' allowance for rounding is relative, and so lowers only a positive bound.
        return sum_rounded_down(np.concatenate([[min(rest, 2 * rest)], minima, *taken]))

    def without_costs(self, graph: FactorGraph) -> float:
        """The bound if all that is allowed is free. If that is positive, nothing is feasible (Farkas)."""
        unary, tables, penalty = (
            np.where(costs < np.inf, 0.0, np.inf) for costs in (graph.unary, graph.tables, self.rows.penalty)
        )
        free = self._replace(rows=self.rows._replace(penalty=penalty))
        return free.bound(graph._replace(unary=unary, tables=tables))

    def _usable(self) -> Floats:
        """A back end's tolerance can leave a multiplier on a side that its row does not have."""
        sides = np.where(self.row_multipliers > 0, self.rows.upper, self.rows.lower)
        return np.where(np.isfinite(sides), self.row_multipliers, 0)
