"""Ranks that keep a distance: each is the best that is far enough from all before it."""

import math

import numpy as np

from mapbench.result import StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.ranking.distances import Distances
from mapbench.solvers.ranking.found import Entry, Found, Ranks
from mapbench.solvers.ranking.listing import list_lowest
from mapbench.solvers.ranking.narrow import Minimised, Narrow
from mapbench.solvers.run import Run
from mapbench.status import Exact

_SIFTED_ROWS, _SIFTED_LABELS = 4096, 1 << 20
_RANKS_SHARING_TIME = 30
_RESERVE = 0.5
"""Of a rank's time, so that one which overruns does not cost the last its answer."""


class Spread:
    def __init__(self, run: Run, count: float, within: float, distance: int) -> None:
        self._run, self._count, self._within, self._distance = run, count, within, distance
        self._counted = np.flatnonzero(run.graph.cardinalities[: run.source.num_variables] > 1)
        self._state: tuple[list[tuple[Entry, Exact]], Found] = [], Found(run, 1, within)
        """The answers as found, each with a bound given those before; and the search for the next."""

    def sift(self, whole: Narrow, minimised: Minimised) -> None:
        """Take what the head of the plain list offers: all that a small model or distance needs."""
        most = min(_SIFTED_ROWS, _SIFTED_LABELS // max(1, self._run.graph.num_variables))
        for rows in (most // 16 + 1, most + 1):
            list_lowest(found := Found(self._run, rows, self._within), whole, minimised, is_whole_model=True)
            ranks, rest = found.ranks()
            labels = np.array([entry.assignment[self._counted] for entry, _ in ranks])
            is_far = np.ones(len(ranks), bool)
            picked: list[tuple[Entry, Exact]] = []
            for index, (entry, bound) in enumerate(ranks):
                if is_far[index]:
                    if len(picked) == self._count or not found.is_optimal(entry.total, bound):
                        rest = bound
                        break
                    picked.append((entry, bound))
                    is_far &= np.count_nonzero(labels != labels[index], axis=1) >= self._distance
            self._begin(picked, rest)
            if self._is_done:
                return

    def search(self, run: Run, whole: Narrow | None) -> StopReason:
        """`run` has the energies of the caller's."""
        if self._is_done:
            return StopReason.COMPLETED
        with run.clock.paused():
            from mapbench.solvers.ranking.far_rank import FarRanks

        far, stop_reason = FarRanks(run, whole), StopReason.COMPLETED
        while not self._is_done:
            if run.out_of_time:
                raise OutOfTime
            picked, found = self._state
            answers = np.array([entry.assignment[self._counted] for entry, _ in picked], np.int32)
            # The best deserves more than an equal share.
            sharing = min(self._count - len(picked), _RANKS_SHARING_TIME if picked else 3)
            seconds, began = run.seconds_left / (sharing + _RESERVE), run.clock.seconds
            answers = answers.reshape(len(picked), len(self._counted))
            far.search(found, Distances(run.graph, self._counted, answers, self._distance), seconds)
            if not found.is_settled_by(found.bound) and stop_reason != StopReason.TIME_LIMIT:
                is_late = run.clock.seconds - began > seconds / 2
                stop_reason = StopReason.TIME_LIMIT if is_late else StopReason.CONVERGED
            if not (best := found.ranks()[0]):
                break
            self._begin(picked + best, best[0][1])
        return stop_reason

    def ranks(self) -> Ranks:
        """Sorted. A bound holds only for a rank that follows all the answers that it was found under."""
        picked, found = self._state
        best, rest = found.ranks()
        picked, rest = picked + best, best[0][1] if best else rest
        ranks: list[tuple[Entry, Exact]] = []
        is_placed, placed = [False] * (len(picked) + 1), 0
        for index in sorted(range(len(picked)), key=lambda index: picked[index][0].total):
            entry = picked[index][0]
            if entry.total > found.highest:
                return ranks, picked[placed][1]
            ranks.append((entry, min(picked[placed][1], entry.total)))
            is_placed[index] = True
            placed = is_placed.index(False, placed)
        return ranks, rest

    @property
    def _is_done(self) -> bool:
        picked, found = self._state
        return len(picked) >= self._count or found.is_settled_by(found.bound)

    def _begin(self, picked: list[tuple[Entry, Exact]], bound: Exact) -> None:
        found = Found(self._run, 1, self._within, min((entry.total for entry, _ in picked), default=math.inf))
        found.bound = bound
        self._state = picked, found
