"""A graph as a 0-1 program with whole costs, for the exact back ends.

Costs are rounded down to multiples of a unit, so every bound on the program holds for the graph. Each table
takes its `compact` form, or else its part of the local polytope, and cliques hold the forbidden pairs.
Any other table [[a, b], [c, d]] on two binary variables moves all but |a + d - b - c| to the labels, and that
stays on one entry. The relaxation is as tight as before (Hammer, Hansen and Simeone 1984).
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Floats, Ints, ranges_of
from mapbench.polytope import Rows, local_polytope
from mapbench.solvers.programs.cliques import Cliques
from mapbench.solvers.programs.compact import compact_rows
from mapbench.solvers.programs.entries import Entries, with_factors
from mapbench.status import tolerance

HEADROOM = 32
"""The optimum may lie about this many times below the ceiling, and rounding still leave no gap."""
_LARGEST_TOTAL = 2.0**59
"""Keeps the sum of all costs, after some move to the labels, within CP-SAT's 2^62."""


@dataclass(frozen=True)
class IntegerProgram:
    """Minimise `costs @ x` over 0-1 x <= `allowed`, with `lower <= matrix @ x <= upper`.

    The columns are the labels, then entries of tables, then the switches of soft rows.
    """

    graph: FactorGraph
    matrix: sparse.csr_array
    """Whole numbers, as are the finite sides."""
    lower: Floats
    upper: Floats
    allowed: Ints
    first_switch: int
    costs: Ints
    unit: float
    """What a cost of 1 here is in the graph."""
    ceiling: float
    """In units: at least the optimum, and the size of the dearest term."""

    def labels_of(self, solution: Floats | Ints) -> Ints:
        starts, ranks = self.graph.unary_start, ranges_of(0, self.graph.cardinalities)
        return np.maximum.reduceat(ranks * (solution[: starts[-1]] > 0.5), starts[:-1])

    def solution_of(self, labels: Ints) -> Ints:
        solution = np.zeros(len(self.costs), np.int64)
        solution[self.graph.unary_start[:-1] + labels] = 1
        # An entry is in use when all its rows still lack something, and a switch when any does.
        totals, holders = self.matrix @ solution, abs(self.matrix).T
        is_met = (self.lower <= totals) & (totals <= self.upper)
        entries, switches = slice(len(self.graph.unary), self.first_switch), slice(self.first_switch, None)
        solution[entries], solution[switches] = (
            (holders @ is_met)[entries] == 0,
            (holders @ ~is_met)[switches] > 0,
        )
        return solution


def integer_program(
    graph: FactorGraph, rows: Rows, integer_costs: bool, known_cost: float, check: Callable[[], None]
) -> IntegerProgram:
    """`known_cost` is that of some labels, or +inf. No optimum holds a dearer term, so those are left out."""
    ceiling = min(known_cost, sys.float_info.max)
    entries = Entries(graph, ceiling)
    compact, is_compact = compact_rows(entries)
    is_folded = ~is_compact & (entries.sizes == 4) & (entries.forbidden <= 1)
    parts = [
        rows._replace(penalty=np.where(rows.penalty > ceiling, np.inf, rows.penalty)),
        entries.over_labels(compact),
        Cliques(graph, entries.forbidden_pairs(is_compact | is_folded)).covering(check),
    ]
    polytope = local_polytope(with_factors(graph, ~(is_compact | is_folded)), check, ceiling)
    first_switch = len(polytope.costs)
    polytope = polytope.with_rows(Rows.stacked(parts), graph.cardinalities)[0]

    tables = entries.costs[entries.spread(is_folded)]
    terms = max(1, graph.num_variables + graph.num_factors + np.isfinite(rows.penalty).sum())
    costs = np.concatenate([polytope.costs, np.where(tables <= ceiling, tables, 0)])
    is_forbidden = (tables > ceiling).reshape(-1, 4)
    ceiling = min(ceiling, costs.sum(), terms * costs.max(initial=0))
    costs, unit = whole_costs(costs, ceiling, terms, integer_costs)
    costs, whole_tables = costs[: len(polytope.costs)], costs[len(polytope.costs) :].reshape(-1, 4)

    check()
    ends = graph.unary_start[graph.scope[graph.scope_start[:-1][is_folded, None] + np.arange(2)]]
    products, couplings = _folded(whole_tables, is_forbidden, ends, costs, len(graph.unary))
    polytope = polytope.with_rows(products, graph.cardinalities)[0]
    return IntegerProgram(
        graph,
        matrix=polytope.matrix.tocsr().astype(np.int64),
        lower=polytope.lower,
        upper=polytope.upper,
        allowed=polytope.allowed.astype(np.int64),
        first_switch=first_switch,
        costs=np.concatenate([costs, couplings]),
        unit=unit,
        ceiling=ceiling / unit,
    )


def _folded(tables: Ints, is_forbidden: Ints, ends: Ints, costs: Ints, labels: int) -> tuple[Rows, Ints]:
    """Move what 2×2 tables can to the labels' `costs`. Returns a soft row for each rest, and its cost."""
    signs = np.array([1, -1, -1, 1])
    # A forbidden entry may have any cost, so it gets the one that leaves no rest.
    a, b, c, d = (tables - is_forbidden * signs * (tables @ signs)[:, None]).T
    coupling, (first, second) = a + d - b - c, ends.T
    np.add.at(costs, first, a)
    np.add.at(costs, first + 1, c + np.minimum(coupling, 0))
    np.add.at(costs, second + 1, b - a)
    # The entry left with a cost is (1, 1) if the coupling is positive, else (1, 0).
    pairs = np.stack([first + 1, second + (coupling > 0)], axis=1)[coupling != 0]
    rows = Rows.of(2 * np.arange(len(pairs) + 1), pairs.ravel(), 1, labels, -np.inf, 1, 1)
    return rows, np.abs(coupling[coupling != 0])


def whole_costs(costs: Floats, ceiling: float, terms: int, integer_costs: bool) -> tuple[Ints, float]:
    """Costs in the coarsest unit that can close the gap, or else the finest that 64 bits allow."""
    needed = 1.0 if integer_costs else tolerance(ceiling / HEADROOM) / (2 * terms)
    unit = max(needed, ceiling / 2.0**53, costs.sum() / _LARGEST_TOTAL, sys.float_info.min)
    # A power of two, so that dividing by it does not round.
    unit = 2.0 ** math.ceil(math.log2(unit))
    whole = np.floor((np.rint(costs) if integer_costs else costs) / unit).astype(np.int64)
    divisor = max(1, int(np.gcd.reduce(whole)))
    return whole // divisor, unit * divisor
