"""Labels from messages, for every solver here."""

from collections.abc import Iterable

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.decoding import FINISHED, INFEASIBLE, Guide, Search, choose_labels, restart
from mapbench.kernels.reduction.propagation import domains_of
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.model.arrays import Ints
from mapbench.solvers.run import Run


class Rounder:
    """Rounds an arc-consistent `graph` in `order`, by what `guide` holds at the time."""

    def __init__(self, graph: FactorGraph, incidence: Incidence, order: Ints, guide: Guide) -> None:
        self.infeasible = False
        """Set when backtracking has tried everything."""
        self._guide = guide
        self._domains = domains_of(graph, incidence)
        count, most_labels = graph.num_variables, graph.cardinalities.max(initial=0)
        self._search = Search(
            order=order,
            narrows=bool(self._domains.hard.any()) or not graph.is_pairwise or not len(guide.to_variables),
            labels=np.empty(count, np.int32),
            choices=np.empty((count, 3), np.int32),
            state=np.empty(5, np.int64),
            scores=np.empty(most_labels),
            message=np.empty(most_labels),
        )

    def round(self, slices: Iterable[int]) -> Ints | None:
        """Labels, which may be infeasible; None if `slices` runs out or nothing is feasible."""
        restart(self._domains, self._search, 100 + 2 * len(self._search.labels))
        for work in slices:
            outcome = choose_labels(self._guide, self._domains, self._search, work)
            if outcome == FINISHED:
                return self._search.labels.copy()
            if outcome == INFEASIBLE:
                self.infeasible = True
                break
        return None

    def offer_to(self, run: Run) -> None:
        if (labels := self.round(run.slices())) is not None:
            run.offer(labels)
        elif self.infeasible:
            run.prove_best()
