"""Gives time to what gains. Each task has a thread, and they take turns on the cores by their shares."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from mapbench.errors import UnsupportedModelError
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import MemoryWatch, bytes_needed
from mapbench.runtime.thread import NoThreadError, StoppableThread
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.merit import Account, share_out
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.auto.task import Task, Worker
from mapbench.spare_memory import fits, refusal

_POLL_SECONDS = 0.005
_GRACE_SECONDS, _GRACE_AFTER_CTRL_C = 0.05, 0.3
"""For tasks to hand in what they have. Before a Ctrl-C nothing was kept back for that."""


@dataclass(eq=False)
class _Seat:
    """One copy of a task."""

    account: Account
    problem: Subproblem
    wait: float
    round_began: float = math.inf
    """Among a task's copies the oldest round goes on first, since half of a round gains nothing."""
    since: float = 0.0
    charged: float = 0.0
    """When its turn began, and up to when its work is counted."""
    reserved: float = 0.0
    """Bytes that it is forecast to take, until its first round shows them in what is free."""
    thread: StoppableThread[None] | None = None
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


class Scheduler:
    """With `rounds`, each task makes at most so many, on one core. Work is then counted, not timed."""

    def __init__(self, store: Store, tasks: Sequence[Task], rounds: int | None) -> None:
        self._store, self._root, self._rounds = store, store.root, rounds
        self._accounts = [Account(task) for task in tasks if task.repeats or rounds is None]
        self._cores = self._idle = store.root.threads if rounds is None else 1
        self._waiting: list[_Seat] = []
        self._seated: list[_Seat] = []
        self._threads: list[StoppableThread[None]] = []
        self._errors: list[BaseException] = []
        self._lock, self._changed, self._halt = threading.RLock(), threading.Event(), threading.Event()
        self._now = self._checkpoints = self._work = 0.0
        self._first_round: float | None = None

    def run(self) -> None:
        """Until the gap is closed, the last task has ended, or just the time for scoring is left."""
        root, watch = self._root, MemoryWatch()
        try:
            with self._lock:
                self._hand_out_cores()
            while self._seated and not (self._store.is_done or self._errors):
                if root.seconds_left <= root.setup_seconds:
                    break
                watch.look()
                if self._idle and self._rounds is None:
                    with self._lock:
                        self._hand_out_cores()
                self._changed.wait(min(_POLL_SECONDS, root.seconds_left))
                self._changed.clear()
        finally:
            self._stop()
            root.details["tasks"] = [account.summary() for account in self._accounts if account.work]
        if self._errors:
            raise self._errors.pop(0)

    def _stop(self) -> None:
        """A task that is in the middle of a long step ends by itself, soon after the result is out."""
        with self._lock:
            self._halt.set()
            for seat in self._waiting:
                seat.since = self._meter()
                seat.turn.release()
        if self._store.is_done:
            return
        deadline = time.monotonic() + (
            _GRACE_AFTER_CTRL_C if self._root.clock.interrupted else _GRACE_SECONDS
        )
        for thread in self._threads:
            thread.stop(max(0.0, deadline - time.monotonic()))

    def _meter(self) -> float:
        return self._root.clock.seconds if self._rounds is None else self._checkpoints

    def _hand_out_cores(self) -> None:
        while not (self._halt.is_set() or self._store.is_done):
            for account in self._accounts:
                # Asking whether a task applies can cost a pass, which the first round need not await.
                if self._first_round is None and sum(not seat.wait for seat in self._waiting) >= self._idle:
                    break
                self._admit(account)
            if not (self._idle and (seat := self._next_seat())):
                return
            self._waiting.remove(seat)
            if seat.thread is None:
                seat.account.used, seat.round_began = max(seat.account.used, self._now), self._meter()
                if getattr(self._store, seat.account.task.on) is not seat.problem or not self._started(seat):
                    seat.account.close(-math.inf)
                    self._seated.remove(seat)
                    continue
            self._idle, self._now, seat.since = self._idle - 1, seat.account.used, self._meter()
            seat.turn.release()

    def _next_seat(self) -> _Seat | None:
        """Of those whose wait is over, the one that has used least. Else the next to be due."""
        if self._idle < self._cores and self._meter() < tuning.QUIET_SECONDS:
            return None
        waited = self._work / self._first_round if self._first_round else 0.0
        owes_bound = waited > tuning.FEWEST_OPENING_ROUNDS and self._is_past(tuning.LATEST_PROOF)
        busy = {account.task.name for account in self._accounts if account.seats}

        def is_ready(seat: _Seat) -> bool:
            task = seat.account.task
            is_due = seat.wait <= waited or (owes_bound and (task.name == "prover" or task.bounds_late))
            return seat.thread is not None or (is_due and task.after not in busy)

        if ready := list(filter(is_ready, self._waiting)):
            return min(ready, key=lambda seat: (seat.account.used, seat.round_began))
        return min(self._waiting, key=lambda seat: seat.wait, default=None)

    def _share_out(self) -> None:
        owed_work = tuning.OWED_BOUND * self._root.time_limit if self._is_past(tuning.LATEST_PROOF) else 0.0
        share_out(self._accounts, self._store, self._work, owed_work)

    def _is_past(self, share: float) -> bool:
        return self._rounds is None and self._meter() > share * self._root.time_limit

    def _admit(self, account: Account) -> None:
        store, task = self._store, account.task
        problem = getattr(store, task.on)
        if account.seats or not account.is_due(problem, store.root.best_cost):
            return
        if task.instead_of and task.instead_of not in self._root.details.get("left_out", ()):
            return
        try:
            applies = account.rounds != self._rounds and account.open(problem)
        except MemoryError as error:
            return store.leave_out(task.name, error)
        if applies:
            account.seats = self._cores if task.copies else 1
            account.used = max(account.used, self._now)
            wait = task.wait(problem) if callable(task.wait) else task.wait
            for _ in range(account.seats):
                seat = _Seat(account, problem, wait / account.first_share)
                self._waiting.append(seat)
                self._seated.append(seat)

    def _started(self, seat: _Seat) -> bool:
        task = seat.account.task
        needed = bytes_needed(task.memory or task.name, seat.problem.graph)
        try:
            if not fits(needed + sum(other.reserved for other in self._seated)):
                raise refusal(task.name, needed, "the other tasks go on")
            run = self._root.part(seat.problem.graph, integer_costs=self._root.integer_costs)
            (run.rng,), run.threads, run.halt = self._root.rng.spawn(1), 1, self._halt
            run.links, run.pause = seat.problem.links, lambda: self._pause(seat)
            worker = Worker(self._store, seat.problem, run, gains=seat.account.gains)
            worker.checkpoint, worker.may_go_on = lambda: self._checkpoint(seat), lambda: self._goes_on(seat)
            seat.thread = StoppableThread(lambda _: self._serve(seat, worker), "mapbench-auto").start()
        except MemoryError as error:
            # A task goes on with fewer copies if it has any.
            if seat.account.seats == 1 or isinstance(error, NoThreadError):
                self._store.leave_out(task.name, error)
            return False
        seat.reserved = needed
        seat.account.begin(self._work)
        self._share_out()
        self._threads = [*(thread for thread in self._threads if not thread.has_ended), seat.thread]
        return True

    def _serve(self, seat: _Seat, worker: Worker) -> None:
        seat.turn.acquire()
        try:
            if not worker.run.out_of_time:
                seat.account.task.work(worker)
        except MemoryError as error:
            self._store.leave_out(seat.account.task.name, error)
        except (OutOfTime, UnsupportedModelError):
            pass
        except BaseException as error:
            self._errors.append(error)
        with self._lock:
            self._checkpoints += 1
            self._charge(seat, ends_round=True)
            self._idle += 1
            # The seat is kept until the next ones are found, or the supervisor would see none.
            seat.account.close(self._root.best_cost)
            seat.reserved = 0.0
            try:
                self._hand_out_cores()
            except BaseException as error:
                self._errors.append(error)
            self._seated.remove(seat)
        self._changed.set()

    def _goes_on(self, seat: _Seat) -> bool:
        account = seat.account
        if account.rounds == self._rounds or getattr(self._store, account.task.on) is not seat.problem:
            return False
        account.rounds += 1
        return True

    def _checkpoint(self, seat: _Seat) -> None:
        with self._lock:
            self._checkpoints += 1
            seat.reserved, seat.round_began = 0.0, self._meter()
            self._charge(seat, ends_round=True)
        self._pause(seat, may_switch=True)

    def _pause(self, seat: _Seat, may_switch: bool = False) -> None:
        # Work done while another task compiles would be off the clock, and would slow the compiler.
        while self._root.clock.is_paused and not self._halt.is_set():
            time.sleep(_POLL_SECONDS)
        now = self._meter()
        if self._rounds is None:
            is_opening = self._first_round is None and not self._is_past(tuning.LONGEST_OPENING)
            may_switch = (
                now - seat.since > max(tuning.SHORTEST_TURN_SECONDS, tuning.TURN * now) and not is_opening
            )
        with self._lock:
            if not may_switch or self._halt.is_set() or self._store.is_done:
                return
            self._charge(seat, ends_round=False)
            shares = sum(account.share for account in self._accounts if account.seats and account.is_begun)
            if self._cores > 1 and seat.account.task.proves and seat.account.share * self._cores >= shares:
                seat.since = now  # It has earned a core of its own.
                return
            self._waiting.append(seat)
            self._idle += 1
            self._hand_out_cores()
        seat.turn.acquire()

    def _charge(self, seat: _Seat, ends_round: bool) -> None:
        account, now = seat.account, self._meter()
        work, seat.charged = now - max(seat.charged, seat.since), now
        account.work, self._work = account.work + work, self._work + work
        account.used += work / account.share
        if self._first_round is None and (ends_round or self._rounds is None):
            self._first_round = self._work
        if (ends_round or not account.task.is_lumpy) and account.judge(self._work, self._root):
            self._share_out()
