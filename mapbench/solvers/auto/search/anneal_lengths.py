"""How long each of a breeder's anneals is."""

import math
from collections.abc import Callable

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.tournament import Solution, Tournament
from mapbench.solvers.run import Run


class AnnealLengths:
    """They grow fast while a longer anneal gains more than recombination does, and slowly otherwise."""

    def __init__(self, run: Run, sweeps: float) -> None:
        self._run, self.sweeps = run, sweeps
        self._record, self._seconds_a_sweep, self._is_growing = math.inf, 0.0, True

    def annealed(self, tournament: Tournament, anneal: Callable[[int], Solution]) -> Solution:
        run, sweeps, began = self._run, self.sweeps, self._run.clock.seconds
        # Where a longer one could not follow, this one takes the rest of the time.
        if (1 + tuning.FAST_GROWTH) * sweeps * self._seconds_a_sweep > run.seconds_left and self._is_growing:
            sweeps = max(run.seconds_left / self._seconds_a_sweep, tuning.FIRST_ANNEAL)
        solution = anneal(round(sweeps))
        self._seconds_a_sweep = (run.clock.seconds - began) / sweeps
        self._is_growing = self._record - solution.cost > 2 * tournament.last_gain
        self._record = min(self._record, solution.cost)
        slowly = tuning.SLOW_GROWTH if sweeps >= tuning.LONG_ANNEAL else math.sqrt(tuning.SLOW_GROWTH)
        self.sweeps = min(sweeps * (tuning.FAST_GROWTH if self._is_growing else slowly), tuning.MOST_ANNEAL)
        if sweeps >= tuning.LONG_ANNEAL:
            tournament.long_anneals.append(solution)
        return solution
