"""The k best of a wide model.

A *cell* is the assignments that use only some labels. Around its best one, a narrow region of variables
is listed exactly. To bound what changes a variable outside the region, `auto` solves the cell with a
reward for each such change. If the reward cannot tempt it, no change outside costs less than the reward.
If it can, those variables join the region, and when that gets too wide the cell is split.
"""

import heapq
import itertools
import math
import sys
from typing import NamedTuple

import numpy as np

from mapbench.kernels.reduction.restriction import live_counts
from mapbench.model.arrays import Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.ranking.found import Found
from mapbench.solvers.ranking.listing import list_lowest
from mapbench.solvers.ranking.parts import Lowest, Narrow, lowest_by_auto
from mapbench.solvers.run import Run
from mapbench.status import Exact, tolerance

_SOLVE_SHARE = 0.8
"""Of the time left. A solve that needs it all leaves no hope of a proof, and the rest goes to listing."""
_REGION_SIZE, _REGION_SIZE_PER_RANK = 64, 4


class _Cell(NamedTuple):
    bound: Exact
    serial: int
    alive: Ints
    """A bit for each label."""
    start: Ints | None


class Cells:
    def __init__(self, run: Run, found: Found) -> None:
        self._run, self._found, self._serials = run, found, itertools.count()
        self._open: list[_Cell] = []
        self._closed: Exact = math.inf
        """A bound on the cells that are done with."""
        self._bound = found.bound
        """On the cell in hand."""

    def search(self) -> None:
        run, found = self._run, self._found
        self._push(run.graph.unary < np.inf, run.best)
        while self._open and not found.is_settled_by(self._open[0].bound):
            self._bound, _, bits, start = heapq.heappop(self._open)
            if not self._splits(np.unpackbits(bits, count=len(run.graph.unary)).view(bool), start):
                self._closed, self._bound = min(self._closed, self._bound), math.inf
            self._raise(self._bound)

    def _splits(self, alive: Ints, start: Ints | None) -> bool:
        """Work on a cell until its bound settles it, no more can be done, or it is split."""
        run, found, graph = self._run, self._found, self._run.graph
        centre, lowest, _ = self._lowest(np.where(alive, 0.0, np.inf), start, found.target(run))
        self._raise(run.energy_bound(lowest))
        if centre is None or found.is_settled_by(self._bound):
            return False
        has_choice = live_counts(graph, alive) > 1
        needed, rival = np.zeros(len(centre), bool), centre
        size = _REGION_SIZE + _REGION_SIZE_PER_RANK * int(min(found.count, _REGION_SIZE**2))
        while region := Narrow.around(run, alive, centre, needed, size):
            inside = list_lowest(found, region, region.minimised())
            own = graph.unary_start[:-1] + centre
            if not (is_outside := has_choice & np.isin(own, region.layout()[1])).any() and (
                found.is_settled_by(inside) or run.rows is None
            ):
                self._raise(inside)
                return False
            if not found.is_settled_by(inside) or found.target(run) == math.inf:
                break
            bound, tempted, is_cut_short = self._outside(alive, centre, own[is_outside])
            self._raise(min(inside, bound))
            if found.is_settled_by(self._bound):
                return False
            if tempted is not None and (tempted != centre)[is_outside].any():
                needed, rival, size = needed | (tempted != centre), tempted, 2 * size
                centre, rival = sorted([centre, rival], key=run.cost)
            elif not is_cut_short:
                break
        if run.out_of_time:
            raise OutOfTime
        if not has_choice.any():
            self._raise(math.inf)
            return False
        apart = (rival != centre) if (rival != centre).any() else has_choice
        variable = int(np.argmax(np.where(apart, np.diff(run.incidence.start), -1)))
        first, end = graph.unary_start[variable : variable + 2]
        is_own = np.arange(end - first) == centre[variable]
        for kept, start in ((~is_own, rival), (is_own, centre)):
            half = alive.copy()
            half[first:end] &= kept
            self._push(half, start)
        return True

    def _outside(self, alive: Ints, centre: Ints, held: Ints) -> tuple[Exact, Ints | None, bool]:
        """A bound on the assignments that give up one of the labels `held`, and the most tempting one."""
        run, target = self._run, self._found.target(self._run)
        reward = max(0.0, target - run.cost(centre))
        # Charging for each label that is kept rewards each change, and leaves no cost negative.
        if not (is_exact := run.is_exact(2 * (size := target + reward * len(held)))):
            reward += 3 * max(tolerance(size), run.rounding * size)
        added = np.where(alive, 0.0, np.inf)
        added[held], most = reward, reward * (len(held) - 1)
        lowest = self._lowest(
            added, centre, target + most + 16 * sys.float_info.epsilon * size * (not is_exact)
        )
        bound = lowest.bound - most - (0 if is_exact else 4 * sys.float_info.epsilon * size)
        return run.energy_bound(max(0.0, bound)), lowest.labels, lowest.is_cut_short

    def _lowest(self, added: Ints, start: Ints | None, enough: float) -> Lowest:
        if (run := self._run).out_of_time:
            raise OutOfTime
        lowest = lowest_by_auto(run, added, _SOLVE_SHARE * run.seconds_left, start, enough)
        if lowest.labels is not None:
            self._found.add(lowest.labels[None])
        return lowest

    def _push(self, alive: Ints, start: Ints | None) -> None:
        heapq.heappush(self._open, _Cell(self._bound, -next(self._serials), np.packbits(alive), start))

    def _raise(self, bound: Exact) -> None:
        self._bound = max(self._bound, bound)
        self._found.bound = min(self._closed, self._bound, *(cell.bound for cell in self._open[:1]))
