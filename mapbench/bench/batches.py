"""Many short jobs whose records are wanted in order, as the studies have."""

from collections.abc import Callable, Sequence

from mapbench.bench.jobs import Allowance, Job, run_job
from mapbench.bench.pools import WorkerPool
from mapbench.records.record import Record
from mapbench.result import StopReason
from mapbench.solvers.start import available_cores

_BATCHES_PER_SLOT = 200


def run_here(jobs: Sequence[Job], show: Callable[[int], None]) -> list[Record]:
    """In this process, on every core. `show` gets the number of jobs done."""
    records: list[Record] = []
    for index, job in enumerate(jobs):
        show(index)
        if index == 0 or job.instance != jobs[index - 1].instance:
            model = job.instance.load()
        records.append(run_job(job, model, available_cores()))
        # The solver took the Ctrl-C for itself.
        if records[-1].get("stop_reason") == StopReason.INTERRUPTED:
            raise KeyboardInterrupt
    return records


def run_in_pool(jobs: Sequence[Job], pool: WorkerPool, show: Callable[[int], None]) -> list[Record]:
    size = max(1, len(jobs) // (_BATCHES_PER_SLOT * pool.slots))
    done: dict[int, list[Record]] = {}

    def keep(index: int, records: list[Record]) -> None:
        done[index] = records
        show(min(len(jobs), size * len(done)))

    pool.run(
        [jobs[first : first + size] for first in range(0, len(jobs), size)],
        Allowance(pool.fair_threads),
        keep,
    )
    return [record for index in sorted(done) for record in done[index]]
