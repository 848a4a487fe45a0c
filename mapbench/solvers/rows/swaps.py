"""`tabu` under counts such as "exactly k". Each is a square that no flip can pay for, so flips pair up."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.spins.spin_graph import has_spin_form, spin_graph
from mapbench.model.arrays import Floats, Ints
from mapbench.model.rewriting import Slots
from mapbench.runtime.memory import bytes_needed, require_room
from mapbench.solvers.local import tabu
from mapbench.solvers.run import Run

_FEW_PAIRS, _PAIRS_PER_FACTOR = 1_000_000, 2
"""The squares may add so many pairs."""
_BYTES_PER_PAIR = 150


def rounds(run: Run) -> Generator[None, None, None]:
    """None, unless the model is binary and pairwise, under hard counts that are equalities or just one.

    An inequality is held at the count of the best labels.
    """
    graph, rows = run.graph, run.rows
    if rows is None or not (graph.num_factors and has_spin_form(graph)):
        return
    slots = Slots(rows, graph.cardinalities)
    counts, sizes = np.flatnonzero(slots.may_break), np.diff(slots.slot_start)
    without, slopes = slots.values(np.arange(len(slots.row)), 2).T
    slopes, pairs = slopes - without, float(np.square(sizes[counts]).sum()) / 2
    are_equalities = (rows.lower == rows.upper)[counts].all()
    # A row's common divisor is that of its coefficients, which may be on both labels.
    unit = np.bincount(slots.row, np.abs(slopes), rows.num_rows) / np.maximum(sizes, 1)
    if not (
        (are_equalities or len(counts) == 1)
        and (np.isinf(rows.penalty) & (sizes > 0))[counts].all()
        and ((np.abs(slopes) == unit[slots.row]) & (slopes != 0))[slots.may_break[slots.row]].all()
        and pairs <= _FEW_PAIRS + _PAIRS_PER_FACTOR * graph.num_factors
    ):
        return
    require_room("tabu", graph, needed=bytes_needed("tabu", graph) + _BYTES_PER_PAIR * pairs)
    base = np.bincount(slots.row, without, rows.num_rows)

    def levels() -> Floats:
        return (
            rows.upper if are_equalities else np.clip(rows.sums(run.initial_labels()), rows.lower, rows.upper)
        )[counts]

    spans = [slice(*slots.slot_start[row : row + 2]) for row in counts]
    while not run.out_of_time:
        held = levels()
        squares = [
            (slots.variables[span], np.sign(slopes[span]), (level - base[row]) / unit[row])
            for row, span, level in zip(counts, spans, held, strict=True)
        ]
        with closing(tabu.rounds(run, spin_graph(_with_squares(graph, squares)))) as walks:
            for _ in walks:
                yield
                if (levels() != held).any():
                    break


def _with_squares(graph: FactorGraph, squares: list[tuple[Ints, Floats, float]]) -> FactorGraph:
    """Plus a price times (Σ signs · labels - level)² for each. It is good only for `spin_graph`."""
    ranges = graph.weight * np.maximum.reduce(
        [graph.tables[graph.table_offset + entry] for entry in range(4)]
    )
    dearest = np.bincount(graph.scope, np.repeat(ranges, 2), graph.num_variables)
    price = 1.5 * float(dearest.max() + graph.unary.max()) or 1.0
    unary, scopes, weights = graph.unary.copy(), [graph.scope], [graph.weight]
    for variables, signs, level in squares:
        unary[graph.unary_start[variables] + 1] += price * (1 - 2 * level * signs)
        first, second = np.triu_indices(len(variables), 1)
        scopes.append(np.stack([variables[first], variables[second]], axis=1).ravel())
        weights.append(2 * price * signs[first] * signs[second])
    weight = np.concatenate(weights)
    return graph._replace(
        unary=unary,
        scope=np.concatenate(scopes),
        table_offset=np.append(
            graph.table_offset, np.full(len(weight) - graph.num_factors, len(graph.tables))
        ),
        weight=weight,
        tables=np.append(graph.tables, [0, 0, 0, 1]),
    )
