"""The k best of a wide model.

A *cell* is the assignments that use only some labels. Around its best one, a narrow region of variables
is listed exactly, and `auto` shows that no change outside the region could reach the list. Where it
finds a change that might, those variables join the region. If that gets too wide, a few variables outside
are shown firm at a time, and fixed; and as a last resort the cell is split.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from mapbench.kernels.reduction.restriction import live_counts
from mapbench.model.arrays import Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.ranking.found import Found
from mapbench.solvers.ranking.listing import list_lowest
from mapbench.solvers.ranking.narrow import region_around
from mapbench.solvers.ranking.wide import Lowest, lowest_by_auto, lowest_elsewhere
from mapbench.solvers.run import Run
from mapbench.status import Exact

_SOLVE_SHARE = 0.8
"""Of the time left. A solve that needs it all leaves no hope of a proof, and the rest goes to listing."""
_REGION_SIZE, _REGION_SIZE_PER_RANK = 64, 4
_FEWER, _MORE = 8, 3
"""Variables to show firm at once, after a failure and after a success."""


class _Cell(NamedTuple):
    bound: Exact
    serial: int
    alive: Ints
    """A bit for each label."""
    start: Ints | None
    is_solved: bool


class Cells:
    def __init__(self, run: Run, found: Found) -> None:
        self._run, self._found, self._serials = run, found, itertools.count()
        self._open: list[_Cell] = []
        self._closed: Exact = math.inf
        """A bound on all that is done with."""
        self._bound = found.bound
        """On the cell in hand."""

    def search(self) -> None:
        run, found = self._run, self._found
        self._push(np.ones(len(run.graph.unary), bool), run.best, False)
        while self._open and not found.is_settled_by(self._open[0].bound):
            self._bound, _, bits, centre, is_solved = heapq.heappop(self._open)
            alive = np.unpackbits(bits, count=len(run.graph.unary)).view(bool)
            if not is_solved:
                lowest = lowest_by_auto(run, _barring(alive), self._seconds, centre, found.target(run))
                centre = self._kept(lowest)
                self._raise(run.energy_bound(lowest.bound))
            if centre is None or found.is_settled_by(self._bound) or not self._splits(alive, centre):
                self._closed = min(self._closed, self._bound)
            self._raise(math.inf)

    def _splits(self, alive: Ints, centre: Ints) -> bool:
        """Work on a cell until it is settled or split. `alive` loses the labels that are done with."""
        run, found, graph = self._run, self._found, self._run.graph
        size = _REGION_SIZE + _REGION_SIZE_PER_RANK * int(min(found.count, _REGION_SIZE**2))
        needed, rival, share = np.zeros(len(centre), bool), centre, 1.0
        region, listed = region_around(run, _barring(alive), centre, needed, size), None
        while region:
            if listed is not region:
                listed, inside = region, list_lowest(found, region, region.minimised())
            held = region.layout()[1]
            outside = np.flatnonzero(live_counts(graph, alive & (graph.unary < np.inf)) > 1)
            if not len(outside := outside[np.isin(graph.unary_start[outside] + centre[outside], held)]):
                self._raise(inside)
                return False
            if (target := found.target(run)) == math.inf:
                break
            group = run.rng.permutation(outside)[: math.ceil(share * len(outside))]
            own = graph.unary_start[group] + centre[group]
            lowest = lowest_elsewhere(run, _barring(alive), centre, own, target, self._seconds)
            tempted, bound = self._kept(lowest), max(self._bound, run.energy_bound(lowest.bound))
            if len(group) == len(outside):
                self._raise(min(inside, bound))
            if found.is_settled_by(bound):
                self._closed, share = min(self._closed, bound), min(1.0, share * _MORE)
                is_fixed = np.isin(np.arange(len(centre)), group)
                alive &= ~np.repeat(is_fixed, graph.cardinalities)
                alive[own] = True
            elif tempted is not None and (tempted != centre)[group].any():
                wanted, (lower, higher) = (
                    needed | (tempted != centre),
                    sorted([centre, tempted], key=run.cost),
                )
                if wider := region_around(
                    run, _barring(alive), lower, wanted, size := min(2 * size, len(centre))
                ):
                    region, needed, centre = wider, wanted, lower
                elif len(group) > 1 and run.cost(tempted) >= target:
                    share /= _FEWER
                else:
                    centre, rival = lower, higher
                    break
            elif not lowest.is_cut_short:
                break
        if run.out_of_time:
            raise OutOfTime
        self._split(alive, centre, rival)
        return True

    def _split(self, alive: Ints, centre: Ints, rival: Ints) -> None:
        graph = self._run.graph
        apart = rival != centre if (rival != centre).any() else live_counts(graph, alive) > 1
        if not apart.any():
            return
        variable = int(np.argmax(np.where(apart, np.diff(self._run.incidence.start), -1)))
        first, end = graph.unary_start[variable : variable + 2]
        is_own = np.arange(end - first) == centre[variable]
        for kept, start in ((is_own, centre), (~is_own, rival)):
            half = alive.copy()
            half[first:end] &= kept
            self._push(half, start, is_solved=kept is is_own)

    @property
    def _seconds(self) -> float:
        return _SOLVE_SHARE * self._run.seconds_left

    def _kept(self, lowest: Lowest) -> Ints | None:
        if lowest.labels is not None:
            self._found.add(lowest.labels[None])
        return lowest.labels

    def _push(self, alive: Ints, start: Ints | None, is_solved: bool) -> None:
        heapq.heappush(
            self._open, _Cell(self._bound, -next(self._serials), np.packbits(alive), start, is_solved)
        )

    def _raise(self, bound: Exact) -> None:
        self._bound = max(self._bound, bound)
        self._found.bound = min(self._closed, self._bound, *(cell.bound for cell in self._open[:1]))


def _barring(alive: Ints) -> Ints:
    return np.where(alive, 0.0, np.inf)
