"""The inside of a worker process. Beside any child's messages it sends:

- "versions" of the solver, ahead of the record in case the process is lost;
- "started" as a solver is called with a fresh time limit;
- "notice", a line for the user;
- "done", with the record and whether the process is fit for another run.
"""

import contextlib
import gc
import logging
import signal
import threading
from typing import Any

from mapbench import api
from mapbench.bench import provenance
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Job, run_job
from mapbench.errors import InputError, MapbenchError
from mapbench.model import Model
from mapbench.records.record import NoResult, Record, without_result
from mapbench.runtime.child import Link, stop_signals
from mapbench.runtime.interrupts import STOP_SIGNALS, ctrl_c_held
from mapbench.solvers.base import Solver

_WARM_UP_SECONDS = 0.02
_WIND_DOWN_SECONDS = 0.2


class BenchWorker(logging.Handler):
    def __init__(self, link: Link, threads: int) -> None:
        super().__init__(logging.WARNING)
        self.send, self.threads = link.send, threads
        self.instance: Instance | None = None
        self.model: Model | None = None
        self.versions: dict[str, dict[str, str]] = {}
        """Of each solver that has been warmed up."""

    def emit(self, record: logging.LogRecord) -> None:
        self.send("notice", record.getMessage())

    def answer(self, fields: dict[str, Any]) -> Record:
        if fields["instance"]:
            self.instance, self.model = fields["instance"], None
        fields["instance"] = self.instance
        job = Job(**fields)
        try:
            self.model = self.model or _loaded(job)
        except (MapbenchError, MemoryError) as error:
            return job.record(without_result(NoResult.NOT_LOADED, str(error) or "out of memory"))
        try:
            self.send("versions", self.warmed_up(job.method))
            self.send("started")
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
                self.send("started")
                # Whatever fails here fails again in the run, which records it.
                with contextlib.suppress(Exception):
                    api.solve(ring, solver, time_limit=_WARM_UP_SECONDS, threads=self.threads)
                self.send("paused", True)
                # So that no run pays for the collector's walk over the imported modules.
                gc.freeze()
        return self.versions[repr(solver)]


def _loaded(job: Job) -> Model:
    model = job.instance.load()
    if job.instance_hash and job.instance_hash != provenance.instance_hash(model):
        raise InputError("the instance changed while the campaign ran")
    return model


def serve(link: Link, threads: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    logging.getLogger("mapbench").addHandler(worker := BenchWorker(link, threads))
    own_threads = set(threading.enumerate())
    # A scheduler's signal is followed by the supervisor's, and neither may cost the record.
    with ctrl_c_held() as ctrl_c, stop_signals(blocked=False):
        while True:
            record = worker.answer(link.receive()[1])
            link.send("paused", True)
            # A solver's thread that lives on would take time from the next run.
            for thread in set(threading.enumerate()) - own_threads:
                with contextlib.suppress(RuntimeError, AssertionError):
                    thread.join(0 if ctrl_c.pressed else _WIND_DOWN_SECONDS)
            is_fit = set(threading.enumerate()) == own_threads and not ctrl_c.pressed
            link.send("done", (record, is_fit))
