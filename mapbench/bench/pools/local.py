"""Worker processes on this machine."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import psutil

from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools.crew import Crew, OnDone
from mapbench.solvers.start import available_cores

_MEMORY_SHARE = 0.9


class LocalPool:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.fair_threads = max(1, available_cores() // slots)
        self._crew = Crew(_MEMORY_SHARE * psutil.virtual_memory().total / 2**20 / slots)

    def close(self) -> None:
        self._crew.dismiss()

    def run(self, batches: Sequence[Sequence[Job]], allowance: Allowance, on_done: OnDone) -> None:
        """After Ctrl-C, the runs under way still hand in their best answers."""
        one_at_a_time = threading.Lock()

        # Off the main thread, so that Ctrl-C cannot land in the middle of saving a record.
        def attend(index: int) -> None:
            if records := self._crew.run(batches[index], allowance):
                with one_at_a_time:
                    on_done(index, records)

        with ThreadPoolExecutor(self.slots) as attendants:
            try:
                for done in as_completed([attendants.submit(attend, index) for index in range(len(batches))]):
                    done.result()
            except BaseException:
                self._crew.interrupt()
                attendants.shutdown(cancel_futures=True)
                raise
