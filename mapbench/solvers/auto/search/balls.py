"""LOC-ALGO on the best labels."""

import math

from mapbench.solvers.auto.task import Worker
from mapbench.solvers.local.loc import Loc

_ROUNDS_A_PASS = 8


def improve(worker: Worker) -> None:
    """It ends after the paper's 2n ln n steps without a gain."""
    run, count = worker.linked("loc"), worker.problem.graph.num_variables
    search, idle = Loc().prepare(run), 0
    reached = run.best_cost
    for _ in worker.rounds():
        if run.best_cost < reached:
            search.restart(run.initial_labels())
            reached = run.best_cost
        search.iterate(search.steps + 1 + count // _ROUNDS_A_PASS)
        cost = run.offer(search.state.labels)
        reached, idle = min(cost, reached), 0 if cost < reached else idle + 1
        if search.finished or idle > 2 * _ROUNDS_A_PASS * math.log(count):
            return
