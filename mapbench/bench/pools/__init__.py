"""Where jobs run: in supervised worker processes, on this machine or on a Dask cluster."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from typing import Protocol

from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools.crew import OnDone
from mapbench.bench.pools.local import LocalPool
from mapbench.errors import OptionError


class WorkerPool(Protocol):
    fair_threads: int
    """The threads that every run can have to itself."""

    @property
    def slots(self) -> int:
        """How many jobs run at a time."""

    def run(self, batches: Sequence[Sequence[Job]], allowance: Allowance, on_done: OnDone) -> None:
        """Call `on_done` once for each batch as it ends, with its index. The calls do not overlap."""

    def close(self) -> None: ...


def open_pool(jobs: int | None, scheduler: str | None) -> AbstractContextManager[WorkerPool]:
    if scheduler is None:
        return closing(LocalPool(jobs or 1))
    if jobs is not None:
        raise OptionError("give --jobs or --scheduler, not both: a cluster runs a job on each worker thread")
    from mapbench.bench.pools.cluster import ClusterPool

    return closing(ClusterPool(scheduler))
