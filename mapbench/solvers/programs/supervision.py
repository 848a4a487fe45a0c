"""Work that cannot watch the clock or see Ctrl-C, beside the thread that does."""

from collections.abc import Callable

from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import MemoryWatch
from mapbench.runtime.thread import POLL_SECONDS, Answer, Leash, StoppableThread
from mapbench.solvers.run import Run

_GRACE_SECONDS = 0.25
"""How long work that was told to stop may take to hand in what it has."""


def supervise(run: Run, work: Callable[[Leash], Answer]) -> Answer:
    """Return `work(leash)`, or raise `OutOfTime` or KeyboardInterrupt soon after either is due."""
    if run.out_of_time:
        raise OutOfTime
    thread, watch = StoppableThread(work, "mapbench-job"), MemoryWatch()
    try:
        thread.start()
        while not (thread.wait(min(POLL_SECONDS, run.seconds_left)) or run.out_of_time):
            watch.look()
    finally:
        has_ended = thread.stop(_GRACE_SECONDS)
    if not has_ended:
        raise OutOfTime
    return thread.answer()


def take_turns(run: Run) -> None:
    """For work on the run's own thread, in place of a leash's `check`."""
    run.pause()
    if run.out_of_time:
        raise OutOfTime
