"""A Dask cluster. Each thread of its workers supervises one process, as on a single machine."""

import itertools
import logging
import pickle
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle

from mapbench.bench import provenance
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools import node
from mapbench.bench.pools.crew import OnDone
from mapbench.errors import ClusterError, MapbenchError
from mapbench.optional import require
from mapbench.runtime.thread import StoppableThread

distributed = require("distributed", "distributed")

_CONNECT_SECONDS = 10
_TASKS_PER_SLOT = 3
_TRIES = 3


class ClusterPool:
    fair_threads = 1
    """Machines differ, and workers come and go; one thread is what each can give."""

    def __init__(self, address: str) -> None:
        self._address, self._campaign = address, uuid.uuid4().hex
        self._client = _connect(address)
        self._shipped: tuple[Instance, Any] | None = None

    def close(self) -> None:
        with self._client, suppress(Exception):
            self._client.run(node.dismiss, self._campaign, on_error="ignore")

    @property
    def slots(self) -> int:
        return max(1, self._worker_threads())

    def run(self, batches: Sequence[Sequence[Job]], allowance: Allowance, on_done: OnDone) -> None:
        if batches and not self._worker_threads():
            logging.getLogger("mapbench").warning(f"{self._address} has no workers yet; waiting for one.")
        waiting, tries = iter(range(len(batches))), Counter[int]()
        under_way, finished = {}, distributed.as_completed(loop=self._client.loop)
        window, counted_at = 0, 0.0

        def submit(index: int) -> None:
            tries[index] += 1
            with self._failures_named():
                future = self._submit(batches[index], allowance)
            under_way[future] = index
            finished.add(future)

        while True:
            # A few at a time, so that the scheduler never holds all the models of a campaign.
            if time.monotonic() > counted_at + 1:
                window, counted_at = _TASKS_PER_SLOT * self.slots, time.monotonic()
            for index in itertools.islice(waiting, max(0, window - len(under_way))):
                submit(index)
            if not under_way:
                return
            future = next(finished)
            index = under_way.pop(future)
            try:
                with self._failures_named():
                    records = future.result()
            except distributed.KilledWorker:
                # Dask repeats a lost worker's tasks, but only so often. No solver can kill a worker.
                if tries[index] == _TRIES:
                    raise ClusterError(f"{self._address}: its workers keep dying") from None
                self._shipped = None
                submit(index)
            else:
                on_done(index, records)

    def _worker_threads(self) -> int:
        with self._failures_named():
            return sum(self._client.nthreads().values())

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        """Dask reports a lost scheduler or a worker's broken installation with errors of many kinds."""
        try:
            yield
        except (MapbenchError, distributed.KilledWorker):
            raise
        except Exception as error:
            raise ClusterError(f"{self._address}: {type(error).__name__}: {error}") from None

    def _submit(self, jobs: Sequence[Job], allowance: Allowance) -> Any:
        models = [job.instance_hash and self._model_on_cluster(job.instance) for job in jobs]
        settings = (self._campaign, provenance.own_version(), tuple(allowance))
        return self._client.submit(node.run, *settings, cloudpickle.dumps(jobs), *models, pure=False)

    def _model_on_cluster(self, instance: Instance) -> Any:
        """A task, which the scheduler can repeat: scattered data would be lost with its worker."""
        if self._shipped is None or self._shipped[0] != instance:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._shipped = (
                    instance,
                    self._client.submit(bytes, pickle.dumps(instance.load()), pure=False),
                )
        return self._shipped[1]


def _connect(address: str) -> Any:
    """Dask's own time-out does not cover a port where something else listens in silence."""
    client = partial(distributed.Client, address, timeout=_CONNECT_SECONDS, set_as_default=False)
    attempt = StoppableThread(lambda _: client(), "mapbench-connect", daemon=True).start()
    try:
        if attempt.wait(1.5 * _CONNECT_SECONDS):
            return attempt.answer()
        raise TimeoutError("timed out")
    except Exception as error:
        raise ClusterError(f"{address}: no Dask scheduler answers: {error}") from None
