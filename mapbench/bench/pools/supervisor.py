"""One worker process, seen from outside: it gets jobs, and is killed when it breaks a limit."""

import contextlib
import functools
import json
import logging
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from typing import Any

import cloudpickle

from mapbench.bench import provenance
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Job
from mapbench.bench.pools.limits import UNTIMED_SECONDS, Limits, hard_limit
from mapbench.bench.pools.messages import Message
from mapbench.bench.pools.process_tree import ProcessTree
from mapbench.kernels.memory import LIMIT_VARIABLE
from mapbench.records.record import NoResult, Record, without_result

_POLL_SECONDS = 0.05
_SECONDS_AFTER_INTERRUPT = 5.0
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# Not multiprocessing: that would import the user's script again, and Dask's workers may not use it.
_BOOT = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from mapbench.bench.pools.worker import serve; serve(int(sys.argv[2]))"
)


class WorkerLost(Exception):
    def __init__(self, record: Record, may_be_innocent: bool) -> None:
        self.record = record
        self.may_be_innocent = may_be_innocent
        """Whether an earlier run in the process, or a signal from outside, could be to blame."""


class Supervisor:
    def __init__(self, limits: Limits, interrupted: threading.Event) -> None:
        self.limits = limits
        self.is_reusable = False
        self._interrupted = interrupted
        self._loaded: Instance | None = None
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        settings = dict.fromkeys(_THREAD_VARIABLES, str(limits.threads))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, json.dumps(sys.path, default=str), str(limits.threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=os.environ | settings | {LIMIT_VARIABLE: str(limits.memory_mb)},
            # The terminal's Ctrl-C goes to the supervisor alone, which passes it on.
            start_new_session=True,
        )
        self._tree = ProcessTree(self._process.pid)
        self._inbox: queue.SimpleQueue[tuple[Message | None, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, job: Job) -> Record:
        """Raises `WorkerLost` if the process dies or has to be killed."""
        was_used, self.is_reusable = self._loaded is not None, False
        self._output.truncate(0)
        self._send(job)
        facts = {"threads": self.limits.threads, "hardware": provenance.hardware(), "versions": {}}
        outcome = self._watch(job, facts)
        facts["finished"] = datetime.now(UTC).isoformat(timespec="seconds")
        if isinstance(outcome, dict):
            return outcome | facts
        status, note = outcome
        killed_from_outside = status == NoResult.CRASHED and self._process.returncode in (-9, -15)
        may_be_innocent = status != NoResult.TIMED_OUT and (was_used or killed_from_outside)
        raise WorkerLost(job.record(without_result(status, note)) | facts, may_be_innocent)

    def end(self) -> None:
        self._tree.kill()
        self._process.wait()
        with self._output, contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _send(self, job: Job) -> None:
        # The worker keeps its last model, and an instance that came over the network is large.
        instance = None if job.instance == self._loaded else job.instance
        order = cloudpickle.dumps(vars(job) | {"instance": instance})
        self._loaded = job.instance
        # If the process is dead, `_watch` finds out how it died.
        with contextlib.suppress(OSError):
            assert self._process.stdin
            pickle.dump(order, self._process.stdin)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, contextlib.suppress(Exception):
            while True:
                self._inbox.put(pickle.load(pipe))
        self._inbox.put((None, None))

    def _watch(self, job: Job, facts: Record) -> Record | tuple[NoResult, str]:
        """The record, or why there is none. `facts` gains what is learnt on the way."""
        allowed, memory_mb = hard_limit(job.time_limit), self.limits.memory_mb or math.inf
        timed, untimed, paused = 0.0, 0.0, True
        last, give_up_at = time.monotonic(), math.inf
        while True:
            try:
                message, value = self._inbox.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A process that the worker forked can keep the pipe open after its death.
                message, value = (Message.FACTS, {}) if self._process.poll() is None else (None, None)
            spent, last = time.monotonic() - last, time.monotonic()
            timed, untimed = (timed, untimed + spent) if paused else (timed + spent, untimed)
            facts["peak_memory_mb"] = max(facts.get("peak_memory_mb", 0), round(self._tree.resident_mb()))
            if facts["peak_memory_mb"] > memory_mb:
                return NoResult.OUT_OF_MEMORY, f"killed at the memory limit of {memory_mb:,.0f} MB"
            match message:
                case None:
                    return NoResult.CRASHED, self._cause_of_death()
                case Message.DONE:
                    self.is_reusable = value[1] and not self._tree.has_descendants()
                    return value[0]
                case Message.STARTED:
                    timed, paused = 0.0, False
                case Message.PAUSED:
                    paused = value
                case Message.NOTICE:
                    _tell_once(value)
                case Message.FACTS:
                    facts |= value
            if timed > allowed or last > give_up_at:
                return NoResult.TIMED_OUT, f"killed at the hard limit of {allowed:.3g} s"
            if untimed > UNTIMED_SECONDS:
                return NoResult.TIMED_OUT, f"killed after {UNTIMED_SECONDS:g} s of loading and set-up"
            if self._interrupted.is_set() and give_up_at == math.inf:
                # Until its solver is ready, a worker has no answer to wait for.
                give_up_at = last + _SECONDS_AFTER_INTERRUPT * bool(facts["versions"])
                self._process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        code = self._process.returncode
        how = f"by signal {-code} ({signal.strsignal(-code)})" if code and code < 0 else f"with status {code}"
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 300))
        last_words = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"its process ended {how}", *last_words])


@functools.cache
def _tell_once(notice: str) -> None:
    logging.getLogger("mapbench").warning(notice)
