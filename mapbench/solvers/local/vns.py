"""Variable neighbourhood search, for many labels and hard constraints."""

import math
from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import count

import numpy as np

from mapbench.kernels.labels import heat_bath
from mapbench.kernels.labels.neighbourhoods import improve, neighbourhoods_for
from mapbench.kernels.labels.splicing import spliced
from mapbench.kernels.labels.workspace import CAPS
from mapbench.model.arrays import Ints
from mapbench.runtime.memory import require_room
from mapbench.solvers.local.annealing import Chain
from mapbench.solvers.local.icm import forbidden_price
from mapbench.solvers.local.rounds import Meter, contribute
from mapbench.solvers.run import Run

_SWEEPS = 15
"""Of the first anneal. They grow as the square root of the number of anneals."""
_DISCREPANCIES = 3
_EFFORT = 300
"""The work allowed on a region, for each label of its state."""
_GROWTH, _SHRINKAGE = 1.05, 0.8
_PATIENCE, _PATIENCE_GROWTH = 7000, 1.5
"""Work without a gain that ends a descent, for each variable; and its factor from one rank to the next."""
_COMPACT_SHARE = 0.25
_ALONE = np.empty(0, np.int32)


def rounds(run: Run) -> Generator[None, None, None]:
    """A knockout tournament without end: two local optima of one rank are crossed into one of the next."""
    require_room("vns", run.graph)
    search = _Search(run)
    waiting: dict[int, Ints] = {}
    for entrant in count(1):
        if run.out_of_time:
            return
        labels, rank = run.initial_labels(), 0
        if not search.is_behind:
            if entrant > 1:
                # An anneal cannot leave its start through tight constraints.
                labels = run.rng.integers(run.graph.cardinalities, dtype=np.int32)
            yield from search.anneal(labels, int(_SWEEPS * math.sqrt(entrant)))
        yield from search.descend(labels, rank, leads=search.is_behind or not waiting)
        while rank in waiting:
            rival, rank = waiting.pop(rank), rank + 1
            child = spliced(run.graph, run.incidence, labels, rival)
            yield from search.cross(child, np.where(child == labels, rival, labels))
            labels = child
            yield from search.descend(labels, rank, leads=not waiting)
        waiting[rank] = labels


class _Search:
    """Each step improves labels in place."""

    def __init__(self, run: Run) -> None:
        self.run, self.meter, self.chain = run, Meter(run), Chain(run)
        self.bath = self.chain.bath
        self.price, self.known = forbidden_price(run.graph), math.inf
        kind = np.int32 if run.integer_costs and self.price < CAPS[np.int32] / 16 else np.int64
        self.hoods = neighbourhoods_for(run.graph, run.incidence, run.adjacency, kind, run.rng)
        self.largest = len(self.hoods.space.variables)
        self.walk = walk = self.hoods.walk[0]
        walk["price"], walk["step"] = self.price * self.largest, 0.5 * run.integer_costs
        walk["discrepancies"], walk["effort"] = _DISCREPANCIES, _EFFORT
        walk["shrinkage"] = _SHRINKAGE

    @cached_property
    def temperatures(self) -> tuple[float, float]:
        return self.chain.natural_temperatures()

    @property
    def is_behind(self) -> bool:
        """Whether the run's best labels came from elsewhere, and have not been taken up."""
        return self.run.best_cost < self.known

    def anneal(self, labels: Ints, sweeps: int) -> Iterator[None]:
        step, temperatures = 0, np.append(np.geomspace(*self.temperatures, sweeps), [0, 0])

        def advance(budget: int) -> tuple[int, bool]:
            nonlocal step
            step, work = heat_bath.anneal(self.bath, labels, temperatures, self.price, step, budget)
            return work, step == len(temperatures) * len(labels)

        self.meter.spent += heat_bath.fill(self.bath, labels, self.price)
        return self.meter.drive(advance)

    def cross(self, labels: Ints, partner: Ints) -> Iterator[None]:
        return self._improve(labels, partner, self.largest, 1.01 / _SHRINKAGE, _PATIENCE * len(labels))

    def descend(self, labels: Ints, rank: int, leads: bool) -> Iterator[None]:
        """Only labels that lead take up what others find, so that the rest stay different."""
        patience, gains = _PATIENCE * len(labels) * _PATIENCE_GROWTH**rank, self.walk["gains"]
        # Compact regions suit clusters of constraints, and straggling ones suit chains.
        self.walk["contest"] = self.run.rng.random() < _COMPACT_SHARE
        try:
            if leads:
                self._catch_up(labels)
            for _ in self._improve(labels, _ALONE, min(4, self.largest), _GROWTH, patience):
                if gains != self.walk["gains"]:
                    gains = self.walk["gains"]
                    self._contribute(labels)
                yield
                if leads:
                    self._catch_up(labels)
        finally:
            self._contribute(labels)

    def _catch_up(self, labels: Ints) -> None:
        if self.is_behind:
            self.known, self.walk["until"] = self.run.best_cost, 0
            labels[:] = spliced(self.run.graph, self.run.incidence, self.run.initial_labels(), labels)

    def _contribute(self, labels: Ints) -> None:
        was_behind, cost = self.is_behind, contribute(self.run, labels)
        if not was_behind:
            self.known = min(self.known, cost)

    def _improve(
        self, labels: Ints, partner: Ints, size: int, growth: float, patience: float
    ) -> Iterator[None]:
        walk = self.walk
        walk["size"], walk["growth"], walk["until"] = size, growth, 0
        walk["patience"] = walk["left"] = patience
        return self.meter.drive(lambda budget: improve(self.hoods, labels, partner, budget))
