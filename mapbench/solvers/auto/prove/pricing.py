"""Where the tables alone are easy: solve them, and put a price on the one constraint that they may break."""

import math
import sys
from collections.abc import Generator

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.solvers.auto import opening
from mapbench.solvers.cuts.binary import is_plainly_submodular
from mapbench.solvers.cuts.mincut import MinCut
from mapbench.solvers.run import Run

_MOST_PRICES = 40


def rounds(run: Run) -> Generator[None, None, None]:
    """Each price is where the latest labels that break the row cost as much as the latest that keep it."""
    graph, rows = run.graph, run.rows
    assert rows is not None
    labels = _solved(run, 0, 0.0, 0.0)
    broken = [] if labels is None else [r for r in rows.broken(labels) if rows.penalty[r] == math.inf]
    if labels is None or len(broken) != 1:
        return
    (row,), lines = broken, dict[bool, tuple[float, float]]()
    sign, side = (1, rows.upper[row]) if rows.sums(labels)[row] > rows.upper[row] else (-1, rows.lower[row])
    largest = np.abs(rows.coefficients[rows.start[row] : rows.start[row + 1]]).max(initial=1)
    price = (graph.unary.max(where=graph.unary < np.inf, initial=0) or 1.0) / largest
    for _ in range(_MOST_PRICES):
        yield
        excess = sign * (rows.sums(labels)[row] - side)
        if excess == 0 or excess in (known for known, _ in lines.values() if len(lines) == 2):
            return
        lines[excess > 0] = excess, total_cost(graph, labels)
        if len(lines) == 2:
            (over, cheap), (under, dear) = lines[True], lines[False]
            price = max(0.0, (dear - cheap) / (over - under))
        if (labels := _solved(run, row, sign * price, side)) is None:
            return
        price *= 8


def _solved(run: Run, row: int, price: float, side: float) -> Ints | None:
    """The best labels of the tables plus price · (the row's sum - side), which bounds the model."""
    graph, rows = run.graph, run.rows
    assert rows is not None
    terms, unary = slice(*rows.start[row : row + 2]), graph.unary.copy()
    prices = price * rows.coefficients[terms]
    unary[graph.unary_start[rows.variables[terms]] + rows.labels[terms]] += prices
    lowest = np.minimum.reduceat(unary, graph.unary_start[:-1])
    if np.isinf(lowest).any():
        return None
    priced = graph._replace(unary=unary - np.repeat(lowest, graph.cardinalities))
    part = run.part(priced, integer_costs=run.integer_costs and not price)
    part.links, part.wants_proof = run.links, run.wants_proof
    if is_plainly_submodular(priced):
        MinCut().search(part)
    elif not opening.eliminated_at_once(part):
        return None
    if part.best is None:
        return None
    run.offer(part.best)
    shift = math.fsum([*lowest.tolist(), -price * side])
    sizes = part.bound + float(np.abs(prices).sum() + np.abs(lowest).sum()) + abs(price * side)
    shift -= 8 * sys.float_info.epsilon * sizes
    run.raise_bound(part.bound + shift, BoundSource.EXACT_METHOD)
    if part.proof and (shown := run.safe_bound(part.proof[1] + shift)) > (run.proof[1] if run.proof else 0):
        (first, *others), multipliers = part.proof[0], price * (np.arange(rows.num_rows) == row)
        run.proof = [[{"step": "rows", "multipliers": multipliers}, *first], *others], shown
    run.pause()
    return part.best
