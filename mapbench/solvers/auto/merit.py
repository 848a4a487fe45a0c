"""What a task has gained for its work, and the share of the time that this earns it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.auto.task import Gains, Task
from mapbench.solvers.run import Run


@dataclass(eq=False)
class Account:
    """Of all the copies of one task."""

    task: Task
    gains: Gains = field(default_factory=Gains)
    work: float = 0.0
    rounds: int = 0
    seats: int = 0
    used: float = 0.0
    """Its work, each piece divided by its share at the time. The task that has used least goes next."""
    first_share: float = 0.0
    share: float = 0.0
    merit: float | None = None
    """Its gain for its work, times the square of the run's work: all gains fall off about so fast."""
    gained_at: float = 0.0
    """The run's work when it last had any."""
    led_at: float = 0.0
    """And when it last improved the best labels."""
    pace: float = 0.0
    """Of a proof, from 0 to 1."""
    _problem: Subproblem | None = None
    _cost_at_end: float = -math.inf
    _judged: tuple[float, float, Gains] | None = None
    """The run's work, its own work and its gains, when it was last judged."""

    @property
    def is_begun(self) -> bool:
        return self._judged is not None

    def is_due(self, problem: Subproblem, best_cost: float) -> bool:
        return problem is not self._problem or (self.task.again and best_cost < self._cost_at_end)

    def open(self, problem: Subproblem) -> bool:
        """Whether the task applies."""
        if problem is not self._problem:
            self._problem, self._cost_at_end, self.first_share = problem, -math.inf, 0.0
            task, share = self.task, self.task.share
            has_work = task.proves or problem.graph.num_factors or not task.needs_factors
            self.first_share = self.share = float(has_work and (share(problem) if callable(share) else share))
        return self.first_share > 0

    def begin(self, total_work: float) -> None:
        if self._judged is None:
            self._judged, self.pace = (total_work, self.work, replace(self.gains)), tuning.FIRST_PACE

    def close(self, best_cost: float) -> None:
        self.seats, self._cost_at_end = self.seats - 1, best_cost

    def judge(self, total_work: float, root: Run) -> bool:
        """If its trial is over, move its merit and pace halfway to the trial's. A proof's is a doubling."""
        assert self._judged is not None
        began, work_before, before = self._judged
        work, gains = self.work - work_before, self.gains
        if total_work <= (1 + tuning.TRIAL) * began or work <= self.task.proves * work_before:
            return False
        self._judged = total_work, self.work, replace(gains)
        if self.task.is_lumpy and before.own_best == math.inf:
            return False  # One result shows no trend.
        # A search that is behind earns what it would gain if its own labels improved as much again.
        promise = before.own_best - 2 * gains.own_best + root.best_cost if before.own_best < math.inf else 0.0
        # One lucky find by a task that hardly ran says little.
        work = max(work, tuning.LEAST_SHARE * (total_work - began))
        merit = max(gains.energy - before.energy, promise) / work * total_work**2
        kept = min(0.5, (began / total_work) ** math.log(2, 1 + tuning.TRIAL))
        self.merit = merit if self.merit is None else kept * self.merit + (1 - kept) * merit
        self.gained_at = total_work if merit > 0 else self.gained_at
        self.led_at = total_work if gains.energy > before.energy else self.led_at
        pace = min(1.0, (gains.gap - before.gap) / tuning.GOOD_PACE)
        # The searches wait for all that a proof takes, so it gets no benefit of the doubt.
        self.pace = pace if pace < self.pace else (self.pace + pace) / 2
        return True

    def summary(self) -> dict[str, Any]:
        return {"task": self.task.name, "work": self.work, "rounds": self.rounds, "share": self.share}


def share_out(accounts: list[Account], store: Store, total_work: float, owed_work: float) -> None:
    """A search earns by its merit beside the best one's, and a proof by its pace and its hope.

    A proof with hope has as much time as all the searches together, and at full pace twice as much.
    So much goes to one that bounds late, for up to `owed_work`.
    """
    running = [account for account in accounts if account.seats and account.is_begun]
    searches = [account for account in running if not account.task.proves]
    highest = max((account.merit or 0.0 for account in searches), default=0.0)
    last_gain = max(account.gained_at for account in accounts)
    last_lead = max(account.led_at for account in accounts)
    is_stale = total_work > tuning.STALE * last_gain
    # No proof can end before the optimum is found.
    hope = store.hope * (1.0 if is_stale else max(1 - last_gain / (total_work or 1), tuning.GAINING_HOPE))
    for account in searches:
        account.share = account.first_share
        if highest and account.merit is not None and not (is_stale or account.task.is_finite):
            # A mere promise must not starve the search that holds the best labels.
            leads = account.led_at == last_lead > 0
            least = min(account.share, tuning.LEADING_SHARE) if leads else tuning.LEAST_SHARE * account.share
            account.share = max(tuning.LEADING_SHARE * account.merit / highest, least)
    claims = {}
    for account in running:
        if account.task.proves:
            is_owed = account.task.bounds_late and not account.gains.gap and account.work < owed_work
            is_opening = account.task.name == "prover" and store.nodes <= 1 and _has_sure_opening(store)
            pace = max(account.pace, is_owed, tuning.FIRST_PACE * is_opening)
            claims[account] = account.first_share * max(2 * pace, hope)
    together = sum(account.share for account in searches) or 1.0
    # The proofs divide the strongest claim, so that one more of them takes nothing from the searches.
    for account, claim in claims.items():
        account.share = together * claim * max(claims.values()) / sum(claims.values())


def _has_sure_opening(store: Store) -> bool:
    """Whether the prover's first node pays however the gap moves.

    On few variables it is soon over, and leaves every task a better problem. In the plane it mostly wins.
    """
    core = store.core
    if core.has_spins:
        return core.graph.num_factors <= tuning.MOST_CYCLE_FACTORS and core.is_flat
    return core.graph.num_variables <= tuning.PROBE_NODES
