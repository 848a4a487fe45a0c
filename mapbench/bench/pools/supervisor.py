"""One worker process, seen from outside: it gets jobs, and is killed when it breaks a limit."""

import functools
import logging
import math
import os
import signal
import threading
import time
from datetime import UTC, datetime

from mapbench.bench import provenance
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools.worker import serve
from mapbench.records.record import NoResult, Record, without_result
from mapbench.runtime.child import Child
from mapbench.spare_memory import LIMIT_VARIABLE

_GRACE_SHARE, _GRACE_SECONDS = 0.1, 2.0
"""How far past its time limit a solver is killed."""
_UNTIMED_SECONDS = 1800.0
"""For what a run's clock leaves out: starting, loading, compiling and converting."""
_SECONDS_AFTER_INTERRUPT = 5.0
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Supervisor(Child):
    def __init__(self, allowance: Allowance, interrupted: threading.Event) -> None:
        settings = dict.fromkeys(_THREAD_VARIABLES, str(allowance.threads))
        settings[LIMIT_VARIABLE] = str(allowance.memory_mb)
        # In its own session, so that the terminal's Ctrl-C comes to the supervisor, which passes it on.
        super().__init__(functools.partial(serve, threads=allowance.threads), True, **settings)
        self.allowance, self._interrupted = allowance, interrupted
        self.is_reusable = self.may_be_innocent = False
        """The second says that an earlier run or a signal from outside may have cut the last run short."""
        self._loaded: Instance | None = None

    def run(self, job: Job) -> Record:
        """After a process that died or had to be killed, the record says why there is no result."""
        self.is_reusable, self.may_be_innocent = False, self._loaded is not None
        self.errors.truncate(0)
        # The worker keeps its last model, and an instance that came over the network is large.
        self.send("job", vars(job) | {"instance": None if job.instance == self._loaded else job.instance})
        self._loaded = job.instance
        facts = {"threads": self.allowance.threads, "hardware": provenance.hardware(), "versions": {}}
        outcome = self._watch(job, facts)
        return job.record(outcome) | facts | {"finished": datetime.now(UTC).isoformat(timespec="seconds")}

    def _watch(self, job: Job, facts: Record) -> Record:
        """`facts` gains what is learnt on the way."""
        allowed = math.inf if job.time_limit is None else (1 + _GRACE_SHARE) * job.time_limit + _GRACE_SECONDS
        memory_mb = self.allowance.memory_mb or math.inf
        timed, untimed, paused = 0.0, 0.0, True
        last, give_up_at = time.monotonic(), math.inf
        while True:
            kind, value = self.receive()
            spent, last = time.monotonic() - last, time.monotonic()
            timed, untimed = (timed, untimed + spent) if paused else (timed + spent, untimed)
            facts["peak_memory_mb"] = max(facts.get("peak_memory_mb", 0), round(self.resident_mb()))
            if facts["peak_memory_mb"] > memory_mb:
                return without_result(
                    NoResult.OUT_OF_MEMORY, f"killed at the memory limit of {memory_mb:,.0f} MB"
                )
            match kind:
                case "lost":
                    self.may_be_innocent |= self.status in (-9, -15)
                    return without_result(
                        NoResult.CRASHED, f"its process ended with {self.ending}{self.last_words}"
                    )
                case "done":
                    self.is_reusable = value[1] and not self.has_descendants()
                    self.may_be_innocent = value[0].get("stop_reason") == "interrupted"
                    return value[0]
                case "started":
                    timed, paused = 0.0, False
                case "paused":
                    paused = value
                case "notice":
                    _tell_once(value)
                case "versions":
                    facts["versions"] = value
            if timed > allowed or last > give_up_at or untimed > _UNTIMED_SECONDS:
                self.may_be_innocent = False
                off_clock = f"after {untimed:.0f} s of loading and set-up"
                when = f"at the hard limit of {allowed:.3g} s" if timed > allowed else off_clock
                return without_result(NoResult.TIMED_OUT, f"killed {when}")
            if self._interrupted.is_set() and give_up_at == math.inf:
                # Until its solver is ready, a worker has no answer to wait for.
                give_up_at = last + _SECONDS_AFTER_INTERRUPT * bool(facts["versions"])
                self.root.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)


@functools.cache
def _tell_once(notice: str) -> None:
    logging.getLogger("mapbench").warning(notice)
