"""The local polytope with 0-1 columns and whole costs, for the exact back ends.

Costs are rounded down to multiples of a unit, so every bound on the program holds for the graph.
A table [[a, b], [c, d]] on two binary variables needs one column and one row in place of four each:
all but |a + d - b - c| moves to the labels, and that stays on one entry e, with e >= x + y - 1.
The relaxation is as tight as before (Hammer, Hansen and Simeone 1984).
"""

import math
import sys
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of
from mapbench.polytope import local_polytope
from mapbench.runtime.thread import Leash
from mapbench.status import tolerance

HEADROOM = 32
"""The optimum may lie about this many times below the ceiling, and rounding still leave no gap."""
_LARGEST_TOTAL = 2.0**59
"""Keeps the sum of all costs, after some move to the labels, within CP-SAT's 2^62."""


@dataclass(frozen=True)
class IntegerProgram:
    """Minimise `costs @ x` over x in {0, 1} with x <= `upper`. The labels' columns come first."""

    graph: FactorGraph
    matrix: sparse.csr_array
    """Entries of ±1."""
    right_side: Ints
    equalities: int
    """So many rows hold with equality; the rest are at least their right side."""
    upper: Ints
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
        # An entry is in use when every row that holds it still lacks something.
        satisfied = self.matrix @ solution >= self.right_side
        solution[len(self.graph.unary) :] = (self.matrix.T @ satisfied)[len(self.graph.unary) :] == 0
        return solution


def integer_program(
    graph: FactorGraph, integer_costs: bool, known_cost: float, leash: Leash
) -> IntegerProgram:
    """`known_cost` is that of some labels, or +inf. No optimum holds a dearer term, so those are left out."""
    ceiling = min(known_cost, sys.float_info.max)
    pairs = np.flatnonzero(table_sizes(graph) == 4)
    tables = graph.weight[pairs, None] * graph.tables[graph.table_offset[pairs, None] + np.arange(4)]
    ends = graph.unary_start[graph.scope[graph.scope_start[pairs, None] + np.arange(2)]]
    plain = (tables <= ceiling).all(axis=1)
    pairs, tables, ends = pairs[plain], tables[plain], ends[plain]
    polytope = local_polytope(_without_factors(graph, pairs), leash.check, ceiling)

    terms = max(1, graph.num_variables + graph.num_factors)
    costs = np.concatenate([polytope.costs, tables.ravel()])
    ceiling = min(ceiling, costs.sum(), terms * costs.max(initial=0))
    costs, unit = whole_costs(costs, ceiling, terms, integer_costs)
    costs, (a, b, c, d) = costs[: len(polytope.costs)], costs[len(polytope.costs) :].reshape(-1, 4).T

    leash.check()
    # The entry left with a cost is (1, 1) if the coupling is positive, else (1, 0).
    coupling = a + d - b - c
    first, second = ends.T
    np.add.at(costs, first, a)
    np.add.at(costs, first + 1, c + np.minimum(coupling, 0))
    np.add.at(costs, second + 1, b - a)
    coupled = np.flatnonzero(coupling)
    count, width = len(coupled), len(costs) + len(coupled)
    columns = np.stack([first[coupled] + 1, (second + (coupling > 0))[coupled], np.arange(len(costs), width)])
    products = (np.tile([-1, -1, 1], count), columns.T.ravel(), 3 * np.arange(count + 1))
    matrix = polytope.matrix.tocsr().astype(np.int64)
    matrix.resize(matrix.shape[0], width)
    return IntegerProgram(
        graph,
        matrix=sparse.vstack([matrix, sparse.csr_array(products, (count, width))], format="csr"),
        right_side=np.concatenate([polytope.right_side, np.full(count, -1)]).astype(np.int64),
        equalities=matrix.shape[0],
        upper=np.concatenate([polytope.upper, np.ones(count)]).astype(np.int64),
        costs=np.concatenate([costs, np.abs(coupling[coupled])]),
        unit=unit,
        ceiling=ceiling / unit,
    )


def whole_costs(costs: Floats, ceiling: float, terms: int, integer_costs: bool) -> tuple[Ints, float]:
    """Costs in the coarsest unit that can close the gap, or else the finest that 64 bits allow."""
    needed = 1.0 if integer_costs else tolerance(ceiling / HEADROOM) / (2 * terms)
    unit = max(needed, ceiling / 2.0**53, costs.sum() / _LARGEST_TOTAL, sys.float_info.min)
    # A power of two, so that dividing by it does not round.
    unit = 2.0 ** math.ceil(math.log2(unit))
    whole = np.floor((np.rint(costs) if integer_costs else costs) / unit).astype(np.int64)
    divisor = max(1, int(np.gcd.reduce(whole)))
    return whole // divisor, unit * divisor


def _without_factors(graph: FactorGraph, factors: Ints) -> FactorGraph:
    kept = np.ones(graph.num_factors, bool)
    kept[factors] = False
    arities = np.diff(graph.scope_start)
    return graph._replace(
        scope_start=starts_of(arities[kept]),
        scope=graph.scope[np.repeat(kept, arities)],
        table_offset=graph.table_offset[kept],
        weight=graph.weight[kept],
        origin=graph.origin[kept],
    )
