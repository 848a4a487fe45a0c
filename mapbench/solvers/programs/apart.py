"""Large work in a process of its own, since only a process can be stopped at any moment.

HiGHS looks for no interrupt while it presolves or solves an LP of a branch and cut, and neither back end
does while it loads a program. A process that runs out of memory also takes no answer with it.
"""

import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.runtime.child import Child, Link
from mapbench.runtime.clock import Clock, OutOfTime
from mapbench.runtime.thread import Answer, Leash, StoppableThread
from mapbench.solvers.programs.supervision import supervise
from mapbench.solvers.run import Run


def in_child(work: Callable[[Run], Answer], run: Run) -> Answer:
    """As `work(run)`, for work that can be pickled."""
    if run.out_of_time:
        raise OutOfTime
    try:
        child = Child(_serve)
    except OSError:
        return work(run)
    try:
        return supervise(run, partial(_relay, child, work, run))
    finally:
        child.root.kill()


def _relay(child: Child, work: Callable[[Run], Answer], run: Run, leash: Leash) -> Answer:
    """The parent's side: send the task, and hand all that comes back to the run."""
    # The counts are all that a run needs of its model here.
    model = SimpleNamespace(num_factors=run.model.num_factors, num_constraints=run.model.num_constraints)
    deadline = time.time() + run.seconds_left
    with ExitStack() as cleanup, ExitStack() as pause:
        cleanup.callback(child.end)
        given = {"rows": run.rows, "wants_proof": run.wants_proof}
        child.send(
            "task",
            (work, model, run.graph, run.integer_costs, deadline, run.rng, run.threads, run.best, given),
        )
        leash.interrupt = partial(child.send, "stop")
        while (message := child.receive())[0] != "lost":
            match message:
                case "paused", True:
                    pause.enter_context(run.clock.paused())
                case "paused", False:
                    pause.close()
                case "details", details:
                    leash.post(run.details.update, details)
                case "proof", proof:
                    leash.post(setattr, run, "proof", proof)
                case "call", (method, arguments):
                    leash.post(getattr(run, method), *arguments)
                case "answer", answer:
                    return answer
                case "error", error:
                    raise error
    leash.check()
    # A back end aborts when an allocation fails on one of its threads, and the system kills to get memory.
    starved = os.name == "posix" and -child.root.returncode in (signal.SIGABRT, signal.SIGKILL)
    raise (MemoryError if starved else RuntimeError)(f"the back end's process ended with {child.ending}")


class _ReportingRun(Run):
    link: Link

    def report(self, kind: str, value: object) -> None:
        self.link.send("details", dict(self.details))
        self.link.send(kind, value)

    def offer(self, labels: Ints) -> float:
        if (cost := super().offer(labels)) == self.best_cost:
            self.report("call", ("offer", [labels]))
        return cost

    def raise_bound(self, bound: float, source: BoundSource, rounding: float | None = None) -> None:
        if self.proof and self.proof[1] > self.bound:
            self.link.send("proof", self.proof)
        super().raise_bound(bound, source, rounding)
        self.report("call", ("raise_bound", [bound, source, rounding]))


def _serve(link: Link) -> None:
    """The child's side."""
    work, model, graph, integer_costs, deadline, rng, threads, best, given = link.receive()[1]
    with Clock().running() as clock:
        budget = deadline - time.time(), rng, threads
        run = _ReportingRun(model, graph, integer_costs, clock, *budget, **given)
        run.link = link

        def obey(_: Leash) -> None:
            link.receive()  # Any further order means stop.
            run.halt.set()

        try:
            StoppableThread(obey, "mapbench-orders", daemon=True).start()
            if best is not None:
                run.offer(best)
            run.report("answer", work(run))
        except Exception as error:
            run.report("error", error)
    os._exit(0)
