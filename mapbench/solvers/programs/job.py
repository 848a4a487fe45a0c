"""Work that cannot watch the clock or see Ctrl-C, on a thread beside the one that does."""

import contextvars
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import MemoryWatch
from mapbench.solvers.run import Run

Answer = TypeVar("Answer")

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.25
"""How long work that was told to stop may take to hand in what it has."""


class Job:
    """What the working thread may use. It never changes the run, which it may outlive."""

    def __init__(self) -> None:
        self.stopped = False
        self.interrupt: Callable[[], object] = lambda: None
        """For a back end that does not poll: called again and again once the job is stopped."""
        self._posted: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def check(self) -> None:
        if self.stopped:
            raise OutOfTime

    def post(self, action: Callable[..., object], *arguments: Any) -> None:
        """Have the run's own thread call `action`, in the order of posting."""
        self._posted.put(partial(action, *arguments))

    def serve(self, until: Callable[[], bool]) -> None:
        while not (until() and self._posted.empty()):
            if self.stopped:
                self.interrupt()
            try:
                action = self._posted.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            action()


def supervise(run: Run, work: Callable[[Job], Answer]) -> Answer:
    """Return `work(job)`, or raise `OutOfTime` or KeyboardInterrupt soon after either is due.

    Work that does not stop in time is left to end by itself. Its thread is no daemon, because
    native code that comes back to a dying interpreter aborts the process.
    """
    if run.out_of_time:
        raise OutOfTime
    job = Job()
    answer: Future[Answer] = Future()

    def attempt() -> None:
        try:
            answer.set_result(work(job))
        except BaseException as error:
            answer.set_exception(error)
        job.post(lambda: None)  # Wakes the waiting thread.

    watch = MemoryWatch()

    def is_over() -> bool:
        watch.look()
        return answer.done() or run.out_of_time

    try:
        # The context carries the run's clock, which pauses if a kernel compiles over there.
        threading.Thread(target=contextvars.copy_context().run, args=(attempt,), name="mapbench-job").start()
        job.serve(until=is_over)
    finally:
        job.stopped = True
        deadline = time.monotonic() + _GRACE_SECONDS
        job.serve(until=lambda: answer.done() or time.monotonic() > deadline)
    if not answer.done():
        raise OutOfTime
    return answer.result()
