"""The step between the possible costs of a binary pairwise graph, which can pass that of its entries.

Where every spin has an even number of ±1 couplings, for instance, all cuts differ by even numbers.
"""

import math

import numpy as np

from mapbench.solvers.auto.prove.cycle_relaxation import suits_cycles
from mapbench.solvers.cuts.binary import edge_tables
from mapbench.solvers.run import Run


def widen_cost_step(run: Run) -> None:
    """To the greatest common divisor of the coefficients of the cost as a polynomial in the labels."""
    graph = run.graph
    if not (run.integer_costs and run.rows is None and suits_cycles(graph)):
        return
    tables, unary = edge_tables(graph), graph.unary.reshape(-1, 2)
    if run.is_exact(4 * (tables.sum() + unary.sum())):
        corner, across, down, far = tables.T
        lines = np.bincount(
            graph.scope, np.stack([down - corner, across - corner], axis=1).ravel(), len(unary)
        )
        coefficients = np.append(far - down - across + corner, unary[:, 1] - unary[:, 0] + lines)
        run.possible_cost = int(corner.sum() + unary[:, 0].sum())
        run.cost_step = math.lcm(run.cost_step, int(np.gcd.reduce(coefficients.astype(np.int64))) or 1)
