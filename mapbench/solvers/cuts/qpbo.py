"""Roof duality: a bound and part of an optimum for any binary pairwise model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mapbench.kernels.cuts.network import SOURCE
from mapbench.kernels.cuts.strong_components import strong_components
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Ints, starts_of
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.binary import (
    Submodular,
    has_repeated_edges,
    merged_edges,
    signs_of,
)
from mapbench.solvers.cuts.cut import Cut
from mapbench.solvers.cuts.mincut import require_binary
from mapbench.solvers.run import Run

UNDECIDED = -1


@dataclass(frozen=True, kw_only=True)
class Qpbo(Solver):
    """The roof-duality bound of a binary pairwise model, and the labels that it proves to be optimal.

    Hammer, Hansen and Simeone (1984); as a cut, Boros and Hammer, "Pseudo-Boolean Optimization" (2002).
    """

    name = "qpbo"

    def search(self, run: Run) -> StopReason:
        require_binary(run, self.name)
        require_room(self.name, run.graph)
        start = run.initial_labels()
        cut = Cut(double_cover(run.graph))
        try:
            decided = decided_labels(cut, run.slices())
        finally:
            run.raise_bound(cut.bound(run.integer_costs) / 2, BoundSource.EXACT_METHOD, rounding=0.0)
        labels = np.full_like(start, UNDECIDED) if decided is None else decided
        undecided = labels == UNDECIDED
        # The start comes last, to win a tie.
        for rest in (*cut.labels().reshape(2, -1), start) if undecided.any() else (start,):
            run.offer(np.where(undecided, rest, labels))
        if len(labels) == run.model.num_variables:
            labels = np.maximum(labels, run.model.observed)
        run.details.update(labels=labels, undecided=int(np.count_nonzero(labels == UNDECIDED)))
        return StopReason.TIME_LIMIT if decided is None else StopReason.COMPLETED


def double_cover(graph: FactorGraph) -> Submodular:
    """Two copies of a binary graph, the second flipped, with each supermodular edge crossing over.

    Labels given to both copies cost twice as much, so half of the cover's minimum is a lower bound.
    """
    graph, error = merged_edges(graph) if has_repeated_edges(graph) else (graph, 0.0)
    count, crossing = np.int32(graph.num_variables), signs_of(graph) < 0
    ends = np.tile(graph.scope, 2).reshape(2, -1, 2)
    ends[1, :, 0] += count
    ends[0, :, 1] += count * crossing
    ends[1, :, 1] += count * ~crossing
    cardinalities = np.tile(graph.cardinalities, 2)
    cover = FactorGraph(
        cardinalities=cardinalities,
        unary_start=starts_of(cardinalities),
        unary=np.tile(graph.unary, 2),
        scope_start=np.arange(0, ends.size + 1, 2),
        scope=ends.ravel(),
        table_offset=np.tile(graph.table_offset, 2),
        weight=np.tile(graph.weight, 2),
        tables=graph.tables,
        origin=np.tile(graph.origin, 2),
    )
    return Submodular(cover, np.repeat(np.arange(2, dtype=np.uint8), count), error)


def decided_labels(cut: Cut, budgets: Iterable[int]) -> Ints | None:
    """The labels on which a minimum cut of a double cover agrees with itself; None if the budgets run out.

    Writing them over any assignment never raises its cost, so some optimum has them all.
    """
    if not cut.maximise(budgets):
        return None
    first, second = cut.labels().reshape(2, -1)
    if cut.network.flow == math.inf:
        return np.full_like(first, UNDECIDED)
    labels = np.where(first == second, first, np.int32(UNDECIDED))
    # Where neither copy has to be on the source's side, the one further downstream can be, as in 2-SAT.
    loose = (labels == UNDECIDED) & (cut.network.tree != SOURCE).reshape(2, -1).all(axis=0)
    if loose.any():
        plain, flipped = strong_components(cut.network, np.tile(loose, 2)).reshape(2, -1)
        np.copyto(labels, plain < flipped, where=plain != flipped)
    return labels
