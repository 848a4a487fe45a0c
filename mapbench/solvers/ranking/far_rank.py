"""The best assignment that is at least a distance from each of some answers.

A price on agreeing with each answer turns the distances into unary costs, and gives a Lagrangian bound.
Few labels lie within the remaining gap of that problem's best, and counting over those closes it.
"""

import math
import sys
from collections.abc import Callable

import numpy as np

from mapbench.kernels.reduction.restriction import label_of_entries
from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.ranking.counting import lowest_far_enough
from mapbench.solvers.ranking.found import Found
from mapbench.solvers.ranking.parts import REGION_OPERATIONS, Lowest, Narrow, lowest_by_auto
from mapbench.solvers.run import Run
from mapbench.spare_memory import affordable

_PRICINGS, _PUSHES, _SOLVES_PER_RANK = 60, 30, 12
_KEPT_TRIALS, _KEPT_LABELS = 150, 1 << 24
_FIRST_BEAM, _WIDEST_BEAM, _REGION_BEAM, _GROWTH = 256, 1 << 20, 4096, 4
_CLOSE_ENOUGH = 1e-3
"""Of what the distances add to the cost."""

Oracle = Callable[[Floats], Lowest]


class FarRanks:
    """Prices and trial assignments carry over from one rank to the next."""

    def __init__(self, run: Run, whole: Narrow | None, counted: Ints, distance: int) -> None:
        """The distance counts the variables `counted`."""
        self._run, self._whole, self._counted, self._distance = run, whole, counted, distance
        self._trials: list[tuple[float, Ints]] = []
        self._prices = np.zeros(0)
        graph = run.graph
        unary, tables = (np.where(costs < np.inf, costs, 0) for costs in (graph.unary, graph.tables))
        penalties = 0.0 if run.rows is None else run.rows.penalty.sum(where=run.rows.penalty < np.inf)
        self._dearest = 2 * (unary.sum() + graph.weight.sum() * tables.max(initial=0) + penalties)
        """Above every finite cost."""
        sizes = np.append(
            unary, tables[:: 1 + len(tables) // 1000] * graph.weight.sum() / max(1, graph.num_factors)
        )
        self._step = float(np.median(sizes[sizes > 0])) / 8 if sizes.any() else 1.0

    def search(self, found: Found, answers: Ints, seconds: float) -> None:
        """Give `found` the best and its bound. Only the search for a first may take more than `seconds`."""
        run, self._found, self._answers = self._run, found, answers
        self._deadline = run.clock.seconds + seconds
        self._best: tuple[float, Ints] | None = None
        self._prices = np.append(self._prices, np.zeros(len(answers) - len(self._prices)))
        if len(answers) and self._distance > len(self._counted):
            found.bound = math.inf
            return
        for _, labels in self._trials:
            self._offer(labels)

        def by_auto(added: Floats) -> Lowest:
            if run.out_of_time:
                raise OutOfTime
            start = self._trials[-1][1] if self._trials else run.best
            share = seconds / _SOLVES_PER_RANK if len(answers) else seconds
            return lowest_by_auto(run, added, max(share, 4 * run.setup_seconds), start, math.inf)

        oracle = self._whole.lowest if self._whole else by_auto
        self._price(oracle, is_whole=True)
        self._push(oracle)
        if self._whole:
            self._count(self._whole, is_whole=True)
        elif self._trials and len(answers) and not self._is_settled:
            self._improve_in_region()

    @property
    def _is_settled(self) -> bool:
        return self._found.is_settled_by(self._found.bound)

    def _time_is_up(self, spare: float = 0.0) -> bool:
        return self._run.clock.seconds > self._deadline - spare

    def _price(self, oracle: Oracle, is_whole: bool) -> None:
        """Raise the bound by cutting planes, within a box around the best prices so far."""
        run, prices, box, best = self._run, self._prices, self._step, -math.inf
        spare = (self._deadline - run.clock.seconds) / 2 if self._deadline < math.inf else 0.0
        for _ in range(_PRICINGS):
            value, bound = self._try(oracle, prices)
            if is_whole:
                self._raise(bound)
            if value > best:
                box *= 2 if abs(prices - self._prices).max(initial=0) > 0.99 * box else 1
                self._prices, best = prices, value
            if self._is_settled or not len(prices) or best == math.inf or self._time_is_up(spare):
                break
            with run.clock.paused():
                from scipy.optimize import linprog
            costs, slacks = self._planes()
            heights = (costs - slacks @ self._prices - best) / box
            moves = [*((max(-1.0, -price / box), 1.0) for price in self._prices), (None, None)]
            goal, rows = np.append(np.zeros(len(prices)), -1), np.column_stack([slacks, np.ones(len(costs))])
            if (move := linprog(goal, rows, heights.clip(max=1e12), bounds=moves).x) is None:
                break
            if move[-1] * box <= max(_CLOSE_ENOUGH * (best - costs.min()), 1e-9 * box) * (
                move[:-1].max() < 0.99 or 0
            ):
                break
            prices = np.maximum(self._prices + box * move[:-1], 0)
        self._step = self._prices.max(initial=0) / 4 or self._step

    def _push(self, oracle: Oracle) -> None:
        """Until something is far enough, raise the prices of the answers that are too near."""
        prices, step = self._prices, self._step / 4
        for _ in range(_PUSHES):
            if self._best or self._is_settled or not self._trials or not len(prices):
                return
            prices, step = prices + step * (self._slack(self._trials[-1][1]) < 0), 1.6 * step
            self._try(oracle, prices)

    def _count(self, narrow: Narrow, is_whole: bool) -> None:
        """Over ever more of the labels that are cheapest at the best prices, with an ever wider beam."""
        run, graph, prices = self._run, self._run.graph, self._prices
        if self._is_settled or not len(prices):
            return
        added, paid = self._added(prices)
        if (priced := narrow.minimised(added, calibrated=True)).cost == math.inf:
            return
        entries, held = narrow.layout()
        rises, variable_of = (
            priced.tree.calibrate(0.0),
            np.repeat(np.arange(graph.num_variables), graph.cardinalities),
        )
        ladder, label_of = np.sort(rises[rises < np.inf]), label_of_entries(graph)
        column_of = np.full(graph.num_variables, -1)
        column_of[self._counted] = np.arange(len(self._counted))

        def differs(chosen: Ints) -> Ints:
            columns = column_of[variable_of[chosen]]
            return ((self._answers[:, columns] != label_of[chosen]) & (columns >= 0)).T

        labels, beam = 2 * self._distance + 32, _FIRST_BEAM
        while beam <= (_WIDEST_BEAM if is_whole else _REGION_BEAM):
            error = priced.cost - priced.bound(0.0) + 8 * sys.float_info.epsilon * (len(prices) + 1) * paid
            gap = self._found.target(run) - (priced.cost - paid) + 8 * error
            rung = narrow.part.graph.num_variables + labels
            most = min(gap, ladder[rung] + 4 * error if rung < len(ladder) else math.inf)
            alive = np.zeros(len(graph.unary), bool)
            alive[held] = alive[entries[(rises <= max(most, 0)) & (rises < np.inf)]] = True
            if not (few := Narrow.of(run, alive, 10 * narrow.plan.operations + REGION_OPERATIONS)):
                return
            minimised, (kept, fixed) = few.minimised(added), few.layout()
            state_bytes = 8 * len(kept) + 64 * (len(prices) + 8) * int(graph.cardinalities.max())
            room = int(affordable(beam * state_bytes, 0.25) // state_bytes) + 1
            owed = self._distance - differs(fixed).sum(axis=0)
            best, rise = None, math.inf
            if minimised.cost < math.inf:
                best, rise = lowest_far_enough(minimised.tree, differs(kept), owed, prices, gap, room)
            if best is not None:
                self._offer(few.lift(best[None])[0])
            inside = minimised.bound(rise, len(kept) * (len(prices) + 2))
            # Calibration rounds on the way down as well.
            beyond = float(rises.min(initial=np.inf, where=~alive[entries]))
            outside = 2 * priced.bound(beyond) - (priced.cost + beyond) if beyond < math.inf else beyond
            if is_whole:
                self._raise(self._less(min(inside, outside), paid))
            is_exhausted = min(inside, outside) >= priced.cost + gap - 16 * error
            if self._is_settled or is_exhausted or room < beam or (self._best and self._time_is_up()):
                return
            labels, beam = (
                labels * (_GROWTH if outside <= inside else 1),
                beam * (2 if outside <= inside else _GROWTH),
            )

    def _improve_in_region(self) -> None:
        run, alive = self._run, self._run.graph.unary < np.inf
        centre = (self._best or self._trials[-1])[1]
        for rivals in (self._trials[-4:], []):
            needed = np.any([labels != centre for _, labels in [(0.0, centre), *rivals]], axis=0)
            if region := Narrow.around(run, alive, centre, needed, 4 * self._distance + 256):
                outer, prices = self._trials, self._prices
                # A plane from outside the region would overrate it.
                self._trials = []
                self._price(region.lowest, is_whole=False)
                self._count(region, is_whole=False)
                self._trials, self._prices = outer, prices
                return

    def _try(self, oracle: Oracle, prices: Floats) -> tuple[float, float]:
        """The Lagrangian's value at these prices as far as the oracle can tell, and a bound on it."""
        added, paid = self._added(prices)
        labels, bound, _ = oracle(added)
        if labels is not None and (cost := self._offer(labels)) < math.inf:
            room = min(_KEPT_TRIALS, max(8, _KEPT_LABELS // max(1, len(labels))))
            self._trials = [*self._trials[-room:], (cost, labels)]
            return cost - float(prices @ self._slack(labels)), self._less(bound, paid)
        return math.inf, self._less(bound, paid)

    def _planes(self) -> tuple[Floats, Ints]:
        costs, rows = zip(*self._trials, strict=True)
        return np.array(costs), np.array([self._slack(labels) for labels in rows])

    def _added(self, prices: Floats) -> tuple[Floats, float]:
        """The prices as unary costs, and the most that they charge an assignment that is far enough."""
        entries = self._run.graph.unary_start[self._counted] + self._answers
        added = np.bincount(
            entries.ravel(), np.repeat(prices, len(self._counted)), len(self._run.graph.unary)
        )
        return added.astype(float), float(prices.sum()) * (len(self._counted) - self._distance)

    def _less(self, bound: float, paid: float) -> float:
        rounding = (len(self._answers) + 4) * sys.float_info.epsilon * bool(self._prices.any() or paid)
        return bound * (1 - rounding) - paid * (1 + rounding)

    def _slack(self, labels: Ints) -> Ints:
        return np.count_nonzero(self._answers != labels[self._counted], axis=1) - self._distance

    def _offer(self, labels: Ints) -> float:
        cost = self._run.cost(labels)
        if cost < math.inf and (self._slack(labels) >= 0).all():
            self._found.add(labels[None])
            self._best = (cost, labels) if not self._best or cost < self._best[0] else self._best
        return cost

    def _raise(self, bound: float) -> None:
        bound = math.inf if bound > self._dearest else max(0.0, bound)
        self._found.bound = max(self._found.bound, self._run.energy_bound(bound))
