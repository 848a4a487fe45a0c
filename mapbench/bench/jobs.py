"""One run of one solver, and its record."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mapbench import api
from mapbench.bench.instances import Instance
from mapbench.errors import MissingPackageError, UnsupportedModelError
from mapbench.model import Model
from mapbench.records.record import NoResult, Record, without_result
from mapbench.result import Result
from mapbench.solvers import registry
from mapbench.solvers.base import Solver


class Allowance(NamedTuple):
    """What a worker process may use."""

    threads: int
    memory_mb: float | None = None
    """Resident, for the worker and its children together. None for an equal share of the machine's."""


@dataclass(frozen=True)
class Job:
    """All that another process, or another machine, needs for one run."""

    instance: Instance
    solver: str | Solver
    seed: int = 0
    time_limit: float | None = api.DEFAULT_TIME_LIMIT
    start: Callable[[Model, int], Any] | None = None
    """Makes the warm start from the model and the seed."""
    measure: Callable[[Model, Result], Mapping[str, Any]] | None = None
    """Gives further fields of the record."""
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Copied to the record."""
    instance_hash: str | None = None
    """If given, the model must be this very one. A cluster then gets the model, and not its recipe."""

    @property
    def method(self) -> Solver:
        return registry.configured(self.solver, {})

    def record(self, outcome: Mapping[str, Any]) -> Record:
        solver = self.solver if isinstance(self.solver, str) else self.solver.name
        return {"instance": self.instance.name, "solver": solver, "seed": self.seed, **outcome, **self.tags}


def run_job(job: Job, model: Model, threads: int) -> Record:
    """Solve in this process. `model` is the job's instance, loaded."""
    start, method = job.start(model, job.seed) if job.start else None, job.method
    facts = {"variables": model.num_variables, "threads": threads}
    cpu_before = _cpu_seconds()
    try:
        result = api.solve(
            model, method, time_limit=job.time_limit, seed=job.seed, threads=threads, start=start
        )
    except UnsupportedModelError as error:
        return job.record(without_result(NoResult.UNSUPPORTED, str(error)) | facts)
    except MissingPackageError as error:
        return job.record(without_result(NoResult.NOT_INSTALLED, str(error)) | facts)
    outcome = {
        "energy": result.energy,
        # `solve` withdraws a bound that the run's own assignment refutes; a benchmark must show it.
        "lower_bound": result.details.get("rejected_bound", result.lower_bound),
        "status": str(result.status),
        "seconds": result.seconds,
        "stop_reason": str(result.stop_reason),
        "bound_source": str(result.bound_source),
        "tolerance": result.tolerance,
        "compile_seconds": result.compile_seconds,
        "cpu_seconds": round(_cpu_seconds() - cpu_before, 3),
    }
    return job.record({**outcome, **facts, **(job.measure(model, result) if job.measure else {})})


def _cpu_seconds() -> float:
    """Of this process and of the children that it has waited for."""
    return sum(os.times()[:4])
