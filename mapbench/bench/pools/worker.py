"""The inside of a worker process."""

import contextlib
import gc
import logging
import os
import pickle
import queue
import signal
import threading
from typing import Any

from mapbench import api
from mapbench.bench import provenance
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Job, run_job
from mapbench.bench.pools.messages import Message
from mapbench.bench.pools.process_tree import ProcessTree
from mapbench.errors import InputError, MapbenchError
from mapbench.model import Model
from mapbench.records.record import NoResult, Record, without_result
from mapbench.runtime import clock
from mapbench.runtime.interrupts import STOP_SIGNALS, ctrl_c_held
from mapbench.solvers.base import Solver

_WARM_UP_SECONDS = 0.02
_WIND_DOWN_SECONDS = 0.2


class Worker(logging.Handler):
    def __init__(self, threads: int) -> None:
        super().__init__(logging.WARNING)
        self.threads = threads
        self.instance: Instance | None = None
        self.model: Model | None = None
        self.versions: dict[str, dict[str, str]] = {}
        """Of each solver that has been warmed up."""
        # Solvers may print and read as they like: the pipes move out of their way.
        self.orders, self.replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.sending = threading.RLock()

    def send(self, message: Message, value: Any = None) -> None:
        with self.sending:
            self.replies.write(pickle.dumps((message, value)))
            self.replies.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Message.NOTICE, record.getMessage())

    def receive(self, inbox: queue.SimpleQueue[bytes]) -> None:
        """The pipe closes when the campaign is killed, and then no solver may live on."""
        try:
            while True:
                inbox.put(pickle.load(self.orders))
        finally:
            ProcessTree(os.getpid()).kill()

    def answer(self, order: bytes) -> Record:
        fields = pickle.loads(order)
        if fields["instance"]:
            self.instance, self.model = fields["instance"], None
        job = Job(**fields | {"instance": self.instance})
        try:
            self.model = self.model or _loaded(job)
        except (MapbenchError, MemoryError) as error:
            return job.record(without_result(NoResult.NOT_LOADED, str(error) or "out of memory"))
        try:
            self.send(Message.FACTS, {"versions": self.warmed_up(job.method)})
            self.send(Message.STARTED)
            return run_job(job, self.model, self.threads)
        except MemoryError:
            return job.record(without_result(NoResult.OUT_OF_MEMORY, "an allocation failed"))
        except Exception as error:
            note = str(error) if isinstance(error, MapbenchError) else f"{type(error).__name__}: {error}"
            return job.record(without_result(NoResult.CRASHED, note))

    def warmed_up(self, solver: Solver) -> dict[str, str]:
        """The solver's versions, after a first call that pays for its imports and caches."""
        if repr(solver) not in self.versions:
            self.versions[repr(solver)] = provenance.versions(solver)
            if solver.gains_from_warm_up:
                edges, potts = [(0, 1), (1, 2), (2, 3), (3, 0)], [[0, 1], [1, 0]]
                ring = Model.from_costs([[0, 1], [1, 0]] * 2, edges, potts)
                self.send(Message.STARTED)
                # Whatever fails here fails again in the run, which records it.
                with contextlib.suppress(Exception):
                    api.solve(ring, solver, time_limit=_WARM_UP_SECONDS, threads=self.threads)
                self.send(Message.PAUSED, True)
                # So that no run pays for the collector's walk over the imported modules.
                gc.freeze()
        return self.versions[repr(solver)]


def _loaded(job: Job) -> Model:
    model = job.instance.load()
    if job.instance_hash and job.instance_hash != provenance.instance_hash(model):
        raise InputError("the instance changed while the campaign ran")
    return model


def serve(threads: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    worker = Worker(threads)
    logging.getLogger("mapbench").addHandler(worker)
    clock.pause_watchers.append(lambda paused: worker.send(Message.PAUSED, paused))
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=worker.receive, args=(inbox,), daemon=True).start()
    own_threads = set(threading.enumerate())
    # A scheduler's signal is followed by the supervisor's, and neither may cost the record.
    with ctrl_c_held() as ctrl_c:
        while True:
            record = worker.answer(inbox.get())
            worker.send(Message.PAUSED, True)
            # A solver's thread that lives on would take time from the next run.
            for thread in set(threading.enumerate()) - own_threads:
                with contextlib.suppress(RuntimeError, AssertionError):
                    thread.join(0 if ctrl_c.pressed else _WIND_DOWN_SECONDS)
            is_fit = set(threading.enumerate()) == own_threads and not ctrl_c.pressed
            worker.send(Message.DONE, (record, is_fit))
