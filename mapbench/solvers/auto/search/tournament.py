"""Recombination in rounds: a few solutions of one level become one of the next, without end."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from typing import NamedTuple

from mapbench.model.arrays import Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.task import Worker


class Solution(NamedTuple):
    cost: float
    """Comparable among one kind of breeder's solutions."""
    values: Ints


class Breeder(ABC):
    """Makes and recombines solutions of one graph, on one thread."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.run, self.has_given_up = worker, worker.run, False

    def breed(self, name: str) -> None:
        """Until the rounds run out, in one tournament with this task's other copies."""
        tournament = self.worker.store.shared(name, self.worker.problem, Tournament)
        for _ in self.worker.rounds():
            solution = self.fresh(tournament)
            if self.has_given_up:
                return
            if solution is not None:
                tournament.enter(self, solution)

    def report(self, solution: Solution, step: str) -> None:
        self.worker.offer(self.labels(solution), step)

    @abstractmethod
    def fresh(self, tournament: "Tournament") -> Solution | None:
        """A solution that owes nothing to the others; None if it is not worth recombining."""

    @abstractmethod
    def combined(self, parents: list[Solution]) -> tuple[Solution, bool]:
        """No worse than the first parent, which is the best; and whether it is the best mixture of them."""

    @abstractmethod
    def adopted(self, labels: Ints) -> Solution: ...

    @abstractmethod
    def labels(self, solution: Solution) -> Ints: ...


class Tournament:
    """Shared by all searching threads."""

    def __init__(self) -> None:
        self.champion: Solution | None = None
        self.long_anneals: deque[Solution] = deque(maxlen=tuning.FEWEST_PARENTS - 1)
        self._levels: dict[int, list[Solution]] = defaultdict(list)
        self._parents: dict[int, int] = defaultdict(lambda: tuning.FIRST_PARENTS)
        self._lock = threading.Lock()

    def enter(self, breeder: Breeder, solution: Solution) -> None:
        """Make every recombination that `solution` completes."""
        level = 0
        while not breeder.run.out_of_time:
            with self._lock:
                waiting = self._levels[level]
                waiting.append(solution)
                parents = self._levels.pop(level) if len(waiting) >= self._parents[level] else None
                is_top = level >= max(self._levels, default=0) - 1
            if parents is None:
                # The best solution gains from each of the better ones at once, not only when a level fills.
                if is_top or any(solution is other for other in list(self.long_anneals)):
                    self._challenge(breeder, solution)
                return
            solution, was_exact = breeder.combined(sorted(parents, key=lambda parent: parent.cost))
            # More parents gain more, as long as their mixture can still be solved exactly.
            self._parents[level] = min(
                max(len(parents) + (1 if was_exact else -1), tuning.FEWEST_PARENTS), tuning.MOST_PARENTS
            )
            level += 1

    def _challenge(self, breeder: Breeder, solution: Solution) -> None:
        rivals = [solution, *(other for other in list(self.long_anneals) if other is not solution)]
        if self.champion is not None:
            rivals.append(self.champion)
        if breeder.worker.store.root.best is not None:
            rivals.append(breeder.adopted(breeder.worker.best()))
        rivals.sort(key=lambda rival: rival.cost)
        winner = breeder.combined(rivals)[0] if len(rivals) > 1 else solution
        with self._lock:
            if self.champion is not None and winner.cost >= self.champion.cost:
                return
            self.champion = winner
        breeder.report(winner, "recombination")
