"""Large work in a process of its own, since only a process can be stopped at any moment.

HiGHS looks for no interrupt while it presolves or solves an LP of a branch and cut, and neither back end
does while it loads a program. A process that runs out of memory also takes no answer with it.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.runtime import clock
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.interrupts import STOP_SIGNALS
from mapbench.runtime.thread import Answer, Leash
from mapbench.solvers.programs.supervision import supervise
from mapbench.solvers.run import Run

# Ctrl-C and a scheduler's SIGTERM reach every process of a job. The parent decides what they mean.
_PROGRAM = f"import signal as s; s.signal(s.SIGINT, s.SIG_IGN); from {__name__} import serve; serve()"


def in_child(work: Callable[[Run], Answer], run: Run, seed: int) -> Answer:
    """As `work(run)`, for work that can be pickled."""
    if run.out_of_time:
        raise OutOfTime
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    try:
        with _stop_signals_blocked():
            child = subprocess.Popen([sys.executable or "", "-P", "-c", _PROGRAM], env=environment, **pipes)
    except OSError:
        return work(run)
    try:
        return supervise(run, partial(_relay, child, work, run, seed))
    finally:
        child.kill()


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A child inherits this, and so survives a Ctrl-C that comes while its interpreter is starting."""
    if sys.platform == "win32":
        yield
        return
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _relay(
    child: subprocess.Popen[bytes], work: Callable[[Run], Answer], run: Run, seed: int, leash: Leash
) -> Answer:
    """The parent's side: send the task, and hand all that comes back to the run."""
    assert child.stdin is not None
    assert child.stdout is not None
    # The count is all that a run needs of its model here.
    model = SimpleNamespace(num_factors=run.model.num_factors)
    deadline = time.time() + run.seconds_left
    task = work, model, run.graph, run.integer_costs, deadline, seed, run.threads, run.best
    with (
        contextlib.suppress(EOFError, OSError, pickle.UnpicklingError),
        child,
        contextlib.ExitStack() as pause,
    ):
        _send(child.stdin, task)
        leash.interrupt = partial(_tell_to_stop, child.stdin)
        while True:
            kind, arguments, details = pickle.load(child.stdout)
            leash.post(run.details.update, details)
            if kind == "paused" and arguments[0]:
                pause.enter_context(run.clock.paused())
            elif kind == "paused":
                pause.close()
            elif kind != "ended":
                leash.post(getattr(run, kind), *arguments)
            else:
                child.kill()
                if isinstance(arguments[0], Exception):
                    raise arguments[0]
                return arguments[0]
    leash.check()
    # A back end aborts when an allocation fails on one of its threads, and the system kills to get memory.
    if os.name == "posix" and -child.returncode in (signal.SIGABRT, signal.SIGKILL):
        raise MemoryError(f"the back end's process was ended by signal {-child.returncode}")
    raise RuntimeError(f"the back end's process ended with status {child.returncode}")


def _tell_to_stop(orders: IO[bytes]) -> None:
    with contextlib.suppress(OSError, ValueError):
        _send(orders, "stop")


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


class _ReportingRun(Run):
    replies: IO[bytes]

    def report(self, kind: str, *arguments: object) -> None:
        with _sending:
            _send(self.replies, (kind, arguments, dict(self.details)))

    def offer(self, labels: Ints) -> float:
        if (cost := super().offer(labels)) == self.best_cost:
            self.report("offer", labels)
        return cost

    def raise_bound(self, bound: float, source: BoundSource) -> None:
        super().raise_bound(bound, source)
        self.report("raise_bound", bound, source)


_sending = threading.Lock()


def serve() -> None:
    """The child's side."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    work, model, graph, integer_costs, deadline, seed, threads, best = pickle.load(sys.stdin.buffer)
    with clock.Clock().running() as own_clock:
        budget = deadline - time.time(), np.random.default_rng(seed), threads
        run = _ReportingRun(model, graph, integer_costs, own_clock, *budget)
        run.replies = replies
        threading.Thread(target=_obey, args=(run,), daemon=True).start()
        clock.pause_watchers.append(partial(run.report, "paused"))
        try:
            if best is not None:
                run.offer(best)
            outcome = work(run)
        except Exception as error:
            outcome = error
        run.report("ended", outcome)
    os._exit(0)


def _obey(run: Run) -> None:
    """Any order means stop. The pipe closes when the parent dies."""
    while sys.stdin.buffer.read(1):
        run.halt.set()
    os._exit(1)
