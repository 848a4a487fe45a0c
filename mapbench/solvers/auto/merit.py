"""What a task has gained for its work, and the share of the time that this earns it."""

import math
from dataclasses import dataclass, field
from typing import Any

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.auto.task import Gains, Task


@dataclass(eq=False)
class Account:
    """Of all the copies of one task."""

    task: Task
    gains: Gains = field(default_factory=Gains)
    work: float = 0.0
    rounds: int = 0
    seats: int = 0
    used: float = 0.0
    """By its last copy to end, so that starting again does not wipe the slate."""
    first_share: float = 0.0
    share: float = 0.0
    _problem: Subproblem | None = None
    _cost_at_end: float = -math.inf
    _judged: dict["Account", tuple[float, float, float]] = field(default_factory=dict)
    """Every account's work and gains when this one was last judged."""

    def is_due(self, problem: Subproblem, best_cost: float) -> bool:
        return problem is not self._problem or (self.task.again and best_cost < self._cost_at_end)

    def open(self, problem: Subproblem) -> bool:
        """Whether the task applies. What it has earned counts only on the same problem."""
        if problem is not self._problem:
            self._problem, self._cost_at_end, self.share = problem, -math.inf, 0.0
            share, has_work = self.task.share, self.task.proves or problem.graph.num_factors
            self.first_share = self.share = float(has_work and (share(problem) if callable(share) else share))
        return self.share > 0

    def begin(self, accounts: list["Account"], store: Store) -> None:
        if not self._judged:
            self._judged = _totals(accounts)
            self.share *= max(store.hope, tuning.FIRST_HOPE) if self.task.proves else 1

    def close(self, used: float, best_cost: float) -> None:
        self.seats, self.used, self._cost_at_end = self.seats - 1, used, best_cost

    def judge(self, accounts: list["Account"], store: Store) -> None:
        """Move the share halfway to what the task has earned since it was last judged.

        A search earns by its gain for its work, beside the best of the others in the same stretch: gains
        shrink as a run goes on, so only those of one stretch compare. A proof earns by its pace.
        """
        now, before = _totals(accounts), self._judged
        work, energy, gap = ({a: now[a][part] - before[a][part] for a in accounts} for part in range(3))
        stretch = sum(work.values())
        if stretch <= tuning.TRIAL * sum(account.work for account in accounts) / (1 + tuning.TRIAL):
            return
        # One lucky find by a task that hardly ran says little.
        rates = {
            account: energy[account] / max(work[account], stretch / len(accounts)) for account in accounts
        }
        earned = (
            max(1.0, self.first_share / 2**self.task.proves) * rates[self] / max(rates.values())
            if any(rates.values())
            else None
        )
        least = tuning.LEAST_MERIT * self.first_share
        if self.task.proves:
            pace, least = (
                min(1.0, gap[self] / tuning.GOOD_PACE / max(work[self] / stretch, 0.25)),
                least * store.hope,
            )
            earned = max(earned or 0.0, self.first_share * max(pace, store.hope / 2))
        self.share = max(least, (self.share + (self.first_share if earned is None else earned)) / 2)
        self._judged = now

    def summary(self) -> dict[str, Any]:
        return {"task": self.task.name, "work": self.work, "rounds": self.rounds, "share": self.share}


def _totals(accounts: list[Account]) -> dict[Account, tuple[float, float, float]]:
    return {account: (account.work, account.gains.energy, account.gains.gap) for account in accounts}
