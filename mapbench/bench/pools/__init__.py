"""Where jobs run: in supervised worker processes, on this machine or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools.local import LocalPool
from mapbench.errors import OptionError
from mapbench.records.record import Record


class WorkerPool(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs run at a time."""

    @property
    def fair_threads(self) -> int:
        """The threads that every run can have to itself."""

    def run(
        self,
        batches: Sequence[Sequence[Job]],
        allowance: Allowance,
        on_done: Callable[[int, list[Record]], None],
    ) -> None:
        """Call `on_done` once for each batch as it ends, with its index. The calls do not overlap."""


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None) -> Iterator[WorkerPool]:
    if scheduler is None:
        with LocalPool(jobs or 1) as local:
            yield local
        return
    if jobs is not None:
        raise OptionError(
            "give --jobs or --scheduler, not both: a cluster runs one job on each worker thread"
        )
    from mapbench.bench.pools.cluster import ClusterPool

    with ClusterPool(scheduler) as cluster:
        yield cluster
