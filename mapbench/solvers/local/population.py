"""Replicas of a spin graph that cool together, while copies of the better ones replace the worse.

Hukushima and Iba, "Population annealing and its application to a spin glass" (2003), here by rank.
"""

import numpy as np

from mapbench.kernels.spins.replicas import replicas_of, score_replicas, sweep_replicas, take_better_clusters
from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.lanes import LANES
from mapbench.model.arrays import Floats, Ints

_SELECTIONS, _REPLACED = 50, 6
"""In an anneal, and in each. More leave too few distinct ancestors by the time that the spins freeze."""
_LOOKS = 4
"""Energies are averaged over so many before a selection, since one alone is mostly thermal noise."""
_FEWEST_SWEEPS = 8
"""Between looks, each of which costs a sweep."""
_SWEEPS_A_MIXTURE = 30
"""Ten times what mixing one replica into the best costs."""


class Population:
    def __init__(self, graph: SpinGraph, warmth: Floats, rng: np.random.Generator) -> None:
        self._graph, self._replicas = graph, replicas_of(graph, warmth, rng)
        self._work = 2 + len(graph.neighbours) // len(graph.field)

    def start(self, labels: Ints, sweeps: int) -> None:
        self._replicas.words[:] = np.where(labels, np.uint32(2**32 - 1), np.uint32(0))
        self._period = len(labels) * max(_FEWEST_SWEEPS, sweeps // (_SELECTIONS * _LOOKS))
        self._updates, self._energies = 0, np.zeros(LANES)

    def sweep(self, temperatures: Floats, first: int, work: int) -> int:
        """From update number `first`, of one sweep for each temperature. Returns the next one's number."""
        words = self._replicas.words
        count = min(1 + work // self._work, len(temperatures) * len(words) - first)
        count = min(count, self._period - self._updates % self._period)
        sweep_replicas(self._replicas, temperatures, first, first + count)
        self._updates += count
        if self._updates % self._period == 0:
            self._energies += self._scores()
            if self._updates % (_LOOKS * self._period) == 0:
                ranked, self._energies = np.argsort(self._energies).tolist(), np.zeros(LANES)
                for better, worse in zip(ranked[:_REPLACED], reversed(ranked), strict=False):
                    words ^= (((words >> better) ^ (words >> worse)) & 1) << worse
        return first + count

    def best(self, has_time: bool, into: Ints | None = None) -> Ints:
        """The spins of the best replica, or else `into`, with what is better in the others."""
        words = self._replicas.words
        if has_time:
            sweep_replicas(self._replicas, np.zeros(3), 0, 3 * len(words))
        best, *others = np.argsort(self._scores()).tolist()
        spins = (2 * ((words >> best) & 1)).astype(np.int8) - 1
        if into is not None:
            spins, others = into.copy(), [best, *others]
        room = np.empty(len(words), np.uint32), np.zeros(len(words), bool)
        for lane in others[: has_time * self._updates // (_SWEEPS_A_MIXTURE * len(words))]:
            take_better_clusters(self._graph, words, lane, spins, *room)
        return spins

    def _scores(self) -> Floats:
        energies = np.empty(LANES)
        score_replicas(self._replicas, np.empty(LANES, np.float32), energies)
        return energies
