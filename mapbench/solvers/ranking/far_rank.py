"""The best assignment that is at least a distance from each of some answers.

A price on agreeing with each answer turns the distances into unary costs, and gives a Lagrangian bound.
Counting closes the gap: in the whole model if it is narrow, and else in a region that `auto` walls in.
What is still open goes to `auto`, with the distances as constraints.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.ranking.counting import counted
from mapbench.solvers.ranking.distances import Distances
from mapbench.solvers.ranking.found import Found
from mapbench.solvers.ranking.narrow import Narrow, region_around
from mapbench.solvers.ranking.wide import Lowest, lowest_by_auto, lowest_elsewhere
from mapbench.solvers.run import Run

_PRICINGS, _PUSHES, _SOLVES_PER_RANK = 60, 30, 12
_KEPT_TRIALS, _KEPT_LABELS = 150, 1 << 24
_REGION_SIZE, _MOST_DISTANCES_IN_REGION = 256, 8
_CLOSE_ENOUGH = 1e-3
"""Of what the distances add to the cost."""

Oracle = Callable[[Floats], Lowest]


class _Trial(NamedTuple):
    cost: float
    labels: Ints


class FarRanks:
    """Prices and trial assignments carry over from one rank to the next."""

    def __init__(self, run: Run, whole: Narrow | None) -> None:
        self._run, self._whole, self._prices, graph = run, whole, np.zeros(0), run.graph
        self._trials: list[_Trial] = []
        unary, tables = (np.where(costs < np.inf, costs, 0) for costs in (graph.unary, graph.tables))
        penalties = 0.0 if run.rows is None else run.rows.penalty.sum(where=run.rows.penalty < np.inf)
        self._dearest = 2 * (unary.sum() + graph.weight.sum() * tables.max(initial=0) + penalties)
        """Above every finite cost."""
        sizes = np.append(unary, tables[:1000] * graph.weight.sum() / max(1, graph.num_factors))
        self._step = float(np.median(sizes[sizes > 0])) / 8 if sizes.any() else 1.0

    def search(self, found: Found, distances: Distances, seconds: float) -> None:
        """Give `found` the best and its bound. Only the search for a first may take more than `seconds`."""
        self._found, self._distances, self._seconds = found, distances, seconds
        self._began = self._run.clock.seconds
        self._best: _Trial | None = None
        self._prices = np.append(self._prices, np.zeros(len(distances.answers) - len(self._prices)))
        if len(self._prices) and distances.least > len(distances.variables):
            self._raise(math.inf)
            return
        earlier = self._trials
        if not self._whole and len(self._prices):
            # Planes from outside the region would end its pricing at once.
            self._trials = []
            self._open_in_region()
            self._trials = earlier + self._trials
        for trial in earlier:
            self._offer(trial.labels)
        if self._best and self._has_spent(0.5):
            return
        oracle = self._whole.lowest if self._whole else self._by_auto
        centre = self._price(oracle, 0.5)
        self._push(oracle)
        if self._is_settled_by(0.0) or not len(self._prices) or (self._best and self._has_spent(0.8)):
            return
        if self._whole:
            self._raise(self._count(self._whole))
        elif centre is not None:
            self._count_in_regions(centre)
        if not (self._is_settled_by(0.0) or self._has_spent(0.8)):
            self._solve_with_rows()

    def _open_in_region(self) -> None:
        """Near the best, elimination gives a first answer and rough prices far sooner than `auto` can."""
        run, before = self._run, (self._prices, self._step)
        size = _REGION_SIZE + self._distances.least * min(len(self._prices) + 1, _MOST_DISTANCES_IN_REGION)
        centre, none = run.initial_labels(), np.zeros(run.graph.num_variables, bool)
        if region := region_around(run, np.zeros(len(run.graph.unary)), centre, none, size):

            def oracle(added: Floats) -> Lowest:
                return Lowest(region.lowest(added).labels, 0.0)

            self._price(oracle, 0.2)
            self._push(oracle)
        if not self._best:
            self._prices, self._step = before

    def _by_auto(self, added: Floats) -> Lowest:
        run, seconds = self._run, self._seconds / (_SOLVES_PER_RANK if len(self._prices) else 1)
        start = self._trials[-1].labels if self._trials else run.best
        return lowest_by_auto(run, added, max(seconds, 4 * run.setup_seconds), start, math.inf)

    def _price(self, oracle: Oracle, share: float) -> Ints | None:
        """Raise the bound by cutting planes, within a box around the best prices. Returns their labels."""
        prices, box, best, centre = self._prices, self._step, -math.inf, None
        for _ in range(_PRICINGS):
            if (trial := self._try(oracle, prices)) is None:
                break
            if (value := trial.cost - float(prices @ self._distances.slack(trial.labels))) > best:
                box *= 2 if abs(prices - self._prices).max(initial=0) > 0.99 * box else 1
                self._prices, best, centre = prices, value, trial.labels
            if self._is_settled_by(0.0) or not len(prices) or self._has_spent(share):
                break
            with self._run.clock.paused():
                from scipy.optimize import linprog

            costs = np.array([trial.cost for trial in self._trials])
            slacks = np.array([self._distances.slack(trial.labels) for trial in self._trials])
            # In units of the box: a move of each price, and what it gains.
            heights = ((costs - slacks @ self._prices - best) / box).clip(max=1e12)
            limits = [*((max(-1.0, -price / box), 1.0) for price in self._prices), (None, None)]
            goal, planes = np.append(0 * prices, -1), np.column_stack([slacks, np.ones(len(costs))])
            if (solution := linprog(goal, planes, heights, bounds=limits).x) is None:
                break
            move, gain = solution[:-1], solution[-1]
            if gain <= 1e-9 or (gain * box <= _CLOSE_ENOUGH * (best - costs.min()) and move.max() < 0.99):
                break
            prices = np.maximum(self._prices + box * move, 0)
        self._step = self._prices.max(initial=0) / 4 or self._step
        return centre

    def _push(self, oracle: Oracle) -> None:
        """Until something is far enough, raise the prices of the answers that are too near."""
        prices, step = self._prices, self._step / 4
        for _ in range(_PUSHES if self._trials and len(prices) else 0):
            if self._best or self._is_settled_by(0.0):
                return
            prices, step = prices + step * (self._distances.slack(self._trials[-1].labels) < 0), 1.6 * step
            self._try(oracle, prices)

    def _count(self, narrow: Narrow, share: float = 1.0) -> float:
        """A bound on the assignments of `narrow`."""
        best = 0.0
        for labels, bound in counted(narrow, self._distances, self._prices, self._target):
            if labels is not None:
                self._offer(labels)
            if self._is_settled_by(best := max(best, bound)) or (self._best and self._has_spent(share)):
                break
        return best

    def _count_in_regions(self, centre: Ints) -> None:
        """`centre` is the best at the prices. The region takes in what differs from it and comes close."""
        run, (added, paid) = self._run, self._distances.priced(self._prices)
        needed = np.zeros(len(centre), bool) if self._best is None else self._best.labels != centre
        size = _REGION_SIZE + 2 * self._distances.least
        while region := region_around(run, added, centre, needed, size):
            inside, held = self._count(region, 0.8), region.layout()[1]
            held = held[np.repeat(run.graph.cardinalities > 1, run.graph.cardinalities)[held]]
            if not len(held):
                return self._raise(inside)
            if self._target() == math.inf or self._has_spent(1.0):
                return None
            target = (self._target() + paid) * (1 + run.rounding)
            tempted, outside, _ = lowest_elsewhere(run, added, centre, held, target, self._seconds / 4)
            self._raise(min(inside, self._distances.unpriced(outside, paid)))
            if tempted is None or self._is_settled_by(0.0):
                return None
            self._offer(tempted)
            if np.isin(held, run.graph.unary_start[:-1] + tempted).all():
                return None
            needed, size = needed | (tempted != centre), min(2 * size, len(centre))
        return None

    def _solve_with_rows(self) -> None:
        """With the time that is left, since `auto` can search and branch where prices and regions cannot."""
        run, start = self._run, self._best.labels if self._best else None
        seconds = self._began + self._seconds - run.clock.seconds
        nothing, rows = np.zeros(len(run.graph.unary)), self._distances.rows()
        labels, bound, _ = lowest_by_auto(run, nothing, seconds, start, self._target(), rows)
        if labels is not None:
            self._offer(labels)
        self._raise(bound)

    def _try(self, oracle: Oracle, prices: Floats) -> _Trial | None:
        if self._run.out_of_time:
            raise OutOfTime
        added, paid = self._distances.priced(prices)
        labels, bound, _ = oracle(added)
        trial = None if labels is None else self._offer(labels)
        self._raise(self._distances.unpriced(bound, paid))
        if trial:
            room = min(_KEPT_TRIALS, max(8, _KEPT_LABELS // max(1, len(trial.labels))))
            self._trials = [*self._trials[-room:], trial]
        return trial

    def _offer(self, labels: Ints) -> _Trial:
        trial = _Trial(self._run.cost(labels), labels)
        if (self._distances.slack(labels) >= 0).all():
            self._found.add(labels[None])
            self._best = trial if not self._best or trial.cost < self._best.cost else self._best
        return trial

    def _raise(self, bound: float) -> None:
        bound = math.inf if bound > self._dearest else bound
        self._found.bound = max(self._found.bound, self._run.energy_bound(bound))

    def _is_settled_by(self, bound: float) -> bool:
        return self._found.is_settled_by(max(self._found.bound, self._run.energy_bound(bound)))

    def _target(self) -> float:
        return self._found.target(self._run)

    def _has_spent(self, share: float) -> bool:
        return self._run.clock.seconds - self._began > share * self._seconds
