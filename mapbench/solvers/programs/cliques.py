"""Clique inequalities over forbidden pairs, as rows."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.relaxation.cliques import Conflicts, Found, cover, separate
from mapbench.model.arrays import Floats, Ints
from mapbench.polytope import Rows, owners_of

_WORK_AT_ONCE = 1 << 21


class Cliques:
    """`check` is called often, and may raise to stop."""

    def __init__(self, graph: FactorGraph, pairs: Ints) -> None:
        count = len(graph.unary)
        ends = (pairs.ravel(), pairs[:, ::-1].ravel())
        matrix = sparse.csr_array((np.ones(pairs.size, bool), ends), (count, count))
        start, others = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        self._conflicts = Conflicts(start, others, owners_of(graph.cardinalities), graph.unary_start)
        self._rivals = int(np.diff(start).max(initial=0) + graph.cardinalities.max(initial=1))

    def covering(self, check: Callable[[], None]) -> Rows:
        """Large cliques that together hold every forbidden pair."""
        conflicts, ends = self._conflicts, len(self._conflicts.others)
        found, state = self._room(ends // 2, 2 * ends), np.array([0, 0, ends])
        covered, gains = np.zeros(ends, bool), np.empty(len(conflicts.owner))
        while ends and not cover(conflicts, covered, gains, found, state, _WORK_AT_ONCE):
            check()
        return self._rows(found, state[1])

    def violated(self, mass: Floats, by: float, rng: np.random.Generator, check: Callable[[], None]) -> Rows:
        """Maximal cliques whose labels have a mass above 1 + `by`. They may repeat."""
        conflicts, mass = self._conflicts, np.where(mass > by / self._rivals, mass, 0)
        seeds = rng.permutation(np.flatnonzero(mass * np.diff(conflicts.start)))
        found, state = self._room(len(seeds), len(conflicts.others) + self._rivals), np.zeros(2, np.int64)
        while len(seeds) and not separate(conflicts, mass, 1 + by, seeds, found, state, _WORK_AT_ONCE):
            check()
        return self._rows(found, state[1])

    def _room(self, cliques: int, members: int) -> Found:
        sizes = (cliques + 1, members, self._rivals, self._rivals + 2)
        return Found(*(np.zeros(size, np.int64) for size in sizes))

    def _rows(self, found: Found, count: int) -> Rows:
        start, width = found.start[: count + 1], len(self._conflicts.owner)
        return Rows.of(start, found.members[: start[-1]].copy(), 1, width, -np.inf, 1, np.inf)
