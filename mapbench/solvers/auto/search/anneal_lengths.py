"""How long each of a breeder's anneals is."""

from collections.abc import Callable

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.tournament import Solution, Tournament
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.run import Run


class AnnealLengths:
    """They grow fast while one anneal beats the recombination of all before it, and slowly otherwise.

    The copies of a task take theirs from one sequence, so that more threads get through it sooner.
    """

    @classmethod
    def of(cls, worker: Worker, long: int) -> "AnnealLengths":
        return worker.store.shared("lengths", worker.problem, lambda: cls(worker.run, long))

    def __init__(self, run: Run, long: int) -> None:
        self._run, self._long, self._seconds_a_sweep = run, long, 0.0
        self.last, self.growth = tuning.FIRST_ANNEAL / tuning.FIRST_GROWTH, float(tuning.FIRST_GROWTH)

    def annealed(
        self,
        tournament: Tournament,
        anneal: Callable[[int], Solution],
        polish: Callable[[Solution], Solution] = lambda same: same,
    ) -> Solution | None:
        """None if it was too short to be worth a recombination."""
        run, began = self._run, self._run.clock.seconds
        sweeps = min(self.growth * self.last, tuning.MOST_ANNEAL)
        # Where the next could not follow, this one takes the rest of the time.
        if (1 + self.growth) * sweeps * self._seconds_a_sweep > run.seconds_left:
            sweeps = max(run.seconds_left / self._seconds_a_sweep, tuning.FIRST_ANNEAL)
        self.last, champion = sweeps, tournament.champion
        if sweeps >= self._long:
            # Until this one's result shows, another copy should not leap further.
            self.growth = tuning.SLOW_GROWTH
        solution = anneal(round(sweeps))
        self._seconds_a_sweep = (run.clock.seconds - began) / sweeps
        if sweeps < self._long:
            return None
        self.growth = (
            tuning.FAST_GROWTH if not champion or solution.cost < champion.cost else tuning.SLOW_GROWTH
        )
        tournament.long_anneals.append(solution := polish(solution))
        return solution
