"""The worker processes of one machine: one for each thread that asks, reused while they stay healthy."""

import threading
from collections.abc import Callable, Sequence

from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools.supervisor import Supervisor
from mapbench.records.record import Record, has_result

_SIGNAL_SECONDS = 0.3

OnDone = Callable[[int, list[Record]], None]


class Crew:
    def __init__(self, memory_share_mb: float) -> None:
        self._memory_share_mb = memory_share_mb
        self._interrupted = threading.Event()
        self._idle: list[Supervisor] = []
        self._lock = threading.Lock()

    def run(self, jobs: Sequence[Job], allowance: Allowance) -> list[Record]:
        """A record for each job, whatever its solver does. After `interrupt`, only those with an answer."""
        allowance = allowance._replace(memory_mb=allowance.memory_mb or self._memory_share_mb)
        records = (self._record(job, allowance) for job in jobs)
        return [record for record in records if record]

    def interrupt(self) -> None:
        """Stop the runs under way as Ctrl-C would, and start no more."""
        self._interrupted.set()

    def dismiss(self) -> None:
        self.interrupt()
        self.end_idle_workers()

    def end_idle_workers(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().end()

    def _record(self, job: Job, allowance: Allowance, first_try: bool = True) -> Record | None:
        if self._interrupted.is_set():
            return None
        worker = (first_try and self._take_idle(allowance)) or Supervisor(allowance, self._interrupted)
        try:
            record = worker.run(job)
        finally:
            with self._lock:
                if worker.is_reusable and not self._interrupted.is_set():
                    self._idle.append(worker)
                else:
                    worker.end()
        # If a signal was at fault, the campaign's own may be about to follow.
        if first_try and worker.may_be_innocent and not self._interrupted.wait(_SIGNAL_SECONDS):
            return self._record(job, allowance, first_try=False) or (record if has_result(record) else None)
        return record if has_result(record) or not self._interrupted.is_set() else None

    def _take_idle(self, allowance: Allowance) -> Supervisor | None:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).allowance == allowance:
                    return worker
                worker.end()
        return None
