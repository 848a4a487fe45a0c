"""Many short anneals of one binary pairwise model, without the set-up of a solve for each."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.local.quench import quench
from mapbench.kernels.local.single_site import local_fields, sweep_spins
from mapbench.kernels.normal_form import normal_form
from mapbench.kernels.spins.spin_graph import spin_graph, spins_of
from mapbench.kernels.support.random import random_state
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints

_FEWEST_SWEEPS, _MOST_SWEEPS = 4, 1000
_FEWEST_SPINS = 2000
_WORK_AT_ONCE = 1 << 24
"""Keeps Ctrl-C close."""


class Spins(NamedTuple):
    values: Ints
    fields: Floats


class Reheater:
    def __init__(self, model: Model, hot: float, cold: float, rng: np.random.Generator) -> None:
        self._graph, self._hot, self._cold = spin_graph(normal_form(model).graph), hot, cold
        self._rng, self._random = rng, random_state(rng)
        self.fewest_updates = _FEWEST_SWEEPS * min(model.num_variables, _FEWEST_SPINS)

    def spins(self, labels: Ints) -> Spins:
        spins = Spins(spins_of(labels), np.empty(len(labels)))
        local_fields(self._graph, *spins)
        return spins

    def descended(self, labels: Ints) -> Ints:
        """Labels that no one flip improves."""
        return self._quenched(self.spins(labels))

    def reheated(self, start: Spins, updates: float) -> tuple[Ints, int]:
        """The local minimum after about so many updates, and their number.

        A long anneal forgets `start`. A short one keeps much of it, and the shortest heat only a stretch
        of the variables.
        """
        graph, spins, count = self._graph, Spins(*map(np.copy, start)), len(start.values)
        if count == 0:
            return spins.values, 0
        updates = int(min(max(updates, self.fewest_updates), _MOST_SWEEPS * count))
        sweeps, heated = max(updates // count, _FEWEST_SWEEPS), min(updates // _FEWEST_SWEEPS, count)
        temperatures = self._hot * (self._cold / self._hot) ** (np.arange(sweeps) / (sweeps - 1))
        if heated < count:
            first, work = int(self._rng.integers(count - heated + 1)), 1 + len(graph.neighbours) // count
            for sweep in range(sweeps):
                sweep_spins(
                    graph, *spins, temperatures, self._random, sweep * count + first, (heated - 1) * work
                )
        else:
            done = 0
            while done < sweeps * count:
                done = sweep_spins(graph, *spins, temperatures, self._random, done, _WORK_AT_ONCE)
        return self._quenched(spins), sweeps * heated

    def _quenched(self, spins: Spins) -> Ints:
        quench(self._graph, *spins, self._random)
        return (spins.values > 0).astype(np.int8)
