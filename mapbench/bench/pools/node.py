"""What runs inside a Dask worker."""

import dataclasses
import pickle
import threading
from typing import Any

from mapbench.bench import provenance
from mapbench.bench.instances import Shipped
from mapbench.bench.jobs import Allowance
from mapbench.bench.pools.crew import Crew
from mapbench.errors import ClusterError
from mapbench.records.record import Record

_crews: dict[str, Crew] = {}
_lock = threading.Lock()


def run(campaign: str, version: str, allowance: Any, jobs: bytes, *models: bytes | None) -> list[Record]:
    from distributed import get_worker
    from distributed.system import MEMORY_LIMIT

    worker = get_worker()
    if version != provenance.own_version():
        raise ClusterError(
            f"the worker {worker.address} has mapbench {provenance.own_version()}, not {version}"
        )
    with _lock:
        if campaign not in _crews:
            # A campaign that was killed has left its processes waiting.
            for crew in _crews.values():
                crew.end_idle_workers()
            memory = worker.memory_manager.memory_limit or MEMORY_LIMIT
            _crews[campaign] = Crew(memory / 2**20 / worker.state.nthreads)
    batch = [
        dataclasses.replace(job, instance=Shipped(job.instance.name, model)) if model else job
        for job, model in zip(pickle.loads(jobs), models, strict=True)
    ]
    return _crews[campaign].run(batch, Allowance(*allowance))


def dismiss(campaign: str) -> None:
    with _lock:
        _crews.setdefault(campaign, Crew(0)).dismiss()
