"""How long each of a breeder's anneals is."""

import math
from collections.abc import Callable

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.tournament import Solution, Tournament
from mapbench.solvers.run import Run


class AnnealLengths:
    """They grow fast while a longer anneal gains more than recombination does, and slowly otherwise."""

    def __init__(self, run: Run, long: int) -> None:
        self._run, self.sweeps, self.last, self._long = run, float(tuning.FIRST_ANNEAL), 0.0, long
        self._record, self._seconds_a_sweep, self.is_growing = math.inf, 0.0, True

    def annealed(self, tournament: Tournament, anneal: Callable[[int], Solution]) -> Solution | None:
        """None if it was too short to be worth a recombination."""
        run, sweeps, began = self._run, self.sweeps, self._run.clock.seconds
        # Where a longer one could not follow, this one takes the rest of the time.
        if (1 + tuning.FAST_GROWTH) * sweeps * self._seconds_a_sweep > run.seconds_left and self.is_growing:
            sweeps = max(run.seconds_left / self._seconds_a_sweep, tuning.FIRST_ANNEAL)
        solution = anneal(round(sweeps))
        self.last, self._seconds_a_sweep = sweeps, (run.clock.seconds - began) / sweeps
        self.is_growing = self._record - solution.cost > 2 * tournament.last_gain or sweeps < self._long / 2
        self._record = min(self._record, solution.cost)
        self.sweeps = min(
            sweeps * (tuning.FAST_GROWTH if self.is_growing else tuning.SLOW_GROWTH), tuning.MOST_ANNEAL
        )
        if sweeps < self._long:
            return None
        tournament.long_anneals.append(solution)
        return solution
